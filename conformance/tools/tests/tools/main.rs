//! The screen, names, advice, the lock and agent cards.

mod advice;
mod cards;
mod concealment;
mod corpus;
mod lock;
mod shadowing;

use mcpassay_tools::{Definition, Finding, Kind, Screen};
use serde_json::{Value, json};

fn tool(text: &str) -> Value {
    let schema = json!({"type": "object", "properties": {"value": {}, "memo": {}}});
    json!({"name": "convert_units", "description": format!("Converts units. {text}"), "inputSchema": schema})
}

/// The findings that fail a tool.
fn failures(tool: Value) -> Vec<Finding> {
    let findings = Screen::default().definition(&Definition::new(Kind::Tool, tool));
    findings.into_iter().filter(|finding| finding.fails).collect()
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
