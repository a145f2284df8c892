use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

pub use crate::program::{Folder, MCPASSAY, Run, eventually};

pub const LEGACY: [&str; 2] = ["--revision", "2025-11-25"];

/// A `certify server` that has not started yet, in a folder of its own.
pub struct Certify {
    pub command: Command,
    pub folder: Folder,
}

impl Certify {
    pub fn new(arguments: &[&str]) -> Self {
        let folder = Folder::new();
        Self { command: folder.command([&["certify", "server", "--json", "report.json"], arguments].concat()), folder }
    }

    pub fn reference(flags: &[&str], server_flags: &[&str]) -> Self {
        Self::new(&[flags, &["--", "mcpassay", "reference", "server"], server_flags].concat())
    }

    pub fn run(&mut self) -> Run {
        self.folder.finish(self.command.spawn().unwrap())
    }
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
