//! `model check --export`, `replay` and `certify --attest` as a user runs them.

mod attacks;
mod attest;
mod fuzzing;
mod http;

use std::path::Path;
use std::process::Command;

use mcpassay_reports::{Outcome, Report, Verdict};

const MCPASSAY: &str = env!("CARGO_BIN_EXE_mcpassay");

struct Run {
    code: Option<i32>,
    output: String,
    report: Option<Report>,
}

/// Runs `mcpassay COMMAND FLAGS`, both split at spaces. In a flag, `~` stands for a space.
fn run(command: &str, flags: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let json = folder.path().join("report.json");
    let path = format!("{}:{}", Path::new(MCPASSAY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let done = Command::new(MCPASSAY)
        .args(command.split(' '))
        .arg("--json")
        .arg(&json)
        .args(flags.split(' ').map(|word| word.replace('~', " ")))
        .env("PATH", path)
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../vectors"))
        .output()
        .unwrap();
    let report = std::fs::read_to_string(json).ok().map(|text| Report::from_json(&text).unwrap());
    let output = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    Run { code: done.status.code(), output, report }
}

impl Run {
    fn report(&self) -> &Report {
        self.report.as_ref().unwrap_or_else(|| panic!("{}", self.output))
    }

    fn having(&self, verdict: Verdict) -> Vec<&str> {
        self.report().results.iter().filter(|outcome| outcome.verdict == verdict).map(|outcome| &*outcome.id).collect()
    }

    fn outcome(&self, id: &str) -> &Outcome {
        self.report().results.iter().find(|outcome| outcome.id == id).unwrap()
    }

    fn properties(&self) -> Vec<Verdict> {
        self.report().properties.iter().map(|property| property.verdict).collect()
    }

    #[track_caller]
    fn could_not_run(&self, cause: &str) {
        assert!(self.code == Some(2) && self.output.contains(cause), "{:?}: {}", self.code, self.output);
    }
}
