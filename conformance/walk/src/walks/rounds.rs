//! The rounds world: the library's server A, with the host and the attacker as its clients.

use std::collections::HashMap;

use mcpassay_model::Choice;
use mcpassay_model::internal::worlds::rounds::{Action, Operation, Round, Token};
use mcpassay_model::internal::worlds::{self, Message};
use mcpassay_model::internal::{Era, Party, Refusal, Step};
use serde_json::{Value, json};

use super::case::Setup;
use super::pair::{Pair, connect, to_client, to_server};
use super::plain::{self, START, at};
use super::{Fallible, Implementation, Outcome, sent};
use crate::attest::{Accepted, Client, MemoryPins, Profile};

struct Rounds<'a> {
    setup: &'a Setup,
    host: Pair,
    attacker: Option<Client>,
    /// Between the host and the server.
    on_the_way: HashMap<Round, Value>,
    /// Each state that the server gives out is new. The model's is the first for its client and operation.
    states: HashMap<Token, String>,
    calls: u32,
}

pub fn implementation(setup: &Setup) -> Fallible<Box<dyn Implementation + '_>> {
    let host = Pair::open(setup, Party::A)?;
    Ok(Box::new(Rounds { setup, host, attacker: None, on_the_way: HashMap::new(), states: HashMap::new(), calls: 0 }))
}

impl Implementation for Rounds<'_> {
    fn weigh(&self, action: worlds::Action) -> (&'static str, u16) {
        let worlds::Action::Rounds(action) = action else { unreachable!() };
        match action {
            Action::Deliver(Round::Call { client: Party::Attacker, state: None, .. }) => ("attacker's call", 1),
            Action::Deliver(Round::Call { client: Party::Attacker, .. }) => ("attacker's retry", 2),
            Action::Deliver(_) => ("relay", 8),
            Action::Ask(_) => ("ask", 4),
            Action::Break => ("break", 1),
        }
    }

    fn follow(&mut self, step: &Step, _: u8) -> Fallible<Option<Outcome>> {
        let outcome = match step.action {
            worlds::Action::Rounds(Action::Deliver(message)) => Some(self.deliver(message)?),
            _ => None,
        };
        for message in sent(step) {
            if let Message::Round(call @ Round::Call { .. }) = message {
                let text = self.seal(call)?;
                self.on_the_way.insert(call, text);
            }
        }
        Ok(outcome)
    }
}

impl Rounds<'_> {
    fn seal(&mut self, call: Round) -> Fallible<Value> {
        let Round::Call { client, operation, state, .. } = call else { unreachable!() };
        self.calls += 1;
        let mut request = plain::call(Era::Stateless, self.calls, operation.name(), 0);
        if let Some(token) = state {
            request["params"]["requestState"] = self.states.get(&token).ok_or("no such state was given")?[..].into();
            request["params"]["inputResponses"] = json!({"confirm": {"action": "accept"}});
        }
        let sender = match (client, &mut self.attacker) {
            (Party::Host, _) => &mut self.host.client,
            (_, Some(attacker)) => attacker,
            (_, unconnected) => {
                let attacker = unconnected.insert(self.setup.client(Party::A, MemoryPins::default()));
                connect(attacker, &mut self.host.server, Era::Stateless, START)?;
                attacker
            }
        };
        Ok(sender.send(request, None, at(START))?)
    }

    fn deliver(&mut self, message: Round) -> Fallible<Outcome> {
        let text = match message {
            Round::Call { client: Party::Attacker, .. } => self.seal(message)?,
            _ => self.on_the_way.remove(&message).ok_or("nobody sent that")?,
        };
        let Round::Call { client, operation, .. } = message else {
            return Ok(Outcome::of(&to_client(&mut self.host.client, &text, START)));
        };
        match to_server(&mut self.host.server, &text, START) {
            Ok(accepted) => self.serve(client, operation, &accepted),
            refused => Ok(Outcome::of(&refused)),
        }
    }

    /// The application behind the server.
    fn serve(&mut self, client: Party, operation: Operation, call: &Accepted) -> Fallible<Outcome> {
        let request = &call.message;
        let (answer, body) = match request["params"]["requestState"].as_str() {
            // `paper` leaves this to the application. In `hardened` the library itself must refuse it (AT-607).
            Some(state) if self.setup.profile == Profile::Paper && !state.starts_with(operation.name()) => {
                return Ok(Outcome::refused(Refusal::BadRequestState));
            }
            None if operation != Operation::Post => {
                let (token, state) = (Token { client, operation }, format!("{operation} {}", request["id"]));
                self.states.entry(token).or_insert_with(|| state.clone());
                (Round::InputRequired(token), json!({"resultType": "input_required", "requestState": state}))
            }
            _ => (Round::Done(operation), json!({"content": []})),
        };
        let response = plain::result(Era::Stateless, request["id"].clone(), body);
        let text = self.host.server.answer(response, request, call.ticket, at(START))?;
        if client == Party::Host {
            self.on_the_way.insert(answer, text);
        }
        Ok(Outcome::accepted(None))
    }
}
