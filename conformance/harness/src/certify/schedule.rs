//! Runs scenarios side by side where that is sound, and alone where it is not.
//!
//! Each stdio connection has a process to itself, so what happens on it is its own doing, and it is used again until
//! something goes wrong. HTTP connections share one server: when that stops, every scenario that was running is
//! played again alone, and only that second run of it is judged. A server that we cannot restart may allow no second
//! run, so there only the scenarios that wait for a slow call overlap another.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use futures_util::future::join_all;
use mcpassay_spec::{Profile, Revision};
use serde_json::Value;

use super::jobs::Job;
use super::queue::Queue;
use super::tally::Tally;
use super::{Options, Progress};
use crate::Error;
use crate::runner::{Connection, Ending, Host, Stop};
use crate::scenario::{Phase, Start};

const STDIO_JOBS: usize = 4;
const HTTP_JOBS: usize = 12;
/// After this many timeouts and overflows under one revision, or in all, the rest is skipped.
const REVISION_STRIKES: usize = 8;
const RUN_STRIKES: usize = 24;
/// How often a scenario is played, on a machine that is too busy for its timing.
const TRIES: usize = 5;
/// The most jobs that wait in the queue, which is searched for each one.
const QUEUED: usize = 2000;

struct Schedule<'a, 't> {
    host: &'a Host,
    tally: &'a RefCell<Tally<'t>>,
    progress: &'a dyn Fn(Progress),
    so_far: Cell<Progress>,
    queue: RefCell<Queue<(Revision, Option<Value>), Job<'a>>>,
    /// Further tries that wait for the shared server to be quiet.
    late: RefCell<Vec<Job<'a>>>,
    /// Scenarios that went wrong in company.
    troubled: RefCell<Vec<Job<'a>>>,
    /// The best record of how a server that we cannot restart came to stop, and whether its scenario only waited.
    last_seen: RefCell<Option<(bool, &'a Profile, Ending)>>,
    /// The scenario that ended last, unless the server's stopping since then is already accounted for.
    suspect: RefCell<Option<(Revision, String)>>,
    /// Whether the last scenario that ran alone harmed the server.
    harmed: Cell<bool>,
    /// Whether the server can take only one client at a time.
    serial: Cell<bool>,
    /// Whether a server that we cannot restart has stopped.
    lost: Cell<bool>,
    strikes: RefCell<BTreeMap<Revision, usize>>,
}

/// Gives whether the server is gone for good.
pub(super) async fn play_all(
    host: &Host,
    jobs: &[Job<'_>],
    options: &Options,
    tally: &RefCell<Tally<'_>>,
    progress: &dyn Fn(Progress),
) -> bool {
    let schedule = Schedule {
        host,
        tally,
        progress,
        so_far: Cell::new(Progress { done: 0, total: jobs.len() }),
        queue: RefCell::new(Queue::new()),
        late: RefCell::default(),
        troubled: RefCell::default(),
        last_seen: RefCell::default(),
        suspect: RefCell::default(),
        harmed: Cell::new(host.has_ended()),
        serial: Cell::new(options.jobs == Some(1)),
        lost: Cell::new(false),
        strikes: RefCell::default(),
    };
    let width = options.jobs.unwrap_or(if host.shares_server() { HTTP_JOBS } else { STDIO_JOBS });
    for jobs in jobs.chunk_by(|a, b| a.scenario.phase == b.scenario.phase).flat_map(|phase| phase.chunks(QUEUED)) {
        jobs.iter().cloned().for_each(|job| schedule.enqueue(job));
        // What has been found stands, and may be the very reason why the server no longer starts.
        if let Err(error) = schedule.run_phase(if jobs[0].scenario.phase == Phase::First { 1 } else { width }).await {
            tally.borrow_mut().cut_short(&format!("the server could not be started again: {error}"));
            return true;
        }
    }
    schedule.note_late_death();
    schedule.lost.get()
}

/// A connection that is kept for the next scenario, and the place of the first that it played.
type Kept<'a> = Option<(Connection<'a>, usize)>;

impl<'a> Schedule<'a, '_> {
    fn enqueue(&self, job: Job<'a>) {
        let (profile, scenario) = (&job.offer.profile, &job.scenario);
        // Over HTTP a session is cheap, and what counts is that the waits overlap.
        let shares = scenario.start != Start::Cold && !self.host.shares_server();
        let kind = shares.then(|| (profile.revision, (!profile.stateless()).then(|| scenario.capabilities.clone())));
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
                self.host.restart().await?;
            }
            join_all((0..width).map(|worker| self.work(worker, width == 1)))
                .await
                .into_iter()
                .collect::<Result<(), _>>()?;
            self.queue.borrow_mut().close_sessions();
            let mut troubled = self.troubled.take();
            troubled.sort_by_key(|job| job.order);
            let (Some(first), (died, stderr)) = (troubled.first(), self.host.condition()) else { continue };
            let revision = first.offer.profile.revision;
            let mut repeated = false;
            self.suspect.take();
            for job in &troubled {
                let mut kept = None;
                repeated |= !self.play_alone(job, &mut kept).await?;
                self.retire(kept).await;
            }
            if let Some((_, profile, ending)) = self.last_seen.take().filter(|_| self.lost.get()) {
                self.tally.borrow_mut().judge_ending(profile, &ending, usize::MAX);
            }
            if !repeated {
                // Company was the trouble.
                self.serial.set(true);
                if died.is_some() {
                    let names: Vec<&str> = troubled.iter().map(|job| job.scenario.name.as_str()).collect();
                    let observed = "the process ended while these scenarios ran together, though none ends it alone";
                    let observed = format!("{observed}: {}", names.join(", "));
                    self.tally.borrow_mut().died(revision, "survives.concurrency", &observed, &stderr);
                }
            }
        }
    }

    /// Reports a server that stopped only after it had passed the last check of a scenario.
    fn note_late_death(&self) {
        if let Some((revision, name)) = self.suspect.take().filter(|_| self.host.has_ended()) {
            let observed = format!("the process ended by itself, after the scenario {name} was over");
            self.tally.borrow_mut().died(revision, "survives.ordinary-use", &observed, &self.host.condition().1);
        }
    }

    async fn work(&self, worker: usize, alone: bool) -> Result<(), Error> {
        // Where only waits may overlap, the first worker plays all the rest.
        let takes = |job: &Job| alone || self.host.can_restart() || job.scenario.waits() == (worker > 0);
        let mut kept = None;
        while let Some(job) = self.next_job(worker, takes) {
            if alone {
                let well = self.play_alone(&job, &mut kept).await?;
                self.serial.set(self.serial.get() || (!well && job.scenario.phase == Phase::First));
            } else {
                self.play_in_company(job, &mut kept).await?;
            }
        }
        self.retire(kept).await;
        Ok(())
    }

    fn next_job(&self, worker: usize, takes: impl Fn(&Job) -> bool) -> Option<Job<'a>> {
        while self.troubled.borrow().is_empty() {
            let job = self.queue.borrow_mut().next(worker, &takes)?;
            let revision = job.offer.profile.revision;
            let strikes = self.strikes.borrow();
            let slow_tool = job.scenario.tool.as_ref().filter(|tool| self.host.slow_tools.borrow().contains(*tool));
            if let Some(limit) = self.host.backoff.exceeded() {
                self.tally.borrow_mut().cut_short(&limit);
            } else if strikes.get(&revision).is_some_and(|&count| count >= REVISION_STRIKES)
                || strikes.values().sum::<usize>() >= RUN_STRIKES
            {
                self.tally
                    .borrow_mut()
                    .cut_short("the server stalled or flooded us too often, so some scenarios were skipped");
            } else if let Some(tool) = slow_tool {
                self.tally
                    .borrow_mut()
                    .limit(&format!("further calls of the tool {tool}, which did not answer in time"));
            } else if !self.lost.get() {
                return Some(job);
            }
            if job.late_tries > 0 {
                self.tally.borrow_mut().leave_unfinished(revision, &job.scenario.aims, false);
            }
            self.advance();
        }
        None
    }

    fn advance(&self) {
        let so_far = Progress { done: self.so_far.get().done + 1, ..self.so_far.get() };
        self.so_far.set(so_far);
        (self.progress)(so_far);
    }

    async fn play_in_company(&self, job: Job<'a>, kept: &mut Kept<'a>) -> Result<(), Error> {
        let owns_server = !self.host.shares_server();
        let (connection, order, played) = self.play(&job, kept).await?;
        let troubled = if owns_server {
            connection.talk.received.is_empty() && played.is_err()
        } else {
            matches!(played, Err(Stop::NotOpened | Stop::Unhealthy)) || connection.met_refused_connection()
        };
        if troubled {
            let witnessed = (connection.was_healthy() || connection.fell_at_opening) && !self.host.can_restart();
            let ending = connection.close().await.lightened();
            self.tally.borrow_mut().judge(&job.offer.profile, &ending.talk.before_last_scenario(), order);
            let waits = job.scenario.waits();
            if witnessed && self.last_seen.borrow().as_ref().is_none_or(|(only_waited, ..)| *only_waited && !waits) {
                self.last_seen.replace(Some((waits, &job.offer.profile, ending)));
            }
            self.troubled.borrow_mut().push(job);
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
        let shares_server = self.host.shares_server();
        for attempt in 0.. {
            let (connection, order, played) = self.play(job, kept).await?;
            let never_began = !connection.was_healthy()
                && !connection.fell_at_opening
                && (job.scenario.start != Start::Cold || connection.met_refused_connection());
            if never_began && shares_server && attempt < 2 {
                connection.close().await;
                if attempt == 0 {
                    self.host.end_sessions().await
                } else {
                    self.note_late_death();
                    self.host.restart().await?
                }
                continue;
            }
            let harmed = matches!(played, Err(Stop::NotOpened | Stop::Unhealthy));
            if let Some(why) = self.host.turned_away(&connection.talk).filter(|_| harmed) {
                *self.strikes.borrow_mut().entry(job.offer.profile.revision).or_default() += REVISION_STRIKES / 2;
                self.tally.borrow_mut().cut_short(&why);
            } else if never_began {
                *self.strikes.borrow_mut().entry(job.offer.profile.revision).or_default() += REVISION_STRIKES / 2;
                self.lost.set(!self.host.can_restart());
                let advice =
                    if self.lost.get() { ": give its command after -- so that it can be restarted" } else { "" };
                self.tally.borrow_mut().cut_short(&format!("the server stopped taking new clients{advice}"));
            }
            self.harmed.set(harmed);
            self.conclude(job, (connection, order), played, kept).await;
            // A server that turns newcomers away while we hold a session has not been harmed by that.
            if shares_server && self.serial.get() && kept.is_none() {
                self.host.end_sessions().await;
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
        let profile = &job.offer.profile;
        let suits = |(connection, _): &mut (Connection, usize)| connection.suits(profile, &job.scenario.capabilities);
        let (mut connection, order) = match kept.take_if(|kept| job.scenario.start != Start::Cold && suits(kept)) {
            Some(kept) => kept,
            None => {
                // In company, a kept connection outlives a scenario that needs a cold one.
                if job.scenario.start != Start::Cold || self.serial.get() {
                    self.retire(kept.take()).await;
                }
                (Connection::new(self.host, profile)?, job.order)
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
        self.suspect.replace(unharmed.then(|| (job.offer.profile.revision, job.scenario.name.clone())));
        let strikes = connection.timeouts.min(2) + 2 * usize::from(connection.talk.overflow_at.is_some());
        if played == Err(Stop::SlowTool) {
            self.host.slow_tools.borrow_mut().extend(job.scenario.tool.clone());
        }
        *self.strikes.borrow_mut().entry(job.offer.profile.revision).or_default() += strikes;
        if played == Err(Stop::Late) {
            self.try_again(job, connection)
        } else {
            self.advance()
        }
        // A late scenario leaves calls in flight, and the next would be mixed up with what comes of them.
        if played.is_ok()
            && job.scenario.start == Start::Shared
            && connection.suits(connection.profile(), &job.scenario.capabilities)
        {
            *kept = Some(used);
        } else {
            self.retire(Some(used)).await;
        }
    }

    fn try_again(&self, job: &Job<'a>, connection: &Connection) {
        let (scenario, late_tries) = (&job.scenario, job.late_tries + 1);
        // A server that does one thing at a time will never be in time.
        if scenario.slower.is_none() && (connection.seems_serial || late_tries == TRIES) {
            self.tally.borrow_mut().leave_unfinished(
                job.offer.profile.revision,
                &scenario.aims,
                connection.seems_serial,
            );
            return self.advance();
        }
        let again =
            Job { scenario: scenario.slowed().map_or_else(|| scenario.clone(), Into::into), late_tries, ..*job };
        if self.host.shares_server() { self.late.borrow_mut().push(again) } else { self.enqueue(again) }
    }

    async fn retire(&self, used: Kept<'a>) {
        if let Some((connection, order)) = used {
            let profile = connection.profile();
            let ending = connection.close().await;
            self.tally.borrow_mut().judge_ending(profile, &ending, order);
        }
    }
}
