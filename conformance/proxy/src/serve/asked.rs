//! The server's requests that await the client's answers.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use mcpassay_attest::Reason;
use serde_json::Value;

use crate::rpc::{self, Key};

/// More than `connect` takes at once.
const MAX_ASKED: usize = 1024;
/// How long the true answer may follow a refusal, which anyone could have forged.
const GRACE: Duration = Duration::from_secs(1);

struct Request {
    key: Key,
    /// When it fails, and with which error.
    failure: Option<(Instant, Value)>,
}

#[derive(Default)]
pub struct Asked(VecDeque<Request>);

impl Asked {
    pub fn add(&mut self, id: &Value) {
        if self.0.len() == MAX_ASKED {
            self.0.pop_front();
        }
        self.0.push_back(Request { key: rpc::key(id), failure: None });
    }

    pub fn answered(&mut self, id: &Value) {
        let key = rpc::key(id);
        self.0.retain(|request| request.key != key);
    }

    /// The request, or its answer, was refused.
    pub fn fail_soon(&mut self, id: &Value, reason: Reason) {
        let key = rpc::key(id);
        if let Some(request) = self.0.iter_mut().find(|request| request.key == key) {
            request.failure.get_or_insert_with(|| (Instant::now() + GRACE, rpc::refusal(id, reason)));
        }
    }

    /// The error for a request that will get no answer.
    pub fn take_failed(&mut self) -> Option<Value> {
        let is_due = |request: &Request| request.failure.as_ref().is_some_and(|(time, _)| *time <= Instant::now());
        Some(self.0.remove(self.0.iter().position(is_due)?)?.failure?.1)
    }
}
