//! From texts to messages and back. Inside the proxies every message is in the escaped form (AT-105).

use mcpassay_attest::Invalid;
use mcpassay_attest::json::{self, exact};
use serde_json::Value;

use crate::{nulls, rpc};

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// That of a program without AttestMCP.
    Plain,
    /// That of a hello or an envelope.
    Attested,
}

impl Spelling {
    pub fn read(self, text: &[u8]) -> Result<Value, Invalid> {
        match self {
            Self::Plain => exact::read(text),
            Self::Attested => json::parse(text),
        }
    }

    pub fn write(self, message: &Value) -> Vec<u8> {
        match self {
            Self::Plain => exact::write(nulls::put_back(message).as_ref().unwrap_or(message)),
            Self::Attested => rpc::encode(message),
        }
    }
}
