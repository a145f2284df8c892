//! Judgements as the reports of `mcpassay model`.

use std::collections::BTreeMap;

use mcpassay_reports::{Outcome, Report, Search, Subject, Verdict};

use crate::ablate::Ablated;
use crate::check::Checked;
use crate::choice::{Choice, Set};
use crate::design::Design;
use crate::diff::{Change, Diff};
use crate::judge::{Conclusion, Judgement};
use crate::property::{Breach, Property};
use crate::supervise::CutShort;

const ADVICE: &str = "Allow more --time or --memory, or lower the design's [bounds].";

/// The report of `mcpassay model check`.
pub fn report(checks: &[Checked]) -> Report {
    let mut report = Report::new("model check");
    for Checked { design, judgements } in checks {
        let values = design.values();
        let powers =
            values.iter().filter(|(_, value)| *value == "true").filter_map(|(key, _)| key.strip_prefix("attacker."));
        let powers = powers.collect::<Vec<_>>().join(", ");
        let facts = [
            ("attacker".into(), if powers.is_empty() { "none".into() } else { powers }),
            ("era".into(), design.settings.client.era.to_string()),
        ];
        introduce(&mut report, &design.name, facts.into(), design);
        note_cut_short(&mut report, judgements.iter().map(|(_, judgement)| judgement.cut_short()));
        for (property, judgement) in judgements {
            let mut outcome = judgement.outcome(property.name(), design);
            (outcome.rule, outcome.unproved) = (property.rule().into(), !judgement.unmet.is_empty());
            report.results.push(outcome);
        }
    }
    report
}

impl Diff {
    /// The report of `mcpassay model diff`. It fails only for a regression.
    pub fn report(&self) -> Report {
        let mut report = Report::new("model diff");
        let name = format!("{} → {}", self.old.name, self.new.name);
        let facts = self.settings().into_iter().map(|(key, old, new)| (key, format!("{old} → {new}")));
        introduce(&mut report, &name, facts.collect(), &self.new);
        for change in &self.changes {
            note_cut_short(&mut report, [change.old.cut_short(), change.new.cut_short(), change.cut_short]);
            report.results.push(self.outcome(change, &name));
        }
        report
    }

    fn outcome(&self, change: &Change, subject: &str) -> Outcome {
        let (old, new) = (change.old.verdict(), change.new.verdict());
        // What was fixed is shown by the trace that the old design had, and what is worse by its new attack.
        let (shown, design) = match (old, new) {
            (Verdict::Fail, Verdict::Pass) => (&change.old, &self.old),
            _ => (change.opening.as_ref().unwrap_or(&change.new), &self.new),
        };
        let mut outcome = shown.outcome(change.property.name(), design);
        let whose = if (old, new) == (Verdict::Fail, Verdict::Pass) { "In the old design: " } else { "" };
        let mut observed = format!("{old} → {new}. {whose}{}", outcome.observed).trim_end().to_owned();
        for (words, breaches, joint) in [
            ("Newly possible:", change.opened, ", "),
            ("No longer found:", change.closed, ", "),
            ("That assumes no", change.closed_unless, " or "),
        ] {
            observed.extend((!breaches.is_empty()).then(|| format!(" {words} {}.", listed(breaches, joint))));
        }
        (outcome.subject, outcome.verdict, outcome.observed) = (subject.into(), change.verdict(), observed);
        (outcome.rule, outcome.search) = (change.property.rule().into(), Some(change.new.extent(&self.new)));
        // A proof that the old design lacked too is no loss.
        outcome.unproved = old == Verdict::Pass && !change.new.unmet.is_empty();
        outcome
    }
}

impl Ablated {
    /// The report of `mcpassay model ablate`. A mechanism passes if it is needed, and gets a warning if nothing falls.
    pub fn report(&self) -> Report {
        let mut report = Report::new("model ablate");
        let name = &self.whole.design.name;
        let facts = [("holds".to_owned(), self.whole.with_verdict(Verdict::Pass).to_string())];
        introduce(&mut report, name, facts.into(), &self.whole.design);
        let every = self.parts.iter().map(|(_, part)| part).chain([&self.whole]).flat_map(|part| &part.judgements);
        note_cut_short(&mut report, every.map(|(_, judgement)| judgement.cut_short()));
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

impl Judgement {
    fn extent(&self, design: &Design) -> Search {
        let values = design.values();
        let bound = |&key: &&str| {
            let (_, name) = key.split_once('.').expect("a bound is a setting");
            (name.to_owned(), values[key].parse().expect("a bound is a number"))
        };
        Search::new(self.states, self.worlds.iter().flat_map(|world| world.bounds()).map(bound).collect())
    }

    fn outcome(&self, id: &str, design: &Design) -> Outcome {
        let mut outcome = Outcome::new(id, &design.name, self.verdict());
        outcome.search = Some(self.extent(design));
        match &self.conclusion {
            Conclusion::Holds if self.unmet.is_empty() => {}
            Conclusion::Holds => {
                let unmet: Set<Property> = self.unmet.iter().map(Breach::property).collect();
                outcome.observed = format!(
                    "No breach was found, but the search assumes no {}, and that part of {unmet} fails.",
                    listed(self.unmet, " or ")
                );
                outcome.advice = format!("Mend {unmet} first.");
            }
            Conclusion::Broken(counterexample) => {
                outcome.observed = counterexample.breach.sentence().into();
                outcome.trace = counterexample.in_words();
            }
            Conclusion::Untraced(breach, reason) => {
                outcome.observed = format!("{} There is no trace, as {reason}.", breach.sentence());
                outcome.advice = ADVICE.into();
            }
            Conclusion::Blocked(witness) => {
                outcome.observed =
                    format!("It holds only by refusing honest work: it never happens that {}.", witness.sentence());
            }
            Conclusion::CutShort(reason) => {
                outcome.observed = format!("No counterexample was found, but {reason}.");
                outcome.advice = ADVICE.into();
            }
        }
        outcome
    }
}

/// Adds a subject. If `design` is searched less than the built-in ones are, the report is not of a full run.
fn introduce(report: &mut Report, name: &str, mut facts: BTreeMap<String, String>, design: &Design) {
    let mut lesser = design.lowered();
    if let Some(caution) = design.caution() {
        facts.insert("caution".into(), caution);
        lesser.push("bounds that leave no room for some attacks".into());
    }
    report.filters.extend((!lesser.is_empty()).then(|| format!("({} has {})", design.name, lesser.join(", "))));
    report.subjects.push(Subject::new(name, facts));
}

pub(crate) fn note_cut_short(report: &mut Report, reasons: impl IntoIterator<Item = Option<CutShort>>) {
    if let Some(reason) = reasons.into_iter().flatten().last() {
        report.cut_short = Some(reason.to_string());
    }
}

fn listed(breaches: Set<Breach>, joint: &str) -> String {
    breaches.iter().map(|breach| format!("`{breach}`")).collect::<Vec<_>>().join(joint)
}
