//! The settings of the lock file and the screen, their judgements, and the errors that they give.

use mcpassay_attest::REFUSAL_CODE;
use mcpassay_tools::lock::Pinned;
use serde_json::{Value, json};

use crate::rpc;

pub const CHANGED: &str = "tool-changed";
pub const NOT_PINNED: &str = "tool-not-pinned";
pub const RESULT_FLAGGED: &str = "result-flagged";
pub const FLAGGED: &str = "tool-flagged";

/// Why a value does not fit a JSON Schema, if it does not. The outer `None` means that it cannot be told.
pub type Validator = fn(schema: &Value, value: &Value) -> Option<Option<String>>;

/// What is enforced on definitions and results, beyond AttestMCP. By default, nothing.
#[derive(Default)]
#[non_exhaustive]
pub struct Integrity {
    /// The pins of each server, in the order of the servers, and how arguments are held to a pinned schema.
    pub lock: Option<(Vec<Pinned>, Validator)>,
    /// Whether a lock's approvals of flagged definitions count. Those of a publisher should not.
    pub approvals: bool,
    /// Whether definitions, results and errors are screened.
    pub screen: bool,
}

impl Integrity {
    pub(super) fn is_on(&self) -> bool {
        self.lock.is_some() || self.screen
    }
}

/// What the lock and the screen say of a definition.
pub enum Judgement {
    Pinned,
    /// Neither objects.
    Unopposed,
    /// With the reason's code, and the evidence for the user.
    Withheld(&'static str, String),
}

/// The model may read this, so it never quotes the server.
pub fn refusal(id: &Value, reason: &str) -> Value {
    let meaning = match reason {
        CHANGED => return rpc::refusal(id, mcpassay_attest::Reason::ToolChanged),
        NOT_PINNED => "the tool is not among those that were approved",
        FLAGGED => "the tool's definition looks poisoned",
        _ => "the server's answer looks poisoned, and was withheld; the request may have been carried out",
    };
    let mut response = rpc::error(id, REFUSAL_CODE, &format!("mcpassay: {meaning} ({reason})"));
    response["error"]["data"] = json!({"reason": reason});
    response
}
