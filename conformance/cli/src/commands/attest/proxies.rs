//! `attest serve` and `attest connect`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use mcpassay_attest::{Bytes, Isolation, Mode, Name, Profile, files};
use mcpassay_harness::config;
use mcpassay_peer::wire::http;
use mcpassay_proxy::{Upstream, connect, serve};
use mcpassay_tools::lock::{Pinned, Signed};
use tokio::io::{stdin, stdout};
use tokio::signal::unix::{SignalKind, signal};

use super::pins::Store;
use crate::output;

#[derive(Args)]
#[command(after_help = "Examples:
  mcpassay attest serve --credentials git/credentials.json -- mcp-server-git
  mcpassay attest serve --credentials git/credentials.json --port 3000 -- mcp-server-git
  mcpassay attest serve --credentials api/credentials.json --port 3000 --url http://127.0.0.1:8000/mcp")]
pub struct Serve {
    /// The server's credentials, from `attest issue`. They give the profile, and are read again when they change
    #[arg(long, value_name = "FILE")]
    credentials: PathBuf,
    /// The key that the certificate names [default: key.json beside the credentials]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Serve Streamable HTTP on this port of 127.0.0.1, or on a free one for 0 [default: stdio]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Serve only the client with this public key, from `attest key`; may be repeated
    #[arg(long = "client", value_name = "KEY")]
    clients: Vec<Bytes<32>>,
    /// Also serve a client that lacks AttestMCP, and so anyone who strips it
    #[arg(long, conflicts_with_all = ["clients", "port"])]
    allow_unsigned: bool,
    /// How many HTTP clients are served at once. Each has its own copy of a stdio server [default: 32]
    #[arg(long, value_name = "N", requires = "port", value_parser = clap::value_parser!(u16).range(1..=1024))]
    max_clients: Option<u16>,
    #[command(flatten)]
    server: Place,
}

#[derive(Args)]
#[command(after_help = "Examples:
  mcpassay attest connect --roots ca/roots.json --url https://example.com/mcp
  mcpassay attest connect --roots ca/roots.json --server-id example.com/git -- mcpassay attest serve --credentials git/credentials.json -- mcp-server-git
  mcpassay attest connect --roots ca/roots.json --config servers.json --server files --server git --server-id files=example.com/files --server-id git=example.com/git
  mcpassay attest connect --roots ca/roots.json --lock mcpassay-tools.lock --screen --url https://example.com/mcp")]
pub struct Connect {
    /// The CAs to trust
    #[arg(long, value_name = "FILE")]
    roots: PathBuf,
    /// paper or hardened
    #[arg(long, default_value = "hardened")]
    profile: Profile,
    /// What to do with a server that shows no credentials: strict refuses it, prompt asks, permissive warns
    #[arg(long, default_value = "strict")]
    mode: Mode,
    /// Whether content may flow between several servers: none, user-prompted or strict
    #[arg(long, value_name = "LEVEL", default_value = "user-prompted")]
    isolation: Isolation,
    /// How to ask for consent
    #[arg(long, value_enum, value_name = "HOW", default_value = "auto")]
    ask: Ask,
    /// The name that the certificate must have; with several servers NAME=ID, repeated. In hardened, a first contact
    /// needs it unless the server has a URL with a public domain name
    #[arg(long, value_name = "ID")]
    server_id: Vec<String>,
    /// The key by which servers have enrolled this client
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// A revocation list besides those stapled, read again when it changes; may be repeated
    #[arg(long, value_name = "FILE")]
    revocations: Vec<PathBuf>,
    /// Withhold what differs from this file of `tools pin` until the user approves, and validate arguments against it
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    /// Require that the lock is signed with this public key
    #[arg(long, value_name = "KEY", requires = "lock")]
    publisher: Option<Bytes<32>>,
    /// Withhold definitions, results and errors that look poisoned
    #[arg(long)]
    screen: bool,
    #[command(flatten)]
    pins: Store,
    #[command(flatten)]
    servers: Place,
}

#[derive(Clone, Copy, ValueEnum)]
enum Ask {
    /// By elicitation if the host offers it, and else on the terminal
    Auto,
    /// By elicitation only
    Elicitation,
    /// On the terminal only
    Terminal,
    /// Refuse whatever needs consent
    Nobody,
}

#[derive(Args)]
#[command(next_help_heading = "Server")]
struct Place {
    /// The address of a Streamable HTTP server
    #[arg(long, conflicts_with = "command")]
    url: Option<String>,
    /// A header for every request to it, as 'Name: value'
    #[arg(long, value_name = "HEADER", requires = "url", conflicts_with_all = ["config", "command"])]
    header: Vec<String>,
    #[command(flatten)]
    certificate: crate::tls::ClientCertificate,
    /// Take servers from an MCP configuration file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["url", "command"])]
    config: Option<PathBuf>,
    /// An entry of that file, if it has several. `connect` takes more than one
    #[arg(long, value_name = "NAME", requires = "config", conflicts_with_all = ["url", "command"])]
    server: Vec<String>,
    /// The command that starts a stdio server
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

impl Place {
    fn resolve(self) -> Result<Vec<(String, Upstream)>> {
        self.certificate.install()?;
        let upstream = match (&self.config, &self.url) {
            (Some(path), _) => {
                let names = self.server.iter().map(|name| Some(name.as_str()));
                let entries = names.chain(self.server.is_empty().then_some(None)).map(|name| {
                    let entry = config::read(path, name)?;
                    let upstream = match &entry.url {
                        Some(url) => Upstream::url(url, &entry.headers),
                        None => Upstream::command(entry.command, entry.env, entry.cwd),
                    };
                    let upstream = upstream.with_context(|| format!("the server {}", entry.name))?;
                    Ok((entry.name, upstream))
                });
                return entries.collect();
            }
            (None, Some(url)) => {
                let headers = self.header.iter().map(|header| {
                    let (name, value) = header.split_once(':').context("--header needs the form 'Name: value'")?;
                    Ok((name.trim().to_owned(), value.trim().to_owned()))
                });
                Upstream::url(url, &headers.collect::<Result<Vec<_>>>()?)?
            }
            (None, None) if self.command.is_empty() => bail!("name a server: -- CMD, --url or --config"),
            (None, None) => Upstream::command(self.command, Vec::new(), None)?,
        };
        Ok(vec![("server".to_owned(), upstream)])
    }
}

impl Serve {
    pub fn run(self) -> Result<ExitCode> {
        let Ok([(_, upstream)]) = <[_; 1]>::try_from(self.server.resolve()?) else {
            bail!("a certificate is for one server: give --server once");
        };
        files::read_credentials(&self.credentials)?;
        let key = files::read_key(&self.key.unwrap_or_else(|| self.credentials.with_file_name("key.json")))?;
        let mut options = serve::Options::new(upstream, self.credentials, key);
        options.clients = Some(self.clients).filter(|clients| !clients.is_empty());
        options.allow_unsigned = self.allow_unsigned;
        options.max_clients = self.max_clients.map_or(options.max_clients, usize::from);
        run(async {
            let stop = signalled()?;
            let Some(port) = self.port else { return Ok(serve::stdio(options, stdin(), stdout(), stop).await?) };
            let listener = http::listen(port).await.with_context(|| format!("cannot listen on 127.0.0.1:{port}"))?;
            let ready = format!("listening on http://{}{}", listener.local_addr()?, serve::HTTP_PATH);
            Ok(serve::http(options, listener, || output::note(&ready), stop).await?)
        })
    }
}

impl Connect {
    pub fn run(self) -> Result<ExitCode> {
        let places = self.servers.resolve()?.into_iter();
        let mut servers: Vec<_> =
            places.map(|(name, upstream)| connect::Server { name, upstream, server_id: None }).collect();
        for expectation in &self.server_id {
            let (server, id) = match (expectation.rsplit_once('='), &mut servers[..]) {
                (None, [only]) => (only, expectation.as_str()),
                (None, _) => bail!("with several servers, --server-id needs the form NAME=ID"),
                (Some((name, id)), all) => {
                    let server = all.iter_mut().find(|server| server.name == name);
                    (server.with_context(|| format!("--server-id: there is no server {name}"))?, id)
                }
            };
            server.server_id = Some(id.parse::<Name>().context("--server-id")?);
        }
        let mut integrity = connect::Integrity::default();
        (integrity.screen, integrity.approvals) = (self.screen, self.publisher.is_none());
        if let Some(path) = &self.lock {
            integrity.lock = Some((pinned(path, self.publisher, &servers)?, mcpassay_spec::schema::misfit));
        }
        let mut options =
            connect::Options::new(servers, self.profile, files::read_roots(&self.roots)?, self.pins.open()?);
        (options.mode, options.isolation, options.revocations) = (self.mode, self.isolation, self.revocations);
        options.integrity = integrity;
        options.client_key = self.key.as_deref().map(files::read_key).transpose()?;
        options.ask = match self.ask {
            Ask::Auto => connect::Ask::Auto,
            Ask::Elicitation => connect::Ask::Elicitation,
            Ask::Terminal => connect::Ask::Terminal,
            Ask::Nobody => connect::Ask::Nobody,
        };
        run(async { Ok(connect::stdio(options, stdin(), stdout(), signalled()?).await?) })
    }
}

/// The pins of each server, from a lock file whose signature is in order.
fn pinned(path: &Path, publisher: Option<Bytes<32>>, servers: &[connect::Server]) -> Result<Vec<Pinned>> {
    let (lock, file) = (crate::commands::tools::read_lock(path)?, path.display());
    match (lock.signed(), publisher) {
        (Signed::Broken, _) => bail!("{file} was changed after it was signed"),
        (signed, Some(key)) if signed != Signed::By(key) => bail!("{file} is not signed with the publisher's key"),
        _ => {}
    }
    let of = |server: &connect::Server| {
        let pins = lock.server(&server.name, servers.len() == 1).cloned();
        pins.with_context(|| format!("{file} has no server named {}: pin it, or name it with --config", server.name))
    };
    servers.iter().map(of).collect()
}

fn run(proxy: impl Future<Output = Result<()>>) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ended = runtime.block_on(proxy);
    // A read of standard input cannot be cancelled, so an orderly shutdown could wait for ever.
    runtime.shutdown_background();
    ended.map(|()| ExitCode::SUCCESS)
}

fn signalled() -> Result<impl Future<Output = ()>> {
    let [mut interrupt, mut terminate, mut hangup] =
        [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?];
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {}, _ = hangup.recv() => {} }
    })
}
