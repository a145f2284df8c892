//! The replay world: the library at both ends of each link, with the model's small window.

use mcpassay_model::internal::design::End;
use mcpassay_model::internal::worlds::replay::{Action, Numbered, Tag};
use mcpassay_model::internal::worlds::{self, Message};
use mcpassay_model::internal::{Party, Step};
use serde_json::{Value, json};

use super::case::Setup;
use super::impostor::{envelope, forge};
use super::pair::{connect, to_client, to_server};
use super::plain::{self, START, at};
use super::{Fallible, Implementation, Outcome, sent};
use crate::attest::{Bytes, Client, MemoryPins, Profile, Server, Ticket};

const SERVERS: [Party; 2] = [Party::A, Party::C];
const VALIDITY_SECONDS: u64 = 30;

struct Ends {
    pins: MemoryPins,
    client: Client,
    server: Server,
    /// A channel is opened when it is first needed.
    ticket: Option<Ticket>,
    connection: u8,
}

struct Replay<'a> {
    setup: &'a Setup,
    links: Vec<Ends>,
    seen: Vec<(Numbered, Value)>,
    host_time: u64,
    server_time: u64,
    tick: u64,
}

pub fn implementation(setup: &Setup) -> Fallible<Box<dyn Implementation + '_>> {
    let link = |party| {
        let (pins, server) = (MemoryPins::default(), setup.server(party, &setup.issuers.lasting(party))?);
        Ok(Ends { client: setup.client(party, pins.clone()), pins, server, ticket: None, connection: 0 })
    };
    let links = SERVERS.into_iter().map(link).collect::<Fallible<_>>()?;
    Ok(Box::new(Replay { setup, links, seen: Vec::new(), host_time: START, server_time: START, tick: 0 }))
}

impl Implementation for Replay<'_> {
    fn weigh(&self, action: worlds::Action) -> (&'static str, u16) {
        let worlds::Action::Replay(action) = action else { unreachable!() };
        match action {
            Action::Send { .. } => ("send", 10),
            Action::Deliver(Numbered { content: 0, .. }) => ("forgery", 3),
            Action::Deliver(_) => ("relay", 20),
            Action::Begin { .. } | Action::Tick => ("time", 2),
            Action::Reconnect(_) | Action::Restart(_) => ("restart", 1),
        }
    }

    fn follow(&mut self, step: &Step, spelling: u8) -> Fallible<Option<Outcome>> {
        let worlds::Action::Replay(action) = step.action else { unreachable!() };
        match action {
            Action::Begin { skew } => {
                // The longest or the shortest tick with which the model's validity is that of the wire.
                let ticks = u64::from(*self.setup.settings().replay.validity);
                self.tick = if spelling < 128 { VALIDITY_SECONDS / ticks } else { VALIDITY_SECONDS / (ticks + 1) + 1 };
                let ahead = if skew > 0 { &mut self.host_time } else { &mut self.server_time };
                *ahead += u64::from(skew.unsigned_abs()) * self.tick;
            }
            Action::Send { .. } => {
                let Some(Message::Numbered(message)) = sent(step).next() else { unreachable!() };
                self.send(message)?;
            }
            Action::Deliver(message) => return self.deliver(message).map(Some),
            Action::Reconnect(server) => self.links[position(server)].disconnect(),
            Action::Restart(Party::Host) => {
                for (link, server) in self.links.iter_mut().zip(SERVERS) {
                    link.disconnect();
                    link.client = self.setup.client(server, link.pins.clone());
                }
            }
            Action::Restart(server) => {
                let link = &mut self.links[position(server)];
                link.disconnect();
                link.server = self.setup.server(server, &self.setup.issuers.lasting(server))?;
            }
            Action::Tick => {
                self.host_time += self.tick;
                self.server_time += self.tick;
            }
        }
        Ok(None)
    }
}

fn position(server: Party) -> usize {
    usize::from(server != Party::A)
}

impl Ends {
    fn disconnect(&mut self) {
        self.client.disconnect();
        if let Some(ticket) = self.ticket.take() {
            self.server.close(ticket);
        }
        self.connection += 1;
    }
}

impl Replay<'_> {
    fn open(&mut self, server: Party) -> Fallible<(&mut Ends, Ticket)> {
        let link = &mut self.links[position(server)];
        let ticket = match link.ticket {
            Some(ticket) => ticket,
            None => connect(&mut link.client, &mut link.server, self.setup.era, self.host_time)?,
        };
        link.ticket = Some(ticket);
        Ok((link, ticket))
    }

    fn spell(&self, Numbered { to, content, .. }: Numbered) -> Value {
        match to {
            End::Server => plain::call(self.setup.era, content, "send_mail", content),
            End::Client => {
                plain::notification("notifications/progress", json!({"progressToken": 1, "progress": content}))
            }
        }
    }

    fn send(&mut self, message: Numbered) -> Fallible<()> {
        let (plain, host_time, server_time) = (self.spell(message), self.host_time, self.server_time);
        let (link, ticket) = self.open(message.link)?;
        let text = match message.to {
            End::Server => link.client.send(plain, None, at(host_time))?,
            End::Client => link.server.send(plain, ticket, at(server_time))?,
        };
        self.seen.push((message, text));
        Ok(())
    }

    fn deliver(&mut self, message: Numbered) -> Fallible<Outcome> {
        let now = if message.to == End::Server { self.server_time } else { self.host_time };
        let (text, names_open_channel) = if message.content == 0 {
            self.forgery(message, now)
        } else {
            let (_, text) = self.seen.iter().find(|(seen, _)| *seen == message).ok_or("nobody sent that")?;
            (text.clone(), message.channel == self.links[position(message.link)].connection)
        };
        let (link, _) = self.open(message.link)?;
        let decision = match message.to {
            End::Server => to_server(&mut link.server, &text, now),
            End::Client => to_client(&mut link.client, &text, now),
        };
        Ok(Outcome::on_channel(&decision, names_open_channel))
    }

    /// It is as fresh as can be. The attacker knows a channel's id once it has seen a message on it.
    fn forgery(&self, message: Numbered, now: u64) -> (Value, bool) {
        let profile = self.setup.profile;
        let donor = self.seen.iter().find(|(seen, _)| (seen.link, seen.channel) == (message.link, message.channel));
        let mut forged = forge(profile, self.spell(message), donor.map(|(_, text)| text));
        let envelope = envelope(profile, &mut forged);
        match (profile, message.tag) {
            (Profile::Hardened, Tag::Sequence(number)) => envelope["seq"] = number.into(),
            _ => (envelope["nonce"], envelope["timestamp"]) = (Bytes(plain::unique()).into(), now.into()),
        }
        (forged, donor.is_some())
    }
}
