//! The form of a message, and its carrier: section 3.

use serde_json::{Map, Value, json};

use crate::{Bytes, Profile, Reason, json};

pub(crate) const HELLO: &str = "mcpassay.attest/hello";
const ENVELOPE: &str = "mcpassay.attest/envelope";
const WRAPPED_DATA: &str = "mcpassay.attest/data";
const EMPTY: &str = "mcpassay.attest/empty";
const PAPER_ENVELOPE: &str = "mcpsec";

/// The four kinds of message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// It has a method and an id.
    Request,
    /// It has a method and no id.
    Notification,
    /// A response with a result.
    Result,
    /// A response with an error.
    Error,
}

impl Kind {
    /// The kind of `message`, if it has the form that AT-301 asks for.
    pub fn of(message: &Value) -> Result<Self, Reason> {
        let id = message.get("id");
        let (kind, body) = match (message.get("method"), message.get("result"), message.get("error")) {
            (Some(Value::String(_)), None, None) if id.is_some() => (Self::Request, message.get("params")),
            (Some(Value::String(_)), None, None) => (Self::Notification, message.get("params")),
            (None, Some(result), None) if id.is_some() => (Self::Result, Some(result)),
            (None, None, Some(Value::Object(_))) => (Self::Error, None),
            _ => return Err(Reason::MalformedMessage),
        };
        let id_fits = id.is_none_or(|id| id.is_string() || id.is_number() || (id.is_null() && kind == Self::Error));
        Reason::MalformedMessage.unless(id_fits && body.is_none_or(can_carry))?;
        Ok(kind)
    }

    /// Whether it is a result or an error.
    pub fn is_response(self) -> bool {
        matches!(self, Self::Result | Self::Error)
    }

    /// The member that holds the carrier, and the carrier's name in it.
    fn carrier_path(self) -> (&'static str, &'static str) {
        match self {
            Self::Request | Self::Notification => ("params", "_meta"),
            Self::Result => ("result", "_meta"),
            Self::Error => ("error", "data"),
        }
    }
}

/// Whether `body` is an object whose `_meta`, if it has one, is too.
pub(crate) fn can_carry(body: &Value) -> bool {
    body.is_object() && body.get("_meta").is_none_or(Value::is_object)
}

/// A value that has passed AT-301.
pub(crate) struct Message {
    pub value: Value,
    pub kind: Kind,
}

impl Message {
    pub fn new(value: Value) -> Result<Self, Reason> {
        Ok(Self { kind: Kind::of(&value)?, value })
    }

    pub fn method(&self) -> Option<&str> {
        self.value.get("method")?.as_str()
    }

    /// The id, unless it is absent or `null`.
    pub fn id(&self) -> Option<&Value> {
        self.value.get("id").filter(|id| !id.is_null())
    }

    /// Stands for the id where one is remembered: an id can be of any size.
    pub fn id_digest(&self) -> Option<Bytes<32>> {
        self.id().map(json::digest)
    }

    pub fn has_error_code(&self, code: i32) -> bool {
        self.kind == Kind::Error && json::exact::as_f64(&self.value["error"]["code"]) == Some(code.into())
    }

    /// Whether it is a request to call a tool.
    pub fn is_call(&self) -> bool {
        self.kind == Kind::Request && self.method() == Some("tools/call")
    }

    /// Whether it is a response to one particular request.
    pub fn answers_a_request(&self) -> bool {
        self.kind.is_response() && self.id().is_some()
    }

    /// A reserved member of the carrier.
    pub fn carried(&self, name: &str) -> Option<&Value> {
        let (body, carrier) = self.kind.carrier_path();
        self.value.get(body)?.get(carrier)?.get(name)
    }

    fn carrier_mut(&mut self) -> Option<&mut Map<String, Value>> {
        let (body, carrier) = self.kind.carrier_path();
        self.value.get_mut(body)?.get_mut(carrier)?.as_object_mut()
    }

    pub fn carried_mut(&mut self, name: &str) -> Option<&mut Map<String, Value>> {
        self.carrier_mut()?.get_mut(name)?.as_object_mut()
    }

    pub fn envelope(&self, profile: Profile) -> Option<&Value> {
        match profile {
            Profile::Paper => self.value.get(PAPER_ENVELOPE),
            Profile::Hardened => self.carried(ENVELOPE),
        }
    }

    pub fn is_protected(&self, profile: Profile) -> bool {
        self.carried(HELLO).is_some() || self.envelope(profile).is_some()
    }

    pub fn envelope_mut(&mut self, profile: Profile) -> Option<&mut Map<String, Value>> {
        match profile {
            Profile::Paper => self.value.get_mut(PAPER_ENVELOPE)?.as_object_mut(),
            Profile::Hardened => self.carried_mut(ENVELOPE),
        }
    }

    pub fn attach_hello(&mut self, profile: Profile, hello: Value) -> Result<(), Reason> {
        self.remove_reserved();
        self.carry(profile, HELLO, hello);
        self.check_sendable()
    }

    pub fn attach_envelope(&mut self, profile: Profile, envelope: Value) -> Result<(), Reason> {
        self.remove_reserved();
        match profile {
            Profile::Paper => self.value[PAPER_ENVELOPE] = envelope,
            Profile::Hardened => self.carry(profile, ENVELOPE, envelope),
        }
        self.check_sendable()
    }

    pub fn detach_hello(&mut self, profile: Profile) {
        self.unload(profile, HELLO);
    }

    pub fn detach_envelope(&mut self, profile: Profile) {
        match profile {
            Profile::Paper => remove(&mut self.value, PAPER_ENVELOPE),
            Profile::Hardened => self.unload(profile, ENVELOPE),
        }
    }

    /// A MAC over a rounded integer would also fit its neighbours.
    fn check_sendable(&self) -> Result<(), Reason> {
        Reason::MalformedJson.unless(json::survives_parsing(&self.value))
    }

    /// AT-302.
    fn remove_reserved(&mut self) {
        remove(&mut self.value, PAPER_ENVELOPE);
        if let Some(carrier) = self.carrier_mut() {
            for name in [HELLO, ENVELOPE, WRAPPED_DATA, EMPTY] {
                carrier.remove(name);
            }
        }
    }

    /// AT-302.
    fn carry(&mut self, profile: Profile, name: &str, member: Value) {
        let (body, carrier) = self.kind.carrier_path();
        let is_empty = |value: &Value| profile == Profile::Hardened && value.as_object().is_some_and(Map::is_empty);
        if is_empty(&self.value[body][carrier]) {
            self.value[body][carrier][EMPTY] = carrier.into();
        } else if !self.kind.is_response() && is_empty(&self.value[body]) {
            self.value[body][carrier][EMPTY] = body.into();
        }
        let body = &mut self.value[body];
        if let Some(data) = body.get_mut(carrier).filter(|data| !data.is_object()) {
            *data = json!({ WRAPPED_DATA: data.take() });
        }
        body[carrier][name] = member;
    }

    /// AT-303.
    fn unload(&mut self, profile: Profile, name: &str) {
        let kind = self.kind;
        let (body, carrier_name) = kind.carrier_path();
        let Some(carrier) = self.carrier_mut() else { return };
        carrier.remove(name);
        let kept = if profile == Profile::Hardened { carrier.remove(EMPTY) } else { None }.unwrap_or_default();
        if kind == Kind::Error
            && let Some(data) = carrier.remove(WRAPPED_DATA)
        {
            self.value[body][carrier_name] = data;
        } else if carrier.is_empty() && kept != carrier_name {
            remove(&mut self.value[body], carrier_name);
            if !kind.is_response() && kept != body && self.value[body].as_object().is_some_and(Map::is_empty) {
                remove(&mut self.value, body);
            }
        }
    }
}

fn remove(object: &mut Value, name: &str) {
    if let Some(members) = object.as_object_mut() {
        members.remove(name);
    }
}
