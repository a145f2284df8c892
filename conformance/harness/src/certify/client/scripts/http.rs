//! Sessions, resumption and statuses.

use super::prelude::*;

/// Longer than the second that clients wait by themselves.
const RETRY_MS: u64 = 1500;
const PAGE: &str = "<html><body>Something went wrong.</body></html>";

pub(super) fn add(plan: &mut Plan) {
    if !plan.profile.transport.is_http() {
        return;
    }
    plan.provoke_twice("status.500", Provocation::ErrorStatus, [status(500, "text/html", PAGE)]);
    let anonymous = json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32600, "message": "Bad Request"}});
    plan.provoke("status.400", Provocation::ErrorStatus, [status(400, JSON_TYPE, &anonymous.to_string())]);
    let busy = Status { status: 429, headers: vec![("Retry-After".into(), "1".into())], body: String::new() };
    plan.provoke("status.429", Provocation::ErrorStatus, [busy]);
    if !plan.on(Transport::Http) {
        return;
    }
    plan.provoke("web-page", Provocation::NoMessage, [status(200, "text/html", PAGE)]);
    plan.provoke(
        "status.202",
        Provocation::NoMessage,
        [Status { status: 202, headers: Vec::new(), body: String::new() }],
    );
    if !plan.profile.stateless() && plan.work != plan.opening {
        sessions(plan);
        resumption(plan);
    }
}

fn sessions(plan: &mut Plan) {
    plan.provoke("session.expired", Provocation::ErrorStatus, [Expire]);
    let stray = (SESSION_HEADER.to_owned(), "stray-session".to_owned());
    let failure = Status { status: 503, headers: vec![stray.clone()], body: String::new() };
    plan.provoke("session.stray-on-error", Provocation::ErrorStatus, [failure]);
    plan.add(Script::new("session.stray").once(plan.work, [Answer(vec![Edit::Header(stray.0, Some(stray.1))])]));
    let refused = [Status { status: 405, headers: Vec::new(), body: String::new() }];
    let plain = Script::new("plain-server").once(plan.opening, [Note(Provocation::PlainServer), ANSWER]);
    plan.add(plain.always(LISTEN, refused).once(plan.work, [Pause(200), ANSWER]).styled(Style::NoSessions));
}

fn resumption(plan: &mut Plan) {
    let label = |retry_ms| Label { id: "stream 1/event 1".into(), retry_ms: Some(retry_ms) };
    let first = if plan.profile.revision.has(Feature::PrimedStreams) { Raw(Default::default()) } else { Send(log()) };
    plan.provoke("resume", Provocation::Resumable, [Park, label(RETRY_MS), first.clone(), End]);
    let broken = [Note(Provocation::FailedResumption), label(10), first, End];
    plan.add(Script::new("resume.refused").once(plan.work, broken).always(RESUME, [status(500, "text/html", PAGE)]));
    let finished = [Note(Provocation::FinishedStream), Stream, label(10), error(-32603)];
    let script = Script::new("resume.finished").once(plan.work, finished);
    // Holding the next request keeps the client alive for long enough to reconnect.
    let next = plan.profile.routine.methods.iter().skip_while(|method| *method != plan.work).nth(1);
    plan.add(script.once(next.map_or(plan.work, String::as_str), [Pause(RETRY_MS), ANSWER]));
    let closing = Script::new("closing-streams").times(30, LISTEN, [Note(Provocation::ClosingStreams), End]);
    plan.add(closing.once(plan.work, [Pause(RETRY_MS), ANSWER]));
}
