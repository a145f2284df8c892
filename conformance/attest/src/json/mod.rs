//! JSON as AttestMCP reads it (AT-101, AT-102) and authenticates it (RFC 8785).

mod canonical;
mod parse;

pub use canonical::canonical;
pub(crate) use canonical::write_canonical;
pub use parse::parse;
pub(crate) use parse::survives_parsing;
