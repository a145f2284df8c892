//! What a change to a design fixes and breaks, and what each of its mechanisms is for.

use mcpassay_reports::{Outcome, Report, Shard, Subject, Verdict};

use crate::check::{Checked, Conclusion, Judgement, UNMET, check, check_alone, judge};
use crate::choice::{Choice, Set};
use crate::design::Design;
use crate::property::{Breach, Property};
use crate::search::Budget;

/// How one property fares in two designs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// The property.
    pub property: Property,
    /// Its judgement in the old design.
    pub old: Judgement,
    /// Its judgement in the new one.
    pub new: Judgement,
    /// If it fails in both: the ways of breaking it that only the old design has.
    pub closed: Vec<Breach>,
    /// If it fails in both: those that only the new design has.
    pub opened: Vec<Breach>,
}

impl Change {
    /// `fail` for a regression, `warn` if the property fails in both designs, else as in the new one.
    pub fn verdict(&self) -> Verdict {
        match (self.old.verdict(), self.new.verdict()) {
            (Verdict::Fail, Verdict::Fail) => Verdict::Warn,
            // An old design without a breach of its own makes a new breach a regression, whatever it assumed.
            (Verdict::Inconclusive, Verdict::Fail) if self.old.conclusion != Conclusion::Holds => Verdict::Inconclusive,
            (_, new) => new,
        }
    }
}

/// Two designs, compared.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diff {
    /// The design before.
    pub old: Design,
    /// The design after.
    pub new: Design,
    /// One for each property.
    pub changes: Vec<Change>,
}

/// Judges `properties` in both designs.
pub fn diff(old: &Design, new: &Design, properties: Set<Property>, budget: &Budget) -> Diff {
    let [before, after] = [old, new].map(|design| check(design, properties, budget).judgements);
    let pair = |((property, old), (_, new))| Change { property, old, new, closed: Vec::new(), opened: Vec::new() };
    let mut changes: Vec<_> = before.into_iter().zip(after).map(pair).collect();
    // A property that fails either way may still have lost or gained a way of failing.
    let failing = changes.iter().filter(|change| change.verdict() == Verdict::Warn);
    let breaches: Vec<_> = failing.flat_map(|change| change.property.breaches().iter()).collect();
    let questions: Vec<_> = breaches.iter().copied().map(Set::of).collect();
    let [before, after] = [old, new].map(|design| judge(design, &questions, budget));
    for (breach, (before, after)) in breaches.into_iter().zip(before.into_iter().zip(after)) {
        let Some(change) = changes.iter_mut().find(|change| change.property == breach.property()) else { continue };
        match (before.conclusion, after.conclusion) {
            (Conclusion::Broken(_), Conclusion::Holds) => change.closed.push(breach),
            (Conclusion::Holds, Conclusion::Broken(_)) => change.opened.push(breach),
            _ => {}
        }
    }
    Diff { old: old.clone(), new: new.clone(), changes }
}

impl Diff {
    /// The settings that differ: each key, with its old and new value as TOML.
    pub fn settings(&self) -> Vec<(String, String, String)> {
        let pairs = self.old.values().into_iter().zip(self.new.values().into_values());
        pairs.filter(|((_, old), new)| old != new).map(|((key, old), new)| (key, old, new)).collect()
    }

    /// The report of `mcpassay model diff`. It fails only for a regression.
    pub fn report(&self) -> Report {
        let mut report = Report::new("model diff");
        let name = format!("{} → {}", self.old.name, self.new.name);
        let facts = self.settings().into_iter().map(|(key, old, new)| (key, format!("{old} → {new}")));
        let facts = facts.chain(self.new.caution().map(|caution| ("caution".into(), caution))).collect();
        for change in &self.changes {
            // What was fixed is shown by the trace that the old design had.
            let fixed = change.old.verdict() == Verdict::Fail && change.new.verdict() == Verdict::Pass;
            let (shown, design) = if fixed { (&change.old, &self.old) } else { (&change.new, &self.new) };
            let mut outcome = shown.outcome(change.property.name(), design);
            outcome.observed =
                format!("{} → {}. {}", change.old.verdict(), change.new.verdict(), outcome.observed).trim_end().into();
            outcome.search = change.new.outcome("", &self.new).search;
            (outcome.subject, outcome.verdict, outcome.rule) =
                (name.clone(), change.verdict(), change.property.rule().into());
            change.old.note_if_cut_short(&mut report);
            change.new.note_if_cut_short(&mut report);
            if change.old.verdict() == Verdict::Pass && !change.new.unmet.is_empty() {
                report.cut_short.get_or_insert_with(|| UNMET.into());
            }
            report.results.push(outcome);
        }
        report.subjects.push(Subject::new(name, facts));
        report
    }
}

/// A design, and what falls without each of its mechanisms.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ablated {
    /// The whole design.
    pub whole: Checked,
    /// Each mechanism, and the judgements without it of the properties that the whole design has.
    pub parts: Vec<(String, Checked)>,
}

/// Takes the mechanisms of `design` away one at a time.
pub fn ablate(design: &Design, properties: Set<Property>, budget: &Budget) -> Ablated {
    ablate_shard(design, properties, None, budget)
}

/// As [`ablate`], for the mechanisms that are dealt to `shard`.
pub fn ablate_shard(design: &Design, properties: Set<Property>, shard: Option<Shard>, budget: &Budget) -> Ablated {
    let whole = check(design, properties, budget);
    let held = whole.unbroken();
    let dealt = (0..).zip(design.ablations()).filter(|(index, _)| shard.is_none_or(|shard| shard.takes(*index)));
    let parts = dealt.map(|(_, part)| (part.removed, check_alone(&part.design, held, budget))).collect();
    Ablated { whole, parts }
}

impl Ablated {
    /// The report of `mcpassay model ablate`. A mechanism passes if it is needed, and gets a warning if nothing falls.
    pub fn report(&self) -> Report {
        let mut report = Report::new("model ablate");
        let name = &self.whole.design.name;
        let facts = [("holds".to_owned(), self.whole.with_verdict(Verdict::Pass).to_string())].into_iter();
        let facts = facts.chain(self.whole.design.caution().map(|caution| ("caution".into(), caution))).collect();
        report.subjects.push(Subject::new(name.clone(), facts));
        let every = self.parts.iter().map(|(_, part)| part).chain([&self.whole]).flat_map(|part| &part.judgements);
        every.for_each(|(_, judgement)| judgement.note_if_cut_short(&mut report));
        for (removed, part) in &self.parts {
            let fallen = part.judgements.iter().find(|(_, judgement)| judgement.verdict() == Verdict::Fail);
            let unfinished = |checked: &Checked| {
                checked.judgements.iter().any(|(_, judgement)| matches!(judgement.conclusion, Conclusion::CutShort(_)))
            };
            let mut outcome = Outcome::new(removed, name, Verdict::Pass);
            (outcome.verdict, outcome.observed) = match fallen {
                Some((_, judgement)) => {
                    outcome.trace = judgement.outcome(removed, &part.design).trace;
                    (Verdict::Pass, format!("breaks {}", part.with_verdict(Verdict::Fail)))
                }
                None if unfinished(part) || unfinished(&self.whole) => (Verdict::Inconclusive, "not settled".into()),
                None => (Verdict::Warn, "breaks nothing that held".into()),
            };
            report.results.push(outcome);
        }
        report
    }
}
