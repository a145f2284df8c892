//! `mcpassay attest`: the life of a certificate, from the CA to the pin.
//!
//! `authority::Ca` is the folder of a CA, which most of these commands open. `inspect` prints what any of them makes.

mod authority;
mod inspect;
mod issue;
mod pins;
mod proxies;
mod revoke;
mod staple;

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Subcommand;
use mcpassay_reports::text::printable;
use url::Url;

use crate::output;
pub(super) use inspect::time;

const HOUR: u64 = 3600;
const DAY: u64 = 24 * HOUR;

#[derive(Subcommand)]
pub enum Attest {
    /// Make a certificate authority
    #[command(after_help = "Examples:
  mcpassay attest ca ca.example.com --out ca")]
    Ca(authority::NewCa),
    /// Make a key, for a client to be enrolled, a server to be certified elsewhere, or signing reports
    #[command(after_help = "Examples:
  mcpassay attest key --out key.json")]
    Key(authority::NewKey),
    /// Issue a server's certificate
    #[command(after_help = "Examples:
  mcpassay attest issue example.com/git --ca ca --capabilities tools --out git")]
    Issue(issue::Issue),
    /// Vouch for another CA
    #[command(after_help = "Examples:
  mcpassay attest cross-sign partner/roots.json --ca ca --out cross.json")]
    CrossSign(authority::CrossSign),
    /// Withdraw certificates
    #[command(after_help = "Examples:
  mcpassay attest revoke git/credentials.json --ca ca")]
    Revoke(revoke::Revoke),
    /// Sign a CA's revocation list anew, before it goes stale
    #[command(after_help = "Examples:
  mcpassay attest renew git/credentials.json --ca ca")]
    Renew(revoke::Renew),
    /// Add cross certificates and revocation lists to a server's credentials
    #[command(after_help = "Examples:
  mcpassay attest staple git/credentials.json cross.json")]
    Staple(staple::Staple),
    /// Show what a file holds, and whether a client would accept it
    #[command(after_help = "Examples:
  mcpassay attest inspect git/credentials.json --roots ca/roots.json")]
    Inspect(inspect::Inspect),
    /// List or forget the servers that have shown credentials
    #[command(subcommand)]
    Pins(pins::Pins),
    /// Put AttestMCP in front of an unmodified server
    Serve(proxies::Serve),
    /// Be an ordinary stdio server to a host, and verify the servers behind it
    Connect(proxies::Connect),
}

impl Attest {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Ca(command) => command.run(),
            Self::Key(command) => command.run(),
            Self::Issue(command) => command.run(),
            Self::CrossSign(command) => command.run(),
            Self::Revoke(command) => command.run(),
            Self::Renew(command) => command.run(),
            Self::Staple(command) => command.run(),
            Self::Inspect(command) => command.run(),
            Self::Pins(command) => command.run(),
            Self::Serve(command) => command.run(),
            Self::Connect(command) => command.run(),
        }
    }
}

/// `stdio`, or a URL in the one form that certificates and hellos use.
pub fn endpoint(text: &str) -> Result<String> {
    if text == "stdio" {
        return Ok(text.to_owned());
    }
    let url = Url::parse(text).context("an endpoint is stdio, or an http or https URL")?;
    if !matches!(url.scheme(), "http" | "https") {
        bail!("an endpoint is stdio, or an http or https URL");
    }
    Ok(format!("{}{}", url.origin().ascii_serialization(), url.path()))
}

/// Prints one line, which may quote a file.
fn say(line: impl AsRef<str>) {
    output::print(&format!("{}\n", printable(line.as_ref())));
}

#[cfg(test)]
mod tests {
    use super::endpoint;

    #[test]
    fn an_endpoint_has_one_form() {
        assert_eq!(endpoint("HTTPS://user:pw@Files.Example:443?key=1#top").unwrap(), "https://files.example/");
        assert_eq!(endpoint("http://[::1]:8080/MCP").unwrap(), "http://[::1]:8080/MCP");
        assert!(endpoint("files.example:80").is_err() && endpoint("STDIO").is_err());
    }
}
