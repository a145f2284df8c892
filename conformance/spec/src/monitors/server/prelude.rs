//! What every monitor of servers imports.

pub use serde_json::Value;

pub use super::classify::flaws::{self, Flaw, asks_for_work, asks_the_same, of_exchange};
pub use super::traffic::ServerTraffic;
pub use crate::conversation::{Call, Exchange, Form, Received, Reply, same_id};
pub use crate::monitors::context::{Rule, brief, must, must_if_sure};
pub use crate::monitors::findings::Finding;
pub(crate) use crate::wire::*;
pub use crate::{Feature, Revision, Role, Transport};
