use std::path::{Path, PathBuf};
use std::process::Command;

use mcpassay_reports::Report;
use tempfile::TempDir;

pub const MCPASSAY: &str = env!("CARGO_BIN_EXE_mcpassay");

/// A folder in which command lines are run.
pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Runs `mcpassay` with the words of `line`, requires the exit code, and gives all that it wrote.
    #[track_caller]
    pub fn run(&self, line: &str, code: i32) -> String {
        let (found, text) = self.attempt(line);
        assert_eq!(found, Some(code), "{line}\n{text}");
        text
    }

    pub fn attempt(&self, line: &str) -> (Option<i32>, String) {
        let path = format!("{}:{}", Path::new(MCPASSAY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(MCPASSAY);
        let output = command.current_dir(&self.0).env("PATH", path).args(shlex::split(line).unwrap()).output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    #[track_caller]
    pub fn says(&self, line: &str, code: i32, words: &str) {
        let text = self.run(line, code);
        assert!(text.contains(words), "{words:?} is not in the output of {line}:\n{text}");
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn report(&self, name: &str) -> Report {
        Report::from_json(&self.read(name)).unwrap()
    }
}
