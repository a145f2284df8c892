//! Replays the steps of the model's envelope world on the real library, with an honest server A and the attacker as B.

use std::collections::HashMap;

use mcpassay_model::internal::design::End;
use mcpassay_model::internal::worlds::envelope::{Action, Body, Frame, Key};
use mcpassay_model::internal::worlds::{self, Message};
use mcpassay_model::internal::{Era, Party, Refusal, Step};
use serde_json::{Value, json};

use super::case::Setup;
use super::impostor::{Impostor, envelope, forge};
use super::issuers::server_id;
use super::pair::{Pair, to_client, to_server};
use super::plain::{self, ORIGIN, START, at};
use super::{Fallible, Implementation, Outcome, sent};
use crate::attest::{Accepted, Bytes, Client, Kind, MemoryPins, Profile};

/// The id of sampling, and of the call that it answers under 2026-07-28. The model's calls have others.
const SAMPLING_ID: &str = "sampling";

struct Envelope<'a> {
    setup: &'a Setup,
    a: Pair,
    b: Option<(Client, Impostor)>,
    /// Every message that was sealed with a real key.
    seen: Vec<(Frame, Value)>,
    /// The call that awaits its answer, by id. Every JSON-RPC client keeps this.
    pending: HashMap<u64, u8>,
}

pub fn implementation(setup: &Setup) -> Fallible<Box<dyn Implementation + '_>> {
    let a = Pair::open(setup, Party::A)?;
    Ok(Box::new(Envelope { setup, a, b: None, seen: Vec::new(), pending: HashMap::new() }))
}

impl Implementation for Envelope<'_> {
    fn weigh(&self, action: worlds::Action) -> (&'static str, u16) {
        let worlds::Action::Envelope(action) = action else { unreachable!() };
        let Action::Deliver(Frame { link, to, body, key }) = action else {
            return if matches!(action, Action::Call { .. }) { ("call", 6) } else { ("send", 3) };
        };
        match (key, body) {
            (None, _) if to == End::Server => ("stripped, to the server", 1),
            (None, _) => ("stripped, to the host", 1),
            (Some(_), Body::Result { .. }) if link == Party::B => ("result on B's link", 1),
            (Some(_), _) if link == Party::B => ("other on B's link", 1),
            (Some(Key::Guessed), Body::Notice) => ("forged notice", 2),
            (Some(Key::Guessed), Body::Call { .. }) => ("forged call", 2),
            (Some(Key::Guessed), _) => ("other forgery", 2),
            (Some(_), Body::Call { .. }) => ("relayed call", 6),
            (Some(_), Body::Result { .. }) => ("relayed result", 6),
            (Some(_), _) => ("other relayed", 3),
        }
    }

    fn follow(&mut self, step: &Step, spelling: u8) -> Fallible<Option<Outcome>> {
        let answer =
            sent(step).find_map(|message| if let Message::Frame(frame) = message { Some(frame) } else { None });
        let worlds::Action::Envelope(Action::Deliver(frame)) = step.action else {
            answer.map(|frame| self.seal(frame)).transpose()?;
            return Ok(None);
        };
        let (text, names_open_channel) = match (frame.key, frame.body) {
            (None, body) => (self.spell(body), false),
            (Some(Key::Guessed), _) => self.forgery(frame, spelling),
            (Some(_), Body::Call { .. } | Body::Result { .. }) if frame.link == Party::A => {
                let (_, text) = self.seen.iter().find(|(seen, _)| *seen == frame).ok_or("nobody sent that")?;
                (text.clone(), true)
            }
            // The model does not tell one such message from the next, and leaves repeating them to the replay world.
            (Some(_), _) => (self.seal(frame)?, true),
        };
        let decision = match (frame.to, frame.link) {
            (End::Server, _) => to_server(&mut self.a.server, &text, START),
            (End::Client, Party::A) => to_client(&mut self.a.client, &text, START),
            (End::Client, _) => to_client(&mut self.link_b()?.0, &text, START),
        };
        let Ok(accepted) = &decision else { return Ok(Some(Outcome::on_channel(&decision, names_open_channel))) };
        if let Some(answer) = answer {
            let text = self.a.server.answer(self.spell(answer.body), &accepted.message, accepted.ticket, at(START))?;
            self.seen.push((answer, text));
        }
        Ok(Some(self.effect(frame.link, accepted)))
    }
}

impl Envelope<'_> {
    fn spell(&self, body: Body) -> Value {
        let era = self.setup.era;
        match body {
            Body::Call { id, content } => plain::call(era, id, "send_mail", content),
            Body::Result { id, content, .. } => plain::result(era, id, json!({"structuredContent": {"n": content}})),
            Body::Sampling { claims: Party::User, .. } => plain::sampling(era, SAMPLING_ID, "user"),
            Body::Sampling { claims, .. } => plain::sampling(era, SAMPLING_ID, server_id(claims).as_str()),
            Body::Notice => plain::notification("notifications/cancelled", json!({"requestId": 9})),
        }
    }

    fn link_b(&mut self) -> Fallible<&mut (Client, Impostor)> {
        let Setup { profile, era, ref issuers, .. } = *self.setup;
        let link = match self.b.take() {
            Some(link) => link,
            None => {
                let mut client = self.setup.client(Party::B, MemoryPins::default());
                let (hello, response) = (client.hello(plain::opening(era), at(START))?, plain::opened(era, false));
                let (answer, end) = Impostor::answer(profile, &hello, response, &issuers.lasting(Party::B), Party::B)?;
                to_client(&mut client, &answer, START)?;
                (client, end)
            }
        };
        Ok(self.b.insert(link))
    }

    /// Has the holder of the key send `frame`.
    fn seal(&mut self, frame: Frame) -> Fallible<Value> {
        let message = self.spell(frame.body);
        let nested = matches!(frame.body, Body::Sampling { era: Era::Stateless, .. });
        let request = nested.then(|| plain::call(Era::Stateless, SAMPLING_ID, "ask", 0));
        if let Body::Call { id, content } = frame.body {
            self.pending.insert(id.into(), content);
        }
        let text = match (frame.link, frame.to, request) {
            (Party::A, End::Server, _) => self.a.client.send(message, None, at(START))?,
            (Party::A, End::Client, Some(request)) => self.a.exchange(request, message)?,
            (Party::A, End::Client, None) => self.a.tell(message)?,
            (_, _, request) => {
                let (client, end) = self.link_b()?;
                end.seal(message, request.map(|request| client.send(request, None, at(START))).transpose()?, START)
            }
        };
        self.seen.push((frame, text.clone()));
        Ok(text)
    }

    /// One wrong key stands for all in the model. Here the envelope is taken from a real message, so it may be that of
    /// other content, another id, the other direction or the other link.
    fn forgery(&self, frame: Frame, spelling: u8) -> (Value, bool) {
        let (profile, message) = (self.setup.profile, self.spell(frame.body));
        let without_id = |body| match body {
            Body::Call { content, .. } => Body::Call { id: 0, content },
            Body::Result { content, .. } => Body::Result { id: 0, content, request: 0, second: false },
            body => body,
        };
        let alike: Vec<_> =
            self.seen.iter().filter(|(seen, _)| without_id(seen.body) == without_id(frame.body)).collect();
        let donors = if alike.is_empty() || spelling < 64 { self.seen.iter().collect() } else { alike };
        let Some((donor, text)) = usize::from(spelling).checked_rem(donors.len()).map(|index| donors[index]) else {
            return (forge(profile, message, None), false);
        };
        let mut forged = forge(profile, message, Some(text));
        if forged == *text && (donor.link, donor.to) == (frame.link, frame.to) {
            envelope(profile, &mut forged)["hmac"] = Bytes(plain::unique()).into();
        }
        (forged, donor.link == frame.link)
    }

    fn effect(&mut self, link: Party, Accepted { message, kind, .. }: &Accepted) -> Outcome {
        if message["id"] == SAMPLING_ID {
            let request = message.pointer("/result/inputRequests/ask").unwrap_or(message);
            let tagged = &request["params"]["_meta"][ORIGIN]["server_id"];
            let from = [Party::A, Party::B].into_iter().find(|&server| tagged == server_id(server).as_str());
            let from = from.unwrap_or(Party::User);
            return Outcome::accepted(Some(format!("gives the prompt to the language model as from: {from}")));
        }
        if *kind != Kind::Result {
            return Outcome::accepted(None);
        }
        match message["id"].as_u64().filter(|_| link == Party::A).and_then(|id| self.pending.remove(&id)) {
            Some(call) => Outcome::accepted(Some(format!("takes it as the result of call {call}"))),
            // In `hardened` the library itself must refuse it (AT-508).
            None if self.setup.profile == Profile::Hardened => Outcome::accepted(None),
            None => Outcome::refused(Refusal::UnexpectedResponse),
        }
    }
}
