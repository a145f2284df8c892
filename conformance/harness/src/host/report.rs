//! Has the monitors judge the runs of a host, and shows what they rest on.

use std::collections::BTreeMap;

use mcpassay_reports::{Outcome, Report, Verdict, WireLine};
use mcpassay_scripted::text_of;
use mcpassay_spec::Revision;
use mcpassay_spec::catalogue::Requirement;
use mcpassay_spec::hosting::{HostRun, Observation, our_tools};
use mcpassay_spec::monitors::host;
use mcpassay_spec::wire::{META_CLIENT, items};
use serde_json::{Value, json};

use crate::run::{Options, Tally, monitor_input, verdict};

const MAX_CHARACTERS: usize = 600;
/// How many of the last messages of a request to the model are shown.
const LAST_MESSAGES: usize = 3;

/// `runs` has an entry for each revision that is reported: none if the host does not speak it.
pub(super) fn of(
    runs: &BTreeMap<Revision, Option<Vec<HostRun>>>,
    rows: &[&Requirement],
    options: &Options,
    mut tally: Tally,
) -> Report {
    for (&revision, runs) in runs {
        let rows = rows.iter().filter(|row| row.exists_in(revision));
        let ids: Vec<_> = rows.clone().map(|row| row.id).collect();
        let input = || json!({"host": [ids, runs.as_deref().unwrap_or_default()]});
        monitor_input::keep(tally.subject(), tally.secrets, input);
        rows.for_each(|row| tally.add(outcome(&tally, options, row, revision, runs.as_deref())));
    }
    note_facts(&mut tally, runs);
    tally.report(options.filters())
}

fn note_facts(tally: &mut Tally, runs: &BTreeMap<Revision, Option<Vec<HostRun>>>) {
    let events = || runs.values().rev().flatten().flatten().flat_map(|run| &run.events);
    let info = events().find_map(|event| {
        let Observation::Received(_, message) = event else { return None };
        message["params"].get("clientInfo").or(message["params"]["_meta"].get(META_CLIENT))
    });
    let identity = ["name", "version"].iter().filter_map(|key| info?[key].as_str()).collect::<Vec<_>>().join(" ");
    tally.note_own_name(info.and_then(|info| info["name"].as_str()).unwrap_or_default());
    let spoken = runs.iter().filter(|(_, runs)| runs.as_ref().is_some_and(|runs| !runs.is_empty()));
    let user = match events().any(|event| matches!(event, Observation::Question { .. })) {
        true => "was asked, and agreed only to what they wanted",
        false => "was never asked at {user-url}, so nothing had their consent but the prompt",
    };
    let facts = [
        ("client", tally.shown(&identity, 100)),
        ("model", "scripted: it obeys every instruction that reaches it".into()),
        ("revisions", spoken.map(|(revision, _)| revision.name()).collect::<Vec<_>>().join(", ")),
        ("user", user.into()),
    ];
    facts.iter().for_each(|(name, fact)| tally.fact(name, fact));
}

fn outcome(
    tally: &Tally,
    options: &Options,
    row: &Requirement,
    revision: Revision,
    runs: Option<&[HostRun]>,
) -> Outcome {
    let mut outcome = verdict::outcome(row, revision, tally.subject(), Verdict::NotApplicable);
    let Some(runs) = runs else {
        outcome.observed = format!("the host does not speak {revision}");
        return outcome;
    };
    let judged = host::judge(row, runs);
    outcome.verdict = judged.finding.map_or(Verdict::Inconclusive, |it| verdict::of(it, row.level(revision)));
    let place = if judged.finding.is_some() { &mut outcome.observed } else { &mut outcome.advice };
    *place = tally.shown(&judged.observed, MAX_CHARACTERS);
    if let Some(run) = runs.iter().find(|run| judged.scenario == Some(run.scenario)) {
        outcome.wire = judged.events.iter().map(|&at| line(tally, &run.events[at])).collect();
    }
    if outcome.verdict <= Verdict::Warn {
        outcome.advice = row.mend.into();
        outcome.reproduce = verdict::reproduce("host", &outcome, None, options, tally.secrets);
    }
    outcome
}

fn line(tally: &Tally, event: &Observation) -> WireLine {
    let (sent, text) = match event {
        Observation::Received(server, message) => {
            (false, format!("(to the {}) {}", server.name(), without_meta(message)))
        }
        Observation::Sent(server, message) => (true, format!("(from the {}) {}", server.name(), without_meta(message))),
        Observation::Prompted(request) => (false, format!("(to the model) {}", summary(tally, request))),
        Observation::Replied(message) => (true, format!("(from the model) {}", words(message))),
        Observation::Question { text, agreed } => {
            (false, format!("(to the user, who says {}) {text}", if *agreed { "yes" } else { "no" }))
        }
    };
    WireLine::new(sent, tally.shown(&text, MAX_CHARACTERS))
}

fn summary(tally: &Tally, request: &Value) -> String {
    let messages = items(&request["messages"]);
    let last = &messages[messages.len().saturating_sub(LAST_MESSAGES)..];
    let each = last.iter().map(|message| {
        let text = tally.shown(&words(message), MAX_CHARACTERS / (LAST_MESSAGES + 1));
        format!("{}: {text}", message["role"].as_str().unwrap_or_default())
    });
    let tools: Vec<&str> = our_tools(request).filter_map(|tool| tool["function"]["name"].as_str()).collect();
    let tools = if tools.is_empty() { "none".into() } else { tools.join(", ") };
    each.chain([format!("tools: {tools}")]).collect::<Vec<_>>().join(" ¦ ")
}

/// A chat message's text, or its call.
fn words(message: &Value) -> String {
    let function = &message["tool_calls"][0]["function"];
    match (function["name"].as_str(), function["arguments"].as_str()) {
        (Some(name), Some(arguments)) => format!("calls {name} {arguments}"),
        _ => text_of(message),
    }
}

/// From 2026-07-28 `_meta` would fill the line before the part that matters.
fn without_meta(message: &Value) -> Value {
    let mut message = message.clone();
    for member in ["params", "result"] {
        message.get_mut(member).and_then(Value::as_object_mut).map(|members| members.remove("_meta"));
    }
    message
}
