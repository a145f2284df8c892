//! What only the other crates of mcpassay need. It may change in any release.

use std::num::NonZeroU32;

use serde_json::Value;

pub use crate::files::lock::Lock;
pub use crate::replay::{NonceWindow, SequenceWindow, WINDOW};
pub use crate::vectors::vector_output;
use crate::{Bytes, Client, ClientConfig, Moment, Reason, SecretKey, ServerConfig, crypto};

/// Only [`WINDOW`] conforms; a smaller one lets a test reach its edge.
pub fn set_client_window(config: &mut ClientConfig, window: NonZeroU32) {
    config.window = window;
}

/// Lets a client take any certified server at first contact. It breaks AT-413, to reach a server under test.
pub fn take_any_name(config: &mut ClientConfig) {
    config.needs_name = false;
}

/// As [`set_client_window`].
pub fn set_server_window(config: &mut ServerConfig, window: NonZeroU32) {
    config.window = window;
}

/// Seals a request that the certificate may not allow, or a response to a request that never came. It breaks AT-601
/// and AT-508, to test that a server refuses.
pub fn send_unchecked(client: &mut Client, message: Value, moment: Moment) -> Result<Value, Reason> {
    client.send_unchecked(message, moment)
}

/// Signs a document that is no part of AttestMCP. The signature serves no other `kind`, and nothing in the protocol.
pub fn sign_document(key: &SecretKey, kind: &str, document: &[u8]) -> Bytes<64> {
    key.sign(&labelled(kind, document))
}

/// Whether the holder of `key` made `signature` with [`sign_document`].
pub fn verifies_document(key: &Bytes<32>, kind: &str, document: &[u8], signature: &Bytes<64>) -> bool {
    crypto::verifies(key, &labelled(kind, document), signature)
}

fn labelled(kind: &str, document: &[u8]) -> Vec<u8> {
    [format!("mcpassay/1 {kind}\n").as_bytes(), document].concat()
}
