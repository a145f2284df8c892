//! Generates the opening and the end of a session: in and out of order, with other clients, with work in flight.

use mcpassay_spec::shapes::Method;

use super::prelude::*;
use crate::mcp::dialect::initialize;

impl Generator<'_, '_, '_> {
    /// Our `initialize`, perhaps with more in it than a server needs to know.
    fn initialize(&mut self) -> Message {
        let mut message = initialize(self.peer.revision.name(), &self.capabilities);
        if self.choices.one_in(2) {
            message = message.set(&["params", "capabilities", "com.example/future"], json!({}));
        }
        let method = Method::all(self.peer.revision).find(|method| method.name == "initialize");
        let members = method.into_iter().flat_map(|method| method.params.members(self.peer.revision));
        match { members }.find(|member| member.name == "clientInfo").filter(|_| self.choices.one_in(2)) {
            Some(info) => message.set(&["params", "clientInfo"], self.of_shape(info.name, &info.shape)),
            None => message,
        }
    }

    /// One in so many sessions is odd in a given way. Over HTTP there are many, and most should be quick.
    fn now_and_then(&mut self, over_stdio: usize) -> bool {
        self.choices.one_in(if self.over(Transport::Stdio) { over_stdio } else { 4 * over_stdio })
    }
}

pub(super) fn opening(generator: &mut Generator) -> Vec<Step> {
    let mut steps = Vec::new();
    if generator.now_and_then(2) && (generator.peer.stateless() || !generator.over(Transport::Http)) {
        steps.push(Ask(generator.listing()));
    }
    if generator.peer.stateless() {
        steps.push(Open);
        return steps;
    }
    if generator.now_and_then(4) {
        // Whatever the server offers instead, the session is then of no use.
        let version = generator.choices.pick(["2099-01-01", "1999-01-01"]);
        return vec![Ask(initialize(version, &generator.capabilities))];
    }
    steps.push(Ask(generator.initialize()));
    if generator.now_and_then(2) {
        steps.extend([Listen, Ask(generator.probe()), Pause(20), Ask(generator.listing())]);
    }
    steps.extend([Tell(Message::notification("notifications/initialized")), Healthy]);
    // The same request in its proper place shows whether a refusal was for being early.
    let early: Vec<Step> =
        steps.iter().filter(|step| matches!(step, Ask(it) if it.method.ends_with("/list"))).cloned().collect();
    steps.extend(early);
    steps
}

pub(super) fn closing(generator: &mut Generator) -> Vec<Step> {
    if generator.peer.transport.shares_server() {
        let moves: &[(usize, Move)] = &[
            (8, |_| vec![Healthy]),
            (1, reopening),
            (3, two_clients),
            (1, bad_opening),
            (4, deletion),
            (1, departure),
        ];
        return generator.one_of(moves);
    }
    let mut steps = if generator.choices.one_in(4) { Vec::new() } else { reopening(generator) };
    let busy = generator.in_flight(|tool| tool.brief.as_ref()).filter(|_| generator.choices.one_in(2));
    steps.extend(busy.filter(|_| steps.is_empty()).map(|call| send("busy", call)));
    steps.push(CloseInput);
    steps
}

/// A request that may make the server settle the terms anew.
fn reopening(generator: &mut Generator) -> Vec<Step> {
    if generator.peer.stateless() {
        return vec![Ask(generator.listing().remove(&["params", "_meta", META_VERSION]))];
    }
    vec![Ask(generator.initialize()), Tell(Message::notification("notifications/initialized")), Healthy]
}

/// Another client that uses the id of a request of ours, perhaps while that is in flight.
fn two_clients(generator: &mut Generator) -> Vec<Step> {
    let slow = generator.in_flight(|tool| tool.brief.as_ref()).filter(|_| generator.choices.one_in(3));
    let (first, pause) = slow.map_or((generator.probe(), None), |call| (call, Some(Pause(5))));
    let same = Ask(generator.probe().id(Id::Of("theirs".into())));
    [As(1), Open, send("theirs", first)]
        .into_iter()
        .chain(pause)
        .chain([As(0), same, wait("theirs"), Healthy])
        .collect()
}

fn bad_opening(generator: &mut Generator) -> Vec<Step> {
    if generator.peer.stateless() {
        return Vec::new();
    }
    let opening = initialize(generator.peer.revision.name(), &json!({}));
    let foreign = opening.clone().header("Origin", "http://attacker.invalid");
    let flawed = if generator.choices.one_in(3) { Some(foreign) } else { generator.misshape(opening) };
    flawed.map(|flawed| vec![As(1), Ask(flawed), As(0), Healthy, As(2), Open]).unwrap_or_default()
}

/// The session is deleted, at rest or with a call in flight, and a newcomer follows.
fn deletion(generator: &mut Generator) -> Vec<Step> {
    if !generator.over(Transport::Http) || generator.peer.stateless() {
        return Vec::new();
    }
    let delete = || Http("DELETE".into(), Vec::new());
    let mut steps = match generator.choices.below(4) {
        0 => vec![delete(), Ask(generator.probe())],
        1 => vec![Listen, delete(), delete()],
        2 => vec![As(2), Ask(generator.initialize()), delete()],
        _ => {
            let busy = generator.in_flight(|tool| tool.brief.as_ref()).unwrap_or_else(|| generator.quick_call());
            vec![send("busy", busy), FirstSign("busy".into()), delete()]
        }
    };
    steps.extend([Pause(generator.choices.pick([0, 5, 30])), As(1), Open]);
    steps
}

/// The client drops its stream, perhaps with a call in flight, and a newcomer follows.
fn departure(generator: &mut Generator) -> Vec<Step> {
    let busy = generator.in_flight(|tool| tool.brief.as_ref()).filter(|_| generator.choices.one_in(2));
    let before = [Listen].into_iter().chain(busy.map(|call| send("busy", call)));
    before.chain([StopListening, Pause(super::pool::BRIEF_MS + 10), As(1), Open]).collect()
}
