//! Plays generated cases on a server: many to a session, and over stdio many sessions' worth to a process.

use std::cell::Cell;

use arbitrary::Unstructured;
use mcpassay_spec::Revision;
use serde_json::Value;

use super::case::Case;
use super::generator::{CaseKind, RequestPool};
use super::{generator, novelty, pace};
use crate::Error;
use crate::search::monitors::{Monitors, reads_the_clock};
use crate::search::{Batch, Candidate, Inputs, Observed, SearchResult, Subject};
use crate::server::runner::{Connection, ServerUnderTest, Stop};
use crate::server::scenario::Start;

/// How many cases are judged as one transcript. Over HTTP that is a whole session.
const STDIO_BATCH: usize = 16;
const HTTP_BATCH: usize = 40;
/// After this many sessions in a row that could not be opened, the server is given up.
const MAX_FAILED_OPENINGS: u32 = 24;
/// How many times more a case is played when once was not enough to show a race.
const RACE_REPEATS: usize = 25;
/// The most cases that one input makes, beside the opening and the closing.
const INPUT_CASES: usize = 4;
const HIDDEN_CRASH: &str =
    "A crash that comes late may be taken for the one that was found. Fix that, and search again.";

pub(crate) struct ServerSubject<'a, 't> {
    server: &'a ServerUnderTest,
    pools: &'a [RequestPool],
    monitors: Monitors<'a, 't>,
    pub lanes: usize,
    /// Whether the HTTP server has to be brought back.
    harmed: Cell<bool>,
    /// A revision that was being spoken when the HTTP server's process ended.
    exited_under: Cell<Option<Revision>>,
    /// Whether it takes only one client at a time.
    serial: Cell<bool>,
    failed_openings: Cell<u32>,
}

pub(crate) struct Lane<'a> {
    number: usize,
    sessions: usize,
    cases: u64,
    open: Option<Session<'a>>,
}

struct Session<'a> {
    connection: Connection<'a>,
    pool: &'a RequestPool,
    capabilities: Value,
    /// How many cases are still to come before the closing one.
    left: u64,
}

impl<'a, 't> ServerSubject<'a, 't> {
    pub fn new(
        server: &'a ServerUnderTest,
        pools: &'a [RequestPool],
        monitors: Monitors<'a, 't>,
        lanes: usize,
    ) -> Self {
        let (harmed, exited_under, serial, failed_openings) = Default::default();
        Self { server, pools, monitors, lanes, harmed, exited_under, serial, failed_openings }
    }

    fn is_shared(&self) -> bool {
        self.server.shares_server()
    }

    fn pool(&self, case: &Case) -> Result<&'a RequestPool, Error> {
        let pool = self.pools.iter().find(|pool| pool.peer.revision == case.revision);
        pool.ok_or_else(|| Error::new(format!("the server does not speak {}", case.revision)))
    }

    /// Refuses a saved case that must not be played on this server.
    pub(super) fn admit(&self, case: &Case) -> Result<(), Error> {
        let peer = &self.pool(case)?.peer;
        case.check(|name| {
            peer.tool(name).map_or(generator::is_no_tool(name), |tool| self.monitors.judge.borrow().may_call(tool))
        })
    }

    /// Reports a process that ended, if no case was found that ends it. Beside a crash, no rule on crashes passes.
    pub(super) fn account_for_crashes(&self, result: &SearchResult) {
        let crashes = result.found.iter().filter(|found| found.candidate.is_fatal());
        for revision in crashes.filter_map(|found| found.candidate.revision.parse().ok()) {
            self.monitors.judge.borrow_mut().withhold(revision, &["survives.*".into()], HIDDEN_CRASH);
        }
        let explained = result.found.iter().any(|found| found.candidate.is_fatal());
        if let Some(revision) = self.exited_under.get().filter(|_| !explained) {
            let observed = "the process ended while cases were played, though none was found that ends it alone";
            self.monitors.judge.borrow_mut().exited(revision, "survives.concurrency", observed, "");
        }
    }

    fn session(&self, pool: &'a RequestPool, capabilities: Value, left: u64) -> Result<Session<'a>, Error> {
        Ok(Session { connection: Connection::new(self.server, &pool.peer)?, pool, capabilities, left })
    }

    /// Revisions and kinds of client take turns, across the lanes.
    fn next_session(&self, lane: &mut Lane) -> Result<Session<'a>, Error> {
        let (turn, revisions) = (lane.sessions * self.lanes + lane.number, self.pools.len());
        lane.sessions += 1;
        let pool = &self.pools[turn % revisions];
        let cases =
            if self.is_shared() { HTTP_BATCH as u64 - 2 } else { pace::process_cases(turn, revisions, self.lanes) };
        let mut session = self.session(pool, pool.client(turn / revisions + turn % revisions), cases)?;
        session.connection.use_fast_mode();
        Ok(session)
    }

    /// Judges what `session` has played, and keeps it in `lane` if it `goes_on`.
    async fn conclude(
        &self,
        lane: &mut Lane<'a>,
        mut session: Session<'a>,
        played: Result<(), Stop>,
        goes_on: bool,
    ) -> Observed {
        let (peer, connection) = (&session.pool.peer, &mut session.connection);
        let lost = matches!(played, Err(Stop::NotOpened | Stop::Unhealthy)) || connection.met_refused_connection();
        if connection.was_healthy() {
            self.failed_openings.set(0);
        } else if lost {
            self.failed_openings.set(self.failed_openings.get() + 1);
        }
        let is_fit = goes_on && !lost && !self.is_shared() && connection.timeouts == 0 && !connection.should_end();
        let conversation =
            if is_fit && connection.conversation.down_at.is_none() && connection.conversation.overflow_at.is_none() {
                let conversation = connection.start_new_transcript();
                lane.open = Some(session);
                conversation
            } else {
                let conversation = session.connection.close().await.conversation;
                self.server.end_sessions().await;
                conversation
            };
        let refused = |call| {
            conversation.reply(call).is_refusal() && mcpassay_spec::conversation::Call::method(call) == "initialize"
        };
        let turned_away = played == Err(Stop::NotOpened)
            && (conversation.calls.last().is_some_and(refused)
                || conversation.exchanges.last().is_some_and(|last| last.status() >= Some(400)));
        self.serial.set(self.serial.get() || (turned_away && self.is_shared()));
        let mut seen = self.monitors.read_with_crashes(peer, conversation);
        let fatal = seen.candidates.iter().any(|candidate| candidate.is_fatal());
        seen.harmed = self.is_shared()
            && (fatal || self.server.has_ended() || (lost && (!turned_away || self.failed_openings.get() > 4)));
        self.harmed.set(self.harmed.get() || seen.harmed);
        if self.server.has_ended() {
            self.exited_under.set(Some(peer.revision));
        }
        // A process of our own can be blamed on no other lane, and a health check always gets its whole timeout.
        for candidate in seen.candidates.iter_mut().filter(|candidate| candidate.is_fatal()) {
            candidate.unsure = self.is_shared() && self.lanes > 1 && self.server.can_restart();
        }
        seen
    }

    /// Plays the conversation that `input` makes on a new connection, and again with patience if anything is amiss.
    pub async fn play_input(&self, input: &[u8]) -> Result<Observed, Error> {
        let mut choices = Unstructured::new(input);
        let Some(pool) = choices.choose(self.pools).ok() else { return Ok(Observed::default()) };
        let capabilities = pool.client(choices.arbitrary::<u8>().unwrap_or_default().into());
        let mut cases = vec![generator::case(&mut choices, pool, CaseKind::Opening, &capabilities)];
        while !choices.is_empty() && cases.len() <= INPUT_CASES && generator::opens(&cases[0]) {
            cases.push(generator::case(&mut choices, pool, CaseKind::Quick, &capabilities));
        }
        let Some(case) = Case::joined(&cases) else { return Ok(Observed::default()) };
        let (mut lane, mut session) = (self.lane(0), self.session(pool, case.capabilities.clone(), 0)?);
        session.connection.use_fast_mode();
        let played = session.connection.play(&case.scenario(self.server.scratch())).await;
        let seen = self.conclude(&mut lane, session, played, false).await;
        if seen.candidates.iter().all(|candidate| !candidate.unsure) {
            Ok(seen)
        } else {
            self.replay(&mut lane, &case, true).await
        }
    }
}

impl<'a> Subject for ServerSubject<'a, '_> {
    type Case = Case;
    type Lane = Lane<'a>;
    const KIND: &'static str = "server";

    fn own_name(&self) -> String {
        self.monitors.judge.borrow().tally.own_name().into()
    }

    fn lane(&self, number: usize) -> Lane<'a> {
        Lane { number, sessions: 0, cases: 0, open: None }
    }

    async fn batch(&self, lane: &mut Lane<'a>, inputs: &mut Inputs) -> Result<Batch<Case>, Error> {
        if self.failed_openings.get() >= MAX_FAILED_OPENINGS {
            let advice =
                if self.server.can_restart() { "" } else { ": give its command after -- so that it can be restarted" };
            return Err(Error::new(format!("the server stopped taking new clients{advice}")));
        }
        let mut session = if let Some(open) = lane.open.take() { open } else { self.next_session(lane)? };
        let (mut cases, mut played, mut goes_on) = (Vec::new(), Ok(()), true);
        let (carried, most) =
            (session.connection.conversation.calls.len(), if self.is_shared() { HTTP_BATCH } else { STDIO_BATCH });
        while goes_on && cases.len() < most && (cases.is_empty() || !session.connection.is_half_used()) {
            let Some(input) = inputs.draw() else { break };
            let stage = match lane.cases {
                _ if session.connection.conversation.events.is_empty() => CaseKind::Opening,
                _ if session.left == 0 => CaseKind::Closing,
                count => pace::stage(count),
            };
            let case = generator::case(&mut Unstructured::new(&input), session.pool, stage, &session.capabilities);
            played = session.connection.play(&case.paced(self.server.scratch(), self.server.timeout)).await;
            let is_open = if stage == CaseKind::Opening { generator::opens(&case) } else { stage != CaseKind::Closing };
            goes_on = is_open
                && matches!(played, Ok(()) | Err(Stop::Late | Stop::SlowTool))
                && session.connection.timeouts == 0;
            (lane.cases, session.left) = (lane.cases + 1, session.left.saturating_sub(1));
            cases.push(case);
        }
        if goes_on {
            played = session.connection.await_pending().await;
        }
        let seen = self.conclude(lane, session, played, goes_on && played.is_ok()).await;
        let (novelty, sent) = match &seen.transcript {
            Some(transcript) => {
                (novelty::by_case(&transcript.peer, &transcript.conversation), transcript.conversation.calls.len())
            }
            None => Default::default(),
        };
        Ok(Batch { cases, novelty, messages: sent.saturating_sub(carried), seen })
    }

    async fn replay(&self, lane: &mut Lane<'a>, case: &Case, fresh: bool) -> Result<Observed, Error> {
        let pool = self.pool(case)?;
        if fresh && self.is_shared() {
            self.server.restart().await?;
        }
        let suits = |open: &mut Session| open.connection.suits(&pool.peer, &case.capabilities);
        let mut session = match lane.open.take_if(|open| !fresh && case.start != Start::Cold && suits(open)) {
            Some(open) => open,
            None => {
                self.retire(std::mem::replace(lane, self.lane(0))).await;
                self.session(pool, case.capabilities.clone(), 0)?
            }
        };
        let played = session.connection.play(&case.scenario(self.server.scratch())).await;
        if session.connection.met_refused_connection()
            && session.connection.conversation.received.is_empty()
            && !self.server.can_restart()
        {
            return Err(Error::new("the server has stopped: give its command after -- so that it can be restarted"));
        }
        Ok(self.conclude(lane, session, played, case.start == Start::Shared && played.is_ok()).await)
    }

    fn simpler(&self, case: &Case) -> Vec<Case> {
        case.simpler()
    }

    fn steps(&self, case: &Case) -> usize {
        case.steps.len()
    }

    fn suspects(&self, cases: &[Case], blamed: usize) -> Vec<Case> {
        let Some(blamed) = cases.get(blamed).map(|_| blamed).or(cases.len().checked_sub(1)) else { return Vec::new() };
        // What a case provokes may come while the next is played.
        let near = cases[..=blamed].iter().rev().take(2);
        let races = near.clone().filter(|case| generator::races(case));
        let repeated = races.map(|case| Case { times: case.times * RACE_REPEATS, ..case.clone() });
        let so_far = Case::joined(&cases[..=blamed]).filter(|_| blamed > 0);
        let whole = Case::joined(cases).filter(|_| blamed + 1 < cases.len());
        near.cloned().chain(repeated).chain(so_far).chain(whole).collect()
    }

    async fn recover(&self) -> Result<(), Error> {
        if self.harmed.take() {
            self.server
                .restart()
                .await
                .map_err(|error| Error::new(format!("the server could not be started again: {error}")))?;
        }
        Ok(())
    }

    fn reports(&self, rule: &str) -> bool {
        self.monitors.filter.reports(rule)
    }

    fn is_serial(&self) -> bool {
        self.serial.get()
    }

    fn replays_in_parallel(&self, candidate: &Candidate) -> bool {
        !self.is_shared() && !reads_the_clock(&candidate.rule)
    }

    async fn retire(&self, lane: Lane<'a>) {
        if let Some(session) = lane.open {
            session.connection.close().await;
        }
    }
}
