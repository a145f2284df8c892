use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use mcpassay_reports::{Outcome, Report, Verdict};
use tempfile::TempDir;

pub const MCPASSAY: &str = env!("CARGO_BIN_EXE_mcpassay");
pub const LEGACY: [&str; 2] = ["--revision", "2025-11-25"];

pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub json: String,
}

impl Run {
    pub fn report(&self) -> Report {
        Report::from_json(&self.json).unwrap_or_else(|error| panic!("{error}\n{}{}", self.stdout, self.stderr))
    }

    pub fn outcome(&self, id: &str) -> Outcome {
        self.report().results.into_iter().find(|outcome| outcome.id == id).expect(id)
    }

    pub fn verdict(&self, id: &str) -> Verdict {
        self.outcome(id).verdict
    }

    #[track_caller]
    pub fn could_not_run(&self, causes: &[&str]) {
        assert_eq!(self.code, Some(2), "{}{}", self.stdout, self.stderr);
        for cause in causes {
            assert!(self.stderr.contains(cause), "{cause:?} is not in: {}", self.stderr);
        }
    }
}

/// A run in a folder of its own. Every process that it starts carries the folder in its environment.
pub struct Certify {
    pub command: Command,
    pub folder: TempDir,
}

impl Certify {
    pub fn new(arguments: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(MCPASSAY);
        // The reference server is then found by name, and no path of the build shows in the output.
        let path = format!("{}:{}", Path::new(MCPASSAY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        command.current_dir(folder.path()).env("PATH", path).env("RUN_FOLDER", folder.path());
        command.args(["certify", "server", "--json", "report.json"]).args(arguments);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, folder }
    }

    pub fn reference(flags: &[&str], server_flags: &[&str]) -> Self {
        Self::new(&[flags, &["--", "mcpassay", "reference", "server"], server_flags].concat())
    }

    pub fn run(&mut self) -> Run {
        let child = self.command.spawn().unwrap();
        self.finish(child)
    }

    pub fn finish(&self, child: Child) -> Run {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let json = std::fs::read_to_string(self.folder.path().join("report.json")).unwrap_or_default();
        Run { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr), json }
    }

    /// The living processes of this run.
    pub fn processes(&self) -> Vec<String> {
        let mark = format!("RUN_FOLDER={}\0", self.folder.path().display());
        let marked = |process: &std::fs::DirEntry| {
            std::fs::read(process.path().join("environ"))
                .is_ok_and(|environment| String::from_utf8_lossy(&environment).contains(&mark))
        };
        let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten().filter(marked);
        processes.filter_map(|process| std::fs::read_to_string(process.path().join("cmdline")).ok()).collect()
    }

    /// A killed process takes a moment to go, and nothing tells us when it has.
    #[track_caller]
    pub fn assert_nothing_is_left(&self) {
        assert!(eventually(|| self.processes().is_empty()), "{:?}", self.processes());
    }
}

pub fn eventually(condition: impl Fn() -> bool) -> bool {
    (0..1500).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        condition()
    })
}

/// A reference server on HTTP that mcpassay did not start.
pub struct Running {
    child: Child,
    pub url: String,
}

impl Running {
    pub fn start(flags: &[&str]) -> Self {
        let mut command = Command::new(MCPASSAY);
        command.args(["reference", "server", "--transport", "http", "--port", "0"]).args(flags);
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        Self { url: line[line.find("http://").unwrap()..].trim().to_owned(), child }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Answers every request on a loopback port with `response`, and reports the head of each.
pub fn canned(response: String) -> (String, std::sync::mpsc::Receiver<String>) {
    use std::io::{Read, Write};
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let (heads, received) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let _ = heads.send(lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"));
            let _ = stream.write_all(response.as_bytes());
            let _ = stream.read_to_end(&mut Vec::new());
        }
    });
    (url, received)
}
