//! JSON as AttestMCP reads it (AT-101, AT-102) and authenticates it (RFC 8785).
//!
//! A program that passes others' messages on reads them with [`parse`], so that it protects only what has one meaning.
//!
//! ```
//! use mcpassay_attest::json::{canonical, parse};
//!
//! assert_eq!(canonical(&parse(br#"{"b": 7.0, "a": null}"#)?), br#"{"a":null,"b":7}"#);
//! assert!(parse(br#"{"a": 1, "a": 2}"#).is_err());
//! # Ok::<(), mcpassay_attest::Invalid>(())
//! ```

mod canonical;
mod parse;

pub use canonical::canonical;
pub(crate) use canonical::{digest, write_canonical};
pub use parse::parse;
pub(crate) use parse::{survives_parsing, value};
