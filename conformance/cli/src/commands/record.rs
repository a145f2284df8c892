//! `mcpassay record`, and `mcpassay replay` for the files that it writes.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{ArgGroup, Args};
use mcpassay_harness::Target;
use mcpassay_record::relay::http::Proxy;
use mcpassay_record::relay::stdio;
use mcpassay_record::{Writer, is_recording};
use mcpassay_reports::Report;
use nix::sys::signal::Signal;
use tokio::signal::unix::{SignalKind, signal};

use crate::arguments::program;
use crate::{output, running};

#[derive(Args)]
#[command(group = ArgGroup::new("Server").required(true).args(["url", "command"]), after_help = "Examples:
  mcpassay record --out session.jsonl -- python server.py
  mcpassay record --out session.jsonl --url http://127.0.0.1:3000/mcp --port 3001

Then judge both ends with: mcpassay replay session.jsonl")]
pub struct Record {
    /// The recording to write, or to add to
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Listen in front of this HTTP server until interrupted, and print the URL to give to the client
    #[arg(long)]
    url: Option<String>,
    /// With --url, the port on 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N", conflicts_with = "command")]
    port: Option<u16>,
    /// The command of the stdio server to stand in for
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

impl Record {
    pub fn run(self) -> Result<ExitCode> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let _entered = runtime.enter();
        // A limit on the size of files is to fail a write, and not to end the session.
        let _ignored = signal(SignalKind::from_raw(Signal::SIGXFSZ as i32))?;
        let target = Target { url: self.url, ..program(self.command.clone()).into() };
        if target.url.is_none() {
            let writer = Writer::start(self.out, target);
            let status = runtime.block_on(stdio::run(&self.command, &writer));
            writer.finish();
            return Ok(stdio::end_like(status?));
        }
        let stopped = running::signalled()?;
        let proxy = runtime.block_on(Proxy::bind(&target, self.port.unwrap_or(0)))?;
        let writer = Writer::start(self.out, target);
        output::print(&format!("{}\n", proxy.url()));
        runtime.block_on(async {
            tokio::select! {
                () = proxy.serve(&writer) => {}
                () = stopped => {}
            }
        });
        writer.finish();
        Ok(ExitCode::SUCCESS)
    }
}

/// The report on the recordings among `names`, if there are any.
pub fn judge(names: &[String], names_a_program: bool) -> Result<Option<Report>> {
    let (recordings, others): (Vec<&Path>, _) = names.iter().map(Path::new).partition(|path| is_recording(path));
    match (recordings.first(), others.first()) {
        (None, _) => Ok(None),
        (_, Some(other)) => bail!("{} is not a recording, as the others are: replay it by itself", other.display()),
        (Some(first), _) if names_a_program => {
            bail!("{} is a recording, which is judged without a program: name none", first.display())
        }
        _ => Ok(Some(mcpassay_record::judge(&recordings)?)),
    }
}
