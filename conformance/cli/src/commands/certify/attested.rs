//! `certify --attest`, and the four properties with which the report on any program leads.

use anyhow::{Result, bail};
use mcpassay_attacks::{Setup, certify};
use mcpassay_attest::Profile;
use mcpassay_harness::run::{Options, Tools};
use mcpassay_harness::{Program, Target};
use mcpassay_reports::Report;
use mcpassay_spec::shapes::Shapes;

use crate::commands::replay::no_peers;
use crate::running::watched;

pub fn server(target: &Target, profile: Option<Profile>, options: &Options) -> Result<Setup> {
    let mut setup = no_peers(profile)?;
    (setup.server, setup.tools, setup.timeout) = (Some(target.clone()), options.tools.clone(), options.timeout);
    setup.allow_remote = options.allow_remote;
    if profile.is_none() {
        // No attack on a plain server needs a tool.
        setup.tools = Tools::Named(Vec::new());
    }
    Ok(setup)
}

pub fn client(program: &Program, profile: Option<Profile>, gateway: bool, options: &Options) -> Result<Setup> {
    let mut setup = no_peers(profile)?;
    (setup.client, setup.gateway, setup.timeout) = (Some(program.clone()), gateway, options.timeout);
    Ok(setup)
}

/// The report on the requirements of AttestMCP. `flags` are those that a run needs to be the same.
pub fn report(setup: Setup, options: &Options, flags: &[&str]) -> Result<Report> {
    if !options.revisions.is_empty() || options.scenario.is_some() {
        bail!("--attest takes neither --revision nor --scenario: choose requirements with --only, such as 'AT-5*'");
    }
    if options.shard.is_some() || options.jobs.is_some() {
        bail!("--attest takes seconds, and plans its own work: leave out --shard and --jobs");
    }
    if matches!(options.shapes, Shapes::Draft(_)) {
        bail!("--attest checks no message against a schema: leave out --schema");
    }
    let mut report = watched("attacking", async |_, stop| certify::run(&setup, &options.only, stop).await)?;
    report.filters = options.filters();
    certify::note_commands(
        &mut report,
        &setup,
        &[flags, &options.command_line.iter().map(String::as_str).collect::<Vec<_>>()].concat(),
    );
    Ok(report)
}

/// Adds the properties to a full report on a plain program.
pub fn lead_with_properties(report: &mut Report, setup: Setup) {
    if report.shard.is_some_and(|shard| !shard.takes(0)) {
        return;
    }
    let Some(subject) = report.subjects.first().filter(|_| report.filters.is_empty() && report.cut_short.is_none())
    else {
        return;
    };
    report.properties =
        match watched("trying the four properties", async |_, stop| certify::run(&setup, &[], stop).await) {
            Ok(attacked) => {
                report.cut_short = attacked.cut_short;
                attacked.properties
            }
            Err(cause) => certify::unknown_properties(&cause.to_string()),
        };
    report.properties.iter_mut().for_each(|property| property.subject.clone_from(&subject.name));
}
