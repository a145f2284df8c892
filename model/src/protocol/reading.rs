//! A protocol, from its files to its program.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::library::{Entry, library};
use super::lower::{Check, lower};
use super::program::Program;
use super::text::outline::Outline;
use super::text::source::{ProtocolError, Source, Span};
use super::text::syntax::Base;
use crate::suggest::unknown;

/// A protocol, or a design that extends one, ready to be checked.
#[derive(Clone, Debug)]
pub struct Protocol {
    /// What reports call it.
    pub name: String,
    /// Its own file first, and then those that it extends.
    pub(super) sources: Arc<Vec<Source>>,
    pub(super) outline: Arc<Outline>,
    pub(super) program: Arc<Program>,
    pub(super) checks: Vec<Check>,
}

impl Protocol {
    /// The entry of the [`library()`] called `name`, if there is one.
    pub fn built_in(name: &str) -> Option<Self> {
        let entry = library().find(|entry| entry.name == name)?;
        Some(Self::from_text(name, entry.text).expect("the built-in protocols are valid"))
    }

    /// Reads a file that extends nothing, or something built in.
    pub fn from_text(name: &str, text: &str) -> Result<Self, ProtocolError> {
        Self::read(Source::new(name, text), &|_, _| Err("only a built-in protocol can be extended here".into()))
    }

    /// Reads `source`. If a file extends a path, `open` is given that file's name and the path.
    pub fn read(source: Source, open: &dyn Fn(&str, &str) -> Result<Source, String>) -> Result<Self, ProtocolError> {
        let find = |from: &Source, base: &Base| match base {
            Base::Path(path) => open(&from.name, &path.text),
            Base::BuiltIn(name) => {
                let entry = library().find(|entry| entry.name == name.text);
                entry.map(|Entry { name, text, .. }| Source::new(name, text)).ok_or_else(|| {
                    let problem = unknown(&name.text, library().map(|entry| entry.name));
                    format!("a file's path goes in quotes, and there is no built-in protocol {problem}")
                })
            }
        };
        let (name, mut sources) = (source.name.clone(), vec![source]);
        let outline = Outline::read(&mut sources, &find).map_err(|mistake| mistake.shown(&sources))?;
        Self::lowered(name, Arc::new(sources), Arc::new(outline), None)
    }

    /// Whether `text` begins as a protocol or a design in this language does.
    pub fn is_one(text: &str) -> bool {
        let mut lines =
            text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let mut words = lines.next().unwrap_or_default().split_whitespace();
        matches!(words.next(), Some("protocol" | "design")) && words.next().is_some_and(|name| !name.starts_with('='))
    }

    /// This protocol with another value for an option, or for a bound if `key` is such as `bounds.runs`.
    pub fn changed(&self, key: &str, value: &str) -> Result<Self, ProtocolError> {
        let line = match key.trim().strip_prefix("bounds.") {
            Some(bound) => format!("bounds {bound} = {value}"),
            None => format!("set {key} = {value}"),
        };
        let (mut sources, mut outline) = (Vec::clone(&self.sources), Outline::clone(&self.outline));
        // On one line, so that a value cannot bring in a declaration.
        sources.push(Source::new("--set", &format!("protocol changed\n{}", line.replace(['\n', '\r', ';', '#'], "?"))));
        outline.amend(&sources).map_err(|mistake| mistake.shown(&sources))?;
        Self::lowered(self.name.clone(), Arc::new(sources), Arc::new(outline), None)
    }

    pub(super) fn lowered(
        name: String,
        sources: Arc<Vec<Source>>,
        outline: Arc<Outline>,
        omit: Option<Span>,
    ) -> Result<Self, ProtocolError> {
        let (program, checks) = lower(&outline, &sources, omit).map_err(|mistake| mistake.shown(&sources))?;
        Ok(Self { name, sources, outline, program: Arc::new(program), checks })
    }

    /// Its own file, and then each that it extends.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// The names of its properties.
    pub fn properties(&self) -> Vec<String> {
        self.program.properties.iter().map(|property| property.name.clone()).collect()
    }

    /// Every option and bound, by the key that [`Self::changed`] takes.
    pub fn values(&self) -> BTreeMap<String, String> {
        let bounds = self.program.bounds.iter().map(|(name, value)| (format!("bounds.{name}"), value.to_string()));
        bounds.chain(self.program.options.clone()).collect()
    }

    pub(super) fn place(&self, span: Span) -> String {
        format!("{}:{}", self.sources[span.file].name, span.line(&self.sources))
    }
}

/// `protocol` with at least so many runs of every rule. Unlike [`Protocol::changed`], it keeps a weakening.
pub fn with_runs(protocol: &Protocol, runs: u8) -> Protocol {
    let mut program = Program::clone(&protocol.program);
    program.rules.iter_mut().filter(|rule| !rule.is_mishap).for_each(|rule| rule.runs = rule.runs.max(runs));
    Protocol { program: Arc::new(program), ..protocol.clone() }
}
