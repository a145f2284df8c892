//! A server's request that awaits the host's answer.

use std::rc::Rc;

use mcpassay_attest::Ticket;
use serde_json::Value;

use super::remote::Remote;

pub struct Asked {
    /// The id that the host saw. Among several servers it is ours, or a server could use one id twice and have the
    /// answer to sampling taken for that to a ping.
    pub shown_id: Value,
    pub remote: Rc<Remote>,
    pub id: Value,
    pub ticket: Ticket,
    pub sampling: bool,
    /// Among several servers, its progress token. The host saw `shown_id` in its place.
    pub progress_token: Option<Value>,
}
