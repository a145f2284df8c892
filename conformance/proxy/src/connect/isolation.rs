//! Content passes from one server to another only as the isolation level and the user allow.

use mcpassay_attest::{Profile, Reason};
use serde_json::{Value, json};

use super::consent::{self, PriorAnswer, Question, Verdict};
use super::remote::Remote;
use super::state::Proxy;
use crate::{excerpt, rpc};

const MAX_SHOWN: usize = 4000;
const SAMPLING: &str = "sampling/createMessage";

/// What the user would be asked about.
struct Flow<'a> {
    /// The start of the question, which the server's name ends.
    action: &'a str,
    content: Value,
    held: Option<&'a Value>,
}

impl Proxy {
    /// AT-801 and AT-802, for a request or an answer to sampling. The error is a response with the message's id.
    pub async fn check_flow(&self, remote: &Remote, message: &Value, prior: Option<PriorAnswer>) -> Result<(), Value> {
        let (method, uri) = (message["method"].as_str(), &message["params"]["uri"]);
        if matches!(method, Some("resources/subscribe" | "resources/unsubscribe")) {
            return self.check_uris(remote, std::slice::from_ref(uri), message).await;
        }
        let decision = self.context.borrow_mut().authorise(&remote.name, message);
        if let Err(reason) = decision {
            let action = &format!("Send {} to", method.unwrap_or("an answer to sampling"));
            let flow = Flow { action, content: consent::content(message), held: None };
            self.decide(remote, reason, flow, message, prior).await?;
        }
        if method == Some("resources/read") && self.is_merging() {
            remote.has_seen(uri);
        }
        Ok(())
    }

    /// A subscription to a URI that its server neither gave nor was given is a flow too.
    pub async fn check_uris(&self, remote: &Remote, uris: &[Value], request: &Value) -> Result<(), Value> {
        let new: Vec<_> = uris.iter().filter(|uri| !remote.knows(uri)).collect();
        let Some(reason) = self.objection(remote).filter(|_| !new.is_empty()) else { return Ok(()) };
        let action = &format!("Send {} to", rpc::method(request));
        self.decide(remote, reason, Flow { action, content: json!(new), held: None }, request, None).await?;
        new.into_iter().for_each(|uri| remote.has_seen(uri));
        Ok(())
    }

    /// Whether `message` would have the model run in a context that another server has tainted (AT-808).
    pub fn is_guarded_sampling(&self, remote: &Remote, message: &Value) -> bool {
        self.options.profile == Profile::Hardened
            && sampling(message).next().is_some()
            && self.objection(remote).is_some()
    }

    /// AT-808, for a server's `message`. If that is a response, `request` is the host's, and else the message itself.
    pub async fn check_sampling(&self, remote: &Remote, message: &Value, request: &Value) -> Result<(), Value> {
        let Some(reason) = self.objection(remote) else { return Ok(()) };
        let content = sampling(message).map(consent::content).collect();
        let flow = Flow { action: "Run the model for", content, held: message.get("result").map(|_| message) };
        self.decide(remote, reason, flow, request, None).await
    }

    /// Why content cannot go to `remote` unasked, if it cannot.
    pub fn objection(&self, remote: &Remote) -> Option<Reason> {
        self.context.borrow_mut().authorise(&remote.name, &json!({"result": {}})).err()
    }

    async fn decide(
        &self,
        remote: &Remote,
        reason: Reason,
        flow: Flow<'_>,
        message: &Value,
        prior: Option<PriorAnswer>,
    ) -> Result<(), Value> {
        if reason == Reason::ConsentRequired {
            // The message was written before the question, so text that arrives meanwhile cannot be in it.
            let sources = self.context.borrow().sources(&remote.name).join(", ");
            let asked = format!("{} {}? It may carry, or obey, text from {sources}.", flow.action, remote.name);
            let content = rpc::shown(&flow.content);
            let text = format!("{asked}\n{}", excerpt(&content, MAX_SHOWN));
            let question = Question { text, subject: rpc::key(&json!([asked, content])), held: flow.held.cloned() };
            match self.consent.ask_about(&self.host, question, message, prior).await {
                Verdict::Yes => return Ok(()),
                Verdict::No => {}
                Verdict::Later(response) => return Err(response),
            }
        }
        remote.note(&format!("a message was not passed on: {} ({reason})", reason.meaning()));
        Err(rpc::refusal(&message["id"], reason))
    }
}

/// The requests for sampling that `message` is, or has nested in it.
fn sampling(message: &Value) -> impl Iterator<Item = &Value> {
    let nested = ["params", "result"].into_iter().filter_map(|body| message[body]["inputRequests"].as_object());
    let all = std::iter::once(message).chain(nested.flat_map(|requests| requests.values()));
    all.filter(|request| rpc::method(request) == SAMPLING)
}
