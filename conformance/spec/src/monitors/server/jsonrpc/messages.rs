//! Judges the form of every frame and message that a server sends.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalogue::server::jsonrpc::*;
use crate::catalogue::server::survival::BOUNDED_OUTPUT;
use crate::conversation::{Frame, Unreadable, is_id, is_integer};
use crate::monitors::meta_key::is_meta_key;
use crate::monitors::server::prelude::*;
use crate::monitors::trace_context;
use crate::transcript::EventKind;

/// `stdio.stdout.only-messages`: Nothing but MCP messages is written to standard output.
/// `jsonrpc.message.version`: Every message has "jsonrpc": "2.0".
/// `jsonrpc.response.result-or-error`: A response has a `result` or an `error`, and never both.
/// `jsonrpc.message.kind`: Every message is a request, a notification or a response.
/// `jsonrpc.message.params-object`: The `params` of a request or notification is an object, or is left out.
/// `jsonrpc.request.id`: The id of a request from the server is a string or an integer.
/// `jsonrpc.request.unique-id`: The server does not use a request id twice in a session.
pub fn judge(traffic: &ServerTraffic) {
    for frame in &traffic.conversation.frames {
        judge_frame(traffic, frame);
    }
    let mut request_ids = BTreeMap::new();
    for message in traffic.received() {
        let value = &message.value;
        let is_rpc = message.is_response() || !message.method().is_empty();
        if traffic.peer.transport == Transport::Stdio {
            let tries = is_rpc || value.get("jsonrpc").is_some();
            traffic.on_value(ONLY_MESSAGES, message, value, tries, "an MCP message");
            if !tries {
                continue;
            }
        }
        traffic.on_value(VERSION, message, &value["jsonrpc"], value["jsonrpc"] == "2.0", "\"2.0\"");
        if value.get("id").is_some() && value.get("method").is_none() {
            let members = ["result", "error"].iter().filter(|key| value.get(key).is_some()).count();
            let problem = (members != 1).then(|| if members == 0 { "neither" } else { "both" }.to_owned());
            traffic.on_message(RESULT_OR_ERROR, message, problem, "a result or an error");
        }
        traffic.on_value(KIND, message, value, is_rpc, "a request, a notification or a response");
        if message.is_response() {
            judge_response(traffic, message);
        } else if is_rpc {
            let params = value.get("params");
            let expected = "an object";
            traffic.on_value(PARAMS_OBJECT, message, message.params(), params.is_none_or(Value::is_object), expected);
        }
        if message.is_notification() {
            judge_notification(traffic, message);
        } else if message.is_request() {
            traffic.on_value(REQUEST_ID, message, message.id(), is_id(message.id()), "a string or an integer");
            let earlier: &mut BTreeSet<_> = request_ids.entry(message.client).or_default();
            let (is_first, fresh) = (earlier.is_empty(), earlier.insert(message.id().to_string()));
            if !is_first {
                traffic.on_value(REQUEST_ID_UNIQUE, message, message.id(), fresh, "an id that is new in this session");
            }
        }
        let owners = [message.params(), &value["result"]].into_iter().chain(parts_with_meta(&value["result"]));
        owners.filter_map(|owner| owner.get("_meta")).for_each(|meta| judge_meta(traffic, message, meta));
    }
    judge_limits(traffic);
}

/// The parts of a result to which the protocol gives a `_meta`. In a schema or a tool's data, that is any other name.
fn parts_with_meta(result: &Value) -> impl Iterator<Item = &Value> {
    let lists = ["tools", "resources", "resourceTemplates", "prompts", "content", "contents"];
    let blocks = items(&result["messages"]).iter().map(|message| &message["content"]);
    lists.into_iter().flat_map(|key| items(&result[key])).chain(blocks).flat_map(|part| [part, &part["resource"]])
}

/// `jsonrpc.message.meta-keys`: A `_meta` key is an optional dotted prefix and a slash, then a name, if any, with a
/// letter or digit at each end.
/// `jsonrpc.meta.trace-context`: `traceparent`, `tracestate` and `baggage` in `_meta` have the formats that the W3C
/// gives them.
fn judge_meta(traffic: &ServerTraffic, message: &Received, meta: &Value) {
    for key in meta.as_object().into_iter().flat_map(|meta| meta.keys()) {
        traffic.on_value(META_KEYS, message, &key.as_str().into(), is_meta_key(key), "a key such as com.example/name");
    }
    for (value, fits, format) in trace_context::values(meta) {
        traffic.on_value(META_TRACE, message, value, fits, format);
    }
}

/// `jsonrpc.message.utf8`: Every message is encoded in UTF-8.
/// `stdio.stdout.only-messages`: Nothing but MCP messages is written to standard output.
/// `jsonrpc.message.json`: A JSON body, and the data of a message event, is one well-formed JSON value.
/// `survives.bounded-output`: The server's messages stay within limits that a client can hold, in size, depth and
/// number.
/// `stdio.stdout.one-line`: A message is one line.
/// `jsonrpc.message.unique-keys`: No object repeats a key, since parsers disagree on which value counts.
/// `jsonrpc.batch.not-sent`: Messages are not wrapped in an array, since this revision has no batches.
fn judge_frame(traffic: &ServerTraffic, frame: &Frame) {
    let on_frame = |rule, finding, expected, observed: &dyn Fn() -> String| {
        traffic.note_content(rule, finding, expected, || (observed(), vec![frame.at]));
    };
    let utf8 = std::str::from_utf8(&frame.bytes);
    on_frame(UTF8, must(utf8.is_ok()), "UTF-8", &|| utf8.err().map(|error| error.to_string()).unwrap_or_default());
    match &frame.unreadable {
        Some(Unreadable::Malformed(_)) if frame.bytes.trim_ascii().is_empty() && frame.exchange.is_none() => {
            on_frame(ONLY_MESSAGES, Finding::Doubt, "an MCP message", &|| "an empty line".into());
        }
        Some(Unreadable::Malformed(why)) => {
            for rule in [JSON, ONLY_MESSAGES] {
                on_frame(rule, Finding::Broke, "a JSON-RPC message", &|| format!("text that is not JSON: {why}"));
            }
        }
        Some(Unreadable::Beyond(why)) => {
            on_frame(BOUNDED_OUTPUT, Finding::Broke, "JSON that common parsers read", &|| why.clone())
        }
        None => {
            traffic.held(JSON);
            on_frame(ONE_LINE, must(!frame.spans_lines), "one line", &|| "a message over several lines".into());
            let repeated = &frame.repeated_key;
            on_frame(UNIQUE_KEYS, must(repeated.is_none()), "each key once", &|| {
                format!("{} twice", repeated.as_deref().unwrap_or_default())
            });
            // A server that is sent a batch it need not take may still answer in kind.
            let mut inside = traffic.received().iter().filter(|message| message.at == frame.at);
            let asked_for = frame.is_batch
                && inside.any(|message| message.answers.is_some_and(|call| traffic.calls()[call].in_batch));
            on_frame(NO_BATCH, must(!frame.is_batch || asked_for), "a single message", &|| {
                "an array of messages".into()
            });
        }
    }
}

/// `jsonrpc.result.object`: A `result` is an object.
/// `jsonrpc.error.code`: An error has an integer `code`.
/// `jsonrpc.error.message`: An error has a string `message`.
/// `jsonrpc.error.data`: An error whose code MCP defines carries the `data` that goes with that code.
fn judge_response(traffic: &ServerTraffic, message: &Received) {
    let value = &message.value;
    let error = &value["error"];
    if let Some(result) = value.get("result").filter(|_| error.is_null()) {
        traffic.on_value(RESULT_OBJECT, message, result, result.is_object(), "an object");
        return;
    }
    traffic.on_value(ERROR_CODE, message, &error["code"], is_integer(&error["code"]), "an integer");
    traffic.on_value(ERROR_MESSAGE, message, &error["message"], error["message"].is_string(), "a string");
    let defined: &[i64] =
        if traffic.peer.stateless() { &[MISSING_CAPABILITY, UNSUPPORTED_VERSION] } else { &[URL_ELICITATION_REQUIRED] };
    if error["code"].as_i64().is_some_and(|code| defined.contains(&code)) {
        let mismatches = traffic.shapes.error(traffic.peer.revision, error);
        let problem = mismatches.iter().find(|mismatch| mismatch.path.starts_with("/data")).map(ToString::to_string);
        traffic.on_message(ERROR_DATA, message, problem, "the data that the schema gives");
    }
}

/// `jsonrpc.notification.no-id`: A notification has no `id`.
/// `jsonrpc.notification.shape`: A notification's parameters have the shape that the schema gives.
fn judge_notification(traffic: &ServerTraffic, message: &Received) {
    traffic.on_value(NOTIFICATION_NO_ID, message, message.id(), message.value.get("id").is_none(), "no id");
    if matches!(message.method(), "notifications/progress" | "notifications/message") {
        return;
    }
    if let Some(problem) = notification_problem(traffic, message) {
        traffic.on_message(NOTIFICATION_SHAPE, message, problem, "the shape that the schema gives");
    }
}

/// What is wrong with the parameters of a notification. The outer `None` means that the schema does not know it.
pub fn notification_problem(traffic: &ServerTraffic, message: &Received) -> Option<Option<String>> {
    let params = message.value.get("params").filter(|params| params.is_object());
    let mismatches = traffic.shapes.notification(traffic.peer.revision, Role::Server, message.method(), params)?;
    Some(mismatches.first().map(ToString::to_string))
}

/// `survives.bounded-output`: The server's messages stay within limits that a client can hold, in size, depth and
/// number.
fn judge_limits(traffic: &ServerTraffic) {
    for (at, event) in traffic.conversation.events.iter().enumerate() {
        if let EventKind::Overflow { limit } = &event.kind {
            traffic.note(BOUNDED_OUTPUT, Finding::Broke, "output that a client can hold", || (limit.clone(), vec![at]));
        }
    }
    if !traffic.received().is_empty() {
        traffic.held(BOUNDED_OUTPUT);
    }
}
