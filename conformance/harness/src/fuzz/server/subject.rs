//! Plays generated cases on a server: many to a session, and over stdio many sessions' worth to a process.

use std::cell::Cell;

use arbitrary::Unstructured;
use mcpassay_spec::Revision;
use serde_json::Value;

use super::case::Case;
use super::generator::{self, Menu, Stage};
use super::{novelty, pace};
use crate::Error;
use crate::certify::Tools;
use crate::fuzz::engine::{Bout, Harvest, Inputs, Seen, Sighting, Subject};
use crate::fuzz::judge::{Judge, reads_the_clock};
use crate::runner::{Connection, Host, Stop};
use crate::scenario::Start;

/// How many cases are judged as one transcript. Over HTTP that is a whole session.
const STDIO_BOUT: usize = 16;
const HTTP_BOUT: usize = 40;
/// After this many sessions in a row that could not be opened, the server is given up.
const MAX_BARREN: u32 = 24;
/// How many times more a case is played when once was not enough to show a race.
const INSISTENCE: usize = 25;
/// The most cases that one input makes, beside the opening and the closing.
const INPUT_CASES: usize = 4;

pub(crate) struct Server<'a, 't> {
    host: &'a Host,
    menus: &'a [Menu],
    judge: Judge<'a, 't>,
    pub lanes: usize,
    /// Whether the HTTP server has to be brought back.
    harmed: Cell<bool>,
    /// A revision that was being spoken when the HTTP server's process ended.
    died_under: Cell<Option<Revision>>,
    /// Whether it takes only one client at a time.
    solitary: Cell<bool>,
    barren: Cell<u32>,
}

pub(crate) struct Lane<'a> {
    number: usize,
    sessions: usize,
    cases: u64,
    open: Option<Session<'a>>,
}

struct Session<'a> {
    connection: Connection<'a>,
    menu: &'a Menu,
    capabilities: Value,
    /// How many cases are still to come before the closing one.
    left: u64,
}

impl<'a, 't> Server<'a, 't> {
    pub fn new(host: &'a Host, menus: &'a [Menu], judge: Judge<'a, 't>, lanes: usize) -> Self {
        let (harmed, died_under, solitary, barren) = Default::default();
        Self { host, menus, judge, lanes, harmed, died_under, solitary, barren }
    }

    fn is_shared(&self) -> bool {
        self.host.shares_server()
    }

    fn menu(&self, case: &Case) -> Result<&'a Menu, Error> {
        let menu = self.menus.iter().find(|menu| menu.profile.revision == case.revision);
        menu.ok_or_else(|| Error::new(format!("the server does not speak {}", case.revision)))
    }

    /// Refuses a saved case that must not be played on this server.
    pub(super) fn admit(&self, case: &Case, tools: &Tools) -> Result<(), Error> {
        let profile = &self.menu(case)?.profile;
        case.check(|name| profile.tool(name).map_or(generator::is_no_tool(name), |tool| tools.allow(tool)))
    }

    /// Reports a process that ended, if no case was found that ends it.
    pub(super) fn account_for_deaths(&self, harvest: &Harvest) {
        let explained = harvest.found.iter().any(|found| found.sighting.is_fatal());
        if let Some(revision) = self.died_under.get().filter(|_| !explained) {
            let observed = "the process ended while cases were played, though none was found that ends it alone";
            self.judge.tally.borrow_mut().died(revision, "survives.concurrency", observed, "");
        }
    }

    fn session(&self, menu: &'a Menu, capabilities: Value, left: u64) -> Result<Session<'a>, Error> {
        Ok(Session { connection: Connection::new(self.host, &menu.profile)?, menu, capabilities, left })
    }

    /// Revisions and kinds of client take turns, across the lanes.
    fn next_session(&self, lane: &mut Lane) -> Result<Session<'a>, Error> {
        let (turn, revisions) = (lane.sessions * self.lanes + lane.number, self.menus.len());
        lane.sessions += 1;
        let menu = &self.menus[turn % revisions];
        let cases =
            if self.is_shared() { HTTP_BOUT as u64 - 2 } else { pace::process_cases(turn, revisions, self.lanes) };
        let mut session = self.session(menu, menu.client(turn / revisions + turn % revisions), cases)?;
        session.connection.hasten();
        Ok(session)
    }

    /// Judges what `session` has played, and keeps it in `lane` if it `goes_on`.
    async fn conclude(
        &self,
        lane: &mut Lane<'a>,
        mut session: Session<'a>,
        played: Result<(), Stop>,
        goes_on: bool,
    ) -> Seen {
        let (profile, connection) = (&session.menu.profile, &mut session.connection);
        let lost = matches!(played, Err(Stop::NotOpened | Stop::Unhealthy)) || connection.met_refused_connection();
        if connection.was_healthy() {
            self.barren.set(0);
        } else if lost {
            self.barren.set(self.barren.get() + 1);
        }
        let is_fit = goes_on && !lost && !self.is_shared() && connection.timeouts == 0 && !connection.is_old();
        let talk = if is_fit && connection.talk.down_at.is_none() && connection.talk.overflow_at.is_none() {
            let talk = connection.turn_over();
            lane.open = Some(session);
            talk
        } else {
            let talk = session.connection.close().await.talk;
            self.host.end_sessions().await;
            talk
        };
        let refused =
            |call| talk.reply(call).is_refusal() && mcpassay_spec::conversation::Call::method(call) == "initialize";
        let turned_away = played == Err(Stop::NotOpened)
            && (talk.calls.last().is_some_and(refused)
                || talk.exchanges.last().is_some_and(|last| last.status() >= Some(400)));
        self.solitary.set(self.solitary.get() || (turned_away && self.is_shared()));
        let mut seen = self.judge.read_with_crashes(profile, talk);
        let fatal = seen.sightings.iter().any(|sighting| sighting.is_fatal());
        seen.harmed =
            self.is_shared() && (fatal || self.host.has_ended() || (lost && (!turned_away || self.barren.get() > 4)));
        self.harmed.set(self.harmed.get() || seen.harmed);
        if self.host.has_ended() {
            self.died_under.set(Some(profile.revision));
        }
        // A process of our own can be blamed on no other lane, and a health check always gets its whole timeout.
        for sighting in seen.sightings.iter_mut().filter(|sighting| sighting.is_fatal()) {
            sighting.unsure = self.is_shared() && self.lanes > 1 && self.host.can_restart();
        }
        seen
    }

    /// Plays the conversation that `input` makes on a new connection, and again with patience if anything is amiss.
    pub async fn play_input(&self, input: &[u8]) -> Result<Seen, Error> {
        let mut choices = Unstructured::new(input);
        let Some(menu) = choices.choose(self.menus).ok() else { return Ok(Seen::default()) };
        let capabilities = menu.client(choices.arbitrary::<u8>().unwrap_or_default().into());
        let mut cases = vec![generator::case(&mut choices, menu, Stage::Opening, &capabilities)];
        while !choices.is_empty() && cases.len() <= INPUT_CASES && generator::opens(&cases[0]) {
            cases.push(generator::case(&mut choices, menu, Stage::Quick, &capabilities));
        }
        let Some(case) = Case::joined(&cases) else { return Ok(Seen::default()) };
        let (mut lane, mut session) = (self.lane(0), self.session(menu, case.capabilities.clone(), 0)?);
        session.connection.hasten();
        let played = session.connection.play(&case.scenario(self.host.scratch())).await;
        let seen = self.conclude(&mut lane, session, played, false).await;
        if seen.sightings.iter().all(|sighting| !sighting.unsure) {
            Ok(seen)
        } else {
            self.replay(&mut lane, &case, true).await
        }
    }
}

impl<'a> Subject for Server<'a, '_> {
    type Case = Case;
    type Lane = Lane<'a>;
    const KIND: &'static str = "server";

    fn lane(&self, number: usize) -> Lane<'a> {
        Lane { number, sessions: 0, cases: 0, open: None }
    }

    async fn bout(&self, lane: &mut Lane<'a>, inputs: &mut Inputs) -> Result<Bout<Case>, Error> {
        if self.barren.get() >= MAX_BARREN {
            let advice =
                if self.host.can_restart() { "" } else { ": give its command after -- so that it can be restarted" };
            return Err(Error::new(format!("the server stopped taking new clients{advice}")));
        }
        let mut session = if let Some(open) = lane.open.take() { open } else { self.next_session(lane)? };
        let (mut cases, mut played, mut goes_on) = (Vec::new(), Ok(()), true);
        let (carried, most) =
            (session.connection.talk.calls.len(), if self.is_shared() { HTTP_BOUT } else { STDIO_BOUT });
        while goes_on && cases.len() < most && (cases.is_empty() || !session.connection.is_worn()) {
            let Some(input) = inputs.next() else { break };
            let stage = match lane.cases {
                _ if session.connection.talk.events.is_empty() => Stage::Opening,
                _ if session.left == 0 => Stage::Closing,
                count => pace::stage(count),
            };
            let case = generator::case(&mut Unstructured::new(&input), session.menu, stage, &session.capabilities);
            played = session.connection.play(&case.paced(self.host.scratch(), self.host.timeout)).await;
            let is_open = if stage == Stage::Opening { generator::opens(&case) } else { stage != Stage::Closing };
            goes_on = is_open
                && matches!(played, Ok(()) | Err(Stop::Late | Stop::SlowTool))
                && session.connection.timeouts == 0;
            (lane.cases, session.left) = (lane.cases + 1, session.left.saturating_sub(1));
            cases.push(case);
        }
        if goes_on {
            played = session.connection.fence().await;
        }
        let seen = self.conclude(lane, session, played, goes_on && played.is_ok()).await;
        let (novelty, sent) = match &seen.transcript {
            Some(transcript) => (novelty::by_case(&transcript.profile, &transcript.talk), transcript.talk.calls.len()),
            None => Default::default(),
        };
        Ok(Bout { cases, novelty, messages: sent.saturating_sub(carried), seen })
    }

    async fn replay(&self, lane: &mut Lane<'a>, case: &Case, fresh: bool) -> Result<Seen, Error> {
        let menu = self.menu(case)?;
        if fresh && self.is_shared() {
            self.host.restart().await?;
        }
        let suits = |open: &mut Session| open.connection.suits(&menu.profile, &case.capabilities);
        let mut session = match lane.open.take_if(|open| !fresh && case.start != Start::Cold && suits(open)) {
            Some(open) => open,
            None => {
                self.retire(std::mem::replace(lane, self.lane(0))).await;
                self.session(menu, case.capabilities.clone(), 0)?
            }
        };
        let played = session.connection.play(&case.scenario(self.host.scratch())).await;
        if session.connection.met_refused_connection()
            && session.connection.talk.received.is_empty()
            && !self.host.can_restart()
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
        let insistent = races.map(|case| Case { times: case.times * INSISTENCE, ..case.clone() });
        let so_far = Case::joined(&cases[..=blamed]).filter(|_| blamed > 0);
        let whole = Case::joined(cases).filter(|_| blamed + 1 < cases.len());
        near.cloned().chain(insistent).chain(so_far).chain(whole).collect()
    }

    async fn recover(&self) -> Result<(), Error> {
        if self.harmed.take() {
            self.host
                .restart()
                .await
                .map_err(|error| Error::new(format!("the server could not be started again: {error}")))?;
        }
        Ok(())
    }

    fn reports(&self, rule: &str) -> bool {
        self.judge.filter.reports(rule)
    }

    fn needs_solitude(&self) -> bool {
        self.solitary.get()
    }

    fn replays_in_company(&self, sighting: &Sighting) -> bool {
        !self.is_shared() && !reads_the_clock(&sighting.rule)
    }

    async fn retire(&self, lane: Lane<'a>) {
        if let Some(session) = lane.open {
            session.connection.close().await;
        }
    }
}
