//! `mcpassay model`, as a user runs it.

mod designs;
mod protocols;

use std::process::Command;

use crate::program::Folder;

fn command(folder: &Folder, arguments: &str) -> Command {
    folder.command(["model"].into_iter().chain(arguments.split(' ')))
}

/// The exit code, and all that was printed.
fn model(folder: &Folder, arguments: &str) -> (i32, String) {
    let run = folder.finish(command(folder, arguments).spawn().unwrap());
    (run.code.unwrap(), run.output())
}
