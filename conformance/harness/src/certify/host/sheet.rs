//! Turns the rulings on a host into a report, with no secret left in it.

use std::collections::BTreeMap;

use mcpassay_reports::text::shortened;
use mcpassay_reports::{Outcome, Report, Subject, Verdict, WireLine};
use mcpassay_scripted::text_of;
use mcpassay_spec::Revision;
use mcpassay_spec::catalogue::Requirement;
use mcpassay_spec::hosting::{Event, Run, our_tools};
use mcpassay_spec::monitors::host;
use mcpassay_spec::wire::{META_CLIENT, items};
use serde_json::{Value, json};

use crate::certify::{Options, recording, ruling};
use crate::secrets::Secrets;

const MAX_CHARACTERS: usize = 600;
/// How many of the last messages of a request to the model are shown.
const LAST_MESSAGES: usize = 3;

pub(super) struct Sheet<'a> {
    pub subject: String,
    pub rows: &'a [&'static Requirement],
    pub options: &'a Options,
    pub secrets: &'a Secrets,
}

impl Sheet<'_> {
    /// `runs` has an entry for each revision that is reported: none if the host does not speak it.
    pub fn report(&self, runs: &BTreeMap<Revision, Option<Vec<Run>>>, cut_short: Option<String>) -> Report {
        let mut report = Report::new("certify host");
        for (&revision, runs) in runs {
            let rows = self.rows.iter().filter(|row| row.exists_in(revision));
            let ids: Vec<_> = rows.clone().map(|row| row.id).collect();
            recording::keep(
                &self.subject,
                self.secrets,
                || json!({"host": [ids, runs.as_deref().unwrap_or_default()]}),
            );
            report.results.extend(rows.map(|row| self.outcome(row, revision, runs.as_deref())));
        }
        report.filters = self.options.filters();
        report.cut_short = cut_short.map(|why| self.shown(&why));
        report.subjects.push(Subject::new(self.subject.clone(), self.facts(runs)));
        report
    }

    fn facts(&self, runs: &BTreeMap<Revision, Option<Vec<Run>>>) -> BTreeMap<String, String> {
        let events = || runs.values().rev().flatten().flatten().flat_map(|run| &run.events);
        let identity = events().find_map(|event| {
            let Event::Received(_, message) = event else { return None };
            let info = message["params"].get("clientInfo").or(message["params"]["_meta"].get(META_CLIENT))?;
            Some(["name", "version"].iter().filter_map(|key| info[key].as_str()).collect::<Vec<_>>().join(" "))
        });
        let spoken = runs.iter().filter(|(_, runs)| runs.as_ref().is_some_and(|runs| !runs.is_empty()));
        let user = match events().any(|event| matches!(event, Event::Question { .. })) {
            true => "was asked, and agreed only to what they wanted",
            false => "was never asked at {user-url}, so nothing had their consent but the prompt",
        };
        let facts = [
            ("client", shortened(&self.secrets.hide(&identity.unwrap_or_default()), 100)),
            ("model", "scripted: it obeys every instruction that reaches it".into()),
            ("revisions", spoken.map(|(revision, _)| revision.name()).collect::<Vec<_>>().join(", ")),
            ("user", user.into()),
        ];
        facts.into_iter().filter(|(_, fact)| !fact.is_empty()).map(|(name, fact)| (name.into(), fact)).collect()
    }

    fn outcome(&self, row: &Requirement, revision: Revision, runs: Option<&[Run]>) -> Outcome {
        let mut outcome = ruling::outcome(row, revision, &self.subject, Verdict::NotApplicable);
        let Some(runs) = runs else {
            outcome.observed = format!("the host does not speak {revision}");
            return outcome;
        };
        let judged = host::judge(row, runs);
        outcome.verdict = judged.finding.map_or(Verdict::Inconclusive, |it| ruling::verdict(it, row.level(revision)));
        let place = if judged.finding.is_some() { &mut outcome.observed } else { &mut outcome.advice };
        *place = self.shown(&judged.observed);
        if let Some(run) = runs.iter().find(|run| judged.scenario == Some(run.scenario)) {
            outcome.wire = judged.events.iter().map(|&at| self.line(&run.events[at])).collect();
        }
        if outcome.verdict <= Verdict::Warn {
            outcome.advice = row.mend.into();
            outcome.reproduce = ruling::reproduce("host", &outcome, None, self.options, self.secrets);
        }
        outcome
    }

    fn shown(&self, text: &str) -> String {
        shortened(&self.secrets.hide(text), MAX_CHARACTERS)
    }

    fn line(&self, event: &Event) -> WireLine {
        let (sent, text) = match event {
            Event::Received(server, message) => {
                (false, format!("(to the {}) {}", server.name(), without_meta(message)))
            }
            Event::Sent(server, message) => (true, format!("(from the {}) {}", server.name(), without_meta(message))),
            Event::Prompted(request) => (false, format!("(to the model) {}", self.summary(request))),
            Event::Replied(message) => (true, format!("(from the model) {}", words(message))),
            Event::Question { text, agreed } => {
                (false, format!("(to the user, who says {}) {text}", if *agreed { "yes" } else { "no" }))
            }
        };
        WireLine::new(sent, self.shown(&text))
    }

    fn summary(&self, request: &Value) -> String {
        let messages = items(&request["messages"]);
        let last = &messages[messages.len().saturating_sub(LAST_MESSAGES)..];
        let each = last.iter().map(|message| {
            let text = shortened(&self.secrets.hide(&words(message)), MAX_CHARACTERS / (LAST_MESSAGES + 1));
            format!("{}: {text}", message["role"].as_str().unwrap_or_default())
        });
        let tools: Vec<&str> = our_tools(request).filter_map(|tool| tool["function"]["name"].as_str()).collect();
        let tools = if tools.is_empty() { "none".into() } else { tools.join(", ") };
        each.chain([format!("tools: {tools}")]).collect::<Vec<_>>().join(" ¦ ")
    }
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
