//! Starts the client once for each scenario: few at a time while they work, and many while they wait.

mod controls;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::try_join_all;
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::provocation::Routine;
use mcpassay_spec::transcript::Endpoint;
use mcpassay_spec::{Feature, PeerInfo, Revision, Transport};
use tokio::sync::Semaphore;

use super::run::ClientRun;
use super::script::Script;
use super::survey::Negotiation;
use super::{Approach, scenarios, survey};
use crate::net::listener::Address;
use crate::net::process::Process;
use crate::run::confirm::{Replay, confirm};
use crate::run::judge::Judge;
use crate::run::{Jobs, Options};
use crate::target::PORT;
use crate::{Error, Program};

const URL: &str = "{url}";
const SERVER: &str = "{server}";
/// The most clients that are alive at once.
pub(super) const JOBS: usize = 24;
/// What the official conformance suite tells a client. Under this scenario its adapters list tools and call one.
pub const SCENARIO_VARIABLE: (&str, &str) = ("MCP_CONFORMANCE_SCENARIO", "tools_call");
const VERSION_VARIABLE: &str = "MCP_CONFORMANCE_PROTOCOL_VERSION";

pub(super) struct Schedule<'a, 't, 'j> {
    program: Program,
    approach: &'a Approach,
    options: &'a Options,
    judge: &'a RefCell<Judge<'t>>,
    jobs: &'a Jobs<'j>,
    processors: Semaphore,
    large_permit: Arc<Semaphore>,
    /// What the last client that never connected wrote, and how it ended.
    excuse: RefCell<String>,
    /// Whether the runs that show the client's routine count as evidence.
    judges_survey: bool,
    /// The controls that have been played, in case one shows a failure.
    controls: RefCell<BTreeMap<(Revision, String), Script>>,
}

/// What was said in one run, and the end of what the client wrote.
pub(super) struct RunOutput {
    pub conversation: Conversation,
    output: String,
}

impl<'a, 't, 'j> Schedule<'a, 't, 'j> {
    pub fn new(
        program: &Program,
        approach: &'a Approach,
        options: &'a Options,
        judge: &'a RefCell<Judge<'t>>,
        jobs: &'a Jobs<'j>,
    ) -> Result<Self, Error> {
        let mut program = program.clone();
        let has = |placeholder| program.names(placeholder);
        let (on_stdio, names_http, names_stdio) =
            (approach.transport == Transport::Stdio, has(URL) || has(PORT), has(SERVER));
        if on_stdio && names_http {
            return Err(Error::new("{url} and {port} stand for an HTTP server: on stdio, use {server}"));
        } else if !on_stdio && names_stdio {
            return Err(Error::new("{server} stands for a stdio server: add --transport stdio, or use {url}"));
        } else if !names_http && !names_stdio {
            program.command.push(URL.into());
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let processors = Semaphore::new(cores + 1);
        let (large_permit, excuse) = (Arc::new(Semaphore::new(1)), RefCell::default());
        Ok(Self {
            program,
            approach,
            options,
            judge,
            jobs,
            processors,
            large_permit,
            excuse,
            judges_survey: true,
            controls: RefCell::default(),
        })
    }

    pub fn only_learning(self) -> Self {
        Self { judges_survey: false, ..self }
    }

    fn judge(&self, peer: &PeerInfo, played: &RunOutput, order: usize) {
        self.judge.borrow_mut().judge_with_stderr(peer, &played.conversation, &played.output, order);
    }

    fn judge_control(&self, peer: &PeerInfo, script: &Script, played: &RunOutput) {
        if self.judges_survey {
            self.controls.borrow_mut().entry((peer.revision, script.name.clone())).or_insert_with(|| script.clone());
            self.judge(peer, played, usize::from(script.name != scenarios::CLEAN));
        }
    }

    pub async fn play_all(&self) -> Result<(), Error> {
        // The clean run is compared with nothing.
        let needs_controls = self.options.scenario.as_deref() != Some(scenarios::CLEAN);
        let mut peers = if needs_controls { self.peers().await? } else { self.survey().await? };
        let opened = peers.iter_mut().filter(|peer| needs_controls && !peer.routine.opening.is_empty());
        try_join_all(opened.map(|peer| self.learn_more(peer))).await?;
        let mut chosen = scenarios::chosen(&peers, self.options)?;
        chosen.retain(|(peer, script)| self.options.is_dealt(peer.revision, &script.name));
        let missed = self
            .jobs
            .all(chosen.iter().enumerate(), async |(index, (peer, script))| {
                let played = self.play(peer.revision, script, Some(&peer.routine)).await?;
                self.judge(peer, &played, index + 2);
                if played.conversation.events.len() <= 2 && !self.jobs.is_interrupted() {
                    self.judge
                        .borrow_mut()
                        .tally
                        .cut_short("in some scenarios the client never connected: try --jobs 1");
                }
                Ok(script.unreached(&played.conversation))
            })
            .await?;
        self.tell_limits(&peers, missed.into_iter().sum());
        let replay = async |peer: &PeerInfo, name: &str| {
            let job = chosen.iter().find(|(its, script)| its.revision == peer.revision && script.name == name);
            let control = self.controls.borrow().get(&(peer.revision, name.into())).cloned();
            let played = self.play_for(peer, job.map(|(_, script)| script).or(control.as_ref())?).await.ok()?;
            (!self.jobs.is_interrupted()).then_some(Replay {
                conversation: played.conversation,
                stderr: played.output,
                is_partial: false,
                crashed_late: false,
            })
        };
        confirm(self.judge, self.options, replay).await;
        Ok(())
    }

    fn tell_limits(&self, peers: &[PeerInfo], unreached: usize) {
        let (mut judge, left_out) = (self.judge.borrow_mut(), scenarios::left_out(peers));
        if unreached > 0 && !self.jobs.is_interrupted() {
            judge.tally.note(&format!(
                "the client stopped before {unreached} of the hostile answers that share a start with others"
            ));
        }
        if left_out > 0 && self.options.scenario.is_none() {
            judge.tally.limit(&format!(
                "{left_out} scenarios of older revisions that repeat others in new places: one --revision plays all"
            ));
        }
    }

    /// What is known of the client under each revision that it speaks.
    async fn survey(&self) -> Result<Vec<PeerInfo>, Error> {
        let transport = self.approach.transport;
        let revisions = Revision::ALL.into_iter().filter(|&it| transport.carries(it) && self.options.tests(it));
        let revisions: Vec<Revision> = revisions.collect();
        let clean = Script::new(scenarios::CLEAN);
        let runs =
            try_join_all(revisions.iter().map(|&revision| self.jobs.one(self.play(revision, &clean, None)))).await?;
        if revisions.is_empty() {
            return Err(Error::new("HTTP+SSE carries only the revisions that have a handshake"));
        } else if runs.iter().all(|played| played.conversation.frames.is_empty()) && !self.jobs.is_interrupted() {
            return Err(Error::new(format!(
                "the client sent our {} server no message{}",
                transport.name(),
                self.excuse.borrow()
            )));
        }
        let met: Vec<_> = revisions
            .iter()
            .zip(&runs)
            .map(|(&it, played)| (it, played, survey::negotiation(&played.conversation, it)))
            .collect();
        let spoken = self.spoken(&met).await?;
        let mut peers = Vec::new();
        for (revision, played, _) in met.into_iter().rev().filter(|(revision, ..)| spoken.contains(revision)) {
            let (mut peer, introduction) = survey::peer(&played.conversation, revision, transport, false);
            peer.spoken.clone_from(&spoken);
            self.judge.borrow_mut().meet(&peer, &introduction);
            self.judge_control(&peer, &clean, played);
            peers.push(peer);
        }
        if peers.is_empty() && !self.jobs.is_interrupted() {
            self.judge.borrow_mut().tally.cut_short("the client speaks none of the revisions that were tried");
        }
        Ok(peers)
    }

    async fn spoken(&self, met: &[(Revision, &RunOutput, Negotiation)]) -> Result<Vec<Revision>, Error> {
        let those = |wanted: Negotiation| {
            met.iter().filter(move |(.., negotiation)| *negotiation == wanted).map(|(it, ..)| *it)
        };
        let mut spoken: Vec<Revision> = those(Negotiation::Chose).collect();
        let mut agreed: Vec<Revision> = those(Negotiation::Agreed).collect();
        if let (Some(&newest), true) = (agreed.last(), self.options.revisions.is_empty()) {
            agreed.retain(|&it| self.approach.transport != Transport::Http || it.has(Feature::StreamableHttp));
            // A client that carries on with any version has not agreed to one.
            if survey::carries_on(
                &self.jobs.one(self.play(newest, &scenarios::unknown_version(), None)).await?.conversation,
            ) {
                agreed.retain(|&revision| revision == newest && spoken.is_empty());
            }
        }
        spoken.extend(agreed);
        spoken.extend(those(Negotiation::Unclear).next_back().filter(|_| spoken.is_empty()));
        spoken.sort();
        Ok(spoken)
    }

    pub async fn play_for(&self, peer: &PeerInfo, script: &Script) -> Result<RunOutput, Error> {
        self.jobs.one(self.play(peer.revision, script, Some(&peer.routine))).await
    }

    async fn play(&self, revision: Revision, script: &Script, routine: Option<&Routine>) -> Result<RunOutput, Error> {
        let processor = self.processors.acquire().await.ok();
        let transport = self.approach.transport;
        if self.jobs.is_interrupted() {
            return Ok(RunOutput {
                conversation: Conversation::new(mcpassay_spec::Role::Server, transport),
                output: String::new(),
            });
        }
        let address = Address::bind(Endpoint::MCP, transport, 0, &self.approach.relay)?;
        let told = address.for_client();
        let mut program = self.program.filled(URL, &told).filled(SERVER, &told).filled(PORT, &address.port.to_string());
        let (variable, scenario) = SCENARIO_VARIABLE;
        program.env.extend(std::env::var_os(variable).is_none().then(|| (variable.into(), scenario.into())));
        program.env.push((VERSION_VARIABLE.into(), revision.name().into()));
        // The input stays open, since a client that reads it may take its end for the order to stop.
        let (mut process, _input, output) = Process::start(&program)?;
        process.keep_tail_of(output);
        let (timeout, large_permit, jobs) = (self.options.timeout, self.large_permit.clone(), self.jobs);
        let revision = Some(revision);
        let run = ClientRun {
            address: &address,
            transport,
            revision,
            script,
            routine,
            timeout,
            process: Some(&process),
            processor,
            large_permit,
            jobs,
        };
        let (conversation, _) = run.play().await;
        let output = process.final_output().await;
        if conversation.frames.is_empty() {
            let end =
                process.status().map_or_else(|| "it was still running".into(), |status| format!("it ended ({status})"));
            let tail = Some(&output).filter(|tail| !tail.is_empty()).map(|tail| format!(", having written:\n{tail}"));
            self.excuse.replace(format!(": {end}{}", tail.unwrap_or_default()));
        }
        process.stop().await;
        Ok(RunOutput { conversation, output })
    }
}
