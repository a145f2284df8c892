//! The lock file: the definitions that someone has reviewed, and optionally a publisher's signature on them.

use std::collections::{BTreeMap, BTreeSet};

use mcpassay_attest::json::canonical;
use mcpassay_attest::{Bytes, SecretKey, tool_digest, verifies_document};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Definition, Invalid, Kind, visible};

const FORMAT: u64 = 1;
const KIND: &str = "tool-lock";
/// What stands for a credential in a pin.
const MASK: &str = "[redacted]";

/// The pinned definitions of one or more servers.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    format: u64,
    kind: String,
    servers: BTreeMap<String, Pinned>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    signature: Option<Signature>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Signature {
    key: Bytes<32>,
    value: Bytes<64>,
}

/// The pins of one server, by kind and name. A kind that is absent was not seen.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Pinned(BTreeMap<Kind, BTreeMap<String, Vec<Pin>>>);

/// One accepted form of a definition.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    digest: Bytes<32>,
    /// The screen flagged it, and the user accepted it all the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    approved: bool,
    /// `definition` has a credential taken out, so it is not quite what was digested.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    redacted: bool,
    definition: Value,
}

/// How a definition stands to the lock.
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

/// What a lock's signature shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signed {
    /// It has none.
    No,
    /// The holder of this key signed it as it is. Whether that is the publisher is for the caller to know.
    By(Bytes<32>),
    /// It was changed after it was signed.
    Broken,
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
        let pins = names.entry(if is_secret { alias(&definition.name) } else { definition.name.clone() }).or_default();
        pins.insert(pins.partition_point(|other| other.digest < pin.digest), pin);
    }

    /// Compares `definition` with what is pinned.
    pub fn standing(&self, definition: &Definition) -> Standing<'_> {
        let Some(names) = self.0.get(&definition.kind) else { return Standing::Uncovered };
        let pins = names.get(&definition.name).or_else(|| names.get(&alias(&definition.name)));
        let pins = pins.map_or(&[][..], Vec::as_slice);
        let is_shown = |pin: &&Pin| !pin.redacted || shows(&pin.definition, &definition.value);
        if let Some(pin) = pins.iter().find(|pin| pin.digest == definition.digest).filter(is_shown) {
            return Standing::Same { approved: pin.approved };
        }
        // A name has a pin for each revision at most, unless a server lists it over and over.
        let nearest = pins.iter().take(8).min_by_key(|pin| crate::diff(&pin.definition, &definition.value).len());
        nearest.map_or(Standing::Added, |pin| Standing::Changed(&pin.definition))
    }

    /// What is pinned, and is not among `definitions`.
    pub fn missing<'a>(&self, definitions: impl IntoIterator<Item = &'a Definition>) -> Vec<(Kind, &str)> {
        let names = |found: &Definition| [(found.kind, found.name.clone()), (found.kind, alias(&found.name))];
        let present: BTreeSet<_> = definitions.into_iter().flat_map(names).collect();
        let pinned = self.0.iter().flat_map(|(kind, names)| names.keys().map(|name| (*kind, name.as_str())));
        pinned.filter(|&(kind, name)| !present.contains(&(kind, name.to_owned()))).collect()
    }

    /// How many names are pinned.
    pub fn count(&self) -> usize {
        self.0.values().map(BTreeMap::len).sum()
    }

    fn check(&self) -> Result<(), Invalid> {
        for (kind, names) in &self.0 {
            for (name, pins) in names {
                // Otherwise a reviewer would read one definition, and another would be let through.
                if pins.iter().any(|pin| !pin.redacted && tool_digest(&pin.definition) != pin.digest) {
                    return Err(Invalid(format!("the {kind} {name:?} does not match its digest: pin it again")));
                }
            }
        }
        Ok(())
    }
}

/// What a name that holds a credential, as a template's URI may, is pinned under.
fn alias(name: &str) -> String {
    format!("{MASK} {}", tool_digest(&json!(name)))
}

/// Whether all of `value` is in `shown`, but for what its masks cover. The digest of a redacted pin cannot show that.
fn shows(shown: &Value, value: &Value) -> bool {
    match (shown, value) {
        (Value::String(shown), Value::String(text)) => shows_text(shown, text),
        (Value::Array(shown), Value::Array(items)) => {
            shown.len() == items.len() && shown.iter().zip(items).all(|(shown, item)| shows(shown, item))
        }
        (Value::Object(shown), Value::Object(members)) => {
            let masked: Vec<_> = shown.iter().filter(|(key, _)| key.contains(MASK)).collect();
            shown.len() <= members.len()
                && members.iter().all(|(key, inner)| match shown.get(key) {
                    Some(shown) => shows(shown, inner),
                    None => masked.iter().any(|(name, shown)| shows_text(name, key) && shows(shown, inner)),
                })
        }
        _ => canonical(shown) == canonical(value),
    }
}

fn shows_text(shown: &str, text: &str) -> bool {
    let Some((first, rest)) = shown.split_once(MASK) else { return shown == text };
    let (middle, last) = rest.rsplit_once(MASK).unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between.and_then(|text| middle.split(MASK).try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

impl Lock {
    /// An unsigned lock of servers, by the user's names for them.
    pub fn new(servers: BTreeMap<String, Pinned>) -> Self {
        Self { format: FORMAT, kind: KIND.to_owned(), servers, signature: None }
    }

    /// Reads a lock file. It does not look at the signature: [`Self::signed`] does.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let value = crate::parse(text)?;
        if value["kind"] != KIND {
            return Err(Invalid::new("it is not a lock file, as `mcpassay tools pin` writes"));
        }
        if value["format"] != FORMAT {
            return Err(Invalid(format!("it has format {}, and this version reads format {FORMAT}", value["format"])));
        }
        let lock = Self::deserialize(value).map_err(|cause| Invalid(format!("it is damaged: {cause}")))?;
        lock.servers.values().try_for_each(Pinned::check)?;
        Ok(lock)
    }

    /// The file, in which nothing is invisible to a reviewer.
    pub fn to_text(&self) -> String {
        visible(&serde_json::to_string_pretty(self).expect("a lock has only string keys")) + "\n"
    }

    /// Signs all that it holds.
    pub fn sign(&mut self, key: &SecretKey) {
        self.signature = Some(Signature { key: key.public_key(), value: key.sign_document(KIND, &self.content()) });
    }

    /// Verifies its signature.
    pub fn signed(&self) -> Signed {
        match &self.signature {
            None => Signed::No,
            Some(Signature { key, value }) if verifies_document(key, KIND, &self.content(), value) => Signed::By(*key),
            Some(_) => Signed::Broken,
        }
    }

    /// The pins of the server `name`. One that is used `alone` gets the lock's only server, whatever that is called.
    pub fn server(&self, name: &str, alone: bool) -> Option<&Pinned> {
        self.servers.get(name).or(self.servers.values().next().filter(|_| alone && self.servers.len() == 1))
    }

    /// Its servers, by name.
    pub fn servers(&self) -> &BTreeMap<String, Pinned> {
        &self.servers
    }

    fn content(&self) -> Vec<u8> {
        canonical(&json!({"format": self.format, "servers": self.servers}))
    }
}
