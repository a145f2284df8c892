//! Envelopes: the host exchanges messages with server A, while server B has a link of its own.
//!
//! It assumes that both were admitted as who they are, with leave to sample (the admission world),
//! and that an end which keeps a window accepts each message once (the replay world).

pub(super) mod protocol;
mod record;

pub use protocol::{Body, Frame, HOSTILE, Key};
use protocol::{Effect, Host, Server};
use record::Record;
use serde::{Deserialize, Serialize};

use crate::attacker::{Network, carrier};
use crate::choice::Choice;
use crate::design::{End, MessageField, Settings};
use crate::property::{Breach, Witness};
use crate::vocabulary::{Era, Party, WorldName};
use crate::worlds::common::eras;
use crate::worlds::observer::Observer;
use crate::worlds::world::World;

/// A choice in the envelope world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// The host has connected to both servers, in this era.
    Begin(Era),
    /// The host calls a tool of server A's.
    Call {
        /// The JSON-RPC id.
        id: u8,
    },
    /// Server A asks for sampling.
    Sample,
    /// The host or server A sends a notification to the other.
    Notify {
        /// The end that it is meant for.
        to: End,
    },
    /// A message arrives.
    Deliver(Frame),
}

#[derive(Clone)]
pub(crate) struct Envelope {
    settings: Settings,
    /// Every message that can be spelled for the host or server A, in each era.
    frames: [Vec<Frame>; 2],
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct State {
    era: Option<Era>,
    host: Host,
    server: Server,
    network: Network<Frame>,
    record: Record,
}

fn frames(settings: &Settings, era: Era) -> Vec<Frame> {
    let mut to_host = [Party::B, Party::A, Party::User].map(|claims| Body::Sampling { era, claims }).to_vec();
    let mut to_server = Vec::new();
    for id in 1..=2 {
        for content in HOSTILE..=*settings.bounds.calls {
            to_server.push(Body::Call { id, content });
            let bound = settings.mac.covers.has(MessageField::Request);
            for request in (0..=*settings.bounds.calls).filter(|&request| bound || request == content) {
                to_host.extend([false, true].map(|second| Body::Result { id, content, request, second }));
            }
        }
    }
    let routes =
        [(Party::B, End::Client, &to_host), (Party::A, End::Client, &to_host), (Party::A, End::Server, &to_server)];
    let mut frames = Vec::new();
    for (link, to, bodies) in routes {
        for &body in bodies.iter().chain([&Body::Notice]) {
            let frame = Frame::sealed(settings, link, to, body);
            frames.push(frame);
            // All wrong keys are refused alike, so one stands for them.
            if settings.mac.enabled {
                frames.extend([None, Some(Key::Guessed)].map(|key| Frame { key, ..frame }));
            }
        }
    }
    frames
}

impl World for Envelope {
    type State = State;
    type Action = Action;

    const NAME: WorldName = WorldName::Envelope;
    const BOUNDS: &'static [&'static str] = &["bounds.calls"];

    fn new(settings: &Settings) -> Self {
        Self { settings: *settings, frames: [Era::Handshake, Era::Stateless].map(|era| frames(settings, era)) }
    }

    fn assumes(settings: &Settings, breach: Breach) -> Vec<Breach> {
        let mut assumed = vec![Breach::Impostor];
        // A window is perfect here. That matters only where an id is used again, and a result does not name its request.
        let ids_recur = eras(settings).contains(&Era::Stateless) && !settings.protects(MessageField::Request);
        let is_about_one_message =
            matches!(breach, Breach::Impostor | Breach::Misattributed | Breach::Reflected | Breach::Altered);
        if ids_recur && !is_about_one_message {
            assumed.extend(settings.keeps_window(End::Client).then_some(Breach::HostRepeated));
            assumed.extend(settings.keeps_window(End::Server).then_some(Breach::ServerRepeated));
        }
        assumed
    }

    fn witnesses(&self) -> Vec<Witness> {
        vec![Witness::Answered, Witness::Sampled]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let Some(era) = state.era else {
            return actions.extend(eras(&self.settings).iter().rev().map(|&era| Action::Begin(era)));
        };
        if state.host.calls < *self.settings.bounds.calls {
            actions.extend(state.host.free_ids(era).map(|id| Action::Call { id }));
        }
        actions.extend([Action::Sample, Action::Notify { to: End::Server }, Action::Notify { to: End::Client }]);
        let possible = |frame: &&Frame| state.network.offer(&self.settings, frame.link, **frame).is_some();
        actions.extend(self.frames[era.index()].iter().filter(possible).map(|&frame| Action::Deliver(frame)));
    }

    fn step(&self, state: &mut State, action: Action, observer: &mut Observer) {
        let settings = &self.settings;
        let sent = match action {
            Action::Begin(era) => {
                state.era = Some(era);
                let era = if era == Era::Handshake { "in the handshake era" } else { "under 2026-07-28" };
                observer.local(Party::Host, format_args!("is connected to servers A and B, {era}"));
                None
            }
            Action::Call { id } => Some(state.host.call(settings, id)),
            Action::Sample => state
                .era
                .map(|era| Frame::sealed(settings, Party::A, End::Client, Body::Sampling { era, claims: Party::A })),
            Action::Notify { to } => Some(Frame::sealed(settings, Party::A, to, Body::Notice)),
            Action::Deliver(frame) => self.deliver(state, frame, observer),
        };
        if let Some(frame) = sent {
            let (from, to) = frame.ends();
            state.network.send(frame);
            state.record.sent(frame);
            observer.sent(from, to, frame);
        }
    }
}

impl Envelope {
    /// Delivers `frame`, and gives server A's answer if there is one.
    fn deliver(&self, state: &mut State, frame: Frame, observer: &mut Observer) -> Option<Frame> {
        let settings = &self.settings;
        let handling = state.network.offer(settings, frame.link, frame)?;
        state.network.arrive(settings, frame);
        let decision = match frame.to {
            End::Client => state.host.receive(settings, frame).map(|effect| (effect, None)),
            End::Server => state.server.receive(settings, frame).map(|answer| (Effect::None, answer)),
        };
        let (from, to) = frame.ends();
        observer.delivered((carrier(settings, frame.link, from), to), frame, handling, &decision);
        let (effect, answer) = decision.ok()?;
        match effect {
            Effect::Answers(call) => observer.local(Party::Host, format_args!("takes it as the result of call {call}")),
            Effect::Prompts(shown) => {
                observer.local(Party::Host, format_args!("gives the prompt to the language model as from: {shown}"));
            }
            Effect::None => {}
        }
        state.record.accepted(frame, effect, observer);
        answer
    }
}
