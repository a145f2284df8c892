//! The monitors that judge a server, in the areas of `catalogue/server/`.
//!
//! Each is a function `judge(&ServerTraffic)`, listed in [`MONITORS`]. [`ServerTraffic`] is the conversation with each
//! of our own messages (a `Call`) classified from its bytes, by the files of `classify/`:
//!
//! | A call that is | Has | Is found with |
//! |---|---|---|
//! | Plain | Nothing special | `traffic.asked(method)` |
//! | Unusual | An oddity, which is legal, such as the id 0 | `traffic.oddities(call)` |
//! | Flawed | A `Flaw`, such as a missing header | `traffic.flawed(flaw)`, which gives those with no other flaw |
//!
//! What came of a call is its `Reply`. What the server sent is a `Received`, which `traffic.results_of(method)` and
//! `traffic.notifications(method)` give.
//!
//! To add a check, write a function in the file of the rule's area, state the rule above it, and call it from that
//! file's `judge`. Note a finding on a reply with `on_reply`, on a value in a message with `on_value`, and on an HTTP
//! status with `on_head`. The first and the last count a refusal for the server only beside a control: a flawless
//! request that it served. `on_message` takes what is wrong with a whole message, in words.
//!
//! A finding's place, such as `tool get_order`, is read from its request. Where one message holds several things, as a
//! list does, name the place with `at_place`:
//!
//! ```text
//! for (_, response, result) in traffic.results_of("prompts/list") {
//!     for prompt in items(&result["prompts"]) {
//!         let name = prompt["name"].as_str().unwrap_or_default();
//!         traffic.at_place(format!("prompt {name}"), || traffic.on_value(RULE, response, prompt, is_sound, "what is due"));
//!     }
//! }
//! ```

mod classify {
    pub mod controls;
    pub mod flaws;
    pub mod oddities;
}
mod client_features;
mod features {
    pub mod requests;
    pub mod shapes;
}
mod http {
    pub mod headers;
    pub mod sessions;
    pub mod streams;
}
mod input {
    pub mod malformed;
    pub mod unusual;
}
mod jsonrpc {
    pub mod concurrency;
    pub mod ids;
    pub mod messages;
}
mod lifecycle {
    pub mod capabilities;
    pub mod handshake;
}
mod prelude;
mod stateless {
    pub mod requests;
    pub mod round_trips;
    pub mod subscriptions;
}
mod survival;
mod tools {
    pub mod calls;
    pub mod content;
    pub mod credentials;
    pub mod definitions;
}
mod traffic;
mod utilities {
    pub mod cancellation;
    pub mod logging;
    pub mod pagination;
    pub mod progress;
}
mod works;

use self::traffic::ServerTraffic;
use super::context::Context;

/// Where two monitors find a rule broken at one place, the report shows the evidence of the earlier.
const MONITORS: &[fn(&ServerTraffic)] = &[
    jsonrpc::concurrency::judge,
    utilities::cancellation::judge,
    lifecycle::capabilities::judge,
    client_features::judge,
    tools::content::judge,
    tools::credentials::judge,
    features::requests::judge,
    http::headers::judge,
    http::sessions::judge,
    http::streams::judge,
    jsonrpc::ids::judge,
    input::malformed::judge,
    lifecycle::handshake::judge,
    utilities::logging::judge,
    jsonrpc::messages::judge,
    input::unusual::judge,
    utilities::pagination::judge,
    utilities::progress::judge,
    features::shapes::judge,
    stateless::round_trips::judge,
    stateless::requests::judge,
    stateless::subscriptions::judge,
    survival::judge,
    tools::calls::judge,
    tools::definitions::judge,
    works::judge,
];

pub fn judge(context: &Context) {
    let traffic = ServerTraffic::new(context);
    MONITORS.iter().for_each(|monitor| monitor(&traffic));
}
