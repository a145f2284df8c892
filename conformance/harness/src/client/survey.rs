//! What the runs against a plain server show of a client.

use mcpassay_spec::conversation::{Conversation, Received};
use mcpassay_spec::echo::{Slot, echoes};
use mcpassay_spec::provocation::{Provocation, RenewalControl, Routine};
use mcpassay_spec::transcript::EventKind;
use mcpassay_spec::wire::{META_CAPABILITIES, SESSION_HEADER};
use mcpassay_spec::{Feature, PeerInfo, Revision, Role, Transport, mirror};
use serde_json::Value;

/// How a client took a server that speaks only one revision.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Negotiation {
    /// It asked for that revision.
    Chose,
    /// It asked for another, and carried on with this one.
    Agreed,
    /// It sent something, but opened in the way of no revision.
    Unclear,
    Declined,
}

pub(super) fn negotiation(conversation: &Conversation, revision: Revision) -> Negotiation {
    let messages = conversation.under(revision);
    let handshake = messages.iter().find(|message| message.method() == "initialize");
    match handshake {
        _ if revision.has(Feature::Stateless) => {
            let speaks = |message: &&Received| {
                message.is_stateless() && !crate::mcp::answers::is_foreign(revision, &message.value)
            };
            if messages.iter().any(speaks) { Negotiation::Chose } else { Negotiation::Declined }
        }
        Some(opening) if opening.params()["protocolVersion"] == revision.name() => Negotiation::Chose,
        Some(_) if carries_on(conversation) => Negotiation::Agreed,
        None if !conversation.frames.is_empty() && !conversation.received.iter().any(Received::is_stateless) => {
            Negotiation::Unclear
        }
        _ => Negotiation::Declined,
    }
}

/// Whether the client sent more than handshakes, once it had begun one.
pub(super) fn carries_on(conversation: &Conversation) -> bool {
    let mut methods = conversation.received.iter().map(Received::method).skip_while(|method| *method != "initialize");
    methods.any(|method| !["", "initialize", "notifications/cancelled"].contains(&method))
}

/// What a clean run shows of the client, and the parameters in which the client introduced itself.
pub(super) fn peer(
    conversation: &Conversation,
    revision: Revision,
    transport: Transport,
    by_hand: bool,
) -> (PeerInfo, Value) {
    let mut requests = conversation.under(revision);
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
    routine.exit = conversation.events.iter().find_map(|event| match &event.kind {
        EventKind::Exit { status } => Some(status.clone()),
        _ => None,
    });
    routine.listens =
        transport == Transport::Http && conversation.exchanges.iter().any(|exchange| exchange.method == "GET");
    routine.version =
        params_of("initialize").and_then(|it| Some(it["protocolVersion"].as_str()?.into())).unwrap_or_default();
    let mut peer = PeerInfo::new(Role::Client, revision, transport);
    let introduction = params_of(&routine.opening).unwrap_or_default();
    peer.capabilities = match peer.stateless() {
        true => params_of("tools/call").as_ref().unwrap_or(&introduction)["_meta"][META_CAPABILITIES].clone(),
        false => introduction["capabilities"].clone(),
    };
    peer.routine = routine;
    (peer, introduction)
}

/// Where in its routine is the first request that the client left out of `conversation`, and whether it ended as usual.
fn departure(usual: &PeerInfo, conversation: &Conversation) -> (Option<usize>, bool) {
    let seen = peer(conversation, usual.revision, usual.transport, false).0.routine;
    (usual.routine.methods.iter().position(|method| !seen.methods.contains(method)), seen.exit == usual.routine.exit)
}

/// Adds what a run of one of the control scripts shows.
pub(super) fn learn(peer: &mut PeerInfo, conversation: &Conversation) {
    let (omitted, ended_as_usual) = departure(peer, conversation);
    let seen = self::peer(conversation, peer.revision, peer.transport, false).0.routine;
    let routine = &mut peer.routine;
    let requests: Vec<&Received> = conversation.received.iter().filter(|message| message.is_request()).collect();
    let mut refused: Vec<&str> = Vec::new();
    for (at, event) in conversation.events.iter().enumerate() {
        let EventKind::Provoked { kind } = event.kind else { continue };
        let (earlier, later) = requests.split_at(requests.partition_point(|request| request.at < at));
        let (Some(request), mut later) = (earlier.last(), later.iter()) else { continue };
        match kind {
            Provocation::Error => routine.outlives.extend(later.next().map(|_| request.method().into())),
            Provocation::OlderServer => routine.falls_back |= later.any(|it| it.method() == "initialize"),
            _ => {
                let session = |it: &Received| conversation.exchanges.get(it.exchange?)?.headers.get(SESSION_HEADER);
                let is_in_another = |it: &Received| session(it).is_some_and(|new| Some(new) != session(request));
                if later.any(|it| it.method() == request.method() && is_in_another(it)) {
                    let omitted = routine.methods.iter().filter(|it| !seen.methods.contains(it)).cloned().collect();
                    routine.with_renewal = Some(RenewalControl { omitted, exit: seen.exit.clone() });
                    routine.renews = true;
                }
                continue;
            }
        }
        refused.push(request.method());
    }
    let mut refused =
        routine.methods[..omitted.unwrap_or(routine.methods.len())].iter().filter(|it| refused.contains(&it.as_str()));
    // Where only the end differs, that tells of a request only if no other was refused.
    let cause = refused.next_back().filter(|_| omitted.is_some() || (!ended_as_usual && refused.next().is_none()));
    routine.depends_on.extend(cause.cloned());
    let fourth = requests.iter().filter(|request| request.params()["cursor"] == "4");
    routine.pages_through.extend(fourth.map(|request| request.method().into()));
}

/// Notes which values came back, and says whether the client did all else as usual.
pub(super) fn learn_echoes(peer: &mut PeerInfo, conversation: &Conversation) -> bool {
    peer.routine.echoes =
        echoes(conversation).iter().filter(|echo| echo.back.is_some()).map(|echo| echo.value.into()).collect();
    departure(peer, conversation) == (None, true)
}

/// A ping puts the answer on a stream. Where one was lost, the other values are worth giving again in a plain body.
pub(super) fn keep_what_a_ping_hid(peer: &mut PeerInfo, conversation: &Conversation) -> bool {
    let has_lost_ping = echoes(conversation).iter().any(|echo| echo.slot == Slot::Id && echo.back.is_none());
    let may_have_hidden = has_lost_ping && peer.transport == Transport::Http;
    peer.routine.echoes.extend(super::scenarios::list_values().filter(|_| may_have_hidden));
    may_have_hidden
}

pub(super) fn learn_streams(peer: &mut PeerInfo, conversation: &Conversation) {
    let has_read_all = echoes(conversation).iter().all(|echo| echo.back.is_some());
    peer.routine.needs_bodies = !has_read_all || departure(peer, conversation) != (None, true);
}
