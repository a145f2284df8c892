//! Scenarios for a client on requests from the server, and the ids on them.

mod ids;
pub(crate) mod requests;
