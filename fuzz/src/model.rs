//! The model and the AttestMCP library decide alike, on a walk that the input steers.

use mcpassay_walk::walks::Steered;

thread_local!(static WALKS: Steered = Steered::default());

pub fn check(bytes: &[u8]) -> bool {
    !WALKS.with(|walks| walks.walk(bytes)).unwrap_or_else(|story| panic!("they disagree in {story}")).is_empty()
}
