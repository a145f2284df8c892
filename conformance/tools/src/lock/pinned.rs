//! The pins of one server, and how a definition stands to them.

use std::collections::{BTreeMap, BTreeSet};

use mcpassay_attest::json::canonical;
use mcpassay_attest::{Bytes, tool_digest};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::definition::{Definition, Kind};
use crate::diff::diff;
use crate::input::Invalid;

/// What stands for a credential in a pin.
const MASK: &str = "[redacted]";

/// The pins of one server, by kind and name. A kind that is absent was not seen.
#[derive(Clone, Debug, Default)]
pub struct Pinned(pub(super) Pins);

pub(super) type Pins = BTreeMap<Kind, BTreeMap<String, Vec<Pin>>>;

/// One accepted form of a definition.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pin {
    digest: Bytes<32>,
    /// The screen flagged it, and the user accepted it all the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    approved: bool,
    /// `definition` has a credential taken out, so it is not quite what was digested.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    redacted: bool,
    definition: Value,
}

/// How a definition stands to the lock. The cases are complete, so that a caller must decide on each.
#[derive(Debug, PartialEq)]
pub enum Standing<'a> {
    /// It is as it was pinned.
    Same {
        /// The user has accepted it in spite of the screen.
        approved: bool,
    },
    /// This is what was pinned under its name.
    Changed(&'a Value),
    /// Nothing was pinned under its name.
    Added,
    /// The lock says nothing of its kind.
    Uncovered,
}

impl Pinned {
    /// Pins of `kinds`, with nothing in them yet. Anything of those kinds that is not then added is drift.
    pub fn covering(kinds: impl IntoIterator<Item = Kind>) -> Self {
        Self(kinds.into_iter().filter(|kind| kind.is_pinned()).map(|kind| (kind, BTreeMap::new())).collect())
    }

    /// Pins `definition`, if its kind is covered. The file holds `shown`: the same, less any credentials.
    pub fn add(&mut self, definition: &Definition, shown: Value, approved: bool) {
        let Some(names) = self.0.get_mut(&definition.kind) else { return };
        let redacted = shown != definition.value;
        let is_secret = redacted && Definition::new(definition.kind, shown.clone()).name != definition.name;
        let pin = Pin { digest: definition.digest, approved, redacted, definition: shown };
        let pins =
            names.entry(if is_secret { masked_name(&definition.name) } else { definition.name.clone() }).or_default();
        pins.insert(pins.partition_point(|other| other.digest < pin.digest), pin);
    }

    /// Forgets which definitions were accepted in spite of the screen.
    pub fn withdraw_approvals(&mut self) {
        self.0.values_mut().flat_map(BTreeMap::values_mut).flatten().for_each(|pin| pin.approved = false);
    }

    /// Compares `definition` with what is pinned.
    pub fn standing(&self, definition: &Definition) -> Standing<'_> {
        let Some(names) = self.0.get(&definition.kind) else { return Standing::Uncovered };
        let pins = names.get(&definition.name).or_else(|| names.get(&masked_name(&definition.name)));
        let pins = pins.map_or(&[][..], Vec::as_slice);
        // The digest is of the text behind the masks, so a mask can only refuse more.
        let is_shown = |pin: &&Pin| !pin.redacted || fits_masks(&pin.definition, &definition.value);
        if let Some(pin) = pins.iter().find(|pin| pin.digest == definition.digest).filter(is_shown) {
            return Standing::Same { approved: pin.approved };
        }
        // A name has a pin for each revision at most, unless a server lists it over and over.
        let nearest = pins.iter().take(8).min_by_key(|pin| diff(&pin.definition, &definition.value).len());
        nearest.map_or(Standing::Added, |pin| Standing::Changed(&pin.definition))
    }

    /// What is pinned, and is not among `definitions`.
    pub fn missing<'a>(&self, definitions: impl IntoIterator<Item = &'a Definition>) -> Vec<(Kind, &str)> {
        let names = |found: &Definition| [(found.kind, found.name.clone()), (found.kind, masked_name(&found.name))];
        let present: BTreeSet<_> = definitions.into_iter().flat_map(names).collect();
        let pinned = self.0.iter().flat_map(|(kind, names)| names.keys().map(|name| (*kind, name.as_str())));
        pinned.filter(|&(kind, name)| !present.contains(&(kind, name.to_owned()))).collect()
    }

    /// How many names are pinned.
    pub fn count(&self) -> usize {
        self.0.values().map(BTreeMap::len).sum()
    }

    /// Takes pins from a file.
    pub(super) fn checked(kinds: Pins) -> Result<Self, Invalid> {
        for (kind, names) in &kinds {
            for (name, pins) in names {
                // Otherwise a reviewer would read one definition, and another would be let through.
                if pins.iter().any(|pin| !pin.redacted && tool_digest(&pin.definition) != pin.digest) {
                    return Err(Invalid(format!("the {kind} {name:?} does not match its digest: pin it again")));
                }
            }
        }
        Ok(Self(kinds))
    }
}

/// What a name that holds a credential, as a template's URI may, is pinned under.
fn masked_name(name: &str) -> String {
    format!("{MASK} {}", tool_digest(&json!(name)))
}

/// Whether all of `value` is in `shown`, but for what its masks cover. The digest of a redacted pin cannot show that.
fn fits_masks(shown: &Value, value: &Value) -> bool {
    match (shown, value) {
        (Value::String(shown), Value::String(text)) => text_fits_mask(shown, text),
        (Value::Array(shown), Value::Array(items)) => {
            shown.len() == items.len() && shown.iter().zip(items).all(|(shown, item)| fits_masks(shown, item))
        }
        (Value::Object(shown), Value::Object(members)) => {
            let masked: Vec<_> = shown.iter().filter(|(key, _)| key.contains(MASK)).collect();
            shown.len() <= members.len()
                && members.iter().all(|(key, inner)| match shown.get(key) {
                    Some(shown) => fits_masks(shown, inner),
                    None => masked.iter().any(|(name, shown)| text_fits_mask(name, key) && fits_masks(shown, inner)),
                })
        }
        _ => canonical(shown) == canonical(value),
    }
}

fn text_fits_mask(shown: &str, text: &str) -> bool {
    let Some((first, rest)) = shown.split_once(MASK) else { return shown == text };
    let (middle, last) = rest.rsplit_once(MASK).unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between.and_then(|text| middle.split(MASK).try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}
