//! Holds each call until the server has shown that its tool is still the one that was approved: AT-608.
//!
//! Nobody can delay a message between here and the server, as anyone can on the way from the client.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use mcpassay_attest::{Reason, tool_digest};
use serde_json::Value;

use crate::budget::{Budget, Credit};
use crate::rpc::{self, Key};

/// How long a server that has nothing else to do has for a page of its tools.
/// It may still be at work on a call that was cancelled.
const LIST_TIMEOUT: Duration = Duration::from_secs(600);
/// A list that takes longer serves for all the calls that were waiting, and not for the first alone.
const SLOW_LIST: Duration = Duration::from_millis(50);

struct Held {
    message: Value,
    /// Stands for its id, if it is a request.
    key: Option<Key>,
    credit: Credit,
    /// The digest that its tool has yet to be seen with.
    tool: Option<Key>,
    since: Instant,
}

/// The list for the first message in line.
struct Listing {
    request: Value,
    pages: usize,
    has_failed: bool,
    /// When the first page was asked for, and the last.
    began: Instant,
    since: Instant,
}

pub enum Step {
    Send(Value, Credit),
    /// Gives this error to the client.
    Refuse(Value),
}

/// What follows a call waits behind it, so that the server gets everything in the client's order.
pub struct CallQueue {
    held: VecDeque<Held>,
    listing: Option<Listing>,
    notifications: Budget,
}

impl Default for CallQueue {
    fn default() -> Self {
        Self { held: VecDeque::new(), listing: None, notifications: Budget::for_waiting() }
    }
}

impl CallQueue {
    pub fn push(&mut self, message: Value, tool: Option<Key>, credit: Credit) {
        let key = message.get("id").map(rpc::key);
        // Were waiting messages to stop us reading, an answer that the server awaits could not come.
        let credit = match key {
            _ if tool.is_none() && self.is_empty() => credit,
            // The session bounds its requests.
            Some(_) => Credit::default(),
            None => self.notifications.try_take(rpc::encode(&message).len()).unwrap_or(credit),
        };
        self.held.push_back(Held { key, message, credit, tool, since: Instant::now() });
    }

    /// The next message for the server, if any can go now.
    pub fn next(&mut self) -> Option<(Value, Credit)> {
        let first = self.held.front().filter(|_| self.listing.is_none())?;
        if first.tool.is_none() {
            return self.held.pop_front().map(|held| (held.message, held.credit));
        }
        let request = rpc::list_for(&first.message);
        let now = Instant::now();
        self.listing = Some(Listing { request: request.clone(), pages: 1, has_failed: false, began: now, since: now });
        Some((request, Credit::default()))
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    pub fn awaits(&self, id: &Value) -> bool {
        self.listing.as_ref().is_some_and(|listing| listing.request["id"] == *id)
    }

    pub fn holds(&self, key: Key) -> bool {
        self.position(key).is_some()
    }

    /// Takes the response that it [awaits](Self::awaits).
    pub fn take_page(&mut self, response: &Value) -> Option<Step> {
        let (mut listing, result) = (self.listing.take()?, &response["result"]);
        let mut listed = HashMap::<&str, Vec<&Value>>::new();
        for tool in result["tools"].as_array().into_iter().flatten() {
            tool["name"].as_str().into_iter().for_each(|name| listed.entry(name).or_default().push(tool));
        }
        let name = |held: &Held| held.message["params"]["name"].as_str().unwrap_or_default().to_owned();
        let served = if listing.began.elapsed() > SLOW_LIST { self.held.len() } else { 1 };
        for held in self.held.iter_mut().take(served).filter(|held| held.since <= listing.began) {
            let Some(tools) = listed.get(name(held).as_str()) else { continue };
            held.tool.take_if(|approved| tools.iter().all(|tool| tool_digest(tool) == *approved));
        }
        let first = self.held.front()?;
        if first.tool.is_none() {
            return None;
        } else if response.get("error").is_some() {
            // The list has the call's `_meta`, so an error that lasts is most likely what the call would get.
            if std::mem::replace(&mut listing.has_failed, true) {
                return Some(Step::Refuse(rpc::addressed(response.clone(), &self.held.pop_front()?.message["id"])));
            }
        } else if listed.contains_key(name(first).as_str()) || !result["nextCursor"].is_string() {
            return Some(Step::Refuse(rpc::refusal(&self.held.pop_front()?.message["id"], Reason::ToolChanged)));
        } else if listing.pages == rpc::MAX_PAGES {
            return self.fail("the server's list does not end");
        } else {
            listing.request["params"]["cursor"] = result["nextCursor"].clone();
            listing.pages += 1;
        }
        listing.request["id"] = rpc::fresh_id().into();
        let request = listing.request.clone();
        self.listing = Some(Listing { since: Instant::now(), ..listing });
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
        self.held.remove(index).is_some()
    }

    fn position(&self, key: Key) -> Option<usize> {
        self.held.iter().position(|held| held.key == Some(key))
    }

    fn fail(&mut self, why: &str) -> Option<Step> {
        self.listing = None;
        let why = format!("the tool was not called, as we cannot tell whether it has changed: {why}");
        Some(Step::Refuse(rpc::error(&self.held.pop_front()?.message["id"], rpc::INTERNAL_ERROR, &why)))
    }
}
