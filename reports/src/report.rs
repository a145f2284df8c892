//! The report as a whole: what was judged, how completely, and the exit code that follows.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::stored::{self, ReadError};
use crate::{Applied, Baseline, Gap, Outcome, Shard, ToolCalls, Verdict};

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
    ///
    /// A [`Baseline`] finds no stale entry under an option that it does not know to leave only whole rules out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filters: Vec<String>,
    /// Why the run ended before its work did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_short: Option<String>,
    /// What was left unchecked because of a limit, ours or the peer's. Each makes the run less than a full one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<String>,
    /// What happened on the way and changed no verdict, such as a request that had to be sent again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// A server's tools, and how their calls went.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolCalls>,
    /// The part of the run that this is, if it is not the whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// In a shard, the settings that no other member shows and that every shard must share.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub plan: BTreeMap<String, String>,
    /// How many generated cases were played, in a report of the fuzzer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cases: Option<u64>,
    /// Whether a warning fails the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fail_on_warn: bool,
    /// The baseline that the run was held to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Applied>,
    /// The security properties of a program: `pass` if it has one and `warn` if not. A program can lack one and break no
    /// rule, so they have no part in the totals or the exit code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub properties: Vec<Outcome>,
    /// The verdicts.
    pub results: Vec<Outcome>,
}

/// A design, program or file that was judged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Subject {
    /// The name that its outcomes carry.
    pub name: String,
    /// The name that a program gives itself, or a digest of it. It stays when its command, address or version changes.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub own_name: String,
    /// What identifies it, such as its transport, version and revisions.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub facts: BTreeMap<String, String>,
}

impl Subject {
    /// The subject that outcomes call `name`.
    pub fn new(name: impl Into<String>, facts: BTreeMap<String, String>) -> Self {
        Self { name: name.into(), own_name: String::new(), facts }
    }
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
            limits: Vec::new(),
            notes: Vec::new(),
            tools: Vec::new(),
            shard: None,
            plan: BTreeMap::new(),
            cases: None,
            fail_on_warn: false,
            baseline: None,
            properties: Vec::new(),
            results: Vec::new(),
        }
    }

    /// Opens a stored report. A result is accepted only if the report's own baseline names it, however it is marked.
    pub fn from_json(text: &str) -> Result<Self, ReadError> {
        let mut report: Self = stored::read("report", FORMAT, text)?;
        let accepted = report.baseline.as_ref().map(|applied| applied.accepted.clone());
        Baseline::of(accepted.unwrap_or_default()).mark(&mut report);
        Ok(report)
    }

    /// The report as it is stored.
    pub fn to_json(&self) -> String {
        stored::write(self)
    }

    /// How many outcomes have `verdict`.
    pub fn count(&self, verdict: Verdict) -> usize {
        self.results.iter().filter(|outcome| outcome.verdict == verdict).count()
    }

    /// The subjects, in the order in which they are first named.
    pub fn subject_names(&self) -> Vec<&str> {
        let judged = self.results.iter().chain(&self.properties).map(|outcome| outcome.subject.as_str());
        let mut seen = HashSet::new();
        judged.filter(|name| seen.insert(*name)).collect()
    }

    /// Whether the verdict of `outcome` would fail this run, were it not in a baseline.
    pub(crate) fn is_grave(&self, outcome: &Outcome) -> bool {
        outcome.verdict == Verdict::Fail || (self.fail_on_warn && outcome.verdict == Verdict::Warn)
    }

    /// Whether `outcome` fails this run.
    pub fn is_failed_by(&self, outcome: &Outcome) -> bool {
        self.is_grave(outcome) && !outcome.baselined
    }

    /// The entries of the baseline that no longer fail.
    pub fn stale(&self) -> &[crate::Accepted] {
        self.baseline.as_ref().map_or(&[], |applied| &applied.stale)
    }

    /// All that a reader should know beside the verdicts, as sentences.
    pub fn caveats(&self) -> Vec<String> {
        let notes = self.notes.iter().map(|note| format!("Note: {note}"));
        self.omissions().into_iter().chain(self.gaps()).chain(notes).collect()
    }

    /// Each way in which this is less than a full run.
    pub(crate) fn omissions(&self) -> Vec<String> {
        let accepted = self.results.iter().filter(|outcome| outcome.baselined).count();
        let caveats = [
            (!self.filters.is_empty()).then(|| format!("Not a full run: {}", self.filters_in_words())),
            self.shard.map(|shard| format!("Only shard {shard}: mcpassay report merge joins the shards")),
            self.cases.map(|cases| format!("A sample: the fuzzer played {cases} cases, and others may fail")),
            self.cut_short.as_ref().map(|reason| format!("Cut short: {reason}")),
            self.baseline.as_ref().map(|_| format!("Baselined: {accepted} of the failures and warnings are accepted")),
        ];
        caveats.into_iter().flatten().chain(self.limits.iter().map(|limit| format!("Left out: {limit}"))).collect()
    }

    /// The filters that are no flags, which are stored in parentheses, and then the flags.
    fn filters_in_words(&self) -> String {
        let (notes, flags): (Vec<_>, Vec<_>) = self
            .filters
            .iter()
            .map(String::as_str)
            .partition(|filter| filter.starts_with('(') && filter.ends_with(')'));
        let notes = notes.iter().map(|note| note[1..note.len() - 1].to_owned());
        notes.chain((!flags.is_empty()).then(|| flags.join(" "))).collect::<Vec<_>>().join("; ")
    }

    /// What stands above the properties, lest they be read as failures.
    pub(crate) fn properties_heading(&self) -> &'static str {
        if self.command.starts_with("certify") {
            "The properties of AttestMCP, an optional extension. They are no part of the verdict"
        } else {
            "Properties, which are no part of the verdict"
        }
    }

    /// Says why the totals exceed the failures and warnings that are listed, if they do.
    pub(crate) fn totals_note(&self) -> Option<String> {
        let findings = self.results.iter().filter(|outcome| outcome.verdict.is_finding());
        let rules: HashSet<_> = findings.clone().map(|it| (&it.subject, &it.id, it.verdict)).collect();
        let revisions = findings.filter(|outcome| !outcome.revision.is_empty());
        let having = |verdict| rules.iter().filter(|rule| rule.2 == verdict).count();
        (revisions.count() > rules.len()).then(|| {
            let (fail, warn) = (having(Verdict::Fail), having(Verdict::Warn));
            format!("By rule: {fail} fail, {warn} warn. The totals count a rule once for each revision")
        })
    }

    /// Whether any rule was put to the test.
    pub(crate) fn exercised_something(&self) -> bool {
        self.results.iter().any(|outcome| outcome.verdict.is_exercised())
    }

    /// Why the absence of a failure would show too little.
    ///
    /// A shard may have been dealt nothing, or a property whose cause another shard has. That is for the merged report.
    pub(crate) fn shortfall(&self) -> Option<String> {
        if self.cut_short.is_some() {
            Some("the run was cut short".into())
        } else if self.shard.is_some() {
            None
        } else if let Some(features) = self.features(Gap::NeverWorked) {
            Some(format!("{features} never worked"))
        } else if self.results.iter().any(|outcome| outcome.unproved) && self.count(Verdict::Fail) == 0 {
            Some("a property is left unproved".into())
        } else {
            (!self.exercised_something()).then(|| "nothing was exercised".into())
        }
    }

    /// 1 if something failed; else 3 if the run was cut short or showed too little; else 0.
    pub fn exit_code(&self) -> u8 {
        if self.results.iter().any(|outcome| self.is_failed_by(outcome)) || !self.stale().is_empty() {
            1
        } else if self.shortfall().is_some() {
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
