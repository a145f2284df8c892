//! Stands between a client and a server. A copy of what is read is queued before it is passed on, so that in the
//! recording no message comes before its cause.

mod endpoint;
pub mod http;
pub mod stdio;
