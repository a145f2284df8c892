//! Designs as TOML: reading a file, and writing one to start from.

use std::fmt::Write;
use std::ops::Range;

use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::value::Section;
use super::{BUILT_IN, Design, Settings};
use crate::suggest::unknown;

/// A file without a `format` has this one.
const FORMAT: &str = "1";
/// The keys that stand above the first table.
const HEAD: [&str; 2] = ["format", "extends"];

/// Why a design could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
#[non_exhaustive]
pub struct DesignError {
    /// The line at fault, from 1.
    pub line: usize,
    /// What is wrong there, with a suggestion if there is one.
    pub problem: String,
}

/// A parsed file, kept with its text so that a problem can be given its line.
pub(super) struct File<'a> {
    text: &'a str,
    table: DeTable<'a>,
}

impl<'a> File<'a> {
    pub fn parse(text: &'a str) -> Result<Self, DesignError> {
        let unparsed =
            |error: toml::de::Error| at(text, error.span().unwrap_or(0..0), format!("not TOML: {}", error.message()));
        let table = DeTable::parse(text).map_err(unparsed)?.into_inner();
        let Some(format) = table.get("format") else { return Ok(Self { text, table }) };
        let problem = match format.get_ref().as_integer().map(|number| number.as_str()) {
            Some(FORMAT) => return Ok(Self { text, table }),
            Some(other) => format!("the design has format {other}, and this mcpassay reads format {FORMAT}"),
            None => format!("`format` must be the number {FORMAT}"),
        };
        Err(at(text, format.span(), problem))
    }

    /// The built-in design that the file extends, if it names one.
    pub fn base(&self) -> Result<Option<Design>, DesignError> {
        let Some(value) = self.table.get("extends") else { return Ok(None) };
        let problem = match value.get_ref().as_str().map(Design::built_in) {
            Some(Ok(design)) => return Ok(Some(design)),
            Some(Err(error)) => error.to_string(),
            None => format!("`extends` must be a string: one of {}", BUILT_IN.join(", ")),
        };
        Err(at(self.text, value.span(), problem))
    }

    pub fn apply(&self, settings: &mut Settings) -> Result<(), DesignError> {
        let mut sections = settings.sections();
        for (key, value) in in_order(&self.table) {
            if HEAD.contains(&key.get_ref().as_ref()) {
                continue;
            }
            let Some(section) = sections.iter().position(|section| section.key == *key.get_ref()) else {
                let known = sections.iter().map(|section| section.key.as_str()).chain(["extends"]);
                let problem = misplaced(key.get_ref(), &sections)
                    .unwrap_or_else(|| format!("there is no table {}", unknown(key.get_ref(), known)));
                return Err(at(self.text, key.span(), problem));
            };
            let problem = || at(self.text, key.span(), format!("`{0}` must be a table: write [{0}]", key.get_ref()));
            for (key, value) in in_order(value.get_ref().as_table().ok_or_else(problem)?) {
                set(&mut sections, section, key.get_ref(), value.get_ref())
                    .map_err(|problem| at(self.text, key.span(), problem))?;
            }
        }
        Ok(())
    }
}

fn set(sections: &mut [Section], index: usize, key: &str, value: &DeValue) -> Result<(), String> {
    let section = &mut sections[index];
    if let Some(entry) = section.entries.iter_mut().find(|entry| entry.key == key) {
        return entry.value.read(value).map_err(|problem| format!("`{}.{key}` {problem}", section.key));
    }
    if HEAD.contains(&key) {
        return Err(format!("`{key}` belongs above the first table"));
    }
    let known = section.entries.iter().map(|entry| entry.key.as_str());
    let problem = format!("[{}] has no key {}", section.key, unknown(key, known));
    Err(misplaced(key, sections).unwrap_or(problem))
}

fn misplaced(key: &str, sections: &[Section]) -> Option<String> {
    let homes = sections.iter().filter(|section| section.entries.iter().any(|entry| entry.key == key));
    let homes: Vec<_> = homes.map(|section| format!("[{}]", section.key)).collect();
    (!homes.is_empty()).then(|| format!("`{key}` belongs under {}", homes.join(" or ")))
}

/// The members of `table` as they stand in the file, so that the first mistake is the one reported.
fn in_order<'t, 'a>(table: &'t DeTable<'a>) -> Vec<(&'t Spanned<DeString<'a>>, &'t Spanned<DeValue<'a>>)> {
    let mut members: Vec<_> = table.iter().collect();
    members.sort_by_key(|(key, _)| key.span().start);
    members
}

fn at(text: &str, span: Range<usize>, problem: String) -> DesignError {
    DesignError { line: 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count(), problem }
}

/// Every setting of `design`, with its comment.
pub(super) fn commented(design: &Design) -> String {
    let mut text = format!(
        "# A design for `mcpassay model check FILE`. A setting that is left out keeps the value of the design extended.\n\
         format = {FORMAT}\n\
         extends = {:?}\n",
        design.extends
    );
    for section in { design.settings }.sections() {
        let _ = write!(text, "\n# {}\n[{}]\n", section.comment, section.key);
        for entry in section.entries {
            for line in entry.comment {
                let _ = writeln!(text, "#{line}");
            }
            let value = entry.value.toml();
            let hint =
                if value.parse::<bool>().is_ok() { String::new() } else { format!("  # {}", entry.value.allowed()) };
            let _ = writeln!(text, "{} = {value}{hint}", entry.key);
        }
    }
    text
}
