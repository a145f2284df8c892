//! The server's end of the channels to all its clients.

use std::collections::{BTreeMap, HashMap};
use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;

use serde_json::Value;

use crate::capability::{self, Sender};
use crate::channel::{Channel, Envelope};
use crate::crypto::ShareSecret;
use crate::form::Form;
use crate::hello::{self, ClientHello, Opening, ServerHello};
use crate::message::{HELLO, Message};
use crate::replay::WINDOW;
use crate::request_state::{Continuation, Continuations};
use crate::{
    Accepted, Bytes, Credentials, Invalid, Kind, Moment, Profile, Reason, Refusal, SecretKey, Ticket, delivery,
};

const MAX_CHANNELS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

/// How a [`Server`] is set up.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ServerConfig {
    /// The profile.
    pub profile: Profile,
    /// What it shows to clients.
    pub credentials: Credentials,
    /// The key that its certificate names.
    pub key: SecretKey,
    /// The public keys of the only clients that may open a channel, or `None` for any client.
    pub clients: Option<Vec<Bytes<32>>>,
    /// Whether it also serves clients that lack AttestMCP, and so anyone who strips an envelope (AT-501).
    pub allow_unsigned: bool,
    /// As for [a client](crate::ClientConfig::exact). What it gives for a ticket without a channel is then in the
    /// escaped form too.
    pub exact: bool,
    pub(crate) window: NonZeroU32,
    /// How many it keeps of each: hellos to answer, channels not yet used, and channels in use. 1,024 unless changed.
    pub max_channels: NonZeroUsize,
}

impl ServerConfig {
    /// A server for any client that speaks AttestMCP.
    pub fn new(profile: Profile, credentials: Credentials, key: SecretKey) -> Self {
        let (window, max_channels) = (WINDOW, MAX_CHANNELS);
        Self { profile, credentials, key, clients: None, allow_unsigned: false, exact: false, window, max_channels }
    }

    fn form(&self) -> Form {
        Form { profile: self.profile, exact: self.exact }
    }
}

struct UnansweredHello {
    request_digest: Bytes<32>,
    share: Bytes<32>,
    client_key: Option<Bytes<32>>,
}

struct OpenChannel {
    channel: Channel,
    /// Those that the client was shown, which limit the channel even after they are replaced.
    credentials: Arc<Credentials>,
    client_key: Option<Bytes<32>>,
    continuations: Continuations,
    /// When the last valid envelope came, on the server's own counter.
    last_used: u64,
}

/// A server. To restart it, make another.
///
/// Anyone can send a hello, so hellos and unused channels have their own bounds: a flood of them pushes out no channel
/// that is in use (AT-411).
pub struct Server {
    config: ServerConfig,
    credentials: Arc<Credentials>,
    /// Numbers hellos, and orders the use of channels.
    counter: u64,
    hellos: BTreeMap<u64, UnansweredHello>,
    unused: BTreeMap<u64, OpenChannel>,
    in_use: BTreeMap<u64, OpenChannel>,
    numbers: HashMap<Bytes<16>, u64>,
}

impl Server {
    /// A server without channels. It fails if the key, the credentials and the profile do not belong together.
    pub fn new(config: ServerConfig) -> Result<Self, Invalid> {
        check_credentials(&config.credentials, &config)?;
        if config.allow_unsigned && config.clients.is_some() {
            return Err(Invalid::new("a server that serves unsigned clients cannot be limited to enrolled ones"));
        }
        Ok(Self {
            credentials: Arc::new(config.credentials.clone()),
            config,
            counter: 0,
            hellos: BTreeMap::new(),
            unused: BTreeMap::new(),
            in_use: BTreeMap::new(),
            numbers: HashMap::new(),
        })
    }

    /// Shows `credentials`, such as a newer staple, in the hellos that it answers from now on. In `hardened` they also
    /// limit what clients may send on the channels that are open (AT-414).
    pub fn set_credentials(&mut self, credentials: Credentials) -> Result<(), Invalid> {
        check_credentials(&credentials, &self.config)?;
        self.credentials = Arc::new(credentials);
        Ok(())
    }

    /// In `hardened`, refuses a message of its own that the channel of `ticket` allows and newer credentials do not. The
    /// client cannot refuse that until it has seen them.
    pub fn check_renewed(&self, message: &Value, ticket: Ticket) -> Result<(), Reason> {
        let newest = &self.credentials.capability_cert;
        match ticket.channel.and_then(|number| self.open(number)) {
            Some(open) if self.config.profile == Profile::Hardened && open.credentials.capability_cert != *newest => {
                capability::limit(newest, &mut Message::new(message.clone())?)
            }
            _ => Ok(()),
        }
    }

    /// Whether it still has the channel, or the hello to answer, that `ticket` leads to.
    pub fn remembers(&self, ticket: Ticket) -> bool {
        ticket.channel.is_some_and(|number| self.hellos.contains_key(&number) || self.open(number).is_some())
    }

    /// The key that signed the hello behind `ticket`. A hello can be replayed: only an envelope on its channel shows
    /// that the holder of the key is there.
    pub fn client_key(&self, ticket: Ticket) -> Option<Bytes<32>> {
        let number = ticket.channel?;
        self.hellos.get(&number).map(|hello| hello.client_key).or_else(|| Some(self.open(number)?.client_key))?
    }

    /// Forgets the channel, or the hello to answer, that `ticket` leads to.
    pub fn close(&mut self, ticket: Ticket) {
        if let Some(number) = ticket.channel {
            self.hellos.remove(&number);
            self.forget(number);
        }
    }

    /// Verifies one text from any client.
    pub fn receive(&mut self, text: &[u8], moment: Moment) -> Result<Accepted, Box<Refusal>> {
        let profile = self.config.profile;
        let mut message = delivery::read(text, profile, self.config.exact && self.config.allow_unsigned)?;
        if message.carried(HELLO).is_some() {
            let ticket = self.take_hello(&mut message).map_err(|reason| Refusal::of(&message, reason))?;
            return Ok(Accepted::new(message, Vec::new(), ticket));
        }
        if self.config.allow_unsigned && message.envelope(profile).is_none() {
            return Ok(Accepted::new(message, Vec::new(), Ticket::UNSIGNED));
        }
        let opened = Envelope::read(&message, profile).and_then(|envelope| {
            let number = *self.numbers.get(&envelope.channel).ok_or(Reason::UnknownChannel)?;
            let open = self.open_mut(number).ok_or(Reason::UnknownChannel)?;
            let tool = envelope.tool;
            let ticket = open.channel.open(&mut message, text.len(), envelope, None, moment.now)?;
            let mut allowed = capability::check_from_client(&open.credentials.capability_cert, &message);
            if profile == Profile::Hardened {
                allowed = allowed.and(capability::check_from_client(&self.credentials.capability_cert, &message));
            }
            self.mark_used(number);
            let allowed = allowed.and_then(|()| self.redeem_state(number, &message));
            Ok((self.open_mut(number).ok_or(Reason::UnknownChannel)?, ticket, tool, allowed))
        });
        let (open, ticket, tool, allowed) = opened.map_err(|reason| Refusal::of(&message, reason))?;
        Ok(Accepted { tool, ..open.channel.conclude(message, ticket, allowed, moment)? })
    }

    /// As [`send`](Self::send), for the response to `request`. It also remembers a `requestState` in the result, without
    /// which `hardened` refuses the retry (AT-607).
    pub fn answer(
        &mut self,
        response: Value,
        request: &Value,
        ticket: Ticket,
        moment: Moment,
    ) -> Result<Value, Reason> {
        let offered = Continuation::offered(request, &response, self.config.exact).filter(|_| ticket.request.is_some());
        let sent = self.send(response, ticket, moment)?;
        if let Some((continuation, open)) = offered.zip(ticket.channel.and_then(|number| self.open_mut(number))) {
            open.continuations.offer(continuation);
        }
        Ok(sent)
    }

    /// Protects a message to the sender of the one that gave `ticket`, and gives what to send. A response answers that
    /// message; the answer to a hello gets the server's hello.
    pub fn send(&mut self, message: Value, ticket: Ticket, moment: Moment) -> Result<Value, Reason> {
        let message = Message::new(message)?;
        let Some(number) = ticket.channel else {
            return Reason::NoChannel.unless(self.config.allow_unsigned).map(|()| message.value);
        };
        let message = self.config.form().for_wire(message)?;
        match self.open_mut(number) {
            Some(open) => open.channel.seal(message, ticket.request, None, moment),
            None if message.kind.is_response() => self.answer_hello(message, number, moment),
            None => Err(Reason::NoChannel),
        }
    }

    /// AT-402 to AT-404.
    fn take_hello(&mut self, request: &mut Message) -> Result<Ticket, Reason> {
        let hello = ClientHello::read(request, self.config.profile)?;
        let certificate = &self.credentials.capability_cert;
        Reason::EndpointMismatch.unless(hello.endpoint.as_ref().is_none_or(|meant| certificate.is_good_at(meant)))?;
        let request_digest = hello::request_digest(request);
        hello.verify(request, self.config.profile)?;
        if let Some(enrolled) = &self.config.clients {
            Reason::UnknownClient.unless(hello.client_key.is_some_and(|key| enrolled.contains(&key)))?;
        }
        request.detach_hello(self.config.profile);
        self.config.form().for_application(&mut request.value)?;
        if self.hellos.len() == self.config.max_channels.get() {
            self.hellos.pop_first();
        }
        self.counter += 1;
        let unanswered = UnansweredHello { request_digest, share: hello.share, client_key: hello.client_key };
        self.hellos.insert(self.counter, unanswered);
        Ok(Ticket::of_hello(Some(self.counter)))
    }

    /// AT-405.
    fn answer_hello(&mut self, mut answer: Message, number: u64, moment: Moment) -> Result<Value, Reason> {
        let ServerConfig { profile, window, max_channels, .. } = self.config;
        let &UnansweredHello { request_digest, share, client_key } =
            self.hellos.get(&number).ok_or(Reason::NoChannel)?;
        let opening = Opening { profile, request_digest, secret: &ShareSecret::new(&moment.random) };
        let keys = ServerHello::attach(&mut answer, &opening, &share, &self.credentials, &self.config.key)?;
        self.hellos.remove(&number);
        if answer.kind == Kind::Result {
            if self.unused.len() == max_channels.get()
                && let Some(&oldest) = self.unused.keys().next()
            {
                self.forget(oldest);
            }
            let credentials = Arc::clone(&self.credentials);
            let server_id = credentials.capability_cert.server_id.clone();
            let channel = Channel::new(number, self.config.form(), server_id, keys, Sender::Server, window);
            let continuations = Continuations::default();
            self.numbers.insert(channel.id, number);
            self.unused.insert(number, OpenChannel { channel, credentials, client_key, continuations, last_used: 0 });
        }
        Ok(answer.value)
    }

    /// AT-607.
    fn redeem_state(&mut self, number: u64, message: &Message) -> Result<(), Reason> {
        if self.config.profile == Profile::Paper || message.kind != Kind::Request {
            return Ok(());
        }
        let Some(claimed) = Continuation::claimed(&message.value) else { return Ok(()) };
        let client_key = self.open(number).and_then(|open| open.client_key);
        let mut own = self
            .in_use
            .values_mut()
            .filter(|open| open.channel.number == number || (client_key.is_some() && open.client_key == client_key));
        Reason::BadRequestState.unless(own.any(|open| open.continuations.redeem(claimed)))
    }

    fn mark_used(&mut self, number: u64) {
        if let Some(open) = self.unused.remove(&number) {
            if self.in_use.len() == self.config.max_channels.get()
                && let Some((&idlest, _)) = self.in_use.iter().min_by_key(|(_, open)| open.last_used)
            {
                self.forget(idlest);
            }
            self.in_use.insert(number, open);
        }
        self.counter += 1;
        if let Some(open) = self.in_use.get_mut(&number) {
            open.last_used = self.counter;
        }
    }

    fn open(&self, number: u64) -> Option<&OpenChannel> {
        self.in_use.get(&number).or_else(|| self.unused.get(&number))
    }

    fn open_mut(&mut self, number: u64) -> Option<&mut OpenChannel> {
        self.in_use.get_mut(&number).or_else(|| self.unused.get_mut(&number))
    }

    fn forget(&mut self, number: u64) {
        if let Some(open) = self.in_use.remove(&number).or_else(|| self.unused.remove(&number)) {
            self.numbers.remove(&open.channel.id);
        }
    }
}

fn check_credentials(credentials: &Credentials, config: &ServerConfig) -> Result<(), Invalid> {
    if !credentials.is_well_formed(config.profile) {
        return Err(Invalid::new(format_args!("these are not credentials of the {} profile", config.profile)));
    }
    if credentials.capability_cert.public_key != config.key.public_key() {
        return Err(Invalid::new("the certificate is for another key"));
    }
    Ok(())
}
