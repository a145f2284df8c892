//! The model's counterexamples as scenarios, played on real programs over stdio.
//!
//! The harness is the attacker between a client and a server, and plays whichever of them it is not given.

mod cast;
pub mod certify;
mod issuers;
mod plain;
mod played;
mod running;
mod scenario;
mod script;
mod stage;
mod survey;
mod translate;

use std::time::Duration;

use futures_util::StreamExt;
use mcpassay_attest::Profile;
use mcpassay_reports::text::shortened;
use mcpassay_reports::{Outcome, Report, Subject, Verdict, WireLine};

pub use scenario::Scenario;
use scenario::Step;
use stage::{Played, Stop};
use survey::{Control, Survey};

use crate::certify::Tools;
use crate::secrets::Secrets;
use crate::{Error, Program, Target};

const JOBS: usize = 4;
const WIRE_LINES: usize = 6;
const WIRE_WIDTH: usize = 400;

/// The programs under test, and how they are run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setup {
    /// The profile of AttestMCP that they speak, if any.
    pub profile: Option<Profile>,
    /// A client, which starts `{server}`.
    pub client: Option<Program>,
    /// Whether the client passes on the plain MCP of its own standard streams, as `mcpassay attest connect` does.
    pub gateway: bool,
    /// A stdio server.
    pub server: Option<Program>,
    /// The server's tools that may be called.
    pub tools: Tools,
    /// How long to wait for a program.
    pub timeout: Duration,
    /// A command that joins its standard streams to the Unix socket that is named after it.
    pub relay: Vec<String>,
}

impl Setup {
    /// No programs yet.
    pub fn new(relay: Vec<String>) -> Self {
        let (tools, timeout) = (Tools::ReadOnly, Duration::from_secs(10));
        Self { profile: None, client: None, gateway: false, server: None, tools, timeout, relay }
    }

    fn programs(&self) -> impl Iterator<Item = &Program> {
        self.client.iter().chain(&self.server)
    }

    /// A client that is given our roots must not keep its own pins, nor choose its own mode.
    fn check(&self) -> Result<(), Error> {
        let has = |program: &Program, placeholder: &str| program.typed().contains(placeholder);
        for program in self.programs() {
            let attested = ["{roots}", "{credentials}"].into_iter().find(|placeholder| has(program, placeholder));
            let needed: &[_] = match attested {
                Some(placeholder) if self.profile.is_none() => {
                    return Err(Error::new(format!("the command has {placeholder}, so name a profile with --attest")));
                }
                Some("{roots}") => &["{pins}", "{mode}"],
                Some(_) => &["{key}"],
                None => &[],
            };
            if let Some(missing) = needed.iter().find(|placeholder| !has(program, placeholder)) {
                return Err(Error::new(format!("the command also needs {missing}: see docs/certify-attest.md")));
            }
        }
        Ok(())
    }
}

/// Turns what was played into text that has no secrets in it.
struct Scribe {
    secrets: Vec<Secrets>,
    subject: String,
}

impl Scribe {
    fn new(setup: &Setup) -> Self {
        let secrets = |program: &Program| {
            // They follow flags that sound secret, and are not.
            let program = program.filled("{credentials}", "").filled("{key}", "");
            Secrets::of(&Target { program: Some(program), ..Target::default() })
        };
        let mut scribe = Self { secrets: setup.programs().map(secrets).collect(), subject: String::new() };
        scribe.subject = scribe.hide(&setup.programs().map(Program::typed).collect::<Vec<_>>().join(" ⇄ "));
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
        let facts = [("profile", setup.profile.map_or("plain MCP", Profile::name)), ("transport", "stdio")];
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
            _ => "\nAn AttestMCP server's command takes {credentials} and {key}.",
        };
        Err(Error::new(
            self.hide(&format!("no honest connection could be made with the {role}: {}{advice}", stop.cause())),
        ))
    }
}

impl Stop {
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
    work: impl AsyncFn(&'a T) -> R,
    stop: impl Future<Output = ()>,
) -> (Vec<R>, Option<String>) {
    let (work, numbered) = (&work, futures_util::stream::iter(items.iter().enumerate()));
    let results = numbered.map(|(index, item)| async move { (index, work(item).await) }).buffer_unordered(JOBS);
    let mut done: Vec<_> = results.take_until(stop).collect().await;
    done.sort_by_key(|(index, _)| *index);
    let cut_short = (done.len() < items.len()).then(|| "interrupted".into());
    (done.into_iter().map(|(_, result)| result).collect(), cut_short)
}

/// Plays each scenario. An attack that succeeds is a `fail`, and one that a program stops a `pass`.
pub async fn run(scenarios: &[Scenario], setup: &Setup, stop: impl Future<Output = ()>) -> Result<Report, Error> {
    setup.check()?;
    let scribe = Scribe::new(setup);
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
    (report.results, report.cut_short) =
        each(scenarios, async |scenario| judge(scenario, setup, &survey, &scribe).await, stop).await;
    Ok(report)
}

async fn judge(scenario: &Scenario, setup: &Setup, survey: &Survey, scribe: &Scribe) -> Outcome {
    let victim = scenario
        .victim()
        .map(|victim| if scenario.is_client(victim) { ("client", &setup.client) } else { ("server", &setup.server) });
    let mut outcome = match (victim, scenario.steps.first()) {
        (None, Some(Step::Unforced { why })) => {
            let mut outcome = scribe.outcome(&scenario.name, Verdict::Inconclusive, why, &[]);
            outcome.advice = format!("It has no wire form: {why}.");
            outcome
        }
        (Some((role, None)), _) => {
            scribe.outcome(&scenario.name, Verdict::NotApplicable, &format!("It attacks a {role}."), &[])
        }
        _ => {
            let played = stage::play(scenario, setup, survey).await;
            let (verdict, observed) = match fate(scenario, &played) {
                Fate::Succeeded => (Verdict::Fail, scenario.breach.clone()),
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
