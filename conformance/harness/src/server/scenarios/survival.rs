//! Scenarios that race a server: requests at once, and cancellations, hang-ups and deletions at every stage.

use super::prelude::*;
use crate::mcp::dialect::all_capabilities;
use crate::server::scenario::{Consent as Answer, Step};

/// How long a call is kept in flight: at first, and then if the machine was too busy for that.
const SLOW_MS: u64 = 500;
const SLOWER_MS: u64 = 2500;
/// How long a session is kept for what a server does unprompted, soon after the handshake.
const IDLE_MS: u64 = 600;
/// How many tools are asked two questions at once.
const RIVAL_TOOLS: usize = 4;

fn send(label: &str, message: &Message) -> Step {
    Send(label.into(), message.clone())
}

fn wait(label: &str) -> Step {
    Await(label.into())
}

pub(super) fn scenarios(plan: &Plan) -> Vec<Scenario> {
    let mut scenarios = in_flight(plan, SLOW_MS);
    // A server that does one thing at a time needs twice the delay to get to the next request.
    if plan.timeout.as_millis() >= u128::from(4 * SLOWER_MS) {
        for (scenario, slower) in scenarios.iter_mut().zip(in_flight(plan, SLOWER_MS)) {
            scenario.slower = Some(slower.steps);
        }
    }
    if !plan.peer.stateless() {
        scenarios.extend(idling(plan));
    }
    scenarios.push(idle_cancellations(plan));
    let mut rivals: Vec<_> = plan.tools.iter().filter_map(|tool| rivals(plan, tool)).take(RIVAL_TOOLS).collect();
    // On a server that mixes up its clients, our other scenarios would spoil the questions that are asked alone.
    if let Some(first) =
        rivals.first_mut().filter(|_| plan.peer.transport.shares_server() && !plan.peer.has_newer_in_era())
    {
        first.phase = Phase::First;
    }
    scenarios.extend(rivals);
    if plan.peer.transport.shares_server() {
        scenarios.extend([two_clients(plan), hang_ups(plan)]);
    }
    if plan.over(Transport::Http) && !plan.peer.stateless() {
        scenarios.extend(deletions(plan));
    }
    scenarios
}

/// The scenarios that keep a server busy, and so would hold up those that are timed.
pub(super) fn floods(plan: &Plan) -> Vec<Scenario> {
    let rounds = if plan.over(Transport::Stdio) { 400 } else { 24 };
    // A call of no tool costs nothing, and takes much the same way through a server.
    let unknown = plan.peer.declares("tools").then(super::tools::unknown);
    let free: Vec<Message> = unknown.into_iter().chain(plan.lists().take(1)).chain([plan.probe()]).collect();
    let calls =
        plan.quick_call().map(|it| cancellation_race("cancel-race-calls", &[it], rounds.min(plan.max_calls / 12)));
    [cancellation_race("cancel-race", &free, rounds), burst(plan)].into_iter().chain(calls).collect()
}

/// What can be done only while a call is running, with a call that runs for `ms` milliseconds.
fn in_flight(plan: &Plan, ms: u64) -> Vec<Scenario> {
    let Some((tool, slow)) = plan.slow_call(ms) else { return Vec::new() };
    let slow = &slow.edit(Edit::Progress { text: true });
    let scenario = |name: &str, aims: &[&str], parts: &[&[Step]]| Scenario {
        in_flight: true,
        ..Scenario::new(name, aims, parts.concat()).calling(tool)
    };
    let twin = |id: fn(String) -> Id| plan.probe().id(id("slow".into()));
    let under_way = |slow| [send("slow", slow), Healthy, Pause(50)];
    let control = [send("control", slow)];
    let in_time = || InTime("slow".into(), ms * 3 / 5);
    let outlast = Outlast { label: "slow".into(), like: "control".into() };
    let cancel = [Cancel("slow".into()), Healthy, in_time(), AwaitOrRepeat("control".into(), slow.clone()), outlast];
    let cancels = ["cancellation.{no-*,spares-others}", "survives.cancellation"];
    let zero = slow.clone().set(&["id"], 0);
    // The control shows when the slow call is due, so a lost response costs no timeout.
    let settle = || Settle(vec!["slow".into(), "twin".into()]);
    let beside = |id| [send("twin", &twin(id)), Healthy, in_time(), wait("control"), settle()];
    let mut scenarios = vec![
        scenario("cancel-in-flight", &cancels, &[&control, &under_way(slow), &cancel]),
        // A session may use an id only once, so this one has a session to itself.
        scenario("cancel-id-zero", &cancels, &[&[Open], &control, &under_way(&zero), &cancel, &[Healthy]])
            .start(Start::Cold),
        scenario(
            "id-types",
            &["jsonrpc.id.types-distinct", "survives.concurrency"],
            &[&control, &under_way(slow), &beside(Id::TextOf)],
        ),
        scenario(
            "id-duplicate",
            &["jsonrpc.id.duplicate-in-flight", "survives.concurrency"],
            &[&control, &under_way(slow), &beside(Id::Of)],
        ),
    ];
    if plan.over(Transport::Stdio) {
        let closing = scenario("close-input-in-flight", &["stdio.shutdown.exits"], &[&under_way(slow), &[CloseInput]]);
        scenarios.push(closing.start(Start::Last));
    }
    if !plan.peer.transport.is_http() {
        return scenarios;
    }
    let hang_up = [FirstSign("slow".into()), HangUp("slow".into()), Healthy];
    let newcomer = [wait("control"), Pause(100), Healthy, As(1), Open];
    let crossed = [send("slow", slow), Pause(50), As(0), Ask(twin(Id::Of)), in_time(), As(1), wait("slow")];
    // No other scenario uses this id, so a server that confuses its clients spares the control.
    let apart = [send("control", &slow.clone().id(Id::Above(70_000)))];
    let crossed: [&[Step]; 4] = [&[As(1), Open], &apart, &crossed, &[wait("control")]];
    scenarios.extend([
        scenario("hang-up-in-flight", &["survives.disconnect"], &[&control, &under_way(slow), &hang_up, &newcomer])
            .start(Start::Last),
        scenario("clients-in-flight", &["http.clients.apart"], &crossed).start(Start::Last),
    ]);
    if plan.over(Transport::Sse) {
        let dropped = [StopListening, Pause(ms + 100), As(2), Open];
        let steps: [&[Step]; 3] = [&[As(1), Open], &under_way(slow), &dropped];
        scenarios.push(scenario("drop-stream-in-flight", &["survives.disconnect"], &steps).start(Start::Last));
    } else if !plan.peer.stateless() {
        let resumed = [in_time(), Resume("slow".into()), wait("control")];
        let aims = ["http.resume.same-stream", "survives.disconnect"];
        scenarios.push(scenario("resume", &aims, &[&control, &under_way(slow), &hang_up, &resumed]));
    }
    scenarios
}

/// Sessions that last, so that what a server does on a timer is seen however fast the other scenarios go.
fn idling(plan: &Plan) -> [Scenario; 2] {
    let aims = ["{roots,sampling,elicitation}.only-if-declared", "jsonrpc.request.{id,unique-id}"];
    let idle = |name| Scenario::new(name, &aims, [Listen, Healthy, Age(IDLE_MS), Healthy]);
    let full = idle("idle/full-client").declaring(all_capabilities(plan.peer.revision));
    [idle("idle/plain-client"), full]
}

fn burst(plan: &Plan) -> Scenario {
    let listing = plan.lists().next();
    let message = |index: usize| listing.clone().filter(|_| index % 8 == 7).unwrap_or(plan.probe());
    let sends = (0..24).map(|index| send(&index.to_string(), &message(index)));
    Scenario::new(
        "burst",
        &["jsonrpc.request.concurrent", "survives.concurrency"],
        sends.chain((0..24).map(|index| wait(&index.to_string()))),
    )
}

/// Cancellations of a request that is over, of one that is not yet made, and of none.
fn idle_cancellations(plan: &Plan) -> Scenario {
    let cancel = |id: Value| Probe(Message::notification("notifications/cancelled").params(json!({"requestId": id})));
    let steps = [
        send("done", &plan.probe()),
        wait("done"),
        Cancel("done".into()),
        Cancel("done".into()),
        Healthy,
        cancel("never-sent".into()),
        cancel(999_999.into()),
    ];
    Scenario::new("cancel-idle", &["survives.cancellation", "http.notification.status"], steps)
}

/// Many quick requests, each cancelled about when its response is being written.
fn cancellation_race(name: &str, messages: &[Message], rounds: usize) -> Scenario {
    // A response whose own stream was closed by the cancellation may stray onto the standing one.
    let mut steps = vec![Listen];
    steps.extend(messages.iter().cloned().map(OnlyIfQuick));
    for round in 0..rounds {
        steps.push(send("raced", &messages[round / 4 % messages.len()]));
        steps.extend(u64::checked_sub(round as u64 % 4, 1).map(Pause));
        steps.push(Cancel("raced".into()));
        steps.extend((round % 20 == 19).then_some(Healthy));
    }
    // Once the same requests have run their course, so have those that were cancelled.
    steps.extend(messages.iter().cloned().map(Ask));
    Scenario::new(name, &["survives.cancellation"], steps)
}

/// Two clients that use the same ids, each while the other is connected.
fn two_clients(plan: &Plan) -> Scenario {
    let same = |label: &str| plan.probe().id(Id::Of(label.into()));
    let steps = [
        As(1),
        Open,
        send("second", &plan.probe()),
        As(0),
        send("first", &same("second")),
        wait("first"),
        wait("second"),
        Healthy,
    ];
    Scenario::new("two-clients", &["http.clients.apart", "http.session.{several,id-unguessable}"], steps)
        .start(Start::Last)
        .phase(Phase::First)
}

/// Two questions to one tool at once, from one client and then under one id from two. Each is also asked alone.
fn rivals<'a>(plan: &Plan<'a>, tool: &'a Value) -> Option<Scenario> {
    let (name, least, mut other) =
        (tool["name"].as_str()?, plan.arguments(tool).least(), plan.arguments(tool).other()?);
    // A tool that takes a delay is surely still at work when the second question comes.
    let slow = plan.arguments(tool).slow(40).unwrap_or(least.clone());
    for (key, value) in slow.as_object()?.iter().filter(|(key, value)| least[key] != **value) {
        other[key] = value.clone();
    }
    let [first, second] = &[slow, other].map(|arguments| call(tool, arguments));
    let mut steps = vec![Control("alone".into(), vec![first.clone()]), OnlyIfServed("alone".into())];
    steps.extend([second, second, first, second, first].map(|message| Ask(message.clone())));
    steps.extend([send("a", first), send("b", second), wait("a"), wait("b"), Healthy]);
    if plan.peer.transport.shares_server() {
        steps.extend([As(1), Open]);
        for rival in [second.clone(), plan.probe()] {
            let rival = rival.id(Id::Of("a".into()));
            steps.extend([As(1), send("a", first), As(0), send("b", &rival), wait("b"), wait("a"), Healthy]);
        }
    }
    let aims = ["http.clients.apart", "jsonrpc.request.concurrent", "survives.concurrency"];
    let start = if plan.peer.transport.shares_server() { Start::Last } else { Start::Shared };
    Some(Scenario::new(format!("rivals/{name}"), &aims, steps).start(start))
}

fn hang_ups(plan: &Plan) -> Scenario {
    let message = plan.quick_call().unwrap_or(plan.probe());
    let mut steps = vec![send("half", &plan.probe().edit(Edit::Unfinished)), Pause(30), HangUp("half".into()), Healthy];
    // A call that is seen to end cannot be the reason for a silence later.
    steps.push(Ask(message.clone()));
    for pause in [0, 1, 2, 4, 8] {
        steps.extend([send("gone", &message), Pause(pause), HangUp("gone".into()), Healthy]);
    }
    steps.extend([Listen, StopListening]);
    // On the old transport, closing the stream ends the session.
    steps.extend((!plan.over(Transport::Sse)).then_some(Healthy));
    steps.extend([Pause(20), As(1), Open, Ask(message), Healthy]);
    Scenario::new("hang-ups", &["survives.disconnect", "survives.cancellation"], steps).start(Start::Last)
}

fn deletions(plan: &Plan) -> Vec<Scenario> {
    let delete = || Http("DELETE".into(), Vec::new());
    let busy = plan.slow_call(SLOW_MS).map(|(_, slow)| slow).or(plan.quick_call()).unwrap_or(plan.probe());
    let aims = ["http.session.{ended,delete}", "survives.session-end"];
    let mut scenarios = [
        Scenario::new(
            "delete-session",
            &aims,
            [delete(), Ask(plan.probe())]
                .into_iter()
                .chain(plan.ordinary().map(|mut it| Ask(it.swap_remove(0))))
                .chain([Http("GET".into(), Vec::new()), delete(), Pause(30), As(1), Open]),
        ),
        Scenario::new(
            "delete-in-flight",
            &aims,
            // Once the same call has run its course for another client, the first would have too.
            [Listen, send("busy", &busy), Healthy, delete(), As(1), Open, Ask(busy), Pause(100), Healthy],
        ),
    ];
    scenarios[1].in_flight = plan.slow_call(SLOW_MS).is_some();
    let opening = Ask(crate::mcp::dialect::initialize(plan.peer.revision.name(), &json!({})));
    let unready = Scenario::new("delete-unready", &aims[1..], [opening, delete(), Pause(30), As(1), Open]);
    let scenarios = scenarios
        .map(|scenario| scenario.start(Start::Last))
        .into_iter()
        .chain([unready.start(Start::Cold), deletion_while_asked(plan)]);
    scenarios.map(|scenario| scenario.phase(Phase::Last)).collect()
}

/// Calls the tools in turn, and deletes the session as soon as one waits for our answer.
fn deletion_while_asked(plan: &Plan) -> Scenario {
    let calls = plan.tools.iter().take(200).map(|tool| call(tool, plan.arguments(tool).least())).collect();
    let ending =
        [Http("DELETE".into(), Vec::new()), Consent(Answer::Accept), Pause(30), As(1), Open, Pause(200), Healthy];
    let steps = [Listen, Consent(Answer::Withhold), UntilAsked(calls)].into_iter().chain(ending);
    Scenario::new("delete-while-asked", &["survives.session-end"], steps)
        .declaring(all_capabilities(plan.peer.revision))
        .start(Start::Last)
}
