//! What the runs against a plain server show of a client.

use mcpassay_spec::conversation::{Conversation, Received};
use mcpassay_spec::provocation::{Provocation, Routine};
use mcpassay_spec::transcript::What;
use mcpassay_spec::wire::META_CAPABILITIES;
use mcpassay_spec::{Feature, Profile, Revision, Role, Transport, mirror};
use serde_json::Value;

/// How a client took a server that speaks only one revision.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meeting {
    /// It asked for that revision.
    Chose,
    /// It asked for another, and carried on with this one.
    Agreed,
    /// It sent something, but opened in the way of no revision.
    Unclear,
    Declined,
}

pub(super) fn meeting(talk: &Conversation, revision: Revision) -> Meeting {
    let messages = talk.under(revision);
    let handshake = messages.iter().find(|message| message.method() == "initialize");
    match handshake {
        _ if revision.has(Feature::Stateless) => {
            let speaks =
                |message: &&Received| message.is_stateless() && !super::plain::is_foreign(revision, &message.value);
            if messages.iter().any(speaks) { Meeting::Chose } else { Meeting::Declined }
        }
        Some(opening) if opening.params()["protocolVersion"] == revision.name() => Meeting::Chose,
        Some(_) if carries_on(talk) => Meeting::Agreed,
        None if !talk.frames.is_empty() && !talk.received.iter().any(Received::is_stateless) => Meeting::Unclear,
        _ => Meeting::Declined,
    }
}

/// Whether the client sent more than handshakes, once it had begun one.
pub(super) fn carries_on(talk: &Conversation) -> bool {
    let mut methods = talk.received.iter().map(Received::method).skip_while(|method| *method != "initialize");
    methods.any(|method| !["", "initialize", "notifications/cancelled"].contains(&method))
}

/// The profile that a clean run gives, and the parameters in which the client introduced itself.
pub(super) fn profile(
    talk: &Conversation,
    revision: Revision,
    transport: Transport,
    by_hand: bool,
) -> (Profile, Value) {
    let mut requests = talk.under(revision);
    // These come and go with time, or never get a response.
    requests.retain(|message| message.is_request() && !["ping", "subscriptions/listen"].contains(&message.method()));
    let mut routine = Routine { by_hand, ..Routine::default() };
    let mut subjects = std::collections::BTreeSet::new();
    for request in &requests {
        if !routine.methods.iter().any(|method| method == request.method()) {
            routine.methods.push(request.method().into());
        }
        routine.repeats_calls |=
            mirror::name(&request.value).is_some_and(|name| !subjects.insert((request.method(), name)));
    }
    routine.repeats_calls |= by_hand;
    routine.opening = routine.methods.first().cloned().unwrap_or_default();
    let params_of =
        |method: &str| requests.iter().find(|request| request.method() == method).map(|it| it.params().clone());
    routine.call = params_of("tools/call").unwrap_or_default();
    routine.exit = talk.events.iter().find_map(|event| match &event.what {
        What::Exit { status } => Some(status.clone()),
        _ => None,
    });
    let mut profile = Profile::new(Role::Client, revision, transport);
    let introduction = params_of(&routine.opening).unwrap_or_default();
    profile.capabilities = match profile.stateless() {
        true => params_of("tools/call").as_ref().unwrap_or(&introduction)["_meta"][META_CAPABILITIES].clone(),
        false => introduction["capabilities"].clone(),
    };
    profile.routine = routine;
    (profile, introduction)
}

/// Adds what a run of one of the control scripts shows.
pub(super) fn learn(profile: &mut Profile, talk: &Conversation) {
    if talk.scenario_at(0) == super::scripts::ONLY_ERRORS {
        let (usual, seen) =
            (&profile.routine, self::profile(talk, profile.revision, profile.transport, false).0.routine);
        profile.routine.ignores_answers = seen.methods == usual.methods && seen.exit == usual.exit;
        return;
    }
    let after = |kind| {
        let at = talk.events.iter().position(|event| event.what == What::Provoked { kind }).unwrap_or(usize::MAX);
        talk.received.iter().filter(move |message| message.at > at && message.is_request())
    };
    profile.routine.reads_four_pages |= talk.received.iter().any(|request| request.params()["cursor"] == "4");
    profile.routine.outlives_errors |= after(Provocation::Error).next().is_some();
    profile.routine.falls_back |= after(Provocation::OlderServer).any(|request| request.method() == "initialize");
}
