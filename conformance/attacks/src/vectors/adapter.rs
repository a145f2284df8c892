//! Someone else's implementation, behind the line protocol.

use std::sync::Arc;
use std::time::Duration;

use mcpassay_harness::net::process::Process;
use mcpassay_harness::secrets::Secrets;
use mcpassay_harness::{Error, Program};
use mcpassay_reports::text::{printable, shortened};
use mcpassay_spec::conversation::read;
use mcpassay_vectors::Case;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;
use tokio::time::timeout;

/// Far above the longest expected output, which is a few KiB.
const MAX_LINE_BYTES: u64 = 1 << 20;
const MAX_LOG_BYTES: u64 = 256 << 10;
const MAX_SHOWN: usize = 400;
const TIME_TO_EXIT: Duration = Duration::from_secs(1);

pub(super) enum Answer {
    Output(Value),
    Unsupported,
    /// It ended, or wrote something that is no answer.
    Broken(String),
    Silence,
}

/// Shows the user what a program wrote.
#[derive(Clone)]
pub(super) struct Log {
    pub secrets: Arc<Secrets>,
    pub tell: fn(&str),
}

/// The program, which is started again after any case that it did not answer.
pub(super) struct Adapter<'a> {
    program: &'a Program,
    patience: Duration,
    log: Log,
    running: Option<Running>,
}

struct Running {
    process: Process,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    logging: JoinHandle<()>,
}

impl<'a> Adapter<'a> {
    pub fn new(program: &'a Program, patience: Duration, log: Log) -> Self {
        Self { program, patience, log, running: None }
    }

    /// An error means that the program cannot be started.
    pub async fn ask(&mut self, case: &Case) -> Result<Answer, Error> {
        let mut running = match self.running.take() {
            Some(running) => running,
            None => Running::start(self.program, self.log.clone())?,
        };
        let answer = timeout(self.patience, running.ask(case, &self.log)).await.unwrap_or(Answer::Silence);
        match answer {
            Answer::Output(_) | Answer::Unsupported => self.running = Some(running),
            Answer::Broken(_) | Answer::Silence => running.end(Duration::ZERO).await,
        }
        Ok(answer)
    }

    /// Ends its input, and lets it finish.
    pub async fn close(self) {
        if let Some(running) = self.running {
            running.end(TIME_TO_EXIT).await;
        }
    }
}

impl Running {
    fn start(program: &Program, log: Log) -> Result<Self, Error> {
        let (process, input, output, errors) = Process::start_with_log(program, &[])?;
        Ok(Self { process, input, output: BufReader::new(output), logging: tokio::spawn(log.follow(errors)) })
    }

    async fn ask(&mut self, case: &Case, log: &Log) -> Answer {
        let question = format!("{}\n", json!({"id": case.id, "kind": case.kind, "input": case.input}));
        let mut line = Vec::new();
        // A failed write shows as the end of its output.
        let _ = self.input.write_all(question.as_bytes()).await;
        let _ = (&mut self.output).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await;
        if line.is_empty() {
            return Answer::Broken(match timeout(TIME_TO_EXIT, self.process.ended()).await {
                Ok(status) => format!("it ended without an answer ({status})"),
                Err(_) => "it closed its output without an answer".to_owned(),
            });
        }
        read_answer(&line, &case.id).unwrap_or_else(|fault| {
            // The line could hold anything of the user's, so it stays out of the report.
            log.show("stdout", &line);
            Answer::Broken(fault.to_owned())
        })
    }

    async fn end(self, grace: Duration) {
        drop(self.input);
        let _ = timeout(grace, self.process.ended()).await;
        drop(self.process);
        let _ = timeout(TIME_TO_EXIT, self.logging).await;
    }
}

fn read_answer(line: &[u8], id: &str) -> Result<Answer, &'static str> {
    let mut answer: Value = read(line).ok_or("its line is not JSON of at most 1 MiB; log to standard error")?;
    if answer["id"] != id {
        return Err("its line does not have the id of the case");
    }
    if answer["unsupported"] == true {
        return Ok(Answer::Unsupported);
    }
    answer.get_mut("output").map(|output| Answer::Output(output.take())).ok_or("its line has no output")
}

impl Log {
    fn show(&self, stream: &str, line: &[u8]) {
        let text = self.secrets.hide(&shortened(String::from_utf8_lossy(line).trim_end(), MAX_SHOWN));
        (self.tell)(&format!("{stream}: {}", printable(&text)));
    }

    async fn follow(self, errors: ChildStderr) {
        let mut shown = BufReader::new(errors.take(MAX_LOG_BYTES));
        let mut line = Vec::new();
        // A line that the limit cuts could end in the middle of a secret.
        while shown.read_until(b'\n', &mut line).await.is_ok_and(|length| length > 0) && shown.get_ref().limit() > 0 {
            self.show("stderr", &line);
            line.clear();
        }
        // The rest is read too, or the program would block.
        let _ = tokio::io::copy(&mut shown.into_inner().into_inner(), &mut tokio::io::sink()).await;
    }
}
