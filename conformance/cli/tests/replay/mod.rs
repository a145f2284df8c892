//! `model check --export`, `replay` and `certify --attest` as a user runs them.

mod attacks;
mod attest;
mod fuzzing;
mod http;

use crate::program::{Folder, MCPASSAY, Run};

/// Runs `mcpassay COMMAND FLAGS` beside the frozen scenarios. Both are split at spaces; in a flag, `~` stands for one.
fn run(command: &str, flags: &str) -> Run {
    let (folder, frozen) = (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../../vectors/scenarios"));
    std::os::unix::fs::symlink(frozen, folder.file("scenarios")).unwrap();
    folder.judge_words(&Vec::from_iter(command.split(' ').chain(flags.split(' ')).map(|word| word.replace('~', " "))))
}
