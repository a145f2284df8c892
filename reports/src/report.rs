//! The report as a whole: what was judged, how completely, and the exit code that follows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Outcome, Verdict};

/// The version of the JSON format that this release writes.
pub const FORMAT: u32 = 1;

/// The result of one command. Every other format is rendered from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this format.
    pub format: u32,
    /// The version of mcpassay that wrote it.
    #[serde(default)]
    pub mcpassay: String,
    /// The command that wrote it, such as `certify server`.
    #[serde(default)]
    pub command: String,
    /// What was judged.
    #[serde(default)]
    pub subjects: Vec<Subject>,
    /// The options that left rules out, such as `--only tools.*`. Empty for a full run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filters: Vec<String>,
    /// Why the run ended before its work did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_short: Option<String>,
    /// The security properties of a program: `pass` if it has one and `warn` if not. A program can lack one and break no
    /// rule, so they have no part in the totals or the exit code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub properties: Vec<Outcome>,
    /// The verdicts.
    pub results: Vec<Outcome>,
}

/// A design, program or file that was judged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    /// The name that its outcomes carry.
    pub name: String,
    /// What identifies it, such as its transport, version and revisions.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub facts: BTreeMap<String, String>,
}

/// Why a stored report could not be opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// It is not JSON, or not a report.
    #[error("not an mcpassay report: {0}")]
    Damaged(#[from] serde_json::Error),
    /// Its format is not one that this release knows.
    #[error("the report has format {0}, and this mcpassay reads format {FORMAT}: upgrade mcpassay")]
    UnknownFormat(u32),
}

impl Report {
    /// An empty report of `command`.
    pub fn new(command: impl Into<String>) -> Self {
        Self {
            format: FORMAT,
            mcpassay: env!("CARGO_PKG_VERSION").to_owned(),
            command: command.into(),
            subjects: Vec::new(),
            filters: Vec::new(),
            cut_short: None,
            properties: Vec::new(),
            results: Vec::new(),
        }
    }

    /// Opens a stored report.
    pub fn from_json(text: &str) -> Result<Self, ReadError> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let text = text.trim_start_matches('\u{feff}');
        match serde_json::from_str::<Header>(text)?.format {
            FORMAT => Ok(serde_json::from_str(text)?),
            other => Err(ReadError::UnknownFormat(other)),
        }
    }

    /// The report as it is stored.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only string keys") + "\n"
    }

    /// How many outcomes have `verdict`.
    pub fn count(&self, verdict: Verdict) -> usize {
        self.results.iter().filter(|outcome| outcome.verdict == verdict).count()
    }

    /// 1 if something failed; else 3 if the run was cut short or exercised nothing; else 0.
    pub fn exit_code(&self) -> u8 {
        let exercised = self.count(Verdict::Pass) + self.count(Verdict::Warn) > 0;
        if self.count(Verdict::Fail) > 0 {
            1
        } else if self.cut_short.is_some() || !exercised {
            3
        } else {
            0
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(verdicts: &[Verdict]) -> Report {
        let mut report = Report::new("test");
        report.results = verdicts.iter().map(|&verdict| Outcome::new("id", "subject", verdict)).collect();
        report
    }

    #[test]
    fn exit_codes() {
        assert_eq!(report(&[Verdict::Pass, Verdict::Warn, Verdict::Inconclusive]).exit_code(), 0);
        assert_eq!(report(&[Verdict::Pass, Verdict::Fail]).exit_code(), 1);
        assert_eq!(report(&[Verdict::Inconclusive, Verdict::NotApplicable]).exit_code(), 3);
        assert_eq!(report(&[]).exit_code(), 3);
    }

    #[test]
    fn a_failure_outranks_an_interruption() {
        for (verdict, code) in [(Verdict::Pass, 3), (Verdict::Fail, 1)] {
            let mut report = report(&[verdict]);
            report.cut_short = Some("interrupted".into());
            assert_eq!(report.exit_code(), code);
        }
    }

    #[test]
    fn opens_what_it_wrote_and_names_a_newer_format() {
        let report = report(&Verdict::ALL);
        assert_eq!(Report::from_json(&format!("\u{feff}{}", report.to_json())).unwrap(), report);
        let error = Report::from_json(r#"{"format": 2, "results": 1}"#).unwrap_err();
        assert!(error.to_string().contains("upgrade"));
    }
}
