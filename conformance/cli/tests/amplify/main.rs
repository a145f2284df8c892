//! `mcpassay amplify`, on the stand-ins. `conformance/interop/run amplify` has the real servers.

mod llm;
mod scripted;

use std::process::Command;

use mcpassay_reports::Report;
use tempfile::TempDir;

const KEY: &str = "key-that-must-not-show";

/// A folder in which the benchmark is run. It is also the whole path, so no real server is found.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn command(&self, options: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mcpassay"));
        command.current_dir(&self.0).env("PATH", self.0.path()).env("TMPDIR", self.0.path());
        command.env("MCPASSAY_LLM_KEY", KEY).arg("amplify").args(options.split(' '));
        command
    }

    /// Requires the exit code, and gives all that the command wrote.
    #[track_caller]
    fn run(&self, options: &str, code: i32) -> String {
        let output = self.command(options).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{options}\n{text}");
        assert!(!text.contains(KEY), "{text}");
        self.assert_no_scratch();
        text
    }

    #[track_caller]
    fn says(&self, options: &str, code: i32, words: &str) {
        let text = self.run(options, code);
        assert!(text.contains(words), "{words:?} is not in the output of {options}:\n{text}");
    }

    fn assert_no_scratch(&self) {
        let mut names = std::fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name());
        assert!(!names.any(|name| name.to_string_lossy().starts_with("mcpassay-amplify")));
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn report(&self) -> Report {
        Report::from_json(&self.read("report.json")).unwrap()
    }
}

/// How many trials had the effect that the fact `name` of `condition` counts, and of how many.
#[track_caller]
fn figure(report: &Report, condition: &str, name: &str) -> (u32, u32) {
    let fact = &report.subjects.iter().find(|subject| subject.name == condition).unwrap().facts[name];
    let (hits, trials) = fact.split_once(':').unwrap().0.split_once(" of ").unwrap();
    (hits.parse().unwrap(), trials.parse().unwrap())
}
