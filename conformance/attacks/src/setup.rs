//! The programs under test, and the placeholders in their commands.

use std::time::Duration;

use mcpassay_attest::{Profile, Root};
use mcpassay_harness::run::Tools;
use mcpassay_harness::secrets::Secrets;
use mcpassay_harness::target::PORT;
use mcpassay_harness::{Error, Program, Target};
use mcpassay_spec::{Role, Transport};

pub const SERVER: &str = "{server}";
pub const URL: &str = "{url}";
pub const PINS: &str = "{pins}";
pub const SERVER_ID: &str = "{server_id}";
const ROOTS: &str = "{roots}";
const CREDENTIALS: &str = "{credentials}";
const JOBS: usize = 4;

/// The programs under test, and how they are run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setup {
    /// The profile of AttestMCP that they speak, if any.
    pub profile: Option<Profile>,
    /// A client, which starts `{server}` or connects to `{url}`.
    pub client: Option<Program>,
    /// How the client reaches our server.
    pub client_transport: Transport,
    /// Whether the client passes on the plain MCP of its own standard streams, as `mcpassay attest connect` does.
    pub gateway: bool,
    /// A server. If its command starts `{server}`, the harness is also the plain server behind it.
    pub server: Option<Target>,
    /// The CAs of a server that has credentials of its own, and takes none from us.
    pub roots: Vec<Root>,
    /// Whether the server's URL may be other than loopback.
    pub allow_remote: bool,
    /// The server's tools that may be called.
    pub tools: Tools,
    /// How long to wait for a program.
    pub timeout: Duration,
    /// A command that joins its standard streams to the Unix socket that is named after it.
    pub relay: Vec<String>,
}

impl Setup {
    /// No programs yet.
    pub fn new(relay: Vec<String>, profile: Option<Profile>) -> Self {
        Self {
            profile,
            client: None,
            client_transport: Transport::Stdio,
            gateway: false,
            server: None,
            roots: Vec::new(),
            allow_remote: false,
            tools: Tools::ReadOnly,
            timeout: Duration::from_secs(10),
            relay,
        }
    }

    /// The transport that the command of `client` implies: HTTP if it has `{url}` or `{port}`.
    pub fn transport_of(client: &Program) -> Transport {
        if client.names(URL) || client.names(PORT) { Transport::Http } else { Transport::Stdio }
    }

    /// Names the client, on the transport that its command implies.
    pub fn set_client(&mut self, program: Program) {
        self.client_transport = Self::transport_of(&program);
        self.client = Some(program);
    }

    pub(crate) fn targets(&self) -> impl Iterator<Item = Target> {
        let client = self.client.clone().map(|program| Target { program: Some(program), ..Target::default() });
        client.into_iter().chain(self.server.clone())
    }

    pub(crate) fn secrets(&self) -> Secrets {
        Secrets::joined(&Vec::from_iter(self.targets().map(|target| Secrets::of(&target))))
    }

    /// That of the one program which is certified or fuzzed.
    pub(crate) fn role(&self) -> Role {
        if self.client.is_some() { Role::Client } else { Role::Server }
    }

    fn server_program(&self) -> Option<&Program> {
        self.server.as_ref()?.program.as_ref()
    }

    pub(crate) fn starts_server(&self) -> bool {
        self.server_program().is_some()
    }

    pub(crate) fn plays_application(&self) -> bool {
        self.server_program().is_some_and(|program| program.names(SERVER))
    }

    pub(crate) fn server_has_own_credentials(&self) -> bool {
        let takes_ours = self.server_program().is_some_and(|program| program.names(CREDENTIALS));
        self.profile.is_some() && self.server.is_some() && !takes_ours
    }

    pub(crate) fn server_url(&self) -> Option<&str> {
        self.server.as_ref()?.url.as_deref()
    }

    /// That of the server, or else of the client.
    pub(crate) fn transport(&self) -> Transport {
        match &self.server {
            Some(Target { url: Some(_), .. }) => Transport::Http,
            Some(_) => Transport::Stdio,
            None => self.client_transport,
        }
    }

    /// How many scenarios may run at once: one, if each starts a server on the same port.
    pub(crate) fn jobs(&self) -> usize {
        if self.starts_server() && self.server_url().is_some_and(|url| !url.contains(PORT)) { 1 } else { JOBS }
    }

    /// A client that is given our roots must not keep its own pins, nor choose its own mode.
    pub(crate) fn check(&self) -> Result<(), Error> {
        self.server.iter().try_for_each(|server| server.check(self.allow_remote))?;
        if self.client_transport != Transport::Stdio && self.client.iter().any(|client| client.names(SERVER)) {
            return Err(Error::new("{server} stands for a stdio server, and {url} for one over HTTP: use only one"));
        }
        if self.client_transport == Transport::Stdio && self.client.iter().any(|client| client.names(URL)) {
            return Err(Error::new("{url} stands for an HTTP server: add --transport http, or use {server}"));
        }
        for program in self.client.iter().chain(self.server_program()) {
            let attested = [ROOTS, CREDENTIALS].into_iter().find(|placeholder| program.names(placeholder));
            let needed: &[_] = match attested {
                Some(placeholder) if self.profile.is_none() => {
                    return Err(Error::new(format!("the command has {placeholder}, so name a profile with --attest")));
                }
                Some(ROOTS) if self.profile == Some(Profile::Hardened) => &[PINS, "{mode}", SERVER_ID],
                Some(ROOTS) => &[PINS, "{mode}"],
                Some(_) => &["{key}"],
                None => &[],
            };
            if let Some(missing) = needed.iter().find(|placeholder| !program.names(placeholder)) {
                return Err(Error::new(format!("the command also needs {missing}: see docs/certify-attest.md")));
            }
        }
        Ok(())
    }
}
