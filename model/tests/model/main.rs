//! The model, through its public interface.

mod counterexamples;
mod designs;
mod reductions;
mod verdicts;
mod walks;

use mcpassay_model::Design;

fn design(base: &str, changes: &str) -> Design {
    Design::built_in(base).unwrap().changed(changes).unwrap()
}
