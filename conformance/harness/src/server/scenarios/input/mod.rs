//! Scenarios for a server whose input is malformed, or legal but unusual.

pub(super) mod combinations;
pub(super) mod malformed;
pub(super) mod unusual;
