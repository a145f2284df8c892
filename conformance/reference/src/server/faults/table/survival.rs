//! Faults that stop the server, and hostile ones that try to exhaust a client's time, memory or stack.

use super::words::*;

const LOG_MESSAGE: &str =
    r#"{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"error","data":"Busy."}}"#;
const DEPTH: usize = 100_000;

faults! {
    "floods-notifications": "Hostile: answers tools/list with log messages that never stop"
        => Rewrites(Answer("tools/list"), Flood(LOG_MESSAGE));
    "crashes": "Hostile: exits when asked for tools/list"
        => Rewrites(Answer("tools/list"), Crash);
    "stalls": "Hostile: never answers tools/list"
        => Rewrites(Answer("tools/list"), Drop);
    "never-ends-line": "Hostile: answers tools/list with a line that never ends"
        => Rewrites(Answer("tools/list"), NeverFinish);
    "nests-deeply": "Hostile: puts arrays 100,000 deep in its answer to tools/list"
        => Rewrites(Answer("tools/list"), Bytes(|bytes| {
            add_member(bytes, &format!(r#""extra":{}{}"#, "[".repeat(DEPTH), "]".repeat(DEPTH)));
        }));
    "sends-huge-image": "Hostile but legal: the picture of show_media takes 16 MiB"
        => Rewrites(Tool("show_media"), Edit(|message| {
            if let Some(data) = message.pointer_mut("/result/content/0/data") {
                // Zeros after the end of a PNG do not harm it.
                let picture = data.as_str().unwrap_or_default().replace('=', "A");
                *data = (picture + &"AAAA".repeat((16 << 20) / 3)).into();
            }
        }));
    "crashes-on-bad-json": "Exits on input that is not JSON"
        => Rewrites(Refusal(UNPARSED), Crash);
    "crashes-on-bad-envelope": "Exits on JSON that is not a valid message"
        => Rewrites(Refusal(ENVELOPE), Crash);
    "crashes-on-bad-params": "Exits on a request with invalid parameters"
        => Rewrites(Refusal(&[BadParams]), Crash);
    "crashes-on-response": "Exits on any response from the client"
        => CrashesOn(|_, message| message.get("result").is_some() || message.get("error").is_some());
    "crashes-on-second-initialize": "Exits on a second initialize"
        => Rewrites(Refusal(&[AlreadyInitialized]), Crash);
    "crashes-on-whitespace": "Exits on a message that starts with white space or holds a tab"
        => CrashesOn(|text, _| is_padded(text));
    "crashes-on-duplicate-id": "Exits when two requests in flight have one id"
        => Rewrites(Refusal(&[DuplicateId]), Crash);
    "crashes-on-cancellation": "Exits on a cancellation"
        => CrashesOn(|_, message| message["method"] == "notifications/cancelled");
    "crashes-on-bad-headers": "Exits on a wrong Accept or Content-Type"
        => Rewrites(Refusal(&[NotAcceptable, WrongContentType]), Crash);
    "crashes-on-disconnect": "Exits when it writes to a POST whose client has left"
        => Quirk(Quirk::CrashesOnDisconnect);
    "crashes-on-delete": "Exits when a session is deleted with a request in flight"
        => Quirk(Quirk::CrashesOnDelete);
    "floods-stderr": "Hostile: writes to standard error without pause"
        => Quirk(Quirk::FloodsStderr);
    "leaves-child": "Hostile: exits, but leaves a child process that ignores SIGTERM"
        => Quirk(Quirk::LeavesChild);
    "refuses-to-exit": "Hostile: outlives its input and SIGTERM, with a child process that does too"
        => Quirk(Quirk::RefusesToExit);
}
