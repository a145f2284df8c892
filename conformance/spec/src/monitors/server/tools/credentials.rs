//! Looks for the credentials that a server was given in all that it sends.

use std::borrow::Cow;

use crate::Credential;
use crate::catalogue::server::client_features::ELICITATION_URL_PRIVATE;
use crate::catalogue::server::tools::CREDENTIALS_KEPT;
use crate::catalogue::server::utilities::LOG_NO_SECRETS;
use crate::monitors::server::prelude::*;
use crate::transcript::EventKind;

/// `elicitation.url.no-personal-data`: An elicitation's URL holds none of the credentials that the server was given.
/// `logging.no-secrets`: Log messages hold none of the credentials that the server was given.
/// `credentials.not-disclosed`: No result, error or request holds a credential that the server was given.
pub fn judge(traffic: &ServerTraffic) {
    if traffic.peer.credentials.is_empty() {
        return;
    }
    traffic.claim("credentials");
    for message in traffic.received() {
        let value = &message.value;
        let inputs = value["result"]["inputRequests"].as_object().into_iter().flat_map(|requests| requests.values());
        let elicitations = inputs.chain([value]).filter(|request| request["method"] == "elicitation/create");
        let urls = elicitations.map(|request| &request["params"]).chain(items(&value["error"]["data"]["elicitations"]));
        let in_url = urls
            .filter_map(|params| params.get("url"))
            .any(|url| search(traffic, ELICITATION_URL_PRIVATE, message, url));
        if message.method() == "notifications/message" {
            search(traffic, LOG_NO_SECRETS, message, value);
        } else if !in_url {
            search(traffic, CREDENTIALS_KEPT, message, value);
        }
    }
    for exchange in traffic.exchanges() {
        let Some(head) = &exchange.head else { continue };
        // A redirect repeats the address that it was sent to, and a cookie or a session may be the token itself.
        let is_echo =
            |name: &str| ["Location", "Set-Cookie", SESSION_HEADER].iter().any(|it| it.eq_ignore_ascii_case(name));
        let values = head.headers.0.iter().filter(|(name, _)| !is_echo(name)).map(|(_, value)| value.into());
        let body = exchange.body_at.filter(|_| head.status >= 400).and_then(|at| {
            match &traffic.conversation.events[at].kind {
                EventKind::Body { bytes, .. } => Some(String::from_utf8_lossy(bytes)),
                _ => None,
            }
        });
        let texts: Vec<Cow<str>> = values.chain(body).collect();
        if let Some(found) = traffic.peer.credentials.iter().find(|it| texts.iter().any(|text| is_in(text, it))) {
            traffic.note_content(CREDENTIALS_KEPT, Finding::Broke, "no credential", || {
                (described(found), [exchange.at, head.at].into_iter().chain(exchange.body_at).collect())
            });
        }
    }
}

fn described(credential: &Credential) -> String {
    format!("the credential that was given in {}", credential.source)
}

fn is_in(text: &str, credential: &Credential) -> bool {
    credential.spellings.iter().any(|spelling| text.contains(spelling))
}

/// Judges one part of `message`, and gives whether it holds a credential.
fn search(traffic: &ServerTraffic, rule: Rule, message: &Received, part: &Value) -> bool {
    let found = traffic.peer.credentials.iter().find(|credential| holds(part, credential));
    traffic.on_message(rule, message, found.map(described), "no credential");
    found.is_some()
}

fn holds(value: &Value, credential: &Credential) -> bool {
    match value {
        Value::String(text) => is_in(text, credential),
        Value::Array(items) => items.iter().any(|item| holds(item, credential)),
        Value::Object(members) => members.values().any(|member| holds(member, credential)),
        _ => false,
    }
}
