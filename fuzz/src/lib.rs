//! What each libFuzzer target checks. See `docs/libfuzzer.md`.
//!
//! Each `check` panics if the input shows a bug. Otherwise it says whether the input was taken and not just refused, so
//! that a test can tell that the seeds still reach past the parser.

pub mod certificates;
pub mod envelopes;
pub mod files;
pub mod framing;
pub mod generator;
pub mod json;
pub mod model;
pub mod monitors;
mod mutate;
pub mod protocols;

pub use mutate::mutate;

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == b'\n')
}
