//! Implementations by requirements.

use std::collections::{BTreeMap, HashMap};

use crate::groups::Section;
use crate::text::shortened;
use crate::{Outcome, Verdict};

/// With more subjects than this, as in a scan of tools, a list reads better.
const MAX_COLUMNS: usize = 64;

pub(crate) struct Matrix<'a> {
    /// A name for each section, no two the same.
    pub columns: Vec<String>,
    pub rows: Vec<Row<'a>>,
}

pub(crate) struct Row<'a> {
    /// One of its outcomes, for the id and the wording.
    pub rule: &'a Outcome,
    pub cells: Vec<Cell<'a>>,
}

/// The verdict under each revision.
#[derive(Clone, Default)]
pub(crate) struct Cell<'a>(pub BTreeMap<&'a str, Verdict>);

impl Cell<'_> {
    pub fn gravest(&self) -> Option<Verdict> {
        self.0.values().copied().min()
    }
}

impl Row<'_> {
    pub fn gravest(&self) -> Verdict {
        self.cells.iter().filter_map(Cell::gravest).min().unwrap_or(Verdict::NotApplicable)
    }
}

/// A name for each of `sections`, numbered where two have the same.
pub(crate) fn distinct_names(sections: &[&Section]) -> Vec<String> {
    let mut counts: HashMap<String, usize> = HashMap::new();
    let name = |section: &&Section| {
        let name = shortened(section.name, 60);
        let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if count == 1 { name } else { format!("{name} ({count})") }
    };
    sections.iter().map(name).collect()
}

impl<'a> Matrix<'a> {
    /// Nothing, if there is nothing to compare. The rows with the gravest verdicts come first.
    pub fn of(sections: &[&Section<'a>]) -> Option<Self> {
        if !(2..=MAX_COLUMNS).contains(&sections.len()) {
            return None;
        }
        let (mut rows, mut places) = (Vec::new(), HashMap::new());
        for (column, section) in sections.iter().enumerate() {
            for &outcome in section.groups.iter().flat_map(|group| &group.members) {
                let place = *places.entry(&outcome.id).or_insert(rows.len());
                if place == rows.len() {
                    rows.push(Row { rule: outcome, cells: vec![Cell::default(); sections.len()] });
                }
                let verdict = rows[place].cells[column].0.entry(&outcome.revision).or_insert(outcome.verdict);
                *verdict = outcome.verdict.min(*verdict);
            }
        }
        rows.sort_by_cached_key(|row| (row.gravest(), &row.rule.id));
        Some(Self { columns: distinct_names(sections), rows })
    }
}
