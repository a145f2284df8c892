//! The client's end of the connection to one server.

use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::str::FromStr;

use serde_json::Value;

use crate::approvals::HeldTools;
use crate::capability::{self, Sender};
use crate::channel::{Channel, Envelope, MAX_AWAITED};
use crate::crypto::ShareSecret;
use crate::form::{self, Form};
use crate::hello::{self, ClientHello, DISCOVER, INITIALIZE, Opening, PING, ServerHello};
use crate::message::{HELLO, Message};
use crate::replay::{NonceWindow, WINDOW};
use crate::{
    Accepted, Bytes, Certificate, Invalid, Kind, Moment, Name, Pin, PinStore, Profile, Reason, Refusal, RevocationList,
    Root, SecretKey, Signed, Ticket, Validated, Warning, delivery, is_shared_endpoint, json,
};

const MAX_AWAITED_HELLOS: usize = 16;
/// The newest channel, and the one before it for the answers that are still on their way.
const MAX_CHANNELS: usize = 2;

/// What a client does with a server that shows no credentials (AT-701).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// Admits it, with a warning.
    Permissive,
    /// Admits it once the user agrees.
    Prompt,
    /// Refuses it.
    Strict,
}

impl FromStr for Mode {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text {
            "permissive" => Ok(Self::Permissive),
            "prompt" => Ok(Self::Prompt),
            "strict" => Ok(Self::Strict),
            _ => Err(Invalid::new("the modes are permissive, prompt and strict")),
        }
    }
}

/// How a [`Client`] is set up.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClientConfig {
    /// The profile.
    pub profile: Profile,
    /// The CAs that it trusts.
    pub roots: Vec<Root>,
    /// The URL or command that the user configured. It keys the pin, and is stored: leave secrets out.
    pub target: String,
    /// `stdio`, or the URL in the form of section 2.
    pub endpoint: String,
    /// [`Mode::Strict`] unless changed.
    pub mode: Mode,
    /// The name that the server must have. In `hardened`, a first contact on `stdio` or another
    /// [shared endpoint](is_shared_endpoint) needs it.
    pub server_id: Option<Name>,
    /// The key by which the server has enrolled this client.
    pub client_key: Option<SecretKey>,
    /// Whether the messages that it is given and delivers are in the [escaped form](crate::json::exact), which loses
    /// nothing. What it gives for an [unsigned](Peer::Unsigned) server is then in that form too. If not, a number
    /// arrives as serde_json would read it, and a message that a `Value` cannot hold is refused.
    pub exact: bool,
    pub(crate) window: NonZeroU32,
    pub(crate) needs_name: bool,
}

impl ClientConfig {
    /// A strict client.
    pub fn new(profile: Profile, roots: Vec<Root>, target: impl Into<String>, endpoint: impl Into<String>) -> Self {
        let (target, endpoint) = (target.into(), endpoint.into());
        Self {
            profile,
            roots,
            target,
            endpoint,
            mode: Mode::Strict,
            server_id: None,
            client_key: None,
            exact: false,
            window: WINDOW,
            needs_name: true,
        }
    }

    fn form(&self) -> Form {
        Form { profile: self.profile, exact: self.exact }
    }
}

/// What a client knows of its server.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Peer<'a> {
    /// Nothing: only a hello can be sent.
    Unknown,
    /// It was admitted without credentials.
    Unsigned,
    /// It opened the newest channel with these credentials, which may since have lapsed.
    Attested(&'a Validated),
}

struct AwaitedHello {
    id: Option<Bytes<32>>,
    method: String,
    request_digest: Bytes<32>,
    secret: ShareSecret,
}

/// A client of one server. To restart it, make another with the same pins.
pub struct Client {
    config: ClientConfig,
    pins: Box<dyn PinStore>,
    known_lists: Vec<Signed<RevocationList>>,
    hellos: VecDeque<AwaitedHello>,
    /// The digests of the ids of `initialize` and `server/discover` requests that were sent on channels (AT-605).
    declaring: VecDeque<Bytes<32>>,
    /// The newest is last.
    channels: VecDeque<(Channel, Validated)>,
    channels_opened: u64,
    /// In `hardened`, the last certificate accepted, which limits older channels too (AT-414).
    newest: Option<Certificate>,
    tools: HeldTools,
    nonces: NonceWindow,
    admitted: bool,
    user_agreed: bool,
    /// AT-409: it asked for the newer era, and the server has not signed a refusal of it.
    fallback_forbidden: bool,
}

impl Client {
    /// A client that has yet to send its hello.
    pub fn new(config: ClientConfig, pins: impl PinStore + 'static) -> Self {
        Self {
            nonces: NonceWindow::new(config.window),
            config,
            pins: Box::new(pins),
            known_lists: Vec::new(),
            hellos: VecDeque::new(),
            declaring: VecDeque::new(),
            channels: VecDeque::new(),
            channels_opened: 0,
            newest: None,
            tools: HeldTools::default(),
            admitted: false,
            user_agreed: false,
            fallback_forbidden: false,
        }
    }

    /// What it knows of the server.
    pub fn peer(&self) -> Peer<'_> {
        match self.channels.back() {
            Some((_, credentials)) => Peer::Attested(credentials),
            None if self.admitted => Peer::Unsigned,
            None => Peer::Unknown,
        }
    }

    /// Adds a hello to an `initialize` or `server/discover` request, or later to a `ping`, and gives what to send.
    pub fn hello(&mut self, request: Value, moment: Moment) -> Result<Value, Reason> {
        let ClientConfig { profile, endpoint, client_key, .. } = &self.config;
        let mut request = self.config.form().for_wire(Message::new(request)?)?;
        if *profile == Profile::Hardened && self.config.mode != Mode::Strict {
            request = form::without_escapes(request)?;
        }
        let secret = ShareSecret::new(&moment.random);
        ClientHello::attach(&mut request, *profile, &secret, endpoint, client_key.as_ref())?;
        let (id, method) = (request.id_digest(), request.method().unwrap_or_default().to_owned());
        Reason::NoChannel.unless(method != PING || self.admitted || !self.channels.is_empty())?;
        self.fallback_forbidden |= *profile == Profile::Hardened && method == DISCOVER;
        self.hellos.retain(|hello| hello.id != id);
        if self.hellos.len() == MAX_AWAITED_HELLOS {
            self.hellos.pop_front();
        }
        self.hellos.push_back(AwaitedHello { id, method, request_digest: hello::request_digest(&request), secret });
        Ok(request.value)
    }

    /// Protects a message, and gives what to send. A response needs the ticket of the request that it answers.
    pub fn send(&mut self, message: Value, answering: Option<Ticket>, moment: Moment) -> Result<Value, Reason> {
        let message = Message::new(message)?;
        let answering = answering.filter(|_| message.kind.is_response());
        if self.admitted && answering.is_none_or(|ticket| ticket.channel.is_none()) {
            return Ok(message.value);
        }
        let (channel, credentials) = match answering {
            Some(ticket) => self.channels.iter_mut().find(|(channel, _)| Some(channel.number) == ticket.channel),
            None => self.channels.back_mut(),
        }
        .ok_or(Reason::NoChannel)?;
        credentials.check(moment.now)?;
        Reason::VersionDowngrade.unless(!(self.fallback_forbidden && message.method() == Some(INITIALIZE)))?;
        let message = self.config.form().for_wire(message)?;
        capability::check_from_client(credentials.certificate(), &message)?;
        let mut tool = None;
        if let Some(newest) = &self.newest {
            capability::check_from_client(newest, &message)?;
            tool = self.tools.bind(&message, newest)?;
        }
        let declares = message.method().is_some_and(capability::is_declared_by);
        let is_noted = message.kind == Kind::Request && (declares || !self.declaring.is_empty());
        let id = is_noted.then(|| message.id_digest()).flatten();
        let sealed = channel.seal(message, answering.and_then(|ticket| ticket.request), tool, moment)?;
        if let Some(id) = id {
            // An id is kept until it is used again, since in `paper` a request can be answered twice.
            self.declaring.retain(|earlier| *earlier != id);
            self.declaring.extend(declares.then_some(id));
            if self.declaring.len() > MAX_AWAITED {
                self.declaring.pop_front();
            }
        }
        Ok(sealed)
    }

    pub(crate) fn send_unchecked(&mut self, message: Value, moment: Moment) -> Result<Value, Reason> {
        let (channel, _) = self.channels.back_mut().ok_or(Reason::NoChannel)?;
        channel.seal(Message::new(message)?, Some(u32::MAX.into()), None, moment)
    }

    /// Verifies one text from the server.
    pub fn receive(&mut self, text: &[u8], moment: Moment) -> Result<Accepted, Box<Refusal>> {
        let may_be_unsigned = self.admitted || (self.config.mode != Mode::Strict && !self.hellos.is_empty());
        let mut message = delivery::read(text, self.config.profile, self.config.exact && may_be_unsigned)?;
        let outcome = if let Some(index) = self.hello_answered_by(&message) {
            let outcome = match message.carried(HELLO) {
                Some(_) => self.take_signed_answer(&mut message, index, moment.now),
                None => self.reread(&mut message, text).and_then(|()| self.admit(&mut message)),
            };
            outcome.inspect(|_| drop(self.hellos.remove(index)))
        } else if self.admitted {
            let tagged = self.reread(&mut message, text).and_then(|()| capability::tag_sampling(&mut message, None));
            tagged.map(|()| (Vec::new(), Ticket::UNSIGNED))
        } else {
            return self.receive_on_channel(message, text.len(), moment);
        };
        match outcome {
            Ok((warnings, ticket)) => Ok(Accepted::new(message, warnings, ticket)),
            Err(reason) => Err(Refusal::of(&message, reason)),
        }
    }

    /// Forgets its channels, its admission and the hellos that await an answer, as when the transport is lost. Nonces,
    /// pins and the ban on falling back (AT-409) stay.
    pub fn disconnect(&mut self) {
        self.hellos.clear();
        self.channels.clear();
        self.admitted = false;
    }

    /// Records that the user agrees to this server without credentials. Pass the refused answer to
    /// [`receive`](Self::receive) again.
    pub fn approve_unsigned(&mut self) {
        self.user_agreed = true;
    }

    /// Records that the user approves the tool `name` with this [digest](crate::tool_digest). In `hardened` a call of it
    /// then runs only in that form, and another form is [withheld](Accepted::withheld) from lists (AT-609). Until then,
    /// a tool is held to the first certificate that listed it.
    pub fn approve_tool(&mut self, name: &str, digest: Bytes<32>) {
        self.tools.approve(name, digest);
    }

    /// Takes a revocation list that was not stapled. If it revokes the server, the channel ends at once.
    pub fn learn(&mut self, list: Signed<RevocationList>) {
        self.channels.iter_mut().for_each(|(_, credentials)| credentials.learn(&list));
        if !list.revoked.is_empty() && !self.known_lists.contains(&list) {
            self.known_lists.push(list);
        }
    }

    /// An unsigned server must not pass off its strings as escapes by adding what looks like a hello or an envelope.
    fn reread(&self, message: &mut Message, text: &[u8]) -> Result<(), Reason> {
        if self.config.exact && message.is_protected(self.config.profile) {
            *message = Message::new(json::exact::read(text).map_err(|_| Reason::MalformedJson)?)?;
        }
        Ok(())
    }

    fn hello_answered_by(&self, message: &Message) -> Option<usize> {
        if self.hellos.is_empty() || !message.kind.is_response() {
            return None;
        }
        let id = message.id_digest();
        self.hellos.iter().position(|hello| hello.id == id)
    }

    fn receive_on_channel(
        &mut self,
        mut message: Message,
        length: usize,
        moment: Moment,
    ) -> Result<Accepted, Box<Refusal>> {
        let opened = Envelope::read(&message, self.config.profile).and_then(|envelope| {
            let found = self.channels.iter_mut().rfind(|(channel, _)| channel.id == envelope.channel);
            let (channel, credentials) = found.ok_or(Reason::UnknownChannel)?;
            credentials.check(moment.now)?;
            let ticket = channel.open(&mut message, length, envelope, Some(&mut self.nonces), moment.now)?;
            Ok((channel, credentials, ticket))
        });
        let (channel, credentials, ticket) = opened.map_err(|reason| Refusal::of(&message, reason))?;
        let certificate = credentials.certificate();
        let mut allowed = capability::enforce(certificate, &mut message);
        if message.value["result"].get("capabilities").is_some()
            && message.id_digest().is_some_and(|id| self.declaring.contains(&id))
        {
            for certificate in std::iter::once(certificate).chain(&self.newest) {
                capability::hide_uncertified(certificate, &mut message);
            }
        }
        let mut withheld = Vec::new();
        if let Some(newest) = &self.newest {
            allowed = allowed
                .and_then(|()| if newest == certificate { Ok(()) } else { capability::limit(newest, &mut message) });
            withheld = self.tools.withhold(&mut message.value);
        }
        let mut accepted = channel.conclude(message, ticket, allowed, moment)?;
        accepted.warnings.extend((!withheld.is_empty()).then_some(Warning::ToolChanged));
        Ok(Accepted { withheld, ..accepted })
    }

    /// AT-406 to AT-410. Nothing changes until every check has passed.
    fn take_signed_answer(
        &mut self,
        answer: &mut Message,
        index: usize,
        now: u64,
    ) -> Result<(Vec<Warning>, Ticket), Reason> {
        let ClientConfig { profile, ref roots, ref target, ref endpoint, ref server_id, window, .. } = self.config;
        let awaited = &self.hellos[index];
        let hello = ServerHello::read(answer, profile)?;
        let credentials = hello.credentials.validate(profile, roots, &self.known_lists, now)?;
        let opening = Opening { profile, request_digest: awaited.request_digest, secret: &awaited.secret };
        let keys = hello.verify(answer, &opening)?;
        let certificate = credentials.certificate();
        Reason::EndpointMismatch.unless(certificate.is_good_at(endpoint))?;
        Reason::IdentityMismatch.unless(server_id.as_ref().is_none_or(|name| *name == certificate.server_id))?;
        Reason::VersionDowngrade.unless(!(self.fallback_forbidden && awaited.method == INITIALIZE))?;

        let pin = Pin::of(&credentials);
        let pinned = self.pinned()?;
        let is_anyone = server_id.is_none() && pinned.is_none() && is_shared_endpoint(endpoint);
        Reason::NameRequired.unless(!(is_anyone && profile == Profile::Hardened && self.config.needs_name))?;
        let must_record = pin.supersedes(pinned.as_ref(), profile)?;
        answer.detach_hello(profile);
        capability::enforce(certificate, answer)?;
        if capability::is_declared_by(&awaited.method) {
            capability::hide_uncertified(certificate, answer);
        }
        self.config.form().for_application(&mut answer.value)?;
        if must_record {
            // Another process may have pinned the target since it was read, so the check is made again under the lock.
            let mut verdict = Ok(true);
            let mut decide = |pinned: Option<&Pin>| {
                verdict = pin.supersedes(pinned, profile);
                (verdict == Ok(true)).then(|| pin.clone())
            };
            self.pins.update(target, &mut decide).map_err(|_| Reason::PinStoreFailed)?;
            verdict?;
        }

        self.admitted = false;
        if profile == Profile::Hardened {
            self.tools.learn(certificate);
            self.newest = Some(certificate.clone());
        }
        for (_, earlier) in &mut self.channels {
            hello.credentials.revocations.iter().for_each(|list| earlier.learn(list));
        }
        if answer.kind == Kind::Error {
            self.fallback_forbidden &= awaited.method != DISCOVER;
            return Ok((Vec::new(), Ticket::of_hello(None)));
        }
        self.channels_opened += 1;
        let number = self.channels_opened;
        let (form, server_id) = (self.config.form(), certificate.server_id.clone());
        let mut channel = Channel::new(number, form, server_id, keys, Sender::Client, window);
        // Nothing will show whether the last messages on the channel before it were dropped (AT-511).
        channel.gap = profile == Profile::Hardened && number > 1;
        if self.channels.len() == MAX_CHANNELS {
            self.channels.pop_front();
        }
        self.channels.push_back((channel, credentials));
        Ok((Vec::new(), Ticket::of_hello(Some(number))))
    }

    /// AT-701 and AT-702.
    fn admit(&mut self, answer: &mut Message) -> Result<(Vec<Warning>, Ticket), Reason> {
        let pinned = self.pinned()?.is_some();
        Reason::PinDowngrade.unless(!(pinned && self.config.profile == Profile::Hardened))?;
        Reason::UnsignedServer.unless(self.config.mode != Mode::Strict)?;
        Reason::ConsentRequired.unless(self.config.mode != Mode::Prompt || self.user_agreed)?;
        capability::tag_sampling(answer, None)?;
        self.admitted = true;
        self.channels.clear();
        let mut warnings = vec![Warning::UnsignedServer];
        warnings.extend(pinned.then_some(Warning::PinDowngrade));
        Ok((warnings, Ticket::UNSIGNED))
    }

    fn pinned(&self) -> Result<Option<Pin>, Reason> {
        self.pins.get(&self.config.target).map_err(|_| Reason::PinStoreFailed)
    }
}
