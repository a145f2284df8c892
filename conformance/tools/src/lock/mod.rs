//! The lock file: the definitions that someone has reviewed, and optionally a publisher's signature on them.
//!
//! A [`Lock`] has one [`Pinned`] for each server. That holds each definition beside its digest, and gives the
//! [`Standing`] of a definition that the server offers today. [`Signed`] is what the signature shows.
//!
//! ```
//! use mcpassay_tools::lock::{Lock, Pinned, Standing};
//! use mcpassay_tools::{Definition, Kind};
//! use serde_json::json;
//!
//! let reviewed = Definition::new(Kind::Tool, json!({"name": "add", "description": "Adds."}));
//! let mut pinned = Pinned::covering([Kind::Tool]);
//! pinned.add(&reviewed, reviewed.value.clone(), false);
//! let file = Lock::new([("sums".to_owned(), pinned)].into()).to_text();
//!
//! let lock = Lock::parse(&file)?;
//! let today = Definition::new(Kind::Tool, json!({"name": "add", "description": "Subtracts."}));
//! assert_eq!(lock.servers()["sums"].standing(&today), Standing::Changed(&reviewed.value));
//! # Ok::<(), mcpassay_tools::Invalid>(())
//! ```

mod pinned;

use std::collections::BTreeMap;

use mcpassay_attest::internal::{sign_document, verifies_document};
use mcpassay_attest::json::canonical;
use mcpassay_attest::{Bytes, SecretKey};
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::pinned::Pins;
pub use self::pinned::{Pinned, Standing};
use crate::input::{Invalid, parse_json};
use crate::shown::visible;

const FORMAT: u64 = 1;
const KIND: &str = "tool-lock";

/// The pinned definitions of one or more servers.
#[derive(Clone, Debug)]
pub struct Lock {
    servers: BTreeMap<String, Pinned>,
    signature: Option<Signature>,
}

/// A lock as it is stored. It is private, so that nobody can read one without the checks of [`Lock::parse`].
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File<P> {
    format: u64,
    kind: String,
    servers: BTreeMap<String, P>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    signature: Option<Signature>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Signature {
    key: Bytes<32>,
    value: Bytes<64>,
}

/// What a lock's signature shows. The cases are complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signed {
    /// It has none.
    No,
    /// The holder of this key signed it as it is. Whether that is the publisher is for the caller to know.
    By(Bytes<32>),
    /// It was changed after it was signed.
    Broken,
}

impl Lock {
    /// An unsigned lock of servers, by the user's names for them.
    pub fn new(servers: BTreeMap<String, Pinned>) -> Self {
        Self { servers, signature: None }
    }

    /// Reads a lock file. It does not look at the signature: [`Self::signed`] does.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let value = parse_json(text)?;
        if value["kind"] != KIND {
            return Err(Invalid::new("it is not a lock file, as `mcpassay tools pin` writes"));
        }
        if value["format"] != FORMAT {
            return Err(Invalid(format!("it has format {}, and this version reads format {FORMAT}", value["format"])));
        }
        let file = File::deserialize(value).map_err(|cause| Invalid(format!("it is damaged: {cause}")))?;
        let servers = file.servers.into_iter().map(|(name, pins)| Ok((name, Pinned::checked(pins)?)));
        Ok(Self { servers: servers.collect::<Result<_, Invalid>>()?, signature: file.signature })
    }

    /// The file, in which nothing is invisible to a reviewer.
    pub fn to_text(&self) -> String {
        let file =
            File { format: FORMAT, kind: KIND.to_owned(), servers: self.pins(), signature: self.signature.clone() };
        visible(&serde_json::to_string_pretty(&file).expect("a lock has only string keys")) + "\n"
    }

    /// Signs all that it holds.
    pub fn sign(&mut self, key: &SecretKey) {
        self.signature = Some(Signature { key: key.public_key(), value: sign_document(key, KIND, &self.content()) });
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
    #[doc(hidden)]
    pub fn server(&self, name: &str, alone: bool) -> Option<&Pinned> {
        self.servers.get(name).or(self.servers.values().next().filter(|_| alone && self.servers.len() == 1))
    }

    /// Its servers, by name.
    pub fn servers(&self) -> &BTreeMap<String, Pinned> {
        &self.servers
    }

    fn pins(&self) -> BTreeMap<String, &Pins> {
        self.servers.iter().map(|(name, pinned)| (name.clone(), &pinned.0)).collect()
    }

    fn content(&self) -> Vec<u8> {
        canonical(&json!({"format": FORMAT, "servers": self.pins()}))
    }
}
