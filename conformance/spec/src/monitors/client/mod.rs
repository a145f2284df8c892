//! The monitors that judge a client, in the areas of `catalogue/client/`.
//!
//! Each is a function `judge(&ClientTraffic)`, listed in [`MONITORS`]. We play the server, so a `Call` is a message
//! of ours and a `Received` is one of the client's. [`ClientTraffic`] adds:
//!
//! - Each request of the client's with our answer, as an `Asked`.
//! - The `Provocation`s that the scenario marked in the transcript, and how the run ended.
//! - The `Echo`es: values that we gave, whose return shows that the client read a message.
//!
//! A client chooses what it does, so many rules compare a run with `peer.routine`: what the same client did with a
//! plain server, and in the controls.
//!
//! To add a check, write a function in the file of the rule's area, state the rule above it, and call it from that
//! file's `judge`. Note a finding with `show`, or with `on_value` if it is about a value in a message. For something
//! that never came, use `show_lack`, and only if the run `ran_to_end`.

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
