//! Runs the `mcpassay` program as a user does, in a scratch [`Folder`], and holds what came of it as a [`Run`].

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::{fs, thread};

use mcpassay_reports::{Outcome, Report, Verdict};
use serde_json::Value;
use tempfile::TempDir;

pub const MCPASSAY: &str = env!("CARGO_BIN_EXE_mcpassay");
const REPORT: &str = "report.json";

/// A folder in which commands are run. Every process that they start carries the folder in its environment.
pub struct Folder {
    scratch: TempDir,
    variables: Vec<(&'static str, OsString)>,
}

impl Folder {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        // The reference peers are then found by name, and no path of the build shows in the output.
        let path = format!("{}:{}", Path::new(MCPASSAY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        Self { variables: vec![("PATH", path.into()), ("RUN_FOLDER", scratch.path().into())], scratch }
    }

    /// Sets a variable for every command.
    pub fn with(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// Sets a variable to the folder's own path.
    pub fn with_own_path(self, name: &'static str) -> Self {
        let path = self.path().to_owned();
        self.with(name, path)
    }

    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.file(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn report(&self, name: &str) -> Report {
        Report::from_json(&self.read(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: impl ToString) {
        fs::write(self.file(name), text.to_string()).unwrap();
    }

    pub fn command(&self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = Command::new(MCPASSAY);
        command.current_dir(self.path()).envs(self.variables.iter().cloned()).args(words);
        command.env("MCPASSAY_REFERENCE_MARK", self.file("mark"));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn finish(&self, child: Child) -> Run {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let json = fs::read_to_string(self.file(REPORT)).unwrap_or_default();
        Run { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr), json }
    }

    /// Runs `mcpassay` with the words of `line`, split as a shell splits them.
    pub fn run(&self, line: &str) -> Run {
        self.finish(self.command(shlex::split(line).unwrap()).spawn().unwrap())
    }

    /// Runs a command that gives verdicts, and asks it for a report.
    pub fn judge(&self, line: &str) -> Run {
        self.judge_words(&shlex::split(line).unwrap())
    }

    pub fn judge_words(&self, words: &[impl AsRef<str>]) -> Run {
        let mut words = Vec::from_iter(words.iter().map(AsRef::as_ref));
        let end_of_flags = words.iter().position(|word| *word == "--").unwrap_or(words.len());
        words.splice(end_of_flags..end_of_flags, ["--json", REPORT]);
        let _ = fs::remove_file(self.file(REPORT));
        let run = self.finish(self.command(&words).spawn().unwrap());
        assert!(!self.file("mark").exists(), "a tool that is not read-only was called: {words:?}");
        run
    }

    /// Requires the exit code, and gives all that the command wrote.
    #[track_caller]
    pub fn exits(&self, line: &str, code: i32) -> String {
        self.says(line, code, "")
    }

    #[track_caller]
    pub fn says(&self, line: &str, code: i32, words: &str) -> String {
        let run = self.run(line);
        assert!(run.code == Some(code) && run.output().contains(words), "{line}: not {code} and {words:?}: {run:?}");
        run.output()
    }

    /// The living processes that were started here.
    pub fn processes(&self) -> Vec<String> {
        let mark = format!("RUN_FOLDER={}\0", self.path().display());
        let marked = |process: &fs::DirEntry| {
            fs::read(process.path().join("environ"))
                .is_ok_and(|environment| String::from_utf8_lossy(&environment).contains(&mark))
        };
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten().filter(marked);
        processes.filter_map(|process| fs::read_to_string(process.path().join("cmdline")).ok()).collect()
    }

    /// A killed process takes a moment to go, and nothing tells us when it has.
    #[track_caller]
    pub fn assert_nothing_is_left(&self) {
        assert!(eventually(|| self.processes().is_empty()), "{:?}", self.processes());
    }
}

/// One run of the program.
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// Its report, or nothing if it wrote none.
    pub json: String,
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "exit code {:?}\n{}", self.code, self.output())
    }
}

impl Run {
    /// All that it printed.
    pub fn output(&self) -> String {
        self.stdout.clone() + &self.stderr
    }

    #[track_caller]
    pub fn report(&self) -> Report {
        Report::from_json(&self.json).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    pub fn outcome(&self, id: &str) -> Outcome {
        self.report().results.into_iter().find(|outcome| outcome.id == id).expect(id)
    }

    pub fn verdict(&self, id: &str) -> Verdict {
        self.outcome(id).verdict
    }

    /// The ids of the results with `verdict`.
    pub fn having(&self, verdict: Verdict) -> Vec<String> {
        self.ids(|found| found == verdict)
    }

    /// The ids of the failures and warnings.
    pub fn alarms(&self) -> Vec<String> {
        self.ids(|found| matches!(found, Verdict::Fail | Verdict::Warn))
    }

    fn ids(&self, wanted: impl Fn(Verdict) -> bool) -> Vec<String> {
        self.report().results.into_iter().filter(|outcome| wanted(outcome.verdict)).map(|outcome| outcome.id).collect()
    }

    pub fn properties(&self) -> Vec<Verdict> {
        self.report().properties.iter().map(|property| property.verdict).collect()
    }

    /// Requires `words` in what it printed or reported.
    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.output().contains(words) || self.json.contains(words), "no {words:?}: {self:?}");
        self
    }

    #[track_caller]
    pub fn could_not_run(&self, causes: &[&str]) {
        assert!(self.code == Some(2) && causes.iter().all(|it| self.stderr.contains(it)), "not {causes:?}: {self:?}");
    }
}

pub fn eventually(condition: impl Fn() -> bool) -> bool {
    (0..1500).any(|_| {
        thread::sleep(std::time::Duration::from_millis(10));
        condition()
    })
}

/// Does the work for every item, `width` at a time, and fails with all the complaints at once.
pub fn check_each<T: Sync, C: IntoIterator<Item = String>>(items: &[T], width: usize, work: impl Fn(&T) -> C + Sync) {
    let (queue, complaints) = (Mutex::new(items.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..width {
            scope.spawn(|| {
                let found: Vec<String> = std::iter::from_fn(next).flat_map(&work).collect();
                complaints.lock().unwrap().extend(found);
            });
        }
    });
    let complaints = complaints.into_inner().unwrap();
    assert!(complaints.is_empty(), "{} complaints:\n{}", complaints.len(), complaints.join("\n"));
}
