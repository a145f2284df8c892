//! Well-formed traffic at once or in an awkward order: cancellations, hang-ups and deletions at every stage.

use super::prelude::*;
use crate::scenario::Step;

fn send(label: &str, message: &Message) -> Step {
    Send(label.into(), message.clone())
}

fn wait(label: &str) -> Step {
    Await(label.into())
}

pub(super) fn scenarios(plan: &Plan) -> Vec<Scenario> {
    let mut scenarios = Vec::new();
    if let Some((tool, slow)) = plan.slow_call() {
        let slow = slow.edit(Edit::Progress { text: true });
        scenarios.extend(in_flight(plan, &slow).into_iter().map(|scenario| scenario.calling(tool)));
    }
    scenarios.extend([burst(plan), idle_cancellations(plan), cancellation_race(plan)]);
    if !plan.over(Transport::Stdio) {
        scenarios.extend([two_clients(plan), hang_ups(plan)]);
    }
    if plan.over(Transport::Http) && !plan.profile.stateless() {
        scenarios.extend(deletions(plan));
    }
    scenarios
}

/// What can be done only while a call is running.
fn in_flight(plan: &Plan, slow: &Message) -> Vec<Scenario> {
    let beside = |id: Id| plan.probe().id(id);
    let under_way = || [send("slow", slow), Healthy, Pause(50)];
    let then = |steps: Vec<Step>| under_way().into_iter().chain(steps);
    let outlast = Outlast { label: "slow".into(), like: "control".into() };
    let cancelled = then(vec![Cancel("slow".into()), Healthy, AwaitOrRepeat("control".into(), slow.clone()), outlast]);
    let attempt: Vec<Step> = [send("control", slow)].into_iter().chain(cancelled).collect();
    let mut scenarios = vec![
        Scenario::new(
            "cancel-in-flight",
            &["cancellation.{no-*,spares-others}", "survives.cancellation"],
            [attempt.clone(), vec![OnlyIfLate("slow".into())], attempt].concat(),
        ),
        Scenario::new(
            "id-types",
            &["jsonrpc.id.types-distinct", "survives.concurrency"],
            then(vec![Ask(beside(Id::TextOf("slow".into()))), wait("slow")]),
        ),
        Scenario::new(
            "id-duplicate",
            &["jsonrpc.id.duplicate-in-flight", "survives.concurrency"],
            [send("control", slow)].into_iter().chain(then(vec![
                send("twin", &beside(Id::Of("slow".into()))),
                wait("control"),
                Settle(vec!["slow".into(), "twin".into()]),
            ])),
        ),
    ];
    if plan.over(Transport::Stdio) {
        return scenarios;
    }
    let hung_up = vec![
        FirstSign("slow".into()),
        HangUp("slow".into()),
        Healthy,
        wait("control"),
        Pause(100),
        Healthy,
        As(1),
        Open,
    ];
    scenarios.push(
        Scenario::new(
            "hang-up-in-flight",
            &["survives.disconnect"],
            [send("control", slow)].into_iter().chain(then(hung_up)),
        )
        .start(Start::Last),
    );
    let crossed =
        [As(1), Open, send("slow", slow), Pause(50), As(0), Ask(beside(Id::Of("slow".into()))), As(1), wait("slow")];
    scenarios.push(Scenario::new("clients-in-flight", &["http.clients.apart"], crossed).start(Start::Last));
    if plan.over(Transport::Http) && !plan.profile.stateless() {
        let resumed =
            vec![FirstSign("slow".into()), HangUp("slow".into()), Healthy, Resume("slow".into()), wait("other")];
        scenarios.push(Scenario::new(
            "resume",
            &["http.resume.same-stream", "survives.disconnect"],
            [send("other", slow)].into_iter().chain(then(resumed)),
        ));
    }
    if plan.over(Transport::Sse) {
        let dropped = [As(1), Open].into_iter().chain(then(vec![StopListening, Pause(900), As(2), Open]));
        scenarios.push(Scenario::new("drop-stream-in-flight", &["survives.disconnect"], dropped).start(Start::Last));
    }
    scenarios
}

fn burst(plan: &Plan) -> Scenario {
    let listing =
        LISTS.iter().find(|list| plan.profile.declares(list.capability)).map(|list| Message::request(list.method));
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

/// Many quick calls, each cancelled about when its response is being written.
fn cancellation_race(plan: &Plan) -> Scenario {
    let message = plan.quick_call().unwrap_or(plan.probe());
    let mut steps = vec![send("timed", &message), wait("timed"), OnlyIfQuick("timed".into())];
    for round in 0..if plan.over(Transport::Stdio) { 400 } else { 24 } {
        steps.push(send("raced", &message));
        steps.extend(u64::checked_sub(round % 4, 1).map(Pause));
        steps.push(Cancel("raced".into()));
        steps.extend((round % 20 == 19).then_some(Healthy));
    }
    Scenario::new("cancel-race", &["survives.cancellation"], steps)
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

fn hang_ups(plan: &Plan) -> Scenario {
    let message = plan.quick_call().unwrap_or(plan.probe());
    let mut steps = vec![send("half", &plan.probe().edit(Edit::Unfinished)), Pause(30), HangUp("half".into()), Healthy];
    for pause in [0, 1, 2, 4, 8] {
        steps.extend([send("gone", &message), Pause(pause), HangUp("gone".into()), Healthy]);
    }
    steps.extend([Listen, StopListening]);
    // On the old transport, closing the stream ends the session.
    steps.extend((!plan.over(Transport::Sse)).then_some(Healthy));
    steps.extend([Pause(20), As(1), Open]);
    Scenario::new("hang-ups", &["survives.disconnect", "survives.cancellation"], steps).start(Start::Last)
}

fn deletions(plan: &Plan) -> Vec<Scenario> {
    let delete = || Http("DELETE".into(), Vec::new());
    let busy = plan.slow_call().map(|(_, slow)| slow).or(plan.quick_call()).unwrap_or(plan.probe());
    let aims = ["http.session.{ended,delete}", "survives.session-end"];
    let scenarios = [
        Scenario::new("delete-session", &aims, [delete(), Ask(plan.probe()), delete(), Pause(30), As(1), Open]),
        Scenario::new(
            "delete-in-flight",
            &aims,
            [Listen, send("busy", &busy), FirstSign("busy".into()), delete(), Pause(30), As(1), Open],
        ),
    ];
    scenarios.map(|scenario| scenario.start(Start::Last).phase(Phase::Last)).into()
}
