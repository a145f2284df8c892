//! One module for each command.

mod amplify;
mod attest;
mod certify;
mod completions;
mod demo;
mod explain;
mod fuzz;
mod model;
mod record;
mod reference;
mod replay;
mod report;
mod tools;
mod vectors;

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Check the built-in designs and certify the built-in server, with nothing else installed
    #[command(after_help = "Examples:
  mcpassay demo --out demo")]
    Demo(demo::Demo),
    /// Measure attacks end to end: without MCP, with it, and under each profile of AttestMCP
    Amplify(amplify::Amplify),
    /// AttestMCP: keys, certificates, revocation and pins
    #[command(subcommand)]
    Attest(attest::Attest),
    /// Check that a real program follows the specification
    #[command(subcommand)]
    Certify(certify::Certify),
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Completions),
    /// Show a requirement: what it asks, where it is written, and how to meet it
    Explain(explain::Explain),
    /// Search for faults with generated conversations
    #[command(subcommand)]
    Fuzz(fuzz::Fuzz),
    /// Check protocol designs against a general attacker
    #[command(subcommand)]
    Model(model::Model),
    /// Record the real traffic of a client and a server, for `replay` to judge
    Record(record::Record),
    /// Run a built-in peer
    #[command(subcommand)]
    Reference(reference::Reference),
    /// Play the model's attacks on a real client, a server, or both, or judge a recording
    Replay(replay::Replay),
    /// Render, merge, sign and verify stored reports
    #[command(subcommand)]
    Report(report::Reports),
    /// Screen tools for poisoning, pin their definitions, and verify agent cards
    #[command(subcommand)]
    Tools(tools::Tools),
    /// Test an implementation of AttestMCP against the vectors, or write them out
    #[command(subcommand)]
    Vectors(vectors::Vectors),
}

impl Command {
    /// An error means that the command could not run.
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Amplify(command) => command.run(),
            Self::Attest(command) => command.run(),
            Self::Certify(command) => command.run(),
            Self::Completions(command) => command.run(),
            Self::Demo(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Fuzz(command) => command.run(),
            Self::Model(command) => command.run(),
            Self::Record(command) => command.run(),
            Self::Reference(command) => command.run(),
            Self::Replay(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Tools(command) => command.run(),
            Self::Vectors(command) => command.run(),
        }
    }
}
