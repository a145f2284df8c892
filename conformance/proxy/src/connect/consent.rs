//! Puts a question to the user: by elicitation in either era, or on the terminal.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::Duration;

use mcpassay_attest::Reason;
use mcpassay_peer::wire;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::host::Host;
use super::options::Ask;
use super::terminal;
use crate::rpc::{self, Key};

const TIME_LIMIT: Duration = Duration::from_secs(600);
const MAX_OPEN: usize = 16;
const MAX_OFFERS: usize = 256;
/// The name of our question among a result's `inputRequests`.
const INPUT: &str = "mcpassay-consent";

pub struct Question {
    pub text: String,
    /// Stands for all that a yes would allow, of which the text may show only a part.
    pub subject: Key,
    /// The response that a yes would release, if the request has had one already.
    pub held: Option<Value>,
}

pub enum Verdict {
    Yes,
    No,
    /// Send this response. The host asks its user, and repeats the request.
    Later(Value),
}

/// What the user said to a question of the round before.
#[derive(Clone, Copy)]
pub struct PriorAnswer {
    subject: Key,
    yes: bool,
}

/// A question that went out in a result.
struct Offer {
    state: Key,
    subject: Key,
}

pub struct Consent {
    ask: Ask,
    open: Semaphore,
    offers: RefCell<VecDeque<Offer>>,
}

impl Consent {
    pub fn new(ask: Ask) -> Self {
        Self { ask, open: Semaphore::new(MAX_OPEN), offers: RefCell::default() }
    }

    /// Asks about `request`, which can itself carry the question from 2026-07-28.
    pub async fn ask_about(
        &self,
        host: &Host,
        question: Question,
        request: &Value,
        prior: Option<PriorAnswer>,
    ) -> Verdict {
        let carries = matches!(rpc::method(request), "tools/call" | "prompts/get" | "resources/read");
        let yes = match prior.filter(|prior| prior.subject == question.subject) {
            Some(prior) => prior.yes,
            None if carries && self.may_elicit() && elicits(rpc::meta(request, rpc::CAPABILITIES_KEY)) => {
                return Verdict::Later(self.offer(&question, request));
            }
            None => self.ask(host, question.text).await,
        };
        if yes { Verdict::Yes } else { Verdict::No }
    }

    /// Whether the user says yes. Nobody to ask is a no.
    pub async fn ask(&self, host: &Host, text: String) -> bool {
        let Ok(_open) = self.open.try_acquire() else { return false };
        if self.may_elicit() && host.elicits.get() && host.handshake.borrow().is_some() {
            return host
                .request("elicitation/create", form(&text), TIME_LIMIT)
                .await
                .is_some_and(|result| agrees(&result));
        }
        matches!(self.ask, Ask::Auto | Ask::Terminal) && terminal::ask(text).await == Some(true)
    }

    /// If `request` repeats one that we answered with a question, restores it and gives the answer. Once only (AT-802).
    /// If a response was held, it also gives that, or the refusal in its place.
    pub fn resume(&self, request: &mut Value) -> Option<(PriorAnswer, Option<Value>)> {
        let (state, mut offers) = (request["params"].get("requestState")?, self.offers.borrow_mut());
        let offer =
            offers.iter().position(|offer| offer.state == rpc::key(state)).and_then(|index| offers.remove(index))?;
        let mut saved = wire::json::read(state.as_str()?).ok()?;
        let params = request["params"].as_object_mut()?;
        params.remove("requestState");
        let yes = params.remove("inputResponses").is_some_and(|responses| agrees(&responses[INPUT]));
        params.extend(saved["saved"].as_object().cloned().unwrap_or_default());
        let held = Some(saved["held"].take()).filter(Value::is_object);
        let held = held.map(|held| if yes { held } else { rpc::refusal(&Value::Null, Reason::ConsentRequired) });
        Some((PriorAnswer { subject: offer.subject, yes }, held))
    }

    fn offer(&self, question: &Question, request: &Value) -> Value {
        // The request may be a retry for the server, whose own state and answers must outlast our round.
        let saved = ["requestState", "inputResponses"].into_iter();
        let saved: Value = saved.filter_map(|name| Some((name, request["params"].get(name)?.clone()))).collect();
        let state = json!({"nonce": rpc::fresh_id(), "saved": saved, "held": question.held}).to_string();
        // An escape of AT-105 must not be taken for one of this string.
        let state = Value::from(state.replace('\u{fdd0}', "\\ufdd0"));
        let mut offers = self.offers.borrow_mut();
        if offers.len() == MAX_OFFERS {
            offers.pop_front();
        }
        offers.push_back(Offer { state: rpc::key(&state), subject: question.subject });
        let inputs = json!({INPUT: {"method": "elicitation/create", "params": form(&question.text)}});
        rpc::result(
            &request["id"],
            json!({"resultType": "input_required", "inputRequests": inputs, "requestState": state}),
        )
    }

    fn may_elicit(&self) -> bool {
        matches!(self.ask, Ask::Auto | Ask::Elicitation)
    }
}

/// Whether a client with these capabilities shows forms.
pub fn elicits(capabilities: &Value) -> bool {
    capabilities["elicitation"].as_object().is_some_and(|modes| modes.is_empty() || modes.contains_key("form"))
}

/// What a message says, without its id and `_meta`.
pub fn content(message: &Value) -> Value {
    let mut content = message.get("result").unwrap_or(&message["params"]).clone();
    content.as_object_mut().map(|members| members.remove("_meta"));
    content
}

fn form(text: &str) -> Value {
    let allow = json!({"type": "boolean", "title": "Allow", "default": false});
    let schema = json!({"type": "object", "properties": {"allow": allow}, "required": ["allow"]});
    json!({"message": format!("mcpassay: {text}"), "requestedSchema": schema})
}

fn agrees(result: &Value) -> bool {
    result["action"] == "accept" && result["content"]["allow"] == true
}
