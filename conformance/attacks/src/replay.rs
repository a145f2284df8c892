//! Plays stored scenarios, and reports whether each attack was stopped.

use mcpassay_harness::Error;
use mcpassay_harness::run::{INTERRUPTED, Jobs, Tally};
use mcpassay_reports::{Outcome, Report, Verdict};

use crate::ending::{AttackResult, attack_result};
use crate::scenario::{AttackScenario, Step};
use crate::survey::Survey;
use crate::{Setup, controls, player, report};

/// Plays each scenario. An attack that succeeds is a `fail`, and one that a program stops a `pass`.
pub async fn replay(
    scenarios: &[AttackScenario],
    setup: &Setup,
    stop: impl Future<Output = ()>,
) -> Result<Report, Error> {
    let (secrets, jobs) = (setup.secrets(), Jobs::new(setup.jobs(), &|_| {}, stop));
    setup.check().map_err(|error| secrets.hide_error(error))?;
    let mut tally = report::tally("replay", setup, &secrets);
    let surveyed = async {
        if setup.client.is_some() {
            controls::check_reached("client", setup, &controls::of_client(setup).await)?;
        }
        if setup.server.is_none() {
            return Ok(Survey::default());
        }
        let (survey, controls) = Survey::of_server(setup).await;
        controls::check_reached("server", setup, &controls).map(|()| survey)
    };
    if let Some(survey) = jobs.unless_interrupted(surveyed).await {
        let survey = survey.map_err(|error| secrets.hide_error(error))?;
        tally.fact("transport", survey.transport(setup).name());
        let play = async |scenario| Ok(jobs.unless_interrupted(judge(scenario, setup, &survey, &tally)).await);
        jobs.all(scenarios, play).await?.into_iter().flatten().for_each(|outcome| tally.add(outcome));
    }
    if jobs.is_interrupted() {
        tally.cut_short(INTERRUPTED);
    }
    Ok(tally.report(Vec::new()))
}

async fn judge(scenario: &AttackScenario, setup: &Setup, survey: &Survey, tally: &Tally<'_>) -> Outcome {
    let victim = scenario.victim().map(|victim| {
        if scenario.is_client(victim) { ("client", setup.client.is_some()) } else { ("server", setup.server.is_some()) }
    });
    let mut outcome = match (victim, scenario.steps.first()) {
        (None, Some(Step::Unforced { why })) => {
            let mut outcome = report::outcome(tally, &scenario.name, Verdict::Inconclusive, why, &[]);
            outcome.advice = format!("It has no wire form: {why}.");
            outcome
        }
        (Some((role, false)), _) => {
            report::outcome(tally, &scenario.name, Verdict::NotApplicable, &format!("It attacks a {role}."), &[])
        }
        _ => {
            let played = player::play(scenario, setup, survey).await;
            let (verdict, observed) = match attack_result(scenario, &played) {
                AttackResult::Succeeded => (Verdict::Fail, scenario.breach.clone()),
                AttackResult::Stopped(_, refused) if refused.may_be_a_failure() => (
                    Verdict::Inconclusive,
                    format!("its answer ({}) does not show whether it refused the attack or ran it", refused.reason),
                ),
                AttackResult::Stopped(index, refused) => {
                    (Verdict::Pass, format!("Stopped at step {}: {}", index + 1, refused.reason))
                }
                AttackResult::Unforced(why) => (Verdict::Inconclusive, why),
            };
            let mut outcome = report::outcome(tally, &scenario.name, verdict, &observed, &played.wire);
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
