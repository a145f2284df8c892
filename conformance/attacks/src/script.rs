//! Writes the steps of a scenario, naming its messages and numbering its requests.

use mcpassay_attest::Certificate;
use mcpassay_model::internal::Era;
use serde_json::{Value, json};

use crate::plain;
use crate::scenario::{Deliver, Expect, Identity, Send, Step};

pub const HOST: &str = "host";
/// The honest server, for which a real one may stand.
pub const SERVER: &str = "server A";
/// The attacker as a client of the honest server.
pub const INTRUDER: &str = "attacker's client";
/// Stand for tools of the server: one that answers at once, and two that first ask for input.
pub const PLAIN_TOOL: &str = "$tool";
pub const ASKING_TOOLS: [&str; 2] = ["$asking-tool-1", "$asking-tool-2"];
/// Stands for 32 random bytes.
pub const RANDOM: &str = "$random";
/// Stands for the signature that is there, with the order of the group added to its `S`.
pub const UNREDUCED: &str = "$unreduced";
/// A clock this many seconds ahead is within the 30 allowed, and gives a slow machine that much longer for a flood.
pub const HEAD_START: i64 = 25;
/// Above the ids that a model chooses.
const FIRST_ID: u32 = 100;

pub struct Script {
    pub steps: Vec<Step>,
    pub era: Era,
    messages: u32,
    ids: u32,
}

/// Credentials that allow everything.
pub fn unlimited(server_id: &str) -> Identity {
    Identity::granting(server_id, Certificate::CAPABILITIES)
}

impl Script {
    pub fn new(era: Era) -> Self {
        Self { steps: Vec::new(), era, messages: 0, ids: FIRST_ID }
    }

    fn name(&mut self) -> String {
        self.messages += 1;
        format!("m{}", self.messages)
    }

    pub fn id(&mut self) -> u32 {
        self.ids += 1;
        self.ids
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        plain::request(self.era, self.id(), method, params)
    }

    pub fn call(&mut self, tool: &str) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": {}}))
    }

    /// A server's request, in the handshake era.
    pub fn server_request(&mut self, mut request: Value) -> Value {
        (request["jsonrpc"], request["id"]) = ("2.0".into(), self.id().into());
        request
    }

    pub fn start(&mut self, client: &str) {
        self.steps.push(Step::Start { client: client.into(), honest: client != INTRUDER });
    }

    pub fn listen(&mut self, server: &str, name: &str, credentials: Option<Identity>) {
        self.steps.push(Step::Listen {
            server: server.into(),
            honest: server == SERVER,
            name: name.into(),
            credentials,
        });
    }

    /// Gives the name of the message.
    pub fn write(&mut self, send: Send) -> String {
        let name = self.name();
        self.steps.push(Step::Send(Send { name: name.clone(), ..send }));
        name
    }

    pub fn send(&mut self, from: &str, message: Value) -> String {
        self.write(Send { from: Some(from.into()), message, ..Send::default() })
    }

    pub fn forge(&mut self, message: Value) -> String {
        self.write(Send { message, ..Send::default() })
    }

    pub fn hello(&mut self, client: &str) -> String {
        let hello = plain::hello(self.era, self.id());
        self.send(client, hello)
    }

    pub fn edit(&mut self, copy: &str, set: &[(&str, Value)], padding: u32) -> String {
        let (name, set) = (self.name(), set.iter().map(|(pointer, value)| ((*pointer).into(), value.clone())));
        self.steps.push(Step::Edit { name: name.clone(), copy: copy.into(), set: set.collect(), padding });
        name
    }

    /// Delivers what needs no answer, or whose answer is dropped.
    pub fn deliver(&mut self, message: &str, to: &str, expect: Expect) {
        self.steps.push(Step::Deliver(Deliver {
            message: message.into(),
            to: to.into(),
            expect,
            ..Deliver::default()
        }));
    }

    /// Delivers what should have no effect that could be waited for.
    pub fn slip(&mut self, message: &str, to: &str) {
        self.steps.push(Step::Slip { message: message.into(), to: to.into() });
    }

    /// Delivers a request to a server, and gives the name of its answer.
    pub fn serve(&mut self, message: &str, server: &str, expect: Expect, reply: Option<Value>) -> String {
        let (answer, message, to) = (self.name(), message.into(), server.into());
        self.steps.push(Step::Deliver(Deliver {
            message,
            to,
            expect,
            answer: Some(answer.clone()),
            reply,
            headers: Vec::new(),
        }));
        answer
    }

    /// A client's request reaches the server. Gives the name of the answer, which is still to be delivered.
    pub fn ask(&mut self, client: &str, server: &str, request: Value, reply: Option<Value>) -> String {
        let request = self.send(client, request);
        self.serve(&request, server, Expect::Honest, reply)
    }

    /// The end of the handshake, where there is one.
    pub fn confirm(&mut self, client: &str, server: &str) {
        if self.era == Era::Handshake {
            let initialized = self.send(client, plain::notification("notifications/initialized"));
            self.deliver(&initialized, server, Expect::Honest);
        }
    }

    /// A client starts and connects to a server that is listening, with nobody interfering.
    pub fn connect(&mut self, client: &str, server: &str) {
        self.start(client);
        let hello = self.hello(client);
        let answer = self.serve(&hello, server, Expect::Honest, None);
        self.deliver(&answer, client, Expect::Honest);
        self.confirm(client, server);
    }

    /// As [`Self::connect`], to a server that starts with `credentials`.
    pub fn open(&mut self, client: &str, server: &str, credentials: Identity) {
        self.listen(server, &credentials.server_id.clone(), Some(credentials));
        self.connect(client, server);
    }

    /// The host makes a call and `server` asks for sampling, as its era does. Gives the name of what carries that.
    pub fn sampling(&mut self, client: &str, server: &str, sampling: Value) -> String {
        let call = self.call(plain::TOOL);
        if self.era == Era::Stateless {
            return self.ask(client, server, call, Some(json!({"result": plain::input_required(sampling)})));
        }
        // The answer is held back, so that a client that acts by itself is still there.
        self.ask(client, server, call, None);
        let request = self.server_request(sampling);
        self.send(server, request)
    }

    /// The attack fails if the sampling that the application last saw is tagged with `origin`.
    pub fn inspect_origin(&mut self, client: &str, origin: Value) {
        let nesting = if self.era == Era::Stateless { "/result/inputRequests/question" } else { "" };
        self.inspect(client, &format!("{nesting}/params/_meta/mcpassay.attest~1origin"), origin, "origin tagged");
    }

    pub fn inspect(&mut self, client: &str, pointer: &str, safe: Value, defence: &str) {
        self.steps.push(Step::Inspect {
            client: client.into(),
            pointer: pointer.into(),
            safe,
            defence: defence.into(),
        });
    }

    pub fn unforced(&mut self, why: &str) {
        self.steps.push(Step::Unforced { why: why.into() });
    }
}
