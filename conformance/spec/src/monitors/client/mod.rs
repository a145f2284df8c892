//! The monitors that judge a client, by area.

mod features {
    pub mod addresses;
    pub mod requests;
}
mod http {
    pub mod headers;
    pub mod mirroring;
    pub mod sessions;
    pub mod streams;
}
mod jsonrpc {
    pub mod messages;
    pub mod responses;
}
mod lifecycle;
mod patterns {
    pub mod cancellation;
    pub mod pagination;
    pub mod progress;
    pub mod round_trips;
}
mod prelude;
mod robustness {
    pub mod acceptance;
    pub mod survival;
}
mod traffic;

use self::traffic::ClientTraffic;
use super::context::Context;

/// Where two monitors find a rule broken at one place, the report shows the evidence of the earlier.
const MONITORS: &[fn(&ClientTraffic)] = &[
    robustness::acceptance::judge,
    features::addresses::judge,
    jsonrpc::responses::judge,
    features::requests::judge,
    http::headers::judge,
    lifecycle::judge,
    jsonrpc::messages::judge,
    http::mirroring::judge,
    patterns::pagination::judge,
    patterns::cancellation::judge,
    patterns::progress::judge,
    robustness::survival::judge,
    patterns::round_trips::judge,
    http::sessions::judge,
    http::streams::judge,
];

pub fn judge(context: &Context) {
    let traffic = ClientTraffic::new(context);
    if lifecycle::judge_own_version(&traffic) {
        MONITORS.iter().for_each(|monitor| monitor(&traffic));
    }
}
