//! The model's counterexamples as scenarios, played on real programs.
//!
//! The harness is the attacker between a client and a server, and plays whichever of them it is not given.

mod cast;
pub mod certify;
mod fate;
mod issuers;
mod link;
mod plain;
mod played;
mod running;
mod scenario;
mod scribe;
mod script;
mod setup;
mod stage;
mod survey;
mod translate;

use futures_util::StreamExt;
use mcpassay_reports::{Outcome, Report, Verdict};

use self::fate::{Fate, fate};
pub use self::scenario::Scenario;
use self::scenario::Step;
use self::scribe::Scribe;
pub use self::setup::Setup;
use self::survey::Survey;
use crate::Error;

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
