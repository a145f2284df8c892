//! Recognises the failures that a server has from its SDK.
//!
//! `conformance/interop/run ecosystem` writes the data, from servers that are nothing but their SDK.

use mcpassay_reports::{Outcome, Report, Verdict};
use serde::Deserialize;

const KNOWN: &str = include_str!("../../known-failures.json");

/// One SDK on one transport.
#[derive(Deserialize)]
struct BareServer {
    sdk: String,
    transport: String,
    revisions: String,
    failures: Vec<Failure>,
}

#[derive(Deserialize)]
struct Failure {
    id: String,
    revisions: Vec<String>,
    /// It need not come on every run, nor in one form.
    race: bool,
    observed: Vec<String>,
}

impl Failure {
    fn is_about(&self, outcome: &Outcome) -> bool {
        self.id == outcome.id && self.revisions.contains(&outcome.revision)
    }

    fn explains(&self, outcome: &Outcome) -> bool {
        // A quoted result is the server's own.
        let is_alike = |observed: &String| observed.split('{').next() == outcome.observed.split('{').next();
        outcome.verdict == Verdict::Fail && self.is_about(outcome) && (self.race || self.observed.iter().any(is_alike))
    }
}

impl BareServer {
    /// Whether the subject speaks what this does, has one of its steady failures, and is spared none of them.
    fn resembles(&self, report: &Report) -> bool {
        let fact = |name: &str| report.subjects.first().and_then(|subject| subject.facts.get(name));
        let steady = || self.failures.iter().filter(|failure| !failure.race);
        let is_spared = |it: &Outcome| it.verdict == Verdict::Pass && steady().any(|failure| failure.is_about(it));
        (fact("transport"), fact("revisions")) == (Some(&self.transport), Some(&self.revisions))
            && report.results.iter().any(|outcome| steady().any(|failure| failure.explains(outcome)))
            && !report.results.iter().any(is_spared)
    }
}

/// Names, beside each failure of a server, the SDKs that it may have come from.
pub fn point_out(report: &mut Report) {
    note(report, serde_json::from_str(KNOWN).expect("a test reads the built-in data"));
}

fn note(report: &mut Report, mut servers: Vec<BareServer>) {
    servers.retain(|server| server.resembles(report));
    for outcome in &mut report.results {
        let alike = servers.iter().filter(|server| server.failures.iter().any(|failure| failure.explains(outcome)));
        let mut sdks: Vec<_> = alike.map(|server| server.sdk.as_str()).collect();
        sdks.dedup();
        if !sdks.is_empty() {
            outcome.known = format!(
                "A bare server on `{}` fails in the same way. If yours is built on that, look to the SDK, not your code.",
                sdks.join("` or `")
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Which of `results`, each an id, a verdict and an observation, are put down to the SDK.
    fn blamed(transport: &str, results: &[[&str; 3]]) -> Vec<bool> {
        let failure = |id, race| json!({"id": id, "revisions": ["r"], "race": race, "observed": ["the result {1}"]});
        let failures = [failure("a", false), failure("b", false), failure("race", true)];
        let servers = json!([{"sdk": "sdk 1", "transport": "stdio", "revisions": "r", "failures": failures}]);
        let result = |[id, verdict, observed]: &[&str; 3]| json!({"id": id, "subject": "s", "revision": "r", "verdict": verdict, "observed": observed});
        let subject = json!({"name": "s", "facts": {"transport": transport, "revisions": "r"}});
        let report =
            json!({"format": 1, "subjects": [subject], "results": results.iter().map(result).collect::<Vec<_>>()});
        let mut report = serde_json::from_value(report).unwrap();
        note(&mut report, serde_json::from_value(servers).unwrap());
        report.results.iter().map(|outcome| outcome.known.contains("sdk 1")).collect()
    }

    #[test]
    fn only_what_the_sdk_does_is_put_down_to_it() {
        let (same, race) = (["a", "fail", "the result {2}"], ["race", "fail", "anything"]);
        assert_eq!(
            blamed("stdio", &[same, race, ["b", "fail", "a crash"], ["c", "fail", ""]]),
            [true, true, false, false]
        );
        assert_eq!(blamed("stdio", &[same, ["b", "pass", ""]]), [false, false]);
        assert_eq!(blamed("stdio", &[race]), [false]);
        assert_eq!(blamed("http", &[same]), [false]);
    }

    #[test]
    fn the_built_in_data_names_real_rules_and_what_was_seen() {
        let servers: Vec<BareServer> = serde_json::from_str(KNOWN).unwrap();
        assert!(!servers.is_empty());
        for failure in servers.iter().flat_map(|server| &server.failures) {
            assert!(mcpassay_spec::catalogue::checked().any(|row| row.id == failure.id), "{}", failure.id);
            assert!(failure.race || !failure.observed.is_empty(), "{}", failure.id);
        }
    }
}
