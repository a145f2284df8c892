//! The monitors that judge a client, one file for each area.

mod acceptance;
mod addresses;
mod answers;
mod features;
mod http;
mod lifecycle;
mod messages;
mod mirroring;
mod pagination;
mod progress;
mod robustness;
mod round_trips;
mod sessions;
mod streams;
mod trial;

use super::case::Case;

/// What every monitor uses.
mod prelude {
    pub(super) use serde_json::Value;

    pub(super) use super::trial::{Asked, Trial};
    pub(super) use crate::conversation::{Call, Exchange, Form, Received, same_id};
    pub(super) use crate::monitors::Finding;
    pub(super) use crate::monitors::case::{Rule, brief, must, must_if_sure};
    pub(super) use crate::provocation::*;
    pub(super) use crate::transcript::EventKind;
    pub(super) use crate::wire::*;
    pub(super) use crate::{Revision, Role, Transport};
}

const MONITORS: &[fn(&trial::Trial)] = &[
    acceptance::judge,
    addresses::judge,
    answers::judge,
    features::judge,
    http::judge,
    lifecycle::judge,
    messages::judge,
    mirroring::judge,
    pagination::judge,
    progress::judge,
    robustness::judge,
    round_trips::judge,
    sessions::judge,
    streams::judge,
];

pub(super) fn judge(case: &Case) {
    let trial = trial::Trial::new(case);
    if lifecycle::judge_own_version(&trial) {
        MONITORS.iter().for_each(|monitor| monitor(&trial));
    }
}
