//! What the traffic of a session shows of its peers: the revision, their names and their capabilities.

use mcpassay_spec::conversation::{Call, Conversation};
use mcpassay_spec::wire::{META_CAPABILITIES, META_CLIENT, META_SERVER};
use mcpassay_spec::{Feature, Revision, Role};
use serde_json::Value;

#[derive(Default)]
pub struct Terms {
    /// The revision of every request, in a session that has no handshake.
    pub stateless: Option<Revision>,
    /// The version that `initialize` asked for.
    pub asked: Option<Value>,
    /// The version that the server showed itself to speak.
    pub agreed: Option<Value>,
    /// Whether `initialize` has had its answer, and whether that was a refusal.
    pub is_answered: bool,
    pub is_refused: bool,
    /// Whether a request other than `server/discover` has had a result.
    pub has_served: bool,
    pub client: Peer,
    pub server: Peer,
}

#[derive(Default)]
pub struct Peer {
    /// Its name and version.
    pub info: Value,
    pub capabilities: Option<Value>,
}

/// A faulty declaration says nothing of what a server has.
fn declaration(result: &Value) -> Option<Value> {
    Some(result["capabilities"].clone()).filter(Value::is_object)
}

impl Terms {
    pub fn peer(&self, role: Role) -> &Peer {
        if role == Role::Client { &self.client } else { &self.server }
    }

    /// Takes a request of the client's.
    pub fn learn_request(&mut self, request: &Value) {
        let params = &request["params"];
        if self.stateless.is_some() {
            let (info, capabilities) = (&params["_meta"][META_CLIENT], &params["_meta"][META_CAPABILITIES]);
            if self.client.info.is_null() {
                self.client.info = info.clone();
            }
            // Where they differ between requests, each speaks only for itself.
            let known = self.client.capabilities.get_or_insert_with(|| capabilities.clone());
            if known != capabilities {
                *known = Value::Null;
            }
        } else if request["method"] == "initialize" {
            self.asked = Some(params["protocolVersion"].clone());
            self.client =
                Peer { info: params["clientInfo"].clone(), capabilities: Some(params["capabilities"].clone()) };
        }
    }

    /// Takes what has come of `call`.
    pub fn learn_reply(&mut self, conversation: &Conversation, call: &Call) {
        let reply = conversation.reply(call);
        self.has_served |= reply.result().is_some() && call.method() != "server/discover";
        match (self.stateless, reply.result()) {
            (Some(revision), Some(result)) => {
                // An older server may answer a request whose version it has not read.
                let is_listed = result.get("supportedVersions").is_some_and(|versions| {
                    // No older server has that member, even in a wrong form.
                    versions.as_array().is_none_or(|all| all.iter().any(|version| version == revision.name()))
                });
                if self.agreed.is_none() && (is_listed || result.get("resultType").is_some()) {
                    self.agreed = Some(revision.name().into());
                }
                if self.server.info.is_null() {
                    self.server.info = result["_meta"][META_SERVER].clone();
                }
                if call.method() == "server/discover" {
                    self.server.capabilities = declaration(result);
                }
            }
            (None, Some(result)) if call.method() == "initialize" => {
                self.agreed = Some(result["protocolVersion"].clone()).filter(Value::is_string);
                self.server = Peer { info: result["serverInfo"].clone(), capabilities: declaration(result) };
                (self.is_answered, self.is_refused) = (true, false);
            }
            (None, None) if call.method() == "initialize" && reply.is_refusal() => {
                (self.is_answered, self.is_refused) = (true, true);
            }
            _ => {}
        }
    }

    /// The revision under which `role` is judged, if the traffic shows one. With `saw_start`, nothing came before it.
    pub fn revision(&self, role: Role, saw_start: bool) -> Option<Revision> {
        let known = |version: &Value| version.as_str()?.parse().ok().filter(|it: &Revision| it.has(Feature::Handshake));
        match (self.stateless, &self.agreed, &self.asked) {
            (Some(revision), agreed, _) => (role == Role::Client || agreed.is_some()).then_some(revision),
            (None, Some(agreed), _) => known(agreed),
            _ if !saw_start || (role == Role::Server && (self.is_refused || self.asked.is_none())) => None,
            (None, None, Some(asked)) if asked.is_string() => known(asked),
            _ => Some(Revision::newest_with(Feature::Handshake)),
        }
    }
}
