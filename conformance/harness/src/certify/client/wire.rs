//! Writes what our server says, in the script's style, and records it.

use std::cell::RefCell;
use std::sync::Arc;

use mcpassay_spec::Role;
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::transcript::{Headers, What};
use mcpassay_spec::wire::{JSON_TYPE, STREAM_TYPE};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use super::script::Style;
use crate::transport::doors::{self, Body, Piece};
use crate::transport::intake::Intake;

pub(super) struct Wire {
    pub talk: RefCell<Conversation>,
    pub intake: Arc<Intake>,
    pub style: Style,
}

/// An HTTP request that has no response yet.
pub(super) struct Pending {
    pub exchange: usize,
    pub client: u32,
    /// Those that the response will have.
    pub headers: Headers,
    pub reply: oneshot::Sender<hyper::Response<Body>>,
}

/// A way to the client that stays open: a relay's output, or a body. It closes with its last copy.
#[derive(Clone)]
pub(super) struct Channel {
    pub client: u32,
    /// None on stdio.
    pub exchange: Option<usize>,
    pub pieces: UnboundedSender<Piece>,
}

/// The fields of an event beside its data.
#[derive(Default)]
pub(super) struct Label {
    pub name: Option<&'static str>,
    pub id: Option<String>,
    pub retry_ms: Option<u64>,
}

impl Channel {
    pub fn put(&self, piece: Piece) {
        // A client may hang up whenever it likes.
        let _ = self.pieces.send(piece);
    }

    /// Writes `bytes`, pausing after each of the first `cuts` lengths.
    pub fn put_cut(&self, mut bytes: Vec<u8>, cuts: &[usize]) {
        for &cut in cuts {
            let rest = bytes.split_off(cut.min(bytes.len()));
            self.put(Piece::Bytes(std::mem::replace(&mut bytes, rest)));
            self.put(Piece::Pause);
        }
        self.put(Piece::Bytes(bytes));
    }
}

impl Wire {
    pub fn record(&self, client: u32, what: What) {
        self.talk.borrow_mut().push(self.intake.event(client, what));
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
        self.record(pending.client, What::Status { exchange: pending.exchange, status, headers: pending.headers });
    }

    /// Answers with a whole body, which is written in these pieces.
    pub fn respond(&self, pending: Pending, status: u16, pieces: Vec<Vec<u8>>) {
        let (client, exchange, bytes) = (pending.client, pending.exchange, pieces.concat());
        let media_type = (!bytes.is_empty() && pending.headers.get("Content-Type").is_none()).then_some(JSON_TYPE);
        if pieces.len() > 1 {
            self.open(pending, JSON_TYPE).put_cut(bytes.clone(), &cuts(&pieces, 0));
        } else {
            self.head(pending, status, media_type, doors::whole_body(bytes.clone()));
        }
        self.record(client, What::Body { exchange, bytes: bytes.into() });
        self.record(client, What::End { exchange, by: Role::Server, error: None });
    }

    /// Answers with a body that stays open.
    pub fn open(&self, pending: Pending, media_type: &str) -> Channel {
        let (pieces, body) = doors::open_body();
        let channel = Channel { client: pending.client, exchange: Some(pending.exchange), pieces };
        self.head(pending, 200, Some(media_type), body);
        if media_type == STREAM_TYPE && self.style == Style::ByteOrderMark {
            channel.put(Piece::Bytes("\u{feff}".into()));
        }
        channel
    }

    /// Writes one line or event, in these pieces.
    pub fn say(&self, channel: &Channel, pieces: Vec<Vec<u8>>, label: Label) {
        let data = pieces.concat();
        let Some(exchange) = channel.exchange else {
            channel.put_cut([&data[..], b"\n"].concat(), &cuts(&pieces, 0));
            return self
                .record(channel.client, What::Line { from: Role::Server, bytes: data.into(), pieces: pieces.len() });
        };
        let event = self.event(&label, &data);
        let lead = event.len().saturating_sub(data.len() + 2);
        channel.put_cut(event, &cuts(&pieces, lead));
        let (name, id, retry_ms) = (label.name.map(Into::into), label.id, label.retry_ms);
        self.record(channel.client, What::Sse { exchange, name, id, retry_ms, bytes: data.into() });
    }

    /// Writes the start of a message and not its end.
    pub fn begin_saying(&self, channel: &Channel, data: Vec<u8>, as_event: bool) {
        channel.put(Piece::Bytes([if as_event { &b"data: "[..] } else { b"" }, &data].concat()));
        let what = match channel.exchange {
            Some(exchange) => What::Body { exchange, bytes: data.into() },
            None => What::Line { from: Role::Server, bytes: data.into(), pieces: 1 },
        };
        self.record(channel.client, what);
    }

    pub fn close(&self, channel: Channel, abruptly: bool) {
        if abruptly || channel.exchange.is_none() {
            channel.put(Piece::Abort);
        }
        let error = abruptly.then(|| "broken off".to_owned());
        let ended = channel.exchange.map(|exchange| What::End { exchange, by: Role::Server, error });
        self.record(channel.client, ended.unwrap_or(What::Closed { by: Role::Server }));
    }

    fn event(&self, label: &Label, data: &[u8]) -> Vec<u8> {
        let mut lines: Vec<Vec<u8>> = Vec::new();
        let mut field = |name: &str, value: &[u8]| lines.push([name.as_bytes(), value].concat());
        if let Some(id) = &label.id {
            field("id: ", id.as_bytes());
        }
        if let Some(retry) = label.retry_ms {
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
                field("event: ", label.name.unwrap_or("message").as_bytes());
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
