//! Applies the faults that change what goes out.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use super::active::Faults;
use super::change::{ANY, Change, On, push, set};
use super::effect::Effect;
use crate::server::frame::{Extent, Frame};
use crate::server::message::{QUESTION, Request};
use crate::server::refusal::Cause;

/// A message on its way out.
pub struct Outgoing<'a> {
    pub message: Value,
    pub cause: Option<Cause>,
    /// The request that it answers or belongs to.
    pub request: Option<&'a Request>,
}

impl Outgoing<'_> {
    fn params(&self) -> &Value {
        self.request.map_or(&Value::Null, |request| &request.params)
    }

    fn answers(&self, method: &str) -> bool {
        self.message.get("result").is_some()
            && self.request.is_some_and(|request| [ANY, &request.method].contains(&method))
    }

    fn is_interim(&self) -> bool {
        self.message["result"]["resultType"] == "input_required"
    }

    fn is_selected_by(&self, on: &On, is_narrowed: bool) -> bool {
        let (message, params) = (&self.message, self.params());
        match on {
            On::Response => message.get("method").is_none(),
            On::Opening => self.answers("initialize") || self.answers("server/discover"),
            On::AnyResponse(_) if is_narrowed => message.get("method").is_none(),
            On::AnyResult(_) if is_narrowed => self.answers(ANY),
            On::Answer(method) | On::AnyResponse(method) | On::AnyResult(method) => self.answers(method),
            On::AnswerIf(method, test) => self.answers(method) && test(params, &message["result"]),
            On::FirstPage(method) => self.answers(method) && params.get("cursor").is_none(),
            On::LaterPage(method) => self.answers(method) && params.get("cursor").is_some(),
            On::Tool(name) => {
                self.answers("tools/call") && params["name"] == *name && message["result"]["isError"] != true
            }
            On::Refusal(causes) => self.cause.is_some_and(|cause| causes.contains(&cause)),
            On::Notification(method) => message["method"] == *method,
            On::Question(name) => {
                let is_request = message.get("id").is_some() && message.get("method").is_some();
                params["name"] == *name && (is_request || self.is_interim())
            }
        }
    }

    /// Makes a change to the message as a value. The others wait until it is encoded.
    fn edit(&mut self, on: &On, change: &Change, earlier: usize) {
        let (params, id) = self.request.map_or((&Value::Null, &Value::Null), |asked| (&asked.params, &asked.id.value));
        let is_nested = matches!(on, On::Question(_)) && self.is_interim();
        let message =
            if is_nested { &mut self.message["result"]["inputRequests"][QUESTION] } else { &mut self.message };
        match *change {
            Change::Set(place, value) => set(message, place, Some(literal(value))),
            Change::Remove(place) => set(message, place, None),
            Change::Push(place, value) => push(message, place, literal(value)),
            Change::Edit(edit) => edit(message),
            Change::Derive(edit) => edit(message, params),
            Change::Vary(edit) => edit(message, earlier),
            Change::Code(code) => set(message, "/error/code", Some(code.into())),
            Change::Fail(code) => {
                *message = json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": "That did not work"}});
            }
            Change::Succeed(result) => {
                *message = json!({"jsonrpc": "2.0", "id": message["id"], "result": literal(result)});
                self.cause = None;
            }
            _ => {}
        }
    }
}

impl Faults {
    /// The frames that go out for `outgoing`: with no fault, just the one.
    pub fn tamper(&self, mut outgoing: Outgoing, encode: impl Fn(&Value) -> Vec<u8>) -> Vec<Frame> {
        let selected = self.in_force(Some(&outgoing.message)).filter_map(|(effect, is_narrowed)| match effect {
            Effect::Rewrites(on, change) if outgoing.is_selected_by(on, is_narrowed) => Some((on, change)),
            _ => None,
        });
        let changes: Vec<_> = selected.collect();
        for (on, change) in &changes {
            outgoing.edit(on, change, self.rewritten.fetch_add(1, Ordering::Relaxed));
        }
        let frame_of = |message: &Value| Frame {
            bytes: message.as_str().map_or_else(|| encode(message), |text| text.into()),
            is_response: message.get("result").is_some() || message.get("error").is_some(),
            cause: outgoing.cause,
            extent: Extent::Once,
        };
        let beside = |make: &fn(&Value, &Value) -> Value| {
            Some(make(&outgoing.message, outgoing.params())).filter(|made| !made.is_null()).map(|made| frame_of(&made))
        };
        let (mut before, mut frame, mut after) = (None, frame_of(&outgoing.message), None);
        for (_, change) in changes {
            match change {
                Change::Bytes(edit) => edit(&mut frame.bytes),
                Change::Before(make) => before = beside(make),
                Change::After(make) => after = beside(make),
                Change::Crash => self.crash(),
                Change::Drop => return Vec::new(),
                Change::Flood(text) => {
                    frame = Frame { bytes: text.as_bytes().into(), extent: Extent::RepeatedForEver, ..frame }
                }
                Change::NeverFinish => frame.extent = Extent::NeverFinished,
                _ => {}
            }
        }
        if self.has_crashed() { Vec::new() } else { [before, Some(frame), after].into_iter().flatten().collect() }
    }
}

fn literal(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::Fault;

    #[test]
    fn every_value_in_the_table_is_json() {
        for fault in Fault::all() {
            if let Effect::Rewrites(_, Change::Set(_, text) | Change::Push(_, text) | Change::Succeed(text)) =
                fault.effect
            {
                assert!(serde_json::from_str::<Value>(text).is_ok(), "{}", fault.name);
            }
        }
    }
}
