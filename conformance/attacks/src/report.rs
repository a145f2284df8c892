//! What the reports on attacks have in common.

use mcpassay_attest::Profile;
use mcpassay_harness::run::Tally;
use mcpassay_harness::secrets::Secrets;
use mcpassay_reports::{Outcome, Verdict, WireLine};

use crate::Setup;

const WIRE_LINES: usize = 6;
const WIDTH: usize = 400;

/// A tally whose subject is the programs of `setup`.
pub fn tally<'a>(command: &str, setup: &Setup, secrets: &'a Secrets) -> Tally<'a> {
    let mut tally = Tally::new(command, secrets);
    tally.add_subject(&setup.targets().map(|target| target.name()).collect::<Vec<_>>().join(" ⇄ "));
    tally.fact("profile", setup.profile.map_or("plain MCP", Profile::name));
    tally
}

/// A result on that subject, with the last lines of `wire`.
pub fn outcome(tally: &Tally, id: &str, verdict: Verdict, observed: &str, wire: &[WireLine]) -> Outcome {
    let mut outcome = Outcome::new(id, tally.subject(), verdict);
    outcome.observed = tally.shown(observed, WIDTH);
    let line = |line: &WireLine| WireLine::new(line.sent, tally.shown(&line.text, WIDTH));
    outcome.wire = wire[wire.len().saturating_sub(WIRE_LINES)..].iter().map(line).collect();
    outcome
}
