//! `mcpassay explain`: what a requirement asks, where it is written, and how to meet it.
//!
//! A `Rule` is whatever has an id. `requirement` shows one of the catalogue in full, and `coverage` all of them.

mod coverage;
mod requirement;
mod rule;

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;
use globset::GlobBuilder;

use self::rule::Rule;
use crate::output;

const MAX_SUGGESTIONS: usize = 5;
/// Below this share of matching characters, an id is not what was meant.
const MIN_LIKENESS: f64 = 0.65;

#[derive(Args)]
#[command(after_help = "Examples:
  mcpassay explain jsonrpc.response.same-id
  mcpassay explain http.session
  mcpassay explain --list '*cancel*'")]
pub struct Explain {
    /// An id from any report, its first parts, or a glob
    #[arg(value_name = "ID", required_unless_present_any = ["list", "coverage"])]
    patterns: Vec<String>,
    /// Print one line for each requirement; with no ID, for all of them
    #[arg(short, long)]
    list: bool,
    /// Print what is checked and what is excused in each revision, as Markdown
    #[arg(long, exclusive = true)]
    coverage: bool,
}

impl Explain {
    pub fn run(self) -> Result<ExitCode> {
        output::print(&match (self.coverage, self.list) {
            (true, _) => coverage::page(),
            (_, true) => rule::list(&self.rows()?),
            _ => self.rows()?.iter().map(Rule::describe).collect::<Vec<_>>().join("\n"),
        });
        Ok(ExitCode::SUCCESS)
    }

    fn rows(&self) -> Result<Vec<Rule>> {
        if self.patterns.is_empty() {
            return Ok(Rule::all().collect());
        }
        let mut rows: Vec<Rule> = Vec::new();
        for pattern in &self.patterns {
            for row in matching(&pattern.trim().to_ascii_lowercase())? {
                if rows.iter().all(|known| known.id != row.id) {
                    rows.push(row);
                }
            }
        }
        Ok(rows)
    }
}

fn matching(pattern: &str) -> Result<Vec<Rule>> {
    if let Some(row) = Rule::all().find(|rule| rule.id.eq_ignore_ascii_case(pattern)) {
        return Ok(vec![row]);
    }
    let glob =
        GlobBuilder::new(pattern).case_insensitive(true).build().context("not an id or a glob")?.compile_matcher();
    let family = format!("{}.", pattern.trim_end_matches('.'));
    let rows: Vec<_> = Rule::all().filter(|row| glob.is_match(&row.id) || row.id.starts_with(&family)).collect();
    if rows.is_empty() {
        match suggestions(pattern).as_slice() {
            [] => bail!("no requirement matches {pattern:?}; `mcpassay explain --list` shows them all"),
            ids => bail!("no requirement matches {pattern:?}. Did you mean:\n  {}", ids.join("\n  ")),
        }
    }
    Ok(rows)
}

/// The ids that are spelled most like `typed`, or that contain it.
fn suggestions(typed: &str) -> Vec<String> {
    let likeness = |id: &str| match typed.len() > 2 && id.contains(typed) {
        true => 1.0,
        false => strsim::normalized_damerau_levenshtein(typed, id),
    };
    let mut ids: Vec<_> = Rule::all()
        .map(|row| (likeness(&row.id.to_ascii_lowercase()), row.id))
        .filter(|&(score, _)| score >= MIN_LIKENESS)
        .collect();
    ids.sort_by(|a, b| b.0.total_cmp(&a.0));
    ids.into_iter().take(MAX_SUGGESTIONS).map(|(_, id)| id).collect()
}
