//! From a monitor's finding to a line of a report, for servers, clients, hosts and the fuzzer alike.

use mcpassay_reports::{Outcome, Verdict};
use mcpassay_spec::Revision;
use mcpassay_spec::catalogue::{Level, Requirement};
use mcpassay_spec::monitors::Finding;

use super::Options;
use crate::secrets::Secrets;

pub fn of(finding: Finding, level: Level) -> Verdict {
    match finding {
        Finding::Broke if level == Level::Must => Verdict::Fail,
        Finding::Broke | Finding::Doubt => Verdict::Warn,
        Finding::Held => Verdict::Pass,
        Finding::Unserved => Verdict::Inconclusive,
        Finding::Moot => Verdict::NotApplicable,
    }
}

/// What is added to the evidence, where it explains why a MUST only warns.
pub fn caveat(finding: Finding, level: Level) -> &'static str {
    if finding == Finding::Doubt && level == Level::Must {
        " (only a warning: this does not prove a breach)"
    } else {
        ""
    }
}

pub fn outcome(row: &Requirement, revision: Revision, subject: &str, verdict: Verdict) -> Outcome {
    let mut outcome = Outcome::new(row.id, subject, verdict);
    outcome.revision = revision.name().into();
    outcome.level = row.label(revision).into();
    outcome.rule = row.text.into();
    outcome.link = row.link(revision);
    outcome
}

/// The command that shows `outcome` again on a `party`, such as `server`.
pub fn reproduce(
    party: &str,
    outcome: &Outcome,
    scenario: Option<&str>,
    options: &Options,
    secrets: &Secrets,
) -> String {
    let words = ["mcpassay", "certify", party, "--revision", &outcome.revision];
    // What no one scenario shows may need any of the others, and `--only` would leave some out.
    let only = (scenario.is_some() || party == "host").then_some(["--only", &outcome.id]).into_iter().flatten();
    let scenario = only.chain(scenario.into_iter().flat_map(|name| ["--scenario", name]));
    secrets.command_line(words.into_iter().chain(scenario).chain(options.command_line.iter().map(String::as_str)))
}
