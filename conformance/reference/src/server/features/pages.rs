//! Cuts a list into pages, and checks cursors.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::server::call::Call;
use crate::server::faults::Quirk;
use crate::server::refusal::{Cause, Refusal};

/// Every list is cut into this many pages, however short it is.
const PAGES: usize = 3;

/// The page of `items` that the request's cursor names, as the result member `member`.
pub fn page<T>(call: &Call, member: &str, items: &[T], describe: impl Fn(&T) -> Value) -> Result<Value, Refusal> {
    let endless = call.faults().has(Quirk::PagesForEver);
    let number = match call.request.params.get("cursor") {
        None => 0,
        Some(cursor) => {
            let number = page_named(member, cursor).filter(|number| endless || *number < PAGES);
            call.faults().require(number.is_some(), Cause::BadCursor)?;
            number.unwrap_or_default()
        }
    };
    let shown = items.chunks(items.len().div_ceil(PAGES).max(1)).nth(number).unwrap_or_default();
    let mut result = json!({member: shown.iter().map(describe).collect::<Value>()});
    if number < PAGES - 1 || endless {
        result["nextCursor"] = BASE64_STANDARD.encode(format!("{member}:{}", number.saturating_add(1))).into();
    }
    Ok(call.cacheable(result))
}

fn page_named(member: &str, cursor: &Value) -> Option<usize> {
    let text = String::from_utf8(BASE64_STANDARD.decode(cursor.as_str()?).ok()?).ok()?;
    text.strip_prefix(member)?.strip_prefix(':')?.parse().ok()
}
