//! The credentials that a server was given, looked for in all that it sends.

use super::prelude::*;
use crate::Credential;
use crate::catalogue::server::client_features::ELICITATION_URL_PRIVATE;
use crate::catalogue::server::tools::CREDENTIALS_KEPT;
use crate::catalogue::server::utilities::LOG_NO_SECRETS;

pub(super) fn judge(trial: &Trial) {
    if trial.profile.credentials.is_empty() {
        return;
    }
    trial.claim("credentials");
    for message in &trial.talk.received {
        let value = &message.value;
        let inputs = value["result"]["inputRequests"].as_object().into_iter().flat_map(|requests| requests.values());
        let elicitations = inputs.chain([value]).filter(|request| request["method"] == "elicitation/create");
        let urls = elicitations.map(|request| &request["params"]).chain(items(&value["error"]["data"]["elicitations"]));
        let in_url =
            urls.filter_map(|params| params.get("url")).any(|url| search(trial, ELICITATION_URL_PRIVATE, message, url));
        if message.method() == "notifications/message" {
            search(trial, LOG_NO_SECRETS, message, value);
        } else if !in_url {
            search(trial, CREDENTIALS_KEPT, message, value);
        }
    }
}

/// Judges one part of `message`, and gives whether it holds a credential.
fn search(trial: &Trial, rule: Rule, message: &Received, part: &Value) -> bool {
    let found = trial.profile.credentials.iter().find(|credential| holds(part, credential));
    let problem = found.map(|credential| format!("the credential that was given in {}", credential.source));
    trial.on_message(rule, message, problem, "no credential");
    found.is_some()
}

fn holds(value: &Value, credential: &Credential) -> bool {
    match value {
        Value::String(text) => credential.spellings.iter().any(|spelling| text.contains(spelling)),
        Value::Array(items) => items.iter().any(|item| holds(item, credential)),
        Value::Object(members) => members.values().any(|member| holds(member, credential)),
        _ => false,
    }
}
