//! The few lines of a transcript that show a finding.

use mcpassay_reports::WireLine;
use mcpassay_reports::text::shortened;
use mcpassay_spec::Role;
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::transcript::{Bytes, Headers, What};
use mcpassay_spec::wire::{ACCEPT_BOTH, JSON_TYPE};

use crate::secrets::Secrets;

const MAX_LINES: usize = 8;
const MAX_CHARACTERS: usize = 600;

pub(crate) fn excerpt(talk: &Conversation, us: Role, events: &[usize], secrets: &Secrets) -> Vec<WireLine> {
    let several_clients = talk.events.iter().any(|event| event.client > 0);
    let line = |&at: &usize| {
        let event = talk.events.get(at)?;
        let (from, text) = describe(&event.what, us)?;
        let client = if several_clients { format!("(client {}) ", event.client + 1) } else { String::new() };
        Some(WireLine::new(
            from == us,
            secrets.hide(&format!("{client}{}", shortened(text.trim_end(), MAX_CHARACTERS))),
        ))
    };
    events.iter().filter_map(line).take(MAX_LINES).collect()
}

fn start_of(bytes: &Bytes) -> String {
    let start = &bytes[..bytes.len().min(4 * MAX_CHARACTERS + 4)];
    let escaped = |chunk: std::str::Utf8Chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii());
    start.utf8_chunks().map(escaped).collect()
}

/// The headers that the protocol gives a meaning, where they are not as they always are.
fn notable(headers: &Headers) -> String {
    let telling = |(name, value): &&(String, String)| {
        let name = name.to_lowercase();
        let governed = name.starts_with("mcp-")
            || ["origin", "host", "accept", "content-type", "last-event-id"].contains(&name.as_str());
        governed && value != JSON_TYPE && value != ACCEPT_BOTH
    };
    let shown: Vec<String> = headers.0.iter().filter(telling).map(|(name, value)| format!("{name}: {value}")).collect();
    if shown.is_empty() { String::new() } else { format!(" [{}]", shown.join("; ")) }
}

fn describe(what: &What, us: Role) -> Option<(Role, String)> {
    Some(match what {
        What::Begin { .. } | What::Provoked { .. } | What::Delayed { .. } => return None,
        What::Line { from, bytes, .. } => (*from, start_of(bytes)),
        What::Request { method, headers, bytes, .. } => {
            (Role::Client, format!("{method}{} {}", notable(headers), start_of(bytes)))
        }
        What::Status { status, headers, .. } => (Role::Server, format!("HTTP {status}{}", notable(headers))),
        What::Body { bytes, .. } if bytes.is_empty() => return None,
        What::Body { bytes, .. } => (Role::Server, start_of(bytes)),
        What::Sse { name, id, bytes, .. } => {
            let fields = [("event", name), ("id", id)]
                .map(|(field, value)| value.as_ref().map(|value| format!("{field}: {value} ")));
            (Role::Server, format!("{}data: {}", fields.into_iter().flatten().collect::<String>(), start_of(bytes)))
        }
        What::End { by: Role::Server, error: None, .. } => (Role::Server, "(the response ends)".into()),
        What::End { by, .. } => (*by, "(the connection is closed)".into()),
        What::Closed { by } => (*by, "(the stream is closed)".into()),
        What::Exit { status } => (us.peer(), format!("(the process ended: {status})")),
        What::GaveUp { .. } => (us, "(we stop waiting)".into()),
        What::Overflow { limit } => (us.peer(), format!("({limit})")),
    })
}
