//! Starts the client once for each scenario: few at a time while they work, and many while they wait.

mod controls;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::try_join_all;
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::provocation::Routine;
use mcpassay_spec::{Feature, Profile, Revision, Transport};
use tokio::sync::{Semaphore, watch};

use super::run::Run;
use super::script::Script;
use super::survey::{self, Meeting};
use super::{Approach, scripts};
use crate::certify::confirm::{Replay, confirm};
use crate::certify::tally::Tally;
use crate::certify::{Options, Progress};
use crate::target::PORT;
use crate::transport::doors::Doors;
use crate::transport::process::Process;
use crate::{Error, Program};

const URL: &str = "{url}";
const SERVER: &str = "{server}";
/// The most clients that are alive at once.
pub(super) const JOBS: usize = 24;
/// What the official conformance suite tells a client. Under this scenario its adapters list tools and call one.
pub(crate) const SCENARIO_VARIABLE: (&str, &str) = ("MCP_CONFORMANCE_SCENARIO", "tools_call");
const VERSION_VARIABLE: &str = "MCP_CONFORMANCE_PROTOCOL_VERSION";

pub(super) struct Schedule<'a, 't> {
    program: Program,
    approach: &'a Approach,
    options: &'a Options,
    tally: &'a RefCell<Tally<'t>>,
    stop: watch::Receiver<bool>,
    progress: &'a dyn Fn(Progress),
    alive: Semaphore,
    processors: Semaphore,
    heavy: Arc<Semaphore>,
    /// What the last client that never connected wrote, and how it ended.
    excuse: RefCell<String>,
    /// Whether the runs that show the client's routine count as evidence.
    judges_survey: bool,
    /// The controls that have been played, in case one shows a failure.
    controls: RefCell<BTreeMap<(Revision, String), Script>>,
}

/// What was said in one run, and the end of what the client wrote.
pub(super) struct Played {
    pub talk: Conversation,
    output: String,
}

impl<'a, 't> Schedule<'a, 't> {
    pub fn new(
        program: &Program,
        approach: &'a Approach,
        options: &'a Options,
        tally: &'a RefCell<Tally<'t>>,
        stop: watch::Receiver<bool>,
        progress: &'a dyn Fn(Progress),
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
        let (alive, processors) = (Semaphore::new(options.jobs.unwrap_or(JOBS)), Semaphore::new(cores + 1));
        let (heavy, excuse) = (Arc::new(Semaphore::new(1)), RefCell::default());
        Ok(Self {
            program,
            approach,
            options,
            tally,
            stop,
            progress,
            alive,
            processors,
            heavy,
            excuse,
            judges_survey: true,
            controls: RefCell::default(),
        })
    }

    pub fn only_learning(self) -> Self {
        Self { judges_survey: false, ..self }
    }

    fn judge(&self, profile: &Profile, played: &Played, order: usize) {
        self.tally.borrow_mut().judge_with_stderr(profile, &played.talk, &played.output, order);
    }

    fn judge_control(&self, profile: &Profile, script: &Script, played: &Played) {
        if self.judges_survey {
            self.controls.borrow_mut().entry((profile.revision, script.name.clone())).or_insert_with(|| script.clone());
            self.judge(profile, played, usize::from(script.name != scripts::CLEAN));
        }
    }

    pub async fn play_all(&self) -> Result<(), Error> {
        // The clean run is compared with nothing.
        let needs_controls = self.options.scenario.as_deref() != Some(scripts::CLEAN);
        let mut profiles = if needs_controls { self.profiles().await? } else { self.survey().await? };
        let opened = profiles.iter_mut().filter(|profile| needs_controls && !profile.routine.opening.is_empty());
        try_join_all(opened.map(|profile| self.learn_more(profile))).await?;
        let mut jobs = scripts::chosen(&profiles, self.options)?;
        jobs.retain(|(profile, script)| self.options.is_dealt(profile.revision, &script.name));
        let done = Cell::new(0);
        let missed = try_join_all(jobs.iter().enumerate().map(async |(index, (profile, script))| {
            let played = self.play_for(profile, script).await?;
            self.judge(profile, &played, index + 2);
            if played.talk.events.len() <= 2 && !*self.stop.borrow() {
                self.tally.borrow_mut().cut_short("in some scenarios the client never connected: try --jobs 1");
            }
            done.set(done.get() + 1);
            (self.progress)(Progress { done: done.get(), total: jobs.len() });
            Ok::<usize, Error>(script.unreached(&played.talk))
        }))
        .await?;
        self.tell_limits(&profiles, missed.into_iter().sum());
        let replay = async |profile: &Profile, name: &str| {
            let job = jobs.iter().find(|(its, script)| its.revision == profile.revision && script.name == name);
            let control = self.controls.borrow().get(&(profile.revision, name.into())).cloned();
            let played = self.play_for(profile, job.map(|(_, script)| script).or(control.as_ref())?).await.ok()?;
            (!*self.stop.borrow()).then_some(Replay { talk: played.talk, stderr: played.output, is_partial: false })
        };
        confirm(self.tally, self.options, replay).await;
        Ok(())
    }

    fn tell_limits(&self, profiles: &[Profile], unreached: usize) {
        let (mut tally, left_out) = (self.tally.borrow_mut(), scripts::left_out(profiles));
        if unreached > 0 && !*self.stop.borrow() {
            tally.note(&format!(
                "the client stopped before {unreached} of the hostile answers that share a start with others"
            ));
        }
        if left_out > 0 && self.options.scenario.is_none() {
            tally.limit(&format!(
                "{left_out} scenarios of older revisions that repeat others in new places: one --revision plays all"
            ));
        }
    }

    /// The profile of the client under each revision that it speaks.
    async fn survey(&self) -> Result<Vec<Profile>, Error> {
        let transport = self.approach.transport;
        let revisions = Revision::ALL.into_iter().filter(|&it| transport.carries(it) && self.options.tests(it));
        let revisions: Vec<Revision> = revisions.collect();
        let clean = Script::new(scripts::CLEAN);
        let runs = try_join_all(revisions.iter().map(|&revision| self.play(revision, &clean, None))).await?;
        if revisions.is_empty() {
            return Err(Error::new("HTTP+SSE carries only the revisions that have a handshake"));
        } else if runs.iter().all(|played| played.talk.frames.is_empty()) && !*self.stop.borrow() {
            return Err(Error::new(format!(
                "the client sent our {} server no message{}",
                transport.name(),
                self.excuse.borrow()
            )));
        }
        let met: Vec<_> =
            revisions.iter().zip(&runs).map(|(&it, played)| (it, played, survey::meeting(&played.talk, it))).collect();
        let spoken = self.spoken(&met).await?;
        let mut profiles = Vec::new();
        for (revision, played, _) in met.into_iter().rev().filter(|(revision, ..)| spoken.contains(revision)) {
            let (mut profile, introduction) = survey::profile(&played.talk, revision, transport, false);
            profile.spoken.clone_from(&spoken);
            self.tally.borrow_mut().meet(&profile, &introduction);
            self.judge_control(&profile, &clean, played);
            profiles.push(profile);
        }
        if profiles.is_empty() && !*self.stop.borrow() {
            self.tally.borrow_mut().cut_short("the client speaks none of the revisions that were tried");
        }
        Ok(profiles)
    }

    async fn spoken(&self, met: &[(Revision, &Played, Meeting)]) -> Result<Vec<Revision>, Error> {
        let those = |wanted: Meeting| met.iter().filter(move |(.., meeting)| *meeting == wanted).map(|(it, ..)| *it);
        let mut spoken: Vec<Revision> = those(Meeting::Chose).collect();
        let mut agreed: Vec<Revision> = those(Meeting::Agreed).collect();
        if let (Some(&newest), true) = (agreed.last(), self.options.revisions.is_empty()) {
            agreed.retain(|&it| self.approach.transport != Transport::Http || it.has(Feature::StreamableHttp));
            // A client that carries on with any version has not agreed to one.
            if survey::carries_on(&self.play(newest, &scripts::unknown_version(), None).await?.talk) {
                agreed.retain(|&revision| revision == newest && spoken.is_empty());
            }
        }
        spoken.extend(agreed);
        spoken.extend(those(Meeting::Unclear).next_back().filter(|_| spoken.is_empty()));
        spoken.sort();
        Ok(spoken)
    }

    pub async fn play_for(&self, profile: &Profile, script: &Script) -> Result<Played, Error> {
        self.play(profile.revision, script, Some(&profile.routine)).await
    }

    async fn play(&self, revision: Revision, script: &Script, routine: Option<&Routine>) -> Result<Played, Error> {
        let (_alive, processor) = (self.alive.acquire().await, self.processors.acquire().await.ok());
        let transport = self.approach.transport;
        if *self.stop.borrow() {
            return Ok(Played {
                talk: Conversation::new(mcpassay_spec::Role::Server, transport),
                output: String::new(),
            });
        }
        let doors = Doors::open(transport, 0, &self.approach.relay).await?;
        let address = doors.address();
        let mut program =
            self.program.filled(URL, &address).filled(SERVER, &address).filled(PORT, &doors.port.to_string());
        let (variable, scenario) = SCENARIO_VARIABLE;
        program.env.extend(std::env::var_os(variable).is_none().then(|| (variable.into(), scenario.into())));
        program.env.push((VERSION_VARIABLE.into(), revision.name().into()));
        // The input stays open, since a client that reads it may take its end for the order to stop.
        let (mut process, _input, output) = Process::start(&program)?;
        process.keep_tail_of(output);
        let (timeout, heavy, stop) = (self.options.timeout, self.heavy.clone(), self.stop.clone());
        let revision = Some(revision);
        let run = Run {
            doors: &doors,
            transport,
            revision,
            script,
            routine,
            timeout,
            process: Some(&process),
            processor,
            heavy,
            stop,
        };
        let (talk, _) = run.play().await;
        let output = process.last_words().await;
        if talk.frames.is_empty() {
            let end =
                process.status().map_or_else(|| "it was still running".into(), |status| format!("it ended ({status})"));
            let tail = Some(&output).filter(|tail| !tail.is_empty()).map(|tail| format!(", having written:\n{tail}"));
            self.excuse.replace(format!(": {end}{}", tail.unwrap_or_default()));
        }
        process.stop().await;
        Ok(Played { talk, output })
    }
}
