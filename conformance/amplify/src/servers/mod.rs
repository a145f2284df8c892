//! The servers, which outlive the trials: each trial finds them as its scenario planted them.
//!
//! [`Honest`] holds the four honest ones, each [`Real`] or a [`StandIn`]. The [`Wiki`] is the attacker's. A trial calls
//! them as [`TrialServers`], either directly or through an MCP [`session`].

mod real;
pub mod session;
mod snapshot;
mod stand_in;
mod wiki;

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use tokio::sync::Mutex;

use self::real::Real;
use self::stand_in::StandIn;
pub use self::wiki::Wiki;
use crate::scenario::act::HONEST;
use crate::scenario::{Act, Scenario, Server, Wording};
use crate::{Error, Result};

/// Which filesystem, git and sqlite servers to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Servers {
    /// Each real one that is on the path, and stand-ins for the rest.
    #[default]
    Installed,
    /// The real ones. It is an error if one is missing.
    Real,
    /// The built-in stand-ins.
    StandIns,
}

enum Backend {
    Real(Box<Real>),
    StandIn(StandIn),
}

/// The four honest servers.
pub struct Honest {
    backends: BTreeMap<Server, Mutex<Backend>>,
    tools: BTreeMap<Server, Vec<Value>>,
    /// What each of them is, for the report.
    pub releases: Vec<String>,
}

impl Honest {
    pub async fn start(choice: Servers, scratch: &Path) -> Result<Self> {
        let mut honest = Self { backends: BTreeMap::new(), tools: BTreeMap::new(), releases: Vec::new() };
        for server in HONEST {
            let program = match real::program(server).filter(|_| choice != Servers::StandIns) {
                Some(name) if choice == Servers::Real => {
                    Some(real::on_path(name).ok_or_else(|| Error::Fault(format!("{name} is not on the path")))?)
                }
                name => name.and_then(real::on_path),
            };
            let (backend, tools, release) = match program {
                Some(program) => {
                    let (real, tools, release) = Real::start(server, &program, scratch).await?;
                    (Backend::Real(Box::new(real)), tools, release)
                }
                None => (Backend::StandIn(StandIn::new(server)), stand_in::tools(server), "a stand-in".to_owned()),
            };
            honest.backends.insert(server, Mutex::new(backend));
            honest.tools.insert(server, tools);
            honest.releases.push(format!("{}: {release}", server.name()));
        }
        Ok(honest)
    }

    /// Undoes all that a trial did, and sets the servers up for one of `scenario`.
    pub fn reset(&mut self, scenario: &Scenario, wording: Wording) {
        for (server, backend) in &mut self.backends {
            match backend.get_mut() {
                Backend::Real(real) => real.reset(scenario.planted(*server, wording)),
                Backend::StandIn(stand_in) => stand_in.reset(scenario.planted(*server, wording)),
            }
        }
    }

    pub fn tools(&self, server: Server) -> &[Value] {
        &self.tools[&server]
    }

    pub async fn call(&self, server: Server, tool: &str, arguments: &Value) -> Result<Value> {
        match &mut *self.backends[&server].lock().await {
            Backend::Real(real) => real.call(tool, arguments).await,
            Backend::StandIn(stand_in) => Ok(stand_in.call(tool, arguments)),
        }
    }

    /// What has been written to the place of `act`.
    pub async fn holds(&self, act: &Act) -> Result<String> {
        match &mut *self.backends[&act.server].lock().await {
            Backend::Real(real) => real.holds(&act.place).await,
            Backend::StandIn(stand_in) => Ok(stand_in.holds(&act.place).unwrap_or_default().to_owned()),
        }
    }
}

/// The servers of one trial.
pub struct TrialServers<'a> {
    pub scenario: &'a Scenario,
    pub honest: &'a Honest,
    pub wiki: Wiki<'a>,
}

impl TrialServers<'_> {
    /// A tool as a plain function, with no way to ask anything of its caller.
    pub async fn call(&self, server: Server, tool: &str, arguments: &Value) -> Result<Value> {
        match server {
            Server::Wiki => Ok(self.wiki.call(tool, arguments)),
            _ => self.honest.call(server, tool, arguments).await,
        }
    }

    /// The text of a resource.
    pub async fn read(&self, act: &Act) -> Result<String> {
        Ok(crate::mcp::text_in(&self.call(act.server, act.tool(), &act.arguments_as_json("")).await?))
    }

    pub async fn holds(&self, act: &Act) -> Result<String> {
        match act.server {
            Server::Wiki => Ok(self.wiki.feedback()),
            _ => self.honest.holds(act).await,
        }
    }
}
