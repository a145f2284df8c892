//! The model's counterexamples as scenarios, played on real programs.
//!
//! The harness is the attacker between a client and a server, and plays whichever of them it is not given.

mod cast;
pub mod certify;
mod issuers;
mod link;
mod plain;
mod played;
mod running;
mod scenario;
mod script;
mod setup;
mod stage;
mod survey;
mod translate;

use futures_util::StreamExt;
use mcpassay_attest::Profile;
use mcpassay_reports::text::shortened;
use mcpassay_reports::{Outcome, Report, Subject, Verdict, WireLine};

pub use scenario::Scenario;
use scenario::Step;
pub use setup::Setup;
use stage::{Played, Stop};
use survey::{Control, Survey};

use crate::secrets::Secrets;
use crate::{Error, Target};

const WIRE_LINES: usize = 6;
const WIRE_WIDTH: usize = 400;

/// Turns what was played into text that has no secrets in it.
struct Scribe {
    secrets: Vec<Secrets>,
    subject: String,
}

impl Scribe {
    fn new(setup: &Setup) -> Self {
        let secrets = |target: Target| {
            // They follow flags that sound secret, and are not.
            let program = target.program.map(|program| program.filled("{credentials}", "").filled("{key}", ""));
            Secrets::of(&Target { program, ..target })
        };
        let mut scribe = Self { secrets: setup.targets().map(secrets).collect(), subject: String::new() };
        scribe.subject = scribe.hide(&setup.targets().map(|target| target.name()).collect::<Vec<_>>().join(" ⇄ "));
        scribe
    }

    fn hide(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secrets| secrets.hide(&text))
    }

    fn outcome(&self, id: &str, verdict: Verdict, observed: &str, wire: &[WireLine]) -> Outcome {
        let mut outcome = Outcome::new(id, &self.subject, verdict);
        outcome.observed = shortened(&self.hide(observed), WIRE_WIDTH);
        let line = |line: &WireLine| WireLine { sent: line.sent, text: shortened(&self.hide(&line.text), WIRE_WIDTH) };
        outcome.wire = wire[wire.len().saturating_sub(WIRE_LINES)..].iter().map(line).collect();
        outcome
    }

    fn report(&self, command: &str, setup: &Setup) -> Report {
        let mut report = Report::new(command);
        let facts =
            [("profile", setup.profile.map_or("plain MCP", Profile::name)), ("transport", setup.transport().name())];
        report.subjects.push(Subject {
            name: self.subject.clone(),
            facts: facts.map(|(name, fact)| (name.into(), fact.into())).into(),
        });
        report
    }

    /// The error for a program with which no honest connection could be made.
    fn unreachable(&self, role: &str, setup: &Setup, controls: &[Control]) -> Result<(), Error> {
        let stops: Option<Vec<_>> = controls.iter().map(|control| control.played.stop.as_ref()).collect();
        let Some([(_, stop), ..]) = stops.as_deref() else { return Ok(()) };
        let advice = match (setup.profile, role) {
            (None, _) => "",
            (_, "client") => "\nAn AttestMCP client's command takes {roots}, {pins} and {mode}.",
            _ => {
                "\nAn AttestMCP server's command takes {credentials} and {key}. If it has its own, name their CA with --roots."
            }
        };
        Err(Error::new(
            self.hide(&format!("no honest connection could be made with the {role}: {}{advice}", stop.cause())),
        ))
    }
}

impl Stop {
    fn stuck(cause: impl std::fmt::Display) -> Self {
        Self::Stuck(cause.to_string())
    }

    /// Why a step that should have been harmless was not taken.
    fn cause(&self) -> String {
        match self {
            Self::Refused(refused) if refused.by_program => {
                format!("a harmless message was refused ({})", refused.reason)
            }
            Self::Refused(refused) => format!("an end that the harness plays refused a message ({})", refused.reason),
            Self::Stuck(why) => why.clone(),
            Self::Overtaken => "the programs could not keep up with the scenario's clock".into(),
        }
    }
}

/// What came of an attack.
enum Fate<'a> {
    Succeeded,
    /// The program under test stopped it at this step.
    Stopped(usize, &'a stage::Refused),
    Unforced(String),
}

fn fate<'a>(scenario: &Scenario, played: &'a Played) -> Fate<'a> {
    let Some((index, stop)) = &played.stop else { return Fate::Succeeded };
    match stop {
        Stop::Refused(refused) if refused.by_program && scenario.steps[*index].is_attack() => {
            Fate::Stopped(*index, refused)
        }
        _ => Fate::Unforced(stop.cause()),
    }
}

/// Runs `work` on each item, a few at a time and in order, until `stop`. Says whether that came first.
async fn each<'a, T, R>(
    items: &'a [T],
    jobs: usize,
    work: impl AsyncFn(&'a T) -> R,
    stop: impl Future<Output = ()>,
) -> (Vec<R>, Option<String>) {
    let (work, numbered) = (&work, futures_util::stream::iter(items.iter().enumerate()));
    let results = numbered.map(|(index, item)| async move { (index, work(item).await) }).buffer_unordered(jobs);
    let mut done: Vec<_> = results.take_until(stop).collect().await;
    done.sort_by_key(|(index, _)| *index);
    let cut_short = (done.len() < items.len()).then(|| "interrupted".into());
    (done.into_iter().map(|(_, result)| result).collect(), cut_short)
}

/// Plays each scenario. An attack that succeeds is a `fail`, and one that a program stops a `pass`.
pub async fn run(scenarios: &[Scenario], setup: &Setup, stop: impl Future<Output = ()>) -> Result<Report, Error> {
    let scribe = Scribe::new(setup);
    setup.check().map_err(|error| Error::new(scribe.hide(&error.0)))?;
    let mut report = scribe.report("replay", setup);
    let surveyed = async {
        if setup.client.is_some() {
            scribe.unreachable("client", setup, &survey::of_client(setup).await)?;
        }
        if setup.server.is_none() {
            return Ok(Survey::default());
        }
        let (survey, controls) = Survey::of_server(setup).await;
        scribe.unreachable("server", setup, &controls).map(|()| survey)
    };
    let mut stop = std::pin::pin!(stop);
    let survey = tokio::select! {
        survey = surveyed => survey?,
        () = &mut stop => {
            report.cut_short = Some("interrupted".into());
            return Ok(report);
        }
    };
    survey.note_transport(&mut report);
    (report.results, report.cut_short) =
        each(scenarios, setup.jobs(), async |scenario| judge(scenario, setup, &survey, &scribe).await, stop).await;
    Ok(report)
}

async fn judge(scenario: &Scenario, setup: &Setup, survey: &Survey, scribe: &Scribe) -> Outcome {
    let victim = scenario.victim().map(|victim| {
        if scenario.is_client(victim) { ("client", setup.client.is_some()) } else { ("server", setup.server.is_some()) }
    });
    let mut outcome = match (victim, scenario.steps.first()) {
        (None, Some(Step::Unforced { why })) => {
            let mut outcome = scribe.outcome(&scenario.name, Verdict::Inconclusive, why, &[]);
            outcome.advice = format!("It has no wire form: {why}.");
            outcome
        }
        (Some((role, false)), _) => {
            scribe.outcome(&scenario.name, Verdict::NotApplicable, &format!("It attacks a {role}."), &[])
        }
        _ => {
            let played = stage::play(scenario, setup, survey).await;
            let (verdict, observed) = match fate(scenario, &played) {
                Fate::Succeeded => (Verdict::Fail, scenario.breach.clone()),
                Fate::Stopped(_, refused) if refused.may_be_a_failure() => (
                    Verdict::Inconclusive,
                    format!("its answer ({}) does not show whether it refused the attack or ran it", refused.reason),
                ),
                Fate::Stopped(index, refused) => {
                    (Verdict::Pass, format!("Stopped at step {}: {}", index + 1, refused.reason))
                }
                Fate::Unforced(why) => (Verdict::Inconclusive, why),
            };
            let mut outcome = scribe.outcome(&scenario.name, verdict, &observed, &played.wire);
            if verdict == Verdict::Inconclusive {
                outcome.advice = format!("A step could not be forced: {}.", outcome.observed);
            }
            outcome
        }
    };
    outcome.level.clone_from(&scenario.property);
    outcome.trace.clone_from(&scenario.trace);
    outcome
}
