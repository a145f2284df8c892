//! The ends that the harness plays itself: plain MCP, inside the AttestMCP library if there is a profile.

use mcpassay_attest::internal::send_unchecked;
use mcpassay_attest::{Client, Credentials, Moment, Reason, Server, Ticket, tool_digest};
use serde_json::Value;

use crate::ending::{Refused, Stop};
use crate::plain;
use crate::scenario::Send;

fn moment(skew: i64) -> Moment {
    Moment::new(Moment::system().now().saturating_add_signed(skew), rand::random())
}

fn cannot_send(reason: Reason) -> Stop {
    Stop::Stuck(format!("the harness could not seal a message ({})", reason.code()))
}

fn refused(reason: Reason) -> Stop {
    Refused::untold(reason.code(), false)
}

pub struct OwnClient(pub Option<Client>);

impl OwnClient {
    pub fn send(&mut self, message: Value, send: &Send) -> Result<Value, Stop> {
        let moment = moment(send.skew);
        if let Some((client, tool)) = self.0.as_mut().zip(send.approves.as_ref()) {
            client.approve_tool(tool["name"].as_str().unwrap_or_default(), tool_digest(tool));
        }
        match &mut self.0 {
            None => Ok(message),
            Some(client) if plain::is_hello(&message) => client.hello(message, moment),
            Some(client) if send.unchecked => send_unchecked(client, message, moment),
            Some(client) => client.send(message, None, moment),
        }
        .map_err(cannot_send)
    }

    pub fn receive(&mut self, message: &Value) -> Result<(), Stop> {
        let Some(client) = &mut self.0 else { return Ok(()) };
        client.receive(message.to_string().as_bytes(), moment(0)).map(drop).map_err(|refusal| refused(refusal.reason))
    }
}

pub struct OwnServer {
    name: String,
    server: Option<Server>,
    /// Those under which it takes a hello, and those that it shows. They differ if the latter are for another endpoint:
    /// it is the client that is being tested, so the server does not spare it those.
    pub credentials: Option<(Credentials, Credentials)>,
    /// A certificate whose key it lacks. It signs with its own, and puts this in its hello afterwards.
    pub borrowed: Option<Value>,
    /// Of the messages that it took, the id and the way back.
    tickets: Vec<(Value, Ticket)>,
}

impl OwnServer {
    pub fn new(name: &str, server: Option<Server>) -> Self {
        Self { name: name.into(), server, credentials: None, borrowed: None, tickets: Vec::new() }
    }

    pub fn send(&mut self, message: Value, skew: i64) -> Result<Value, Stop> {
        let Some(server) = &mut self.server else { return Ok(message) };
        let answered = self.tickets.iter().rfind(|(id, _)| plain::answers(&message, id));
        let &(_, ticket) = answered.or(self.tickets.last()).ok_or_else(|| cannot_send(Reason::NoChannel))?;
        server.send(message, ticket, moment(skew)).map_err(cannot_send)
    }

    /// Takes a message, and answers a request with `reply` or else harmlessly.
    pub fn receive(&mut self, message: &Value, reply: Option<&Value>) -> Result<Option<Value>, Stop> {
        if let Some((server, (heard, shown))) = self.server.as_mut().zip(self.credentials.as_ref()) {
            let show = |server: &mut Server, credentials: &Credentials| match plain::is_hello(message) {
                true => server.set_credentials(credentials.clone()).map_err(Stop::stuck),
                false => Ok(()),
            };
            show(server, heard)?;
            let taken = server.receive(message.to_string().as_bytes(), moment(0));
            show(server, shown)?;
            self.tickets.push((message["id"].clone(), taken.map_err(|refusal| refused(refusal.reason))?.ticket));
        }
        if !plain::is_request(message) {
            return Ok(None);
        }
        let reply = reply.cloned().unwrap_or_else(|| plain::serve(&self.name, message));
        let mut answer = self.send(plain::response(message, reply), 0)?;
        let certificate = format!("{}/capability_cert", plain::hello_pointer(&answer));
        if let Some((own, borrowed)) = answer.pointer_mut(&certificate).zip(self.borrowed.as_ref()) {
            own.clone_from(borrowed);
        }
        Ok(Some(answer))
    }
}
