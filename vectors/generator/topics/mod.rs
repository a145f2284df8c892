//! One module for each file of cases.

mod capability;
mod certificate;
mod chain;
mod envelope;
mod hello;
mod host;
mod json;
mod message;
mod pin;
mod primitive;
mod replay;
mod revocation;
mod state;

use crate::topic::Topic;

pub fn all() -> Vec<Topic> {
    vec![
        json::topic(),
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
        pin::topic(),
        host::topic(),
    ]
}
