//! What our client says when a server asks it something.

use mcpassay_spec::wire::METHOD_NOT_FOUND;
use serde_json::{Value, json};

use super::Connection;
use crate::mcp::instances::Generator;
use crate::server::scenario::Consent;

/// A server that asks more than this on one connection gets no more answers.
const MAX_ANSWERS: usize = 200;

impl Connection<'_> {
    pub(super) fn answer_requests(&mut self) {
        while let Some(message) =
            self.conversation.received.get(self.seen).filter(|_| self.consent != Consent::Withhold)
        {
            self.seen += 1;
            let can_post = self.pipe.is_some()
                || self.peer.transport != mcpassay_spec::Transport::Sse
                || self.endpoints.contains_key(&message.client);
            if !message.is_request()
                || self.answered >= MAX_ANSWERS
                || self.conversation.closed_at.is_some()
                || !can_post
            {
                continue;
            }
            let (client, id) = (message.client, message.id());
            let response = match self.answer(&message.value) {
                Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
                None => {
                    json!({"jsonrpc": "2.0", "id": id, "error": {"code": METHOD_NOT_FOUND, "message": "Not supported"}})
                }
            };
            self.answered += 1;
            self.transmit(client, &response, "", &[]);
        }
    }

    /// The result for a request, unless our client cannot give one.
    pub(super) fn answer(&self, request: &Value) -> Option<Value> {
        let declared = |capability: &str| self.capabilities.get(capability).is_some();
        let params = &request["params"];
        match request["method"].as_str()? {
            "ping" => Some(json!({})),
            "sampling/createMessage" if declared("sampling") => Some(
                json!({"role": "assistant", "content": {"type": "text", "text": "A sample."}, "model": "mcpassay", "stopReason": "endTurn"}),
            ),
            "roots/list" if declared("roots") => {
                let uri = url::Url::from_file_path(self.server.scratch()).ok()?;
                Some(json!({"roots": [{"uri": uri.as_str(), "name": "scratch"}]}))
            }
            "elicitation/create" if declared("elicitation") => match self.consent {
                Consent::Accept if params["mode"] == "url" => Some(json!({"action": "accept"})),
                Consent::Accept => {
                    let content = Generator::new(&params["requestedSchema"], self.server.scratch()).least();
                    Some(json!({"action": "accept", "content": content}))
                }
                Consent::Decline => Some(json!({"action": "decline"})),
                Consent::Cancel => Some(json!({"action": "cancel"})),
                Consent::Fail | Consent::Withhold => None,
            },
            _ => None,
        }
    }
}
