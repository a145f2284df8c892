//! The results that have a shape of their own: the matrix, a diff and an ablation.

use std::fmt::Write;

use mcpassay_model::{Change, Checked, Diff, protocol};
use mcpassay_reports::text::printable;
use mcpassay_reports::{Outcome, Report, TraceStep, Verdict};

/// Properties down, designs across.
pub fn matrix(checks: &[Checked]) -> String {
    let mut rows = vec![vec![String::new()]];
    rows.extend(checks[0].judgements.iter().map(|(property, _)| vec![property.to_string()]));
    for checked in checks {
        rows[0].push(printable(&checked.design.name));
        for (row, (_, judgement)) in rows[1..].iter_mut().zip(&checked.judgements) {
            row.push(judgement.verdict().to_string());
        }
    }
    aligned(&rows)
}

/// A line for each protocol, with the properties that it does not pass.
pub fn summary(checks: &[protocol::Checked]) -> String {
    let row = |checked: &protocol::Checked| {
        let listed = [Verdict::Fail, Verdict::Inconclusive].map(|verdict| (verdict, checked.with_verdict(verdict)));
        let others = listed.iter().filter(|(_, names)| !names.is_empty());
        let others: Vec<_> = others.map(|(verdict, names)| format!("{verdict}: {}", names.join(", "))).collect();
        vec![
            printable(&checked.protocol.name),
            format!("{} pass", checked.with_verdict(Verdict::Pass).len()),
            others.join("; "),
        ]
    };
    aligned(&checks.iter().map(row).collect::<Vec<_>>())
}

pub fn diff(diff: &Diff, report: &Report) -> String {
    let mut text = printable(&report.subjects[0].name) + "\n";
    if diff.settings().is_empty() {
        text += "  No setting differs.\n";
    }
    text += &settings(diff.settings());
    for (change, outcome) in diff.changes.iter().zip(&report.results) {
        if change.old.verdict() != change.new.verdict() || !change.closed.is_empty() || !change.opened.is_empty() {
            let _ = writeln!(text, "\n{} {}", label(change).to_uppercase(), change.property);
        }
        if change.old.verdict() != change.new.verdict() {
            text += &details(outcome);
        }
        for (word, breaches) in [("no longer:", &change.closed), ("now also: ", &change.opened)] {
            breaches.iter().for_each(|breach| text += &format!("  {word} {}\n", breach.sentence()));
        }
        if !change.opened.is_empty() {
            text += &trace(&outcome.trace);
        }
        if !change.closed_unless.is_empty() {
            let _ = writeln!(
                text,
                "  What is no longer found assumes none of these, which can happen: {}",
                change.closed_unless
            );
        }
    }
    let row = |change: &Change| {
        let verdicts = format!("{} → {}", change.old.verdict(), change.new.verdict());
        vec![change.property.to_string(), verdicts, label(change).into()]
    };
    format!("{text}\n{}{}", aligned(&diff.changes.iter().map(row).collect::<Vec<_>>()), caveats(report))
}

pub fn protocol_diff(diff: &protocol::Diff, report: &Report) -> String {
    let mut text = printable(&report.subjects[0].name) + "\n" + &settings(diff.settings());
    let mut rows = Vec::new();
    for (change, outcome) in diff.changes.iter().zip(&report.results) {
        let verdicts = [&change.old, &change.new].map(|judgement| judgement.as_ref().map(protocol::Judgement::verdict));
        let label = match verdicts {
            [_, None] => "dropped",
            [None, Some(Verdict::Pass)] => "holds",
            [old, _] => outcome_label(old == Some(Verdict::Fail), change.verdict()),
        };
        if verdicts[0] != verdicts[1] {
            text += &format!("\n{} {}\n{}", label.to_uppercase(), change.property, details(outcome));
        }
        let [old, new] = verdicts.map(|verdict| verdict.map_or("absent", Verdict::name));
        rows.push(vec![change.property.clone(), format!("{old} → {new}"), label.into()]);
    }
    for idle in &report.results[diff.changes.len()..] {
        text += &format!("\nWARN {}\n{}", idle.id, details(idle));
    }
    format!("{text}\n{}{}", aligned(&rows), caveats(report))
}

fn settings(changed: Vec<(String, String, String)>) -> String {
    changed.iter().map(|(key, old, new)| format!("  {key}: {old} → {new}\n")).collect()
}

fn details(outcome: &Outcome) -> String {
    let advice = if outcome.advice.is_empty() { String::new() } else { format!("  {}\n", outcome.advice) };
    format!("  {}\n{}{advice}", printable(&outcome.observed), trace(&outcome.trace))
}

fn label(change: &Change) -> &'static str {
    match (change.old.verdict(), change.verdict()) {
        _ if !change.opened.is_empty() => "worse",
        (Verdict::Inconclusive, Verdict::Pass) => "not settled",
        (old, verdict) => outcome_label(old == Verdict::Fail, verdict),
    }
}

fn outcome_label(failed_before: bool, verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Fail => "broken",
        Verdict::Pass if failed_before => "fixed",
        Verdict::Pass => "still holds",
        Verdict::Warn => "still fails",
        _ => "not settled",
    }
}

/// `having` lists the properties of the whole design that have a verdict.
pub fn ablation(report: &Report, having: impl Fn(Verdict) -> String, with_traces: bool) -> String {
    let mut text = printable(&report.subjects[0].name) + "\n";
    for (word, verdict) in
        [("holds", Verdict::Pass), ("not settled", Verdict::Inconclusive), ("fails even when whole", Verdict::Fail)]
    {
        let properties = having(verdict);
        if !properties.is_empty() {
            let _ = writeln!(text, "  {word}: {properties}");
        }
    }
    text.push('\n');
    let rows: Vec<_> =
        report.results.iter().map(|outcome| vec![printable(&outcome.id), outcome.observed.clone()]).collect();
    for (line, outcome) in aligned(&rows).lines().zip(&report.results) {
        let _ = writeln!(text, "{line}");
        if with_traces {
            text += &trace(&outcome.trace);
        }
    }
    let (needed, all) = (report.count(Verdict::Pass), report.results.len());
    format!("{text}\n{needed} of {all} mechanisms are needed.\n{}", caveats(report))
}

fn trace(steps: &[TraceStep]) -> String {
    let line = |(index, step): (usize, &TraceStep)| printable(&format!("   {:>2}. {step}", index + 1)) + "\n";
    steps.iter().enumerate().map(line).collect()
}

fn caveats(report: &Report) -> String {
    let caution = report.subjects[0].facts.get("caution").map(|caution| format!("Caution: {caution}\n"));
    caution.into_iter().chain(report.cut_short.as_ref().map(|reason| format!("Cut short: {reason}\n"))).collect()
}

pub fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().enumerate().map(|(column, cell)| format!("{cell:<0$}", width(column))).collect();
        cells.join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
