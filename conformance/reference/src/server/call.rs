//! A request as its handler sees it, with ways to report progress, log and answer.

use std::sync::Arc;

use mcpassay_peer::revision::{Feature, Revision};
use mcpassay_peer::wire::names::SERVER_INFO_KEY;
use serde_json::{Value, json};

use super::faults::{Faults, Quirk};
use super::log_level::Level;
use super::message::{Request, is_string_or_integer};
use super::outlet::Outlet;
use super::refusal::Refusal;
use super::state::{Session, notify_subscriptions};

const FRESH_FOR_MS: u64 = 60_000;

/// What a request is served under.
pub struct Terms {
    pub revision: Revision,
    pub capabilities: Arc<Value>,
    /// The least severe log message that the client wants, if it wants any.
    pub log_level: Option<Level>,
}

pub fn server_info() -> Value {
    json!({"name": "mcpassay-reference", "version": env!("CARGO_PKG_VERSION")})
}

pub struct Call {
    pub session: Arc<Session>,
    pub request: Arc<Request>,
    pub outlet: Outlet,
    pub terms: Terms,
}

impl Call {
    pub fn faults(&self) -> &Faults {
        &self.session.server.faults
    }

    pub fn is_modern(&self) -> bool {
        self.terms.revision.is_modern()
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.terms.revision.has(feature)
    }

    pub fn argument(&self, name: &str) -> &Value {
        &self.request.params["arguments"][name]
    }

    /// Reports progress, if the client asked for it.
    pub fn progress(&self, done: u32, total: u32) {
        let token = self.request.meta("progressToken");
        if is_string_or_integer(token) {
            let mut params = json!({"progressToken": token, "progress": done, "total": total});
            if self.has(Feature::ProgressMessages) {
                params["message"] = format!("Step {done} of {total}").into();
            }
            if self.faults().has(Quirk::ProgressOnSubscriptions) {
                notify_subscriptions(&self.session.server, "notifications/progress", &params);
            }
            self.outlet.notify("notifications/progress", params);
        }
    }

    /// Sends a log message, if the client wants one of that level.
    pub fn log(&self, level: Level, text: &str) {
        let wanted = match self.terms.log_level {
            Some(least) => level >= least || self.faults().has(Quirk::IgnoresLogLevel),
            None => self.faults().has(Quirk::LogsUnasked),
        };
        if wanted {
            self.outlet
                .notify("notifications/message", json!({"level": level.name(), "logger": "reference", "data": text}));
        }
    }

    /// Adds the caching hints, on the revisions that have them.
    pub fn cacheable(&self, mut result: Value) -> Value {
        if self.is_modern() {
            result["ttlMs"] = FRESH_FOR_MS.into();
            result["cacheScope"] = "public".into();
        }
        result
    }

    /// Sends the response.
    pub fn finish(&self, outcome: Result<Value, Refusal>) {
        match outcome {
            Ok(mut result) => {
                if self.is_modern() {
                    if result.get("resultType").is_none() {
                        result["resultType"] = "complete".into();
                    }
                    result["_meta"][SERVER_INFO_KEY] = server_info();
                }
                self.outlet.answer(&self.request.id, result);
            }
            Err(refusal) => self.outlet.refuse(Some(&self.request.id), refusal, self.terms.revision),
        }
    }
}
