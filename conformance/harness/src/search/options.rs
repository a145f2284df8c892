//! What a user may choose about a search.

use std::path::PathBuf;
use std::time::Duration;

use mcpassay_reports::{Accepted, Baseline, Verdict};

use super::{Candidate, Corpus};
use crate::Error;

/// Deadlines are multiples of the timeout, and must not overflow.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(86_400);

/// The settings of a search. It ends at the first of `cases`, `time` and `max_findings`.
#[non_exhaustive]
pub struct Options {
    /// The settings that it shares with a certification. `jobs` is the number of lanes, which `shard` deals out.
    #[doc(hidden)]
    pub certify: crate::run::Options,
    /// Decides every case, together with the corpus and the peer's answers.
    pub seed: u64,
    /// How many cases are played.
    pub cases: Option<u64>,
    /// How long the whole run may take.
    pub time: Option<Duration>,
    /// How many requirements may be found to fail, beside those of the baseline. A warning counts if `warnings_fail`,
    /// or if [`Self::only`] was given its very id.
    pub max_findings: Option<usize>,
    /// Whether a warning fails the run.
    pub warnings_fail: bool,
    /// The folder for findings.
    pub out: PathBuf,
    /// The inputs that an earlier run kept.
    pub corpus: Corpus,
    /// The findings that are known. They are reported as they are met, and neither shrunk nor saved.
    pub baseline: Baseline,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            certify: crate::run::Options::default(),
            seed: 0,
            cases: None,
            time: Some(Duration::from_secs(60)),
            max_findings: None,
            warnings_fail: false,
            out: "mcpassay-findings".into(),
            corpus: Corpus::default(),
            baseline: Baseline::default(),
        }
    }
}

impl Options {
    /// Fuzzes `revision`, such as `2025-11-25`, beside any named before. The default is all that the server speaks.
    pub fn revision(&mut self, revision: &str) -> Result<&mut Self, Error> {
        self.certify.revisions.push(revision.parse().map_err(Error::new)?);
        Ok(self)
    }

    /// Reports only the requirements that match `glob`, or one given before.
    pub fn only(&mut self, glob: &str) -> &mut Self {
        self.certify.only.push(glob.into());
        self
    }

    /// Says which tools may be called, as `--tools` does. The default is those marked `readOnlyHint`.
    pub fn tools(&mut self, which: &str) -> Result<&mut Self, Error> {
        self.certify.tools = which.parse().map_err(Error::new)?;
        Ok(self)
    }

    /// Sets how long a response is waited for. The default is ten seconds.
    pub fn timeout(&mut self, timeout: Duration) -> &mut Self {
        self.certify.timeout = timeout.min(LONGEST_TIMEOUT);
        self
    }

    pub fn counts(&self, candidate: &Candidate) -> bool {
        candidate.verdict == Verdict::Fail || self.warnings_fail || self.certify.only.contains(&candidate.rule)
    }

    pub fn knows(&self, candidate: &Candidate, own_name: &str) -> bool {
        let is_ours = |entry: &&Accepted| {
            entry.target.is_empty() || entry.target == own_name || (entry.unnamed && own_name.is_empty())
        };
        self.baseline.accepted().iter().filter(is_ours).any(|entry| {
            let in_revision = entry.revision.is_empty() || entry.revision == candidate.revision;
            entry.id == candidate.rule && in_revision && entry.accepts(candidate.verdict, candidate.place.as_deref())
        })
    }
}
