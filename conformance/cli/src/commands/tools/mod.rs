//! `mcpassay tools`. `Sources` gives the servers that each command reads.

mod pin;
mod reading;
mod sources;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use mcpassay_attest::Bytes;
use mcpassay_harness::tools::{self, LockFile};
use mcpassay_tools::card::{Card, Keys};

use self::pin::Pin;
pub(super) use self::reading::read_lock;
use self::reading::{LOCK, read};
use self::sources::Scan;
use crate::output::Output;

#[derive(Subcommand)]
pub enum Tools {
    /// Screen all that a server tells a model for poisoning and shadowing. A heuristic: it cannot show a tool to be safe
    #[command(after_help = "Examples:
  mcpassay tools scan -- python server.py
  mcpassay tools scan --config .mcp.json --tools none
  mcpassay tools scan --file tools.json --json report.json")]
    Scan(Scan),
    /// Screen a server's definitions, and write them to a lock file
    #[command(after_help = "Examples:
  mcpassay tools pin --config .mcp.json
  mcpassay tools pin --lock git.lock --key publisher.json -- mcp-server-git")]
    Pin(Pin),
    /// Fail if a server's definitions differ from a lock file, change in mid-session, or look poisoned
    #[command(after_help = "Examples:
  mcpassay tools check --config .mcp.json
  mcpassay tools check --lock git.lock --file tools.json")]
    Check(Check),
    /// Verify the signature of an A2A agent card, and screen its text
    #[command(after_help = "Examples:
  mcpassay tools card agent-card.json --key jwks.json")]
    Card(Verify),
}

#[derive(Args)]
pub struct Check {
    /// The lock file, from `tools pin`
    #[arg(long, value_name = "FILE", default_value = LOCK)]
    lock: PathBuf,
    /// Require that it is signed with this public key, as `attest key` prints it
    #[arg(long, value_name = "KEY")]
    publisher: Option<Bytes<32>>,
    #[command(flatten)]
    scan: Scan,
}

#[derive(Args)]
pub struct Verify {
    /// The card, as its agent serves it
    #[arg(value_name = "CARD")]
    card: PathBuf,
    /// The provider's public key: a JWK, a JWK set, or PEM
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    #[command(flatten)]
    output: Output,
}

impl Tools {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            // Nearly every real tool has a loose schema, which would bury the findings.
            Self::Scan(Scan { sources, output }) => output.finish_without(&sources.judge(tools::scan)?, "schema."),
            Self::Pin(command) => command.run(),
            Self::Check(Check { lock, publisher, scan: Scan { sources, output } }) => {
                let (file, lock) = (lock.display().to_string(), read_lock(&lock)?);
                let against = LockFile { lock: &lock, file: &file, publisher, partial: sources.is_partial() };
                output.finish(&sources.judge(|servers| tools::check(servers, &against))?)
            }
            Self::Card(Verify { card, key, output }) => {
                let (keys, file) = (read(&key, Keys::parse)?, card.display().to_string());
                output.finish(&tools::card(&read(&card, Card::parse)?, &keys, &file))
            }
        }
    }
}
