//! Scenarios for a client whose answers are hostile, or legal but unusual.

mod combinations;
pub(crate) mod echoes;
pub(crate) mod hostile;
pub(crate) mod unusual;
