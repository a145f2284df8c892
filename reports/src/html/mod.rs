//! One HTML page that needs no network. It is complete without its script, which only filters and follows links.

mod diagram;

use std::collections::{BTreeSet, HashMap};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::groups::{Group, Section, sections};
use crate::matrix::{Matrix, distinct_names};
use crate::{Outcome, Report, Standing, Verdict, baseline, template};
use diagram::Diagram;

const SCRIPT: &str = include_str!("../../templates/page.js");
const FIRST_TO_MEND: usize = 5;

/// A group, and the position of its section.
type Entry<'a> = (usize, &'a Group<'a>);

/// Renders `reports`. Of several, it shows a matrix, and the evidence of failures and warnings only.
pub fn render(reports: &[Report]) -> String {
    let by_report: Vec<_> = reports.iter().map(sections).collect();
    let all: Vec<&Section> = by_report.iter().flatten().collect();
    let names = distinct_names(&all);
    let entries = all.iter().enumerate().flat_map(|(at, section)| section.groups.iter().map(move |group| (at, group)));
    let mut entries: Vec<Entry> =
        entries.filter(|(_, group)| reports.len() == 1 || group.first.verdict.is_finding()).collect();
    entries.sort_by_key(|(_, group)| group.urgency());
    let outcomes = || reports.iter().flat_map(|report| &report.results);
    let revisions: BTreeSet<&str> = outcomes().map(|it| it.revision.as_str()).filter(|it| !it.is_empty()).collect();
    let is_urgent = |(_, group): &&Entry| group.first.verdict.is_finding() && !group.first.baselined;
    let count = |verdict| (verdict, reports.iter().map(|report| report.count(verdict)).sum::<usize>());
    let standing = reports.iter().map(Report::standing).min().unwrap_or(Standing::Incomplete);
    let page = json!({
        "standing": standing,
        "headline": headline(reports),
        "counts": Verdict::ALL.map(count),
        "runs": reports.iter().zip(&by_report).map(|(report, sections)| run(report, sections)).collect::<Vec<_>>(),
        "stale_advice": baseline::STALE,
        "urgent": entries.iter().take(FIRST_TO_MEND).filter(is_urgent).count(),
        "matrix": Matrix::of(&all).map(|matrix| cells(&matrix, &entries, &revisions)),
        "entries": entries.iter().map(|&(at, group)| entry(group, (all.len() > 1).then(|| &names[at]))).collect::<Vec<_>>(),
        "revisions": revisions,
        "areas": outcomes().map(Outcome::area).collect::<BTreeSet<_>>(),
        "style": include_str!("../../templates/page.css"),
        "script": SCRIPT,
        "script_hash": BASE64_STANDARD.encode(Sha256::digest(SCRIPT)),
    });
    template::fill(include_str!("../../templates/page.html"), page)
}

fn headline(reports: &[Report]) -> String {
    let having = |standing| reports.iter().filter(|report| report.standing() == standing).count();
    match reports {
        [only] => only.headline(),
        _ => format!(
            "{} of {} runs passed, and {} failed",
            having(Standing::Passed),
            reports.len(),
            having(Standing::Failed)
        ),
    }
}

fn run(report: &Report, sections: &[Section]) -> Value {
    let subject = |section: &Section| {
        let property = |it: &&Outcome| json!({"word": it.possession(), "outcome": it, "steps": it.steps()});
        let properties: Vec<_> = section.properties.iter().map(property).collect();
        json!({"name": section.name, "facts": section.facts, "properties": properties})
    };
    let described = sections.iter().filter(|section| section.is_described(sections));
    json!({
        "command": report.command,
        "version": report.mcpassay,
        "standing": report.standing(),
        "caveats": report.caveats(),
        "tools": report.tools.iter().map(|tool| [tool.name.clone(), tool.in_words()]).collect::<Vec<_>>(),
        "properties_heading": report.properties_heading(),
        "stale": report.stale().iter().map(crate::Accepted::name).collect::<Vec<_>>(),
        "subjects": described.map(subject).collect::<Vec<_>>(),
    })
}

fn entry(group: &Group, subject: Option<&String>) -> Value {
    let (outcome, mut seen) = (group.first, BTreeSet::new());
    let evidence = |it: &&Outcome| {
        let diagram = if it.verdict.is_finding() || !it.trace.is_empty() { Diagram::of(it) } else { None };
        json!({"outcome": it, "diagram": diagram})
    };
    // The revisions mostly show the same, and the newest speaks for those that do.
    let distinct = group.members.iter().rev().filter(|it| seen.insert(&it.observed));
    json!({
        "id": outcome.id,
        "verdict": outcome.verdict,
        "baselined": outcome.baselined,
        "subject": subject,
        "rule": outcome.rule,
        "link": outcome.web_link(),
        "area": outcome.area(),
        "revisions": group.revisions(),
        "notes": group.notes(),
        "places": group.places(usize::MAX),
        "evidence": distinct.map(evidence).collect::<Vec<_>>(),
    })
}

/// A cell has the initial of its verdict under each of `revisions`, for the filter, and the number of its entry.
fn cells(matrix: &Matrix, entries: &[Entry], revisions: &BTreeSet<&str>) -> Value {
    let mut numbers = HashMap::new();
    for (number, (column, group)) in (1..).zip(entries) {
        numbers.entry((*column, &group.first.id, group.first.verdict)).or_insert(number);
    }
    let row = |row: &crate::matrix::Row| {
        let cells = row.cells.iter().enumerate().map(|(column, cell)| {
            let initial = |revision: &&str| cell.0.get(revision).map_or("-", |verdict| &verdict.name()[..1]);
            let entry = cell.gravest().and_then(|verdict| numbers.get(&(column, &row.rule.id, verdict)));
            json!({"verdict": cell.gravest(), "by": revisions.iter().map(initial).collect::<String>(), "entry": entry})
        });
        json!({"id": row.rule.id, "rule": row.rule.rule, "area": row.rule.area(), "cells": cells.collect::<Vec<_>>()})
    };
    json!({"columns": matrix.columns, "rows": matrix.rows.iter().map(row).collect::<Vec<_>>()})
}
