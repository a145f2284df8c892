//! The ids, tokens and cursors by which one message refers to another.

use std::hash::{DefaultHasher, Hash, Hasher};

use mcpassay_spec::Role;
use mcpassay_spec::conversation::is_request;
use mcpassay_spec::wire::{META_LOG_LEVEL, META_SUBSCRIPTION, items};
use serde_json::Value;

/// With a million names, about one in seventy new ones is taken for known.
const SEEN_BITS: u64 = 1 << 24;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The id of a request from this side.
    Id(Role),
    /// The progress token of one.
    Token(Role),
    Cursor,
    State,
    /// The tool, prompt or resource that a retry is for.
    Subject,
    Elicitation,
    /// A request has asked for log messages.
    LogLevel,
    EventId,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name {
    pub kind: Kind,
    hash: u64,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Name {
    /// 7 and 7.0 are one name, and null is none.
    pub fn new(kind: Kind, value: &Value) -> Option<Self> {
        let hash = match value.as_f64() {
            None if value.is_null() => return None,
            Some(number) if number.abs() < 9e15 => hash(number.to_bits()),
            _ => hash(value),
        };
        Some(Self { kind, hash })
    }

    /// Whether a request brings it back from an earlier answer. The rest of such a request can be judged without that.
    pub fn is_carried_back(self) -> bool {
        matches!(self.kind, Kind::Cursor | Kind::State | Kind::Subject)
    }

    /// The side whose request it names.
    pub fn requester(self) -> Option<Role> {
        match self.kind {
            Kind::Id(role) | Kind::Token(role) => Some(role),
            _ => None,
        }
    }
}

/// The names that some messages bring in, and those that they refer to.
#[derive(Clone, Default)]
pub struct Names {
    pub given: Vec<Name>,
    pub used: Vec<Name>,
}

impl Names {
    pub fn add(&mut self, from: Role, message: &Value) {
        let (id, params, result) = (&message["id"], &message["params"], &message["result"]);
        let mut give = |kind, value: &Value| self.given.extend(Name::new(kind, value));
        let mut refer = |kind, value: &Value| self.used.extend(Name::new(kind, value));
        if is_request(message) {
            give(Kind::Id(from), id);
            give(Kind::Token(from), &params["_meta"]["progressToken"]);
            give(Kind::Elicitation, &params["elicitationId"]);
            if params["_meta"].get(META_LOG_LEVEL).is_some() {
                give(Kind::LogLevel, &true.into());
            }
            refer(Kind::Cursor, &params["cursor"]);
            refer(Kind::State, &params["requestState"]);
            let subject = params.get("name").unwrap_or(&params["uri"]);
            if is_retry(message) {
                refer(Kind::Subject, subject)
            } else {
                give(Kind::Subject, subject)
            }
            return;
        }
        match message["method"].as_str() {
            None => {
                refer(Kind::Id(from.other()), id);
                give(Kind::Cursor, &result["nextCursor"]);
                give(Kind::State, &result["requestState"]);
                for elicitation in items(&message["error"]["data"]["elicitations"]) {
                    give(Kind::Elicitation, &elicitation["elicitationId"]);
                }
            }
            Some("notifications/cancelled") => refer(Kind::Id(from), &params["requestId"]),
            Some("notifications/progress") => refer(Kind::Token(from.other()), &params["progressToken"]),
            Some("notifications/elicitation/complete") => refer(Kind::Elicitation, &params["elicitationId"]),
            Some("notifications/message") => refer(Kind::LogLevel, &true.into()),
            Some(_) => refer(Kind::Id(Role::Client), &params["_meta"][META_SUBSCRIPTION]),
        }
    }
}

pub fn is_retry(request: &Value) -> bool {
    ["requestState", "inputResponses"].iter().any(|key| !request["params"][key].is_null())
}

/// Every name that each session has had, as a Bloom filter. It may know one too many, and never forgets one.
pub struct Seen(Vec<u64>);

impl Default for Seen {
    fn default() -> Self {
        Self(vec![0; (SEEN_BITS / 64) as usize])
    }
}

impl Seen {
    fn bits(session: u64, name: Name) -> [(usize, u64); 2] {
        let hash = hash((session, name));
        [hash, hash >> 32].map(|half| ((half % SEEN_BITS / 64) as usize, 1 << (half % 64)))
    }

    pub fn insert(&mut self, session: u64, name: Name) {
        Self::bits(session, name).into_iter().for_each(|(word, bit)| self.0[word] |= bit);
    }

    pub fn may_have(&self, session: u64, name: Name) -> bool {
        Self::bits(session, name).into_iter().all(|(word, bit)| self.0[word] & bit != 0)
    }
}
