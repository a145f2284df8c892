//! The library's client and server as a pair, and the passing of messages between them.

use mcpassay_model::internal::{Era, Party};
use serde_json::Value;

use super::Fallible;
use super::case::Setup;
use super::plain::{self, START, at, text};
use crate::attest::{Accepted, Client, MemoryPins, Reason, Server, Ticket};

pub fn to_client(client: &mut Client, message: &Value, now: u64) -> Result<Accepted, Reason> {
    client.receive(&text(message), at(now)).map_err(|refusal| refusal.reason)
}

pub fn to_server(server: &mut Server, message: &Value, now: u64) -> Result<Accepted, Reason> {
    server.receive(&text(message), at(now)).map_err(|refusal| refusal.reason)
}

/// Opens a channel with nobody in between, and gives the server's ticket for it.
pub fn connect(client: &mut Client, server: &mut Server, era: Era, now: u64) -> Fallible<Ticket> {
    let ticket = to_server(server, &client.hello(plain::opening(era), at(now))?, now)?.ticket;
    to_client(client, &server.send(plain::opened(era, false), ticket, at(now))?, now)?;
    Ok(ticket)
}

/// The host and one server, with a channel. Their clocks stand at [`START`].
pub struct Pair {
    pub client: Client,
    pub server: Server,
    ticket: Ticket,
}

impl Pair {
    pub fn open(setup: &Setup, party: Party) -> Fallible<Self> {
        let mut client = setup.client(party, MemoryPins::default());
        let mut server = setup.server(party, &setup.issuers.lasting(party))?;
        let ticket = connect(&mut client, &mut server, setup.era, START)?;
        Ok(Self { client, server, ticket })
    }

    /// Seals a notification or request of the server's.
    pub fn tell(&mut self, message: Value) -> Fallible<Value> {
        Ok(self.server.send(message, self.ticket, at(START))?)
    }

    /// Passes on a request of the host's, and seals the server's `response`.
    pub fn exchange(&mut self, request: Value, response: Value) -> Fallible<Value> {
        let taken = to_server(&mut self.server, &self.client.send(request, None, at(START))?, START)?;
        Ok(self.server.answer(response, &taken.message, taken.ticket, at(START))?)
    }
}
