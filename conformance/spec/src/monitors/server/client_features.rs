//! What a server asks of a client, whether by a request or inside a result.

use std::collections::BTreeMap;

use crate::catalogue::server::client_features::*;
use crate::catalogue::server::lifecycle::VERSION_RESPECTED;
use crate::monitors::server::prelude::*;
use crate::peer::declared;

/// Each capability of a client's, and the rule that a server needs it.
const RESTRICTIONS: [(Rule, &str); 7] = [
    (ROOTS_DECLARED, "roots"),
    (SAMPLING_DECLARED, "sampling"),
    (SAMPLING_WITH_TOOLS, "sampling.tools"),
    (SAMPLING_CONTEXT, "sampling.context"),
    (ELICITATION_DECLARED, "elicitation"),
    (ELICITATION_MODE, "elicitation.form"),
    (ELICITATION_MODE, "elicitation.url"),
];

fn allows(capabilities: &Value, capability: &str) -> bool {
    // A client that names no mode has forms.
    declared(capabilities, capability)
        || (capability == "elicitation.form" && !declared(capabilities, "elicitation.url"))
}

/// One request for sampling, elicitation or roots.
struct Ask<'a> {
    message: &'a Received,
    request: &'a Value,
    /// Our message that declared the client's capabilities, and those capabilities.
    declaration: &'a Call,
    capabilities: &'a Value,
}

impl Ask<'_> {
    fn needs(&self, trial: &Trial, capability: &str) {
        let Some(&restriction) = RESTRICTIONS.iter().find(|(_, name)| *name == capability) else { return };
        // A client that says its roots have changed has invited the question, whatever it declared.
        let invites = |call: &Call| call.method() == "notifications/roots/list_changed" && call.at < self.message.at;
        if capability == "roots" && !allows(self.capabilities, capability) && trial.calls().iter().any(invites) {
            return;
        }
        let expected = format!("no such request, since `{capability}` was not declared");
        trial.on_restricted(restriction, self.message, allows(self.capabilities, capability), &expected, || {
            (format!("a request for {}", brief(&self.request["method"])), vec![self.declaration.at, self.message.at])
        });
    }

    fn has_shape(&self, trial: &Trial, rule: Rule, method: &str) {
        let params = self.request.get("params");
        trial.on_shape([rule, VERSION_RESPECTED], &trial.events_around(self.message), |revision| {
            let asked = trial.shapes.request(revision, Role::Server, method, params);
            Some(
                asked
                    .or_else(|| trial.shapes.input_request(revision, method, params))?
                    .first()
                    .map(ToString::to_string),
            )
        });
    }
}

pub fn judge(trial: &Trial) {
    let asks = asks(trial);
    for ask in &asks {
        match ask.request["method"].as_str() {
            Some("sampling/createMessage") => judge_sampling(trial, ask),
            Some("elicitation/create") => judge_elicitation(trial, ask),
            Some("roots/list") => ask.needs(trial, "roots"),
            _ => {}
        }
    }
    for notice in trial.notifications("notifications/elicitation/complete") {
        let id = &notice.params()["elicitationId"];
        let in_errors = trial
            .conversation
            .received
            .iter()
            .flat_map(|message| items(&message.value["error"]["data"]["elicitations"]));
        // An id was given even where it is unclear which declaration the request came under.
        let requested = trial.notifications("elicitation/create").map(Received::params);
        let mut given = asks.iter().map(|ask| &ask.request["params"]).chain(requested).chain(in_errors);
        let known = given.any(|params| params["elicitationId"] == *id);
        trial.on_value(ELICITATION_COMPLETE, notice, id, known, "the id of an elicitation that this client was given");
    }
    judge_elicitation_ids(trial, &asks);
    judge_refusals(trial);
    note_restrictions(trial);
}

/// A detail of a capability is withheld only from a client that has the capability itself.
fn note_restrictions(trial: &Trial) {
    for call in trial.calls().iter().filter(|call| call.form == Form::Request) {
        let opening = || Some(&trial.opening(call.client, call.at)?.params()["capabilities"]);
        let Some(capabilities) = call.meta().get(META_CAPABILITIES).or_else(opening) else { continue };
        for restriction @ (_, capability) in RESTRICTIONS {
            let applies = capability.split_once('.').is_none_or(|(whole, _)| declared(capabilities, whole));
            if applies && !allows(capabilities, capability) {
                trial.restricted(restriction, call);
            }
        }
    }
}

/// An id that comes again with the same page may be the same elicitation, offered once more.
fn judge_elicitation_ids(trial: &Trial, asks: &[Ask]) {
    let mut first: BTreeMap<&str, &Ask> = BTreeMap::new();
    for ask in asks {
        let params = &ask.request["params"];
        let Some(id) = params["elicitationId"].as_str() else { continue };
        let earlier = *first.entry(id).or_insert(ask);
        if earlier.message.id() != ask.message.id() || earlier.message.client != ask.message.client {
            let finding = must_if_sure(false, earlier.request["params"]["url"] != params["url"]);
            trial.note(ELICITATION_ID_UNIQUE, finding, "a new id", || {
                (format!("{} again", brief(&params["elicitationId"])), vec![earlier.message.at, ask.message.at])
            });
        } else if first.len() > 1 {
            trial.held(ELICITATION_ID_UNIQUE);
        }
    }
}

fn asks<'a>(trial: &Trial<'a>) -> Vec<Ask<'a>> {
    let mut asks = Vec::new();
    // A second `initialize` leaves it open which declaration counts.
    let reopened = trial.calls().iter().any(|call| trial.flaws(call).contains(&Flaw::SecondInitialize));
    for message in trial.conversation.received.iter().filter(|message| message.is_request()) {
        if let Some(declaration) = trial.opening(message.client, message.at).filter(|_| !reopened) {
            asks.push(Ask {
                message,
                request: &message.value,
                declaration,
                capabilities: &declaration.params()["capabilities"],
            });
        }
    }
    for (declaration, message, result) in trial.results().filter(|(.., result)| !trial.is_complete(result)) {
        let requests = result["inputRequests"].as_object().into_iter().flat_map(|requests| requests.values());
        asks.extend(requests.map(|request| Ask {
            message,
            request,
            declaration,
            capabilities: &declaration.meta()[META_CAPABILITIES],
        }));
    }
    asks
}

fn blocks(message: &Value) -> &[Value] {
    if message["content"].is_array() { items(&message["content"]) } else { std::slice::from_ref(&message["content"]) }
}

fn judge_sampling(trial: &Trial, ask: &Ask) {
    let params = &ask.request["params"];
    ask.needs(trial, "sampling");
    ask.has_shape(trial, SAMPLING_SHAPE, "sampling/createMessage");
    if !declared(ask.capabilities, "sampling") {
        return;
    }
    if !params["tools"].is_null() || !params["toolChoice"].is_null() {
        ask.needs(trial, "sampling.tools");
    }
    if params["includeContext"].as_str().is_some_and(|scope| scope != "none") {
        ask.needs(trial, "sampling.context");
    }
    let messages = items(&params["messages"]);
    for (index, message) in messages.iter().enumerate() {
        let results = blocks(message).iter().filter(|block| block["type"] == "tool_result").count();
        if results > 0 {
            trial.on_value(
                SAMPLING_RESULTS_ALONE,
                ask.message,
                message,
                results == blocks(message).len(),
                "tool results alone",
            );
        }
        for used in blocks(message).iter().filter(|block| block["type"] == "tool_use") {
            let answered = messages
                .get(index + 1)
                .is_some_and(|next| blocks(next).iter().any(|block| block["toolUseId"] == used["id"]));
            trial.on_value(SAMPLING_RESULTS_MATCH, ask.message, used, answered, "a result for it in the next message");
        }
    }
}

fn judge_elicitation(trial: &Trial, ask: &Ask) {
    let params = &ask.request["params"];
    ask.needs(trial, "elicitation");
    ask.has_shape(trial, ELICITATION_SHAPE, "elicitation/create");
    if declared(ask.capabilities, "elicitation") {
        ask.needs(trial, if params["mode"] == "url" { "elicitation.url" } else { "elicitation.form" });
    }
    if let Some(address) = params["url"].as_str().filter(|_| params["mode"] == "url") {
        trial.on_value(
            ELICITATION_VALID_URL,
            ask.message,
            &params["url"],
            url::Url::parse(address).is_ok(),
            "an absolute URL",
        );
    }
    for (name, field) in params["requestedSchema"]["properties"].as_object().into_iter().flatten() {
        let letters = name.to_lowercase().replace(['_', '-', ' '], "");
        let secrets = [
            "password",
            "passphrase",
            "apikey",
            "accesstoken",
            "secretkey",
            "privatekey",
            "cardnumber",
            "creditcard",
            "cvv",
        ];
        let secret = field["type"] == "string" && secrets.iter().any(|secret| letters.ends_with(secret));
        trial.on_value(ELICITATION_NO_SECRETS, ask.message, &name.as_str().into(), !secret, "no field for a secret");
    }
}

fn judge_refusals(trial: &Trial) {
    let refuses = |answer: &Value| answer["action"] == "decline" || answer["action"] == "cancel";
    for refusal in trial.calls() {
        let elicited = || {
            trial
                .notifications("elicitation/create")
                .any(|request| request.at < refusal.at && request.id() == refusal.id())
        };
        let call = match refusal.params()["inputResponses"].as_object() {
            Some(answers) if answers.values().any(refuses) => Some(refusal),
            _ if refusal.form == Form::Response
                && (refuses(&refusal.value["result"]) || refusal.value.get("error").is_some())
                && elicited() =>
            {
                let open =
                    |call: &&Call| trial.conversation.response(call).is_none_or(|response| response.at > refusal.at);
                trial.calls()[..refusal.index].iter().rfind(|call| call.method() == "tools/call").filter(open)
            }
            _ => None,
        };
        if let Some(call) = call.filter(|call| trial.reply(call).is_telling()) {
            trial.note(REFUSAL_HANDLED, must(trial.reply(call).is_response()), "a result or an error", || {
                (trial.describe(call), [trial.events_of(call), vec![refusal.at]].concat())
            });
        }
    }
}
