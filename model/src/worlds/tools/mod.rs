//! Tools: server A changes its tool and says so, server B lists whatever it likes, and the host
//! caches lists, asks the user and routes calls.
//!
//! It assumes that A's messages are authentic and arrive at most once. The envelope and replay worlds check that.

pub(super) mod protocol;
mod record;

use protocol::Host;
pub use protocol::{Listing, News, Tool};
use record::Record;
use serde::{Deserialize, Serialize};

use crate::attacker::{Network, carrier};
use crate::design::Settings;
use crate::property::{Breach, Witness};
use crate::vocabulary::{Handling, Party, WorldName};
use crate::worlds::observer::Observer;
use crate::worlds::world::World;

/// A choice in the tools world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// Server A answers a request for its list.
    List,
    /// Server A changes its tool, and sends the notification.
    Change,
    /// Server A sends something else.
    Notify,
    /// A message reaches the host.
    Deliver(Listing),
    /// The user is shown this server's tool, and approves it.
    Approve(Party),
    /// The language model calls this server's tool.
    Call(Party),
}

#[derive(Clone)]
pub(crate) struct Tools {
    settings: Settings,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct State {
    sent: u8,
    changed: bool,
    host: Host,
    network: Network<Listing>,
    record: Record,
}

impl World for Tools {
    type State = State;
    type Action = Action;

    const NAME: WorldName = WorldName::Tools;
    const BOUNDS: &'static [&'static str] = &["bounds.messages"];

    fn new(settings: &Settings) -> Self {
        Self { settings: *settings }
    }

    // The host's own message, reflected, could fill the gap that a dropped notification leaves.
    fn assumes(_: &Settings, _: Breach) -> Vec<Breach> {
        vec![Breach::Impostor, Breach::Reflected, Breach::HostRepeated]
    }

    fn witnesses(&self) -> Vec<Witness> {
        // A certificate that lists the tools rules out a change on purpose, and a change takes two messages.
        let updates = !self.settings.tools.certified && *self.settings.bounds.messages > 1;
        [Witness::Called].into_iter().chain(updates.then_some(Witness::Updated)).collect()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let settings = &self.settings;
        if state.sent < *settings.bounds.messages {
            actions.extend([Action::Notify, Action::List]);
            actions.extend((!state.changed).then_some(Action::Change));
        }
        let deliverable = if settings.attacker.network { usize::MAX } else { 1 };
        actions.extend(state.network.seen().take(deliverable).map(Action::Deliver));
        let tools = [Party::B, Party::A]
            .into_iter()
            .flat_map(|named_after| [false, true].map(|changed| Tool { named_after, changed }));
        for tool in tools.take(if settings.attacker.compromised_server { usize::MAX } else { 1 }) {
            actions.push(Action::Deliver(Listing { server: Party::B, number: 0, news: News::List(tool) }));
        }
        for server in [Party::A, Party::B] {
            actions.extend(state.host.unapproved(settings, server).map(|_| Action::Approve(server)));
            actions.extend(state.host.tool(server).map(|_| Action::Call(server)));
        }
    }

    fn step(&self, state: &mut State, action: Action, observer: &mut Observer) {
        let settings = &self.settings;
        match action {
            Action::List => send(state, News::List(Tool { named_after: Party::A, changed: state.changed }), observer),
            Action::Notify => send(state, News::Other, observer),
            Action::Change => {
                state.changed = true;
                state.record.changed(state.sent + 1);
                observer.local(Party::A, "changes its tool");
                send(state, News::Changed, observer);
            }
            Action::Deliver(listing) => {
                state.network.retain(|sent| *sent != listing);
                let decision = state.host.receive(settings, listing);
                let handling = if listing.server == Party::A { Handling::Relayed } else { Handling::Built };
                observer.delivered(
                    (carrier(settings, listing.server, listing.server), Party::Host),
                    listing,
                    handling,
                    &decision,
                );
                if decision.is_ok() {
                    state.record.accepted(listing);
                }
            }
            Action::Approve(server) => {
                let Some(tool) = state.host.tool(server) else { return };
                state.host.approve(server);
                if settings.attacker.careless_user && tool.changed {
                    return observer
                        .local(Party::User, format_args!("clicks through a prompt about {server}'s {tool}"));
                }
                state.record.approved(server, tool);
                observer.local(Party::User, format_args!("approves {server}'s {tool}"));
            }
            Action::Call(meant) => {
                observer.local(Party::Model, format_args!("asks for {meant}'s tool"));
                match state.host.route(settings, meant) {
                    Ok((server, tool)) => {
                        observer.local(Party::Host, format_args!("calls {server}'s {tool}"));
                        state.record.called(meant, server, tool, observer);
                    }
                    Err(refusal) => observer.local(Party::Host, format_args!("refuses ({refusal})")),
                }
            }
        }
    }
}

fn send(state: &mut State, news: News, observer: &mut Observer) {
    state.sent += 1;
    let listing = Listing { server: Party::A, number: state.sent, news };
    state.network.send(listing);
    observer.sent(Party::A, Party::Host, listing);
}
