//! Sets the checker beside ProVerif, which must be on the path, and prints a page of Markdown.
//!
//!     cargo run --release -p mcpassay-model --example proverif -- compare
//!     cargo run --release -p mcpassay-model --example proverif -- speed

mod compare;
mod peer;
mod speed;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["compare"] => compare::run(),
        ["speed"] => speed::run(),
        _ => bail!("say `compare` or `speed`"),
    }
}
