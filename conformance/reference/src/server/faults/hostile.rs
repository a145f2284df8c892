//! Faults that try to exhaust a client's time, memory or stack. Those that need more than a rewrite are quirks.

use super::rewrite::{Change, On};
use super::{Fault, rewrite};

const LOG_MESSAGE: &str =
    r#"{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"error","data":"Busy."}}"#;

pub static FAULTS: &[Fault] = &[
    rewrite(
        "floods-notifications",
        "Hostile: answers tools/list with log messages that never stop",
        On::Result("tools/list"),
        Change::Flood(LOG_MESSAGE),
    ),
    rewrite("crashes", "Hostile: exits when asked for tools/list", On::Result("tools/list"), Change::Crash),
    rewrite("stalls", "Hostile: never answers tools/list", On::Result("tools/list"), Change::Drop),
    rewrite(
        "never-ends-line",
        "Hostile: answers tools/list with a line that never ends",
        On::Result("tools/list"),
        Change::NeverFinish,
    ),
    rewrite(
        "nests-deeply",
        "Hostile: puts arrays 100,000 deep in its answer to tools/list",
        On::Result("tools/list"),
        Change::Bytes(|bytes| {
            const DEPTH: usize = 100_000;
            // The result is the last member, so its closing brace is the last but one.
            let end = bytes.len().saturating_sub(2);
            bytes.splice(end..end, format!(r#","extra":{}{}"#, "[".repeat(DEPTH), "]".repeat(DEPTH)).into_bytes());
        }),
    ),
    rewrite(
        "sends-huge-image",
        "Hostile but legal: the picture of show_media takes 16 MiB",
        On::Tool("show_media"),
        Change::Edit(|message| {
            if let Some(data) = message.pointer_mut("/result/content/0/data") {
                // Zeros after the end of a PNG do not harm it.
                let picture = data.as_str().unwrap_or_default().replace('=', "A");
                *data = (picture + &"AAAA".repeat((16 << 20) / 3)).into();
            }
        }),
    ),
];
