//! Requests from the server, and the ids on them.

mod ids;
pub(crate) mod requests;
