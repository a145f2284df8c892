//! Collects the results of a run into its report, with no secret left in them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use mcpassay_reports::text::shortened;
use mcpassay_reports::{Outcome, Report, Subject};

use super::own_name;
use crate::secrets::Secrets;

/// How many limits, and how many notes, are spelt out.
const SENTENCES: usize = 12;

/// A report in the making. Every command that tests a program fills one.
pub struct Tally<'a> {
    pub secrets: &'a Secrets,
    report: Report,
    /// Where [`Self::weigh`] has put each rule and subject.
    rows: HashMap<(String, String), usize>,
    limits: BTreeSet<String>,
    notes: BTreeSet<String>,
}

impl<'a> Tally<'a> {
    pub fn new(command: &str, secrets: &'a Secrets) -> Self {
        let (rows, limits, notes) = Default::default();
        Self { secrets, report: Report::new(command), rows, limits, notes }
    }

    /// Adds a program that is under test.
    pub fn add_subject(&mut self, name: &str) {
        self.report.subjects.push(Subject::new(self.secrets.hide_certain(name), BTreeMap::new()));
    }

    /// The name of the subject that was added last.
    pub fn subject(&self) -> &str {
        self.report.subjects.last().map_or("", |subject| &subject.name)
    }

    /// Notes a fact about that subject, unless it is empty. The first under each name stands.
    pub fn fact(&mut self, name: &str, fact: &str) {
        if let Some(subject) = self.report.subjects.last_mut().filter(|_| !fact.is_empty()) {
            subject.facts.entry(name.into()).or_insert_with(|| self.secrets.hide(fact));
        }
    }

    /// Notes what that subject calls itself, by which a baseline knows it. The first name stands.
    pub fn note_own_name(&mut self, name: &str) {
        if let Some(subject) = self.report.subjects.last_mut().filter(|subject| subject.own_name.is_empty()) {
            subject.own_name = own_name::stored(name);
        }
    }

    pub fn own_name(&self) -> &str {
        self.report.subjects.last().map_or("", |subject| &subject.own_name)
    }

    /// `text` for a report. Secrets go before it is cut, since a part of one is harder to find.
    pub fn shown(&self, text: &str, width: usize) -> String {
        shortened(&self.secrets.hide(text), width)
    }

    /// Adds a result.
    pub fn add(&mut self, outcome: Outcome) {
        self.report.results.push(self.hidden(outcome));
    }

    /// Adds a result, of which only the gravest stays for each rule and subject. `merge` settles a tie.
    pub fn weigh(&mut self, outcome: Outcome, merge: impl FnOnce(&mut Outcome, Outcome)) {
        let (outcome, results) = (self.hidden(outcome), &mut self.report.results);
        let row = *self.rows.entry((outcome.id.clone(), outcome.subject.clone())).or_insert(results.len());
        match results.get_mut(row) {
            None => results.push(outcome),
            Some(earlier) if outcome.verdict < earlier.verdict => *earlier = outcome,
            Some(earlier) if outcome.verdict == earlier.verdict => merge(earlier, outcome),
            Some(_) => {}
        }
    }

    /// Adds a summary, which stands above the results and has no part in the exit code.
    pub fn add_property(&mut self, outcome: Outcome) {
        self.report.properties.push(self.hidden(outcome));
    }

    pub fn results(&self) -> &[Outcome] {
        &self.report.results
    }

    /// Notes why some work was left undone. The first reason stands.
    pub fn cut_short(&mut self, reason: &str) {
        self.report.cut_short.get_or_insert_with(|| self.secrets.hide(reason));
    }

    pub fn is_cut_short(&self) -> bool {
        self.report.cut_short.is_some()
    }

    /// Notes something that was left out because of a limit.
    pub fn limit(&mut self, what: &str) {
        self.limits.insert(self.secrets.hide(what));
    }

    /// Notes something that a reader should know, and that changes no verdict.
    pub fn note(&mut self, what: &str) {
        self.notes.insert(self.secrets.hide(what));
    }

    /// The report. `filters` are the choices that made the run less than a full one.
    pub fn report(mut self, filters: Vec<String>) -> Report {
        (self.report.limits, self.report.notes) = (first_of(self.limits), first_of(self.notes));
        self.report.filters = filters;
        self.report
    }

    fn hidden(&self, mut outcome: Outcome) -> Outcome {
        outcome.subject = self.secrets.hide_certain(&outcome.subject);
        let wire = outcome.wire.iter_mut().map(|line| &mut line.text);
        wire.chain([&mut outcome.observed]).for_each(|text| *text = self.secrets.hide(text));
        outcome
    }
}

fn first_of(sentences: BTreeSet<String>) -> Vec<String> {
    let more = sentences.len().checked_sub(SENTENCES).filter(|more| *more > 0);
    sentences.into_iter().take(SENTENCES).chain(more.map(|more| format!("{more} more of the kind"))).collect()
}
