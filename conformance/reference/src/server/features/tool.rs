//! How a tool is defined, and what it can give.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use mcpassay_peer::revision::Feature;
use serde_json::Value;

use super::arguments::Parameter;
use crate::server::call::Call;
use crate::server::refusal::Refusal;

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: &'static [Parameter],
    pub output_schema: Option<fn() -> Value>,
    /// What a revision must have to express what the tool does.
    pub needs: Option<Feature>,
    pub read_only: bool,
    pub run: Run,
}

pub type Outcome = Result<Value, Stop>;

pub enum Run {
    Now(fn(&Call) -> Outcome),
    Later(fn(Arc<Call>) -> BoxFuture<'static, Outcome>),
}

/// Why a tool gave no ordinary result.
pub enum Stop {
    /// A protocol error.
    Refused(Refusal),
    /// An execution error, for the model to read.
    Failed(String),
    /// The interim result of a multi round-trip request.
    NeedsInput(Value),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}
