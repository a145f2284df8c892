//! Writes the steps of a `client` or `server` case by playing its peer. It judges nothing: each method is told the
//! outcome. "Own" is the end under test.

use hkdf::Hkdf;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use x25519_dalek::{X25519_BASEPOINT_BYTES, x25519};

use crate::parts::Profile::{Hardened, Paper};
use crate::parts::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Client,
    Server,
}

impl Role {
    pub fn name(self) -> &'static str {
        if self == Self::Client { "client" } else { "server" }
    }
}

type Ends = &'static [(Profile, Role)];
pub const ALL: Ends =
    &[(Paper, Role::Client), (Paper, Role::Server), (Hardened, Role::Client), (Hardened, Role::Server)];
pub const PAPER: Ends = &[(Paper, Role::Client), (Paper, Role::Server)];
pub const HARDENED: Ends = &[(Hardened, Role::Client), (Hardened, Role::Server)];
pub const CLIENTS: Ends = &[(Paper, Role::Client), (Hardened, Role::Client)];
pub const SERVERS: Ends = &[(Paper, Role::Server), (Hardened, Role::Server)];
pub const PAPER_CLIENT: Ends = &[(Paper, Role::Client)];
pub const PAPER_SERVER: Ends = &[(Paper, Role::Server)];
pub const HARDENED_CLIENT: Ends = &[(Hardened, Role::Client)];
pub const HARDENED_SERVER: Ends = &[(Hardened, Role::Server)];

pub const TARGET: &str = "https://files.example.com/mcp?team=a";

#[derive(Clone, Default)]
pub struct Channel {
    pub id: String,
    pub own_key: Vec<u8>,
    pub peer_key: Vec<u8>,
    own_seq: u64,
    pub peer_seq: u64,
    /// The step at which a server took the hello.
    pub opened_at: usize,
    /// Whether it replaced another, and the client has yet to warn of that.
    pub owes_gap: bool,
}

/// A request with a client hello, and the X25519 secret behind it.
pub struct Hello {
    pub request: Value,
    secret: [u8; 32],
}

pub struct Script {
    pub profile: Profile,
    pub role: Role,
    pub now: u64,
    /// The server's, whichever end that is.
    pub credentials: Value,
    /// The name of the key that signs the client's hellos.
    pub client_key: Option<&'static str>,
    pub channel: Channel,
    /// The digest that a client names in each call, by the name of the tool.
    pub held: Value,
    had_channel: bool,
    input: Value,
    steps: Vec<Value>,
    outputs: Vec<Value>,
}

impl Script {
    pub fn new(profile: Profile, role: Role) -> Self {
        let input = match role {
            Role::Client => {
                json!({"mode": "strict", "roots": [root("root")], "target": TARGET, "endpoint": ENDPOINT, "pins": {}})
            }
            Role::Server => json!({"secret_key": base64(seed("server")), "allow_unsigned": false}),
        };
        let input = input.with("profile", profile.name()).with("window", 1000);
        let (credentials, channel) = (profile.direct(profile.certificate()), Channel::default());
        Self {
            profile,
            role,
            now: NOW,
            credentials,
            client_key: None,
            channel,
            held: json!({}),
            had_channel: false,
            input,
            steps: vec![],
            outputs: vec![],
        }
    }

    pub fn finish(self) -> (Value, Value) {
        let input = match (self.role, self.client_key) {
            (Role::Server, _) => self.input.with("credentials", self.credentials),
            (Role::Client, Some(name)) => self.input.with("secret_key", base64(seed(name))),
            (Role::Client, None) => self.input,
        };
        (input.with("steps", self.steps), json!({"steps": self.outputs}))
    }

    pub fn configure(&mut self, name: &str, value: impl Into<Value>) {
        self.input[name] = value.into();
    }

    /// Gives the server the usual certificate with one member changed.
    pub fn certify(&mut self, member: &str, value: impl Into<Value>) {
        self.credentials = self.profile.direct(self.profile.certificate().with(member, value));
    }

    /// The randomness of the next step.
    fn random(&self) -> [u8; 32] {
        sha256(format!("random {}", self.steps.len()))
    }

    /// Adds a step, and gives its index.
    pub fn step(&mut self, op: &str, members: Value, output: Value) -> usize {
        let step = members.with("op", op).with("now", self.now);
        let uses_random = matches!(op, "hello" | "send" | "receive");
        self.steps.push(if uses_random { step.with("random", base64(self.random())) } else { step });
        self.outputs.push(output);
        self.steps.len() - 1
    }

    /// A step without members or output.
    pub fn does(&mut self, op: &str) {
        self.had_channel &= op != "restart";
        self.step(op, json!({}), json!({}));
    }

    // Hellos.

    fn client_hello(&self, request: Value, secret: [u8; 32]) -> Hello {
        let mut hello = json!({"profile": self.profile.in_hello(), "share": share(secret)});
        if self.profile == Hardened {
            hello["endpoint"] = self.input.get("endpoint").cloned().unwrap_or(ENDPOINT.into());
        }
        let mut request = attach(self.profile, request, HELLO, hello);
        if let Some(name) = self.client_key {
            request = request.with(&format!("params _meta {HELLO} client_key"), public_key(name));
            let signature = signature(name, &[self.profile.label("client-hello"), jcs(&request)].concat());
            request = request.with(&format!("params _meta {HELLO} signature"), signature);
        }
        Hello { request, secret }
    }

    /// The client under test sends a hello.
    pub fn says_hello(&mut self, request: Value) -> Hello {
        let hello = self.client_hello(request.clone(), self.random());
        self.step("hello", json!({"message": request}), json!({"sent": hello.request}));
        hello
    }

    /// A hello for the server under test.
    pub fn peer_hello(&self, request: Value) -> Hello {
        self.client_hello(request, self.peer_secret())
    }

    fn peer_secret(&self) -> [u8; 32] {
        sha256(format!("peer {}", self.steps.len()))
    }

    /// A signed answer for the client under test, and the channel that it would open.
    pub fn peer_answer(&self, hello: &Hello, response: Value) -> (Value, Channel) {
        self.answer(hello, response, self.peer_secret(), "server", |hello| hello)
    }

    /// As [`Self::peer_answer`], with the server hello changed by `edit` before `signer` signs it.
    pub fn odd_answer(&self, hello: &Hello, response: Value, signer: &str, edit: impl Fn(Value) -> Value) -> Value {
        self.answer(hello, response, self.peer_secret(), signer, edit).0
    }

    fn answer(
        &self,
        hello: &Hello,
        response: Value,
        secret: [u8; 32],
        signer: &str,
        edit: impl Fn(Value) -> Value,
    ) -> (Value, Channel) {
        let members =
            edit(self.credentials.clone().with("profile", self.profile.in_hello()).with("share", share(secret)));
        let response = attach(self.profile, response, HELLO, members);
        let exchange =
            [self.profile.label("server-hello"), sha256(jcs(&hello.request)).into(), jcs(&response)].concat();
        let shared = x25519(secret, x25519(hello.secret, X25519_BASEPOINT_BYTES));
        let mut okm = [0; 80];
        Hkdf::<Sha256>::new(Some(&sha256(&exchange)), &shared).expand(&self.profile.label("keys"), &mut okm).unwrap();
        let (client, server) = (okm[..32].to_vec(), okm[32..64].to_vec());
        let (own_key, peer_key) = if self.role == Role::Client { (client, server) } else { (server, client) };
        let path = carried(&response, &format!("{HELLO} signature"));
        let channel = Channel { id: base64(&okm[64..]), own_key, peer_key, ..Channel::default() };
        (response.with(&path, signature(signer, &exchange)), channel)
    }

    /// The client under test accepts a signed `response` to `hello`.
    pub fn takes_answer(&mut self, hello: &Hello, response: Value) {
        let (wire, channel) = self.peer_answer(hello, response.clone());
        self.accepts(&wire, &response);
        self.channel = Channel { owes_gap: self.had_channel && self.profile == Hardened, ..channel };
        self.had_channel |= response.get("result").is_some();
    }

    /// The server under test answers the hello that it took at the step `after`.
    pub fn gives_answer(&mut self, after: usize, hello: &Hello, response: Value) {
        let (wire, channel) = self.answer(hello, response.clone(), self.random(), "server", |hello| hello);
        self.step("send", json!({"message": response, "after": after}), json!({"sent": wire}));
        self.channel = Channel { opened_at: after, ..channel };
    }

    /// A whole exchange of hellos that goes well.
    pub fn exchange(&mut self, request: Value, response: Value) {
        if self.role == Role::Client {
            let hello = self.says_hello(request);
            self.takes_answer(&hello, response);
        } else {
            let hello = self.peer_hello(request.clone());
            let taken = self.accepts(&hello.request, &request);
            self.gives_answer(taken, &hello, response);
        }
    }

    pub fn open(&mut self) {
        self.exchange(request(0, "initialize"), result(0, json!({})));
    }

    /// The client under test refuses the signed answer to a new hello.
    pub fn refuses_to_open(&mut self, reason: &str) {
        let hello = self.says_hello(request(0, "initialize"));
        self.refuses(&self.peer_answer(&hello, result(0, json!({}))).0, reason);
    }

    // Envelopes.

    fn envelope(&self, seq: u64, nonce: [u8; 32], request: Option<u64>) -> Value {
        let envelope = json!({"channel": self.channel.id});
        match (self.profile, request) {
            (Paper, _) => envelope
                .with("server_id", self.credentials.at("capability_cert server_id"))
                .with("timestamp", self.now)
                .with("nonce", base64(nonce)),
            (Hardened, None) => envelope.with("seq", seq),
            (Hardened, Some(request)) => envelope.with("seq", seq).with("request", request),
        }
    }

    /// The path of the envelope in `message`, followed by `member`.
    pub fn in_envelope(&self, message: &Value, member: &str) -> String {
        format!("{} {member}", self.profile.pick("mcpsec".to_owned(), carried(message, ENVELOPE))).trim().to_owned()
    }

    fn seal(&self, message: Value, envelope: Value, key: &[u8]) -> Value {
        let message = match self.profile {
            Paper => message.with("mcpsec", envelope),
            Hardened => attach(Hardened, message, ENVELOPE, envelope),
        };
        let hmac = Hmac::<Sha256>::new_from_slice(key).unwrap().chain_update(jcs(&message)).finalize().into_bytes();
        let path = self.in_envelope(&message, "hmac");
        message.with(&path, base64(hmac))
    }

    /// The peer's next message, with a right MAC over an envelope that `edit` has changed.
    pub fn peer_with(&mut self, message: Value, request: Option<u64>, edit: impl Fn(Value) -> Value) -> Value {
        self.channel.peer_seq += 1;
        let nonce = sha256(format!("nonce {} {}", self.channel.id, self.channel.peer_seq));
        self.seal(message, edit(self.envelope(self.channel.peer_seq, nonce, request)), &self.channel.peer_key)
    }

    /// The peer's next request or notification.
    pub fn peer(&mut self, message: Value) -> Value {
        self.peer_with(message, None, |envelope| envelope)
    }

    /// The peer's response to the request with this `seq`.
    pub fn peer_reply(&mut self, message: Value, request: u64) -> Value {
        self.peer_with(message, Some(request), |envelope| envelope)
    }

    fn own(&mut self, message: Value, request: Option<u64>) -> Value {
        self.channel.own_seq += 1;
        let mut envelope = self.envelope(self.channel.own_seq, self.random(), request);
        if let Some(digest) = message["params"]["name"].as_str().and_then(|name| self.held.get(name)) {
            envelope["tool"] = digest.clone();
        }
        self.seal(message, envelope, &self.channel.own_key)
    }

    // Receiving.

    pub fn receives(&mut self, text: impl ToString, output: Value) -> usize {
        self.step("receive", json!({"text": text.to_string()}), output)
    }

    pub fn accepts(&mut self, wire: &Value, delivered: &Value) -> usize {
        self.warns(wire, delivered, &[])
    }

    pub fn warns(&mut self, wire: &Value, delivered: &Value, warnings: &[&str]) -> usize {
        let is_on_channel = !self.channel.id.is_empty() && wire.to_string().contains(&self.channel.id);
        let owed = (is_on_channel && std::mem::take(&mut self.channel.owes_gap)).then_some("gap");
        let warnings: Vec<_> = owed.into_iter().chain(warnings.iter().copied()).collect();
        self.receives(wire, json!({"accepted": delivered, "warnings": warnings}))
    }

    /// The peer sends a request or notification, which is delivered as it was written.
    pub fn passes(&mut self, message: Value) -> usize {
        let wire = self.peer(message.clone());
        self.accepts(&wire, &message)
    }

    /// Refuses with an answer that has no envelope.
    pub fn refuses(&mut self, wire: &Value, reason: &str) {
        let answer = match (wire.get("method"), wire.get("id")) {
            (Some(_), Some(id)) => refusal(id, reason).without("error message"),
            _ => notice(reason),
        };
        self.receives(wire, json!({"refused": reason, "answer": answer}));
    }

    pub fn refuses_silently(&mut self, wire: &Value, reason: &str) {
        self.receives(wire, json!({"refused": reason, "answer": null}));
    }

    /// The peer sends a request or notification that is authentic, and that section 6 refuses.
    pub fn denies(&mut self, message: Value, reason: &str) {
        let wire = self.peer(message);
        let Some(id) = wire.get("id") else { return self.refuses(&wire, reason) };
        let answer = self.own(refusal(id, reason), Some(self.channel.peer_seq));
        self.receives(&wire, json!({"refused": reason, "answer": answer.without("error message")}));
    }

    // Sending.

    /// A `send` step of a request or notification.
    pub fn sending(&mut self, message: &Value, output: Value) {
        let members = json!({"message": message});
        let members = if self.role == Role::Server { members.with("after", self.channel.opened_at) } else { members };
        self.step("send", members, output);
    }

    /// Sends a request or notification, and gives its `seq`.
    pub fn sends(&mut self, message: Value) -> u64 {
        self.sends_as(&message, message.clone());
        self.channel.own_seq
    }

    /// Is given `message`, and sends `sent` with an envelope, which it gives.
    pub fn sends_as(&mut self, message: &Value, sent: Value) -> Value {
        let wire = self.own(sent, None);
        self.sending(message, json!({"sent": wire}));
        wire
    }

    pub fn withholds(&mut self, message: Value, reason: &str) {
        self.sending(&message, json!({"refused": reason}));
    }

    /// Answers the request that it accepted at the step `after`.
    pub fn replies(&mut self, after: usize, response: Value) {
        let request: Value = serde_json::from_str(self.steps[after]["text"].as_str().unwrap()).unwrap();
        let seq = request.at(&self.in_envelope(&request, "seq")).as_u64().filter(|_| !response["id"].is_null());
        let wire = self.own(response.clone(), seq);
        self.step("send", json!({"message": response, "after": after}), json!({"sent": wire}));
    }
}

fn share(secret: [u8; 32]) -> String {
    base64(x25519(secret, X25519_BASEPOINT_BYTES))
}

fn attach(profile: Profile, mut message: Value, name: &str, member: Value) -> Value {
    let places = ["/params", "/params/_meta", "/result/_meta", "/error/data"];
    if let Some(place) =
        places.into_iter().find(|place| profile == Hardened && message.pointer(place) == Some(&json!({})))
    {
        let path = carried(&message, EMPTY);
        message = message.with(&path, place.rsplit('/').next());
    }
    if let Some(data) = message.pointer_mut("/error/data").filter(|data| !data.is_object()) {
        *data = json!({WRAPPED: data.take()});
    }
    let path = carried(&message, name);
    message.with(&path, member)
}

pub fn refusal(id: &Value, reason: &str) -> Value {
    error(id.clone(), -31000).with("error message", "refused").with("error data reason", reason)
}

pub fn notice(reason: &str) -> Value {
    notification("notifications/attest/refused").with("params reason", reason)
}
