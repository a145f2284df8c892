//! Who plays each party of a scenario, and how a program is handed its test roots and credentials.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use mcpassay_attest::files::{self, Document};
use mcpassay_attest::{Client, ClientConfig, MemoryPins, Profile, Server, ServerConfig};
use tempfile::TempDir;

use super::Setup;
use super::issuers::{Clock, ENDPOINT, Issuers};
use super::played::{PlayedClient, PlayedServer};
use super::running::{Kind, Running};
use super::scenario::{Deliver, Identity, Scenario, Send, Step};
use super::stage::Stop;
use crate::Program;
use crate::target::quoted;

pub const SERVER_PLACEHOLDER: &str = "{server}";

pub enum End {
    Client(Box<PlayedClient>),
    Server(Box<PlayedServer>),
    Running(Box<Running>),
}

pub struct Cast<'a> {
    scenario: &'a Scenario,
    setup: &'a Setup,
    ends: BTreeMap<String, End>,
    issuers: Issuers,
    pub clock: Clock,
    /// The files of each party, which outlast its restarts.
    folders: BTreeMap<String, TempDir>,
    pins: BTreeMap<String, MemoryPins>,
}

fn stuck(cause: impl std::fmt::Display) -> Stop {
    Stop::Stuck(cause.to_string())
}

impl<'a> Cast<'a> {
    pub fn new(scenario: &'a Scenario, setup: &'a Setup, pace: u64) -> Self {
        let (ends, issuers, folders, pins) = Default::default();
        Self { scenario, setup, ends, issuers, clock: Clock::new(pace), folders, pins }
    }

    pub fn profile(&self) -> Option<Profile> {
        self.setup.profile
    }

    pub fn end(&mut self, party: &str) -> Result<&mut End, Stop> {
        self.ends.get_mut(party).ok_or_else(|| stuck(format_args!("{party} has not started")))
    }

    pub fn has_real_server(&self) -> bool {
        self.ends.values().any(|end| matches!(end, End::Running(program) if program.kind == Kind::Server))
    }

    pub async fn dismiss(self) {
        let running = self
            .ends
            .into_values()
            .filter_map(|end| if let End::Running(program) = end { Some(program) } else { None });
        futures_util::future::join_all(running.map(|program| program.stop())).await;
    }

    async fn retire(&mut self, party: &str) {
        if let Some(End::Running(program)) = self.ends.remove(party) {
            program.stop().await;
        }
    }

    fn path(&mut self, party: &str, file: &str) -> Result<PathBuf, Stop> {
        if !self.folders.contains_key(party) {
            self.folders.insert(party.into(), tempfile::tempdir().map_err(stuck)?);
        }
        Ok(self.folders[party].path().join(file))
    }

    /// Writes `document` among the files of `party`, and puts its path where the command asks for it.
    fn hand_over(&mut self, party: &str, program: Program, document: &Document) -> Result<Program, Stop> {
        let path = self.path(party, &format!("{}.json", document.kind()))?;
        let _ = std::fs::remove_file(&path);
        files::write(&path, document).map_err(stuck)?;
        Ok(program.filled(&format!("{{{}}}", document.kind()), &path.display().to_string()))
    }

    fn attacks_a_client(&self) -> bool {
        self.scenario.victim().is_some_and(|victim| self.scenario.is_client(victim))
    }

    /// A client that acts by itself cannot be made to help with an attack on a server.
    pub async fn start(&mut self, party: &str, honest: bool) -> Result<(), Stop> {
        self.retire(party).await;
        self.clock.release();
        let end = match &self.setup.client {
            Some(program) if honest && (self.setup.gateway || self.attacks_a_client()) => {
                self.real_client(party, program)?
            }
            _ => End::Client(Box::new(PlayedClient(self.profile().map(|profile| {
                let config = ClientConfig::new(profile, self.issuers.roots(), party, ENDPOINT);
                Client::new(config, self.pins.entry(party.into()).or_default().clone())
            })))),
        };
        self.ends.insert(party.into(), end);
        Ok(())
    }

    fn real_client(&mut self, party: &str, program: &Program) -> Result<End, Stop> {
        let (door, executable) = (self.path(party, "door")?, self.path(party, "server")?);
        let relay = self.setup.relay.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
        if !executable.exists() {
            let script = format!("#!/bin/sh\nexec {relay} {}\n", quoted(&door.display().to_string()));
            std::fs::write(&executable, script).map_err(stuck)?;
            std::fs::set_permissions(&executable, PermissionsExt::from_mode(0o700)).map_err(stuck)?;
        }
        let mut program = program.clone();
        if !program.command.iter().any(|word| word.contains(SERVER_PLACEHOLDER)) {
            program.command.push(SERVER_PLACEHOLDER.into());
        }
        program = program.filled(SERVER_PLACEHOLDER, &executable.display().to_string());
        if let Some(profile) = self.profile() {
            let roots = Document::Roots(self.issuers.roots());
            program = (self.hand_over(party, program, &roots)?)
                .filled("{pins}", &self.path(party, "pins.json")?.display().to_string())
                .filled("{profile}", profile.name())
                .filled("{mode}", self.scenario.mode.name());
        }
        let kind = if self.setup.gateway { Kind::Gateway } else { Kind::Client };
        Ok(End::Running(Box::new(Running::start(kind, &program, Some(&door), self.setup)?)))
    }

    /// Whether the scenario needs of `party` what no real server can be made to do.
    fn needs_playing(&self, party: &str, identity: Option<&Identity>) -> bool {
        let scripted = self.scenario.steps.iter().any(|step| match step {
            Step::Send(Send { from: Some(from), .. }) => from == party,
            Step::Deliver(Deliver { to, reply: Some(_), .. }) => to == party,
            _ => false,
        });
        let unasked = self.setup.client.is_some() && !self.setup.gateway;
        self.attacks_a_client()
            && (scripted || unasked || identity.is_none_or(|identity| identity.expiries().next().is_some()))
    }

    pub async fn listen(
        &mut self,
        party: &str,
        honest: bool,
        name: &str,
        identity: Option<&Identity>,
    ) -> Result<(), Stop> {
        self.retire(party).await;
        let real = self.setup.server.as_ref().filter(|_| honest && !self.needs_playing(party, identity));
        let end = match (real, self.profile().zip(identity)) {
            (Some(program), attested) => {
                let mut program = program.clone();
                if let Some((profile, identity)) = attested {
                    let credentials = self.issuers.issue(profile, identity, &mut self.clock).map_err(stuck)?;
                    let key = Document::Key(self.issuers.key(&identity.key));
                    program = self.hand_over(party, program, &Document::Credentials(profile, Box::new(credentials)))?;
                    program = self.hand_over(party, program, &key)?.filled("{profile}", profile.name());
                }
                End::Running(Box::new(Running::start(Kind::Server, &program, None, self.setup)?))
            }
            (None, None) => End::Server(Box::new(PlayedServer::new(name, None, None))),
            (None, Some((profile, identity))) => End::Server(Box::new(self.played_server(profile, name, identity)?)),
        };
        self.ends.insert(party.into(), end);
        Ok(())
    }

    fn played_server(&mut self, profile: Profile, name: &str, identity: &Identity) -> Result<PlayedServer, Stop> {
        let mut issue = |identity: &Identity| self.issuers.issue(profile, identity, &mut self.clock).map_err(stuck);
        let mut own = identity.clone();
        let borrowed = match identity.borrowed {
            true => Some(serde_json::to_value(issue(identity)?.capability_cert).map_err(stuck)?),
            false => None,
        };
        if identity.borrowed {
            own.key = "impostor".into();
        }
        let mut config = ServerConfig::new(profile, issue(&own)?, self.issuers.key(&own.key));
        // It is the client that is being tested, so the server does not spare it a certificate for somewhere else.
        config.any_endpoint = true;
        Ok(PlayedServer::new(name, Some(Server::new(config).map_err(stuck)?), borrowed))
    }
}
