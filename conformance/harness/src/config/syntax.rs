//! JSON, TOML and YAML, each read into a [`Node`]. A parser's message may quote the file, so little of it is passed on.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::Path;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
use saphyr_parser::{Event, Parser, ScalarStyle};
use toml::de::{DeTable, DeValue};

use super::error::ConfigError;
use super::node::{Node, Value};
use super::source::Source;

/// JSON with comments and trailing commas, and no looser: a missing comma is a mistake in every product.
const JSON_WITH_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};
const MAX_YAML_DEPTH: usize = 100;
/// About how many bytes YAML's anchors and aliases may copy.
const MAX_COPIED: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Json,
    Toml,
    Yaml,
}

impl Source {
    pub(super) fn syntax(&self) -> Syntax {
        match self.path.extension().and_then(OsStr::to_str).map(str::to_ascii_lowercase).as_deref() {
            Some("toml") => Syntax::Toml,
            Some("yaml" | "yml") => Syntax::Yaml,
            _ => Syntax::Json,
        }
    }

    /// The map that the file holds.
    pub(super) fn parse(&self) -> Result<Node, ConfigError> {
        let lines = Lines(self.text.match_indices('\n').map(|(offset, _)| offset).collect());
        let root = match self.syntax() {
            Syntax::Json => self.json(&lines)?,
            Syntax::Toml => Some(self.toml(&lines)?),
            Syntax::Yaml => self.yaml()?,
        };
        match root {
            Some(root) if root.is_map() => Ok(root),
            Some(other) => Err(self.error_at(&other, "expected an object with \"mcpServers\" or its like")),
            None => Err(self.error("is empty")),
        }
    }

    fn json(&self, lines: &Lines) -> Result<Option<Node>, ConfigError> {
        let parsed = parse_to_ast(&self.text, &CollectOptions::default(), &JSON_WITH_COMMENTS).map_err(|error| {
            // What follows a full stop in the parser's message quotes the file.
            let kind = error.kind().to_string();
            let kind = kind.split(". ").next().unwrap_or_default();
            let mut hint = hint(self.text.get(error.range().start..).unwrap_or(""));
            if hint.is_empty() && self.path.extension().is_none_or(|ending| ending != "json" && ending != "jsonc") {
                hint = " (TOML and YAML are read from files that end in .toml and .yaml)";
            }
            let cause = format!("not valid JSON at column {}: {kind}{hint}", error.column_display());
            self.error_on_line(error.line_display(), cause)
        })?;
        Ok(parsed.value.map(|root| from_json(root, lines)))
    }

    fn toml(&self, lines: &Lines) -> Result<Node, ConfigError> {
        let root = DeTable::parse(&self.text).map_err(|error| {
            let start = error.span().unwrap_or_default().start;
            let kind = error.message().split([',', '`']).next().unwrap_or_default().trim();
            let hint = self.hint_on(lines.of(start));
            self.error_on_line(lines.of(start), format!("not valid TOML: {kind}{hint}"))
        })?;
        Ok(from_toml(&DeValue::Table(root.into_inner()), 0, lines))
    }

    /// These parsers notice a slip some way after it, so the line before is looked at too.
    fn hint_on(&self, line: usize) -> &'static str {
        let lines = self.text.lines().take(line).skip(line.saturating_sub(2));
        let mut hints = lines.flat_map(|line| line.char_indices().map(|(at, _)| hint(&line[at..])));
        hints.find(|hint| !hint.is_empty()).unwrap_or_default()
    }

    fn yaml(&self) -> Result<Option<Node>, ConfigError> {
        let (mut tree, mut root) = (YamlTree::default(), None);
        for event in Parser::new_from_str(&self.text) {
            let (event, span) = event.map_err(|error| {
                let kind = error.info().split(['`', '\'', '"']).next().unwrap_or_default().trim_end_matches([' ', ':']);
                let line = error.marker().line();
                self.error_on_line(line, format!("not valid YAML: {kind}{}", self.hint_on(line)))
            })?;
            let line = span.start.line();
            let whole = tree.take(event, line).map_err(|cause| self.error_on_line(line, cause))?;
            if let Some(whole) = whole.filter(|whole| !matches!(whole.value, Value::Null))
                && root.replace(whole).is_some()
            {
                return Err(self.error_on_line(line, "a second YAML document ends here: give each a file"));
            }
        }
        Ok(root)
    }
}

/// The offset of each line feed.
struct Lines(Vec<usize>);

impl Lines {
    fn of(&self, offset: usize) -> usize {
        1 + self.0.partition_point(|&end| end < offset)
    }
}

fn from_json(value: ast::Value, lines: &Lines) -> Node {
    let line = lines.of(value.start());
    let member = |member: ast::ObjectProp| (member.name.into_string(), from_json(member.value, lines));
    let value = match value {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(boolean) => Value::Word(boolean.value.to_string()),
        ast::Value::NumberLit(number) => Value::Word(number.value.to_owned()),
        ast::Value::StringLit(text) => Value::Text(text.value.into_owned()),
        ast::Value::Array(array) => Value::List(array.elements.into_iter().map(|it| from_json(it, lines)).collect()),
        ast::Value::Object(object) => Value::Map(object.properties.into_iter().map(member).collect()),
    };
    Node { line, value }
}

fn from_toml(value: &DeValue, offset: usize, lines: &Lines) -> Node {
    let inner = |it: &toml::Spanned<DeValue>| from_toml(it.get_ref(), it.span().start, lines);
    let value = match value {
        DeValue::String(text) => Value::Text(text.to_string()),
        DeValue::Integer(number) => Value::Word(number.to_string()),
        DeValue::Float(number) => Value::Word(number.to_string()),
        DeValue::Boolean(boolean) => Value::Word(boolean.to_string()),
        DeValue::Datetime(time) => Value::Word(time.to_string()),
        DeValue::Array(items) => Value::List(items.iter().map(inner).collect()),
        DeValue::Table(table) => {
            Value::Map(table.iter().map(|(name, it)| (name.get_ref().to_string(), inner(it))).collect())
        }
    };
    Node { line: lines.of(offset), value }
}

/// Builds nodes from YAML's events.
#[derive(Default)]
struct YamlTree {
    /// The collections that have begun: each one's line, anchor, and items or alternate keys and values.
    open: Vec<(usize, usize, Vec<Node>)>,
    anchors: HashMap<usize, Node>,
    copied: usize,
}

impl YamlTree {
    /// Gives a document when it is whole.
    fn take(&mut self, event: Event, line: usize) -> Result<Option<Node>, &'static str> {
        let (node, anchor) = match event {
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                self.open.push((line, anchor, Vec::new()));
                return if self.open.len() > MAX_YAML_DEPTH { Err("it is nested too deeply") } else { Ok(None) };
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some((line, anchor, items)) = self.open.pop() else { return Ok(None) };
                (
                    Node { line, value: if event == Event::SequenceEnd { Value::List(items) } else { map(items) } },
                    anchor,
                )
            }
            Event::Scalar(text, style, anchor, _) => {
                let is_null = style == ScalarStyle::Plain && matches!(&*text, "" | "~" | "null" | "Null" | "NULL");
                (Node { line, value: if is_null { Value::Null } else { Value::Text(text.into_owned()) } }, anchor)
            }
            Event::Alias(anchor) => {
                let node = self.anchors.get(&anchor).ok_or("an alias is inside its own anchor")?;
                (copy(node, self.open.len(), &mut self.copied)?, 0)
            }
            _ => return Ok(None),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, copy(&node, 0, &mut self.copied)?);
        }
        let Some((_, _, items)) = self.open.last_mut() else { return Ok(Some(node)) };
        items.push(node);
        Ok(None)
    }
}

/// What `<<` merges in comes first, so that the map's own members count.
fn map(items: Vec<Node>) -> Value {
    let (mut items, mut merged, mut own) = (items.into_iter(), Vec::new(), Vec::new());
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        match key.scalar().unwrap_or_default() {
            "<<" => merged.extend(value.items().iter().rev().chain([&value]).flat_map(Node::members).cloned()),
            name => own.push((name.to_owned(), value)),
        }
    }
    merged.append(&mut own);
    Value::Map(merged)
}

fn copy(node: &Node, depth: usize, copied: &mut usize) -> Result<Node, &'static str> {
    fn fits(node: &Node, depth: usize, copied: &mut usize) -> bool {
        let names: usize = node.members().iter().map(|(name, _)| name.len()).sum();
        *copied += size_of::<Node>() + names + node.scalar().map_or(0, str::len);
        let mut inner = node.items().iter().chain(node.members().iter().map(|(_, member)| member));
        *copied <= MAX_COPIED && depth <= MAX_YAML_DEPTH && inner.all(|inner| fits(inner, depth + 1, copied))
    }
    if fits(node, depth, copied) { Ok(node.clone()) } else { Err("its aliases stand for more than mcpassay reads") }
}

/// Names the usual slips of hand-edited files, given the text from the error on.
fn hint(rest: &str) -> &'static str {
    match rest.chars().next() {
        Some('\u{201c}' | '\u{201d}' | '\u{2018}' | '\u{2019}') => " (a typographic quote: write a plain \")",
        Some('\\') => " (write each backslash of a path twice)",
        Some('\u{a0}') => " (a no-break space: write a plain one)",
        Some('`') => " (remove the Markdown fence)",
        _ => "",
    }
}

/// A damaged file is an error, since it may hold a switch.
pub(super) fn read_if_there(path: &Path) -> Result<Option<Node>, ConfigError> {
    let source = path.is_file().then(|| Source::read(path)).transpose()?;
    source.filter(|source| !source.text.trim().is_empty()).map(|source| source.parse()).transpose()
}
