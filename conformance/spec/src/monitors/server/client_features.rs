//! Judges a server's requests for sampling, elicitation and roots, whether sent as such or inside a result.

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

/// How the names of fields end that ask for a secret.
const SECRET_NAMES: [&str; 9] =
    ["password", "passphrase", "apikey", "accesstoken", "secretkey", "privatekey", "cardnumber", "creditcard", "cvv"];

fn allows(capabilities: &Value, capability: &str) -> bool {
    // A client that names no mode has forms.
    declared(capabilities, capability)
        || (capability == "elicitation.form" && !declared(capabilities, "elicitation.url"))
}

/// One request for sampling, elicitation or roots.
struct InputRequest<'a> {
    message: &'a Received,
    request: &'a Value,
    /// Our message that declared the client's capabilities, and those capabilities.
    declaration: &'a Call,
    capabilities: &'a Value,
}

impl InputRequest<'_> {
    /// `{roots,sampling,elicitation}.*only-if-declared`: The server asks only for what the client declared.
    fn needs(&self, traffic: &ServerTraffic, capability: &str) {
        let Some(&restriction) = RESTRICTIONS.iter().find(|(_, name)| *name == capability) else { return };
        // A client that says its roots have changed has invited the question, whatever it declared.
        let invites = |call: &Call| call.method() == "notifications/roots/list_changed" && call.at < self.message.at;
        if capability == "roots" && !allows(self.capabilities, capability) && traffic.calls().iter().any(invites) {
            return;
        }
        let expected = format!("no such request, since `{capability}` was not declared");
        traffic.on_restricted(restriction, self.message, allows(self.capabilities, capability), &expected, || {
            (format!("a request for {}", brief(&self.request["method"])), vec![self.declaration.at, self.message.at])
        });
    }

    /// `lifecycle.version.respected`: The server uses nothing, such as a method or a kind of content, that only a later
    /// revision than the agreed one allows.
    fn has_shape(&self, traffic: &ServerTraffic, rule: Rule, method: &str) {
        let params = self.request.get("params");
        traffic.on_shape([rule, VERSION_RESPECTED], &traffic.events_around(self.message), |revision| {
            let asked = traffic.shapes.request(revision, Role::Server, method, params);
            let mismatches = asked.or_else(|| traffic.shapes.input_request(revision, method, params))?;
            Some(mismatches.first().map(ToString::to_string))
        });
    }
}

/// `elicitation.complete.known-id`: A notice that an elicitation is complete names one that this client was given.
pub fn judge(traffic: &ServerTraffic) {
    let inputs = input_requests(traffic);
    for input in &inputs {
        match input.request["method"].as_str() {
            Some("sampling/createMessage") => judge_sampling(traffic, input),
            Some("elicitation/create") => judge_elicitation(traffic, input),
            Some("roots/list") => input.needs(traffic, "roots"),
            _ => {}
        }
    }
    for notice in traffic.notifications("notifications/elicitation/complete") {
        let id = &notice.params()["elicitationId"];
        let in_errors =
            traffic.received().iter().flat_map(|message| items(&message.value["error"]["data"]["elicitations"]));
        // An id was given even where it is unclear which declaration the request came under.
        let requested = traffic.notifications("elicitation/create").map(Received::params);
        let mut given = inputs.iter().map(|input| &input.request["params"]).chain(requested).chain(in_errors);
        let known = given.any(|params| params["elicitationId"] == *id);
        let expected = "the id of an elicitation that this client was given";
        traffic.on_value(ELICITATION_COMPLETE, notice, id, known, expected);
    }
    judge_elicitation_ids(traffic, &inputs);
    judge_refusals(traffic);
    note_restrictions(traffic);
}

/// Notes each request that was served while a capability was withheld, without which those rules cannot hold.
/// A detail of a capability is withheld only from a client that has the capability itself.
fn note_restrictions(traffic: &ServerTraffic) {
    for call in traffic.calls().iter().filter(|call| call.form == Form::Request) {
        let opening = || Some(&traffic.opening(call.client, call.at)?.params()["capabilities"]);
        let Some(capabilities) = call.meta().get(META_CAPABILITIES).or_else(opening) else { continue };
        for restriction @ (_, capability) in RESTRICTIONS {
            let applies = capability.split_once('.').is_none_or(|(whole, _)| declared(capabilities, whole));
            if applies && !allows(capabilities, capability) {
                traffic.restricted(restriction, call);
            }
        }
    }
}

/// `elicitation.id.unique`: No two elicitations of a server have the same `elicitationId`, though one may be offered
/// twice.
/// An id that comes again with the same page may be the same elicitation, offered once more.
fn judge_elicitation_ids(traffic: &ServerTraffic, inputs: &[InputRequest]) {
    let mut first: BTreeMap<&str, &InputRequest> = BTreeMap::new();
    for input in inputs {
        let params = &input.request["params"];
        let Some(id) = params["elicitationId"].as_str() else { continue };
        let earlier = *first.entry(id).or_insert(input);
        if earlier.message.id() != input.message.id() || earlier.message.client != input.message.client {
            let finding = must_if_sure(false, earlier.request["params"]["url"] != params["url"]);
            traffic.note(ELICITATION_ID_UNIQUE, finding, "a new id", || {
                (format!("{} again", brief(&params["elicitationId"])), vec![earlier.message.at, input.message.at])
            });
        } else if first.len() > 1 {
            traffic.held(ELICITATION_ID_UNIQUE);
        }
    }
}

fn input_requests<'a>(traffic: &ServerTraffic<'a>) -> Vec<InputRequest<'a>> {
    let mut inputs = Vec::new();
    // A second `initialize` leaves it open which declaration counts.
    let reopened = traffic.calls().iter().any(|call| traffic.flaws(call).contains(&Flaw::SecondInitialize));
    for message in traffic.received().iter().filter(|message| message.is_request()) {
        if let Some(declaration) = traffic.opening(message.client, message.at).filter(|_| !reopened) {
            let capabilities = &declaration.params()["capabilities"];
            inputs.push(InputRequest { message, request: &message.value, declaration, capabilities });
        }
    }
    for (declaration, message, result) in traffic.results().filter(|(.., result)| !traffic.is_complete(result)) {
        let requests = result["inputRequests"].as_object().into_iter().flat_map(|requests| requests.values());
        let capabilities = &declaration.meta()[META_CAPABILITIES];
        inputs.extend(requests.map(|request| InputRequest { message, request, declaration, capabilities }));
    }
    inputs
}

fn blocks(message: &Value) -> &[Value] {
    if message["content"].is_array() { items(&message["content"]) } else { std::slice::from_ref(&message["content"]) }
}

/// `sampling.request.shape`: A sampling request has the shape that the schema gives.
/// `sampling.tool-results.alone`: A sampling message that holds tool results holds nothing else.
/// `sampling.tool-results.matched`: Each tool use in a sampling request is answered by a tool result in the very next
/// message.
fn judge_sampling(traffic: &ServerTraffic, input: &InputRequest) {
    let params = &input.request["params"];
    input.needs(traffic, "sampling");
    input.has_shape(traffic, SAMPLING_SHAPE, "sampling/createMessage");
    if !declared(input.capabilities, "sampling") {
        return;
    }
    if !params["tools"].is_null() || !params["toolChoice"].is_null() {
        input.needs(traffic, "sampling.tools");
    }
    if params["includeContext"].as_str().is_some_and(|scope| scope != "none") {
        input.needs(traffic, "sampling.context");
    }
    let messages = items(&params["messages"]);
    for (index, message) in messages.iter().enumerate() {
        let results = blocks(message).iter().filter(|block| block["type"] == "tool_result").count();
        if results > 0 {
            let expected = "tool results alone";
            let ok = results == blocks(message).len();
            traffic.on_value(SAMPLING_RESULTS_ALONE, input.message, message, ok, expected);
        }
        for used in blocks(message).iter().filter(|block| block["type"] == "tool_use") {
            let answered = messages
                .get(index + 1)
                .is_some_and(|next| blocks(next).iter().any(|block| block["toolUseId"] == used["id"]));
            let expected = "a result for it in the next message";
            traffic.on_value(SAMPLING_RESULTS_MATCH, input.message, used, answered, expected);
        }
    }
}

/// `elicitation.request.shape`: An elicitation request has the shape that the schema gives; its form is flat.
/// `elicitation.url.valid`: Elicitation by URL gives a valid, absolute URL.
/// `elicitation.form.no-secrets`: A form asks for no password, key or payment card, as far as the names of its fields
/// show.
fn judge_elicitation(traffic: &ServerTraffic, input: &InputRequest) {
    let params = &input.request["params"];
    input.needs(traffic, "elicitation");
    input.has_shape(traffic, ELICITATION_SHAPE, "elicitation/create");
    if declared(input.capabilities, "elicitation") {
        input.needs(traffic, if params["mode"] == "url" { "elicitation.url" } else { "elicitation.form" });
    }
    if let Some(address) = params["url"].as_str().filter(|_| params["mode"] == "url") {
        let expected = "an absolute URL";
        let ok = url::Url::parse(address).is_ok();
        traffic.on_value(ELICITATION_VALID_URL, input.message, &params["url"], ok, expected);
    }
    for (name, field) in params["requestedSchema"]["properties"].as_object().into_iter().flatten() {
        let letters = name.to_lowercase().replace(['_', '-', ' '], "");

        let secret = field["type"] == "string" && SECRET_NAMES.iter().any(|secret| letters.ends_with(secret));
        let expected = "no field for a secret";
        traffic.on_value(ELICITATION_NO_SECRETS, input.message, &name.as_str().into(), !secret, expected);
    }
}

/// `elicitation.refusal-handled`: A call is still answered when the user declines its elicitation, or the client fails
/// to show it.
fn judge_refusals(traffic: &ServerTraffic) {
    let refuses = |answer: &Value| answer["action"] == "decline" || answer["action"] == "cancel";
    for refusal in traffic.calls() {
        let is_refused = |request: &Received| request.at < refusal.at && request.id() == refusal.id();
        let elicited = || traffic.notifications("elicitation/create").any(is_refused);
        let call = match refusal.params()["inputResponses"].as_object() {
            Some(answers) if answers.values().any(refuses) => Some(refusal),
            _ if refusal.form == Form::Response
                && (refuses(&refusal.value["result"]) || refusal.value.get("error").is_some())
                && elicited() =>
            {
                let open = |call: &&Call| traffic.response(call).is_none_or(|response| response.at > refusal.at);
                traffic.calls()[..refusal.index].iter().rfind(|call| call.method() == "tools/call").filter(open)
            }
            _ => None,
        };
        if let Some(call) = call.filter(|call| traffic.reply(call).is_telling()) {
            traffic.note(REFUSAL_HANDLED, must(traffic.reply(call).is_response()), "a result or an error", || {
                (traffic.describe(call), [traffic.events_of(call), vec![refusal.at]].concat())
            });
        }
    }
}
