//! One generated conversation with a server, as it is played, shrunk and saved.

use std::path::Path;
use std::time::Duration;

use mcpassay_spec::Revision;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Error;
use crate::mcp::edit;
use crate::mcp::edit::Edit;
use crate::mcp::message::{Id, Message};
use crate::search::without_parts;
use crate::server::scenario::{Consent, Scenario, Start, Step};

/// Stands for the scratch folder, which is another in each run.
pub(super) const SCRATCH: &str = "{scratch}";
/// The most steps that a saved case may come to, its size with every repeat, and its longest pause.
const MAX_STEPS: usize = 20_000;
const MAX_BYTES: usize = 64 << 20;
const MAX_PAUSE_MS: u64 = 60_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Case {
    pub revision: Revision,
    pub start: Start,
    /// What our client declares.
    pub capabilities: Value,
    /// How often the steps are played. A race needs many tries.
    pub times: usize,
    pub steps: Vec<Step>,
}

/// The messages that a step holds. Every kind is named, so that a new one cannot slip past [`Case::check`].
pub(super) fn messages(step: &mut Step) -> &mut [Message] {
    match step {
        Step::Send(_, message)
        | Step::AwaitOrRepeat(_, message)
        | Step::Ask(message)
        | Step::Probe(message)
        | Step::Tell(message)
        | Step::Rounds(message, _)
        | Step::OnlyIfQuick(message) => std::slice::from_mut(message),
        Step::Batch(messages) | Step::UntilAsked(messages) | Step::Control(_, messages) => messages,
        Step::Open
        | Step::As(_)
        | Step::Healthy
        | Step::Await(_)
        | Step::Settle(_)
        | Step::Pages(_)
        | Step::FirstSign(_)
        | Step::Outlast { .. }
        | Step::Drain(_)
        | Step::Cancel(_)
        | Step::HangUp(_)
        | Step::Resume(_)
        | Step::Listen
        | Step::StopListening
        | Step::Http(..)
        | Step::CloseInput
        | Step::Consent(_)
        | Step::InTime(..)
        | Step::OnlyIfAsked
        | Step::NextPage(_)
        | Step::PagesUnder(..)
        | Step::OnlyIfServed(_)
        | Step::Vary(..)
        | Step::Flawed(..)
        | Step::Outstanding
        | Step::Age(_)
        | Step::Pause(_) => &mut [],
    }
}

fn bind(value: &mut Value, scratch: &Path) {
    match value {
        Value::String(text) if text.starts_with(SCRATCH) => {
            text.replace_range(..SCRATCH.len(), &scratch.to_string_lossy())
        }
        Value::Array(items) => items.iter_mut().for_each(|item| bind(item, scratch)),
        Value::Object(members) => members.values_mut().for_each(|member| bind(member, scratch)),
        _ => {}
    }
}

impl Case {
    pub fn scenario(&self, scratch: &Path) -> Scenario {
        let mut steps = self.steps.clone();
        let params = steps.iter_mut().flat_map(messages).filter_map(|message| message.params.as_mut());
        params.for_each(|params| bind(params, scratch));
        let steps = std::iter::repeat_n(steps, self.times).flatten();
        Scenario::new("fuzz", &[], steps).start(self.start).declaring(self.capabilities.clone())
    }

    /// The scenario of a search. A call that is repeated without waiting is timed first: a server that does one thing
    /// at a time must get through them all within `timeout`, or it would seem to hang.
    pub fn paced(&self, scratch: &Path, timeout: Duration) -> Scenario {
        let mut scenario = self.scenario(scratch);
        if let (Some(Step::Send(_, call)), 2..) = (scenario.steps.first().cloned(), self.times) {
            let (label, most_ms) = (|| "timed".to_owned(), timeout.as_millis() as u64 / (2 * self.times as u64));
            scenario
                .steps
                .splice(..0, [Step::Send(label(), call), Step::Await(label()), Step::InTime(label(), most_ms)]);
        }
        scenario
    }

    /// `cases` as one, which declares what the last of them does.
    pub fn joined(cases: &[Self]) -> Option<Self> {
        let (first, last) = (cases.first()?, cases.last()?);
        let between = [Step::As(0), Step::Consent(Consent::Accept), Step::Healthy];
        let parts: Vec<Vec<Step>> = cases.iter().map(|case| vec![case.steps.clone(); case.times].concat()).collect();
        let start = if first.start == Start::Cold { Start::Cold } else { last.start };
        Some(Self { start, times: 1, steps: parts.join(&between[..]), ..last.clone() })
    }

    pub fn simpler(&self) -> Vec<Self> {
        let with = |steps| Self { steps, ..self.clone() };
        let mut cases: Vec<Self> = without_parts(&self.steps).into_iter().map(with).collect();
        // Unless the opening is the point, the ordinary one will do, and saves starting a program for each try.
        if let Some(open) = self.steps.iter().position(|step| matches!(step, Step::Open | Step::Healthy))
            && self.start == Start::Cold
        {
            cases.insert(0, Self { start: Start::Shared, ..with(self.steps[open + 1..].to_vec()) });
        }
        cases.extend((self.times > 1).then(|| Self { times: 1, ..self.clone() }));
        for (index, step) in self.steps.iter().enumerate() {
            cases.extend(simpler_steps(step).into_iter().map(|step| {
                let mut case = self.clone();
                case.steps[index] = step;
                case
            }));
        }
        cases
    }

    /// Refuses a saved case that would take too long, or call a tool that is not `allowed`.
    pub fn check(&self, allowed: impl Fn(&Value) -> bool) -> Result<(), Error> {
        // A variation could turn its control into a call of any tool.
        if self.steps.iter().any(|step| matches!(step, Step::Vary(..) | Step::Flawed(..))) {
            return Err(Error::new("a saved scenario cannot have the steps `vary` and `flawed`"));
        }
        let pauses = self.steps.iter().map(|step| if let Step::Pause(ms) | Step::Age(ms) = step { *ms } else { 0 });
        let paused = pauses.fold(0, u64::saturating_add).saturating_mul(self.times as u64);
        if self.steps.len().max(1).saturating_mul(self.times) > MAX_STEPS || paused > MAX_PAUSE_MS {
            return Err(Error::new(format!("a scenario may have {MAX_STEPS} steps, and pause for a minute in all")));
        }
        if json!(self.steps).to_string().len().saturating_mul(self.times) > MAX_BYTES {
            return Err(Error::new(format!("a scenario may come to {} MiB, with its repeats", MAX_BYTES >> 20)));
        }
        match self.sent().iter().find(|sent| sent["method"] == "tools/call" && !allowed(&sent["params"]["name"])) {
            Some(call) => {
                let name = &call["params"]["name"];
                Err(Error::new(format!("the scenario calls the tool {name}: allow that with --tools")))
            }
            None if self.steps.clone().iter_mut().flat_map(messages).any(|message| rewrites_a_call(message)) => {
                Err(Error::new("the scenario rewrites the bytes of a call, so we cannot tell which tool that names"))
            }
            None => Ok(()),
        }
    }

    /// The JSON that it sends, without what is bound when it runs.
    pub fn sent(&self) -> Vec<Value> {
        let mut sent = Vec::new();
        for message in self.steps.clone().iter_mut().flat_map(messages) {
            let value = json!({"method": message.method, "params": message.params.take().unwrap_or(json!({}))});
            let value = edit::json(value, &message.edits);
            let bytes = edit::pieces(&value, &message.edits).concat();
            let lines = bytes.split(|&byte| byte == b'\n').chain([&bytes[..]]);
            for read in lines.filter_map(|line| serde_json::from_slice(line).ok()).chain([value]) {
                match read {
                    Value::Array(batch) => sent.extend(batch),
                    single => sent.push(single),
                }
            }
        }
        sent
    }
}

/// A server may read bytes that are no JSON to us. The generator damages only messages that name nothing.
fn rewrites_a_call(message: &Message) -> bool {
    let written = |edit: &Edit| match edit {
        Edit::Raw(bytes) | Edit::Replace(_, bytes) | Edit::Append(bytes) => Some(bytes.text().into_owned()),
        _ => None,
    };
    let texts: Vec<String> = message.edits.iter().filter_map(written).collect();
    let meant = || edit::json(json!({"method": message.method}), &message.edits).to_string();
    !texts.is_empty() && (meant() + &texts.concat()).contains("call")
}

/// A response is a request with edits. With only some of them it is both, which is no plainer and hides the cause.
fn is_hybrid(message: &Message) -> bool {
    let sent = edit::json(json!({"method": message.method}), &message.edits);
    sent.get("method").is_some() && (sent.get("result").is_some() || sent.get("error").is_some())
}

fn simpler_steps(step: &Step) -> Vec<Step> {
    let mut step = step.clone();
    if let Step::Batch(members) = &step {
        return without_parts(members).into_iter().filter(|rest| !rest.is_empty()).map(Step::Batch).collect();
    }
    let Some(message) = messages(&mut step).first().cloned() else { return Vec::new() };
    let edited = without_parts(&message.edits).into_iter().map(|edits| Message { edits, ..message.clone() });
    let edited = edited.filter(|plainer| !is_hybrid(plainer) || is_hybrid(&message));
    let is_unusual = matches!(message.id, Id::After(_) | Id::Above(_) | Id::Once(_));
    let plainer = edited.chain(is_unusual.then(|| message.clone().id(Id::Fresh)));
    let replaced = |plainer| {
        let mut step = step.clone();
        messages(&mut step)[0] = plainer;
        step
    };
    plainer.map(replaced).collect()
}
