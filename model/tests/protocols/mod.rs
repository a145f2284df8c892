//! The protocol language, through its public interface.

mod library;
mod meaning;
mod mistakes;
mod reductions;
mod tools;

use mcpassay_model::Budget;
use mcpassay_model::protocol::{Checked, Protocol, check};

fn read(text: &str) -> Protocol {
    Protocol::from_text("test", text).unwrap_or_else(|error| panic!("{error}"))
}

fn checked(protocol: &Protocol) -> Checked {
    check(protocol, &protocol.properties(), &Budget::default())
}

/// The verdicts, in order and joined by spaces.
fn verdicts(checked: &Checked) -> String {
    checked.judgements.iter().map(|judgement| judgement.verdict().name()).collect::<Vec<_>>().join(" ")
}
