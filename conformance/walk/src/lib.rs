//! Random walks of the model, with the AttestMCP library stepped beside it. See `docs/model.md`.
//!
//! A [`walks::Case`] names a design, a world and an era. Each walk of it compares the decisions of the two, and counts those
//! that agree in a [`walks::Tally`]. [`walks::Steered`] lets a fuzzer choose the steps.
//!
//! This crate is not published, and has no stable API.

pub mod walks;

use mcpassay_attest as attest;
