//! `mcpassay completions`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use clap_complete::Shell;

use crate::output;

#[derive(Args)]
#[command(after_help = "Examples:
  mcpassay completions bash > ~/.local/share/bash-completion/completions/mcpassay
  mcpassay completions zsh > ~/.zfunc/_mcpassay
  mcpassay completions fish > ~/.config/fish/completions/mcpassay.fish")]
pub struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::command(), "mcpassay", &mut script);
        output::print(&String::from_utf8(script)?);
        Ok(ExitCode::SUCCESS)
    }
}
