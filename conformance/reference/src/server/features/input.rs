//! Getting something from the client: by a request of our own, or from 2026-07-28 by a second round trip.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use tokio::sync::oneshot;

use super::tool::{Outcome, Stop};
use crate::server::call::Call;
use crate::server::faults::{Faults, Quirk};
use crate::server::message::QUESTION;
use crate::server::refusal::{Cause, Refusal};
use crate::server::state::State;

/// How long a client has to answer, on any revision.
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone, Copy)]
pub enum Need {
    Sampling,
    SamplingWithTools,
    Form,
    Url,
    Roots,
}

impl Need {
    fn method(self) -> &'static str {
        match self {
            Self::Sampling | Self::SamplingWithTools => "sampling/createMessage",
            Self::Form | Self::Url => "elicitation/create",
            Self::Roots => "roots/list",
        }
    }

    fn capability(self) -> Value {
        match self {
            Self::Sampling => json!({"sampling": {}}),
            Self::SamplingWithTools => json!({"sampling": {"tools": {}}}),
            Self::Form => json!({"elicitation": {"form": {}}}),
            Self::Url => json!({"elicitation": {"url": {}}}),
            Self::Roots => json!({"roots": {}}),
        }
    }

    fn is_declared(self, capabilities: &Value) -> bool {
        let elicitation = &capabilities["elicitation"];
        match self {
            Self::Sampling => capabilities["sampling"].is_object(),
            Self::SamplingWithTools => capabilities["sampling"]["tools"].is_object(),
            // A client that names no mode has forms.
            Self::Form => elicitation["form"].is_object() || (elicitation.is_object() && elicitation["url"].is_null()),
            Self::Url => elicitation["url"].is_object(),
            Self::Roots => capabilities["roots"].is_object(),
        }
    }

    fn is_met_by(self, answer: &Value) -> bool {
        match self {
            Self::Sampling | Self::SamplingWithTools => answer["model"].is_string() && !answer["content"].is_null(),
            Self::Form | Self::Url => matches!(answer["action"].as_str(), Some("accept" | "decline" | "cancel")),
            Self::Roots => answer["roots"].is_array(),
        }
    }
}

/// The client's result for a request with these `params`.
pub async fn obtain(call: &Call, need: Need, params: Value) -> Outcome {
    let declared = call.faults().require(need.is_declared(&call.terms.capabilities), Cause::MissingCapability);
    if call.is_modern() {
        declared.map_err(|refusal| refusal.with(json!({"requiredCapabilities": need.capability()})))?;
        from_retry(call, need, params)
    } else {
        declared.map_err(|refusal| Stop::Failed(refusal.message))?;
        by_request(call, need, params).await
    }
}

async fn by_request(call: &Call, need: Need, mut params: Value) -> Outcome {
    let failed = |reason: &str| Stop::Failed(reason.to_owned());
    let (sender, response) = oneshot::channel();
    let id = {
        let mut state = call.session.state();
        if !state.ready {
            return Err(failed("The client has not sent notifications/initialized."));
        }
        let id = next_id(call.faults(), &mut state);
        state.asked.retain(|_, waiting| !waiting.is_closed());
        state.asked.insert(id.to_string(), sender);
        id
    };
    if matches!(need, Need::Sampling) {
        params["_meta"]["progressToken"] = id.to_string().into();
    }
    call.outlet.ask(&id, need.method(), params);
    match tokio::time::timeout(PATIENCE, response).await {
        Ok(Ok(mut response)) if need.is_met_by(&response["result"]) => Ok(response["result"].take()),
        Ok(_) => Err(failed("The client gave no usable answer.")),
        Err(_) => {
            call.outlet
                .notify("notifications/cancelled", json!({"requestId": id, "reason": "No answer came in time."}));
            Err(failed("The client did not answer in time."))
        }
    }
}

/// Sends a ping and cancels it, on the revisions in which a server sends requests.
pub fn ping_and_withdraw(call: &Call) {
    if !call.is_modern() {
        let id = next_id(call.faults(), &mut call.session.state());
        call.outlet.ask(&id, "ping", json!({}));
        call.outlet.notify("notifications/cancelled", json!({"requestId": id, "reason": "No longer needed."}));
    }
}

fn next_id(faults: &Faults, state: &mut State) -> Value {
    state.requests_sent += 1;
    let number = state.requests_sent;
    if faults.has(Quirk::FractionalRequestIds) {
        return (number as f64 + 0.5).into();
    }
    format!("reference-{}", if faults.has(Quirk::ReusesRequestId) { 1 } else { number }).into()
}

fn from_retry(call: &Call, need: Need, params: Value) -> Outcome {
    let state = call.request.params.get("requestState");
    call.faults().require(state.is_none_or(|state| is_genuine(call, state).is_some()), Cause::BadRequestState)?;
    let responses = call.request.params.get("inputResponses");
    call.faults().require(responses.is_none_or(Value::is_object), Cause::BadInputResponses)?;
    match state.and(responses).and_then(|responses| responses.get(QUESTION)) {
        Some(answer) if need.is_met_by(answer) => Ok(answer.clone()),
        Some(answer) if !answer.is_object() => Err(Refusal::from(Cause::BadInputResponses).into()),
        _ => Err(Stop::NeedsInput(json!({
            "resultType": "input_required",
            "inputRequests": {QUESTION: {"method": need.method(), "params": params}},
            "requestState": issue_state(call),
        }))),
    }
}

/// An expiry, fine enough that no two are alike, and a MAC that binds it to this tool and these arguments.
fn issue_state(call: &Call) -> Option<String> {
    let expiry = (now() + PATIENCE).as_micros().to_string();
    Some(format!("{expiry}.{}", BASE64.encode(mac(call, &expiry)?.finalize().into_bytes())))
}

fn is_genuine(call: &Call, state: &Value) -> Option<()> {
    let (expiry, tag) = state.as_str()?.split_once('.')?;
    mac(call, expiry)?.verify_slice(&BASE64.decode(tag).ok()?).ok()?;
    (now().as_micros() <= expiry.parse().ok()?).then_some(())
}

fn mac(call: &Call, expiry: &str) -> Option<Hmac<Sha256>> {
    let params = &call.request.params;
    let arguments = params["arguments"].as_object().cloned().unwrap_or_default();
    let request = json!([call.request.method, params["name"], arguments]);
    let bound = json!([expiry, (!call.faults().has(Quirk::UnboundState)).then_some(request)]);
    Some(Hmac::<Sha256>::new_from_slice(&call.session.server.key).ok()?.chain_update(bound.to_string()))
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
