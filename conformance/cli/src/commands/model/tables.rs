//! The results that have a shape of their own: the matrix, a diff and an ablation.

use std::fmt::Write;

use mcpassay_model::{Ablated, Change, Checked, Diff};
use mcpassay_reports::text::printable;
use mcpassay_reports::{Report, TraceStep, Verdict};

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

pub fn diff(diff: &Diff, report: &Report) -> String {
    let mut text = printable(&report.subjects[0].name) + "\n";
    if diff.settings().is_empty() {
        text += "  No setting differs.\n";
    }
    for (key, old, new) in diff.settings() {
        let _ = writeln!(text, "  {key}: {old} → {new}");
    }
    for (change, outcome) in diff.changes.iter().zip(&report.results) {
        if change.old.verdict() != change.new.verdict() || !change.closed.is_empty() || !change.opened.is_empty() {
            let _ = writeln!(text, "\n{} {}", label(change).to_uppercase(), change.property);
        }
        if change.old.verdict() != change.new.verdict() {
            let _ = writeln!(text, "  {}", outcome.observed);
            text += &trace(&outcome.trace);
            if !outcome.advice.is_empty() {
                let _ = writeln!(text, "  {}", outcome.advice);
            }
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

fn label(change: &Change) -> &'static str {
    match (change.old.verdict(), change.new.verdict()) {
        _ if !change.opened.is_empty() => "worse",
        _ if change.verdict() == Verdict::Fail => "broken",
        (Verdict::Fail, Verdict::Pass) => "fixed",
        (Verdict::Pass, Verdict::Pass) => "still holds",
        _ if change.verdict() == Verdict::Warn => "still fails",
        _ => "not settled",
    }
}

pub fn ablation(ablated: &Ablated, report: &Report, with_traces: bool) -> String {
    let mut text = printable(&ablated.whole.design.name) + "\n";
    for (word, verdict) in
        [("holds", Verdict::Pass), ("not settled", Verdict::Inconclusive), ("fails even when whole", Verdict::Fail)]
    {
        let properties = ablated.whole.with_verdict(verdict);
        if !properties.is_empty() {
            let _ = writeln!(text, "  {word}: {properties}");
        }
    }
    text.push('\n');
    let rows: Vec<_> =
        report.results.iter().map(|outcome| vec![outcome.id.clone(), outcome.observed.clone()]).collect();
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
    let line = |(index, step): (usize, &TraceStep)| format!("   {:>2}. {step}\n", index + 1);
    steps.iter().enumerate().map(line).collect()
}

fn caveats(report: &Report) -> String {
    let caution = report.subjects[0].facts.get("caution").map(|caution| format!("Caution: {caution}\n"));
    caution.into_iter().chain(report.cut_short.as_ref().map(|reason| format!("Cut short: {reason}\n"))).collect()
}

fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().enumerate().map(|(column, cell)| format!("{cell:<0$}", width(column))).collect();
        cells.join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
