//! Judges the address and the standard headers of a client's HTTP requests.

use crate::catalogue::client::http::*;
use crate::monitors::client::prelude::*;
use crate::transcript::Headers;

pub fn judge(traffic: &ClientTraffic) {
    for message in &traffic.messages {
        if let Some(post) = traffic.carrier(message) {
            judge_post(traffic, post);
        }
    }
}

pub fn is_endpoint(exchange: &Exchange) -> bool {
    // A query is the user's own addition to our URL.
    let path = exchange.path().split('?').next();
    path.is_some_and(|path| path.trim_end_matches('/') == HTTP_PATH)
}

pub fn on_header(
    traffic: &ClientTraffic,
    rule: Rule,
    exchange: &Exchange,
    name: &str,
    finding: Finding,
    expected: &str,
) {
    traffic.note_content(rule, finding, &format!("{name}: {expected}"), || {
        let value = exchange.headers.get(name).map_or_else(|| format!("no {name}"), |value| format!("{name}: {value}"));
        (format!("a {} with {value}", exchange.method), vec![exchange.at])
    });
}

/// `client.http.version-header`: Every HTTP request after the handshake, if there is one, has `MCP-Protocol-Version`.
/// `client.http.version-agreed`: `MCP-Protocol-Version` names the revision in use.
pub fn judge_version(traffic: &ClientTraffic, exchange: &Exchange, version: &str) {
    let sent = exchange.headers.get(VERSION_HEADER);
    on_header(traffic, VERSION_SENT, exchange, VERSION_HEADER, must(sent.is_some()), version);
    if let Some(sent) = sent {
        on_header(traffic, VERSION_AGREED, exchange, VERSION_HEADER, must(sent == version), version);
    }
}

/// A wildcard admits the types without listing them, which is another fair reading.
pub fn accepts(headers: &Headers, media_types: &[&str]) -> Finding {
    let values = headers.0.iter().filter(|(name, _)| name.eq_ignore_ascii_case("Accept"));
    let ranges = values.flat_map(|(_, value)| value.split(',')).filter_map(|range| range.split(';').next());
    let ranges: Vec<String> = ranges.map(|range| range.trim().to_lowercase()).collect();
    let listed = media_types.iter().all(|wanted| ranges.iter().any(|range| range == wanted));
    must_if_sure(listed, !ranges.iter().any(|range| range.ends_with("/*")))
}

/// `client.http.accept`: Each POST accepts both application/json and text/event-stream.
/// `client.http.content-type`: Each POST is labelled application/json.
/// `client.http.endpoint`: Every message is a POST to the endpoint that the client was given.
fn judge_post(traffic: &ClientTraffic, post: &Exchange) {
    on_header(traffic, ACCEPT, post, "Accept", accepts(&post.headers, &[JSON_TYPE, STREAM_TYPE]), ACCEPT_BOTH);
    on_header(traffic, CONTENT_TYPE, post, "Content-Type", must(post.headers.has_type(JSON_TYPE)), JSON_TYPE);
    let path = post.path();
    let announced = |event: &crate::transcript::Event| match &event.kind {
        EventKind::Sse { name: Some(name), bytes, .. } if name == "endpoint" => Some(bytes.text().ends_with(path)),
        _ => None,
    };
    let fits = match traffic.peer.transport {
        // A POST before any stream is a client finding out which transport this is.
        Transport::Sse => {
            match traffic.conversation.events[..post.at].iter().filter_map(announced).reduce(|a, b| a || b) {
                Some(fits) => fits,
                None => return,
            }
        }
        _ => is_endpoint(post),
    };
    traffic.show(ENDPOINT, must(fits), "a POST to the endpoint", &format!("a POST to {path}"), &[post.at]);
}
