//! From files to one outline: parsing, and laying each design over what it extends.

mod grammar;
pub(super) mod outline;
mod patch;
pub(super) mod source;
pub(super) mod syntax;
