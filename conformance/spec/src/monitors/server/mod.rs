//! The monitors that judge a server, one file for each area.

mod answers;
mod cancellation;
mod capabilities;
mod client_features;
mod content;
mod controls;
mod credentials;
mod features;
mod flaws;
mod http_headers;
mod http_sessions;
mod http_streams;
mod ids;
mod input;
mod lifecycle;
mod logging;
mod messages;
mod oddities;
mod pagination;
mod progress;
mod results;
mod round_trips;
mod stateless;
mod subscriptions;
mod survival;
mod tool_calls;
mod tool_definitions;
mod trial;
mod works;

use super::case::Case;

/// What every monitor uses.
mod prelude {
    pub(super) use serde_json::Value;

    pub(super) use super::flaws::Flaw;
    pub(super) use super::trial::Trial;
    pub(super) use crate::conversation::{Call, Exchange, Form, Received, Reply, same_id};
    pub(super) use crate::monitors::Finding;
    pub(super) use crate::monitors::case::{Rule, brief, must, must_if_sure};
    pub(super) use crate::wire::*;
    pub(super) use crate::{Feature, Revision, Role, Transport};
}

const MONITORS: &[fn(&trial::Trial)] = &[
    answers::judge,
    cancellation::judge,
    capabilities::judge,
    client_features::judge,
    content::judge,
    credentials::judge,
    features::judge,
    http_headers::judge,
    http_sessions::judge,
    http_streams::judge,
    ids::judge,
    input::judge,
    lifecycle::judge,
    logging::judge,
    messages::judge,
    oddities::judge,
    pagination::judge,
    progress::judge,
    results::judge,
    round_trips::judge,
    stateless::judge,
    subscriptions::judge,
    survival::judge,
    tool_calls::judge,
    tool_definitions::judge,
    works::judge,
];

pub(super) fn judge(case: &Case) {
    let trial = trial::Trial::new(case);
    for monitor in MONITORS {
        monitor(&trial);
    }
}
