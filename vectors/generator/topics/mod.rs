//! One module for each file of cases.

mod capability;
mod certificate;
mod chain;
mod envelope;
mod exact;
mod hello;
mod host;
mod json;
mod message;
mod pin;
mod primitive;
mod renewal;
mod replay;
mod revocation;
mod state;

use crate::topic::Topic;

pub fn all() -> Vec<Topic> {
    vec![
        json::topic(),
        exact::topic(),
        primitive::topic(),
        certificate::topic(),
        chain::topic(),
        revocation::topic(),
        message::topic(),
        hello::topic(),
        envelope::topic(),
        replay::topic(),
        capability::topic(),
        state::topic(),
        renewal::topic(),
        pin::topic(),
        host::topic(),
    ]
}
