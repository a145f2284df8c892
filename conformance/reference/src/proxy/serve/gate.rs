//! Holds each call until the server has shown that its tool is still the one that was approved: AT-608.
//!
//! Nobody can delay a message between here and the server, as anyone can on the way from the client.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use mcpassay_attest::{Reason, tool_digest};
use serde_json::Value;

use crate::proxy::flow::Credit;
use crate::proxy::rpc::{self, Key};

/// How long a server that has nothing else to do has for a page of its tools.
const LIST_TIMEOUT: Duration = Duration::from_secs(60);

struct Held {
    message: Value,
    /// Stands for its id, if it is a request.
    key: Option<Key>,
    credit: Credit,
    /// The digest that its tool has yet to be seen with.
    tool: Option<Key>,
}

/// The list for the first message in line.
struct Listing {
    request: Value,
    pages: usize,
    since: Instant,
}

pub enum Step {
    Send(Value, Credit),
    /// Gives this error to the client.
    Refuse(Value),
}

/// What follows a call waits behind it, so that the server gets everything in the client's order.
#[derive(Default)]
pub struct Gate {
    line: VecDeque<Held>,
    listing: Option<Listing>,
}

impl Gate {
    pub fn push(&mut self, message: Value, tool: Option<Key>, credit: Credit) {
        self.line.push_back(Held { key: message.get("id").map(rpc::key), message, credit, tool });
    }

    /// The next message for the server, if any can go now.
    pub fn next(&mut self) -> Option<(Value, Credit)> {
        let first = self.line.front().filter(|_| self.listing.is_none())?;
        if first.tool.is_none() {
            return self.line.pop_front().map(|held| (held.message, held.credit));
        }
        let request = rpc::list_for(&first.message);
        self.listing = Some(Listing { request: request.clone(), pages: 1, since: Instant::now() });
        Some((request, Credit::default()))
    }

    pub fn is_empty(&self) -> bool {
        self.line.is_empty()
    }

    pub fn awaits(&self, id: &Value) -> bool {
        self.listing.as_ref().is_some_and(|listing| listing.request["id"] == *id)
    }

    pub fn holds(&self, key: Key) -> bool {
        self.position(key).is_some()
    }

    /// Takes the response that it [awaits](Self::awaits).
    pub fn take_page(&mut self, response: &Value) -> Option<Step> {
        let (mut listing, call, result) = (self.listing.take()?, self.line.front()?, &response["result"]);
        let tools = result["tools"].as_array().map_or(&[][..], Vec::as_slice);
        let named = |tool: &&Value| tool["name"] == call.message["params"]["name"];
        let digests: Vec<_> = tools.iter().filter(named).map(tool_digest).collect();
        if call.tool.is_some_and(|approved| digests.contains(&approved)) {
            return self.line.pop_front().map(|held| Step::Send(held.message, held.credit));
        }
        if !digests.is_empty() || !result["nextCursor"].is_string() {
            return Some(Step::Refuse(rpc::refusal(&self.line.pop_front()?.message["id"], Reason::ToolChanged)));
        }
        if listing.pages == rpc::MAX_PAGES {
            return self.fail("the server's list does not end");
        }
        listing.request["id"] = rpc::fresh_id().into();
        listing.request["params"]["cursor"] = result["nextCursor"].clone();
        let request = listing.request.clone();
        self.listing = Some(Listing { pages: listing.pages + 1, since: Instant::now(), ..listing });
        Some(Step::Send(request, Credit::default()))
    }

    /// Gives up on a list that does not come. A server that `is_busy` may answer one request at a time.
    pub fn tick(&mut self, is_busy: impl FnOnce(&Self) -> bool) -> Option<Step> {
        self.listing.as_ref().filter(|listing| listing.since.elapsed() >= LIST_TIMEOUT)?;
        if is_busy(self) {
            self.listing.as_mut()?.since = Instant::now();
            return None;
        }
        self.fail("the server did not list its tools in time")
    }

    /// Forgets a request, and says whether the server never saw it.
    pub fn withdraw(&mut self, key: Key) -> bool {
        let Some(index) = self.position(key) else { return false };
        self.listing.take_if(|_| index == 0);
        self.line.remove(index).is_some()
    }

    fn position(&self, key: Key) -> Option<usize> {
        self.line.iter().position(|held| held.key == Some(key))
    }

    fn fail(&mut self, why: &str) -> Option<Step> {
        self.listing = None;
        let why = format!("the tool was not called, as it may have changed: {why}");
        Some(Step::Refuse(rpc::error(&self.line.pop_front()?.message["id"], rpc::INTERNAL_ERROR, &why)))
    }
}
