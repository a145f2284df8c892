//! What becomes of a text that was received: delivery, or a refusal as in section 9.

use std::collections::HashMap;
use std::fmt;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::message::Message;
use crate::{Bytes, Kind, Profile, Reason, Warning, json, tool_digest};

/// The code of the refusal error.
pub const REFUSAL_CODE: i32 = -31000;
/// The method of the notice that refuses anything but a request.
pub const REFUSAL_NOTICE: &str = "notifications/attest/refused";

/// The refusal error for the request `id`.
pub fn refusal_error(id: &Value, reason: Reason) -> Value {
    let error = json!({"code": REFUSAL_CODE, "message": "refused", "data": {"reason": reason.code()}});
    json!({"jsonrpc": "2.0", "id": id, "error": error})
}

/// A message for the application.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Accepted {
    /// The message, without its hello or envelope.
    pub message: Value,
    /// Its kind.
    pub kind: Kind,
    /// What the application must be told.
    pub warnings: Vec<Warning>,
    /// The way back to its sender.
    pub ticket: Ticket,
    /// At a server, the digest of the tool that this call was approved for: see [`check_tool`](Self::check_tool).
    pub tool: Option<Bytes<32>>,
    /// At a client, the tools that were taken out of this list until the user
    /// [approves](crate::Client::approve_tool) them. They are in the [escaped form](json::exact).
    pub withheld: Vec<Value>,
}

impl Accepted {
    pub(crate) fn new(message: Message, warnings: Vec<Warning>, ticket: Ticket) -> Self {
        Self { message: message.value, kind: message.kind, warnings, ticket, tool: None, withheld: Vec::new() }
    }

    /// AT-608. A server must ask this just before it runs a call, with the tool as `tools/list` would now give it, and
    /// answer with the [`refusal_error`] if it fails. The tool is in the [escaped form](json::exact::escape).
    pub fn check_tool(&self, current: Option<&Value>) -> Result<(), Reason> {
        Reason::ToolChanged.unless(self.tool.is_none() || self.tool == current.map(tool_digest))
    }
}

/// Where an accepted message came from. Keep it to answer the message, or to send its sender another. It means
/// something only to the [`Client`](crate::Client) or [`Server`](crate::Server) that gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket {
    pub(crate) channel: Option<u64>,
    /// The `seq` of a request in an envelope; 0 in `paper`, which has none.
    pub(crate) request: Option<u64>,
    pub(crate) hello: bool,
}

impl Ticket {
    pub(crate) const UNSIGNED: Self = Self { channel: None, request: None, hello: false };

    /// That of a hello, or of its answer. A signed error opens no channel.
    pub(crate) fn of_hello(channel: Option<u64>) -> Self {
        Self { channel, request: None, hello: true }
    }

    /// A local number for the channel, the same for a hello and for all that follows it. An unsigned peer has none.
    pub fn channel(&self) -> Option<u64> {
        self.channel
    }

    /// Whether the message carried a hello.
    pub fn is_hello(&self) -> bool {
        self.hello
    }
}

/// A text that must not reach the application.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Refusal {
    /// Why.
    pub reason: Reason,
    /// What to send back, exactly as it is.
    pub answer: Option<Value>,
    /// The kind of message that it was, if it was one.
    pub kind: Option<Kind>,
    /// Its id, if it had one.
    pub id: Option<Value>,
    /// Whether it is known to come from the peer, for the first time. If so, an answer to a request has an envelope,
    /// and a refused response was the only one that its request will get. If not, anyone may have written `id`.
    pub authentic: bool,
    /// With [`Reason::PeerRefused`], the reason that the peer gave, if it is a known one.
    pub peer_reason: Option<Reason>,
}

impl Refusal {
    /// AT-901 and AT-902, without an envelope.
    fn new(reason: Reason, kind: Option<Kind>, id: Option<Value>) -> Box<Self> {
        let answer = match (reason, kind, &id) {
            (Reason::ConsentRequired | Reason::PeerRefused, ..) => None,
            (_, Some(Kind::Request), Some(id)) => Some(refusal_error(id, reason)),
            _ => Some(json!({"jsonrpc": "2.0", "method": REFUSAL_NOTICE, "params": {"reason": reason.code()}})),
        };
        Box::new(Self { reason, answer, kind, id, authentic: false, peer_reason: None })
    }

    pub(crate) fn of(message: &Message, reason: Reason) -> Box<Self> {
        Self::new(reason, Some(message.kind), message.id().cloned())
    }

    /// A sender whose request can still be made out is better served by an error than by a notice.
    fn of_malformed(id: Option<Value>, reason: Reason) -> Box<Self> {
        let id = id.filter(json::survives_parsing);
        Self::new(reason, id.as_ref().map(|_| Kind::Request), id)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.reason.meaning(), self.reason)?;
        self.peer_reason.map_or(Ok(()), |reason| write!(f, ": {} ({reason})", reason.meaning()))
    }
}

impl std::error::Error for Refusal {}

/// The checks that every text passes first: AT-101, AT-102, AT-301, AT-105 and AT-903.
///
/// A peer without AttestMCP writes ordinary JSON. If `exact_unsigned`, such a text is read into the escaped form.
pub(crate) fn read(text: &[u8], profile: Profile, exact_unsigned: bool) -> Result<Message, Box<Refusal>> {
    let unsigned = exact_unsigned.then(|| Message::new(json::exact::read(text).ok()?).ok()).flatten();
    let message = unsigned.filter(|message| !message.is_protected(profile)).map_or_else(|| read_strictly(text), Ok)?;
    if message.is_protected(profile) {
        if profile == Profile::Hardened && !json::exact::is_well_formed(&message.value) {
            return Err(Refusal::of(&message, Reason::MalformedJson));
        }
    } else if message.method() == Some(REFUSAL_NOTICE) || message.has_error_code(REFUSAL_CODE) {
        let value = &message.value;
        let holder = if message.kind == Kind::Error { &value["error"]["data"] } else { &value["params"] };
        let mut refusal = Refusal::of(&message, Reason::PeerRefused);
        refusal.peer_reason = holder["reason"].as_str().and_then(Reason::from_code);
        return Err(refusal);
    }
    Ok(message)
}

fn read_strictly(text: &[u8]) -> Result<Message, Box<Refusal>> {
    let value =
        json::parse(text).map_err(|_| Refusal::of_malformed(lenient_request_id(text), Reason::MalformedJson))?;
    let kind = Kind::of(&value).map_err(|reason| Refusal::of_malformed(request_id(&value), reason))?;
    Ok(Message { value, kind })
}

/// The id of a malformed value that may still be answered as a request (AT-902).
fn request_id(value: &Value) -> Option<Value> {
    value.get("id").filter(|id| value["method"].is_string() && (id.is_string() || id.is_i64())).cloned()
}

/// The same for a text that only a lenient parser takes. It reads no `Value`: see [`json::value`].
fn lenient_request_id(text: &[u8]) -> Option<Value> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Member {
        Text(String),
        Integer(i64),
        Other(IgnoredAny),
    }
    let mut members: HashMap<String, Member> = serde_json::from_slice(text).ok()?;
    match (members.remove("method")?, members.remove("id")?) {
        (Member::Text(_), Member::Text(id)) => Some(id.into()),
        (Member::Text(_), Member::Integer(id)) => Some(id.into()),
        _ => None,
    }
}
