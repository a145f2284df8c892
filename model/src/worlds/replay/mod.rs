//! Replay: the host and each honest server send each other messages, while time passes and parties restart.
//!
//! It assumes that each link joins its two true ends, and that a message cannot be moved to another link or direction,
//! nor its content changed. The admission and envelope worlds check that. The files in `model/promela`
//! describe the same world for SPIN.

pub(super) mod protocol;
mod record;

pub use protocol::{FRESH, Numbered, Tag};
use protocol::{Window, has_timestamps, key_of};
use record::Record;
use serde::{Deserialize, Serialize};

use crate::attacker::{carrier, derive};
use crate::choice::Set;
use crate::design::{End, KeySource, MessageField, OnRestart, ReplayPolicy, Settings};
use crate::property::{Breach, Witness};
use crate::vocabulary::{Handling, Party, WorldName};
use crate::worlds::common::ends;
use crate::worlds::observer::Observer;
use crate::worlds::world::World;

const SERVERS: [Party; 2] = [Party::A, Party::C];
const ENDS: [End; 2] = [End::Server, End::Client];

/// A choice in the replay world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// The clocks are set.
    Begin {
        /// By how many ticks the host's clock is ahead of the servers'.
        skew: i8,
    },
    /// An end sends its next message.
    Send {
        /// The server on whose link it travels.
        link: Party,
        /// The end that it is meant for.
        to: End,
    },
    /// A message arrives.
    Deliver(Numbered),
    /// The host connects to this server again.
    Reconnect(Party),
    /// The host or a server restarts.
    Restart(Party),
    /// Time passes.
    Tick,
}

#[derive(Clone)]
pub(crate) struct Replay {
    settings: Settings,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct State {
    begun: bool,
    /// By [`End`]. They stand still in a design without timestamps.
    clocks: [u8; 2],
    ticks: u8,
    restarts: u8,
    links: [Link; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Link {
    connection: u8,
    /// By the [`End`] that receives.
    streams: [Stream; 2],
    record: Record,
}

/// One direction of a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Stream {
    sent: u8,
    /// How many of them were sent on earlier connections.
    earlier: u8,
    /// The attacker's knowledge: each message's sequence number, timestamp and connection.
    seen: [[u8; 3]; 6],
    window: Window,
}

impl World for Replay {
    type State = State;
    type Action = Action;

    const NAME: WorldName = WorldName::Replay;
    const BOUNDS: &'static [&'static str] =
        &["bounds.servers", "bounds.messages", "bounds.restarts", "bounds.ticks", "bounds.skew", "replay.window"];

    fn new(settings: &Settings) -> Self {
        Self { settings: *settings }
    }

    fn assumes(_: &Settings, _: Breach) -> Vec<Breach> {
        vec![Breach::Impostor, Breach::Reflected, Breach::Altered]
    }

    fn witnesses(&self) -> Vec<Witness> {
        vec![Witness::Exchanged]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let bounds = &self.settings.bounds;
        let timed = has_timestamps(&self.settings);
        if !state.begun {
            let most = if timed { bounds.skew.cast_signed() } else { 0 };
            return actions.extend((0..=most).chain(-most..0).map(|skew| Action::Begin { skew }));
        }
        for (link, &server) in state.links.iter().zip(self.servers()) {
            for to in ENDS {
                if link.streams[to as usize].sent < *bounds.messages {
                    actions.push(Action::Send { link: server, to });
                }
                self.deliveries(state, server, to, actions);
            }
        }
        if state.restarts < *bounds.restarts {
            actions.extend(self.servers().iter().map(|&server| Action::Reconnect(server)));
            actions.extend([Party::Host].iter().chain(self.servers()).map(|&party| Action::Restart(party)));
        }
        if timed && state.ticks < *bounds.ticks {
            actions.push(Action::Tick);
        }
    }

    fn step(&self, state: &mut State, action: Action, observer: &mut Observer) {
        let settings = &self.settings;
        match action {
            Action::Begin { skew } => {
                state.begun = true;
                state.clocks = [skew.max(0).unsigned_abs(), skew.min(0).unsigned_abs()];
                if skew != 0 {
                    observer.local(Party::Host, format_args!("has a clock that is off by {skew:+}"));
                }
            }
            Action::Send { link: server, to } => {
                let link = &mut state.links[position(server)];
                let stream = &mut link.streams[to as usize];
                let number =
                    if settings.replay.policy == ReplayPolicy::Sequence { stream.sent - stream.earlier + 1 } else { 0 };
                stream.seen[usize::from(stream.sent)] =
                    [number, state.clocks[1 - to as usize], key_of(settings, link.connection)];
                stream.sent += 1;
                let (from, receiver) = ends(server, to);
                observer.sent(from, receiver, self.message(server, to, stream, stream.sent));
            }
            Action::Deliver(message) => {
                let link = &mut state.links[position(message.link)];
                let stream = &mut link.streams[message.to as usize];
                let handling = match message.content {
                    0 => Handling::Built,
                    content if self.message(message.link, message.to, stream, content) == message => Handling::Relayed,
                    _ => Handling::Altered,
                };
                let now = state.clocks[message.to as usize];
                let decision = stream.window.receive(settings, now, key_of(settings, link.connection), message);
                let (from, to) = ends(message.link, message.to);
                observer.delivered((carrier(settings, message.link, from), to), message, handling, &decision);
                if decision.is_ok() {
                    link.record.accepted(message, observer);
                }
            }
            Action::Reconnect(server) => {
                state.restarts += 1;
                self.reconnect(&mut state.links[position(server)]);
                observer.local(Party::Host, format_args!("connects to {server} again"));
            }
            Action::Restart(party) => self.restart(state, party, observer),
            Action::Tick => {
                state.ticks += 1;
                state.clocks = state.clocks.map(|clock| clock + 1);
                observer.local(Party::Clock, format_args!("tick {}", state.ticks));
            }
        }
    }

    // A message under an old key, with an expired timestamp or below the floor can never be accepted again.
    fn forget(&self, state: &mut State) {
        let settings = &self.settings;
        let bound = settings.protects(MessageField::Freshness);
        // Otherwise even a dead message leaves its nonce in the window.
        let harmless = settings.replay.verify_first || settings.replay.policy != ReplayPolicy::Nonces;

        // The floor stays for as long as the key does, unless a restart or a new connection can part them.
        let floor_stays = settings.replay.policy == ReplayPolicy::Sequence
            && settings.replay.floor
            && settings.mac.keys == KeySource::Channel
            && settings.replay.on_restart != OnRestart::Forgets;
        for link in &mut state.links[..self.servers().len()] {
            for to in ENDS.into_iter().filter(|_| bound && harmless) {
                let stream = &mut link.streams[to as usize];
                for content in 1..=stream.sent {
                    let seen = &mut stream.seen[usize::from(content) - 1];
                    let expired = seen[1] + *settings.replay.validity < state.clocks[to as usize];
                    let sunk = floor_stays && stream.window.is_below(settings, seen[0]);
                    if expired || sunk || seen[2] != key_of(settings, link.connection) {
                        *seen = [0, 0, u8::MAX];
                        link.record.forget(to, content);
                    }
                }
            }
        }
    }

    // Streams share only the clock and the restarts, so traffic on one never helps to repeat a message on another.
    fn is_redundant(&self, state: &State) -> bool {
        state.links.iter().flat_map(|link| &link.streams).filter(|stream| **stream != Stream::default()).count() > 1
    }

    fn canonicalise(&self, state: &mut State, sought: Set<Breach>) {
        let alike = self.ends_are_alike() && sought.has(Breach::HostRepeated) == sought.has(Breach::ServerRepeated);
        for link in &mut state.links[..self.servers().len()] {
            if alike && link.streams[0] > link.streams[1] {
                link.streams.swap(0, 1);
                link.record.swap_ends();
            }
        }
        if self.servers().len() == 2 && state.links[0] > state.links[1] {
            state.links.swap(0, 1);
        }
    }
}

fn position(server: Party) -> usize {
    usize::from(server != Party::A)
}

impl Replay {
    fn servers(&self) -> &'static [Party] {
        &SERVERS[..usize::from(*self.settings.bounds.servers) - 1]
    }

    /// Whether the two directions of a link obey the same rules, so that one can stand for the other.
    fn ends_are_alike(&self) -> bool {
        let rules = &self.settings.replay;
        // A host's restart that makes only its own ends forget would tell them apart.
        rules.policy == ReplayPolicy::Sequence
            && rules.kept_by.has(End::Client) == rules.kept_by.has(End::Server)
            && rules.on_restart != OnRestart::Forgets
    }

    fn message(&self, link: Party, to: End, stream: &Stream, content: u8) -> Numbered {
        let [number, timestamp, channel] = stream.seen[usize::from(content) - 1];
        let tag = match self.settings.replay.policy {
            ReplayPolicy::Nonces => Tag::Nonce(content),
            ReplayPolicy::Sequence => Tag::Sequence(number),
            ReplayPolicy::None | ReplayPolicy::Timestamp => Tag::None,
        };
        Numbered { link, to, content, tag, timestamp: has_timestamps(&self.settings).then_some(timestamp), channel }
    }

    fn deliveries(&self, state: &State, server: Party, to: End, actions: &mut Vec<Action>) {
        let (settings, link) = (&self.settings, &state.links[position(server)]);
        let stream = &link.streams[to as usize];
        let seen = (1..=stream.sent).map(|content| self.message(server, to, stream, content));
        if !settings.attacker.network {
            // An honest network stops carrying a message once it has been taken.
            return actions
                .extend(seen.filter(|message| !link.record.has_accepted(to, message.content)).map(Action::Deliver));
        }
        actions.extend(seen.clone().map(Action::Deliver));
        // Of all that the attacker could put in an envelope, a receiver likes these values best.
        let tag = match settings.replay.policy {
            ReplayPolicy::Nonces => Tag::Nonce(FRESH),
            ReplayPolicy::Sequence => Tag::Sequence(*settings.bounds.messages + 1),
            ReplayPolicy::None | ReplayPolicy::Timestamp => Tag::None,
        };
        let timestamp = has_timestamps(settings).then_some(state.clocks[to as usize]);
        let fresh =
            Numbered { link: server, to, content: 0, tag, timestamp, channel: key_of(settings, link.connection) };
        let contents = if settings.protects(MessageField::Freshness) { 0 } else { stream.sent };
        for message in (0..=contents).map(|content| Numbered { content, ..fresh }) {
            if derive(settings, seen.clone(), message).is_some_and(|handling| handling != Handling::Relayed) {
                actions.push(Action::Deliver(message));
            }
        }
    }

    fn reconnect(&self, link: &mut Link) {
        link.connection += 1;
        for stream in &mut link.streams {
            stream.window.reconnect();
            if self.settings.replay.policy == ReplayPolicy::Sequence {
                stream.earlier = stream.sent;
            }
        }
    }

    fn restart(&self, state: &mut State, party: Party, observer: &mut Observer) {
        let outcome = self.settings.replay.on_restart;
        state.restarts += 1;
        let end = if party == Party::Host { End::Client } else { End::Server };
        for (link, &server) in state.links.iter_mut().zip(self.servers()) {
            if (party == Party::Host || party == server) && outcome != OnRestart::Remembers {
                link.streams[end as usize].window = Window::default();
                if outcome == OnRestart::Reconnects {
                    self.reconnect(link);
                }
            }
        }
        let text = match outcome {
            OnRestart::Forgets => "restarts, keeping its keys but not its window",
            OnRestart::Reconnects => "restarts, and a new connection is made",
            OnRestart::Remembers => "restarts, keeping its keys and its window",
        };
        observer.local(party, text);
    }
}
