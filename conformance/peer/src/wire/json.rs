//! Reads a peer's JSON.
//!
//! `Value`'s own reader takes an object whose first key is `$serde_json::private::RawValue` for the JSON in its string,
//! and reads that with a new limit on depth. A peer could so disguise a message, or overflow the stack.

use std::fmt;

use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// One JSON text. Of two members with one name, the later counts.
pub fn read(text: impl AsRef<[u8]>) -> serde_json::Result<Value> {
    let mut reader = serde_json::Deserializer::from_slice(text.as_ref());
    let value = Literal.deserialize(&mut reader)?;
    reader.end().map(|()| value)
}

struct Literal;

impl<'de> DeserializeSeed<'de> for Literal {
    type Value = Value;

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident: $scalar:ty),*) => {
        $(fn $visit<E>(self, value: $scalar) -> Result<Value, E> {
            Ok(value.into())
        })*
    };
}

impl<'de> Visitor<'de> for Literal {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    scalars!(visit_bool: bool, visit_u64: u64, visit_i64: i64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(Self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some(name) = access.next_key()? {
            members.insert(name, access.next_value_seed(Self)?);
        }
        Ok(members.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::read;

    #[test]
    fn a_text_is_read_as_it_is_written_and_to_a_bounded_depth() {
        let value = json!([{"$serde_json::private::RawValue": "{\"id\":1}"}, null, true, -1, u64::MAX, 0.5, "é"]);
        assert_eq!(read(value.to_string()).unwrap(), value);
        assert!(read("[".repeat(200) + &"]".repeat(200)).is_err() && read("1 2").is_err());
    }
}
