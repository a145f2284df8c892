//! Rounds: under 2026-07-28 the host makes a plain call and a confirmed one to server A, of which
//! the attacker is a client too. With the handshake era alone, nothing happens here.
//!
//! It assumes that the host's channel ends at A (the admission world), and that each of its messages arrives at most
//! once (the replay world).

pub(super) mod protocol;
mod record;

pub use protocol::{Operation, Round, Token};
use protocol::{Server, retries};
use record::Record;
use serde::{Deserialize, Serialize};

use crate::attacker::{Network, carrier, derive};
use crate::design::Settings;
use crate::property::{Breach, Witness};
use crate::vocabulary::{Era, Handling, Party, WorldName};
use crate::worlds::common::eras;
use crate::worlds::observer::Observer;
use crate::worlds::world::World;

/// A choice in the rounds world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// The user asks for something, once.
    Ask(Operation),
    /// A message arrives.
    Deliver(Round),
    /// The stream on which the host awaits an answer breaks.
    Break,
}

#[derive(Clone)]
pub(crate) struct Rounds {
    settings: Settings,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct State {
    asked: [bool; 2],
    /// The call whose answer the host awaits.
    awaiting: Option<Round>,
    server: Server,
    /// On their way between the host and the server.
    network: Network<Round>,
    /// The states that the attacker has been given, or has read in passing.
    known: Network<Token>,
    record: Record,
}

impl World for Rounds {
    type State = State;
    type Action = Action;

    const NAME: WorldName = WorldName::Rounds;
    const BOUNDS: &'static [&'static str] = &[];

    fn new(settings: &Settings) -> Self {
        Self { settings: *settings }
    }

    fn assumes(settings: &Settings, _: Breach) -> Vec<Breach> {
        if Self::new(settings).is_spoken() { vec![Breach::Impostor, Breach::ServerRepeated] } else { Vec::new() }
    }

    fn witnesses(&self) -> Vec<Witness> {
        if self.is_spoken() { vec![Witness::Resumed] } else { Vec::new() }
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let powers = self.settings.attacker;
        if !self.is_spoken() {
            return;
        }
        match state.awaiting {
            Some(_) => actions.push(Action::Break),
            None => {
                let unasked = |operation: &Operation| !state.asked[*operation as usize];
                actions.extend([Operation::Post, Operation::Pay].into_iter().filter(unasked).map(Action::Ask));
            }
        }
        actions.extend(state.network.seen().map(Action::Deliver));
        let clients = [(Party::Attacker, powers.network || powers.compromised_server), (Party::Host, powers.network)];
        for (client, _) in clients.into_iter().filter(|&(_, within_reach)| within_reach) {
            for operation in [Operation::Pay, Operation::Delete] {
                for token in state.known.seen().map(Some).chain([None]) {
                    let call = Round::Call { client, operation, state: token, retry: false };
                    if derive(&self.settings, state.network.seen(), call) == Some(Handling::Built) {
                        actions.push(Action::Deliver(call));
                    }
                }
            }
        }
    }

    fn step(&self, state: &mut State, action: Action, observer: &mut Observer) {
        match action {
            Action::Ask(operation) => {
                state.asked[operation as usize] = true;
                observer.local(Party::User, format_args!("asks for `{operation}`, once"));
                call(state, operation, None, false, observer);
            }
            Action::Break => {
                observer.local(Party::Host, "sees the stream of the answer break");
                if let Some(Round::Call { operation, state: token, retry: false, .. }) = state.awaiting.take()
                    && retries(&self.settings)
                {
                    call(state, operation, token, true, observer);
                }
            }
            Action::Deliver(message) => self.deliver(state, message, observer),
        }
    }
}

fn call(state: &mut State, operation: Operation, token: Option<Token>, retry: bool, observer: &mut Observer) {
    let call = Round::Call { client: Party::Host, operation, state: token, retry };
    state.awaiting = Some(call);
    state.network.send(call);
    observer.sent(Party::Host, Party::A, call);
}

impl Rounds {
    fn is_spoken(&self) -> bool {
        eras(&self.settings).contains(&Era::Stateless)
    }

    fn deliver(&self, state: &mut State, message: Round, observer: &mut Observer) {
        let settings = &self.settings;
        let genuine = state.network.seen().any(|sent| sent == message);
        state.network.retain(|sent| *sent != message);
        let Round::Call { client, operation, state: token, .. } = message else {
            observer.delivered(
                (carrier(settings, Party::A, Party::A), Party::Host),
                message,
                Handling::Relayed,
                &Ok(()),
            );
            match (message, state.awaiting) {
                (Round::InputRequired(token), Some(Round::Call { operation, state: None, .. }))
                    if token.operation == operation =>
                {
                    observer.local(Party::User, "confirms");
                    call(state, operation, Some(token), false, observer);
                }
                (Round::Done(done), Some(Round::Call { operation, .. })) if done == operation => state.awaiting = None,
                _ => {}
            }
            return;
        };
        let (author, handling) =
            if genuine { (Party::Host, Handling::Relayed) } else { (Party::Attacker, Handling::Built) };
        let decision = state.server.call(settings, client, operation, token);
        observer.delivered((carrier(settings, Party::A, author), Party::A), message, handling, &decision);
        let Ok(answer) = decision else { return };
        match answer {
            Round::InputRequired(token) if !genuine || settings.attacker.network => state.known.send(token),
            Round::Done(_) => {
                observer.local(Party::A, format_args!("runs `{operation}`"));
                state.record.ran(author, operation, token, observer);
            }
            _ => {}
        }
        if genuine {
            state.network.send(answer);
        }
        observer.sent(Party::A, author, answer);
    }
}
