//! What every monitor of clients imports.

pub use serde_json::Value;

pub use super::traffic::{Asked, ClientTraffic};
pub use crate::conversation::{Call, Exchange, Received, same_id};
pub use crate::monitors::context::{Rule, brief, must, must_if_sure};
pub use crate::monitors::findings::Finding;
pub use crate::provocation::*;
pub use crate::transcript::EventKind;
pub(crate) use crate::wire::*;
pub use crate::{Revision, Role, Transport};
