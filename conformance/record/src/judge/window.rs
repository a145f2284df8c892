//! The latest events of a session. The monitors compare every message with every other, so they get few at a time.

use std::collections::{BTreeSet, HashMap};

use mcpassay_spec::conversation::{Call, Conversation, Exchange, Form, Received, same_id};
use mcpassay_spec::provocation::HTTP_PATH;
use mcpassay_spec::transcript::{Event, EventKind};
use mcpassay_spec::wire::META_SUBSCRIPTION;
use mcpassay_spec::{Role, Transport};

use super::entry::Entry;
use super::names::{Kind, Name};

/// How many new events, or bytes, fill a window.
const EVENTS: usize = 96;
const BYTES: usize = 4 << 20;
/// The most events that one ever holds. A `Conversation` looks no further back for a request than 2,000 messages.
const MAX_EVENTS: usize = 1900;
/// How many open requests of each side stay for the next window. On stdio the others are set aside.
const OPEN_ON_STDIO: usize = 16;
const OPEN_ON_HTTP: usize = 200;

pub struct Window {
    transport: Transport,
    /// One for each event of `conversation`.
    pub entries: Vec<Entry>,
    /// As the client saw it.
    pub conversation: Conversation,
    /// The number in `conversation` of each exchange of the recording.
    exchanges: HashMap<usize, usize>,
    /// How often each name was given.
    names: HashMap<Name, usize>,
    /// The events and bytes that have not been judged.
    new_events: usize,
    new_bytes: usize,
}

impl Window {
    pub fn new(transport: Transport) -> Self {
        let (entries, exchanges, names, new_events, new_bytes) = Default::default();
        let conversation = Conversation::recorded(Role::Client, transport);
        Self { transport, entries, conversation, exchanges, names, new_events, new_bytes }
    }

    /// Adds `entry`, unless it is of an exchange that is not here.
    pub fn push(&mut self, entry: Entry) {
        let mut event = Event { client: 0, ..entry.event.clone() };
        match &mut event.kind {
            EventKind::Request { exchange, url, .. } => {
                self.exchanges.insert(*exchange, self.conversation.exchanges.len());
                // The monitors know the MCP endpoint by the path that ours has.
                (*exchange, *url) = (self.conversation.exchanges.len(), HTTP_PATH.into());
            }
            EventKind::Status { exchange, .. }
            | EventKind::Body { exchange, .. }
            | EventKind::Sse { exchange, .. }
            | EventKind::End { exchange, .. } => match self.exchanges.get(exchange) {
                Some(own) => *exchange = *own,
                None => return,
            },
            _ => {}
        }
        entry.names.given.iter().for_each(|name| *self.names.entry(*name).or_default() += 1);
        (self.new_events, self.new_bytes) = (self.new_events + 1, self.new_bytes + entry.bytes().len());
        self.conversation.push(event);
        self.entries.push(entry);
    }

    /// The same events, as the server saw them.
    pub fn as_server(&self) -> Conversation {
        let mut conversation = Conversation::recorded(Role::Server, self.transport);
        conversation.extend(self.conversation.events.iter().cloned());
        conversation
    }

    /// A window of `entry` alone, with what frames it on HTTP.
    pub fn around(&self, entry: &Entry) -> Self {
        let mut alone = Self::new(self.transport);
        let frames = |it: &&Entry| {
            it.exchange() == entry.exchange()
                && matches!(it.event.kind, EventKind::Request { .. } | EventKind::Status { .. })
        };
        self.entries.iter().filter(frames).chain([entry]).for_each(|entry| alone.push(entry.clone()));
        alone
    }

    /// Whether the client has a GET open, on which the server can announce things.
    pub fn has_open_stream(&self) -> bool {
        let is_open = |it: &Exchange| it.end.is_none() && it.status().is_none_or(|status| status == 200);
        self.conversation.exchanges.iter().any(|it| it.method == "GET" && is_open(it))
    }

    pub fn count(&self, name: Name) -> usize {
        self.names.get(&name).copied().unwrap_or_default()
    }

    pub fn has_kind(&self, kind: Kind) -> bool {
        self.names.keys().any(|name| name.kind == kind)
    }

    /// The request that began the exchange of `entry`, if that is here.
    pub fn request_of(&self, entry: &Entry) -> Option<&Entry> {
        Some(&self.entries[self.conversation.exchanges[*self.exchanges.get(&entry.exchange()?)?].at])
    }

    pub fn has_news(&self) -> bool {
        self.new_events > 0
    }

    /// Whether it has `times` as much as fills it. What stayed is judged again, so as much has to be new.
    pub fn is_full(&self, times: usize) -> bool {
        self.new_events >= times * EVENTS.max(self.entries.len() - self.new_events)
            || self.new_bytes >= times * BYTES
            || self.entries.len() >= MAX_EVENTS
    }

    /// Drops `request`, and all of its exchange or all that refers to it.
    pub fn forget(&mut self, request: &Entry) {
        let names = || request.names.given.iter().filter(|name| name.requester().is_some());
        let is_about = |entry: &Entry| match request.exchange() {
            _ if entry.line == request.line => true,
            Some(exchange) if entry.exchange() == Some(exchange) => true,
            _ => entry.line > request.line && names().any(|name| entry.names.used.contains(name)),
        };
        let (old, is_new) = (self.entries.len() - self.new_events, self.has_news());
        self.keep(|_, entry| !is_about(entry));
        self.new_events = self.entries.len().saturating_sub(old).max(usize::from(is_new)).min(self.entries.len());
    }

    /// Keeps only the opening and what is still open. After a gap, nothing is known to be open but the streams that
    /// carry no request. Gives the open requests for which there is no room.
    pub fn turn_over(&mut self, after_gap: bool) -> Vec<Entry> {
        for entry in &mut self.entries {
            entry.continues_elsewhere |= entry.names.used.iter().any(|name| name.is_carried_back());
        }
        let conversation = &self.conversation;
        let mut kept = BTreeSet::new();
        let with_response =
            |call: &Call| [Some(call.at), conversation.response(call).map(|it| it.at)].into_iter().flatten();
        let calls = |method: &'static str| conversation.calls.iter().filter(move |call| call.method() == method);
        let opening: Vec<&Call> =
            calls("initialize").take(1).chain(calls("notifications/initialized").take(1)).collect();
        kept.extend(opening.iter().flat_map(|call| with_response(call)));
        kept.extend(self.entries.iter().position(Entry::is_endpoint));
        let is_listening = |it: &&Exchange| it.method == "GET" && it.end.is_none();
        let streams = conversation.exchanges.iter().filter(is_listening);
        kept.extend(
            streams.filter(|it| it.headers.get("Last-Event-Id").is_none()).map(|it| it.at).rev().take(OPEN_ON_STDIO),
        );

        let mut surplus = Vec::new();
        if !after_gap {
            kept.extend(calls("logging/setLevel").next_back().into_iter().flat_map(with_response));
            let room = if self.transport == Transport::Stdio { OPEN_ON_STDIO } else { OPEN_ON_HTTP };
            let (listens, others): (Vec<&Call>, _) =
                self.open_calls().partition(|it| it.method() == "subscriptions/listen");
            for listen in listens.into_iter().rev().take(OPEN_ON_HTTP) {
                let delivers = |it: &&Received| {
                    same_id(&it.meta()[META_SUBSCRIPTION], listen.id())
                        || (it.exchange.is_some() && it.exchange == listen.exchange)
                };
                kept.extend(
                    conversation.received.iter().find(delivers).map(|first| first.at).into_iter().chain([listen.at]),
                );
            }
            let of_client: Vec<usize> = others.into_iter().map(|call| call.at).collect();
            for mut open in [of_client, self.open_of_server()] {
                // A batch stays or goes as a whole, and its answers come as one.
                open.dedup();
                kept.extend(open.drain(open.len().saturating_sub(room)..));
                surplus.extend(open.into_iter().filter(|at| !kept.contains(at)).map(|at| self.entries[at].clone()));
            }
        }
        let settled: Vec<usize> =
            opening.iter().filter(|call| !call.responses.is_empty()).flat_map(|call| with_response(call)).collect();
        // Without a session's id, another client may use the id of that request.
        settled.into_iter().for_each(|at| self.entries[at].names = Default::default());
        let exchanges: BTreeSet<usize> = kept.iter().filter_map(|&at| self.entries[at].exchange()).collect();
        let frames_exchange = |entry: &Entry| {
            !matches!(entry.event.kind, EventKind::Sse { .. })
                && entry.exchange().is_some_and(|it| exchanges.contains(&it))
        };
        self.keep(|at, entry| kept.contains(&at) || frames_exchange(entry));
        (self.new_events, self.new_bytes) = (0, 0);
        surplus
    }

    /// The client's requests that may yet be answered where we would see it.
    pub fn open_calls(&self) -> impl Iterator<Item = &Call> {
        self.conversation.calls.iter().filter(|call| {
            let post = call.exchange.map(|exchange| &self.conversation.exchanges[exchange]);
            let is_over = post.is_some_and(|post| {
                post.end.is_some()
                    && (self.transport == Transport::Http || post.status().is_none_or(|status| status >= 300))
            });
            call.form == Form::Request && call.responses.is_empty() && call.cancelled_at.is_none() && !is_over
        })
    }

    /// The events of the server's requests that have been neither answered nor cancelled.
    fn open_of_server(&self) -> Vec<usize> {
        let mut open = Vec::new();
        for (at, entry) in self.entries.iter().enumerate() {
            let is_id = |name: &&Name| name.kind == Kind::Id(Role::Server);
            open.retain(|(name, _)| !entry.names.used.contains(name));
            open.extend(entry.names.given.iter().filter(is_id).map(|name| (*name, at)));
        }
        open.into_iter().map(|(_, at)| at).collect()
    }

    fn keep(&mut self, keeps: impl Fn(usize, &Entry) -> bool) {
        let past = std::mem::replace(self, Self::new(self.transport));
        past.entries
            .into_iter()
            .enumerate()
            .filter(|(at, entry)| keeps(*at, entry))
            .for_each(|(_, entry)| self.push(entry));
    }
}
