//! Starts the client once for each scenario: few at a time while they work, and many while they wait.

use std::cell::{Cell, RefCell};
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
        })
    }

    pub fn only_learning(self) -> Self {
        Self { judges_survey: false, ..self }
    }

    fn judge_survey(&self, profile: &Profile, talk: &Conversation, order: usize) {
        if self.judges_survey {
            self.tally.borrow_mut().judge(profile, talk, order);
        }
    }

    /// What the client does with a server that keeps the rules, under each revision that it speaks, the newest first.
    pub async fn profiles(&self) -> Result<Vec<Profile>, Error> {
        let mut profiles = self.survey().await?;
        try_join_all(profiles.iter_mut().map(|profile| self.learn(profile, scripts::controls))).await?;
        Ok(profiles)
    }

    async fn learn(&self, profile: &mut Profile, controls: fn(&Profile) -> Vec<Script>) -> Result<(), Error> {
        let controls = controls(profile);
        for talk in try_join_all(controls.iter().map(|script| self.play_for(profile, script))).await? {
            survey::learn(profile, &talk);
            self.judge_survey(profile, &talk, 1);
        }
        Ok(())
    }

    /// Finds the values that the client sends back without being put off its routine by them.
    async fn learn_echoes(&self, profile: &mut Profile) -> Result<(), Error> {
        for is_first in [true, false] {
            let talk = self.play_for(profile, &scripts::echoes(profile, is_first)).await?;
            self.judge_survey(profile, &talk, 1);
            let is_usual = survey::learn_echoes(profile, &talk);
            profile.routine.takes_setbacks = is_usual && is_first;
            if is_usual || profile.routine.echoes.is_empty() {
                return Ok(());
            }
        }
        profile.routine.echoes.clear();
        Ok(())
    }

    pub async fn play_all(&self) -> Result<(), Error> {
        let mut profiles = self.profiles().await?;
        try_join_all(profiles.iter_mut().filter(|it| !it.routine.opening.is_empty()).map(async |profile| {
            self.learn(profile, scripts::later_controls).await?;
            self.learn_echoes(profile).await?;
            if let Some(script) = scripts::stream(profile) {
                let talk = self.play_for(profile, &script).await?;
                self.judge_survey(profile, &talk, 1);
                survey::learn_streams(profile, &talk);
            }
            Ok::<(), Error>(())
        }))
        .await?;
        let mut jobs = scripts::chosen(&profiles, self.options)?;
        jobs.retain(|(profile, script)| self.options.is_dealt(profile.revision, &script.name));
        let (done, cases) = (Cell::new(0), Cell::new((0, 0)));
        try_join_all(jobs.iter().enumerate().map(async |(index, (profile, script))| {
            let talk = self.play_for(profile, script).await?;
            self.tally.borrow_mut().judge(profile, &talk, index + 2);
            if talk.events.len() <= 2 && !*self.stop.borrow() {
                self.tally.borrow_mut().cut_short("in some scenarios the client never connected: try --jobs 1");
            }
            let ((placed, missed), (all_placed, all_missed)) = (script.cases(&talk), cases.get());
            cases.set((all_placed + placed, all_missed + missed));
            done.set(done.get() + 1);
            (self.progress)(Progress { done: done.get(), total: jobs.len() });
            Ok::<(), Error>(())
        }))
        .await?;
        if self.options.scenario.is_none() && self.options.shard.is_none() && !jobs.is_empty() {
            self.tally.borrow_mut().fact("scenarios", &extent(jobs.len(), scripts::left_out(&profiles), cases.get()));
        }
        Ok(())
    }

    /// The profile of the client under each revision that it speaks.
    async fn survey(&self) -> Result<Vec<Profile>, Error> {
        let transport = self.approach.transport;
        let revisions = Revision::ALL.into_iter().filter(|&it| transport.carries(it) && self.options.tests(it));
        let revisions: Vec<Revision> = revisions.collect();
        let clean = Script::new(scripts::CLEAN);
        let talks = try_join_all(revisions.iter().map(|&revision| self.play(revision, &clean, None))).await?;
        if revisions.is_empty() {
            return Err(Error::new("HTTP+SSE carries only the revisions that have a handshake"));
        } else if talks.iter().all(|talk| talk.frames.is_empty()) && !*self.stop.borrow() {
            return Err(Error::new(format!(
                "the client sent our {} server no message{}",
                transport.name(),
                self.excuse.borrow()
            )));
        }
        let met: Vec<_> =
            revisions.iter().zip(&talks).map(|(&it, talk)| (it, talk, survey::meeting(talk, it))).collect();
        let spoken = self.spoken(&met).await?;
        let mut profiles = Vec::new();
        for (revision, talk, _) in met.into_iter().rev().filter(|(revision, ..)| spoken.contains(revision)) {
            let (mut profile, introduction) = survey::profile(talk, revision, transport, false);
            profile.spoken.clone_from(&spoken);
            self.tally.borrow_mut().meet(&profile, &introduction);
            self.judge_survey(&profile, talk, 0);
            profiles.push(profile);
        }
        if profiles.is_empty() && !*self.stop.borrow() {
            self.tally.borrow_mut().cut_short("the client speaks none of the revisions that were tried");
        }
        Ok(profiles)
    }

    async fn spoken(&self, met: &[(Revision, &Conversation, Meeting)]) -> Result<Vec<Revision>, Error> {
        let those = |wanted: Meeting| met.iter().filter(move |(.., meeting)| *meeting == wanted).map(|(it, ..)| *it);
        let mut spoken: Vec<Revision> = those(Meeting::Chose).collect();
        let mut agreed: Vec<Revision> = those(Meeting::Agreed).collect();
        if let (Some(&newest), true) = (agreed.last(), self.options.revisions.is_empty()) {
            agreed.retain(|&it| self.approach.transport != Transport::Http || it.has(Feature::StreamableHttp));
            // A client that carries on with any version has not agreed to one.
            if survey::carries_on(&self.play(newest, &scripts::unknown_version(), None).await?) {
                agreed.retain(|&revision| revision == newest && spoken.is_empty());
            }
        }
        spoken.extend(agreed);
        spoken.extend(those(Meeting::Unclear).next_back().filter(|_| spoken.is_empty()));
        spoken.sort();
        Ok(spoken)
    }

    pub async fn play_for(&self, profile: &Profile, script: &Script) -> Result<Conversation, Error> {
        self.play(profile.revision, script, Some(&profile.routine)).await
    }

    async fn play(
        &self,
        revision: Revision,
        script: &Script,
        routine: Option<&Routine>,
    ) -> Result<Conversation, Error> {
        let (_alive, processor) = (self.alive.acquire().await, self.processors.acquire().await.ok());
        let transport = self.approach.transport;
        if *self.stop.borrow() {
            return Ok(Conversation::new(mcpassay_spec::Role::Server, transport));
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
        if talk.frames.is_empty() {
            let end =
                process.status().map_or_else(|| "it was still running".into(), |status| format!("it ended ({status})"));
            let tail =
                Some(process.tail()).filter(|tail| !tail.is_empty()).map(|tail| format!(", having written:\n{tail}"));
            self.excuse.replace(format!(": {end}{}", tail.unwrap_or_default()));
        }
        process.stop().await;
        Ok(talk)
    }
}

/// What a whole run did not try, in words.
fn extent(played: usize, left_out: usize, (placed, missed): (usize, usize)) -> String {
    let mut text = format!("{played} played");
    if missed > 0 {
        text += &format!("; the client stopped before {missed} of the {placed} cases in them");
    }
    if left_out > 0 {
        text += &format!("; {left_out} more left out to save starts, which --scenario '{}*' plays", scripts::MORE);
    }
    text
}
