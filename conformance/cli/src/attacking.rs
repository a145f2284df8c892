//! What the commands that attack have in common: their setup, and a run under the progress bar.

use std::path::Path;

use anyhow::Result;
use mcpassay_attacks::{AttackScenario, Setup, certification};
use mcpassay_attest::{Profile, Root};
use mcpassay_harness::run::Options;
use mcpassay_reports::Report;

use crate::running::{self, watched};

pub fn roots(file: Option<&Path>) -> Result<Vec<Root>> {
    Ok(file.map(mcpassay_attest::files::read_roots).transpose()?.unwrap_or_default())
}

pub fn no_peers(profile: Option<Profile>) -> Result<Setup> {
    Ok(Setup::new(running::relay()?, profile))
}

pub fn built_in_peers(profile: Option<Profile>) -> Result<Setup> {
    Ok(no_peers(profile)?.with_built_in_peers(&running::ourselves(&[])?.concat()))
}

pub fn play(scenarios: &[AttackScenario], setup: &Setup) -> Result<Report> {
    watched("replaying", async |_, stop| mcpassay_attacks::replay(scenarios, setup, stop).await)
}

pub fn certify(setup: &Setup, options: &Options, roots: Option<&str>) -> Result<Report> {
    watched("attacking", async |_, stop| certification::attested(setup, options, roots, stop).await)
}

pub fn with_properties(report: Report, setup: &Setup) -> Result<Report> {
    watched("trying the four properties", async |_, stop| Ok(certification::with_properties(report, setup, stop).await))
}
