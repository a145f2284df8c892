//! What a transport hands to the client's session.

use super::Failure;

pub(super) enum Input {
    /// A message, and the kind of stream that brought it.
    Frame(Vec<u8>, Option<&'static str>),
    /// Nothing more will come for the request with this ticket.
    Over(u64, Failure),
}
