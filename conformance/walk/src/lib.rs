//! Walks of the model with the AttestMCP library stepped beside it. See `docs/model.md`.

pub mod walks;

use mcpassay_attest as attest;
