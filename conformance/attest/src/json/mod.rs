//! JSON as AttestMCP reads it (AT-101, AT-102) and authenticates it (RFC 8785).
//!
//! [`parse`] reads what is on the wire. A program that passes others' messages on reads those with [`exact`].
//!
//! ```
//! use mcpassay_attest::json::{canonical, parse};
//!
//! assert_eq!(canonical(&parse(br#"{"b": 7.0, "a": null}"#)?), br#"{"a":null,"b":7}"#);
//! assert!(parse(br#"{"a": 1, "a": 2}"#).is_err());
//! # Ok::<(), mcpassay_attest::Invalid>(())
//! ```

mod canonical;
mod digest;
pub mod exact;
mod parse;
mod tokens;

pub use canonical::canonical;
pub(crate) use canonical::write_canonical;
pub(crate) use digest::digest;
pub use parse::parse;
pub(crate) use parse::{survives_parsing, value};
