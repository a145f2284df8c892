//! The small types of section 1.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// The largest integer or time that AttestMCP carries: 2^53 − 1.
pub(crate) const MAX_INTEGER: u64 = (1 << 53) - 1;

/// Why a text, a value or a configuration cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(String);

impl Invalid {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

/// Which of the two designs is spoken. Both ends are configured with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Profile {
    /// The paper's design, weaknesses included.
    Paper,
    /// This project's repair.
    Hardened,
}

impl Profile {
    /// Its name, as files and commands spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Paper => "paper",
            Self::Hardened => "hardened",
        }
    }

    /// What a hello calls it. The number is that of its wire, so ends that would misread each other open no channel.
    pub(crate) fn in_hello(self) -> &'static str {
        match self {
            Self::Paper => "paper",
            Self::Hardened => "hardened/2",
        }
    }

    /// The prefix that keeps bytes signed for one purpose from serving another.
    pub(crate) fn label(self, purpose: &str) -> Vec<u8> {
        format!("attestmcp/1 {self} {purpose}\n").into_bytes()
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Profile {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let named = [Self::Paper, Self::Hardened].into_iter().find(|profile| profile.name() == text);
        named.ok_or_else(|| Invalid::new("the profiles are paper and hardened"))
    }
}

/// `N` public bytes, written in base64 in exactly one way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes<const N: usize>(pub [u8; N]);

impl<const N: usize> Bytes<N> {
    pub(crate) fn from_value(value: &Value) -> Option<Self> {
        value.as_str()?.parse().ok()
    }
}

impl<const N: usize> FromStr for Bytes<N> {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut bytes = [0; N];
        if text.len() == N.div_ceil(3) * 4 && STANDARD.decode_slice(text, &mut bytes) == Ok(N) {
            Ok(Self(bytes))
        } else {
            Err(Invalid::new(format_args!("expected {N} bytes in padded base64")))
        }
    }
}

impl<const N: usize> fmt::Display for Bytes<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&STANDARD.encode(self.0))
    }
}

impl<const N: usize> fmt::Debug for Bytes<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<const N: usize> From<Bytes<N>> for Value {
    fn from(bytes: Bytes<N>) -> Self {
        Self::String(STANDARD.encode(bytes.0))
    }
}

impl<const N: usize> Serialize for Bytes<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de, const N: usize> Deserialize<'de> for Bytes<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

/// The name of a server, a CA or a capability. Its alphabet leaves no room for look-alikes or for a line break.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Name(String);

impl Name {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn is_valid(text: &str) -> bool {
        (1..=128).contains(&text.len())
            && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'@' | b'/' | b'-'))
    }

    /// Whether `namespace` covers this name (AT-205).
    pub(crate) fn is_within(&self, namespace: &str) -> bool {
        namespace.is_empty()
            || self.0.strip_prefix(namespace).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl FromStr for Name {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if Self::is_valid(text) {
            Ok(Self(text.to_owned()))
        } else {
            Err(Invalid::new("a name is 1 to 128 of the characters a-z 0-9 . _ @ / -"))
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}
