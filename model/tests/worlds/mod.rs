//! The designs in TOML, and their worlds.

mod assumptions;
mod counterexamples;
mod designs;
mod diffs;
mod reductions;
mod verdicts;
mod walks;

use mcpassay_model::Design;

fn design(base: &str, changes: &str) -> Design {
    Design::built_in(base).unwrap().changed(changes).unwrap()
}
