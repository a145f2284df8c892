//! Judges what comes of calling a server's tools: refusals, timeliness and structured content.

use crate::catalogue::server::tools::*;
use crate::monitors::server::prelude::*;
use crate::schema;

pub fn judge(traffic: &ServerTraffic) {
    judge_refusals(traffic);
    judge_plain_calls(traffic);
    for (call, response, result) in traffic.results_of("tools/call") {
        match result["isError"] == true {
            true => judge_error_structure(traffic, call, response, result),
            false => judge_structure(traffic, call, response, result),
        }
    }
}

/// `tools.call.unknown-refused`: A call to a tool that does not exist does not look like a success.
/// `tools.call.unknown-is-protocol-error`: An unknown tool is reported as a JSON-RPC error, not as a tool that ran and
/// failed.
/// `tools.arguments.validated`: A call whose arguments break the tool's `inputSchema` does not succeed.
fn judge_refusals(traffic: &ServerTraffic) {
    let calls_tool = |(call, _): &(&Call, Reply)| call.method() == "tools/call";
    for (call, reply) in traffic.flawed(Flaw::Absent).filter(calls_tool).filter(|(_, reply)| reply.is_response()) {
        traffic.on_reply(UNKNOWN_REFUSED, call, !traffic.succeeded(reply), "the error -32602");
        if !traffic.succeeded(reply) {
            traffic.on_reply(UNKNOWN_IS_ERROR, call, reply.is_refusal(), "the error -32602");
        }
    }
    for (call, reply) in traffic.flawed(Flaw::Arguments).filter(calls_tool).filter(|(_, reply)| reply.is_response()) {
        traffic.on_reply(ARGUMENTS_VALIDATED, call, !traffic.succeeded(reply), "an error, or a result with isError");
    }
}

/// `tools.call.in-time`: A tool answers, or reports progress, before the client's timeout.
fn judge_plain_calls(traffic: &ServerTraffic) {
    for call in traffic.calls().iter().filter(|it| it.method() == "tools/call" && traffic.is_plain(it) && !it.crowded) {
        let reply = traffic.reply(call);
        if reply.is_telling() && (reply != Reply::Silence || !traffic.has_lost_stream(call)) {
            let token = &call.meta()["progressToken"];
            let has_token = |note: &Received| note.params()["progressToken"] == *token;
            let reported = || !token.is_null() && traffic.notifications("notifications/progress").any(has_token);
            // A refusal is always quick.
            if reply == Reply::Silence || traffic.succeeded(reply) {
                traffic.on_reply(CALL_IN_TIME, call, reply != Reply::Silence || reported(), "a response, or progress");
            }
        }
        if reply.is_response() {
            judge_variant(traffic, call, reply);
        }
    }
}

/// `tools.arguments.optional`: A tool that accepts empty arguments also accepts a call with no `arguments`.
/// `tools.arguments.strings-kept`: A string argument stays a string, though its text looks like JSON.
/// Compares a call whose arguments are legal but unusual with an ordinary one that succeeded.
fn judge_variant(traffic: &ServerTraffic, call: &Call, reply: Reply) {
    let params = call.params();
    let succeeded_with = |like: &dyn Fn(&Value) -> bool| {
        let mut earlier = traffic.calls()[..call.index].iter().filter(|other| other.params()["name"] == params["name"]);
        earlier.any(|other| {
            other.method() == "tools/call"
                && traffic.succeeded(traffic.reply(other))
                && like(&other.params()["arguments"])
        })
    };
    let Some(arguments) = params["arguments"].as_object() else {
        if succeeded_with(&|arguments| arguments.as_object().is_some_and(serde_json::Map::is_empty)) {
            let expected = "the same result as with empty arguments";
            traffic.on_reply(ARGUMENTS_OPTIONAL, call, traffic.succeeded(reply), expected);
        }
        return;
    };
    let looks_like_json =
        |value: &Value| value.as_str().is_some_and(|text| text.starts_with(['[', '{']) || text == "null");
    let Some((key, _)) = arguments.iter().find(|(_, value)| looks_like_json(value)) else { return };
    if succeeded_with(&|other| other[key].is_string() && !looks_like_json(&other[key])) {
        // A tool may refuse the text for what it says. Only a complaint about its type shows that it was parsed.
        let said = traffic.response(call).map(|it| it.value.to_string().to_lowercase()).unwrap_or_default();
        let about_type =
            ["valid string", "expected string", "be a string", "not a string", "type 'string'", "string_type"];
        let parsed = !traffic.succeeded(reply) && about_type.iter().any(|words| said.contains(words));
        if parsed || traffic.succeeded(reply) {
            traffic.on_reply(ARGUMENTS_STRINGS, call, !parsed, "the text is taken as a string");
        }
    }
}

/// `tools.structured.also-text`: A result with `structuredContent` also has a text block, for clients that read only
/// `content`.
/// `tools.structured.present`: A tool that has an `outputSchema` returns `structuredContent` when it succeeds.
/// `tools.structured.conforms`: `structuredContent` conforms to the tool's `outputSchema`.
fn judge_structure(traffic: &ServerTraffic, call: &Call, response: &Received, result: &Value) {
    let structured = result.get("structuredContent");
    if structured.is_some_and(|structured| !structured.is_null()) && result["content"].is_array() {
        let has_text = items(&result["content"]).iter().any(|block| block["type"] == "text");
        traffic.on_value(STRUCTURED_TEXT, response, &result["content"], has_text, "a text block");
    }
    let Some(tool) = traffic.peer.tool(&call.params()["name"]).filter(|tool| tool["outputSchema"].is_object()) else {
        return;
    };
    let missing = structured.is_none().then(|| "a result without `structuredContent`".to_owned());
    traffic.on_message(STRUCTURED_PRESENT, response, missing, "`structuredContent`");
    match structured.map(|structured| schema::misfit(&tool["outputSchema"], structured)) {
        Some(Some(misfit)) => {
            traffic.on_message(STRUCTURED_CONFORMS, response, misfit, "a value that fits the tool's outputSchema")
        }
        Some(None) => drop(traffic.findings().limits.insert(format!(
            "results of the tool {} were not held to its outputSchema, which is too large or which we cannot apply",
            brief(&tool["name"])
        ))),
        None => {}
    }
}

/// `tools.structured.conforms`: `structuredContent` conforms to the tool's `outputSchema`.
/// The specification does not say whether the schema binds an error, and some clients apply it all the same.
fn judge_error_structure(traffic: &ServerTraffic, call: &Call, response: &Received, result: &Value) {
    let schema =
        traffic.peer.tool(&call.params()["name"]).map(|tool| &tool["outputSchema"]).filter(|it| it.is_object());
    let structured = result.get("structuredContent").filter(|structured| !structured.is_null());
    if let Some(misfit) = schema.zip(structured).and_then(|(schema, value)| schema::misfit(schema, value)?) {
        let advice = "Leave `structuredContent` out of an error: a client that validates it hides the real error.";
        traffic.advising(Some(advice), || {
            traffic.note_content(STRUCTURED_CONFORMS, Finding::Doubt, "no structuredContent, or one that fits", || {
                (format!("in a result with isError, {misfit}"), traffic.events_around(response))
            });
        });
    }
}
