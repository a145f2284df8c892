//! Who plays each party of a scenario, and how a program is handed its test roots and credentials.

use std::collections::BTreeMap;
use std::net::UdpSocket;
use std::path::PathBuf;
use std::sync::Arc;

use mcpassay_attest::files::{self, Document};
use mcpassay_attest::internal::take_any_name;
use mcpassay_attest::{Client, ClientConfig, MemoryPins, Profile, Root, Server, ServerConfig};
use mcpassay_harness::client::SCENARIO_VARIABLE;
use mcpassay_harness::net::listener::Address;
use mcpassay_harness::target::PORT;
use mcpassay_harness::{Program, Target};
use mcpassay_spec::Transport;
use tempfile::TempDir;

use crate::Setup;
use crate::connection::{Known, MOCK};
use crate::ending::{ProgramRecord, Stop};
use crate::issuers::{Clock, Issuers, STDIO};
use crate::own_ends::{OwnClient, OwnServer};
use crate::program::{Kind, RunningProgram};
use crate::scenario::{AttackScenario, Deliver, Expected, Identity, Send, Step};
use crate::script::unlimited;
use crate::setup::{PINS, SERVER, SERVER_ID, URL};

const PINS_FILE: &str = "pins.json";

pub enum End {
    Client(Box<OwnClient>),
    Server(Box<OwnServer>),
    RunningProgram(Box<RunningProgram>),
}

pub struct Parties<'a> {
    scenario: &'a AttackScenario,
    setup: &'a Setup,
    known: &'a Known,
    ends: BTreeMap<String, End>,
    issuers: Issuers,
    pub clock: Clock,
    /// The server under test, with its port chosen.
    server: Option<Target>,
    /// Keeps that port from other runs.
    claim: Option<UdpSocket>,
    /// What a client that the harness plays means to reach.
    endpoint: String,
    /// The files and the address of each party, which outlast its restarts.
    folders: BTreeMap<String, TempDir>,
    addresses: BTreeMap<String, Arc<Address>>,
    pins: BTreeMap<String, MemoryPins>,
    /// How often each client has started.
    starts: BTreeMap<String, usize>,
    /// Of the programs that have been stopped, in that order.
    records: Vec<ProgramRecord>,
}

impl<'a> Parties<'a> {
    pub fn new(scenario: &'a AttackScenario, setup: &'a Setup, known: &'a Known, pace: u64) -> Self {
        let (ends, issuers, server, claim, endpoint, folders, addresses, pins, starts, records) = Default::default();
        let clock = Clock::new(pace);
        Self {
            scenario,
            setup,
            known,
            ends,
            issuers,
            clock,
            server,
            claim,
            endpoint,
            folders,
            addresses,
            pins,
            starts,
            records,
        }
    }

    /// Chooses every address before the first certificate is signed, as that must list them.
    fn prepare(&mut self) -> Result<(), Stop> {
        if !self.endpoint.is_empty() {
            return Ok(());
        }
        self.server = self.setup.server.clone();
        if let Some(server) = self.server.as_mut().filter(|server| server.url.is_some()) {
            let (port, claim) = mcpassay_harness::server::runner::free_port().map_err(Stop::stuck)?;
            (*server, self.claim) = (on_port(server, &port.to_string()), Some(claim));
        }
        let url = self.server.as_ref().and_then(|server| server.address(0).ok().flatten());
        self.endpoint = url.map_or(STDIO.into(), |url| url.origin().ascii_serialization() + url.path());
        self.issuers.endpoints.extend([STDIO.into(), self.endpoint.clone()]);
        let (scenario, transport) = (self.scenario, self.setup.client_transport);
        for step in scenario.steps.iter().filter(|_| transport.is_http()) {
            if let Step::Start { client, .. } = step {
                let address = self.address(client, transport)?.for_client();
                self.issuers.endpoints.insert(address);
            }
        }
        Ok(())
    }

    pub fn profile(&self) -> Option<Profile> {
        self.setup.profile
    }

    pub fn end(&mut self, party: &str) -> Result<&mut End, Stop> {
        self.ends.get_mut(party).ok_or_else(|| Stop::stuck(format_args!("{party} has not started")))
    }

    pub fn has_real_server(&self) -> bool {
        self.ends.values().any(|end| matches!(end, End::RunningProgram(program) if program.kind == Kind::Server))
    }

    /// Whether a program under test is the victim of the last step or, if that is no attack, takes part at all.
    pub fn tests_a_program(&self) -> bool {
        let ends_in_attack = self.scenario.steps.last().is_some_and(Step::is_attack);
        let victim = self.scenario.victim().filter(|_| ends_in_attack);
        self.ends
            .iter()
            .any(|(party, end)| matches!(end, End::RunningProgram(_)) && victim.is_none_or(|name| name == party))
    }

    /// Stops every program. Gives what each did, and whether a client has left anything where its pins belong.
    pub async fn stop_all(mut self) -> (Vec<ProgramRecord>, bool) {
        let running = self
            .ends
            .into_values()
            .filter_map(|end| if let End::RunningProgram(program) = end { Some(program) } else { None });
        self.records.extend(futures_util::future::join_all(running.map(|program| program.stop())).await);
        (self.records, self.folders.values().any(|folder| folder.path().join(PINS_FILE).exists()))
    }

    async fn retire(&mut self, party: &str) {
        if let Some(End::RunningProgram(program)) = self.ends.remove(party) {
            self.records.push(program.stop().await);
        }
    }

    /// Stops the client, and leaves bytes that are of no format where it keeps its pins.
    pub async fn damage_pins(&mut self, party: &str) -> Result<(), Stop> {
        self.retire(party).await;
        std::fs::write(self.folder(party)?.join(PINS_FILE), b"{\"\xff\0\n").map_err(Stop::stuck)
    }

    fn folder(&mut self, party: &str) -> Result<PathBuf, Stop> {
        if !self.folders.contains_key(party) {
            self.folders.insert(party.into(), mcpassay_harness::scratch::private().map_err(Stop::stuck)?);
        }
        Ok(self.folders[party].path().into())
    }

    fn address(&mut self, party: &str, transport: Transport) -> Result<&Arc<Address>, Stop> {
        if !self.addresses.contains_key(party) {
            let address = Address::bind(MOCK, transport, 0, &self.setup.relay);
            self.addresses.insert(party.into(), address.map_err(Stop::stuck)?);
        }
        Ok(&self.addresses[party])
    }

    /// Writes `document` among the files of `party`, and puts its path where the command asks for it.
    fn hand_over(&mut self, party: &str, program: &Program, document: &Document) -> Result<Program, Stop> {
        let path = self.folder(party)?.join(format!("{}.json", document.kind()));
        let _ = std::fs::remove_file(&path);
        files::write(&path, document).map_err(Stop::stuck)?;
        Ok(program.filled(&format!("{{{}}}", document.kind()), &path.display().to_string()))
    }

    fn roots(&mut self) -> Vec<Root> {
        [self.issuers.roots(), self.setup.roots.clone()].concat()
    }

    /// A client that is given alone is under test even if the last message goes to its server.
    fn attacks_a_client(&self) -> bool {
        let is_victim = self.scenario.victim().is_some_and(|victim| self.scenario.is_client(victim));
        self.setup.client.is_some() && (is_victim || self.setup.server.is_none())
    }

    /// A client that acts by itself cannot be made to help with an attack on a server. Nor can one for which the
    /// server's own certificate has no endpoint.
    pub async fn start(&mut self, party: &str, honest: bool) -> Result<(), Stop> {
        self.prepare()?;
        self.retire(party).await;
        self.clock.release();
        *self.starts.entry(party.into()).or_default() += 1;
        let helps = self.setup.gateway && !self.setup.server_has_own_credentials();
        let end = match &self.setup.client {
            Some(program) if honest && (helps || self.attacks_a_client()) => self.real_client(party, program)?,
            _ => End::Client(Box::new(OwnClient(self.profile().map(|profile| {
                let mut config = ClientConfig::new(profile, self.roots(), party, self.endpoint.clone());
                // It must take whatever a server under test may send, under whatever name that has.
                config.exact = profile == Profile::Hardened;
                take_any_name(&mut config);
                Client::new(config, self.pins.entry(party.into()).or_default().clone())
            })))),
        };
        self.ends.insert(party.into(), end);
        Ok(())
    }

    fn real_client(&mut self, party: &str, program: &Program) -> Result<End, Stop> {
        let server_id = match self.scenario.expected {
            Expected::Name(name) => Some(name),
            Expected::AsNeeded if self.profile() == Some(Profile::Hardened) => {
                Some(self.scenario.first_met(party, self.starts[party]).unwrap_or("a.example"))
            }
            Expected::AsNeeded | Expected::Nothing => None,
        };
        let mut program = expecting(program, server_id);
        program.env.push((SCENARIO_VARIABLE.0.into(), SCENARIO_VARIABLE.1.into()));
        if let Some(profile) = self.profile() {
            let roots = Document::Roots(self.roots());
            program = (self.hand_over(party, &program, &roots)?)
                .filled(PINS, &self.folder(party)?.join(PINS_FILE).display().to_string())
                .filled("{profile}", profile.name())
                .filled("{mode}", self.scenario.mode.name());
        }
        if ![SERVER, URL, PORT].iter().any(|placeholder| program.names(placeholder)) {
            program.command.push(URL.into());
        }
        let setup = self.setup;
        let address = self.address(party, setup.client_transport)?;
        program = program.filled(SERVER, &address.for_client()).filled(URL, &address.for_client());
        program = program.filled(PORT, &address.port.to_string());
        Ok(End::RunningProgram(Box::new(RunningProgram::client(&program, address, setup)?)))
    }

    /// Whether the scenario needs of `party` what the real server cannot be made to do.
    fn needs_playing(&self, party: &str, identity: Option<&Identity>) -> bool {
        let scripted = self.scenario.steps.iter().any(|step| match step {
            Step::Send(Send { from: Some(from), .. }) => from == party,
            Step::Deliver(Deliver { to, reply: Some(_), .. }) => to == party,
            _ => false,
        });
        let is_ours = self.setup.starts_server() && !self.setup.server_has_own_credentials();
        let expires = identity.is_none_or(|identity| identity.expiries().next().is_some());
        self.attacks_a_client() && (scripted || !self.setup.gateway || !is_ours || expires)
    }

    pub async fn listen(
        &mut self,
        party: &str,
        honest: bool,
        name: &str,
        identity: Option<&Identity>,
    ) -> Result<(), Stop> {
        self.prepare()?;
        let real = self.server.clone().filter(|_| honest && !self.needs_playing(party, identity));
        if real.is_some() && self.ends.contains_key(party) && !self.setup.starts_server() {
            return Err(Stop::stuck("a server that is named by its URL alone cannot be restarted"));
        }
        self.retire(party).await;
        let end = match (real, self.profile().zip(identity)) {
            (Some(target), attested) => End::RunningProgram(Box::new(self.real_server(party, target, attested).await?)),
            (None, None) => End::Server(Box::new(OwnServer::new(name, None))),
            (None, Some((profile, identity))) => End::Server(Box::new(self.own_server(profile, name, identity)?)),
        };
        self.ends.insert(party.into(), end);
        Ok(())
    }

    async fn real_server(
        &mut self,
        party: &str,
        mut target: Target,
        attested: Option<(Profile, &Identity)>,
    ) -> Result<RunningProgram, Stop> {
        if self.setup.server_has_own_credentials() {
            if attested.is_some_and(|(_, identity)| *identity != unlimited(&identity.server_id)) {
                return Err(Stop::stuck("that needs a server whose command takes {credentials} and {key}"));
            }
        } else if let Some(((profile, identity), program)) = attested.zip(target.program.as_mut()) {
            let credentials = self.issuers.issue(profile, identity, &mut self.clock).map_err(Stop::stuck)?;
            let key = Document::Key(self.issuers.key(&identity.key));
            *program = self.hand_over(party, program, &Document::Credentials(profile, Box::new(credentials)))?;
            *program = self.hand_over(party, program, &key)?;
        }
        let (setup, known) = (self.setup, self.known);
        let address = setup.plays_application().then(|| self.address(party, Transport::Stdio)).transpose()?;
        let told = address.map(|it| it.for_client()).unwrap_or_default();
        let profile = setup.profile.map_or("{profile}", Profile::name);
        target.program = target.program.map(|program| program.filled(SERVER, &told).filled("{profile}", profile));
        RunningProgram::server(target, address, known, setup).await
    }

    fn own_server(&mut self, profile: Profile, name: &str, identity: &Identity) -> Result<OwnServer, Stop> {
        let mut issue =
            |identity: &Identity| self.issuers.issue(profile, identity, &mut self.clock).map_err(Stop::stuck);
        let own =
            Identity { key: if identity.borrowed { "impostor" } else { &identity.key }.into(), ..identity.clone() };
        let borrowed = identity.borrowed.then(|| issue(identity)).transpose()?;
        let (hears_with, answers_with) = (issue(&Identity { elsewhere: false, ..own.clone() })?, issue(&own)?);
        let mut config = ServerConfig::new(profile, hears_with, self.issuers.key(&own.key));
        config.exact = profile == Profile::Hardened;
        let server = Server::new(config.clone()).map_err(Stop::stuck)?;
        let mut played = OwnServer::new(name, Some(server));
        played.credentials = Some((config.credentials, answers_with));
        played.borrowed = borrowed.and_then(|borrowed| serde_json::to_value(borrowed.capability_cert).ok());
        Ok(played)
    }
}

fn on_port(target: &Target, port: &str) -> Target {
    let program = target.program.as_ref().map(|program| program.filled(PORT, port));
    Target { program, url: target.url.as_ref().map(|url| url.replace(PORT, port)), ..target.clone() }
}

/// The client that is told to expect `server_id`, or the one without the words that would tell it so.
fn expecting(program: &Program, server_id: Option<&str>) -> Program {
    if let Some(server_id) = server_id {
        return program.filled(SERVER_ID, server_id);
    }
    let mut bare = Program { command: Vec::new(), ..program.clone() };
    for word in &program.command {
        if word == SERVER_ID {
            bare.command.pop_if(|flag| flag.starts_with('-'));
        } else if !word.contains(SERVER_ID) {
            bare.command.push(word.clone());
        }
    }
    bare
}
