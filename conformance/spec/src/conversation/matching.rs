//! Finds the message of ours that a response answers, even when the peer got the id wrong.

use serde_json::Value;

use super::parts::{same_id, similar_id};
use super::{Call, Conversation, Form};
use crate::wire::{INVALID_REQUEST, ORDINARY_IDS, PARSE_ERROR};

/// How far back a response is matched, which keeps a flood of them cheap.
const WINDOW: usize = 2000;

impl Conversation {
    pub(super) fn answered_by(&self, response: &Value, client: u32, exchange: Option<usize>) -> Option<usize> {
        let id = &response["id"];
        let recent = &self.calls[self.calls.len().saturating_sub(WINDOW)..];
        let ours = || recent.iter().filter(|call| call.client == client);
        let open = || ours().filter(|call| call.responses.is_empty());
        let asks = |call: &&Call| !matches!(call.form, Form::Response | Form::Notification);
        let has_id = |call: &&Call| !id.is_null() && same_id(call.id(), id);

        let exact = open().filter(asks).filter(has_id);
        let exact = exact.min_by_key(|call| (call.exchange != exchange, call.cancelled_at.is_some()));
        let carrier = exchange.and_then(|exchange| self.exchanges.get(exchange));
        if let Some(&[only]) = carrier.map(|carrier| carrier.calls.as_slice()) {
            let repeats = ours().filter(asks).rfind(has_id).filter(|_| !self.calls[only].responses.is_empty());
            return Some(exact.or(repeats).map_or(only, |call| call.index));
        }
        let is_error = response.get("error").is_some();
        let suspect = || self.suspect(client).filter(|call| is_error || call.form != Form::Request);
        // The error for malformed input has no id to go by, and may come after any number of later answers.
        let about_form =
            id.is_null() && [PARSE_ERROR, INVALID_REQUEST].iter().any(|code| response["error"]["code"] == *code);
        let belated = || {
            let fits_suspect = suspect().is_some_and(|call| call.form.is_malformed() || call.in_batch);
            open().rfind(|call| about_form && !fits_suspect && (call.form.is_malformed() || call.in_batch))
        };
        let found = exact
            .or_else(|| open().filter(asks).find(|call| similar_id(call.id(), id)))
            .or_else(belated)
            .or_else(|| suspect().filter(|_| !is_ordinary(id)))
            .or_else(|| ours().filter(asks).rfind(has_id))
            .or_else(suspect)
            .or_else(|| open().rfind(|call| is_error && call.form.is_malformed() && call.at >= self.began_at))
            .or_else(|| open().find(|call| call.form == Form::Request && self.is_awaited(call)));
        found.map(|call| call.index)
    }

    /// The unusual message that was sent last, unless the conversation has moved on since.
    fn suspect(&self, client: u32) -> Option<&Call> {
        let last_sent = self.calls.last()?.at;
        for call in self.calls.iter().rev().take(WINDOW).filter(|call| call.client == client) {
            match call.responses.first() {
                Some(&response) if self.received[response].at < last_sent => return None,
                None if call.form != Form::Request || call.in_batch || !is_ordinary(call.id()) => return Some(call),
                _ => {}
            }
        }
        None
    }

    /// Whether we still expect an answer to `call` on its own. A subscription lasts, and gets none.
    pub(super) fn is_awaited(&self, call: &Call) -> bool {
        let ended = call.exchange.is_some_and(|exchange| self.exchanges[exchange].status() >= Some(400));
        call.responses.is_empty()
            && call.waited_ms.is_none()
            && call.cancelled_at.is_none()
            && !ended
            && call.method() != "subscriptions/listen"
    }
}

pub(crate) fn is_ordinary(id: &Value) -> bool {
    id.as_u64().is_some_and(|id| ORDINARY_IDS.contains(&id))
}
