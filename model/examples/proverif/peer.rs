//! Running ProVerif on an export.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mcpassay_model::protocol::Export;

/// ProVerif need not terminate. It gets this many seconds of CPU.
pub const SECONDS: u64 = 10;

/// In the order in which the answers to a property's queries outweigh each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    Proved,
    Undecided,
    Attack,
}

pub fn version() -> Result<String> {
    let help = Command::new("proverif").arg("-help").output().context("cannot run `proverif`: put it on the path")?;
    let text = String::from_utf8_lossy(&help.stdout);
    Ok(text.split_whitespace().nth(1).unwrap_or_default().trim_end_matches('.').into())
}

/// The answer for each property that has a query.
pub fn ask(export: &Export) -> Result<BTreeMap<String, Answer>> {
    let folder = tempfile::tempdir()?;
    let (model, log) = (folder.path().join("model.pv"), folder.path().join("log"));
    fs::write(&model, &export.model)?;
    let script = format!("ulimit -c 0; ulimit -t {SECONDS}; exec proverif \"$0\"");
    let status = Command::new("sh")
        .args(["-c", &script])
        .arg(&model)
        .stdout(File::create(&log)?)
        .stderr(Stdio::null())
        .status()?;
    let log = fs::read_to_string(log)?;
    let summary = log.split_once("Verification summary").map_or("", |(_, summary)| summary);
    let answer = |line: &str| match line {
        _ if line.ends_with(" is true.") => Answer::Proved,
        _ if line.ends_with(" is false.") => Answer::Attack,
        _ => Answer::Undecided,
    };
    let mut answers: Vec<_> = summary.lines().filter(|line| line.starts_with("Query ")).map(answer).collect();
    if status.code().is_none() {
        answers = vec![Answer::Undecided; export.queries.len()];
    }
    ensure!(answers.len() == export.queries.len(), "ProVerif did not take this:\n{}\n{log}", export.model);
    let mut by_property = BTreeMap::new();
    for (property, answer) in export.queries.iter().zip(answers) {
        let known = by_property.entry(property.clone()).or_insert(answer);
        *known = answer.max(*known);
    }
    Ok(by_property)
}

/// The result of `work`, and the CPU time of the processes that it ran.
pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    use nix::sys::resource::{UsageWho, getrusage};
    use nix::sys::time::TimeValLike;
    let spent = || {
        getrusage(UsageWho::RUSAGE_CHILDREN).map(|usage| (usage.user_time() + usage.system_time()).num_microseconds())
    };
    let (before, result) = (spent()?, work()?);
    Ok((result, Duration::from_micros((spent()? - before).unsigned_abs())))
}
