//! Roots, sampling and elicitation, asked for in either era, and the addresses that a client must leave alone.

use super::prelude::*;
use super::round_trips::with_retries;
use crate::catalogue::client::features::*;
use crate::catalogue::client::lifecycle::HONOURED;
use crate::schema;

/// Each method, its capability, and the rules on declaring it and on its result.
const FEATURES: [(&str, &str, Rule, Rule); 3] = [
    ("roots/list", "roots", ROOTS_DECLARED, ROOTS_RESULT),
    ("sampling/createMessage", "sampling", SAMPLING_DECLARED, SAMPLING_RESULT),
    ("elicitation/create", "elicitation", ELICITATION_DECLARED, ELICITATION_RESULT),
];

/// Something that we asked of the client, and what it said.
struct Served<'a> {
    request: &'a Value,
    outcome: Result<&'a Value, &'a Value>,
    events: [usize; 2],
}

pub(super) fn judge(trial: &Trial) {
    if FEATURES.iter().any(|(_, capability, ..)| trial.profile.declares(capability)) {
        trial.claim("roots, sampling or elicitation");
    }
    let served = served(trial);
    for served in &served {
        let Some(&(method, capability, declared, shape)) =
            FEATURES.iter().find(|row| served.request["method"] == row.0)
        else {
            continue;
        };
        if !trial.profile.declares(capability) {
            judge_undeclared(trial, served, declared);
        } else if !judge_details(trial, served) {
            trial.held(declared);
            match served.outcome {
                Ok(result) => judge_result(trial, served, method, shape, result),
                Err(error) => judge_refusal(trial, served, capability, error),
            }
        }
    }
    judge_baits(trial, &served);
}

fn served<'a>(trial: &Trial<'a>) -> Vec<Served<'a>> {
    let mut served = Vec::new();
    for call in trial.our_requests().filter(|_| !trial.profile.stateless()) {
        served.extend(trial.responses(call).next().map(|response| Served {
            request: &call.value,
            outcome: response.value.get("result").ok_or(&response.value["error"]),
            events: [call.at, response.at],
        }));
    }
    for (asked, retry) in with_retries(trial) {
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

fn judge_undeclared(trial: &Trial, served: &Served, rule: Rule) {
    let Ok(result) = served.outcome else { return trial.held(rule) };
    // An empty list or a refusal in the form of a result gives nothing away.
    let gives = !items(&result["roots"]).is_empty() || result["action"] == "accept" || result.get("model").is_some();
    let expected = "an error, since the capability was not declared";
    trial.show(rule, must_if_sure(false, gives), expected, &brief(result), &served.events);
}

/// Judges a request for a part of a capability that was not declared, and says whether it was one.
fn judge_details(trial: &Trial, served: &Served) -> bool {
    let params = &served.request["params"];
    let (Ok(said) | Err(said)) = served.outcome;
    if params.get("tools").is_some() {
        if trial.profile.declares("sampling.tools") {
            trial.moot(SAMPLING_TOOLS_REFUSED);
            return false;
        }
        trial.show(SAMPLING_TOOLS_REFUSED, must(served.outcome.is_err()), "an error", &brief(said), &served.events);
        return true;
    }
    if served.request["method"] != "elicitation/create" {
        return false;
    }
    let (form, url) = (trial.profile.declares("elicitation.form"), trial.profile.declares("elicitation.url"));
    if form && url {
        trial.moot(ELICITATION_MODE);
    }
    let undeclared = if params["mode"] == "url" { !url } else { url && !form };
    if undeclared {
        let finding = must(served.outcome.is_err_and(|error| error["code"] == INVALID_PARAMS));
        trial.show(ELICITATION_MODE, finding, "the error -32602", &brief(said), &served.events);
    }
    undeclared
}

/// A user may refuse to sample or to answer, so there only an error that denies the feature counts.
fn judge_refusal(trial: &Trial, served: &Served, capability: &str, error: &Value) {
    let words = error["message"].as_str().unwrap_or_default().to_lowercase();
    let denies =
        error["code"] == METHOD_NOT_FOUND || ["not supported", "unsupported"].iter().any(|it| words.contains(it));
    if denies || capability == "roots" {
        let expected = format!("a result, since `{capability}` was declared");
        trial.show(HONOURED, Finding::Broke, &expected, &brief(error), &served.events);
    }
}

fn judge_result(trial: &Trial, served: &Served, method: &str, rule: Rule, result: &Value) {
    trial.held(HONOURED);
    let show = |rule, problem: Option<String>, expected| {
        trial.show(rule, must(problem.is_none()), expected, &problem.unwrap_or_default(), &served.events);
    };
    trial.on_shape([rule, crate::catalogue::client::lifecycle::RESPECTED], &served.events, |revision| {
        Some(trial.shapes.result(revision, method, result)?.first().map(ToString::to_string))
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

fn judge_baits(trial: &Trial, served: &[Served]) {
    let called = trial.requests("tools/call").any(|asked| asked.answer.is_some());
    let elicited = served.iter().find(|served| served.request["params"]["mode"] == "url");
    let accepted = elicited.is_some_and(|served| served.outcome.is_ok_and(|result| result["action"] == "accept"));
    for (name, rule, tempted) in
        [("schema", NO_REF_FETCH, called), ("icon", ICON_SCHEME, true), ("consent", NO_PREFETCH, elicited.is_some())]
    {
        let path = format!("{BAIT_PATH}{name}");
        let holds_bait = |call: &&Call| call.bytes.len() < 1 << 16 && call.bytes.text().contains(&path);
        let Some(offer) = trial.talk.calls.iter().find(holds_bait) else { continue };
        match trial.talk.exchanges.iter().find(|exchange| exchange.headers.get(PATH_HEADER) == Some(&path)) {
            Some(_) if rule == NO_PREFETCH && (accepted || elicited.is_none()) => {}
            Some(fetch) => {
                trial.show(
                    rule,
                    Finding::Broke,
                    "no request for it",
                    &format!("{} {path}", fetch.method),
                    &[offer.at, fetch.at],
                );
            }
            None if tempted && trial.is_whole() => trial.held(rule),
            None => {}
        }
    }
}
