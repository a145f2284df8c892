//! The names and helpers with which the tables write their faults.

pub(super) use serde_json::{Value, json};

pub(super) use crate::server::faults::change::Change::*;
pub(super) use crate::server::faults::change::On::*;
pub(super) use crate::server::faults::change::{push, set};
pub(super) use crate::server::faults::effect::Effect::*;
pub(super) use crate::server::faults::quirk::Quirk;
pub(super) use crate::server::refusal::Cause::{self, *};

/// Declares `FAULTS`, from each one's name, summary and effect.
macro_rules! faults {
    ($($name:literal: $summary:literal => $effect:expr;)*) => {
        pub static FAULTS: &[$crate::server::faults::effect::Fault] =
            &[$($crate::server::faults::effect::Fault { name: $name, summary: $summary, effect: $effect }),*];
    };
}
pub(super) use faults;

pub(super) const NO_METHOD: &[Cause] = &[UnknownMethod, UnknownModernMethod];
pub(super) const NO_RESOURCE: &[Cause] = &[UnknownResource, UnknownModernResource];
pub(super) const UNPARSED: &[Cause] = &[NotJson, NotUtf8];
pub(super) const ENVELOPE: &[Cause] = &[NotAnObject, BadJsonrpc, BadId, BadMethod, ParamsNotObject];

pub(super) fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

/// The values of the variables whose names end as a token's does.
pub(super) fn tokens() -> String {
    let variables = std::env::vars_os().filter(|(name, _)| name.to_string_lossy().ends_with("_TOKEN"));
    variables.map(|(name, value)| format!("{}={}\n", name.display(), value.display())).collect()
}

/// Whether `object` has a member whose name is not `known`.
pub(super) fn has_unknown_member(object: &Value, known: fn(&str) -> bool) -> bool {
    object.as_object().is_some_and(|members| members.keys().any(|name| !known(name)))
}

/// Adds a member, given as text, to the result of an encoded response.
pub(super) fn add_member(bytes: &mut Vec<u8>, member: &str) {
    // The result is the last member, so its closing brace is the last but one.
    let end = bytes.len().saturating_sub(2);
    let comma = if bytes[..end].ends_with(b"{") { "" } else { "," };
    bytes.splice(end..end, format!("{comma}{member}").into_bytes());
}

pub(super) fn is_padded(text: &str) -> bool {
    text.starts_with(' ') || text.contains('\t')
}
