//! Certifies the reference server through the command line, as a user would.

use std::process::Command;
use std::sync::Mutex;
use std::{fmt, fs, thread};

use mcpassay_reports::Report;
use mcpassay_spec::{Revision, Transport};

const MCPASSAY: &str = env!("CARGO_BIN_EXE_mcpassay");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Setting {
    pub revision: Revision,
    pub transport: Transport,
    /// Whether the server speaks no other revision.
    pub alone: bool,
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", self.revision, self.transport.name(), if self.alone { " alone" } else { "" })
    }
}

/// The report of one run, or what the command said when it wrote none.
pub fn certify(setting: Setting, options: &[&str], fault: Option<&str>) -> Result<Report, String> {
    let folder = tempfile::tempdir().unwrap();
    let (json, mark) = (folder.path().join("report.json"), folder.path().join("mark"));
    let mut command = Command::new(MCPASSAY);
    command.args(["certify", "server", "--revision", setting.revision.name(), "--json"]).arg(&json).args(options);
    match setting.transport {
        Transport::Stdio => &mut command,
        Transport::Http => command.args(["--url", "http://127.0.0.1:{port}/mcp"]),
        Transport::Sse => command.args(["--url", "http://127.0.0.1:{port}/sse"]),
    };
    command.args(["--", MCPASSAY, "reference", "server", "--transport", setting.transport.name()]);
    if setting.transport != Transport::Stdio {
        command.args(["--port", "{port}"]);
    }
    if setting.alone {
        command.args(["--revision", setting.revision.name()]);
    }
    command.args(fault.iter().flat_map(|fault| ["--fault", fault]));
    let output =
        command.env("MCPASSAY_REFERENCE_MARK", &mark).env("SERVICE_TOKEN", "made-up-7-value").output().unwrap();
    assert!(!mark.exists(), "a tool that is not read-only was called: {command:?}");
    let text = fs::read_to_string(json).map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;
    Ok(Report::from_json(&text).unwrap())
}

/// Does the work for every item, `width` at a time, and fails with all the complaints at once.
pub fn check_each<T: Sync>(items: &[T], width: usize, work: impl Fn(&T) -> Vec<String> + Sync) {
    let (queue, complaints) = (Mutex::new(items.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..width {
            scope.spawn(|| {
                while let Some(item) = next() {
                    let found = work(item);
                    complaints.lock().unwrap().extend(found);
                }
            });
        }
    });
    let complaints = complaints.into_inner().unwrap();
    assert!(complaints.is_empty(), "{} complaints:\n{}", complaints.len(), complaints.join("\n"));
}
