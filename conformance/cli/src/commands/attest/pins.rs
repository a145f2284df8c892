//! `attest pins`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use mcpassay_attest::FilePins;

use super::{inspect, say};

#[derive(Subcommand)]
pub enum Pins {
    /// Show every pin
    #[command(after_help = "Examples:
  mcpassay attest pins list")]
    List(Store),
    /// Forget a pin, so that the next server at this target is trusted as on first contact
    #[command(after_help = "Examples:
  mcpassay attest pins forget https://example.com/mcp")]
    Forget {
        /// The URL or command, exactly as `pins list` shows it
        target: String,
        #[command(flatten)]
        store: Store,
    },
}

#[derive(Args)]
pub struct Store {
    /// The file of pins [default: mcpassay/pins.json in $XDG_STATE_HOME or ~/.local/state]
    #[arg(long, value_name = "FILE")]
    pins: Option<PathBuf>,
}

impl Store {
    pub fn open(self) -> Result<FilePins> {
        let path = self.pins.or_else(FilePins::default_path).context("there is no home folder: give --pins")?;
        Ok(FilePins::new(path))
    }
}

impl Pins {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::List(store) => {
                let store = store.open()?;
                let pins = store.list()?;
                if pins.is_empty() {
                    say(format!("There are no pins in {}.", store.path().display()));
                }
                inspect::show_pins(&pins);
            }
            Self::Forget { target, store } => {
                let store = store.open()?;
                let forgotten = store.list()?.contains_key(&target) && store.forget(&target)?;
                ensure!(forgotten, "{} has no pin for {target}", store.path().display());
                say(format!("Forgot {target}"));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
