//! The digest by which two values are compared.

use serde_json::Value;

use super::canonical::canonical;
use super::exact::compared;
use crate::{Bytes, crypto};

/// The SHA-256 of the canonical form, of a value that is to be compared with others.
pub(crate) fn digest(value: &Value) -> Bytes<32> {
    crypto::sha256(&canonical(&compared(value)))
}
