//! Certifies the reference server through the command line, as a user would.

use std::fmt;

use mcpassay_reports::Report;
use mcpassay_spec::{Revision, Transport};

use crate::program::Folder;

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
    let (revision, transport) = (setting.revision.name(), setting.transport.name());
    let (url, port): (&[&str], &[&str]) = match setting.transport {
        Transport::Stdio => (&[], &[]),
        Transport::Http => (&["--url", "http://127.0.0.1:{port}/mcp"], &["--port", "{port}"]),
        Transport::Sse => (&["--url", "http://127.0.0.1:{port}/sse"], &["--port", "{port}"]),
    };
    let server = ["--", "mcpassay", "reference", "server", "--transport", transport];
    let mut words = [&["certify", "server", "--revision", revision], options, url, &server, port].concat();
    words.extend(["--revision", revision].into_iter().filter(|_| setting.alone));
    words.extend(fault.iter().flat_map(|fault| ["--fault", fault]));
    let run = Folder::new().with("SERVICE_TOKEN", "made-up-7-value").judge_words(&words);
    if run.json.is_empty() { Err(run.stderr) } else { Ok(run.report()) }
}
