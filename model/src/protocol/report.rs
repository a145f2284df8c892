//! Judgements of protocols as reports.

use std::collections::BTreeMap;

use mcpassay_reports::{Outcome, Report, Search, Subject, Verdict};

use super::ablate::Ablated;
use super::diff::{Change, Diff};
use super::judge::{Checked, Conclusion, Judgement};
use super::program::{Kind, Program, Term, members};
use super::reading::Protocol;
use crate::report::note_cut_short;
use crate::supervise::CutShort;

/// The report of `mcpassay model check`.
pub fn report(checks: &[Checked]) -> Report {
    let mut report = Report::new("model check");
    for checked in checks {
        let protocol = &checked.protocol;
        introduce(&mut report, &protocol.name, facts(&protocol.program), checked);
        for judgement in &checked.judgements {
            report.results.push(judgement.outcome(protocol));
            report.results.extend(judgement.surprise(protocol));
        }
        report.results.extend(idle_rules(checked, &protocol.name));
    }
    report
}

impl Diff {
    /// The report of `mcpassay model diff`. It fails only for a regression.
    pub fn report(&self) -> Report {
        let mut report = Report::new("model diff");
        let name = format!("{} → {}", self.old.protocol.name, self.new.protocol.name);
        let facts = self.settings().into_iter().map(|(key, old, new)| (key, format!("{old} → {new}")));
        note_cut_short(&mut report, self.old.judgements.iter().map(Judgement::cut_short));
        introduce(&mut report, &name, facts.collect(), &self.new);
        report.results.extend(self.changes.iter().map(|change| self.outcome(change, &name)));
        report.results.extend(idle_rules(&self.new, &name));
        report
    }

    fn outcome(&self, change: &Change, subject: &str) -> Outcome {
        let [old, new] = [(&change.old, &self.old), (&change.new, &self.new)]
            .map(|(judgement, checked)| judgement.as_ref().map(|judgement| judgement.outcome(&checked.protocol)));
        let [was, is] = [&old, &new].map(|outcome| outcome.as_ref().map_or("absent", |outcome| outcome.verdict.name()));
        let search = new.as_ref().and_then(|new| new.search.clone());
        // What was fixed is shown by the trace that the old protocol had.
        let (whose, mut outcome) = match (old, new) {
            (Some(old), Some(_)) if (was, is) == ("fail", "pass") => ("In the old design: ", old),
            (_, Some(new)) => ("", new),
            (_, None) => {
                ("The new design does not have it.", Outcome::new(&change.property, subject, Verdict::Inconclusive))
            }
        };
        let doubt = change.doubt.map(|doubt| format!("It may not be fixed, as {doubt}. ")).unwrap_or_default();
        outcome.observed = format!("{was} → {is}. {doubt}{whose}{}", outcome.observed).trim_end().into();
        (outcome.subject, outcome.verdict, outcome.search) = (subject.into(), change.verdict(), search);
        outcome.unproved = outcome.verdict == Verdict::Inconclusive && was != "inconclusive";
        outcome
    }
}

impl Ablated {
    /// The report of `mcpassay model ablate`. A part passes if it is needed, and gets a warning if nothing falls.
    pub fn report(&self) -> Report {
        let (mut report, name) = (Report::new("model ablate"), &self.whole.protocol.name);
        let facts = [("holds".to_owned(), self.whole.with_verdict(Verdict::Pass).join(", "))];
        introduce(&mut report, name, facts.into(), &self.whole);
        for (removed, part) in &self.parts {
            note_cut_short(&mut report, part.judgements.iter().map(Judgement::cut_short));
            let unfinished = part.judgements.iter().chain(&self.whole.judgements).any(|it| it.cut_short().is_some());
            let mut outcome = Outcome::new(removed, name, Verdict::Pass);
            (outcome.verdict, outcome.observed) = match part.judgements.iter().find(|it| it.verdict() == Verdict::Fail)
            {
                Some(fallen) => {
                    outcome.trace = fallen.outcome(&part.protocol).trace;
                    (Verdict::Pass, format!("breaks {}", part.with_verdict(Verdict::Fail).join(", ")))
                }
                None if unfinished || part.judgements.iter().any(|it| it.verdict() != Verdict::Pass) => {
                    (Verdict::Inconclusive, "not settled".into())
                }
                None => (Verdict::Warn, "breaks nothing that held".into()),
            };
            report.results.push(outcome);
        }
        report
    }
}

impl Judgement {
    fn outcome(&self, protocol: &Protocol) -> Outcome {
        let program = &protocol.program;
        let mut outcome = Outcome::new(&self.property, &protocol.name, self.verdict());
        let bounds = program.bounds.iter().map(|(name, value)| (name.clone(), u64::from(*value)));
        (outcome.rule, outcome.search) = (self.rule.clone(), Some(Search::new(self.states, bounds.collect())));
        match &self.conclusion {
            Conclusion::Holds => {}
            Conclusion::Witnessed(_) => outcome.observed = "Honest agents can do it, with no attacker.".into(),
            Conclusion::Attack(trace) => {
                (outcome.observed, outcome.trace) = (breach(program, &self.property), trace.clone())
            }
            Conclusion::Blocked => {
                outcome.observed = "Honest agents cannot do it, even with no attacker.".into();
                outcome.advice =
                    "Look for a rule that never fires, a check that is too strict, or a bound that is too low.".into();
            }
            Conclusion::Vacuous(reason) => {
                (outcome.observed, outcome.unproved) = (format!("It is vacuous: {reason}."), true);
                outcome.advice = "Mend the rule or the property, or raise the bounds.".into();
            }
            Conclusion::CutShort(reason) => {
                outcome.observed = format!("Nothing was found, but {reason}.");
                outcome.advice = match reason {
                    CutShort::Size => "Give the fields of messages types, or split the largest rule.",
                    CutShort::Refusal => {
                        "Store the message in one rule, and compare it with a parameter or a fresh value in another."
                    }
                    _ => "Raise --time or --memory, lower the bounds of some rules, or declare fewer agents.",
                }
                .into();
            }
        }
        outcome
    }

    /// A warning if the file expects a failure, and there is none.
    fn surprise(&self, protocol: &Protocol) -> Option<Outcome> {
        (self.expected == Some(Verdict::Fail) && self.verdict() == Verdict::Pass).then(|| {
            let mut outcome = Outcome::new(format!("expect/{}", self.property), &protocol.name, Verdict::Warn);
            outcome.observed = format!("The file expects `{}` to fail, and it passes.", self.property);
            outcome.advice =
                "Raise the bounds, give the attacker an agent of its own, or change the expectation.".into();
            outcome
        })
    }
}

fn breach(program: &Program, property: &str) -> String {
    let property = program.properties.iter().find(|it| it.name == property).expect("it was judged");
    let names = |events: &[Term], joint| {
        let names: Vec<_> =
            events.iter().filter_map(Term::function).map(|it| format!("`{}`", program.name_of(it))).collect();
        names.join(joint)
    };
    let query = &property.queries[0];
    let (events, after) =
        (names(&query.events, if property.ordered { " and then " } else { " and " }), names(&query.after, " or "));
    match property.kind {
        Kind::Secret => "The attacker learns the secret.".into(),
        Kind::Agreement { injective: false } => format!("{events} happens with no matching {after} before it."),
        Kind::Agreement { injective: true } => {
            format!("{events} happens with no matching {after} of its own before it.")
        }
        Kind::Invariant | Kind::Witness => format!("The trace has {events}."),
    }
}

fn idle_rules(checked: &Checked, subject: &str) -> impl Iterator<Item = Outcome> {
    let protocol = &checked.protocol;
    checked.idle.iter().zip(checked.idle_rules()).map(move |(stage, rule)| {
        let stage = &protocol.program.stages[*stage];
        let mut outcome = Outcome::new(format!("rule/{rule}"), subject, Verdict::Warn);
        let what = if stage.begins_rule { "can never fire" } else { "never gets through the `recv` and the checks" };
        outcome.observed = format!("{rule} {what} at {}, so nothing is shown about it.", protocol.place(stage.span));
        outcome.advice =
            "Compare what it receives, reads and requires with what the other rules send and store.".into();
        outcome
    })
}

fn facts(program: &Program) -> BTreeMap<String, String> {
    let named = |agents| members(agents).map(|agent| program.constants[agent].as_str()).collect::<Vec<_>>().join(", ");
    let mut attacker = match program.compromised {
        0 => "has no agent of its own".into(),
        agents => format!("plays {}", named(agents)),
    };
    attacker.extend((program.compromisable != 0).then(|| format!("; may take over {}", named(program.compromisable))));
    let options: Vec<_> = program.options.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    let options = (!options.is_empty()).then(|| ("options".into(), options.join(", ")));
    [("attacker".into(), attacker)].into_iter().chain(options).collect()
}

/// Adds a subject. If its bounds are lower than its own numbers call for, the report is not of a full run.
fn introduce(report: &mut Report, name: &str, mut facts: BTreeMap<String, String>, checked: &Checked) {
    let protocol = &checked.protocol;
    if !protocol.program.tight.is_empty() {
        facts.insert("caution".into(), protocol.program.tight.join("; "));
        report.filters.push(format!("({} has bounds that leave no room for some attacks)", protocol.name));
    }
    note_cut_short(report, checked.judgements.iter().map(Judgement::cut_short).chain([checked.cut_short]));
    report.subjects.push(Subject::new(name, facts));
}
