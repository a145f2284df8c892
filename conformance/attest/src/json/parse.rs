//! A reader that refuses every text which two parsers could take differently.

use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::tokens::{is_number, tokens};
use crate::{Invalid, MAX_INTEGER};

const MAX_DEPTH: usize = 100;

/// Reads one JSON value under AT-101 and AT-102.
///
/// Texts with the same canonical form give the same value (`7.0` is read as `7`), so the application sees nothing that
/// a MAC does not cover.
pub fn parse(text: &[u8]) -> Result<Value, Invalid> {
    let saw_large_number = Cell::new(false);
    let text = std::str::from_utf8(text).map_err(Invalid::new)?;
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = Strict { depth: 0, saw_large_number: &saw_large_number }.deserialize(&mut reader);
    let value = value.and_then(|value| reader.end().map(|()| value)).map_err(Invalid::new)?;
    if saw_large_number.get() && !tokens(text).filter(|token| is_number(token)).all(is_unambiguous) {
        return Err(Invalid::new("an integer beyond 2^53 - 1 would be rounded"));
    }
    Ok(value)
}

/// Stands in for `Value::deserialize`, which must never see a peer's data: with serde_json's feature `raw_value` it
/// takes an object whose member has a magic name for the JSON in that member's string.
pub(crate) fn value<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    Strict { depth: 0, saw_large_number: &Cell::new(false) }.deserialize(deserializer)
}

/// Whether [`parse`] would take the text of `value`.
pub(crate) fn survives_parsing(value: &Value) -> bool {
    fn within(value: &Value, depth: usize) -> bool {
        match value {
            Value::Array(items) => depth < MAX_DEPTH && items.iter().all(|item| within(item, depth + 1)),
            Value::Object(members) => depth < MAX_DEPTH && members.values().all(|item| within(item, depth + 1)),
            Value::Number(number) => number.as_f64().is_some_and(is_small) || is_unambiguous(&number.to_string()),
            _ => true,
        }
    }
    within(value, 0)
}

fn is_small(number: f64) -> bool {
    number.abs() <= MAX_INTEGER as f64
}

fn is_unambiguous(spelling: &str) -> bool {
    spelling.contains(['.', 'e', 'E'])
        || spelling.parse().is_ok_and(|number| is_small(number) || ryu_js::Buffer::new().format(number) == spelling)
}

#[derive(Clone, Copy)]
struct Strict<'a> {
    depth: usize,
    saw_large_number: &'a Cell<bool>,
}

impl Strict<'_> {
    fn inside<E: Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format_args!("nested more than {MAX_DEPTH} deep")));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Value, E> {
        self.visit_f64(value as f64)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Value, E> {
        self.visit_f64(value as f64)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Value, E> {
        if is_small(value) {
            let whole = value as i64;
            return Ok(if whole as f64 == value { whole.into() } else { value.into() });
        }
        self.saw_large_number.set(true);
        ryu_js::Buffer::new().format(value).parse().map(Value::Number).map_err(E::custom)
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let inside = self.inside()?;
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(inside)? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let inside = self.inside()?;
        let mut members = Map::new();
        while let Some(name) = access.next_key::<String>()? {
            let Entry::Vacant(slot) = members.entry(name) else {
                return Err(A::Error::custom("two members have one name"));
            };
            slot.insert(access.next_value_seed(inside)?);
        }
        Ok(Value::Object(members))
    }
}
