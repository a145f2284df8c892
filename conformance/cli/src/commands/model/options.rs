//! The flags of every command that searches, and the budget and progress line that go with a search.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::ProgressBar;
use mcpassay_model::internal::unknown;
use mcpassay_model::protocol::Protocol;
use mcpassay_model::{Budget, Choice, Design, Property, Set};
use mcpassay_reports::Report;
use mcpassay_reports::text::{grouped, printable};

use crate::arguments::duration;
use crate::running::signalled;

#[derive(Args)]
#[command(next_help_heading = "Search")]
pub struct SearchOptions {
    /// Judge only this property
    #[arg(long = "property", value_name = "NAME", value_delimiter = ',')]
    properties: Vec<String>,
    /// Change a setting, option or bound of every design, such as client.mode=strict or bounds.runs=3
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<String>,
    /// Threads for each proof [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    threads: Option<u8>,
    /// Give up after this long, such as 90s, 10m or 2h
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    time: Option<Duration>,
    /// Give up on a search that would hold more than this, such as 500M or 8G
    #[arg(long, value_name = "SIZE", default_value = "4G", value_parser = bytes)]
    memory: u64,
    /// Count symmetric and equivalent states apart. Slower, with the same verdicts
    #[arg(long)]
    no_reductions: bool,
}

pub fn choice<T: Choice + Send + Sync>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::ALL.iter().map(|choice| choice.name()))
        .try_map(|name| T::named(&name).ok_or("unknown"))
}

impl SearchOptions {
    /// `design`, with the changes of `--set`.
    pub fn design(&self, design: Design) -> Result<Design> {
        self.settings.iter().try_fold(design, |design, setting| {
            let (key, value) = key_and_value(setting)?;
            design
                .changed(&format!("{key} = {}", as_toml(value)))
                .map_err(|error| anyhow!("--set {setting}: {}", error.problem))
        })
    }

    /// `protocol`, with the changes of `--set`.
    pub fn protocol(&self, protocol: Protocol) -> Result<Protocol> {
        changed(protocol, &self.settings)
    }

    /// The properties to judge in a TOML design.
    pub fn properties(&self) -> Result<Set<Property>> {
        let names = self.among(Property::ALL.iter().map(|property| property.name().into()).collect())?;
        Ok(names.iter().filter_map(|name| Property::named(name)).collect())
    }

    /// The properties to judge in `protocols`.
    pub fn properties_of(&self, protocols: &[Protocol]) -> Result<Vec<String>> {
        let mut seen = BTreeSet::new();
        self.among(protocols.iter().flat_map(Protocol::properties).filter(|name| seen.insert(name.clone())).collect())
    }

    fn among(&self, known: Vec<String>) -> Result<Vec<String>> {
        if let Some(name) = self.properties.iter().find(|name| !known.contains(name)) {
            bail!("--property: there is no property {}", unknown(name, known.iter().map(String::as_str)));
        }
        Ok(known.into_iter().filter(|name| self.properties.is_empty() || self.properties.contains(name)).collect())
    }

    /// What all the searches of the command may spend, from now on.
    pub fn budget(&self) -> Budget {
        let mut budget = Budget::default();
        budget.threads = self.threads.and_then(|threads| NonZeroUsize::new(threads.into())).unwrap_or(budget.threads);
        budget.deadline = self.time.and_then(|time| Instant::now().checked_add(time));
        budget.memory = Some(self.memory);
        budget.reductions = !self.no_reductions;
        budget
    }

    /// As [`Self::budget`], and a signal to stop spends it, so that the report is still written.
    pub fn interruptible_budget(&self) -> Result<Budget> {
        let (budget, runtime) = (self.budget(), tokio::runtime::Builder::new_current_thread().enable_io().build()?);
        let (stop, interrupt) = (runtime.block_on(async { signalled() })?, Arc::clone(&budget.interrupt));
        std::thread::spawn(move || {
            runtime.block_on(stop);
            interrupt.store(true, Ordering::Relaxed);
        });
        Ok(budget)
    }

    /// `report`, with the flags that make it less than it seems.
    pub fn noted(&self, mut report: Report) -> Report {
        report.filters.extend(self.properties.iter().map(|property| format!("--property {property}")));
        report.filters.extend(self.settings.iter().map(|setting| format!("--set {setting}")));
        for subject in report.subjects.iter_mut().filter(|_| !self.settings.is_empty()) {
            subject.facts.insert("changed".into(), self.settings.join(" "));
        }
        report
    }
}

fn key_and_value(setting: &str) -> Result<(&str, &str)> {
    setting.split_once('=').ok_or_else(|| anyhow!("--set {setting}: write KEY=VALUE"))
}

pub fn changed(protocol: Protocol, settings: &[String]) -> Result<Protocol> {
    settings.iter().try_fold(protocol, |protocol, setting| {
        let (key, value) = key_and_value(setting)?;
        protocol.changed(key, value).map_err(|error| match error.file.as_str() {
            "--set" => anyhow!("--set {setting}: in {}, {}", protocol.name, error.problem),
            _ => anyhow!("with --set {setting}: {error}"),
        })
    })
}

/// Runs `search` within `budget`, showing its progress on a terminal.
pub fn with_progress<T>(budget: &Budget, search: impl FnOnce(&Budget) -> T) -> T {
    let (mut budget, bar) = (budget.clone(), ProgressBar::new_spinner());
    let shown = bar.clone();
    budget.progress = Some(Arc::new(move |about, states| {
        shown.set_message(format!("{}, {} states", printable(about), grouped(states)));
    }));
    let result = search(&budget);
    bar.finish_and_clear();
    result
}

/// A shell eats quotes, so bare words are read as strings, in a list too.
fn as_toml(value: &str) -> String {
    let value = value.trim();
    if let Some(members) = value.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        let members: Vec<_> = members.split(',').filter(|member| !member.trim().is_empty()).map(as_word).collect();
        return format!("[{}]", members.join(", "));
    }
    as_word(value)
}

fn as_word(word: &str) -> String {
    let word = word.trim();
    let is_toml = word.parse::<bool>().is_ok() || word.parse::<i64>().is_ok() || word.starts_with(['"', '\'']);
    if is_toml { word.into() } else { format!("{word:?}") }
}

fn bytes(text: &str) -> Result<u64, &'static str> {
    let text = text.trim_end_matches(['i', 'B', 'b']);
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let bits = [("K", 10), ("M", 20), ("G", 30)].into_iter().find(|(name, _)| name.eq_ignore_ascii_case(unit));
    let number = number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0);
    number
        .zip(bits)
        .map(|(number, (_, bits))| (number * 2f64.powi(bits)) as u64)
        .ok_or("write a size such as 500M or 8G")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bare_words_become_strings() {
        assert_eq!(
            ["strict", "4", "true", "\"a\"", "[id, content]", "[]"].map(as_toml),
            ["\"strict\"", "4", "true", "\"a\"", "[\"id\", \"content\"]", "[]"]
        );
    }

    #[test]
    fn sizes() {
        assert_eq!(bytes("2GiB"), Ok(2 << 30));
        assert!(bytes("-1G").is_err() && bytes("12").is_err());
    }
}
