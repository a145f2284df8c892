//! Finds the message of ours that a response answers, even when the peer got the id wrong.

use serde_json::Value;

use super::parts::{same_id, similar_id};
use super::{Call, Conversation, Form, Received};
use crate::shapes::Shapes;
use crate::wire::{INVALID_REQUEST, META_VERSION, ORDINARY_IDS, PARSE_ERROR};
use crate::{Feature, Revision, Role};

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

        let lacks_own = |call: &&Call| call.responses.is_empty() || self.guess(call).is_some();
        let exact = ours().filter(lacks_own).filter(asks).filter(has_id);
        let exact = exact.min_by_key(|call| (call.exchange != exchange, call.cancelled_at.is_some()));
        let carrier = exchange.and_then(|exchange| self.exchanges.get(exchange));
        if let Some(&[only]) = carrier.map(|carrier| carrier.calls.as_slice()) {
            let repeats = ours().filter(asks).rfind(has_id).filter(|_| !self.calls[only].responses.is_empty());
            return Some(exact.or(repeats).map_or(only, |call| call.index));
        }
        let is_error = response.get("error").is_some();
        // In real use a response that has an id is far likelier to be a stray than the answer to a notification.
        let may_answer = |call: &&Call| !self.is_recorded || id.is_null() || call.form != Form::Notification;
        let suspect = || self.suspect(client).filter(|call| is_error || call.form != Form::Request).filter(may_answer);
        let belated = || {
            let fits_suspect = suspect().is_some_and(|call| self.may_be_unread(call, response));
            self.unread(response, client, usize::MAX).filter(|_| !fits_suspect)
        };
        // An id that only a stray response of ours had names that, whatever was sent since.
        let stray = || open().rfind(has_id).filter(|_| !ours().filter(asks).any(|call| has_id(&call)));
        let found = exact
            .or_else(stray)
            .or_else(|| open().filter(asks).find(|call| similar_id(call.id(), id)))
            .or_else(belated)
            .or_else(|| suspect().filter(|_| !self.is_ordinary(id)))
            .or_else(|| ours().filter(asks).rfind(has_id))
            .or_else(suspect)
            .or_else(|| open().rfind(|call| is_error && call.form.is_malformed() && call.at >= self.began_at))
            .or_else(|| open().find(|call| call.form == Form::Request && self.is_awaited(call)));
        found.map(|call| call.index)
    }

    /// Gives `call` the response that comes next. An error that it had been given for want of an id was another's.
    pub(super) fn settle(&mut self, call: usize, response: &Value) {
        let own = same_id(self.calls[call].id(), &response["id"]);
        if let Some(error) = self.guess(&self.calls[call]).filter(|_| own) {
            let Received { value, client, at, .. } = &self.received[error];
            let other = self.unread(value, *client, *at).map(|other| other.index);
            self.calls[call].responses.clear();
            other.into_iter().for_each(|other| self.calls[other].responses.push(error));
            self.received[error].answers = other;
        }
        self.calls[call].responses.push(self.received.len());
    }

    /// The one response of a request, if that is an error which has no id and came on a stream that others share.
    fn guess(&self, call: &Call) -> Option<usize> {
        let &[only] = &call.responses[..] else { return None };
        let error = || &self.received[only];
        let by_place = || call.exchange.is_none() || call.exchange != error().exchange;
        (error().id().is_null() && call.form == Form::Request && error().value.get("error").is_some() && by_place())
            .then_some(only)
    }

    /// The error for a message that could not be read has no id to go by, and may follow any number of later answers.
    fn unread(&self, error: &Value, client: u32, before: usize) -> Option<&Call> {
        let recent = self.calls.iter().rev().take(WINDOW);
        let open = recent.filter(|call| call.client == client && call.at < before && call.responses.is_empty());
        // Silence is the right answer to the others, so they stay open for ever.
        let due = open.filter(|call| call.in_batch || !matches!(call.form, Form::Notification | Form::Response));
        let fits_code = |call: &&Call| {
            matches!(call.form, Form::NotJson | Form::NotUtf8) == (error["error"]["code"] == PARSE_ERROR)
        };
        let mut candidates = due.filter(|call| self.may_be_unread(call, error));
        candidates.clone().find(fits_code).or_else(|| candidates.next())
    }

    /// Whether `error` says that a message could not be read, and may fairly be said of `call`.
    fn may_be_unread(&self, call: &Call, error: &Value) -> bool {
        let is_broken = call.form.is_malformed() || call.in_batch;
        match error["error"]["code"].as_i64().filter(|_| error["id"].is_null()) {
            Some(PARSE_ERROR) => is_broken,
            Some(INVALID_REQUEST) => is_broken || self.is_misshapen(call),
            _ => false,
        }
    }

    /// A server that reads messages straight into their types finds no id in one whose parameters do not fit.
    fn is_misshapen(&self, call: &Call) -> bool {
        let (method, params) = (call.method(), call.value.get("params"));
        let stateless = method == "server/discover" || call.meta().get(META_VERSION).is_some();
        let mismatches = |revision| match call.form {
            Form::Request => Shapes::Table.request(revision, Role::Client, method, params),
            _ => Shapes::Table.notification(revision, Role::Client, method, params),
        };
        let era = Revision::ALL.into_iter().filter(|revision| revision.has(Feature::Stateless) == stateless);
        self.us == Role::Client && era.filter_map(mismatches).any(|found| !found.is_empty())
    }

    /// The unusual message that was sent last, unless the conversation has moved on since.
    fn suspect(&self, client: u32) -> Option<&Call> {
        let last_sent = self.calls.last()?.at;
        for call in self.calls.iter().rev().take(WINDOW).filter(|call| call.client == client) {
            match call.responses.first() {
                Some(&response) if self.received[response].at < last_sent => return None,
                None if call.form != Form::Request || call.in_batch || !self.is_ordinary(call.id()) => {
                    return Some(call);
                }
                None if self.is_misshapen(call) => return Some(call),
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

    /// Whether `id` is there only to name a request, and not to be tested.
    pub(crate) fn is_ordinary(&self, id: &Value) -> bool {
        // JSON lets a parser round what is beyond a double.
        let is_usual = || super::is_id(id) && id.as_f64().is_none_or(|number| number.abs() < 2f64.powi(53));
        id.as_u64().is_some_and(|id| ORDINARY_IDS.contains(&id)) || (self.is_recorded && is_usual())
    }
}
