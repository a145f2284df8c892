//! `mcpassay fuzz server`, and the replay of what it saves, on the reference server.

mod findings;
mod in_process;
mod search;
#[allow(dead_code, reason = "shared with the tests of certify")]
#[path = "../certify/support.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use mcpassay_reports::Verdict;
use support::{Certify, MCPASSAY, Run};

const STDIO: &str = "-- mcpassay reference server";
const HTTP: &str = "--url http://127.0.0.1:{port}/mcp -- mcpassay reference server --transport http --port {port}";
const SSE: &str = "--url http://127.0.0.1:{port}/sse -- mcpassay reference server --transport sse --port {port}";
const LEGACY: &str = "fuzz server --seed 1 --revision 2025-11-25";

/// A folder in which commands are run one after another.
struct Folder(Certify);

impl Folder {
    fn new() -> Self {
        Self(Certify::new(&[]))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.folder.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs mcpassay with the words of `line`.
    fn run(&self, line: &str) -> Run {
        let mut words = shlex::split(line).unwrap();
        let end_of_flags = words.iter().position(|word| word == "--").unwrap_or(words.len());
        words.splice(end_of_flags..end_of_flags, ["--json".into(), "report.json".into()]);
        let _ = std::fs::remove_file(self.path("report.json"));
        let path = format!("{}:{}", Path::new(MCPASSAY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(MCPASSAY);
        command.args(words).current_dir(self.path("")).env("PATH", path).env("RUN_FOLDER", self.0.folder.path());
        command.env("MCPASSAY_REFERENCE_MARK", self.path("mark")).env("SERVICE_TOKEN", "hunter2-0123456789");
        command.env("TMPDIR", self.path(""));
        let run =
            self.0.finish(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
        assert!(!self.path("mark").exists(), "a tool that is not read-only was called");
        run
    }
}

fn alarms(run: &Run) -> Vec<String> {
    let results = run.report().results.into_iter();
    results.filter(|outcome| outcome.verdict <= Verdict::Warn).map(|outcome| outcome.id).collect()
}
