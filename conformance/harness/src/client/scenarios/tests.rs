//! Tests that the scenarios for a client cover what they should.

use std::collections::BTreeSet;

use mcpassay_spec::provocation::Routine;
use mcpassay_spec::{Revision, Role};

use super::*;

/// A client that lists, calls and reads, and goes on after errors or does not.
fn client(revision: Revision, transport: Transport, goes_on: bool) -> PeerInfo {
    let mut peer = PeerInfo::new(Role::Client, revision, transport);
    let opening = if peer.stateless() { "server/discover" } else { "initialize" };
    let methods = [opening, "tools/list", "tools/call", "resources/read"].map(String::from);
    let has_sessions = transport == Transport::Http && !peer.stateless();
    peer.capabilities = json!({"roots": {}, "sampling": {}, "elicitation": {}});
    peer.routine = Routine {
        opening: opening.into(),
        outlives: methods[1..3].iter().filter(|_| goes_on).cloned().collect(),
        pages_through: ["tools/list".into()].into(),
        methods: methods.into(),
        listens: has_sessions,
        renews: has_sessions,
        ..Routine::default()
    };
    peer
}

fn clients() -> impl Iterator<Item = PeerInfo> {
    let pairs = Revision::ALL.into_iter().flat_map(|revision| Transport::ALL.map(|transport| (revision, transport)));
    let pairs = pairs.filter(|(revision, transport)| transport.carries(*revision));
    pairs.flat_map(|(revision, transport)| [true, false].map(|goes_on| client(revision, transport, goes_on)))
}

#[test]
fn every_hostile_answer_is_given_to_every_request() {
    for peer in clients() {
        let scripts = [all(&peer).concat(), controls(&peer)].concat();
        let plan = Plan::new(&peer);
        for (kind, method) in
            robustness::hostile::themes(&plan).iter().flat_map(|it| plan.later.iter().map(|on| (it.kind, on)))
        {
            let mut cues = scripts.iter().flat_map(|script| &script.cues).filter(|cue| cue.on == *method);
            assert!(cues.any(|cue| matches!(cue.acts[0], Act::Note(noted) if noted == kind)), "{kind:?} {method}");
        }
    }
}

#[test]
fn no_two_scenarios_have_one_name() {
    for peer in clients() {
        let scripts = [all(&peer).concat(), controls(&peer), later_controls(&peer)].concat();
        let mut names = BTreeSet::new();
        scripts.iter().for_each(|script| assert!(names.insert(&script.name), "{}", script.name));
    }
}

#[test]
fn only_older_revisions_go_without_some_pairs() {
    let speaking = |revisions: &[Revision]| {
        let mut peers = Vec::from_iter(revisions.iter().map(|&it| client(it, Transport::Http, false)));
        peers.iter_mut().for_each(|peer| peer.spoken = revisions.to_vec());
        peers
    };
    let (newer, older) = (Revision::V2025_11_25, Revision::V2025_06_18);
    let [both, newer, older] = [&[newer, older][..], &[newer], &[older]].map(speaking);
    let count = |peers: &[PeerInfo]| chosen(peers, &Options::default()).unwrap().len();
    assert!(left_out(&both) > 0 && left_out(&older) == 0);
    assert_eq!(count(&both) + left_out(&both), count(&newer) + count(&older));
}
