//! What a search found, as a report and as files.

use std::rc::Rc;

use mcpassay_reports::text::shortened;
use mcpassay_reports::{Outcome, Place, Report, Verdict};
use mcpassay_spec::catalogue;
use serde_json::{Value, json};

use super::{Candidate, Corpus, Judged, Options, Progress, Run, Subject, saved};
use crate::run::excerpt::excerpt;
use crate::secrets::Secrets;

/// How well a finding is established.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confirmation {
    /// The baseline has it, or it comes from a saved file.
    Known,
    NotReplayed,
    Replayed {
        shown: u32,
        runs: u32,
    },
}

impl Confirmation {
    /// Whether no replay showed it.
    pub(super) fn is_missed(self) -> bool {
        matches!(self, Self::Replayed { shown: 0, .. })
    }

    pub(super) fn is_confirmed(self) -> bool {
        matches!(self, Self::Replayed { shown, runs } if shown == runs)
    }
}

/// One broken rule under one revision, and the smallest case that is known to show it.
#[derive(Clone)]
pub struct Found {
    pub candidate: Candidate,
    pub case: Value,
    pub steps: usize,
    pub transcript: Option<Rc<Judged>>,
    pub confirmation: Confirmation,
}

pub struct SearchResult {
    pub kind: &'static str,
    pub found: Vec<Found>,
    /// The rules and revisions whose triage was not over when the run ended.
    pub unsettled: Vec<(String, String)>,
    pub corpus: Corpus,
    pub progress: Progress,
    pub cut_short: Option<String>,
}

impl Found {
    pub fn new<S: Subject>(
        subject: &S,
        candidate: Candidate,
        case: &S::Case,
        transcript: Option<Rc<Judged>>,
        confirmation: Confirmation,
    ) -> Self {
        Self { candidate, case: json!(case), steps: subject.steps(case), transcript, confirmation }
    }

    fn remark(&self) -> String {
        let steps = if self.steps == 1 { "1 step".into() } else { format!("{} steps", self.steps) };
        match self.confirmation {
            Confirmation::Known => String::new(),
            Confirmation::NotReplayed => format!(" [{steps}; the run ended before a replay]"),
            Confirmation::Replayed { shown, runs } => {
                let word = if shown == runs { "confirmed" } else { "flaky" };
                format!(" [{steps}; {word}: {shown} of {runs} replays]")
            }
        }
    }
}

impl Candidate {
    /// Gives `outcome` this verdict and its evidence.
    pub fn fill(&self, outcome: &mut Outcome, transcript: Option<&Judged>, secrets: &Secrets) {
        outcome.verdict = self.verdict;
        (outcome.moot, outcome.gap) = (false, None);
        outcome.places =
            Vec::from_iter(self.place.iter().map(|name| Place::new(secrets.hide_certain(name), self.verdict)));
        outcome.revision.clone_from(&self.revision);
        outcome.expected = secrets.hide(&self.expected);
        outcome.observed = shortened(&secrets.hide(&self.observed), 400);
        if let Some(Judged { peer, conversation }) = transcript {
            outcome.wire = excerpt(conversation, peer.role.other(), &self.events, secrets);
        }
        if let (Some(row), Ok(revision)) = (catalogue::find(&self.rule), self.revision.parse()) {
            outcome.level = row.label(revision).into();
            outcome.rule = row.text.into();
            outcome.link = row.link(revision);
            outcome.advice = row.mend.into();
        }
    }
}

/// The row of `report` for a rule and revision, which is added if there is none.
fn row<'a>(report: &'a mut Report, rule: &str, revision: &str) -> &'a mut Outcome {
    let place = report.results.iter().position(|outcome| outcome.id == rule && outcome.revision == revision);
    let place = place.unwrap_or_else(|| {
        let subject = report.subjects.first().map(|subject| subject.name.as_str()).unwrap_or_default();
        let mut outcome = Outcome::new(rule, subject, Verdict::Inconclusive);
        outcome.revision = revision.into();
        report.results.push(outcome);
        report.results.len() - 1
    });
    &mut report.results[place]
}

impl SearchResult {
    /// That of a search which never began, for this reason.
    pub fn none(kind: &'static str, options: &Options, why: &str) -> Self {
        let (corpus, progress, cut_short) = (options.corpus.clone(), Progress::default(), Some(why.into()));
        Self { kind, found: Vec::new(), unsettled: Vec::new(), corpus, progress, cut_short }
    }

    /// Lays the findings over `report`, which says what held.
    pub fn into_run(self, mut report: Report, options: &Options, secrets: &Secrets) -> Run {
        report.command = format!("fuzz {}", self.kind);
        report.cases = Some(self.progress.cases);
        // A short search may not get round to a feature, or to arguments that work.
        report.results.iter_mut().for_each(|outcome| outcome.gap = None);
        report.cut_short = report.cut_short.or(self.cut_short.as_ref().map(|why| secrets.hide(why)));
        for subject in &mut report.subjects {
            subject.facts.insert("seed".into(), options.seed.to_string());
        }
        for (rule, revision) in &self.unsettled {
            let outcome = row(&mut report, rule, revision);
            if outcome.verdict > Verdict::Warn {
                outcome.verdict = Verdict::Inconclusive;
                outcome.advice = "These rules looked broken, and the run ended before a replay could tell.".into();
            }
        }
        let mut files = Vec::new();
        for found in &self.found {
            let Candidate { rule, revision, .. } = &found.candidate;
            let outcome = row(&mut report, rule, revision);
            found.candidate.fill(outcome, found.transcript.as_deref(), secrets);
            outcome.observed += &found.remark();
            if found.confirmation == Confirmation::Known {
                continue;
            }
            let stem = [rule.as_str(), revision].join(".").replace(['/', ' '], "-");
            let name = format!("{}.json", stem.trim_end_matches('.'));
            let path = options.out.join(&name);
            let file = path.display().to_string();
            let flags = options.certify.command_line.iter().map(String::as_str);
            outcome.reproduce = secrets.command_line(["mcpassay", "replay", &file].into_iter().chain(flags));
            files.push((path.clone(), saved::scenario_text(self.kind, found, secrets)));
            let transcript = found.transcript.as_deref().map(|transcript| saved::transcript_text(transcript, secrets));
            files.extend(transcript.map(|text| (saved::transcript_path(&path), text)));
        }
        Run { report, files, corpus: self.corpus, progress: self.progress }
    }
}
