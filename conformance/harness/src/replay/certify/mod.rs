//! Certifies an implementation of AttestMCP, and says which of the four properties a program has.
//!
//! The two are kept apart: a correct implementation of `paper` meets every requirement and can still be attacked.

mod bench;
mod client;
mod envelopes;
pub mod fuzz;
mod renewal;
mod requirements;
mod server;
mod trial;
mod watched;

use mcpassay_model::Property;
use mcpassay_reports::{Outcome, Report, Verdict};
use mcpassay_spec::{Role, Transport};

use self::bench::Bench;
use self::trial::{Trial, Trials};
use super::setup::SERVER_ID;
use super::survey::Survey;
use super::{Scribe, Setup, each, stage};
use crate::runner::Host;
use crate::secrets::Secrets;
use crate::{Error, Target};

const PROPERTIES: [Property; 4] =
    [Property::LeastPrivilege, Property::OriginAuthenticity, Property::ReplayResistance, Property::DowngradePinning];

/// Certifies the one program of `setup`. Without a profile, the report has only the properties.
///
/// With globs in `only`, it has only the requirements that match, and no properties.
pub async fn run(setup: &Setup, only: &[String], stop: impl Future<Output = ()>) -> Result<Report, Error> {
    let scribe = Scribe::new(setup);
    let hidden = |error: Error| Error::new(scribe.hide(&error.0));
    setup.check().map_err(hidden)?;
    let is_shared = setup.profile.is_none() && setup.starts_server() && setup.server_url().is_some();
    let Some(target) = setup.server.clone().filter(|_| is_shared) else {
        return try_all(setup, &scribe, only, stop).await;
    };
    // A plain server is handed nothing, so over HTTP one process serves every trial.
    let mut stop = std::pin::pin!(stop);
    let host = tokio::select! {
        host = Host::start(target.clone(), setup.timeout) => host.map_err(hidden)?,
        () = &mut stop => return Ok(interrupted(scribe.report("certify server", setup))),
    };
    let server = Some(Target { program: None, url: host.url().map(Into::into), ..target });
    let report = try_all(&Setup { server, ..setup.clone() }, &scribe, only, stop).await;
    host.stop().await;
    report
}

fn interrupted(mut report: Report) -> Report {
    report.cut_short = Some("interrupted".into());
    report
}

async fn try_all(
    setup: &Setup,
    scribe: &Scribe,
    only: &[String],
    stop: impl Future<Output = ()>,
) -> Result<Report, Error> {
    let only = requirements::filter(only)?;
    let role = if setup.client.is_some() { Role::Client } else { Role::Server };
    let role_name = role.name();
    let mut report = scribe.report(&format!("certify {role_name}"), setup);
    let surveyed = Survey::of(role, setup);
    let mut stop = std::pin::pin!(stop);
    let (survey, controls) = tokio::select! {
        surveyed = surveyed => surveyed,
        () = &mut stop => return Ok(interrupted(report)),
    };
    let transport = if survey.known.old_transport { Transport::Sse } else { setup.transport() };
    survey.note_transport(&mut report);
    let mut bench = Bench { scribe, role, profile: setup.profile, transport, findings: Vec::new() };
    if let Err(unreachable) = scribe.unreachable(role_name, setup, &controls) {
        return bench.lacks_attestmcp(setup, &controls, report, stop).await?.ok_or(unreachable);
    }
    let eras = controls.iter().filter(|control| control.played.stop.is_none()).map(|control| control.era).collect();
    let mut trials = Trials { all: Vec::new(), profile: setup.profile, eras };
    let towards = envelopes::Towards { role, gateway: setup.gateway };
    let takes_name = setup.client.iter().any(|client| client.names(SERVER_ID));
    envelopes::add(&mut trials, towards);
    watched::add(&mut trials, towards, setup, transport);
    match role {
        Role::Client => {
            client::add(&mut trials, setup.gateway, takes_name);
            trials.add_needing_gateway(setup.gateway, renewal::add);
        }
        Role::Server => server::add(&mut trials, survey.gives_states(), setup.plays_application()),
    }
    let is_asked = |number| only.reports(&requirements::id(number));
    // Every refusal shows its form.
    let asks_form = [901, 902, 904].into_iter().any(is_asked);
    let is_needed = |number| is_asked(number) || asks_form;
    let for_property =
        |trial: &Trial| only.is_open() && trial.property.is_some() && (trial.plain || setup.profile.is_some());
    trials
        .all
        .retain(|trial| (trial.is_demanded_by(setup.profile) && is_needed(trial.requirement)) || for_property(trial));
    let played;
    (played, report.cut_short) = each(
        &trials.all,
        setup.jobs(),
        async |trial| (trial, stage::play(&trial.scenario, setup, &survey).await),
        stop,
    )
    .await;

    bench.note(bench.opening(), Verdict::Pass, "An honest connection was made.", &controls[0].played);
    played.iter().for_each(|(trial, played)| bench.judge(trial, played));
    report.results = bench.requirements(is_asked);
    if only.is_open() && report.cut_short.is_none() {
        report.properties = PROPERTIES.map(|property| bench.property(property, &played)).into();
    }
    Ok(report)
}

/// The id and the words of each requirement of AttestMCP.
pub fn rules() -> impl Iterator<Item = (String, &'static str)> {
    requirements::ALL.iter().map(|row| (requirements::id(row.number), row.rule))
}

/// The properties of a program that could not be attacked, for `cause`.
pub fn unknown_properties(cause: &str) -> Vec<Outcome> {
    let unknown = |property: Property| {
        let mut outcome = Outcome::new(property.to_string(), "", Verdict::Inconclusive);
        (outcome.rule, outcome.observed) = (property.rule().into(), format!("Not tried: {cause}."));
        outcome
    };
    PROPERTIES.map(unknown).into()
}

/// Gives each failure the command that shows it again. `words` are the flags and the target of this run.
pub fn note_commands(report: &mut Report, setup: &Setup, words: &[&str]) {
    let words = Secrets::of(&setup.targets().next().unwrap_or_default()).command_line(words.iter().copied());
    for outcome in report.results.iter_mut().filter(|outcome| outcome.verdict <= Verdict::Warn) {
        outcome.reproduce = format!("mcpassay {} --only {} {words}", report.command, outcome.id);
    }
}
