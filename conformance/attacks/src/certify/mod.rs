//! Certifies an implementation of AttestMCP, and says which of the four properties a program has.
//!
//! The two are kept apart: a correct implementation of `paper` meets every requirement and can still be attacked.
//! A `Check` is one scenario, with the requirement and the property on which it bears. `Verdicts` weighs what came of them.

mod check;
mod client;
mod envelopes;
mod observed;
mod renewal;
mod server;
pub(crate) mod verdicts;

use mcpassay_harness::run::{INTERRUPTED, Jobs, Tally};
use mcpassay_harness::server::runner::ServerUnderTest;
use mcpassay_harness::{Error, Target};
use mcpassay_model::Property;
use mcpassay_reports::{Outcome, Report, Verdict};
use mcpassay_spec::Role;

use self::check::{Check, Checks};
use self::verdicts::Verdicts;
use crate::setup::SERVER_ID;
use crate::survey::Survey;
use crate::{Setup, controls, player, report, requirements};

const PROPERTIES: [Property; 4] =
    [Property::LeastPrivilege, Property::OriginAuthenticity, Property::ReplayResistance, Property::DowngradePinning];

/// Certifies the one program of `setup`. Without a profile, the report has only the properties.
///
/// With globs in `only`, it has only the requirements that match, and no properties.
pub async fn run(setup: &Setup, only: &[String], stop: impl Future<Output = ()>) -> Result<Report, Error> {
    let (secrets, jobs) = (setup.secrets(), Jobs::new(setup.jobs(), &|_| {}, stop));
    let mut tally = report::tally(&format!("certify {}", setup.role().name()), setup, &secrets);
    setup.check().map_err(|error| secrets.hide_error(error))?;
    with_server(setup, only, &mut tally, &jobs).await.map_err(|error| secrets.hide_error(error))?;
    if jobs.is_interrupted() {
        tally.cut_short(INTERRUPTED);
    }
    Ok(tally.report(Vec::new()))
}

/// A plain server is handed nothing, so over HTTP one process serves every check.
async fn with_server(setup: &Setup, only: &[String], tally: &mut Tally<'_>, jobs: &Jobs<'_>) -> Result<(), Error> {
    let is_shared = setup.profile.is_none() && setup.starts_server() && setup.server_url().is_some();
    let Some(target) = setup.server.clone().filter(|_| is_shared) else {
        return play_all(setup, only, tally, jobs).await;
    };
    let started = jobs.unless_interrupted(ServerUnderTest::start(target.clone(), setup.timeout)).await;
    let Some(running) = started.transpose()? else { return Ok(()) };
    let server = Some(Target { program: None, url: running.url().map(Into::into), ..target });
    let played = play_all(&Setup { server, ..setup.clone() }, only, tally, jobs).await;
    running.stop().await;
    played
}

async fn play_all(setup: &Setup, only: &[String], tally: &mut Tally<'_>, jobs: &Jobs<'_>) -> Result<(), Error> {
    let (only, role) = (requirements::filter(only)?, setup.role());
    let Some((survey, controls)) = jobs.unless_interrupted(Survey::of(role, setup)).await else { return Ok(()) };
    let transport = survey.transport(setup);
    tally.fact("transport", transport.name());
    let mut verdicts = Verdicts { tally, role, profile: setup.profile, transport, findings: Vec::new() };
    if let Err(unreachable) = controls::check_reached(role.name(), setup, &controls) {
        let outcome = verdicts.lacks_attestmcp(setup, &controls).ok_or(unreachable)?;
        tally.add(outcome);
        // Its properties are those of a plain program, if it can be run as one.
        let as_plain = Setup { profile: None, ..setup.clone() };
        if as_plain.check().is_ok() {
            let _ = Box::pin(with_server(&as_plain, &[], tally, jobs)).await;
        }
        return Ok(());
    }
    let eras = controls.iter().filter(|control| control.played.stop.is_none()).map(|control| control.era).collect();
    let mut checks = Checks { all: Vec::new(), profile: setup.profile, eras };
    let towards = envelopes::Towards { role, gateway: setup.gateway };
    let takes_name = setup.client.iter().any(|client| client.names(SERVER_ID));
    envelopes::add(&mut checks, towards);
    observed::add(&mut checks, towards, setup, transport);
    match role {
        Role::Client => {
            client::add(&mut checks, setup.gateway, takes_name);
            checks.add_needing_gateway(setup.gateway, renewal::add);
        }
        Role::Server => server::add(&mut checks, survey.gives_states(), setup.plays_application()),
    }
    let is_asked = |number| only.reports(&requirements::id(number));
    // Every refusal shows its form.
    let asks_form = [901, 902, 904].into_iter().any(is_asked);
    let is_needed = |number| is_asked(number) || asks_form;
    let for_property =
        |check: &Check| only.is_open() && check.property.is_some() && (check.plain || setup.profile.is_some());
    checks
        .all
        .retain(|check| (check.is_demanded_by(setup.profile) && is_needed(check.requirement)) || for_property(check));
    let play = async |check: &Check| Ok(jobs.unless_interrupted(player::play(&check.scenario, setup, &survey)).await);
    let played = checks.all.iter().zip(jobs.all(&checks.all, play).await?);
    let played: Vec<_> = played.filter_map(|(check, played)| Some((check, played?))).collect();

    verdicts.note(verdicts.opening(), Verdict::Pass, "An honest connection was made.", &controls[0].played);
    played.iter().for_each(|(check, played)| verdicts.judge(check, played));
    let properties = PROPERTIES.into_iter().filter(|_| only.is_open() && !jobs.is_interrupted());
    let properties: Vec<_> = properties.map(|property| verdicts.property(property, &played)).collect();
    verdicts.requirements(is_asked).into_iter().for_each(|outcome| tally.add(outcome));
    properties.into_iter().for_each(|outcome| tally.add_property(outcome));
    Ok(())
}

/// The id and the words of each requirement of AttestMCP.
pub fn rules() -> impl Iterator<Item = (String, &'static str)> {
    requirements::ALL.iter().map(|row| (requirements::id(row.number), row.rule))
}

/// The properties of a program that could not be attacked, for `cause`.
pub(crate) fn unknown_properties(cause: &str) -> Vec<Outcome> {
    let unknown = |property: Property| {
        let mut outcome = Outcome::new(property.to_string(), "", Verdict::Inconclusive);
        (outcome.rule, outcome.observed) = (property.rule().into(), format!("Not tried: {cause}."));
        outcome
    };
    PROPERTIES.map(unknown).into()
}

/// Gives each failure the command that shows it again. `words` are the flags and the target of this run.
pub(crate) fn note_commands(report: &mut Report, setup: &Setup, words: &[&str]) {
    let words = setup.secrets().command_line(words.iter().copied());
    for outcome in report.results.iter_mut().filter(|outcome| outcome.verdict <= Verdict::Warn) {
        outcome.reproduce = format!("mcpassay {} --only {} {words}", report.command, outcome.id);
    }
}
