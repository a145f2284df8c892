//! The text of a file as editors save it, and errors that point into it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

use super::ConfigError;

/// A `.claude.json` also holds history, and reaches tens of megabytes.
const MAX_FILE_BYTES: u64 = 64 << 20;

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

pub(super) struct Source {
    pub(super) path: PathBuf,
    /// Every line ends in a bare line feed.
    pub(super) text: String,
}

impl Source {
    pub(super) fn read(path: &Path) -> Result<Self, ConfigError> {
        let error = |line, cause| ConfigError { path: path.to_owned(), line, cause };
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|cause| error(None, format!("cannot be read: {cause}")))?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(error(None, format!("is larger than {} MiB", MAX_FILE_BYTES >> 20)));
        }
        Self::decode(path, bytes)
    }

    pub(super) fn decode(path: &Path, bytes: Vec<u8>) -> Result<Self, ConfigError> {
        let error = |line, cause| ConfigError { path: path.to_owned(), line, cause };
        let text = decode(bytes).map_err(|line| error(line, "is not UTF-8 or UTF-16 text: save it as UTF-8".into()))?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Ok(Self { path: path.to_owned(), text })
    }

    pub(super) fn parse(&self) -> Result<Object<'_>, ConfigError> {
        let parsed = parse_to_ast(&self.text, &CollectOptions::default(), &JSON_WITH_COMMENTS).map_err(|error| {
            // What follows a full stop in the parser's message quotes the file.
            let kind = error.kind().to_string();
            let kind = kind.split(". ").next().unwrap_or_default();
            let cause = format!("not valid JSON at column {}: {kind}", error.column_display());
            self.error_on_line(error.line_display(), cause + hint(self.text.get(error.range().start..).unwrap_or("")))
        })?;
        match parsed.value {
            Some(Value::Object(root)) => Ok(root),
            Some(other) => Err(self.error_at(&other, "expected an object with \"mcpServers\" or \"servers\"")),
            None => Err(self.error("is empty")),
        }
    }

    pub(super) fn error(&self, cause: impl Into<String>) -> ConfigError {
        ConfigError { path: self.path.clone(), line: None, cause: cause.into() }
    }

    pub(super) fn error_on_line(&self, line: usize, cause: impl Into<String>) -> ConfigError {
        ConfigError { line: Some(line), ..self.error(cause) }
    }

    pub(super) fn error_at(&self, node: &impl Ranged, cause: impl Into<String>) -> ConfigError {
        self.error_on_line(last_line(&self.text.as_bytes()[..node.start()]), cause)
    }
}

/// The member `name`, unless it is null. As in the products, the last of two with one name counts.
pub(super) fn member<'a>(object: &'a Object<'a>, name: &str) -> Option<&'a Value<'a>> {
    let property = object.properties.iter().rfind(|property| property.name.as_str() == name)?;
    property.value.as_null_keyword().is_none().then_some(&property.value)
}

/// The error is the line of the first bad byte, where that is known.
fn decode(bytes: Vec<u8>) -> Result<String, Option<usize>> {
    let unit: fn([u8; 2]) -> u16 = match bytes[..] {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, ..] => return Err(None),
        [0xff, 0xfe, ..] | [_, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, _, ..] => u16::from_be_bytes,
        _ => {
            return String::from_utf8(bytes)
                .map_err(|error| Some(last_line(&error.as_bytes()[..error.utf8_error().valid_up_to()])));
        }
    };
    let (pairs, []) = bytes.as_chunks() else { return Err(None) };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().map_err(|_| None)
}

fn last_line(text: &[u8]) -> usize {
    1 + text.iter().filter(|&&byte| byte == b'\n').count()
}

/// Names the usual slips of hand-edited files, given the text from the error on.
fn hint(rest: &str) -> &'static str {
    match rest.chars().next() {
        Some('\u{201c}' | '\u{201d}' | '\u{2018}' | '\u{2019}') => " (a typographic quote: write a plain \")",
        Some('\\') => " (write each backslash of a path twice)",
        Some('`') => " (remove the Markdown fence)",
        _ => "",
    }
}
