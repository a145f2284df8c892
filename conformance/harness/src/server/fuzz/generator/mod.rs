//! The one generator: any string of bytes is a list of choices, and so a conversation with a server.
//!
//! It keeps the safety rules by construction. A tool's name and the strings among its arguments come from the
//! [`RequestPool`] alone, and no corruption turns one name or string into another. A case leaves the session as it found it,
//! with no subscription open, since the next may be judged in another transcript.

mod choices;
mod flawed;
mod headers;
mod plain;
mod pool;
mod sessions;
mod shaped;
#[cfg(test)]
mod tests;
mod timed;
mod unusual;

use arbitrary::Unstructured;
use mcpassay_spec::wire::ABSENT;
use mcpassay_spec::{PeerInfo, Transport};
pub(super) use pool::CLIENTS;
pub(crate) use pool::RequestPool;
use serde_json::Value;

use self::choices::Choices;
use super::case::Case;
use crate::mcp::message::Message;
use crate::server::scenario::{Start, Step};

/// What every file of the generator uses.
mod prelude {
    pub(super) use mcpassay_spec::wire::*;
    pub(super) use mcpassay_spec::{Feature, Transport};
    pub(super) use serde_json::{Value, json};

    pub(super) use super::{Generator, Move, send, wait};
    pub(super) use crate::mcp::edit::Edit;
    pub(super) use crate::mcp::message::{Id, Message};
    pub(super) use crate::server::scenario::Step;
    pub(super) use crate::server::scenario::Step::*;
}

/// Where in a session a case is played, and how long it may wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CaseKind {
    Opening,
    /// It waits for nothing but answers.
    Quick,
    /// It may wait for tens of milliseconds.
    Brief,
    /// It may wait for a call that takes half a second.
    Slow,
    Closing,
}

struct Generator<'a, 'u, 'd> {
    choices: Choices<'u, 'd>,
    pool: &'a RequestPool,
    peer: &'a PeerInfo,
    capabilities: Value,
    times: usize,
}

/// Makes a few steps that belong together, or none if the server offers nothing for them.
type Move = fn(&mut Generator) -> Vec<Step>;

const QUICK: &[(usize, Move)] = &[
    (16, plain::request),
    (6, plain::in_session),
    (1, plain::pages),
    (2, plain::rounds),
    (9, plain::mistaken),
    (14, unusual::request),
    (10, flawed::envelope),
    (8, flawed::bytes),
    (6, flawed::stray),
    (3, flawed::batch),
    (4, flawed::terms),
    (8, shaped::misshapen),
    (5, shaped::any_method),
    (16, headers::request),
    (4, timed::crowd),
    (2, timed::withdrawn),
];

/// The case that `input` stands for, in a session whose client declares `capabilities`.
pub(super) fn case(input: &mut Unstructured, pool: &RequestPool, stage: CaseKind, capabilities: &Value) -> Case {
    let peer = &*pool.peer;
    let mut choices = Choices(input);
    // Without a handshake, each request may come from another kind of client.
    let capabilities = if peer.stateless() { pool.client(choices.below(4)) } else { capabilities.clone() };
    let mut generator = Generator { choices, pool, peer, capabilities, times: 1 };
    let (start, mut steps) = match stage {
        CaseKind::Opening => (Start::Cold, sessions::opening(&mut generator)),
        CaseKind::Quick => (Start::Shared, generator.moves()),
        CaseKind::Brief => (Start::Shared, generator.one_of(timed::BRIEF)),
        CaseKind::Slow => (Start::Shared, timed::cancellation(&mut generator)),
        CaseKind::Closing => (Start::Last, sessions::closing(&mut generator)),
    };
    if steps.is_empty() {
        steps.push(Step::Healthy);
    }
    Case { revision: peer.revision, start, capabilities: generator.capabilities, times: generator.times, steps }
}

/// Whether an opening leaves a session that other cases can use.
pub(super) fn opens(opening: &Case) -> bool {
    opening.steps.iter().any(|step| matches!(step, Step::Open | Step::Healthy))
}

/// Whether what comes of `case` may depend on who is quicker, and it can be played again and again.
pub(super) fn races(case: &Case) -> bool {
    let waits = |step: &Step| matches!(step, Step::Outlast { .. } | Step::Pause(10..));
    let overlaps = case.steps.iter().any(|step| matches!(step, Step::Send(..)));
    case.start == Start::Shared && overlaps && !case.steps.iter().any(waits)
}

/// Whether `name` is one that the generator gives to a tool that does not exist.
pub(super) fn is_no_tool(name: &Value) -> bool {
    name.as_str().is_none_or(|name| name.contains(ABSENT))
}

fn send(label: &str, message: Message) -> Step {
    Step::Send(label.into(), message)
}

fn wait(label: &str) -> Step {
    Step::Await(label.into())
}

impl Generator<'_, '_, '_> {
    fn probe(&self) -> Message {
        Message::request(self.peer.health_method())
    }

    fn over(&self, transport: Transport) -> bool {
        self.peer.transport == transport
    }

    /// The steps of a move, chosen by weight among those that make any.
    fn one_of(&mut self, moves: &[(usize, Move)]) -> Vec<Step> {
        let mut tries = (0..8).map(|_| self.choices.weighted(moves)(self));
        tries.find(|steps| !steps.is_empty()).unwrap_or_default()
    }

    /// One move, or several that follow, repeat or enclose one another.
    fn moves(&mut self) -> Vec<Step> {
        let mut steps = self.one_of(QUICK);
        match self.choices.below(16) {
            1 | 2 => steps.extend(self.one_of(QUICK)),
            3 => steps.extend_from_within(..),
            4 => {
                steps.insert(0, send("outer", self.listing()));
                steps.push(wait("outer"));
            }
            _ => {}
        }
        steps
    }
}
