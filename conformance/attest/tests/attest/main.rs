//! The library from outside.

mod pair;
mod session;
mod vectors;
