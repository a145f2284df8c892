//! The `requestState` values that a server has given out on one channel: AT-607.

use std::collections::VecDeque;

use serde_json::{Value, json};

use crate::{Bytes, json};

const MEMBER: &str = "requestState";
const MAX_OUTSTANDING: usize = 256;

/// A state together with the request that it may continue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Continuation(Bytes<32>);

impl Continuation {
    /// The claim will be in the escaped form, which `request` and `response` are in only if they are `exact`.
    pub fn offered(request: &Value, response: &Value, exact: bool) -> Option<Self> {
        let mut offer = [response.get("result")?.get(MEMBER)?.clone(), request.clone()];
        offer.iter_mut().filter(|_| !exact).for_each(json::exact::escape);
        Some(Self::new(&offer[1], &offer[0]))
    }

    pub fn claimed(request: &Value) -> Option<Self> {
        Some(Self::new(request, request.get("params")?.get(MEMBER)?))
    }

    fn new(request: &Value, state: &Value) -> Self {
        let mut arguments = request["params"].as_object().cloned().unwrap_or_default();
        for name in ["_meta", "inputResponses", MEMBER] {
            arguments.remove(name);
        }
        Self(json::digest(&json!([request["method"], arguments, state])))
    }
}

#[derive(Default)]
pub(crate) struct Continuations(VecDeque<Continuation>);

impl Continuations {
    pub fn offer(&mut self, continuation: Continuation) {
        if self.0.len() == MAX_OUTSTANDING {
            self.0.pop_front();
        }
        self.0.push_back(continuation);
    }

    pub fn redeem(&mut self, continuation: Continuation) -> bool {
        self.0.iter().position(|offered| *offered == continuation).and_then(|index| self.0.remove(index)).is_some()
    }
}
