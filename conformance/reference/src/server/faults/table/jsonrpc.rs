//! Faults in the form of what the server sends, and in the ids on it.

use super::words::*;

faults! {
    "writes-latin-1": "Writes its list of resources in Latin-1"
        => Rewrites(Answer("resources/list"), Bytes(|bytes| {
            *bytes = String::from_utf8_lossy(bytes).chars().map(|letter| letter as u8).collect();
        }));
    "writes-nan": "Writes NaN in its list of prompts"
        => Rewrites(AnyResult("prompts/list"), Bytes(|bytes| add_member(bytes, r#""score":NaN"#)));
    "logs-to-stdout": "Writes a line of plain text before its list of prompts"
        => Rewrites(AnyResponse("prompts/list"), Before(|_, _| "Listing the prompts".into()));
    "pretty-prints": "Spreads its list of prompts over several lines"
        => Rewrites(AnyResponse("prompts/list"), Bytes(|bytes| {
            let message: Value = serde_json::from_slice(bytes).unwrap_or_default();
            *bytes = format!("{message:#}").into_bytes();
        }));
    "repeats-key": "Writes one key twice in its list of prompts"
        => Rewrites(AnyResult("prompts/list"), Bytes(|bytes| add_member(bytes, r#""note":1,"note":2"#)));
    "omits-jsonrpc": "Leaves the jsonrpc member out of its list of prompts"
        => Rewrites(AnyResponse("prompts/list"), Remove("/jsonrpc"));
    "sends-bare-object": "Sends an object with no method and no id before its list of prompts"
        => Rewrites(AnyResponse("prompts/list"), Before(|_, _| json!({"jsonrpc": "2.0", "status": "busy"})));
    "wraps-in-array": "Sends its list of prompts as a batch of one"
        => Rewrites(AnyResponse("prompts/list"), Bytes(|bytes| *bytes = [b"[", &bytes[..], b"]"].concat()));
    "sends-array-params": "Gives its log messages an array for params"
        => Rewrites(Notification("notifications/message"), Set("/params", r#"["info", "All is well."]"#));
    "bad-meta-key": "Puts a key with spaces in the _meta of its list of prompts"
        => Rewrites(AnyResult("prompts/list"), Edit(|message| message["result"]["_meta"]["served by!"] = "me".into()));
    "bad-trace-parent": "Puts a traceparent of its own design in a result"
        => Rewrites(Tool("run_diagnostics"), Set("/result/_meta/traceparent", r#""trace-1""#));
    "drops-answer": "Never answers prompts/list"
        => Rewrites(AnyResponse("prompts/list"), Drop);
    "stringifies-ids": "Answers prompts/list with a numeric id turned into a string"
        => Rewrites(AnyResponse("prompts/list"), Edit(|message| {
            change_id(message, |id| id.is_number().then(|| id.to_string().into()));
        }));
    "answers-twice": "Sends its list of prompts twice"
        => Rewrites(AnyResponse("prompts/list"), After(|message, _| message.clone()));
    "result-and-error": "Puts an error beside its list of prompts"
        => Rewrites(AnyResult("prompts/list"), Set("/error", r#"{"code": 0, "message": "No error"}"#));
    "result-is-array": "Gives its list of prompts as a bare array"
        => Rewrites(Answer("prompts/list"), Edit(|message| message["result"] = message["result"]["prompts"].clone()));
    "error-code-is-text": "Refuses an unknown method with a name for a code"
        => Rewrites(Refusal(NO_METHOD), Set("/error/code", r#""METHOD_NOT_FOUND""#));
    "error-without-message": "Refuses an unknown method with no message"
        => Rewrites(Refusal(NO_METHOD), Remove("/error/message"));
    "error-without-data": "Leaves the requested version out of the error -32022"
        => Rewrites(Refusal(&[UnsupportedVersion]), Remove("/error/data/requested"));
    "notification-with-id": "Gives its log messages a null id"
        => Rewrites(Notification("notifications/message"), Set("/id", "null"));
    "update-without-uri": "Does not say which resource was updated"
        => Rewrites(Notification("notifications/resources/updated"), Remove("/params/uri"));
    "mangles-string-ids": "Keeps only the letters and digits of a string id"
        => Rewrites(Response, Edit(|message| {
            change_id(message, |id| Some(String::from_iter(id.as_str()?.matches(char::is_alphanumeric)).into()));
        }));
    "coerces-digit-ids": "Answers an id that is a string of digits with a number"
        => Rewrites(Response, Edit(|message| change_id(message, |id| Some(id.as_str()?.parse::<u64>().ok()?.into()))));
    "takes-id-zero-for-none": "Takes a request whose id is 0 or empty for a notification"
        => Misreads(|message| if message["id"] == 0 || message["id"] == "" { set(message, "/id", None) });
    "unsigned-ids": "Drops the sign of a negative id"
        => Rewrites(Response, Edit(|message| change_id(message, |id| Some(id.as_i64()?.unsigned_abs().into()))));
    "narrow-ids": "Keeps only 32 bits of an id"
        => Rewrites(Response, Edit(|message| change_id(message, |id| Some((id.as_i64()? as i32).into()))));
    "rounds-ids": "Passes numeric ids through a double"
        => Rewrites(Response, Edit(|message| change_id(message, |id| Some((id.as_f64()? as i64).into()))));
    "answers-empty-batch": "Answers an empty batch with an empty array"
        => Rewrites(Refusal(&[EmptyBatch]), Bytes(|bytes| *bytes = b"[]".into()));
    "drops-bursts": "Handles only the first three lines of each read"
        => Reads(|bytes| bytes.split_inclusive(|byte| *byte == b'\n').take(3).map(<[u8]>::len).sum());
    "answers-notifications": "Answers a notification that it does not know with an error"
        => Quirk(Quirk::AnswersNotifications);
    "answers-responses": "Answers a response that it did not ask for with an error"
        => Quirk(Quirk::AnswersResponses);
    "answers-first-of-batch": "Handles only the first member of a batch"
        => Quirk(Quirk::AnswersFirstOfBatch);
    "confuses-id-types": "Takes the ids 7 and \"7\" for one"
        => Quirk(Quirk::ConfusesIdTypes);
    "replaces-duplicate": "Forgets a request in flight when another takes its id"
        => Quirk(Quirk::ReplacesDuplicate);
    "remembers-ids": "Refuses an id that has ever been used"
        => Quirk(Quirk::RemembersIds);
    "fractional-request-ids": "Gives its own requests ids such as 1.5"
        => Quirk(Quirk::FractionalRequestIds);
    "reuses-request-id": "Gives all its own requests the same id"
        => Quirk(Quirk::ReusesRequestId);
}

fn change_id(message: &mut Value, change: fn(&Value) -> Option<Value>) {
    if let Some(id) = change(&message["id"]) {
        message["id"] = id;
    }
}
