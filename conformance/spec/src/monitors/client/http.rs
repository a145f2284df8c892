//! The headers of a client's HTTP requests, and its sessions.

use super::prelude::*;
use crate::catalogue::client::http::*;
use crate::transcript::Headers;

pub(super) fn judge(trial: &Trial) {
    for message in &trial.messages {
        if let Some(post) = trial.carrier(message) {
            judge_post(trial, post);
        }
    }
    if trial.profile.transport != Transport::Http || trial.profile.stateless() {
        return;
    }
    let Some(opening) = trial.requests("initialize").next() else { return };
    let Some(opened) =
        opening.answer.filter(|answer| answer.value["result"]["protocolVersion"] == trial.profile.revision.name())
    else {
        return;
    };
    // Until the client shows that it has the result, its requests may be from before the handshake, or about a failed one.
    let knows = |message: &&&Received| {
        message.at > opened.at && !message.method().is_empty() && message.method() != "initialize"
    };
    let Some(settled) = trial.messages.iter().find(knows) else { return };
    let starts_anew = |exchange: &Exchange| {
        let mut carried = trial.talk.received.iter().filter(|message| message.at == exchange.at);
        exchange.method == "POST" && carried.any(|message| message.method() == "initialize" || message.is_stateless())
    };
    let is_later = |exchange: &&Exchange| {
        // A client may open a GET as it starts, which can arrive after our answer.
        let has_read_it = exchange.headers.get(SESSION_HEADER).is_some();
        let after = if exchange.method == "GET" && has_read_it { opened.at } else { settled.at };
        exchange.at >= after
            && is_endpoint(exchange)
            && (exchange.headers.get(SESSION_HEADER).is_some() || !starts_anew(exchange))
    };
    let later: Vec<&Exchange> = trial.talk.exchanges.iter().filter(is_later).collect();
    for get in trial.talk.exchanges.iter().filter(|it| it.method == "GET" && it.at > opened.at && is_endpoint(it)) {
        trial.claim("a GET stream");
        on_header(trial, GET_ACCEPT, get, "Accept", accepts(&get.headers, &[STREAM_TYPE]), STREAM_TYPE);
    }
    let expiry = later.iter().find(|exchange| exchange.status() == Some(404));
    let alive = later.iter().filter(|exchange| expiry.is_none_or(|expiry| exchange.at <= expiry.at));
    let alive: Vec<&Exchange> = alive.copied().collect();
    // A session's id comes in the head of our answer, before the version in its body.
    let knows_version = |it: &&&Exchange| it.at >= settled.at || it.headers.get(VERSION_HEADER).is_some();
    for exchange in alive.iter().filter(knows_version) {
        judge_version(trial, exchange, trial.profile.revision.name());
    }
    judge_session(trial, &alive);
    if let Some(expiry) = expiry {
        judge_renewal(trial, expiry);
    }
}

pub(super) fn is_endpoint(exchange: &Exchange) -> bool {
    // A query is the user's own addition to our URL.
    let path = exchange.headers.get(PATH_HEADER).and_then(|path| path.split('?').next());
    path.is_some_and(|path| path.trim_end_matches('/') == HTTP_PATH)
}

pub(super) fn on_header(trial: &Trial, rule: Rule, exchange: &Exchange, name: &str, finding: Finding, expected: &str) {
    trial.note(rule, finding, &format!("{name}: {expected}"), || {
        let value = exchange.headers.get(name).map_or_else(|| format!("no {name}"), |value| format!("{name}: {value}"));
        (format!("a {} with {value}", exchange.method), vec![exchange.at])
    });
}

pub(super) fn judge_version(trial: &Trial, exchange: &Exchange, version: &str) {
    let sent = exchange.headers.get(VERSION_HEADER);
    on_header(trial, VERSION_SENT, exchange, VERSION_HEADER, must(sent.is_some()), version);
    if let Some(sent) = sent {
        on_header(trial, VERSION_AGREED, exchange, VERSION_HEADER, must(sent == version), version);
    }
}

/// A wildcard admits the types without listing them, which is another fair reading.
fn accepts(headers: &Headers, media_types: &[&str]) -> Finding {
    let values = headers.0.iter().filter(|(name, _)| name.eq_ignore_ascii_case("Accept"));
    let ranges = values.flat_map(|(_, value)| value.split(',')).filter_map(|range| range.split(';').next());
    let ranges: Vec<String> = ranges.map(|range| range.trim().to_lowercase()).collect();
    let listed = media_types.iter().all(|wanted| ranges.iter().any(|range| range == wanted));
    must_if_sure(listed, !ranges.iter().any(|range| range.ends_with("/*")))
}

fn judge_post(trial: &Trial, post: &Exchange) {
    on_header(trial, ACCEPT, post, "Accept", accepts(&post.headers, &[JSON_TYPE, STREAM_TYPE]), ACCEPT_BOTH);
    on_header(trial, CONTENT_TYPE, post, "Content-Type", must(post.headers.has_type(JSON_TYPE)), JSON_TYPE);
    let path = post.headers.get(PATH_HEADER).unwrap_or_default();
    let announced = |event: &crate::transcript::Event| match &event.what {
        What::Sse { name: Some(name), bytes, .. } if name == "endpoint" => Some(bytes.text().ends_with(path)),
        _ => None,
    };
    let fits = match trial.profile.transport {
        // A POST before any stream is a client finding out which transport this is.
        Transport::Sse => match trial.talk.events[..post.at].iter().filter_map(announced).reduce(|a, b| a || b) {
            Some(fits) => fits,
            None => return,
        },
        _ => is_endpoint(post),
    };
    trial.show(ENDPOINT, must(fits), "a POST to the endpoint", &format!("a POST to {path}"), &[post.at]);
}

fn judge_session(trial: &Trial, exchanges: &[&Exchange]) {
    let given = |exchange: &'_ Exchange| exchange.head.as_ref()?.headers.get(SESSION_HEADER).map(str::to_owned);
    let openings = trial.requests("initialize").filter_map(|asked| trial.carrier(asked.request));
    let sessions: Vec<String> = openings.filter_map(given).collect();
    let Some(session) = sessions.first() else { return };
    let mut stray: Option<(usize, String)> = None;
    for exchange in exchanges {
        let sent = exchange.headers.get(SESSION_HEADER);
        let known = sent.is_some_and(|sent| sessions.iter().any(|session| session == sent));
        match &stray {
            Some((at, id)) if known || sent == Some(id) => {
                let expected = format!("{SESSION_HEADER}: {session}");
                trial.show(SESSION_KEPT, must(known), &expected, &format!("the id {id}"), &[*at, exchange.at]);
            }
            _ => on_header(trial, SESSION_ECHOED, exchange, SESSION_HEADER, must(known), session),
        }
        if let (Some(id), Some(head)) = (given(exchange).filter(|id| !sessions.contains(id)), &exchange.head) {
            stray = Some((head.at, id));
        }
    }
    if let Some((_, exit)) = trial.exit.filter(|_| trial.was_left_in_peace()) {
        let deleted = exchanges.iter().any(|exchange| exchange.method == "DELETE");
        trial.show(SESSION_DELETED, must(deleted), "a DELETE", "the process ended without one", &[exit]);
    }
}

fn judge_renewal(trial: &Trial, expiry: &Exchange) {
    let Some(head) = &expiry.head else { return };
    let dead = expiry.headers.get(SESSION_HEADER);
    let session_of = |asked: &Asked| trial.carrier(asked.request).and_then(|post| post.headers.get(SESSION_HEADER));
    let later = trial.after(head.at);
    if later.iter().any(|asked| asked.method() == "initialize" && session_of(asked).is_none()) {
        trial.held(SESSION_RENEWED);
    } else if let Some(next) = later.first().filter(|_| trial.is_whole() && dead.is_some()) {
        let observed = format!("{}, and no new session", next.method());
        let events = [expiry.at, head.at, next.request.at];
        trial.show(SESSION_RENEWED, Finding::Broke, "initialize with no session id", &observed, &events);
    }
}
