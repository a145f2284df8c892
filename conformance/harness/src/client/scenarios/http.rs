//! Scenarios for a client on HTTP sessions, and on resuming a stream.

use super::prelude::*;
use super::robustness::hostile::PAGE;

/// Longer than the second that clients wait by themselves.
const RETRY_MS: u64 = 1500;

fn has_sessions(plan: &Plan) -> bool {
    plan.on(Transport::Http) && !plan.peer.stateless() && plan.work != plan.opening
}

pub(super) fn add(plan: &mut Plan) {
    if has_sessions(plan) {
        sessions(plan);
        resumption(plan);
        if plan.peer.routine.renews {
            renewals(plan);
        }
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
    let header = Edit::Header(stray.0, Some(stray.1));
    let mut script = Script::new("session.stray");
    if let Some(list) = paged(plan) {
        script = script.once(
            list.method,
            [Answer([super::robustness::echoes::first_page(plan, list), vec![header.clone()]].concat())],
        );
    }
    if plan.peer.routine.renews && plan.later.first() != Some(&plan.work) {
        script = script.once(plan.work, [Expire]);
    }
    let script = plan.later.iter().fold(script, |script, it| script.always(it, [Answer(vec![header.clone()])]));
    plan.add(script.once(DELETE, [Status { status: 405, headers: Vec::new(), body: String::new() }]));
    let routine = &plan.peer.routine;
    if let Some(list) = LISTS.iter().find(|list| routine.renews && routine.pages_through.contains(list.method)) {
        let begun =
            Script::new("session.expired.page").once(list.method, super::patterns::lists::page(list, &["first"], "2"));
        plan.add(begun.once(list.method, [Note(Provocation::ErrorStatus), Expire]));
    }
}

/// A list whose pages the client reads, by cursors that show whether it has.
fn paged(plan: &Plan) -> Option<&'static List> {
    LISTS.iter().find(|list| plan.echoes(Slot::Cursor, &format!("{} 1", list.method)))
}

/// The handshake of a new session goes wrong in the ways that the first may.
fn renewals(plan: &mut Plan) {
    for (name, acts) in [
        ("late", vec![Note(Provocation::Late), Pause(250), ANSWER]),
        ("refused", vec![Note(Provocation::Error), error(-32602)]),
        ("unknown-version", vec![Answer(vec![set("result.protocolVersion", "1999-01-01")])]),
    ] {
        let script = Script::new(format!("session.renewed.{name}")).once("initialize", [ANSWER]);
        plan.add(script.once(plan.work, [Expire]).always("initialize", acts));
    }
}

fn resumption(plan: &mut Plan) {
    let label = |method: &str, event: u8, retry_ms| Label { id: format!("{method} stream/event {event}"), retry_ms };
    let first = if plan.peer.revision.has(Feature::PrimedStreams) { Raw(Default::default()) } else { Send(log()) };
    let mut resume = Script::new("resume");
    for &method in &plan.later {
        let list = LISTS.iter().find(|list| list.method == method);
        let mut pages = vec![(
            method.to_owned(),
            list.map(|list| super::robustness::echoes::first_page(plan, list)).unwrap_or_default(),
        )];
        if let Some(list) = paged(plan).filter(|list| list.method == method) {
            pages.push((format!("{method} 2"), super::robustness::echoes::known_page(plan, list, 2)));
        }
        for (name, edits) in pages {
            let events = [label(&name, 1, Some(RETRY_MS)), first.clone(), label(&name, 2, None), Send(log())];
            let acts = [Note(Provocation::Resumable), ParkEdited(edits)].into_iter().chain(events).chain([End]);
            resume = resume.once(method, acts);
        }
    }
    plan.add(resume);
    let refusing = |name: &str| [Note(Provocation::FailedResumption), label(name, 1, Some(10)), first.clone(), End];
    // Holding each request keeps the client alive for long enough to reconnect to the stream before.
    let finishing = |name: &str, held_ms| {
        [Note(Provocation::FinishedStream), Pause(held_ms), Stream, label(name, 1, Some(10)), error(-32603)]
    };
    let (mut refused, mut finished) = (Script::new("resume.refused"), Script::new("resume.finished"));
    for (index, method) in plan.around_work().into_iter().enumerate() {
        refused = refused.once(method, refusing(method));
        finished = finished.once(method, finishing(method, if index == 0 { 0 } else { RETRY_MS }));
    }
    let mut scripts = vec![(refused, finished)];
    if let Some(list) = paged(plan) {
        let begun = |name: &str| {
            Script::new(name).once(list.method, [Answer(super::robustness::echoes::first_page(plan, list))])
        };
        let mut refused = begun("resume.refused.page").once(list.method, refusing(list.method));
        if plan.peer.routine.renews && plan.survives_error(list.method) && plan.work != list.method {
            refused = refused.once(plan.work, [Expire]).once(plan.work, refusing(plan.work));
        }
        let finished = begun("resume.finished.page").once(list.method, finishing(list.method, 0));
        scripts
            .push((refused, plan.later.iter().fold(finished, |it, method| it.once(method, [Pause(RETRY_MS), ANSWER]))));
    }
    for (refused, finished) in scripts {
        plan.add(refused.always(RESUME, [status(500, "text/html", PAGE)]));
        plan.add(finished);
    }
    let closing = Script::new("closing-streams").times(30, LISTEN, [Note(Provocation::ClosingStreams), End]);
    plan.add(closing.once(plan.work, [Pause(RETRY_MS), ANSWER]));
}
