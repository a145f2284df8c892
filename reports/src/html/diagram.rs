//! Sequence diagrams, laid out for a CSS grid so that their labels wrap on a narrow screen.

use serde::Serialize;
use serde_json::Value;

use crate::text::shortened;
use crate::{Outcome, TraceStep, WireLine};

const MAX_LABEL: usize = 90;

/// Each party has two columns, and its lifeline runs between them.
#[derive(Serialize)]
pub(super) struct Diagram {
    parties: Vec<String>,
    steps: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    /// `right`, `left` or `note`.
    kind: &'static str,
    /// Grid lines, from 1.
    start: usize,
    end: usize,
    text: String,
}

impl Diagram {
    /// The counterexample of `outcome`, or else its wire log.
    pub fn of(outcome: &Outcome) -> Option<Self> {
        let mut diagram = Self { parties: Vec::new(), steps: Vec::new() };
        if outcome.trace.is_empty() {
            diagram.parties = ["mcpassay", "peer"].map(String::from).into();
            outcome.wire.iter().for_each(|line| diagram.add(&step(line)));
        } else {
            outcome.trace.iter().for_each(|step| diagram.add(step));
        }
        (!diagram.steps.is_empty()).then_some(diagram)
    }

    fn lifeline(&mut self, party: &str) -> usize {
        let place = self.parties.iter().position(|known| known == party).unwrap_or_else(|| {
            self.parties.push(party.to_owned());
            self.parties.len() - 1
        });
        2 * place + 2
    }

    fn add(&mut self, step: &TraceStep) {
        let from = self.lifeline(&step.from);
        let (kind, start, end) = match step.to.as_ref().map(|to| self.lifeline(to)) {
            Some(to) if to > from => ("right", from, to),
            Some(to) if to < from => ("left", to, from),
            _ => ("note", from - 1, from + 1),
        };
        self.steps.push(Step { kind, start, end, text: step.text.clone() });
    }
}

fn step(line: &WireLine) -> TraceStep {
    let (from, to) = if line.sent { ("mcpassay", "peer") } else { ("peer", "mcpassay") };
    let event = line.text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).filter(|it| !it.contains('{'));
    let text = event.map(String::from).or_else(|| gist(&line.text)).unwrap_or_else(|| line.text.clone());
    TraceStep { from: from.into(), to: event.is_none().then(|| to.into()), text: shortened(&text, MAX_LABEL) }
}

/// A JSON-RPC message or batch in a few words, if the line holds all of one.
fn gist(text: &str) -> Option<String> {
    // An HTTP method and its headers, which are in brackets, may come first.
    let tries = if text.starts_with(['{', '[']) { 1 } else { 2 };
    let mut starts = text.match_indices(['{', '[']).take(tries).map(|(start, _)| start);
    let message: Value = match starts.find_map(|start| serde_json::from_str(&text[start..]).ok()) {
        Some(Value::Array(batch)) => return Some(format!("a batch of {}", batch.len())),
        Some(message) => message,
        None => return (text.starts_with('{') && !text.ends_with('…')).then(|| "not JSON".into()),
    };
    let id = message.get("id").map(|id| format!(", id {id}")).unwrap_or_default();
    let what = match (message["method"].as_str(), message.get("error")) {
        (Some(method), _) => method.to_owned(),
        (None, Some(error)) => format!("error {}", error["code"]),
        (None, None) => message.get("result").map(|_| "result".to_owned())?,
    };
    Some(what + &id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_labelled_by_what_it_is() {
        let table = [
            (r#"POST [Origin: a] {"id":"7","method":"ping"}"#, Some(r#"ping, id "7""#)),
            (r#"data: {"error":{"code":-32700}}"#, Some("error -32700")),
            (r#"[{"method":"ping"},{"method":"ping"}]"#, Some("a batch of 2")),
            (r#"{"id":1,"params":{}"#, Some("not JSON")),
            (r#"{"id":1,"resu…"#, None),
            ("HTTP 400", None),
        ];
        table.iter().for_each(|(line, label)| assert_eq!(gist(line).as_deref(), *label));
    }
}
