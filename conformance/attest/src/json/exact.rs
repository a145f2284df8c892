//! The escaped form (AT-105), in which a [`Value`] and RFC 8785 hold any JSON exactly.
//!
//! What they could not hold becomes a string, or a part of one, that begins with U+FDD0. All else stays as it is.
//!
//! ```
//! use mcpassay_attest::json::exact;
//!
//! let text = br#"[7,7.0,18446744073709551617,1e999,"hi \ud83d"]"#;
//! let value = exact::read(text)?;
//! assert_eq!((value[0].as_u64(), value[1].as_str()), (Some(7), Some("\u{fdd0}=7.0")));
//! assert_eq!(exact::write(&value), text);
//! # Ok::<(), mcpassay_attest::Invalid>(())
//! ```

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_json::{Number, Value};

use super::tokens::{is_number, tokens};
use super::{canonical, parse, survives_parsing};
use crate::Invalid;

const MARK: char = '\u{fdd0}';
/// Begins a string that stands for the JSON text in the rest of it.
const LITERAL: &str = "\u{fdd0}=";
const MAX_DEPTH: usize = 1000;
/// What lies deeper becomes a literal. It leaves room within the 100 of AT-101.
const MAX_UNFOLDED: usize = 90;
/// No requirement looks this deep into a message, so a literal there hides nothing from one.
const MIN_FOLDED: usize = 32;

/// What [`to_plain`] had to give up, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    /// At most the spelling of a number.
    Nothing,
    /// A number became the nearest double.
    Rounded,
    /// Half a surrogate pair became U+FFFD, or a number that overflows a double stayed a literal.
    Replaced,
    /// A deep array or object stayed a literal.
    Folded,
}

/// Reads one JSON text into the escaped form. It may be nested 1,000 deep, and has no two members of one name.
pub fn read(text: &[u8]) -> Result<Value, Invalid> {
    let text = std::str::from_utf8(text).map_err(Invalid::new)?;
    serde_json::from_str::<IgnoredAny>(text).map_err(Invalid::new)?;
    let (mut escaped, mut folded, mut depth) = (String::with_capacity(text.len()), String::new(), 0);
    for token in tokens(text).filter(|token| !token.trim_ascii().is_empty()) {
        depth += usize::from(matches!(token, "[" | "{"));
        if depth > MAX_DEPTH {
            return Err(Invalid::new(format_args!("nested more than {MAX_DEPTH} deep")));
        } else if depth > MAX_UNFOLDED {
            folded.push_str(token);
        } else if token.starts_with('"') {
            escape_string(token, &mut escaped);
        } else if is_number(token) && !is_canonical(token) {
            escaped.extend(["\"", LITERAL, token, "\""]);
        } else {
            escaped.push_str(token);
        }
        depth -= usize::from(matches!(token, "]" | "}"));
        if depth == MAX_UNFOLDED && !folded.is_empty() {
            escaped.push_str(&literal(&std::mem::take(&mut folded)).to_string());
        }
    }
    parse(escaped.as_bytes())
}

/// The JSON text that `value`, which is in the escaped form, stands for. It has no line break.
pub fn write(value: &Value) -> Vec<u8> {
    let bytes = canonical(value);
    let Some(text) = std::str::from_utf8(&bytes).ok().filter(|text| text.contains(MARK)) else { return bytes };
    let mut plain = String::with_capacity(text.len());
    let mut tokens = tokens(text).peekable();
    while let Some(token) = tokens.next() {
        let is_literal =
            tokens.peek() != Some(&":") && token.strip_prefix('"').is_some_and(|content| content.starts_with(LITERAL));
        let content = is_literal.then(|| serde_json::from_str::<String>(token).ok()).flatten();
        match content.as_deref().and_then(|content| content.strip_prefix(LITERAL)) {
            Some(text) if is_well_formed_literal(text, MIN_FOLDED) => plain.push_str(text),
            _ => unescape(token, &mut plain, |unit, plain| plain.push_str(&format!("\\u{unit:04x}"))),
        }
    }
    plain.into_bytes()
}

/// Puts an ordinary value into the escaped form.
pub fn escape(value: &mut Value) {
    let escaped = |text: &str| text.replace(MARK, "\u{fdd0}fdd0");
    match value {
        Value::String(text) if text.contains(MARK) => *text = escaped(text),
        Value::Number(_) if !survives_parsing(value) => *value = literal(&value.to_string()),
        Value::Array(items) => items.iter_mut().for_each(escape),
        Value::Object(members) => {
            if members.keys().any(|name| name.contains(MARK)) {
                *members = std::mem::take(members).into_iter().map(|(name, item)| (escaped(&name), item)).collect();
            }
            members.values_mut().for_each(escape);
        }
        _ => {}
    }
}

/// Makes a value in the escaped form an ordinary one, as nearly as a [`Value`] can hold it.
pub fn to_plain(value: &mut Value) -> Loss {
    let mut loss = Loss::Nothing;
    let mut plain = |escaped: &str| {
        let mut text = String::new();
        unescape(escaped, &mut text, |unit, text| {
            let character = char::from_u32(unit.into());
            loss = if character.is_none() { Loss::Replaced } else { loss };
            text.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        });
        text
    };
    let inner = match value {
        Value::String(text) if text.contains(MARK) => match text.strip_prefix(LITERAL) {
            Some(spelling) if is_number(spelling) => {
                let Ok(number) = spelling.parse::<Number>() else { return Loss::Replaced };
                let is_kept = !number.is_f64() || decimal(spelling) == decimal(&spelled(number.as_f64()));
                *value = number.into();
                Some(if is_kept { Loss::Nothing } else { Loss::Rounded })
            }
            Some(_) => Some(Loss::Folded),
            None => {
                *text = plain(text);
                None
            }
        },
        Value::Array(items) => items.iter_mut().map(to_plain).max(),
        Value::Object(members) => {
            if members.keys().any(|name| name.contains(MARK)) {
                *members = std::mem::take(members).into_iter().map(|(name, item)| (plain(&name), item)).collect();
            }
            members.values_mut().map(to_plain).max()
        }
        _ => None,
    };
    loss.max(inner.unwrap_or(Loss::Nothing))
}

/// Whether every escape in `value` has the one spelling that AT-105 gives it.
pub(crate) fn is_well_formed(value: &Value) -> bool {
    fn within(value: &Value, depth: usize) -> bool {
        match value {
            Value::String(text) => match text.strip_prefix(LITERAL) {
                Some(text) => is_well_formed_literal(text, depth),
                None => is_well_formed_string(text),
            },
            Value::Array(items) => items.iter().all(|item| within(item, depth + 1)),
            Value::Object(members) => {
                members.iter().all(|(name, item)| is_well_formed_string(name) && within(item, depth + 1))
            }
            _ => true,
        }
    }
    within(value, 0)
}

pub(crate) fn has_escapes(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(MARK),
        Value::Array(items) => items.iter().any(has_escapes),
        Value::Object(members) => members.iter().any(|(name, item)| name.contains(MARK) || has_escapes(item)),
        _ => false,
    }
}

/// The compared form: each literal number that AT-102 would take becomes its double, so that `7.0` equals `7`.
pub(crate) fn compared(value: &Value) -> Cow<'_, Value> {
    fn respell(value: &mut Value) {
        match value {
            Value::String(text) => {
                let spelling = text.strip_prefix(LITERAL).filter(|spelling| is_number(spelling));
                if let Some(Ok(number)) = spelling.map(|spelling| parse(spelling.as_bytes())) {
                    *value = number;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(respell),
            Value::Object(members) => members.values_mut().for_each(respell),
            _ => {}
        }
    }
    let mut compared = Cow::Borrowed(value);
    if has_escapes(value) {
        respell(compared.to_mut());
    }
    compared
}

/// The double nearest to a number or a literal number.
pub fn as_f64(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.strip_prefix(LITERAL)?.parse().ok())
}

fn literal(text: &str) -> Value {
    format!("{LITERAL}{text}").into()
}

fn spelled(number: Option<f64>) -> String {
    ryu_js::Buffer::new().format(number.unwrap_or(f64::NAN)).to_owned()
}

fn is_canonical(number: &str) -> bool {
    (number.len() < 16 && number.bytes().all(|byte| byte.is_ascii_digit())) || spelled(number.parse().ok()) == number
}

/// The sign, the significant digits and the power of ten, which are the same for all spellings of one number.
fn decimal(number: &str) -> (bool, String, i128) {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = [whole, fraction].concat();
    let leading = all.trim_start_matches(['-', '0']);
    let power = exponent.parse::<i64>().map_or(i128::from(i64::MAX), i128::from);
    let power = if leading.is_empty() { 0 } else { power + leading.len() as i128 - fraction.len() as i128 };
    (number.starts_with('-'), leading.trim_end_matches('0').to_owned(), power)
}

/// Copies the string `token` of a valid JSON text, with each half of a pair and each mark escaped.
fn escape_string(mut token: &str, out: &mut String) {
    let unit_at = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    while let Some(start) = token.find(['\\', MARK]) {
        out.push_str(&token[..start]);
        token = &token[start..];
        let (length, escaped) = match unit_at(token) {
            None if token.starts_with(MARK) => (MARK.len_utf8(), Some(MARK as u16)),
            None => (2, None),
            Some(high) if unit_at(&token[6..]).is_some_and(|low| is_pair(high, low)) => (12, None),
            Some(unit) => (6, needs_escape(unit).then_some(unit)),
        };
        match escaped {
            Some(unit) => out.push_str(&format!("{MARK}{unit:04x}")),
            None => out.push_str(&token[..length]),
        }
        token = &token[length..];
    }
    out.push_str(token);
}

/// Copies `text`, and leaves each escaped code unit to `put`. A mark that begins no escape stands for itself.
fn unescape(text: &str, out: &mut String, mut put: impl FnMut(u16, &mut String)) {
    let mut parts = text.split(MARK);
    out.extend(parts.next());
    for part in parts {
        let (unit, rest) = escaped_unit(part).unwrap_or((MARK as u16, part));
        put(unit, out);
        out.push_str(rest);
    }
}

/// The code unit that follows a mark, and what follows that.
fn escaped_unit(text: &str) -> Option<(u16, &str)> {
    let (digits, rest) = text.split_at_checked(4)?;
    let unit = u16::from_str_radix(digits, 16).ok()?;
    (needs_escape(unit) && !digits.contains(char::is_uppercase)).then_some((unit, rest))
}

fn needs_escape(unit: u16) -> bool {
    matches!(unit, 0xd800..=0xdfff | 0xfdd0)
}

fn is_pair(high: u16, low: u16) -> bool {
    matches!((high, low), (0xd800..=0xdbff, 0xdc00..=0xdfff))
}

/// Two halves that make a pair would be a second spelling of a character.
fn is_well_formed_string(text: &str) -> bool {
    let mut before = 0;
    text.split(MARK).skip(1).all(|part| {
        escaped_unit(part).is_some_and(|(unit, rest)| {
            !is_pair(std::mem::replace(&mut before, if rest.is_empty() { unit } else { 0 }), unit)
        })
    })
}

/// A literal is written out as it is, so it must be one value, and must not end a line.
fn is_well_formed_literal(text: &str, depth: usize) -> bool {
    let mut inner = 0;
    let mut fits = |token: &str| {
        inner += usize::from(matches!(token, "[" | "{"));
        inner -= usize::from(matches!(token, "]" | "}"));
        inner <= MAX_DEPTH && !token.trim_ascii().is_empty()
    };
    (is_number(text) || (text.starts_with(['[', '{']) && depth >= MIN_FOLDED))
        && serde_json::from_str::<IgnoredAny>(text).is_ok()
        && tokens(text).all(&mut fits)
}
