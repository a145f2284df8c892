//! What is not the peer's fault. The runner, the transports and every monitor ask here.
//!
//! The one excuse that no transcript shows is our own parallel jobs. The harness settles that by playing a failure
//! again alone.

use serde_json::Value;

use super::{Call, Conversation, Exchange};
use crate::transcript::Headers;

/// Why the reply to a request says nothing of the peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Excuse {
    /// We had cancelled the request, or hung up.
    Cancelled,
    /// We sent it late, after messages that were meant to follow it.
    Reordered,
    /// It was refused for its credentials.
    Credentials,
    /// We asked too often.
    RateLimit,
    /// A gateway in front of the server answered in its place.
    Gateway,
}

impl Excuse {
    /// The excuse that the head of an HTTP response gives.
    pub fn of_head(status: u16, headers: &Headers) -> Option<Self> {
        match status {
            401 => Some(Self::Credentials),
            403 if headers.get("WWW-Authenticate").is_some() => Some(Self::Credentials),
            429 => Some(Self::RateLimit),
            403 | 503 if headers.get("Retry-After").is_some() => Some(Self::RateLimit),
            // The range from 520 is Cloudflare's.
            502..=504 | 520..=530 => Some(Self::Gateway),
            _ => None,
        }
    }

    /// Servers must limit rates, and no code is laid down for saying so.
    fn of_error(error: &Value) -> Option<Self> {
        let is_about_request = error["code"].as_i64().is_some_and(|code| (-32602..=-32600).contains(&code));
        let says_so = || error["message"].as_str().and_then(Self::of_words) == Some(Self::RateLimit);
        (error["code"] == 429 || (!is_about_request && says_so())).then_some(Self::RateLimit)
    }

    /// The excuse that the start of an error's message names.
    pub(crate) fn of_words(message: &str) -> Option<Self> {
        let message = message.chars().take(200).collect::<String>().to_lowercase().replace(['-', '_'], " ");
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        if has(&["rate limit", "ratelimit", "too many requests", "throttl"]) {
            Some(Self::RateLimit)
        } else {
            has(&["unauthori", "unauthenticated", "forbidden", "credential", "api key", "api token", "status 403"])
                .then_some(Self::Credentials)
        }
    }

    /// What a user can do about it, unless it is our own doing.
    pub fn remedy(self) -> Option<&'static str> {
        match self {
            Self::Cancelled | Self::Reordered => None,
            Self::Credentials => Some(
                "Give the server the credentials that it wants: --header 'Authorization: Bearer TOKEN', or its variables",
            ),
            Self::RateLimit => Some("Lift the server's rate limit for this run"),
            Self::Gateway => Some("See whether the server behind the gateway is up, or give its own address"),
        }
    }
}

impl Exchange {
    /// Why its status says nothing of what it held.
    pub fn excuse(&self) -> Option<Excuse> {
        self.head.as_ref().and_then(|head| Excuse::of_head(head.status, &head.headers))
    }
}

impl Conversation {
    /// Why what came of `call` is not to be held against the peer, nor counted for it.
    pub fn excuse(&self, call: &Call) -> Option<Excuse> {
        let (exchange, response) = (call.exchange.map(|exchange| &self.exchanges[exchange]), self.response(call));
        let own = |excuse: &Excuse| *excuse != Excuse::Gateway || response.is_none();
        if let Some(excuse) = exchange.and_then(Exchange::excuse).filter(own) {
            return Some(excuse);
        }
        let value = response.map_or(&Value::Null, |response| &response.value);
        if value.get("result").is_some_and(|result| result["isError"] != true) {
            return None;
        }
        let next_at = self.calls.get(call.index + 1).map_or(usize::MAX, |next| next.at);
        if call.cancelled_at.is_some_and(|at| response.is_none_or(|response| response.at > at)) {
            Some(Excuse::Cancelled)
        } else if exchange.and_then(|exchange| exchange.delayed_until).is_some_and(|at| at > next_at) {
            Some(Excuse::Reordered)
        } else {
            // A tool says so in the text of its own error.
            let in_text = || value["result"]["content"][0]["text"].as_str().and_then(Excuse::of_words);
            value.get("error").and_then(Excuse::of_error).or_else(|| in_text().filter(|it| *it == Excuse::RateLimit))
        }
    }

    /// Whether we held back a request, or sent one again, between these events. Times and order then mean little.
    pub fn was_delayed(&self, events: std::ops::Range<usize>) -> bool {
        let overlaps = |it: &Exchange| it.at < events.end && it.delayed_until.is_some_and(|at| at >= events.start);
        self.exchanges.iter().any(overlaps)
    }
}
