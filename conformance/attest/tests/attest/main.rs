//! The library from outside.

mod pair;
mod pins;
mod properties;
mod session;
mod vectors;
