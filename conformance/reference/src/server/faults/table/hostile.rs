//! Faults that try to exhaust a client's time, memory or stack. Those that need more than a rewrite are quirks.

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
}
