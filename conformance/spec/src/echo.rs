//! Values of ours that a client sends back. They show on the wire whether it read a message, and read it rightly.

use serde_json::Value;

use crate::conversation::{Call, Conversation, Form, Received};

/// The start of each such value.
const MARK: &str = "echo_";

/// Where a value stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// The cursor of the next page.
    Cursor,
    /// The state of a round trip.
    State,
    /// The id of our ping.
    Id,
    /// The name of the first tool of a list.
    Tool,
}

impl Slot {
    /// The value that is given at `place`. Only a tool's name has to keep to ASCII.
    pub fn value(self, place: &str) -> String {
        match self {
            Self::Tool => format!("{MARK}{place}"),
            _ => format!("{MARK}{} 𝄞é {place}", self.name()),
        }
    }

    /// What the specification calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cursor => "cursor",
            Self::State => "requestState",
            Self::Id => "id",
            Self::Tool => "tool name",
        }
    }

    fn given(self, call: &Call) -> &Value {
        match self {
            Self::Cursor => &call.value["result"]["nextCursor"],
            Self::State => &call.value["result"]["requestState"],
            Self::Id if call.form == Form::Request => call.id(),
            Self::Id => &Value::Null,
            Self::Tool => &call.value["result"]["tools"][0]["name"],
        }
    }

    /// What `message` has in this slot, or null.
    pub fn sent(self, message: &Received) -> &Value {
        match self {
            Self::Cursor => &message.params()["cursor"],
            Self::State => &message.params()["requestState"],
            Self::Id if message.is_response() => message.id(),
            Self::Tool if message.method() == "tools/call" => &message.params()["name"],
            Self::Id | Self::Tool => &Value::Null,
        }
    }
}

/// One value that we gave, and what became of it.
pub struct Echo<'a> {
    /// Where it stood.
    pub slot: Slot,
    /// The value.
    pub value: &'a str,
    /// Our message that held it.
    pub call: &'a Call,
    /// The message that brought it back.
    pub back: Option<&'a Received>,
}

impl<'a> Echo<'a> {
    /// The next message that has, in its slot, a value that we never gave. A client may know other tools by itself.
    pub fn altered(&self, conversation: &'a Conversation) -> Option<&'a Received> {
        let later = conversation.received.iter().filter(|message| message.at > self.call.at && self.slot != Slot::Tool);
        let is_ours = |sent: &Value| conversation.calls.iter().any(|call| self.slot.given(call) == sent);
        later.filter(|message| !self.slot.sent(message).is_null()).find(|message| !is_ours(self.slot.sent(message)))
    }
}

/// All that we gave in `conversation`, in order.
pub fn echoes(conversation: &Conversation) -> Vec<Echo<'_>> {
    let slots = [Slot::Cursor, Slot::State, Slot::Id, Slot::Tool];
    let given = conversation.calls.iter().flat_map(|call| slots.map(|slot| (slot, call)));
    let echoes = given.filter_map(|(slot, call)| {
        let value = slot.given(call).as_str().filter(|value| value.starts_with(MARK))?;
        let back = conversation.received.iter().find(|message| message.at > call.at && slot.sent(message) == value);
        Some(Echo { slot, value, call, back })
    });
    echoes.collect()
}
