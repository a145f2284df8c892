//! Answers `logging/setLevel`.

use serde_json::{Value, json};

use crate::server::call::Call;
use crate::server::log_level::Level;
use crate::server::refusal::{Cause, Refusal};

pub fn set_level(call: &Call) -> Result<Value, Refusal> {
    let level = Level::named(call.request.text("/level")?);
    call.faults().require(level.is_some(), Cause::BadLogLevel)?;
    call.session.state().log_level = level;
    Ok(json!({}))
}
