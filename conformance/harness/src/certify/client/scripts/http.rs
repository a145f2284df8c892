//! Sessions and resumption.

use super::hostile::PAGE;
use super::prelude::*;

/// Longer than the second that clients wait by themselves.
const RETRY_MS: u64 = 1500;

fn has_sessions(plan: &Plan) -> bool {
    plan.on(Transport::Http) && !plan.profile.stateless() && plan.work != plan.opening
}

pub(super) fn add(plan: &mut Plan) {
    if has_sessions(plan) {
        sessions(plan);
        resumption(plan);
    }
}

/// The control that shows whether the client opens a new session, and makes its request again there.
pub(super) fn expiry(plan: &mut Plan) {
    if has_sessions(plan) {
        plan.provoke("session.expired", Provocation::ErrorStatus, [Expire]);
    }
}

fn sessions(plan: &mut Plan) {
    let stray = (SESSION_HEADER.to_owned(), "stray-session".to_owned());
    let failure = Status { status: 503, headers: vec![stray.clone()], body: String::new() };
    let fail = |script: Script, method| script.once(method, [Note(Provocation::ErrorStatus), failure.clone()]);
    plan.add(plan.around_work().into_iter().fold(Script::new("session.stray-on-error"), fail));
    let answer = [Answer(vec![Edit::Header(stray.0, Some(stray.1))])];
    let script = plan.later.iter().fold(Script::new("session.stray"), |script, it| script.always(it, answer.clone()));
    plan.add(script.once(DELETE, [Status { status: 405, headers: Vec::new(), body: String::new() }]));
    let routine = &plan.profile.routine;
    if let Some(list) = LISTS.iter().find(|list| routine.renews && routine.pages_through.contains(list.method)) {
        let begun = Script::new("session.expired.page").once(list.method, super::lists::page(list, &["first"], "2"));
        plan.add(begun.once(list.method, [Note(Provocation::ErrorStatus), Expire]));
    }
}

fn resumption(plan: &mut Plan) {
    let label = |method: &str, event: u8, retry_ms| Label { id: format!("{method} stream/event {event}"), retry_ms };
    let first = if plan.profile.revision.has(Feature::PrimedStreams) { Raw(Default::default()) } else { Send(log()) };
    let mut resume = Script::new("resume");
    for &method in &plan.later {
        let list = LISTS.iter().find(|list| list.method == method);
        let answer = ParkEdited(list.map(|list| super::echoing::first_page(plan, list)).unwrap_or_default());
        let events = [label(method, 1, Some(RETRY_MS)), first.clone(), label(method, 2, None), Send(log())];
        resume = resume.once(method, [Note(Provocation::Resumable), answer].into_iter().chain(events).chain([End]));
    }
    plan.add(resume);
    let (mut refused, mut finished) = (Script::new("resume.refused"), Script::new("resume.finished"));
    for (index, method) in plan.around_work().into_iter().enumerate() {
        refused =
            refused.once(method, [Note(Provocation::FailedResumption), label(method, 1, Some(10)), first.clone(), End]);
        // Holding each request keeps the client alive for long enough to reconnect to the stream before.
        let held = Pause(if index == 0 { 0 } else { RETRY_MS });
        let acts = [Note(Provocation::FinishedStream), held, Stream, label(method, 1, Some(10)), error(-32603)];
        finished = finished.once(method, acts);
    }
    plan.add(refused.always(RESUME, [status(500, "text/html", PAGE)]));
    plan.add(finished);
    let closing = Script::new("closing-streams").times(30, LISTEN, [Note(Provocation::ClosingStreams), End]);
    plan.add(closing.once(plan.work, [Pause(RETRY_MS), ANSWER]));
}
