//! Verifies what clients send, and finds the session that it belongs to.

use std::collections::BTreeMap;
use std::time::Duration;

use hyper::{HeaderMap, StatusCode};
use mcpassay_attest::{Accepted, Kind, Moment, Profile, Reason, Refusal, Server, ServerConfig, Ticket, Warning, files};
use mcpassay_peer::wire::headers::header;
use mcpassay_peer::wire::mirror;
use mcpassay_peer::wire::names::SESSION_HEADER;
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use super::options::Options;
use super::reply::{Frame, Pending, Reply};
use super::session::Session;
use crate::budget::Credit;
use crate::flaw::Flaw;
use crate::outline::Head;
use crate::spelling::Spelling;
use crate::text::{Text, Unreadable};
use crate::upstream::Event;
use crate::upstream::mirrors::Mirrors;
use crate::{Error, Stamp, note, rpc, stamp};

/// How long a server has to end once its input has.
const TIME_LIMIT: Duration = Duration::from_secs(2);
/// How long a client must have been idle before a new one may take its place.
const MIN_IDLE: Duration = Duration::from_secs(60);
/// How long a client that has only sent a hello keeps its place.
const MIN_UNPROVEN: Duration = Duration::from_secs(5);

pub enum Input {
    Client(Text, Origin),
    Server(u64, Event),
    /// A GET, with its session id.
    Listen(String, Reply),
    /// A DELETE, with its session id.
    Delete(String, Reply),
    Finished,
}

pub struct Origin {
    pub reply: Reply,
    /// Those of a POST.
    pub headers: Option<HeaderMap>,
}

/// Why a verified message has no session.
enum NoSession {
    Unknown,
    OtherClient,
    Unavailable(String),
}

pub struct Relay {
    options: Options,
    server: Server,
    profile: Profile,
    read_at: Stamp,
    inputs: UnboundedSender<Input>,
    sessions: BTreeMap<u64, Session>,
    /// The session of a proxy on stdio.
    sole: Option<u64>,
    opened: u64,
    /// Connections that have yet to report their end.
    running: usize,
    stopping: bool,
    failure: Option<String>,
}

impl Relay {
    pub fn new(options: Options, inputs: UnboundedSender<Input>) -> Result<Self, Error> {
        let (profile, credentials) = files::read_credentials(&options.credentials).map_err(Error::new)?;
        let mut config = ServerConfig::new(profile, credentials, options.key.clone());
        config.clients.clone_from(&options.clients);
        (config.allow_unsigned, config.exact) = (options.allow_unsigned, true);
        let (server, sessions) = (Server::new(config).map_err(Error::new)?, BTreeMap::new());
        Ok(Self {
            options,
            server,
            profile,
            read_at: None,
            inputs,
            sessions,
            sole: None,
            opened: 0,
            running: 0,
            stopping: false,
            failure: None,
        })
    }

    pub fn open_sole_session(&mut self, output: Reply) -> Result<(), Error> {
        self.open(None)?.stream = Some(output);
        self.sole = Some(self.opened);
        Ok(())
    }

    /// How it ended, once every server has.
    pub fn outcome(&mut self) -> Option<Result<(), Error>> {
        (self.stopping && self.running == 0).then(|| self.failure.take().map_or(Ok(()), |why| Err(Error(why))))
    }

    pub fn stop(&mut self) {
        self.stopping = true;
        for mut session in std::mem::take(&mut self.sessions).into_values() {
            session.end(&mut self.server, "the proxy is stopping");
        }
    }

    pub fn tick(&mut self) {
        self.sessions.values_mut().for_each(|session| session.tick(&mut self.server));
        self.sessions.retain(|_, session| self.sole.is_some() || !session.is_void());
    }

    pub fn take(&mut self, input: Input) {
        self.reload_credentials();
        match input {
            // Each of its lines has been refused.
            Input::Client(text, _) if text.unreadable() == Some(Unreadable::Split) => {
                let session = self.sole.and_then(|sole| self.sessions.get_mut(&sole));
                if let (Head::Response(id), Some(session)) = (text.head(Spelling::Plain), session) {
                    session.asked.fail_soon(&id, Reason::MalformedJson);
                }
            }
            Input::Client(text, origin) => match self.server.receive(&text.bytes, Moment::system()) {
                Ok(accepted) => self.deliver(accepted, text, origin),
                Err(refusal) => self.refuse(*refusal, text, &origin),
            },
            Input::Server(number, Event::Closed(why)) => {
                self.running -= 1;
                if self.sole.is_some() && !self.stopping {
                    (self.stopping, self.failure) = (true, Some(why.clone()));
                } else if !self.stopping && self.sessions.contains_key(&number) {
                    note(&why);
                }
                self.end(number, &why);
            }
            Input::Server(number, event) => match (self.sessions.get_mut(&number), event) {
                (Some(session), Event::Text(text)) => session.receive(&mut self.server, text),
                (Some(session), Event::Lost(id, loss)) => {
                    session.answer(&mut self.server, rpc::error(&id, loss.code, &loss.why), Credit::default());
                }
                _ => {}
            },
            Input::Listen(name, reply) => match self.sessions.values_mut().find(|session| session.name == name) {
                Some(session) => {
                    conclude(&reply, StatusCode::OK);
                    session.stream = Some(reply);
                    session.release(&mut self.server);
                }
                None => conclude(&reply, StatusCode::NOT_FOUND),
            },
            Input::Delete(name, reply) => {
                let number = self.find(|session| session.name == name);
                conclude(&reply, number.map_or(StatusCode::NOT_FOUND, |_| StatusCode::OK));
                number.inspect(|number| self.end(*number, "the session was deleted"));
            }
            Input::Finished => {
                self.stopping = true;
                self.sessions.values_mut().for_each(Session::finish);
            }
        }
    }

    /// AT-901 to AT-904.
    fn refuse(&mut self, mut refusal: Refusal, text: Text, origin: &Origin) {
        note(format!("refused a client's message: {refusal}"));
        let named = origin.headers.as_ref().and_then(|headers| header(headers, SESSION_HEADER));
        let number = self.sole.or_else(|| self.find(|session| Some(&*session.name) == named));
        let session = number.and_then(|number| self.sessions.get_mut(&number));
        let ended = refusal.reason == Reason::UnknownChannel && named.is_some() && session.is_none();
        let is_plain = self.options.allow_unsigned && session.as_ref().is_none_or(|session| !session.proven);
        let spelling = if is_plain { Spelling::Plain } else { Spelling::Attested };
        let reason = refusal.peer_reason.unwrap_or(refusal.reason);
        match (text.head(spelling), session) {
            (Head::Request(id), _) if text.unreadable().is_some() => {
                refusal.answer = Some(Flaw::of(Unreadable::TooLong).error(&id, "the request"))
            }
            (Head::Request(id), _) if refusal.kind.is_none() && !id.is_null() => {
                refusal.answer = Some(rpc::refusal(&id, reason))
            }
            // A copy says nothing of the original.
            (Head::Response(id), Some(session)) if reason != Reason::Replayed => session.asked.fail_soon(&id, reason),
            _ => {}
        }
        let status = match &refusal.answer {
            None if origin.headers.is_none() => return,
            None => StatusCode::ACCEPTED,
            Some(_) if refusal.authentic && refusal.kind == Some(Kind::Request) => StatusCode::OK,
            Some(_) if ended => StatusCode::NOT_FOUND,
            Some(_) => StatusCode::BAD_REQUEST,
        };
        let bytes = refusal.answer.map(|answer| spelling.write(&answer)).unwrap_or_default();
        let _ = origin.reply.send(Frame::of(Some(status), bytes, text.credit));
    }

    fn deliver(&mut self, accepted: Accepted, text: Text, origin: Origin) {
        let Accepted { mut message, kind, ticket, warnings, tool, .. } = accepted;
        if warnings.contains(&Warning::Gap) {
            note("a client's message is missing or late (gap)");
        }
        let Origin { reply, headers } = origin;
        let (size, credit) = (text.bytes.len(), text.credit);
        let mut pending = (kind == Kind::Request).then(|| Pending::new(&message, size, ticket, reply.clone()));
        if let Some(name) = headers.as_ref().and_then(|headers| mismatch(headers, &message))
            && let Some(pending) = pending.take()
        {
            let why = format!("the header {name} is missing, or differs from the body");
            if ticket.is_hello() && rpc::method(&message) == rpc::DISCOVER {
                // Anyone on the path can change a header, and a signed error would allow the handshake era (AT-409).
                self.server.close(ticket);
                let error = rpc::error(&message["id"], rpc::HEADER_MISMATCH, &why);
                return drop(reply.send(Frame::last(StatusCode::BAD_REQUEST, Some(&error), credit)));
            }
            return pending.fail(&mut self.server, rpc::HEADER_MISMATCH, &why, credit);
        }
        let (session, credit) = match self.session_for(&message, ticket, headers.as_ref(), size) {
            Ok((number, own)) => (self.sessions.get_mut(&number), own.unwrap_or(credit)),
            Err(problem) => {
                return self.reject(problem, &message, ticket, pending, Origin { reply, headers }, credit);
            }
        };
        let Some(session) = session else { return };
        if !ticket.is_hello() {
            session.heard(ticket);
        } else if let Some(Value::Object(meta)) = message.pointer_mut("/params/_meta") {
            meta.remove(rpc::INSTANCE);
        }
        match pending {
            Some(pending) => session.request(&mut self.server, pending, message, tool, credit),
            None => {
                if headers.is_some() && rpc::method(&message) == rpc::GOODBYE {
                    session.end(&mut self.server, "the client has left");
                } else {
                    session.pass(message, credit);
                }
                headers.inspect(|_| conclude(&reply, StatusCode::ACCEPTED));
            }
        }
    }

    /// The session of a message of `size` bytes, and over HTTP its credit there. Clients share the budget for reading, so
    /// one whose server is stuck must not keep any of that.
    fn session_for(
        &mut self,
        message: &Value,
        ticket: Ticket,
        headers: Option<&HeaderMap>,
        size: usize,
    ) -> Result<(u64, Option<Credit>), NoSession> {
        let number = match headers {
            None => {
                return self
                    .sole
                    .filter(|sole| self.sessions.contains_key(sole))
                    .map(|sole| (sole, None))
                    .ok_or(NoSession::Unknown);
            }
            Some(headers) if ticket.is_hello() => {
                self.session_for_hello(message, self.server.client_key(ticket), headers)?
            }
            Some(_) => self.find(|session| session.has_channel(ticket)).ok_or(NoSession::Unknown)?,
        };
        let credit = self.sessions[&number].budget.try_take(size);
        Ok((number, Some(credit.ok_or(NoSession::Unavailable("the server is not reading".into()))?)))
    }

    fn reject(
        &mut self,
        problem: NoSession,
        message: &Value,
        ticket: Ticket,
        pending: Option<Pending>,
        origin: Origin,
        credit: Credit,
    ) {
        // A signed error for `server/discover` would allow the handshake era (AT-409), so a hello gets none.
        let (status, body) = match (problem, pending) {
            (NoSession::Unavailable(why), Some(pending)) if !ticket.is_hello() => {
                return pending.fail(&mut self.server, rpc::INTERNAL_ERROR, &why, credit);
            }
            (NoSession::Unavailable(why), _) => {
                note(why);
                (StatusCode::SERVICE_UNAVAILABLE, None)
            }
            (NoSession::Unknown, _) => (StatusCode::NOT_FOUND, None),
            (NoSession::OtherClient, _) => {
                (StatusCode::BAD_REQUEST, Some(rpc::refusal(&message["id"], Reason::UnknownClient)))
            }
        };
        if ticket.is_hello() {
            self.server.close(ticket);
        }
        if origin.headers.is_some() {
            let _ = origin.reply.send(Frame::last(status, body.as_ref(), credit));
        }
    }

    /// The session for a hello over HTTP. A session id proves nothing (AT-510), so only the key that began a session
    /// can add a channel to it.
    fn session_for_hello(
        &mut self,
        hello: &Value,
        key: Option<rpc::Key>,
        headers: &HeaderMap,
    ) -> Result<u64, NoSession> {
        if rpc::method(hello) != rpc::INITIALIZE {
            if let Some(name) = header(headers, SESSION_HEADER).filter(|_| rpc::version(hello).is_none()) {
                let number = self.find(|session| session.name == name).ok_or(NoSession::Unknown)?;
                return if key.is_some() && self.sessions[&number].client_key == key {
                    Ok(number)
                } else {
                    Err(NoSession::OtherClient)
                };
            }
            let instance = instance(hello);
            if let Some(number) =
                self.find(|own| key.zip(instance).is_some() && (own.client_key, own.instance) == (key, instance))
            {
                return Ok(number);
            }
        }
        self.make_room()?;
        self.open(key).map_err(|error| NoSession::Unavailable(error.0))?.instance = instance(hello);
        Ok(self.opened)
    }

    /// A flood of hellos pushes out no client that is at work, and starts servers no faster than they end.
    fn make_room(&mut self) -> Result<(), NoSession> {
        let limit = self.options.max_clients;
        let full = || NoSession::Unavailable(format!("turned a client away: {limit} are being served"));
        if self.stopping || self.running >= limit.saturating_mul(2) {
            return Err(full());
        }
        if self.sessions.len() >= limit {
            let spare = |session: &Session| match session.proven {
                _ if session.is_void() => true,
                true => !session.is_busy() && session.last_used.elapsed() >= MIN_IDLE,
                false => session.last_used.elapsed() >= MIN_UNPROVEN,
            };
            let spare = self.sessions.iter().filter(|(_, session)| spare(session));
            let (&number, _) = spare.min_by_key(|(_, session)| (session.proven, session.last_used)).ok_or_else(full)?;
            self.end(number, "the session made way for another");
        }
        Ok(())
    }

    fn open(&mut self, key: Option<rpc::Key>) -> Result<&mut Session, Error> {
        let (number, inputs) = (self.opened + 1, self.inputs.clone());
        let connection =
            self.options.upstream.open(TIME_LIMIT, move |event| drop(inputs.send(Input::Server(number, event))))?;
        (self.opened, self.running) = (number, self.running + 1);
        Ok(self.sessions.entry(number).or_insert(Session::new(connection, self.profile, key)))
    }

    fn end(&mut self, number: u64, why: &str) {
        if let Some(mut session) = self.sessions.remove(&number) {
            session.end(&mut self.server, why);
        }
    }

    fn find(&self, wanted: impl Fn(&Session) -> bool) -> Option<u64> {
        self.sessions.iter().find(|(_, session)| wanted(session)).map(|(number, _)| *number)
    }

    /// Staples are renewed while we run.
    fn reload_credentials(&mut self) {
        let stamp = stamp(&self.options.credentials);
        if std::mem::replace(&mut self.read_at, stamp) == stamp {
            return;
        }
        let read = files::read_credentials(&self.options.credentials).map_err(Error::new);
        if let Err(why) = read.and_then(|(_, credentials)| self.server.set_credentials(credentials).map_err(Error::new))
        {
            note(format!("keeping the credentials that were read before: {why}"));
        }
    }
}

/// Without a session id, this ties a client's channels together. Its key cannot: two processes may hold one.
fn instance(hello: &Value) -> Option<rpc::Key> {
    hello["params"]["_meta"].get(rpc::INSTANCE).map(rpc::key)
}

fn conclude(reply: &Reply, status: StatusCode) {
    let _ = reply.send(Frame::last(status, None, Credit::default()));
}

/// The first header that should repeat the body, and does not.
fn mismatch(headers: &HeaderMap, request: &Value) -> Option<String> {
    let differs =
        |(name, value): &(String, String)| header(headers, name).and_then(mirror::decode).as_ref() != Some(value);
    Mirrors::default().of(request).into_iter().find(differs).map(|(name, _)| name)
}
