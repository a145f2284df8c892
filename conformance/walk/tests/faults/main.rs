//! The walks have teeth: each named fault of the library makes them fail.
//!
//! This crate is the copy of the library that `build.rs` makes, in which one fault at a time can be switched on.

#![allow(unused, clippy::all, reason = "most of this crate is generated")]

use crate as attest;

include!(concat!(env!("OUT_DIR"), "/lib.rs"));

mod table;
#[path = "../../src/walks/mod.rs"]
mod walks;

use std::cell::Cell;

use mcpassay_model::Choice;
use walks::Case;

const WALKS_A_ROUND: u32 = 20;
const MAX_ROUNDS: u64 = 30;

thread_local!(static PLANTED: Cell<&'static str> = const { Cell::new("") });

fn is_planted(name: &str) -> bool {
    PLANTED.get() == name
}

fn without_id(canonical: &[u8]) -> Vec<u8> {
    let mut message: serde_json::Value = serde_json::from_slice(canonical).unwrap();
    message["id"].take();
    json::canonical(&message)
}

/// The case and seed of the first disagreement.
fn disagreement(world: &str) -> Option<(Case, u64, String)> {
    let cases: Vec<_> = Case::all().into_iter().rev().filter(|case| case.world.name() == world).collect();
    let mut rounds = (0..MAX_ROUNDS).flat_map(|seed| cases.iter().map(move |&case| (case, seed)));
    rounds.find_map(|(case, seed)| Some((case, seed, walks::run(case, WALKS_A_ROUND, seed, 0).err()?)))
}

#[test]
fn each_fault_makes_a_walk_fail() {
    let mut missed = Vec::new();
    for fault in table::FAULTS {
        PLANTED.set(fault.name);
        let found = disagreement(fault.world);
        PLANTED.set("");
        let Some((case, seed, story)) = found else {
            missed.push(fault.name);
            continue;
        };
        println!("{} ({case}, seed {seed}): {}", fault.name, story.lines().last().unwrap_or_default());
        // It is the fault that fails these walks, and not the copy.
        assert!(walks::run(case, WALKS_A_ROUND, seed, 0).is_ok(), "they fail without {} too", fault.name);
    }
    assert!(missed.is_empty(), "no walk found {missed:?}. Is the expression in table.rs still in the library?");
}
