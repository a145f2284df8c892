//! The few lines of a transcript that show a finding.

use mcpassay_reports::WireLine;
use mcpassay_reports::text::shortened;
use mcpassay_spec::Role;
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::transcript::{Bytes, EventKind, Headers};
use mcpassay_spec::wire::{ACCEPT_BOTH, JSON_TYPE, SESSION_HEADER};
use serde_json::{Map, Value};

use crate::secrets::Secrets;

const MAX_LINES: usize = 8;
const MAX_CHARACTERS: usize = 600;
const MAX_OUTLINED: usize = 64 << 10;

pub fn excerpt(conversation: &Conversation, us: Role, events: &[usize], secrets: &Secrets) -> Vec<WireLine> {
    lines(conversation, us, events, secrets, &|_, bytes| start_of(bytes))
}

/// The same for a rule that held. A report that passed is passed around, so it keeps none of the peer's data.
pub fn outline(conversation: &Conversation, us: Role, events: &[usize], secrets: &Secrets) -> Vec<WireLine> {
    lines(conversation, us, events, secrets, &|from, bytes| {
        let message = (bytes.len() <= MAX_OUTLINED).then(|| serde_json::from_slice::<Value>(bytes).ok()).flatten();
        // A later round repeats what the server has said.
        let is_own = from == us && message.as_ref().is_none_or(|it| it["params"].get("requestState").is_none());
        match message {
            _ if is_own || bytes.is_empty() => start_of(bytes),
            Some(Value::Object(message)) => envelope(&message),
            _ => format!("({} bytes)", bytes.len()),
        }
    })
}

/// A message with only the members that say what kind it is.
fn envelope(message: &Map<String, Value>) -> String {
    let member = |(key, value): (&String, &Value)| match key.as_str() {
        "jsonrpc" | "id" | "method" => Some(format!("\"{key}\":{value}")),
        "error" => Some(format!("\"error\":{{\"code\":{},…}}", value["code"])),
        "result" if value["isError"] == true => Some("\"result\":{\"isError\":true,…}".into()),
        "result" | "params" if *value == Value::Object(Map::new()) => Some(format!("\"{key}\":{{}}")),
        "result" | "params" => Some(format!("\"{key}\":…")),
        _ => None,
    };
    format!("{{{}}}", message.iter().filter_map(member).collect::<Vec<_>>().join(","))
}

/// Gives the text of a message from one side.
type Show<'a> = &'a dyn Fn(Role, &Bytes) -> String;

fn lines(conversation: &Conversation, us: Role, events: &[usize], secrets: &Secrets, show: Show) -> Vec<WireLine> {
    let several_clients = conversation.events.iter().any(|event| event.client > 0);
    let line = |&at: &usize| {
        let event = conversation.events.get(at)?;
        let (from, text) = describe(&event.kind, us, show)?;
        let client = if several_clients { format!("(client {}) ", event.client + 1) } else { String::new() };
        Some(WireLine::new(from == us, client + &shortened(&secrets.hide(text.trim_end()), MAX_CHARACTERS)))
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
    // Whoever has the id of a session can use it.
    let line = |(name, value): &(String, String)| match name.eq_ignore_ascii_case(SESSION_HEADER) && value.len() > 16 {
        true => format!("{name}: {}", shortened(value, 7)),
        false => format!("{name}: {value}"),
    };
    let shown: Vec<String> = headers.0.iter().filter(telling).map(line).collect();
    if shown.is_empty() { String::new() } else { format!(" [{}]", shown.join("; ")) }
}

fn describe(kind: &EventKind, us: Role, show: Show) -> Option<(Role, String)> {
    Some(match kind {
        EventKind::Begin { .. } | EventKind::Provoked { .. } | EventKind::Delayed { .. } => return None,
        EventKind::Redirect { status, url, .. } => (Role::Server, format!("HTTP {status}, to {url}")),
        EventKind::Line { from, bytes, .. } => (*from, show(*from, bytes)),
        EventKind::Request { method, headers, bytes, .. } => {
            (Role::Client, format!("{method}{} {}", notable(headers), show(Role::Client, bytes)))
        }
        EventKind::Status { status, headers, .. } => (Role::Server, format!("HTTP {status}{}", notable(headers))),
        EventKind::Body { bytes, .. } if bytes.is_empty() => return None,
        EventKind::Body { bytes, .. } => (Role::Server, show(Role::Server, bytes)),
        EventKind::Sse { name, id, bytes, .. } => {
            let fields = [("event", name), ("id", id)]
                .map(|(field, value)| value.as_ref().map(|value| format!("{field}: {value} ")));
            (
                Role::Server,
                format!("{}data: {}", fields.into_iter().flatten().collect::<String>(), show(Role::Server, bytes)),
            )
        }
        EventKind::End { by: Role::Server, error: None, .. } => (Role::Server, "(the response ends)".into()),
        EventKind::End { by, .. } => (*by, "(the connection is closed)".into()),
        EventKind::Closed { by } => (*by, "(the stream is closed)".into()),
        EventKind::Exit { status } => (us.other(), format!("(the process ended: {status})")),
        EventKind::GaveUp { .. } => (us, "(we stop waiting)".into()),
        EventKind::Gap { cause } => (us, format!("(not recorded: {cause})")),
        EventKind::Overflow { limit } => (us.other(), format!("({limit})")),
    })
}
