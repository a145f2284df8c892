//! Writes what a server of ours says, and records it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use futures_util::stream::unfold;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use mcpassay_spec::Role;
use mcpassay_spec::transcript::{Endpoint, Event, EventKind, Headers};
use mcpassay_spec::wire::{JSON_TYPE, STREAM_TYPE};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::listener::{Body, Channel, Reply, Request};
use super::recorder::Recorder;
use super::{Chunk, PIECE_PAUSE};

/// Answers what a [`Listener`](super::listener::Listener) has taken. `T` takes the events, as a `Conversation` does.
pub struct Responder<T> {
    pub transcript: RefCell<T>,
    pub recorder: Arc<Recorder>,
    pub style: Style,
    /// How many requests each endpoint has had.
    exchanges: RefCell<BTreeMap<Endpoint, usize>>,
}

/// How the server writes all that it says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    #[default]
    Plain,
    CrLf,
    Cr,
    /// Every optional part of an event is used, or left out.
    OddFields,
    ByteOrderMark,
    /// `Content-Type` has capitals and a parameter.
    OddMediaType,
    TitleCaseHeaders,
    NoSessions,
}

/// An HTTP request that has no response yet. Dropping it breaks its connection.
pub struct Pending {
    endpoint: Endpoint,
    pub exchange: usize,
    pub client: u32,
    /// Those that the response will have.
    pub headers: Headers,
    reply: Reply,
}

/// The fields of an event beside its data.
#[derive(Default)]
pub struct EventFields {
    pub name: Option<&'static str>,
    pub id: Option<String>,
    pub retry_ms: Option<u64>,
}

impl Channel {
    /// Whether the program has hung up.
    pub fn is_closed(&self) -> bool {
        self.chunks.is_closed()
    }

    pub fn put(&self, piece: Chunk) {
        // A client may hang up whenever it likes.
        let _ = self.chunks.send(piece);
    }

    /// Writes `bytes`, pausing after each of the first `cuts` lengths.
    pub fn put_cut(&self, mut bytes: Vec<u8>, cuts: &[usize]) {
        for &cut in cuts {
            let rest = bytes.split_off(cut.min(bytes.len()));
            self.put(Chunk::Bytes(std::mem::replace(&mut bytes, rest)));
            self.put(Chunk::Pause);
        }
        self.put(Chunk::Bytes(bytes));
    }
}

impl<T: Extend<Event>> Responder<T> {
    pub fn new(transcript: T, recorder: Arc<Recorder>, style: Style) -> Self {
        Self { transcript: RefCell::new(transcript), recorder, style, exchanges: RefCell::default() }
    }

    /// Records an event at the MCP server.
    pub fn record(&self, client: u32, kind: EventKind) {
        self.record_at(&Endpoint::MCP, client, kind);
    }

    pub fn record_at(&self, endpoint: &Endpoint, client: u32, kind: EventKind) {
        self.transcript
            .borrow_mut()
            .extend([Event { endpoint: endpoint.clone(), ..self.recorder.event(client, kind) }]);
    }

    /// Records `request` as one of `client`.
    pub fn accept(&self, request: Request, client: u32) -> Pending {
        let Request { endpoint, method, url, headers, credentials, bytes, reply } = request;
        let exchange = *self.exchanges.borrow_mut().entry(endpoint.clone()).and_modify(|last| *last += 1).or_default();
        let kind = EventKind::Request { exchange, method, url, headers, credentials, bytes, pieces: 1 };
        self.record_at(&endpoint, client, kind);
        Pending { endpoint, exchange, client, headers: Headers::default(), reply }
    }

    fn head(&self, mut pending: Pending, status: u16, media_type: Option<&str>, body: Body) {
        let odd = media_type.filter(|_| self.style == Style::OddMediaType);
        let odd = odd.map(|name| format!("{}{}; charset=utf-8", name[..1].to_uppercase(), &name[1..]));
        if let Some(media_type) = odd.as_deref().or(media_type) {
            pending.headers.set("Content-Type", Some(media_type));
        }
        let headers = pending.headers.0.iter();
        let response =
            headers.fold(hyper::Response::builder().status(status), |head, (name, value)| head.header(name, value));
        let _ = response.body(body).map(|response| pending.reply.send(response));
        self.record_at(
            &pending.endpoint,
            pending.client,
            EventKind::Status { exchange: pending.exchange, status, headers: pending.headers },
        );
    }

    /// Turns a request away, and keeps it out of the transcript.
    pub fn ignore(&self, request: Request) {
        let _ =
            hyper::Response::builder().status(404).body(whole_body(Vec::new())).map(|gone| request.reply.send(gone));
    }

    /// Answers with a whole body, which is written in these pieces.
    pub fn respond(&self, pending: Pending, status: u16, pieces: Vec<Vec<u8>>) {
        let (endpoint, client, exchange, bytes) =
            (pending.endpoint.clone(), pending.client, pending.exchange, pieces.concat());
        let media_type = (!bytes.is_empty() && pending.headers.get("Content-Type").is_none()).then_some(JSON_TYPE);
        if pieces.len() > 1 {
            self.open(pending, JSON_TYPE).put_cut(bytes.clone(), &cuts(&pieces, 0));
        } else {
            self.head(pending, status, media_type, whole_body(bytes.clone()));
        }
        self.record_at(&endpoint, client, EventKind::Body { exchange, bytes: bytes.into() });
        self.record_at(&endpoint, client, EventKind::End { exchange, by: Role::Server, error: None });
    }

    /// Answers with a body that stays open.
    pub fn open(&self, pending: Pending, media_type: &str) -> Channel {
        let (chunks, body) = open_body();
        let channel = Channel {
            endpoint: pending.endpoint.clone(),
            client: pending.client,
            exchange: Some(pending.exchange),
            chunks,
        };
        self.head(pending, 200, Some(media_type), body);
        if media_type == STREAM_TYPE && self.style == Style::ByteOrderMark {
            channel.put(Chunk::Bytes("\u{feff}".into()));
        }
        channel
    }

    /// Writes one line or event, in these pieces.
    pub fn say(&self, channel: &Channel, pieces: Vec<Vec<u8>>, fields: EventFields) {
        let data = pieces.concat();
        let Some(exchange) = channel.exchange else {
            channel.put_cut([&data[..], b"\n"].concat(), &cuts(&pieces, 0));
            return self.record_at(
                &channel.endpoint,
                channel.client,
                EventKind::Line { from: Role::Server, bytes: data.into(), pieces: pieces.len() },
            );
        };
        let event = self.event(&fields, &data);
        let lead = event.len().saturating_sub(data.len() + 2);
        channel.put_cut(event, &cuts(&pieces, lead));
        let (name, id, retry_ms) = (fields.name.map(Into::into), fields.id, fields.retry_ms);
        self.record_at(
            &channel.endpoint,
            channel.client,
            EventKind::Sse { exchange, name, id, retry_ms, bytes: data.into() },
        );
    }

    /// Writes the start of a message and not its end.
    pub fn begin_saying(&self, channel: &Channel, data: Vec<u8>, as_event: bool) {
        channel.put(Chunk::Bytes([if as_event { &b"data: "[..] } else { b"" }, &data].concat()));
        let kind = match channel.exchange {
            Some(exchange) => EventKind::Body { exchange, bytes: data.into() },
            None => EventKind::Line { from: Role::Server, bytes: data.into(), pieces: 1 },
        };
        self.record_at(&channel.endpoint, channel.client, kind);
    }

    pub fn close(&self, channel: Channel, abruptly: bool) {
        if abruptly || channel.exchange.is_none() {
            channel.put(Chunk::Abort);
        }
        let error = abruptly.then(|| "broken off".to_owned());
        let ended = channel.exchange.map(|exchange| EventKind::End { exchange, by: Role::Server, error });
        self.record_at(&channel.endpoint, channel.client, ended.unwrap_or(EventKind::Closed { by: Role::Server }));
    }

    fn event(&self, fields: &EventFields, data: &[u8]) -> Vec<u8> {
        let mut lines: Vec<Vec<u8>> = Vec::new();
        let mut field = |name: &str, value: &[u8]| lines.push([name.as_bytes(), value].concat());
        if let Some(id) = &fields.id {
            field("id: ", id.as_bytes());
        }
        if let Some(retry) = fields.retry_ms {
            field("retry: ", retry.to_string().as_bytes());
        }
        match (self.style, data.split_first()) {
            (Style::OddFields, Some((b'{', rest))) => {
                [": a comment", "", "unknown: field", "data:{", ":", "data"]
                    .into_iter()
                    .for_each(|line| field(line, b""));
                field("data:  ", rest);
            }
            // With the data first, a mark that is not dropped spoils the field that matters.
            (Style::ByteOrderMark, _) => field("data: ", data),
            _ => {
                field("event: ", fields.name.unwrap_or("message").as_bytes());
                field("data: ", data);
            }
        }
        let (line_end, event_end): (&[u8], &[u8]) = match self.style {
            Style::CrLf => (b"\r\n", b"\r\n\r\n"),
            // A comment follows, since a parser may wait to see whether a last CR has an LF after it.
            Style::Cr => (b"\r", b"\r\r:\n"),
            _ => (b"\n", b"\n\n"),
        };
        [&lines.join(line_end), event_end].concat()
    }
}

/// The lengths of all but the last piece, of which the first has `lead` bytes before it.
fn cuts(pieces: &[Vec<u8>], lead: usize) -> Vec<usize> {
    let lengths = pieces[..pieces.len().saturating_sub(1)].iter().map(Vec::len);
    lengths.enumerate().map(|(index, length)| if index == 0 { lead + length } else { length }).collect()
}

fn whole_body(bytes: Vec<u8>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

/// A body that is written piece by piece, and ends when its sender is dropped.
fn open_body() -> (mpsc::UnboundedSender<Chunk>, Body) {
    let (sender, pieces) = mpsc::unbounded_channel();
    let frames = unfold(pieces, |mut pieces| async {
        loop {
            match pieces.recv().await? {
                Chunk::Bytes(bytes) => return Some((Ok(Frame::data(bytes.into())), pieces)),
                piece => {
                    tokio::time::sleep(PIECE_PAUSE).await;
                    if matches!(piece, Chunk::Abort) {
                        return Some((Err(io::ErrorKind::ConnectionAborted.into()), pieces));
                    }
                }
            }
        }
    });
    (sender, StreamBody::new(frames).boxed_unsync())
}
