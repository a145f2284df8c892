//! Runs scenarios side by side where that is sound, and alone where it is not.
//!
//! Each stdio connection has a process to itself, so what happens on it is its own doing, and it is used again until
//! something goes wrong. HTTP connections share one server: when that stops, every scenario that was running is
//! played again alone, and only that second run of it is judged. A server that we cannot restart may allow no second
//! run, so there only the scenarios that wait for a slow call overlap another.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};

use futures_util::future::join_all;
use mcpassay_spec::{PeerInfo, Revision};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::plan::Job;
use super::queue::Queue;
use super::runner::{Connection, Ending, LATE_CRASH, ServerUnderTest, Stop};
use super::scenario::{Phase, Start};
use crate::Error;
use crate::run::judge::Judge;
use crate::run::{Jobs, Options};

const STDIO_JOBS: usize = 4;
const HTTP_JOBS: usize = 12;
/// After this many timeouts and overflows under one revision, or in all, the rest is skipped.
const REVISION_STALLS: usize = 8;
const RUN_STALLS: usize = 24;
/// How often a scenario is played, on a machine that is too busy for its timing.
const TRIES: usize = 5;
/// The most jobs that wait in the queue, which is searched for each one.
const QUEUED: usize = 2000;
const TOO_LATE: &str =
    "A slow call was over before we could act on it: the server does one thing at a time, or the machine is too busy.";

struct Schedule<'a, 't, 'j> {
    server: &'a ServerUnderTest,
    judge: &'a RefCell<Judge<'t>>,
    runner: &'a Jobs<'j>,
    queue: RefCell<Queue<(Revision, Option<Value>), Job<'a>>>,
    /// Stdio connections that are done, and are kept a moment in case their server crashes late.
    idle: RefCell<VecDeque<(Instant, Connection<'a>, usize)>>,
    /// Further tries that wait for the shared server to be quiet.
    late: RefCell<Vec<Job<'a>>>,
    /// Scenarios that went wrong beside others.
    retry_alone: RefCell<Vec<Job<'a>>>,
    /// The best record of how a server that we cannot restart came to stop, and whether its scenario only waited.
    last_seen: RefCell<Option<(bool, &'a PeerInfo, Ending)>>,
    /// The scenario that ended last, unless the server's stopping since then is already accounted for.
    suspect: RefCell<Option<(Revision, String)>>,
    /// Whether the last scenario that ran alone harmed the server.
    harmed: Cell<bool>,
    /// Whether the server can take only one client at a time.
    serial: Cell<bool>,
    /// Whether a server that we cannot restart has stopped.
    lost: Cell<bool>,
    stalls: RefCell<BTreeMap<Revision, usize>>,
}

/// Gives whether the server is gone for good.
pub(super) async fn play_all(
    server: &ServerUnderTest,
    jobs: &[Job<'_>],
    options: &Options,
    judge: &RefCell<Judge<'_>>,
    runner: &Jobs<'_>,
) -> bool {
    runner.expect(jobs.len());
    let schedule = Schedule {
        server,
        judge,
        runner,
        queue: RefCell::new(Queue::new()),
        idle: RefCell::default(),
        late: RefCell::default(),
        retry_alone: RefCell::default(),
        last_seen: RefCell::default(),
        suspect: RefCell::default(),
        harmed: Cell::new(server.has_ended()),
        serial: Cell::new(options.jobs == Some(1)),
        lost: Cell::new(false),
        stalls: RefCell::default(),
    };
    let width = options.jobs.unwrap_or(if server.shares_server() { HTTP_JOBS } else { STDIO_JOBS });
    for jobs in jobs.chunk_by(|a, b| a.scenario.phase == b.scenario.phase).flat_map(|phase| phase.chunks(QUEUED)) {
        jobs.iter().cloned().for_each(|job| schedule.enqueue(job));
        // What has been found stands, and may be the very reason why the server no longer starts.
        if let Err(error) = schedule.run_phase(if jobs[0].scenario.phase == Phase::First { 1 } else { width }).await {
            judge.borrow_mut().tally.cut_short(&format!("the server could not be started again: {error}"));
            return true;
        }
    }
    if server.shares_server() && server.can_restart() && judge.borrow().reports_crashes() {
        sleep(LATE_CRASH).await;
    }
    schedule.report_late_exit();
    schedule.lost.get()
}

/// A connection that is kept for the next scenario, and the place of the first that it played.
type Kept<'a> = Option<(Connection<'a>, usize)>;

impl<'a> Schedule<'a, '_, '_> {
    fn enqueue(&self, job: Job<'a>) {
        let (peer, scenario) = (&job.offer.peer, &job.scenario);
        // Over HTTP a session is cheap, and what counts is that the waits overlap.
        let shares = scenario.start != Start::Cold && !self.server.shares_server();
        let kind = shares.then(|| (peer.revision, (!peer.stateless()).then(|| scenario.capabilities.clone())));
        self.queue.borrow_mut().push(kind, job);
    }

    async fn run_phase(&self, width: usize) -> Result<(), Error> {
        loop {
            self.late.take().into_iter().for_each(|job| self.enqueue(job));
            if self.queue.borrow().is_empty() {
                return Ok(());
            }
            let width = if self.serial.get() { 1 } else { width };
            // Otherwise the next scenarios would be blamed for what an earlier one did.
            if self.harmed.take() {
                self.server.restart().await?;
            }
            join_all((0..width).map(|worker| self.work(worker, width == 1)))
                .await
                .into_iter()
                .collect::<Result<(), _>>()?;
            self.close_idle(true).await;
            self.queue.borrow_mut().close_sessions();
            let mut retry_alone = self.retry_alone.take();
            retry_alone.sort_by_key(|job| job.order);
            let (Some(first), (exited, stderr)) = (retry_alone.first(), self.server.condition()) else { continue };
            let revision = first.offer.peer.revision;
            let mut repeated = false;
            self.suspect.take();
            for job in &retry_alone {
                let mut kept = None;
                repeated |= !self.play_alone(job, &mut kept).await?;
                self.retire(kept).await;
                self.close_idle(true).await;
            }
            if let Some((_, peer, ending)) = self.last_seen.take().filter(|_| self.lost.get()) {
                ending.submit(&mut self.judge.borrow_mut(), peer, usize::MAX);
            }
            if !repeated {
                // Running them side by side was the trouble.
                self.serial.set(true);
                if exited.is_some() {
                    let names: Vec<&str> = retry_alone.iter().map(|job| job.scenario.name.as_str()).collect();
                    let observed = "the process ended while these scenarios ran together, though none ends it alone";
                    let observed = format!("{observed}: {}", names.join(", "));
                    self.judge.borrow_mut().exited(revision, "survives.concurrency", &observed, &stderr);
                }
            }
        }
    }

    /// Reports a server that stopped only after it had passed the last check of a scenario.
    fn report_late_exit(&self) {
        if let Some((revision, name)) = self.suspect.take().filter(|_| self.server.has_ended()) {
            let observed = format!("the process ended by itself, after the scenario {name} was over");
            self.judge.borrow_mut().exited(revision, "survives.ordinary-use", &observed, &self.server.condition().1);
        }
    }

    async fn work(&self, worker: usize, alone: bool) -> Result<(), Error> {
        // Where only waits may overlap, the first worker plays all the rest.
        let takes = |job: &Job| alone || self.server.can_restart() || job.scenario.waits() == (worker > 0);
        let mut kept = None;
        while let Some(job) = self.next_job(worker, takes) {
            if alone {
                let well = self.play_alone(&job, &mut kept).await?;
                self.serial.set(self.serial.get() || (!well && job.scenario.phase == Phase::First));
            } else {
                self.play_in_parallel(job, &mut kept).await?;
            }
        }
        self.retire_idle(kept).await;
        Ok(())
    }

    fn next_job(&self, worker: usize, takes: impl Fn(&Job) -> bool) -> Option<Job<'a>> {
        while self.retry_alone.borrow().is_empty() {
            let job = self.queue.borrow_mut().next(worker, &takes)?;
            let revision = job.offer.peer.revision;
            let stalls = self.stalls.borrow();
            let slow_tool = job.scenario.tool.as_ref().filter(|tool| self.server.slow_tools.borrow().contains(*tool));
            if let Some(limit) = self.server.backoff.exceeded() {
                self.judge.borrow_mut().tally.cut_short(&limit);
            } else if stalls.get(&revision).is_some_and(|&count| count >= REVISION_STALLS)
                || stalls.values().sum::<usize>() >= RUN_STALLS
            {
                self.judge
                    .borrow_mut()
                    .tally
                    .cut_short("the server stalled or flooded us too often, so some scenarios were skipped");
            } else if let Some(tool) = slow_tool {
                self.judge
                    .borrow_mut()
                    .tally
                    .limit(&format!("further calls of the tool {tool}, which did not answer in time"));
            } else if !self.lost.get() {
                return Some(job);
            }
            if job.late_tries > 0 {
                self.judge.borrow_mut().withhold(revision, &job.scenario.aims, TOO_LATE);
            }
            self.runner.advance();
        }
        None
    }

    async fn play_in_parallel(&self, job: Job<'a>, kept: &mut Kept<'a>) -> Result<(), Error> {
        let owns_server = !self.server.shares_server();
        let (connection, order, played) = self.play(&job, kept).await?;
        let retry_alone = if owns_server {
            connection.conversation.received.is_empty() && played.is_err()
        } else {
            matches!(played, Err(Stop::NotOpened | Stop::Unhealthy)) || connection.met_refused_connection()
        };
        if retry_alone {
            let witnessed = (connection.was_healthy() || connection.stopped_at_opening) && !self.server.can_restart();
            let ending = connection.close().await.release_permit();
            self.judge.borrow_mut().judge(&job.offer.peer, &ending.conversation.before_last_scenario(), order);
            let waits = job.scenario.waits();
            if witnessed && self.last_seen.borrow().as_ref().is_none_or(|(only_waited, ..)| *only_waited && !waits) {
                self.last_seen.replace(Some((waits, &job.offer.peer, ending)));
            }
            self.retry_alone.borrow_mut().push(job);
        } else {
            self.conclude(&job, (connection, order), played, kept).await;
        }
        Ok(())
    }

    /// Plays `job` with nothing else running. False if the server came to harm.
    async fn play_alone(&self, job: &Job<'a>, kept: &mut Kept<'a>) -> Result<bool, Error> {
        if self.lost.get() {
            return Ok(true);
        }
        let shares_server = self.server.shares_server();
        for attempt in 0.. {
            let (connection, order, played) = self.play(job, kept).await?;
            let never_began = !connection.was_healthy()
                && !connection.stopped_at_opening
                && (job.scenario.start != Start::Cold || connection.met_refused_connection());
            if never_began && shares_server && attempt < 2 {
                connection.close().await;
                if attempt == 0 {
                    self.server.end_sessions().await
                } else {
                    self.report_late_exit();
                    self.server.restart().await?
                }
                continue;
            }
            let harmed = matches!(played, Err(Stop::NotOpened | Stop::Unhealthy));
            if let Some(why) = self.server.turned_away(&connection.conversation).filter(|_| harmed) {
                *self.stalls.borrow_mut().entry(job.offer.peer.revision).or_default() += REVISION_STALLS / 2;
                self.judge.borrow_mut().tally.cut_short(&why);
            } else if never_began {
                *self.stalls.borrow_mut().entry(job.offer.peer.revision).or_default() += REVISION_STALLS / 2;
                self.lost.set(!self.server.can_restart());
                let advice =
                    if self.lost.get() { ": give its command after -- so that it can be restarted" } else { "" };
                self.judge.borrow_mut().tally.cut_short(&format!("the server stopped taking new clients{advice}"));
            }
            self.harmed.set(harmed);
            self.conclude(job, (connection, order), played, kept).await;
            // A server that turns newcomers away while we hold a session has not been harmed by that.
            if shares_server && self.serial.get() && kept.is_none() {
                self.server.end_sessions().await;
            }
            return Ok(!harmed);
        }
        Ok(false)
    }

    async fn play(
        &self,
        job: &Job<'a>,
        kept: &mut Kept<'a>,
    ) -> Result<(Connection<'a>, usize, Result<(), Stop>), Error> {
        let peer = &job.offer.peer;
        let suits = |(connection, _): &mut (Connection, usize)| connection.suits(peer, &job.scenario.capabilities);
        let (mut connection, order) = match kept.take_if(|kept| job.scenario.start != Start::Cold && suits(kept)) {
            Some(kept) => kept,
            None => {
                // Beside other workers, a kept connection outlives a scenario that needs a cold one.
                if job.scenario.start != Start::Cold || self.serial.get() {
                    self.retire_idle(kept.take()).await;
                }
                (Connection::new(self.server, peer)?, job.order)
            }
        };
        let played = connection.play(&job.scenario).await;
        Ok((connection, order, played))
    }

    async fn conclude(
        &self,
        job: &Job<'a>,
        used: (Connection<'a>, usize),
        played: Result<(), Stop>,
        kept: &mut Kept<'a>,
    ) {
        let connection = &used.0;
        let unharmed = !matches!(played, Err(Stop::NotOpened | Stop::Unhealthy));
        self.suspect.replace(unharmed.then(|| (job.offer.peer.revision, job.scenario.name.clone())));
        let stalls = connection.timeouts.min(2) + 2 * usize::from(connection.conversation.overflow_at.is_some());
        if played == Err(Stop::SlowTool) {
            self.server.slow_tools.borrow_mut().extend(job.scenario.tool.clone());
        }
        *self.stalls.borrow_mut().entry(job.offer.peer.revision).or_default() += stalls;
        if played == Err(Stop::Late) {
            self.try_again(job, connection)
        } else {
            self.runner.advance()
        }
        // A late scenario leaves calls in flight, and the next would be mixed up with what comes of them.
        if played.is_ok()
            && job.scenario.start == Start::Shared
            && connection.suits(connection.peer(), &job.scenario.capabilities)
        {
            *kept = Some(used);
        } else if played.is_ok() {
            self.retire_idle(Some(used)).await;
        } else {
            self.retire(Some(used)).await;
        }
    }

    fn try_again(&self, job: &Job<'a>, connection: &Connection) {
        let (scenario, late_tries) = (&job.scenario, job.late_tries + 1);
        // A server that does one thing at a time will never be in time.
        if scenario.slower.is_none() && (connection.seems_serial || late_tries == TRIES) {
            // What cannot reach it cannot stop it.
            let aims = scenario.aims.iter().filter(|aim| !(connection.seems_serial && aim.starts_with("survives.")));
            self.judge.borrow_mut().withhold(job.offer.peer.revision, &Vec::from_iter(aims.cloned()), TOO_LATE);
            return self.runner.advance();
        }
        let again =
            Job { scenario: scenario.slowed().map_or_else(|| scenario.clone(), Into::into), late_tries, ..*job };
        if self.server.shares_server() { self.late.borrow_mut().push(again) } else { self.enqueue(again) }
    }

    /// As [`Self::retire`], for a connection on which all went well.
    async fn retire_idle(&self, mut used: Kept<'a>) {
        // A server that takes one client at a time may hold a lock until it ends.
        let may_stay = !self.serial.get() && self.judge.borrow().reports_crashes();
        if let Some((connection, order)) = used.take_if(|(connection, _)| may_stay && connection.has_idle_process()) {
            self.idle.borrow_mut().push_back((Instant::now() + LATE_CRASH, connection, order));
        }
        self.retire(used).await;
        self.close_idle(false).await;
    }

    /// Closes the idle connections whose time is up, or waits for `all`.
    async fn close_idle(&self, all: bool) {
        let next = || self.idle.borrow_mut().pop_front_if(|(until, ..)| all || *until <= Instant::now());
        let close = async |(until, mut connection, order): (Instant, Connection<'a>, usize)| {
            connection.watch_for_crash(until).await;
            self.retire(Some((connection, order))).await;
        };
        join_all(std::iter::from_fn(next).map(close)).await;
    }

    async fn retire(&self, used: Kept<'a>) {
        if let Some((connection, order)) = used {
            let peer = connection.peer();
            let ending = connection.close().await;
            ending.submit(&mut self.judge.borrow_mut(), peer, order);
        }
    }
}
