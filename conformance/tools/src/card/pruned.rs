//! The form that A2A's own SDK for Python signs.
//!
//! It drops every empty value, at any depth, and it adds the fields of version 0.3 only when it serves the card.

use std::collections::BTreeSet;

use serde_json::Value;

const OLD_CARD: &[&str] = &[
    "url",
    "preferredTransport",
    "protocolVersion",
    "additionalInterfaces",
    "security",
    "supportsAuthenticatedExtendedCard",
];
const OLD_SCHEME: &[&str] =
    &["type", "description", "scheme", "bearerFormat", "in", "name", "flows", "oauth2MetadataUrl", "openIdConnectUrl"];

pub(super) struct Pruned {
    pub payload: Value,
    /// The JSON pointers of what the card has and the payload lacks.
    pub unsigned: Vec<String>,
}

/// `card` has no signatures and no default values. Gives nothing if an unsigned field leads to an address that no
/// signed one does: the SDK only repeats addresses there, so someone else has put it in.
pub(super) fn pruned(card: &Value) -> Option<Pruned> {
    let mut unsigned = Vec::new();
    let payload = prune(card, &mut Vec::new(), &mut unsigned)?;
    let (mut shown, mut signed) = (BTreeSet::new(), BTreeSet::new());
    addresses(card, &mut shown);
    addresses(&payload, &mut signed);
    (shown == signed).then_some(Pruned { payload, unsigned })
}

fn is_old(path: &[String]) -> bool {
    match &path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [field] => OLD_CARD.contains(field),
        ["securitySchemes", _, field] => OLD_SCHEME.contains(field),
        ["skills", _, "security"] | ["capabilities", "stateTransitionHistory"] => true,
        _ => false,
    }
}

fn prune(value: &Value, path: &mut Vec<String>, unsigned: &mut Vec<String>) -> Option<Value> {
    let (before, is_old) = (unsigned.len(), is_old(path));
    let mut inner = |key: String, value| {
        path.push(key);
        let kept = prune(value, path, unsigned);
        path.pop().zip(kept)
    };
    let kept = match value {
        _ if is_old => None,
        Value::Object(members) => {
            let kept: serde_json::Map<_, _> = members.iter().filter_map(|(key, it)| inner(key.clone(), it)).collect();
            (!kept.is_empty()).then(|| kept.into())
        }
        Value::Array(items) => {
            let kept = items.iter().enumerate().filter_map(|(index, it)| Some(inner(index.to_string(), it)?.1));
            Some(kept.collect::<Vec<_>>()).filter(|kept| !kept.is_empty()).map(Value::from)
        }
        _ => Some(value.clone()).filter(|value| !value.is_null() && value != ""),
    };
    if kept.is_none() {
        unsigned.truncate(before);
        unsigned.push(jsonptr::PointerBuf::from_tokens(path.iter()).to_string());
    }
    kept
}

fn addresses<'a>(value: &'a Value, found: &mut BTreeSet<&'a str>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        found.extend(inner.as_str().filter(|text| !text.is_empty() && key.to_lowercase().ends_with("url")));
        addresses(inner, found);
    }
    value.as_array().into_iter().flatten().for_each(|item| addresses(item, found));
}
