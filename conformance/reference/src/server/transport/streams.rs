//! The event streams of one HTTP session, kept so that a client can resume them.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use mcpassay_peer::wire::http::{self, Response};
use mcpassay_peer::wire::sse;
use tokio::sync::mpsc::{self, UnboundedSender};

use super::outgoing::Piece;
use crate::server::faults::{Faults, Quirk};
use crate::server::frame::Frame;

/// How many streams with no reader and no request in flight stay resumable.
const IDLE_STREAMS_KEPT: usize = 32;
const EVENTS_KEPT: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Opened by GET, for messages that belong to no request.
    Standalone,
    Request,
    /// Its request has ended, so nothing more will be added.
    Finished,
}

struct Log {
    purpose: Purpose,
    /// The latest events, each with its place in the stream.
    events: VecDeque<(u64, Piece)>,
    reader: Option<UnboundedSender<Piece>>,
}

impl Log {
    fn is_read(&self) -> bool {
        self.reader.as_ref().is_some_and(|reader| !reader.is_closed())
    }

    /// Makes a new response the stream's reader, which gets `backlog` first.
    fn attach(&mut self, backlog: Vec<Piece>) -> Response {
        let (reader, mut pieces) = mpsc::unbounded_channel();
        self.reader = (self.purpose != Purpose::Finished).then_some(reader);
        let pieces = stream::iter(backlog).chain(stream::poll_fn(move |context| pieces.poll_recv(context)));
        http::event_stream(pieces.flat_map(Piece::into_chunks))
    }
}

/// An event's id is `<stream>-<place>`.
pub struct Streams {
    faults: Arc<Faults>,
    logs: BTreeMap<u64, Log>,
    opened: u64,
}

impl Streams {
    pub fn new(faults: &Arc<Faults>) -> Self {
        Self { faults: faults.clone(), logs: BTreeMap::new(), opened: 0 }
    }

    fn event_id(&self, number: u64, place: u64) -> String {
        format!("{}-{place}", if self.faults.has(Quirk::CountsEventsPerStream) { 1 } else { number })
    }

    /// A new stream and its number. A primed one starts with an empty event, whose id lets the client resume it.
    pub fn open(&mut self, purpose: Purpose, primed: bool) -> (u64, Response) {
        let idle = self.logs.iter().filter(|(_, log)| log.purpose != Purpose::Request && !log.is_read());
        if let Some((&oldest, _)) = idle.rev().nth(IDLE_STREAMS_KEPT) {
            self.logs.remove(&oldest);
        }
        self.opened += 1;
        let primer = primed.then(|| Piece::plain(sse::event(None, Some(&self.event_id(self.opened, 0)), b"")));
        let mut log = Log { purpose, events: VecDeque::new(), reader: None };
        let response = log.attach(primer.into_iter().collect());
        self.logs.insert(self.opened, log);
        (self.opened, response)
    }

    /// The rest of the stream that `last_event_id` is from.
    pub fn resume(&mut self, last_event_id: &str) -> Option<Response> {
        let (number, place) = last_event_id.split_once('-')?;
        let (number, place) = (number.parse().ok()?, place.parse::<u64>().ok()?);
        let logs =
            self.logs.iter().filter(|(other, _)| **other == number || self.faults.has(Quirk::ReplaysEveryStream));
        let events = logs.flat_map(|(other, log)| log.events.iter().filter(|(at, _)| *other != number || *at > place));
        let missed = events.map(|(_, piece)| piece.clone()).collect();
        Some(self.logs.get_mut(&number)?.attach(missed))
    }

    pub fn append(&mut self, number: u64, frame: &Frame) {
        for number in self.misroute(frame).unwrap_or_else(|| vec![number]) {
            self.write(number, frame);
        }
    }

    /// The streams to which a fault sends `frame` in place of its own.
    fn misroute(&self, frame: &Frame) -> Option<Vec<u64>> {
        let read = self.logs.iter().filter(|(_, log)| log.is_read());
        let latest = |purpose| read.clone().rfind(|(_, log)| log.purpose == purpose).map(|(number, _)| vec![*number]);
        match frame.is_response {
            true if self.faults.has(Quirk::AnswersOnLatestStream) => latest(Purpose::Request),
            true if self.faults.has(Quirk::AnswersOnGetStream) => latest(Purpose::Standalone),
            false if self.faults.has(Quirk::Broadcasts) => Some(read.map(|(number, _)| *number).collect()),
            _ => None,
        }
    }

    fn write(&mut self, number: u64, frame: &Frame) {
        let Some(log) = self.logs.get(&number) else { return };
        if self.faults.has(Quirk::CrashesOnDisconnect) && log.purpose == Purpose::Request && !log.is_read() {
            self.faults.crash();
        }
        let place = log.events.back().map_or(1, |(place, _)| place + 1);
        let piece = Piece::event(frame, Some(&self.event_id(number, place)));
        let Some(log) = self.logs.get_mut(&number) else { return };
        if let Some(reader) = &log.reader {
            let _ = reader.send(piece.clone());
        }
        if log.events.len() == EVENTS_KEPT {
            log.events.pop_front();
        }
        log.events.push_back((place, piece));
    }

    /// Puts a message that belongs to no request on one standalone stream, by choice one that is being read.
    pub fn append_standalone(&mut self, frame: &Frame) {
        let standalone = self.logs.iter().filter(|(_, log)| log.purpose == Purpose::Standalone);
        if let Some((&number, _)) = standalone.max_by_key(|(_, log)| log.is_read()) {
            self.append(number, frame);
        }
    }

    pub fn finish(&mut self, number: u64) {
        if let Some(log) = self.logs.get_mut(&number) {
            log.purpose = Purpose::Finished;
            log.reader = None;
        }
    }

    /// Ends every stream.
    pub fn close(&mut self) {
        self.logs.clear();
    }
}
