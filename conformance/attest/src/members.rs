//! How serde reads the members of the objects that the specification defines.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::{MAX_INTEGER, Name, json};

/// A whole number from 0 to [`MAX_INTEGER`], however it is spelled.
pub(crate) fn as_integer(value: &Value) -> Option<u64> {
    let number = value.as_f64()?;
    let whole = number as u64;
    (whole as f64 == number && whole <= MAX_INTEGER).then_some(whole)
}

pub(crate) fn integer<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    as_integer(&json::value(deserializer)?).ok_or_else(|| D::Error::custom("expected an integer from 0 to 2^53 - 1"))
}

pub(crate) fn present_integer<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    integer(deserializer).map(Some)
}

/// An optional member may be absent, but is never `null`.
pub(crate) fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

pub(crate) fn namespace<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    if !text.is_empty() {
        text.parse::<Name>().map_err(D::Error::custom)?;
    }
    Ok(text)
}

pub(crate) fn to_value(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("the types of this crate have only string keys")
}
