//! The `model` commands, on TOML designs.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use mcpassay_model::{Budget, Checked, Design, Property, Set, ablate, check, diff, report};
use mcpassay_reports::Report;
use serde_json::json;

use super::options::{SearchOptions, with_progress};
use super::outputs::Outputs;
use super::{export, tables};
use crate::{files, output};

/// What the three commands that report have in common.
pub struct Job<'a> {
    designs: Vec<Design>,
    properties: Set<Property>,
    search: &'a SearchOptions,
    outputs: &'a Outputs,
    budget: Budget,
}

impl<'a> Job<'a> {
    pub fn new(designs: Vec<Design>, search: &'a SearchOptions, outputs: &'a Outputs) -> Result<Self> {
        let designs = designs.into_iter().map(|design| search.design(design)).collect::<Result<_>>()?;
        Ok(Self { designs, properties: search.properties()?, search, outputs, budget: search.interruptible_budget()? })
    }

    fn noted(&self, report: Report) -> Report {
        let settings = |design: &Design| {
            let name = design.name.clone();
            design.values().into_iter().map(move |(key, value)| (format!("{key} of {name}"), value))
        };
        self.outputs.noted(self.search.noted(report), self.designs.iter().flat_map(settings))
    }

    /// This shard's properties of the design at `position`.
    fn dealt(&self, position: usize) -> Set<Property> {
        self.outputs.dealt(position * self.properties.iter().count(), self.properties.iter())
    }

    pub fn check(self, traces: Option<&Path>, export: Option<&Path>) -> Result<ExitCode> {
        let checks: Vec<_> = with_progress(&self.budget, |budget| {
            self.designs.iter().enumerate().map(|(at, design)| check(design, self.dealt(at), budget)).collect()
        });
        let report = self.noted(report(&checks));
        let code = self.outputs.output.finish(&report);
        if checks.len() > 1 && report.shard.is_none() {
            output::print(&format!("\n{}", tables::matrix(&checks)));
        }
        // Each is tried, so that one bad path does not cost a long search the other files.
        let drawn = self.outputs.draw(&report);
        let typed = traces.map_or(Ok(()), |path| files::write(path, typed_traces(&checks).as_bytes()));
        let exported = export.map_or(Ok(()), |folder| export::write(folder, &checks, &self.budget));
        drawn.and(typed).and(exported).and(code)
    }

    pub fn diff(self) -> Result<ExitCode> {
        let diff =
            with_progress(&self.budget, |budget| diff(&self.designs[0], &self.designs[1], self.dealt(0), budget));
        let report = self.noted(diff.report());
        output::print(&tables::diff(&diff, &report));
        self.outputs.store(&report)
    }

    pub fn ablate(self) -> Result<ExitCode> {
        let ablated = with_progress(&self.budget, |budget| {
            ablate(&self.designs[0], self.properties, self.outputs.sharding.shard, budget)
        });
        let report = self.noted(ablated.report());
        let having = |verdict| ablated.whole.with_verdict(verdict).to_string();
        output::print(&tables::ablation(&report, having, self.outputs.output.verbose));
        self.outputs.store(&report)
    }
}

fn typed_traces(checks: &[Checked]) -> String {
    let mut traces = Vec::new();
    for Checked { design, judgements, .. } in checks {
        for (property, judgement) in judgements {
            traces.extend(judgement.counterexample().map(
                |counterexample| json!({"design": design.name, "property": property, "counterexample": counterexample}),
            ));
        }
    }
    format!("{:#}\n", json!({"format": 1, "traces": traces}))
}
