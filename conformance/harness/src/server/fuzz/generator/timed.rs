//! Generates well-formed traffic whose point is its timing: many requests at once, cancellations and hang-ups.

use super::pool::{BRIEF_MS, SLOW_MS, Tool};
use super::prelude::*;
use super::unusual;
use crate::server::scenario::Consent as Answer;

pub(super) const BRIEF: &[(usize, Move)] =
    &[(3, race), (3, namesakes), (2, unusual::split), (3, hang_up), (1, drained)];

impl Generator<'_, '_, '_> {
    /// A call that stays in flight, with the arguments that `delayed` picks.
    pub fn in_flight(&mut self, delayed: fn(&Tool) -> Option<&Value>) -> Option<Message> {
        let calls: Vec<Message> = self.pool.tools.iter().filter_map(|tool| Some(tool.call(delayed(tool)?))).collect();
        let call = self.choices.among(&calls)?.clone();
        Some(if self.choices.one_in(4) { call } else { call.edit(Edit::Progress { text: true }) })
    }
}

/// Requests that are sent without waiting, with cancellations and stray messages among them.
pub(super) fn crowd(generator: &mut Generator) -> Vec<Step> {
    // Over HTTP each of them needs a connection of its own, and a crowd costs as much as a dozen other cases.
    if generator.peer.transport.is_http() && !generator.choices.one_in(4) {
        return Vec::new();
    }
    let (mut steps, mut open) = (Vec::new(), Vec::new());
    let (count, variety) = generator.choices.pick([(3, 2), (6, 3), (12, 8), (24, 24)]);
    for index in 0..count {
        let label = index.to_string();
        let message = if generator.choices.one_in(variety) { generator.quick_call() } else { generator.probe() };
        steps.push(send(&label, message));
        open.push(label);
        if generator.choices.one_in(2 * variety) {
            steps.push(match generator.choices.one_in(3) {
                true => Tell(generator.stray()),
                false => Cancel(open.swap_remove(generator.choices.below(open.len()))),
            });
        }
    }
    steps.extend(open.into_iter().map(Await));
    steps
}

/// A call that is withdrawn: at once, when it is over, or while the server waits for our answer.
pub(super) fn withdrawn(generator: &mut Generator) -> Vec<Step> {
    let (sent, cancel) = (send("it", generator.quick_call()), || Cancel("it".into()));
    match generator.choices.below(4) {
        0 => vec![sent, cancel()],
        1 => vec![sent, cancel(), cancel()],
        2 => vec![sent, wait("it"), cancel()],
        _ if generator.peer.stateless() => Vec::new(),
        _ => {
            let hangs_up = generator.over(Transport::Http) && generator.choices.one_in(2);
            let withdrawal = if hangs_up { HangUp("it".into()) } else { cancel() };
            vec![Consent(Answer::Withhold), sent, FirstSign("it".into()), withdrawal, Consent(Answer::Accept), Healthy]
        }
    }
}

/// Many quick calls, each cancelled about when its response is being written.
fn race(generator: &mut Generator) -> Vec<Step> {
    let sent = send("raced", generator.quick_call());
    let between = generator.choices.pick([Pause(0), Pause(1), Pause(2), Healthy]);
    generator.times = 16;
    vec![sent, between, Cancel("raced".into())]
}

/// A second request under the id of one that is in flight, or under that id as a string.
fn namesakes(generator: &mut Generator) -> Vec<Step> {
    let Some(call) = generator.in_flight(|tool| tool.brief.as_ref()) else { return Vec::new() };
    let id = if generator.choices.one_in(2) { Id::Of("slow".into()) } else { Id::TextOf("slow".into()) };
    let twin = send("twin", generator.probe().id(id));
    // The control shows when the call is due, so that a lost response costs no timeout.
    let settle = Settle(vec!["slow".into(), "twin".into()]);
    vec![send("slow", call.clone()), Healthy, twin, Ask(call), settle]
}

fn hang_up(generator: &mut Generator) -> Vec<Step> {
    if !generator.peer.transport.is_http() {
        return Vec::new();
    }
    let hang_up = HangUp("gone".into());
    let call = generator.in_flight(|tool| tool.brief.as_ref()).filter(|_| !generator.choices.one_in(4));
    let Some(call) = call else {
        let unfinished = generator.probe().edit(Edit::Unfinished);
        let message = if generator.choices.one_in(2) { unfinished } else { generator.quick_call() };
        return vec![send("gone", message), Pause(generator.choices.pick([0, 1, 4, 10])), hang_up];
    };
    let mut steps = vec![send("gone", call.clone()), FirstSign("gone".into()), hang_up];
    if generator.over(Transport::Http) && !generator.peer.stateless() && generator.choices.one_in(2) {
        steps.extend([Ask(call), Resume("gone".into())]);
    } else {
        steps.push(Pause(BRIEF_MS + 10));
    }
    steps
}

fn drained(generator: &mut Generator) -> Vec<Step> {
    if !generator.over(Transport::Http) {
        return Vec::new();
    }
    vec![send("it", generator.quick_call()), wait("it"), Drain("it".into())]
}

/// A cancellation in good time, beside the same call left to run.
pub(super) fn cancellation(generator: &mut Generator) -> Vec<Step> {
    let Some(call) = generator.in_flight(|tool| tool.slow.as_ref()) else { return Vec::new() };
    let id = if generator.choices.one_in(4) { Id::Once(json!(0)) } else { Id::Fresh };
    vec![
        send("control", call.clone()),
        send("slow", call.clone().id(id)),
        Pause(generator.choices.pick([SLOW_MS / 10, SLOW_MS / 5])),
        Cancel("slow".into()),
        Healthy,
        AwaitOrRepeat("control".into(), call),
        Outlast { label: "slow".into(), like: "control".into() },
    ]
}
