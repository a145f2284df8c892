//! The library from outside.

mod bounds;
mod pair;
mod pins;
mod properties;
mod session;
mod shared_data;
mod vectors;
