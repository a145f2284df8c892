//! The flags of every command that reaches a URL.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;

use crate::files;

#[derive(Args)]
pub struct ClientCertificate {
    /// A certificate chain in PEM, for an https server that asks its clients for one
    #[arg(long, value_name = "FILE")]
    client_cert: Option<PathBuf>,
    /// Its private key in PEM [default: in the certificate's file]
    #[arg(long, value_name = "FILE", requires = "client_cert")]
    client_key: Option<PathBuf>,
}

impl ClientCertificate {
    /// Has every connection from now on use it.
    pub fn install(&self) -> Result<()> {
        let Some(path) = &self.client_cert else { return Ok(()) };
        let chain = files::read_text(path)?;
        let key = self.client_key.as_deref().map(files::read_text).transpose()?;
        mcpassay_net::use_certificate(&chain, key.as_ref().unwrap_or(&chain))
            .map_err(|cause| anyhow!("--client-cert {}: {cause}", path.display()))
    }

    /// The same as words of a command line.
    pub fn words(&self) -> impl Iterator<Item = String> {
        let flags = [("--client-cert", &self.client_cert), ("--client-key", &self.client_key)].into_iter();
        flags.filter_map(|(flag, path)| Some([flag.to_owned(), path.as_ref()?.display().to_string()])).flatten()
    }
}
