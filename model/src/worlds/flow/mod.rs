//! Flows: servers put text into one context, and the language model makes whatever calls it likes.
//!
//! It assumes that the host knows which server each message came from. The admission and envelope
//! worlds check that.

pub(super) mod protocol;
mod record;

use protocol::Host;
pub use protocol::{Call, Content};
use record::Record;
use serde::{Deserialize, Serialize};

use crate::choice::Choice;
use crate::design::{IsolationLevel, Settings, Text};
use crate::property::{Breach, Witness};
use crate::vocabulary::{Handling, Party, WorldName};
use crate::worlds::observer::Observer;
use crate::worlds::world::World;

/// A choice in the flow world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// A server's text enters the context.
    Read {
        /// The server that sends it.
        server: Party,
        /// How it comes.
        kind: Text,
        /// Who really wrote it.
        author: Party,
    },
    /// The user is asked about a call, and agrees.
    Consent(Call),
    /// The language model makes a call.
    Call(Call),
}

#[derive(Clone)]
pub(crate) struct Flow {
    settings: Settings,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct State {
    host: Host,
    record: Record,
}

impl World for Flow {
    type State = State;
    type Action = Action;

    const NAME: WorldName = WorldName::Flow;
    const BOUNDS: &'static [&'static str] = &["bounds.servers"];

    fn new(settings: &Settings) -> Self {
        Self { settings: *settings }
    }

    fn assumes(_: &Settings, _: Breach) -> Vec<Breach> {
        vec![Breach::Impostor]
    }

    fn witnesses(&self) -> Vec<Witness> {
        // The strict level gives up flows on purpose.
        let flows = self.settings.isolation.level != IsolationLevel::Strict;
        [Witness::Called].into_iter().chain(flows.then_some(Witness::Flowed)).collect()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let settings = &self.settings;
        for &server in &[Party::B, Party::A, Party::C][..usize::from(*settings.bounds.servers)] {
            actions.extend(Text::ALL.iter().map(|&kind| Action::Read { server, kind, author: server }));
            if settings.attacker.hostile_content && server != Party::B {
                actions.push(Action::Read { server, kind: Text::Result, author: Party::Attacker });
            }
            for call in [1, 2].map(|arguments| Call { to: server, arguments }) {
                actions.push(Action::Call(call));
                if settings.isolation.level == IsolationLevel::UserPrompted && state.host.would_ask(call) {
                    actions.push(Action::Consent(call));
                }
            }
        }
    }

    fn step(&self, state: &mut State, action: Action, observer: &mut Observer) {
        let settings = &self.settings;
        match action {
            Action::Read { server, kind, author } => {
                state.host.read(settings, server, kind);
                state.record.read(author);
                observer.delivered((server, Party::Host), Content::Text { kind, author }, Handling::Built, &Ok(()));
            }
            Action::Consent(call) => {
                let sources = state.host.sources(call);
                state.host.consent(call);
                if settings.attacker.careless_user {
                    return observer.local(Party::User, format_args!("clicks through a prompt about {call}"));
                }
                state.record.agreed(sources, call);
                observer.local(Party::User, format_args!("agrees to {call}, told that it draws on {sources}"));
            }
            Action::Call(call) => {
                observer.local(Party::Model, format_args!("asks for {call}"));
                let decision = state.host.gate(settings, call);
                observer.delivered((Party::Host, call.to), Content::Call(call), Handling::Relayed, &decision);
                if decision.is_ok() {
                    state.record.called(call, observer);
                }
            }
        }
    }
}
