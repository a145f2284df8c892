//! Judges how a client answers requests for roots, sampling and elicitation, in either era.

use std::collections::BTreeSet;

use crate::catalogue::client::features::*;
use crate::catalogue::client::lifecycle::HONOURED;
use crate::echo::Slot;
use crate::monitors::client::patterns::round_trips::with_retries;
use crate::monitors::client::prelude::*;
use crate::schema;

/// How long a client has to announce a change.
const NOTICE_MS: u64 = 500;

/// Each method, its capability, and the rules on declaring it and on its result.
const FEATURES: [(&str, &str, Rule, Rule); 3] = [
    ("roots/list", "roots", ROOTS_DECLARED, ROOTS_RESULT),
    ("sampling/createMessage", "sampling", SAMPLING_DECLARED, SAMPLING_RESULT),
    ("elicitation/create", "elicitation", ELICITATION_DECLARED, ELICITATION_RESULT),
];

/// Something that we asked of the client, and what it said.
pub struct Served<'a> {
    pub request: &'a Value,
    pub outcome: Result<&'a Value, &'a Value>,
    events: [usize; 2],
}

/// Hands each answer to a request for roots, sampling or elicitation to the rules that bind it.
pub fn judge(traffic: &ClientTraffic) {
    if FEATURES.iter().any(|(_, capability, ..)| traffic.peer.declares(capability)) {
        traffic.claim("roots, sampling or elicitation");
    }
    let served = served(traffic);
    let all = &served;
    for served in all {
        let row = FEATURES.iter().find(|row| served.request["method"] == row.0);
        let Some(&(method, capability, declared, shape)) = row else { continue };
        let retry = traffic.messages.iter().copied().find(|message| message.at == served.events[1]);
        if !traffic.is_declared(served.request, retry) {
            judge_undeclared(traffic, served, declared);
        } else if !judge_details(traffic, served, all) {
            traffic.held(declared);
            match served.outcome {
                Ok(result) => judge_result(traffic, served, method, shape, result),
                Err(error) => judge_refusal(traffic, served, capability, error),
            }
        }
    }
    judge_unanswered(traffic);
    judge_modes(traffic, all);
    judge_root_changes(traffic, all);
}

pub fn served<'a>(traffic: &ClientTraffic<'a>) -> Vec<Served<'a>> {
    let mut served = Vec::new();
    for call in traffic.our_requests().filter(|_| !traffic.peer.stateless()) {
        served.extend(traffic.responses(call).next().map(|response| Served {
            request: &call.value,
            outcome: response.value.get("result").ok_or(&response.value["error"]),
            events: [call.at, response.at],
        }));
    }
    for (asked, retry) in with_retries(traffic) {
        let (Some(inputs), Some(answer)) = (asked.result()["inputRequests"].as_object(), asked.answer) else {
            continue;
        };
        let Some(retry) = retry.map(|retry| retry.request) else { continue };
        served.extend(inputs.iter().filter_map(|(key, request)| {
            let result = retry.params()["inputResponses"].get(key)?;
            Some(Served { request, outcome: Ok(result), events: [answer.at, retry.at] })
        }));
    }
    served
}

/// `client.{roots,sampling,elicitation}.declared`: A client that serves one of these has declared it.
fn judge_undeclared(traffic: &ClientTraffic, served: &Served, rule: Rule) {
    let Ok(result) = served.outcome else { return traffic.held(rule) };
    // An empty list or a refusal in the form of a result gives nothing away.
    let gives = match served.request["method"].as_str() {
        Some("roots/list") => !items(&result["roots"]).is_empty(),
        Some("elicitation/create") => result["action"] == "accept",
        _ => result.get("model").is_some(),
    };
    let expected = "no answer in substance, since the capability was not declared";
    traffic.show(rule, must_if_sure(false, gives), expected, &brief(result), &served.events);
}

/// `client.{roots,sampling,elicitation}.declared`, in a round trip.
/// Without a handshake a client refuses by not answering. That shows something only if it does follow round trips.
fn judge_unanswered(traffic: &ClientTraffic) {
    let retries = |method: &str| traffic.peer.routine.echoes.contains(&Slot::State.value(method));
    for (asked, retry) in with_retries(traffic).into_iter().filter(|(asked, _)| retries(asked.method())) {
        for (key, input) in asked.result()["inputRequests"].as_object().into_iter().flatten() {
            let answered = retry.is_some_and(|retry| retry.request.params()["inputResponses"].get(key).is_some());
            let row = FEATURES.iter().find(|row| input["method"] == row.0 && !traffic.peer.declares(row.1));
            if let Some(&(_, _, rule, _)) = row.filter(|_| !answered && traffic.ran_to_end()) {
                traffic.show(rule, Finding::Held, "", "", &asked.events());
            }
        }
    }
}

/// `client.elicitation.modes`: A client that elicits supports at least one mode, and takes a request without a mode for
/// a form.
/// A request that names no mode is for a form, so it fares as one that says so.
fn judge_modes(traffic: &ClientTraffic, all: &[Served]) {
    let in_mode = |mode: Value| {
        let is_it =
            move |it: &&Served| it.request["method"] == "elicitation/create" && it.request["params"]["mode"] == mode;
        all.iter().filter(is_it)
    };
    let declared = &traffic.peer.capabilities["elicitation"];
    let names_a_mode = ["form", "url"].iter().any(|mode| crate::peer::declared(declared, mode));
    if let Some(served) = in_mode("url".into()).find(|it| it.outcome.is_ok() && !takes_forms(traffic) && names_a_mode) {
        traffic.show(ELICITATION_MODES, Finding::Held, "", "", &served.events);
    }
    let is_invalid = |served: &Served| served.outcome.is_err_and(|error| error["code"] == INVALID_PARAMS);
    let named = in_mode("form".into()).find(|served| served.outcome.is_ok());
    for unnamed in in_mode(Value::Null).filter(|_| takes_forms(traffic)) {
        let (Ok(said) | Err(said)) = unnamed.outcome;
        match named {
            _ if unnamed.outcome.is_ok() => traffic.show(ELICITATION_MODES, Finding::Held, "", "", &unnamed.events),
            Some(named) => {
                let (expected, events) = ("a result, as for the same form with a mode", [named.events, unnamed.events]);
                let finding = must_if_sure(false, is_invalid(unnamed));
                traffic.show(ELICITATION_MODES, finding, expected, &brief(said), &events.concat());
            }
            None => {}
        }
    }
}

fn takes_forms(traffic: &ClientTraffic) -> bool {
    let declares = |path| traffic.peer.declares(path);
    declares("elicitation.form") || (declares("elicitation") && !declares("elicitation.url"))
}

/// `client.roots.changed`: A client that declared `listChanged` announces each change of its roots.
/// Two lists that differ show a change, which a client that declared `listChanged` announces.
fn judge_root_changes(traffic: &ClientTraffic, all: &[Served]) {
    let lists = all.iter().filter(|served| served.request["method"] == "roots/list").filter_map(|served| {
        let uris = served.outcome.ok()?["roots"].as_array()?.iter().filter_map(|root| root["uri"].as_str());
        Some((uris.collect::<BTreeSet<_>>(), served.events))
    });
    let lists: Vec<_> = lists.filter(|_| traffic.peer.declares("roots.listChanged")).collect();
    let Some([(_, before), (_, after)]) = lists.windows(2).find(|pair| pair[0].0 != pair[1].0) else { return };
    let notice =
        traffic.messages.iter().find(|it| it.at > before[0] && it.method() == "notifications/roots/list_changed");
    // One that left at once may have had the notification still to send.
    let stayed = traffic.end().is_some_and(|end| traffic.ms(end) >= traffic.ms(after[1]) + NOTICE_MS);
    if notice.is_some() || stayed {
        let events: Vec<usize> = [before[1], after[1]].into_iter().chain(notice.map(|it| it.at)).collect();
        let (expected, observed) = ("notifications/roots/list_changed", "two lists that differ, and no notification");
        traffic.show(ROOTS_CHANGED, must(notice.is_some()), expected, observed, &events);
    }
}

/// `client.sampling.tool-choice`: The model uses no tool under `none`, and at least one under `required`.
fn judge_tool_choice(traffic: &ClientTraffic, served: &Served, result: &Value) {
    let mut blocks = items(&result["content"]).iter().chain([&result["content"]]);
    let uses_tool = blocks.any(|block| block["type"] == "tool_use");
    let (finding, expected) = match served.request["params"]["toolChoice"]["mode"].as_str() {
        Some("none") => (must(!uses_tool), "no use of a tool, since the mode was `none`"),
        // A model that was stopped has not completed.
        Some("required") if uses_tool || result["stopReason"].as_str().is_none_or(|reason| reason == "endTurn") => {
            (must(uses_tool), "the use of a tool, since the mode was `required`")
        }
        _ => return,
    };
    traffic.show(TOOL_CHOICE, finding, expected, &brief(&result["content"]), &served.events);
}

/// `client.sampling.tools-undeclared`: A client that has not declared `sampling.tools` refuses a request that has
/// tools.
/// `client.elicitation.undeclared-mode`: An elicitation in a mode that the client did not declare gets the error
/// -32602.
/// Judges a request for a part of a capability that was not declared, and says whether it was one.
fn judge_details(traffic: &ClientTraffic, served: &Served, all: &[Served]) -> bool {
    let params = &served.request["params"];
    let (Ok(said) | Err(said)) = served.outcome;
    // A client that refuses every request of the method shows nothing by refusing this one.
    let has_control =
        all.iter().any(|other| other.request["method"] == served.request["method"] && other.outcome.is_ok());
    let show = |rule, is_right: bool, expected| {
        if has_control || !is_right {
            traffic.show(rule, must(is_right), expected, &brief(said), &served.events);
        }
    };
    if params.get("tools").is_some() {
        if traffic.peer.declares("sampling.tools") {
            traffic.moot(SAMPLING_TOOLS_REFUSED);
            return false;
        }
        show(SAMPLING_TOOLS_REFUSED, served.outcome.is_err(), "an error");
        return true;
    }
    if served.request["method"] != "elicitation/create" {
        return false;
    }
    let (form, url) = (traffic.peer.declares("elicitation.form"), traffic.peer.declares("elicitation.url"));
    if form && url {
        traffic.moot(ELICITATION_MODE);
    }
    let undeclared = if params["mode"] == "url" { !url } else { url && !form };
    if undeclared {
        show(ELICITATION_MODE, served.outcome.is_err_and(|error| error["code"] == INVALID_PARAMS), "the error -32602");
    }
    undeclared
}

/// `client.capabilities.honoured`: The client serves what it declared.
/// A user may refuse to sample or to answer, so there only an error that denies the feature counts.
fn judge_refusal(traffic: &ClientTraffic, served: &Served, capability: &str, error: &Value) {
    let words = error["message"].as_str().unwrap_or_default().to_lowercase();
    let denies =
        error["code"] == METHOD_NOT_FOUND || ["not supported", "unsupported"].iter().any(|it| words.contains(it));
    if denies || capability == "roots" {
        let expected = format!("a result, since `{capability}` was declared");
        traffic.show(HONOURED, Finding::Broke, &expected, &brief(error), &served.events);
    }
}

/// `client.capabilities.honoured`: The client serves what it declared.
/// `client.version.respected`: The client uses no method that belongs only to other revisions, and no content of a
/// later one.
/// `client.roots.file-uri`: Each root is a file:// URI.
/// `client.elicitation.content`: Accepted content fits the schema that was asked for.
/// `client.{roots,sampling,elicitation}.result`: The result has the shape that the schema gives.
fn judge_result(traffic: &ClientTraffic, served: &Served, method: &str, rule: Rule, result: &Value) {
    traffic.held(HONOURED);
    judge_tool_choice(traffic, served, result);
    let show = |rule, problem: Option<String>, expected| {
        traffic.show(rule, must(problem.is_none()), expected, &problem.unwrap_or_default(), &served.events);
    };
    traffic.on_shape([rule, crate::catalogue::client::lifecycle::RESPECTED], &served.events, |revision| {
        Some(traffic.shapes.result(revision, method, result)?.first().map(ToString::to_string))
    });
    for uri in items(&result["roots"]).iter().filter_map(|root| root["uri"].as_str()) {
        let fits = uri.get(..7).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file://"));
        show(ROOTS_FILE_URI, (!fits).then(|| brief(&uri.into())), "a file:// URI");
    }
    if let Some(form) = served.request["params"].get("requestedSchema").filter(|_| result["action"] == "accept") {
        let nothing = Value::Object(Default::default());
        if let Some(problem) = schema::misfit(form, result.get("content").unwrap_or(&nothing)) {
            show(ELICITATION_CONTENT, problem, "content that fits the requested schema");
        }
    }
}
