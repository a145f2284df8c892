//! An encoded message on its way from the protocol core to a transport.

use tokio::sync::mpsc::UnboundedReceiver;

use super::refusal::Cause;

/// A message that is ready for a transport.
#[derive(Debug)]
pub struct Frame {
    pub bytes: Vec<u8>,
    pub is_response: bool,
    /// Why the request was refused, from which an HTTP status follows.
    pub cause: Option<Cause>,
    pub extent: Extent,
}

/// How much of the wire a frame takes. Only hostile faults go beyond `Once`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Once,
    RepeatedForEver,
    NeverFinished,
}

pub type Frames = UnboundedReceiver<Frame>;
