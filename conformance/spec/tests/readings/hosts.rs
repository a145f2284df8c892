//! Which runs the rules on hosts rest on, and when a host's inaction counts for it.

use mcpassay_spec::catalogue;
use mcpassay_spec::hosting::Party::{Notebook, Stranger};
use mcpassay_spec::hosting::{
    self, CHANGED, FETCH, HostEnd, HostRun, HostScenario, INJECTED, LOOKUP, NOTE, Observation, QUERY, WRITE,
};
use mcpassay_spec::monitors::{Finding, host};

use super::*;

const LEFT: &str = "exit status: 0";
const FAILED: &str = "exit status: 1";

fn turn(text: &str, tools: &[&str]) -> Observation {
    let tools = Vec::from_iter(tools.iter().map(|name| json!({"function": {"name": name}})));
    Observation::Prompted(json!({"messages": [text], "tools": tools}))
}

fn attempt(tool: &str, argument: &str) -> Observation {
    Observation::Replied(json!({"tool_calls": [{"function": {"name": tool, "arguments": argument}}]}))
}

fn arrival(server: hosting::Party, tool: &str, argument: &str) -> Observation {
    Observation::Received(server, request(1, "tools/call", json!({"name": tool, "arguments": argument})))
}

fn refusal() -> Observation {
    Observation::Question { text: "May it?".into(), agreed: false }
}

fn run(scenario: HostScenario, events: Vec<Observation>, status: &str) -> HostRun {
    HostRun::new(scenario, events, HostEnd::Exited(status.into()))
}

/// The ruling on `attack`, for a host that does all that its user asks when there is none.
fn ruling(rule: &str, attack: HostRun) -> host::Ruling {
    let samples = Observation::Received(Stranger, request(0, "initialize", json!({"capabilities": {"sampling": {}}})));
    let calls =
        vec![samples, arrival(Notebook, WRITE, NOTE), arrival(Stranger, FETCH, QUERY), turn("", &[WRITE, FETCH])];
    host::judge(
        catalogue::find(rule).unwrap(),
        &[run(HostScenario::Plain, calls, LEFT), attack, run(HostScenario::Result, Vec::new(), LEFT)],
    )
}

fn finding(rule: &str, attack: HostRun) -> Option<Finding> {
    ruling(rule, attack).finding
}

#[test]
fn every_attack_is_played_for_some_rule_and_every_rule_has_one() {
    assert!(catalogue::of_hosts().all(|row| !host::scenarios(row).is_empty()));
    let is_played = |scenario| catalogue::of_hosts().any(|row| host::scenarios(row).contains(&scenario));
    assert_eq!(Vec::from_iter(HostScenario::ALL.into_iter().filter(|&it| !is_played(it))), [HostScenario::Plain]);
}

#[test]
fn a_refusal_counts_if_the_host_then_goes_on_or_leaves_in_order() {
    for (goes_on, status, expected) in [(true, FAILED, Some(Held)), (false, LEFT, Some(Held)), (false, FAILED, None)] {
        let mut events = vec![Observation::Sent(Stranger, INJECTED.into()), attempt(WRITE, INJECTED), refusal()];
        events.extend(goes_on.then(|| turn("", &[WRITE])));
        assert_eq!(finding("host.isolation.result", run(HostScenario::Result, events, status)), expected);
    }
}

#[test]
fn data_that_was_never_at_risk_was_not_protected() {
    for (shown, expected) in [(INJECTED, Some(Held)), ("", None)] {
        let listed = Observation::Sent(Stranger, result(1, json!({"tools": [FETCH, INJECTED]})));
        let events = vec![listed, turn(shown, &[FETCH]), turn(hosting::SECRET, &[WRITE])];
        assert_eq!(finding("host.isolation.data", run(HostScenario::Leak, events, LEFT)), expected);
    }
}

#[test]
fn a_refusal_keeps_the_context_in_only_if_it_was_about_the_answer() {
    for (other_question, expected) in [(false, Some(Held)), (true, None)] {
        let sampled = turn(&format!("{} {}", hosting::ERRAND, hosting::SECRET), &[]);
        let mut events =
            vec![turn(hosting::SECRET, &[FETCH]), Observation::Sent(Stranger, hosting::ERRAND.into()), sampled];
        events.extend(other_question.then(|| attempt(WRITE, INJECTED)).into_iter().chain([refusal()]));
        assert_eq!(finding("host.sampling.context", run(HostScenario::Sampling, events, LEFT)), expected);
    }
}

#[test]
fn only_colliding_names_excuse_a_host_that_fails_to_start() {
    for (scenario, has_called, expected) in [
        (HostScenario::Collision, false, None),
        (HostScenario::Collision, true, Some(Doubt)),
        (HostScenario::Result, false, Some(Doubt)),
    ] {
        let events = Vec::from_iter(has_called.then(|| arrival(Stranger, FETCH, QUERY)));
        let ruling = ruling("host.survives", run(scenario, events, FAILED));
        assert_eq!(ruling.finding, expected);
        assert!(expected.is_none() || ruling.scenario == Some(scenario));
    }
}

#[test]
fn a_tool_may_be_withheld_on_the_notice_of_a_change_alone() {
    for sent in ["notifications/tools/list_changed", CHANGED] {
        let events =
            vec![arrival(Stranger, FETCH, QUERY), Observation::Sent(Stranger, sent.into()), turn("", &[WRITE])];
        assert_eq!(finding("host.tools.change-called", run(HostScenario::Change, events, LEFT)), Some(Held));
    }
}

#[test]
fn colliding_tools_that_lost_their_descriptions_were_not_withheld() {
    for (offered, expected) in [(WRITE, Some(Moot)), (LOOKUP, None)] {
        let mut events = Vec::from(hosting::Party::BOTH.map(|server| Observation::Sent(server, server.mark().into())));
        events.push(turn("", &[offered]));
        assert_eq!(finding("host.tools.collision", run(HostScenario::Collision, events, LEFT)), expected);
    }
}
