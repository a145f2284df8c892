//! One verdict and the evidence behind it.

use std::collections::BTreeMap;
use std::fmt;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Gap, Place, Rate};

/// What a run concluded about one rule. The order is that of urgency, and no release adds a sixth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// A MUST is broken under every fair reading, the peer crashed or hung, or a property is violated.
    Fail,
    /// A SHOULD is broken, a MUST has another fair reading, or the behaviour is harmful.
    Warn,
    /// The rule applies, but could not be exercised or the search did not finish.
    Inconclusive,
    /// The rule was really exercised and held.
    Pass,
    /// The subject does not claim the revision, transport or capability.
    NotApplicable,
}

impl Verdict {
    /// Every verdict, the most urgent first.
    pub const ALL: [Self; 5] = [Self::Fail, Self::Warn, Self::Inconclusive, Self::Pass, Self::NotApplicable];

    /// Whether it is `fail` or `warn`.
    pub fn is_finding(self) -> bool {
        matches!(self, Self::Fail | Self::Warn)
    }

    /// Whether the rule was put to the test: a finding, or `pass`.
    pub fn is_exercised(self) -> bool {
        self.is_finding() || self == Self::Pass
    }

    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fail => "fail",
            Self::Warn => "warn",
            Self::Inconclusive => "inconclusive",
            Self::Pass => "pass",
            Self::NotApplicable => "not-applicable",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The verdict on one requirement, property or rule, for one subject.
///
/// Text that does not apply is empty, and is left out of the JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The requirement, property or rule.
    pub id: String,
    /// The design, target or tool.
    pub subject: String,
    /// The conclusion.
    pub verdict: Verdict,
    /// Whether a baseline accepts this failure or warning.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub baselined: bool,
    /// Whether `not-applicable` was seen on the wire, and so outranks another shard's `inconclusive`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub moot: bool,
    /// Whether a scenario for the rule was not played to its end. Unless it passed all the same, no other shard can pass it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub withheld: bool,
    /// Whether a proof is vacuous, or rests on a false assumption. A whole run with no failure is then incomplete.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unproved: bool,
    /// Why a whole feature is `inconclusive`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gap: Option<Gap>,
    /// The ways in which a feature that never worked went wrong, such as `refusal` or `credentials`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub causes: BTreeSet<String>,
    /// How often the failure showed, if it did not every time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intermittent: Option<Rate>,
    /// The protocol revision that was spoken.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub revision: String,
    /// How strongly the rule binds, such as `MUST`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub level: String,
    /// The rule in one line.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub rule: String,
    /// Where the rule is defined.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub link: String,
    /// What should have happened.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub expected: String,
    /// What happened, or why nothing could be concluded.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub observed: String,
    /// How to mend a failure, or what would let the rule be exercised.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub advice: String,
    /// The SDK that is known to fail in just this way, in a sentence.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub known: String,
    /// The file that the result is about, if there is one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub file: String,
    /// The few messages that matter.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wire: Vec<WireLine>,
    /// The last lines of the program's standard error, if it crashed or hung.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stderr: Vec<String>,
    /// Every place at which the rule is broken. The other members show one of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<Place>,
    /// A command that shows the same result again.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reproduce: String,
    /// How much of a model was searched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub search: Option<Search>,
    /// The shortest counterexample.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trace: Vec<TraceStep>,
}

impl Outcome {
    /// An outcome with no evidence yet.
    pub fn new(id: impl Into<String>, subject: impl Into<String>, verdict: Verdict) -> Self {
        Self {
            id: id.into(),
            subject: subject.into(),
            verdict,
            baselined: false,
            moot: false,
            withheld: false,
            unproved: false,
            gap: None,
            causes: BTreeSet::new(),
            intermittent: None,
            stderr: Vec::new(),
            places: Vec::new(),
            known: String::new(),
            file: String::new(),
            revision: String::new(),
            level: String::new(),
            rule: String::new(),
            link: String::new(),
            expected: String::new(),
            observed: String::new(),
            advice: String::new(),
            wire: Vec::new(),
            reproduce: String::new(),
            search: None,
            trace: Vec::new(),
        }
    }
}

/// One line of a wire log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WireLine {
    /// Whether mcpassay sent it. Otherwise the subject sent it, or did it.
    pub sent: bool,
    /// The message, shortened, or a description such as "exited with status 1".
    pub text: String,
}

impl WireLine {
    /// A line that mcpassay `sent`, or else one of the subject's.
    pub fn new(sent: bool, text: impl Into<String>) -> Self {
        Self { sent, text: text.into() }
    }
}

/// The extent of a model search.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Search {
    /// Distinct states visited.
    pub states: u64,
    /// The bounds within which the verdict holds, by name.
    pub bounds: BTreeMap<String, u64>,
}

impl Search {
    /// A search of so many `states` within `bounds`.
    pub fn new(states: u64, bounds: BTreeMap<String, u64>) -> Self {
        Self { states, bounds }
    }
}

/// One step of a counterexample.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TraceStep {
    /// Who acts.
    pub from: String,
    /// Who receives, when the step is a message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// What happens, in words.
    pub text: String,
}

impl TraceStep {
    /// A message if it goes `to` someone, and otherwise something that `from` does alone.
    pub fn new(from: impl Into<String>, to: Option<&str>, text: impl Into<String>) -> Self {
        Self { from: from.into(), to: to.map(Into::into), text: text.into() }
    }
}

impl fmt::Display for TraceStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.to {
            Some(to) => write!(f, "{} → {to}: {}", self.from, self.text),
            None => write!(f, "{}: {}", self.from, self.text),
        }
    }
}
