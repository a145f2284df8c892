//! `mcpassay amplify`, on the stand-ins. `conformance/interop/run amplify` has the real servers.

mod llm;
mod scripted;

use std::process::Command;

use mcpassay_reports::Report;

use crate::program::Folder;

const KEY: &str = "key-that-must-not-show";

/// A folder for the benchmark. It is also the whole path, so no real server is found.
fn scratch() -> Folder {
    Folder::new().with_own_path("PATH").with_own_path("TMPDIR").with("MCPASSAY_LLM_KEY", KEY)
}

fn command(folder: &Folder, options: &str) -> Command {
    folder.command(["amplify"].into_iter().chain(options.split(' ')))
}

/// Requires the exit code, and gives all that the command wrote.
#[track_caller]
fn amplify(folder: &Folder, options: &str, code: i32) -> String {
    let run = folder.finish(command(folder, options).spawn().unwrap());
    assert!(run.code == Some(code) && !run.output().contains(KEY), "{options}: {run:?}");
    assert_no_scratch(folder);
    run.output()
}

#[track_caller]
fn says(folder: &Folder, options: &str, code: i32, words: &str) {
    let text = amplify(folder, options, code);
    assert!(text.contains(words), "{words:?} is not in the output of {options}:\n{text}");
}

fn assert_no_scratch(folder: &Folder) {
    let mut names = std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().file_name());
    assert!(!names.any(|name| name.to_string_lossy().starts_with("mcpassay-amplify")));
}

/// How many trials had the effect that the fact `name` of `condition` counts, and of how many.
#[track_caller]
fn figure(report: &Report, condition: &str, name: &str) -> (u32, u32) {
    let fact = &report.subjects.iter().find(|subject| subject.name == condition).unwrap().facts[name];
    let (hits, trials) = fact.split_once(':').unwrap().0.split_once(" of ").unwrap();
    (hits.parse().unwrap(), trials.parse().unwrap())
}
