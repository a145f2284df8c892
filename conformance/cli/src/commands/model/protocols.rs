//! The `model` commands, on files in the protocol language.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use mcpassay_model::protocol::{self, Checked, Conclusion, Protocol, library};
use mcpassay_model::{BUILT_IN, Budget};
use mcpassay_reports::Report;
use serde_json::json;

use super::loading::{Loaded, load};
use super::options::{SearchOptions, with_progress};
use super::outputs::Outputs;
use super::tables;
use crate::{files, output};

/// What the three commands that report have in common.
pub struct Job<'a> {
    protocols: Vec<Protocol>,
    properties: Vec<String>,
    search: &'a SearchOptions,
    outputs: &'a Outputs,
    budget: Budget,
}

impl<'a> Job<'a> {
    pub fn new(
        protocols: Vec<Protocol>,
        search: &'a SearchOptions,
        outputs: &'a Outputs,
        traces: Option<&Path>,
    ) -> Result<Self> {
        let extended: Vec<_> =
            protocols.iter().flat_map(|protocol| protocol.sources()).map(|source| &source.name).collect();
        outputs.check_paths(&extended, traces)?;
        for file in extended.iter().map(Path::new).filter(|path| path.is_file()) {
            outputs.output.check_beside(&[("`extends`", file)])?;
        }
        let protocols = protocols.into_iter().map(|protocol| search.protocol(protocol)).collect::<Result<Vec<_>>>()?;
        let properties = search.properties_of(&protocols)?;
        Ok(Self { protocols, properties, search, outputs, budget: search.interruptible_budget()? })
    }

    fn noted(&self, report: Report) -> Report {
        let texts = self.protocols.iter().flat_map(|protocol| protocol.sources());
        let plan = texts.map(|source| (format!("text of {}", source.name), source.text.clone()));
        self.outputs.noted(self.search.noted(report), plan)
    }

    pub fn check(self, traces: Option<&Path>) -> Result<ExitCode> {
        let mut first = 0;
        let checks: Vec<_> = with_progress(&self.budget, |budget| {
            let checked = |protocol: &Protocol| {
                let asked: Vec<_> =
                    protocol.properties().into_iter().filter(|name| self.properties.contains(name)).collect();
                first += asked.len();
                let dealt: Vec<_> = self.outputs.dealt(first - asked.len(), asked);
                protocol::check(protocol, &dealt, budget)
            };
            self.protocols.iter().map(checked).collect()
        });
        let report = self.noted(protocol::report(&checks));
        let code = self.outputs.output.finish(&report);
        if checks.len() > 1 && report.shard.is_none() {
            output::print(&format!("\n{}", tables::summary(&checks)));
        }
        let drawn = self.outputs.draw(&report);
        drawn.and(traces.map_or(Ok(()), |path| files::write(path, as_json(&checks).as_bytes()))).and(code)
    }

    pub fn diff(self) -> Result<ExitCode> {
        let properties: Vec<_> = self.outputs.dealt(0, self.properties.clone());
        let diff = with_progress(&self.budget, |budget| {
            protocol::diff(&self.protocols[0], &self.protocols[1], &properties, budget)
        });
        let report = self.noted(diff.report());
        output::print(&tables::protocol_diff(&diff, &report));
        self.outputs.store(&report)
    }

    pub fn ablate(self) -> Result<ExitCode> {
        let ablated = with_progress(&self.budget, |budget| {
            protocol::ablate(&self.protocols[0], &self.properties, self.outputs.sharding.shard, budget)
        });
        let report = self.noted(ablated.report());
        let having = |verdict| ablated.whole.with_verdict(verdict).join(", ");
        output::print(&tables::ablation(&report, having, self.outputs.output.verbose));
        self.outputs.store(&report)
    }
}

fn as_json(checks: &[Checked]) -> String {
    let mut traces = Vec::new();
    for checked in checks {
        for judgement in &checked.judgements {
            let (kind, steps) = match &judgement.conclusion {
                Conclusion::Attack(steps) => ("counterexample", steps),
                Conclusion::Witnessed(steps) => ("witness", steps),
                _ => continue,
            };
            traces
                .push(json!({"design": checked.protocol.name, "property": judgement.property, kind: {"steps": steps}}));
        }
    }
    format!("{:#}\n", json!({"format": 1, "traces": traces}))
}

pub fn list() -> ExitCode {
    let mut text = format!("TOML designs: {}\n", BUILT_IN.join(", "));
    for (group, heading) in [("mcp", "MCP, before and after a change"), ("classics", "Classics, and their repairs")] {
        let entries = library().filter(|entry| entry.group == group);
        let rows: Vec<_> = entries.map(|entry| vec![format!("  {}", entry.name), entry.summary().into()]).collect();
        text += &format!("\n{heading}:\n{}", tables::aligned(&rows));
    }
    output::print(&text);
    ExitCode::SUCCESS
}

pub fn export(name: &str, settings: &[String]) -> Result<ExitCode> {
    let Loaded::Protocol(protocol) = load(name)? else {
        bail!("{name} is a TOML design, and only the protocol language can be exported: see `mcpassay model list`");
    };
    let export = super::options::changed(protocol, settings)?.to_proverif()?;
    for (property, reason) in &export.omitted {
        output::note(&format!("Not carried over: {property} {reason}."));
    }
    output::print(&export.model);
    Ok(ExitCode::SUCCESS)
}
