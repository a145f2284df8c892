//! Names the place of a finding, such as `tool get_order`. A baseline stores these names, so they must not vary.

use crate::conversation::{Call, Conversation, Received};
use crate::wire::ABSENT;
use crate::{PeerInfo, Role};

/// The place of what belongs to no one request.
pub const CONNECTION: &str = "connection";

/// The tool, resource or prompt that `call` names, if the server has one of that name.
pub fn subject(call: &Call) -> Option<String> {
    let (kind, key) = match call.method() {
        "tools/call" => ("tool", "name"),
        "resources/read" => ("resource", "uri"),
        "prompts/get" => ("prompt", "name"),
        _ => return None,
    };
    let name = call.params()[key].as_str().filter(|name| !name.contains(ABSENT))?;
    Some(format!("{kind} {name}"))
}

fn of_method(method: &str) -> String {
    if method.is_empty() { CONNECTION.into() } else { format!("method {method}") }
}

/// Finds the place of evidence in one conversation.
pub struct Locator<'a> {
    pub peer: &'a PeerInfo,
    pub conversation: &'a Conversation,
    pub tries_form: Option<&'a Vec<bool>>,
}

impl Locator<'_> {
    /// Where the evidence in `events` is.
    pub fn place_of(&self, events: &[usize]) -> String {
        let conversation = self.conversation;
        let call_at = |&at: &usize| {
            conversation.calls.get(conversation.calls.partition_point(|it| it.at < at)).filter(|it| it.at == at)
        };
        let message_at = |&at: &usize| {
            conversation.received.get(conversation.received.partition_point(|it| it.at < at)).filter(|it| it.at == at)
        };
        let messages = || events.iter().filter_map(message_at);
        let answered = messages().filter_map(|message| Some(&conversation.calls[message.answers?]));
        let calls: Vec<&Call> = events.iter().filter_map(call_at).chain(answered).collect();
        let mut exchanges = conversation.exchanges.iter().filter(|it| it.method != "POST" && events.contains(&it.at));
        let verb = exchanges.next().map(|exchange| format!("verb {}", exchange.method));
        let spoken = messages().find(|message| !message.method().is_empty());
        if self.peer.role == Role::Client {
            let asked = calls.iter().map(|call| call.method()).find(|method| !method.is_empty());
            return verb.unwrap_or_else(|| of_method(spoken.map(Received::method).or(asked).unwrap_or_default()));
        }
        let is_routine = |call: &Call| ["", "initialize", self.peer.health_method()].contains(&call.method());
        let unprompted = |message: &Received| {
            let caller = last_work_before(conversation, message).filter(|call| {
                message.is_request() && conversation.response(call).is_none_or(|response| response.at > message.at)
            });
            caller.and_then(subject).unwrap_or_else(|| of_method(message.method()))
        };
        (calls.iter().find(|call| !is_routine(call)).map(|call| self.place_of_call(call)))
            .or_else(|| spoken.map(unprompted))
            .or(verb)
            .unwrap_or_else(|| of_method(calls.first().map_or("", |call| call.method())))
    }

    /// The tool, resource or prompt whose answer is among `events`, if there is one.
    pub fn place_of_content(&self, events: &[usize]) -> String {
        let received = &self.conversation.received;
        let messages = events.iter().filter_map(|at| received.binary_search_by_key(at, |it| it.at).ok());
        let mut answered = messages.filter_map(|index| Some(&self.conversation.calls[received[index].answers?]));
        answered.find_map(subject).unwrap_or_else(|| self.place_of(events))
    }

    /// Where it is the form of a request that is being tried, the place is its method, whatever it happens to name.
    fn place_of_call(&self, call: &Call) -> String {
        let tries_form = self.tries_form.is_some_and(|calls| calls[call.index]);
        subject(call).filter(|_| !tries_form).unwrap_or_else(|| of_method(call.method()))
    }
}

/// The latest request of ours that ran the server's own code before `message` came.
pub fn last_work_before<'a>(conversation: &'a Conversation, message: &Received) -> Option<&'a Call> {
    let earlier = &conversation.calls[..conversation.calls.partition_point(|call| call.at < message.at)];
    let own = earlier.iter().rev().filter(|call| call.client == message.client);
    own.take(16).find(|call| matches!(call.method(), "tools/call" | "resources/read" | "prompts/get"))
}
