//! One client and its own connection to the server: what each awaits, and which way a message goes back.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use mcpassay_attest::{Bytes, Kind, Moment, Profile, Reason, Server, Ticket};
use serde_json::{Value, json};

use super::asked::Asked;
use super::call_queue::{CallQueue, Step};
use super::reply::{Frame, Pending, Reply, sealed};
use crate::budget::{Budget, Credit};
use crate::flaw::{self, Flaw, Unfit};
use crate::outline::{self, Head};
use crate::rpc::{self, Key};
use crate::spelling::Spelling;
use crate::text::Text;
use crate::upstream::Connection;
use crate::{excerpt, note};

/// Of how many tools that were left out of lists the cause is kept.
const MAX_UNFIT: usize = 1024;
/// How many bytes of unanswered requests are kept, for AT-607.
const MAX_KEPT: usize = 64 << 20;
/// How many of the server's messages wait for a channel or a stream, and how long each may be.
const MAX_WAITING: usize = 64;
const MAX_WAITING_BYTES: usize = 64 << 10;
/// A client receives on its newest channels only.
const MAX_CHANNELS: usize = 8;
/// Every hello must be answered (AT-405).
const HELLO_TIMEOUT: Duration = Duration::from_secs(120);
/// How long a server that is known to be running has for `server/discover`.
const SILENCE: Duration = Duration::from_secs(5);

/// Tells a server of the handshake era that ignores `server/discover` from a newer one that is slow to start.
#[derive(Clone, Copy, PartialEq)]
enum Liveness {
    Unknown,
    /// By a ping with this id.
    Asked(Key),
    Answered(Instant),
}

pub struct Session {
    /// Its `Mcp-Session-Id`.
    pub name: String,
    /// The key that signed the hello that began it.
    pub client_key: Option<Bytes<32>>,
    /// What that hello called the client's process.
    pub instance: Option<Key>,
    connection: Connection,
    pub budget: Budget,
    /// Whether the client has shown that it holds a channel's keys. Anyone can send a hello.
    pub proven: bool,
    pub last_used: Instant,
    /// Standard output, or the stream that a GET opened.
    pub stream: Option<Reply>,
    pub asked: Asked,
    profile: Profile,
    queue: CallQueue,
    /// Whether the client's output has ended.
    finishing: bool,
    /// The tools that were left out of lists, by name.
    unfit: HashMap<Key, Flaw>,
    channels: VecDeque<Ticket>,
    /// The way for what the server says unasked.
    current: Option<Ticket>,
    pending: VecDeque<Pending>,
    liveness: Liveness,
    kept: usize,
    waiting: VecDeque<Value>,
}

impl Session {
    pub fn new(connection: Connection, profile: Profile, client_key: Option<Bytes<32>>) -> Self {
        Self {
            name: rpc::fresh_id(),
            client_key,
            instance: None,
            connection,
            budget: Budget::new(),
            proven: false,
            last_used: Instant::now(),
            stream: None,
            asked: Asked::default(),
            profile,
            queue: CallQueue::default(),
            finishing: false,
            unfit: HashMap::new(),
            channels: VecDeque::new(),
            current: None,
            pending: VecDeque::new(),
            liveness: Liveness::Unknown,
            kept: 0,
            waiting: VecDeque::new(),
        }
    }

    pub fn has_channel(&self, ticket: Ticket) -> bool {
        self.channels.iter().any(|own| own.channel() == ticket.channel())
    }

    /// Whether it has neither a channel nor a hello that could open one.
    pub fn is_void(&self) -> bool {
        self.channels.is_empty() && self.pending.is_empty()
    }

    pub fn is_busy(&self) -> bool {
        !self.pending.is_empty() || self.stream.as_ref().is_some_and(|stream| !stream.is_closed())
    }

    /// Takes note of a message that was not a hello. An unsigned one never draws the server's messages off a channel.
    pub fn heard(&mut self, ticket: Ticket) {
        let newer = self.current.is_none_or(|current| current.channel() <= ticket.channel());
        if newer || (!self.proven && ticket.channel().is_some()) {
            self.current = Some(ticket);
        }
        self.proven |= ticket.channel().is_some();
        self.last_used = Instant::now();
    }

    /// Passes a request on, unless too many await their answers. `tool` is the digest that a call was approved for.
    pub fn request(
        &mut self,
        server: &mut Server,
        pending: Pending,
        message: Value,
        tool: Option<Key>,
        credit: Credit,
    ) {
        if self.pending.len() == rpc::MAX_IN_FLIGHT || self.kept + pending.size > MAX_KEPT {
            return pending.fail(server, rpc::INTERNAL_ERROR, rpc::TOO_MANY, credit);
        }
        let called = (rpc::method(&message) == "tools/call").then(|| rpc::key(&message["params"]["name"]));
        if let Some(flaw) = called.and_then(|name| self.unfit.get(&name)) {
            pending.answer(server, flaw.error(&message["id"], "this tool's definition"), None, credit);
            return;
        }
        // A server that is slow to list its tools is not thereby gone.
        let is_urgent = pending.ticket.is_hello() || rpc::method(&message) == "ping";
        self.kept += pending.size;
        self.pending.push_back(pending);
        if is_urgent { self.write(message, credit) } else { self.enqueue(message, tool, credit) }
    }

    /// Passes on a notification or a response. The server may be waiting for the latter, or for a cancellation.
    pub fn pass(&mut self, message: Value, credit: Credit) {
        match message["method"].as_str() {
            Some(rpc::CANCELLED) => {
                let key = rpc::key(&message["params"]["requestId"]);
                self.take(|pending| pending.key == key && !pending.ticket.is_hello());
                self.cancel(key, message, credit);
            }
            Some(_) => self.enqueue(message, None, credit),
            None => {
                self.asked.answered(&message["id"]);
                self.write(message, credit);
            }
        }
    }

    /// Lets the server finish, once it has been sent all that the client sent.
    pub fn finish(&mut self) {
        self.finishing = true;
        self.advance();
    }

    fn cancel(&mut self, key: Key, notification: Value, credit: Credit) {
        if self.queue.withdraw(key) { self.advance() } else { self.write(notification, credit) }
    }

    fn enqueue(&mut self, message: Value, tool: Option<Key>, credit: Credit) {
        self.queue.push(message, tool, credit);
        self.advance();
    }

    fn advance(&mut self) {
        while let Some((message, credit)) = self.queue.next() {
            self.write(message, credit);
        }
        if self.finishing && self.queue.is_empty() {
            self.connection.close();
        }
    }

    fn follow(&mut self, server: &mut Server, step: Option<Step>) {
        match step {
            Some(Step::Send(message, credit)) => self.write(message, credit),
            Some(Step::Refuse(error)) => self.answer(server, error, Credit::default()),
            None => {}
        }
        self.advance();
    }

    fn write(&self, message: Value, credit: Credit) {
        self.connection.send(message, Spelling::Plain, credit);
    }

    /// Takes one text from the server.
    pub fn receive(&mut self, server: &mut Server, text: Text) {
        if let Some(why) = text.unreadable() {
            return match text.head(Spelling::Plain) {
                Head::Other => self.fail_all(server, flaw::lost_answer(why), text.credit),
                head => self.withhold(server, head, &Flaw::of(why), text.credit),
            };
        }
        if !flaw::is_batch(&text.bytes) {
            return self.take_message(server, &text.bytes, text.credit);
        }
        outline::parts(&text.bytes, b'[').for_each(|item| self.take_message(server, item, text.credit.clone()));
    }

    /// After a line that may have been any answer. A hello has a deadline of its own, and a subscription awaits none.
    fn fail_all(&mut self, server: &mut Server, why: &str, credit: Credit) {
        note(why);
        let may_be_lost =
            |pending: &Pending| !pending.ticket.is_hello() && rpc::method(&pending.request) != rpc::LISTEN;
        while let Some(pending) = self.take(may_be_lost) {
            self.queue.withdraw(pending.key);
            pending.fail(server, rpc::INTERNAL_ERROR, why, credit.clone());
        }
        self.advance();
    }

    fn take_message(&mut self, server: &mut Server, text: &[u8], credit: Credit) {
        let (message, kind) = match flaw::read_message(text, self.profile) {
            Ok(read) => read,
            Err(flaw) => {
                let head = Head::of(text, Spelling::Plain);
                let Some(rest) = self.rest_of_list(text, &head) else {
                    return self.withhold(server, head, &flaw, credit);
                };
                rest
            }
        };
        if kind.is_response() && !message["id"].is_null() {
            for tool in message["result"]["tools"].as_array().filter(|_| !self.unfit.is_empty()).into_iter().flatten() {
                self.unfit.remove(&rpc::key(&tool["name"]));
            }
            self.answer(server, message, credit);
        } else {
            self.announce(server, message, text.len(), credit);
        }
    }

    /// One item that cannot be carried does not take the others with it.
    fn rest_of_list(&mut self, text: &[u8], head: &Head) -> Option<(Value, Kind)> {
        let Head::Response(id) = head else { return None };
        let key = rpc::key(id);
        let asked = self.pending.iter().find(|pending| pending.key == key).map(|pending| rpc::method(&pending.request));
        if !self.queue.awaits(id) && !asked?.ends_with("/list") {
            return None;
        }
        let rest = flaw::without_unfit(text, self.profile, |unfit: Unfit| {
            asked.inspect(|_| note(unfit.describe()));
            if asked == Some("tools/list") && self.unfit.len() < MAX_UNFIT {
                self.unfit.insert(rpc::key(&unfit.name), unfit.flaw);
            }
        });
        flaw::read_message(&rest?, self.profile).ok()
    }

    /// Whoever waits for a message that cannot be protected is told so.
    fn withhold(&mut self, server: &mut Server, head: Head, flaw: &Flaw, credit: Credit) {
        note(flaw.describe("a line from the server"));
        match head {
            Head::Request(id) => self.write(flaw.error(&id, "the request"), credit),
            Head::Response(id) | Head::Bare(id) => self.answer(server, flaw.error(&id, "the server's answer"), credit),
            Head::Notification | Head::Other => {}
        }
    }

    pub fn answer(&mut self, server: &mut Server, response: Value, credit: Credit) {
        let (id, key) = (&response["id"], rpc::key(&response["id"]));
        if self.queue.awaits(id) {
            let step = self.queue.take_page(&response);
            return self.follow(server, step);
        }
        if self.liveness == Liveness::Asked(key) {
            self.liveness = Liveness::Answered(Instant::now());
        }
        let pending = self.take(|pending| pending.key == key);
        let Some(pending) = pending.or_else(|| self.take(|pending| rpc::is_rounded(id, &pending.request["id"]))) else {
            return;
        };
        let ticket = pending.ticket;
        if !(pending.answer(server, response, Some(&self.name), credit) && ticket.is_hello()) {
            return;
        }
        if !self.proven {
            self.current = Some(ticket);
        }
        self.channels.push_back(ticket);
        if self.channels.len() > MAX_CHANNELS {
            let spare = |own: &Ticket| own.channel() != self.current.and_then(|current| current.channel());
            let oldest = self.channels.iter().position(spare).and_then(|index| self.channels.remove(index));
            oldest.inspect(|ticket| server.close(*ticket));
        }
        self.release(server);
    }

    /// Sends what waited for a channel or a stream.
    pub fn release(&mut self, server: &mut Server) {
        for message in std::mem::take(&mut self.waiting) {
            self.announce(server, message, 0, Credit::default());
        }
    }

    fn announce(&mut self, server: &mut Server, message: Value, size: usize, credit: Credit) {
        let (Some(ticket), Some(reply)) = (self.current, self.reply_for(&message)) else {
            if self.waiting.len() < MAX_WAITING && size <= MAX_WAITING_BYTES {
                self.waiting.push_back(message);
            } else if let Some(id) = message.get("id").filter(|id| !id.is_null()) {
                self.write(rpc::refusal(id, Reason::NoChannel), credit);
            } else {
                note("a notification of the server was not passed on: the client has no stream open for it");
            }
            return;
        };
        let id = message.get("id").filter(|id| !id.is_null()).cloned();
        let method = excerpt(rpc::method(&message), 64);
        match sealed(server, message, ticket, |server, message| server.send(message, ticket, Moment::system())) {
            Ok(bytes) => {
                id.inspect(|id| self.asked.add(id));
                let _ = reply.send(Frame::of(None, bytes, credit));
            }
            Err(reason) => {
                note(format!("the server's {method} was not passed on: {} ({reason})", reason.meaning()));
                id.inspect(|id| self.write(rpc::refusal(id, reason), credit));
            }
        }
    }

    /// A stdio server does not say which request a message belongs to, but a token or a subscription id may show it.
    fn reply_for(&self, message: &Value) -> Option<Reply> {
        let token = message["params"].get("progressToken").map(rpc::key);
        let subscription = message["params"]["_meta"].get(rpc::SUBSCRIPTION_KEY).map(rpc::key);
        let open =
            || self.pending.iter().rev().filter(|pending| !pending.ticket.is_hello() && !pending.reply.is_closed());
        let owner =
            open().find(|pending| Some(pending.key) == subscription || (token.is_some() && pending.progress == token));
        let latest = open().find(|pending| rpc::method(&pending.request) != rpc::LISTEN);
        let stream = self.stream.as_ref().filter(|stream| !stream.is_closed());
        owner.or(latest).map(|pending| &pending.reply).or(stream).cloned()
    }

    /// Answers the hellos that the server has not, and cancels what a client has hung up on.
    pub fn tick(&mut self, server: &mut Server) {
        let now = Instant::now();
        let overdue = |pending: &Pending, limit| pending.ticket.is_hello() && now - pending.since >= limit;
        let ignored = |pending: &Pending| overdue(pending, SILENCE) && rpc::method(&pending.request) == rpc::DISCOVER;
        match self.liveness {
            Liveness::Unknown if self.pending.iter().any(ignored) => {
                let ping = json!({"jsonrpc": "2.0", "id": rpc::fresh_id(), "method": "ping"});
                self.liveness = Liveness::Asked(rpc::key(&ping["id"]));
                self.write(ping, Credit::default());
            }
            Liveness::Answered(time) if now - time >= SILENCE => {
                while let Some(pending) = self.take(ignored) {
                    pending.fail(server, rpc::METHOD_NOT_FOUND, "the server ignores this method", Credit::default());
                }
            }
            _ => {}
        }
        while let Some(pending) = self.take(|pending| overdue(pending, HELLO_TIMEOUT)) {
            pending.fail(server, rpc::INTERNAL_ERROR, "the server did not answer in time", Credit::default());
        }
        while let Some(pending) = self.take(|pending| pending.reply.is_closed() && pending.is_modern()) {
            let cancellation = rpc::notification(rpc::CANCELLED, json!({"requestId": pending.request["id"]}));
            self.cancel(pending.key, cancellation, Credit::default());
        }
        while let Some(error) = self.asked.take_failed() {
            self.write(error, Credit::default());
        }
        let is_running = |queue: &CallQueue, pending: &Pending| {
            rpc::method(&pending.request) != rpc::LISTEN && !queue.holds(pending.key)
        };
        let step = self.queue.tick(|queue| self.pending.iter().any(|pending| is_running(queue, pending)));
        self.follow(server, step);
    }

    /// Fails its requests and closes its channels, which leaves it void.
    pub fn end(&mut self, server: &mut Server, why: &str) {
        self.queue = CallQueue::default();
        while let Some(pending) = self.take(|_| true) {
            pending.fail(server, rpc::INTERNAL_ERROR, why, Credit::default());
        }
        self.channels.drain(..).for_each(|ticket| server.close(ticket));
    }

    fn take(&mut self, wanted: impl Fn(&Pending) -> bool) -> Option<Pending> {
        let pending = self.pending.remove(self.pending.iter().position(wanted)?)?;
        self.kept -= pending.size;
        Some(pending)
    }
}
