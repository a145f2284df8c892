//! The messages that the harness writes, in any role.
//!
//! A [`Message`](message::Message) is what a client means. The [`dialect`] spells it as one revision does, and an
//! [`Edit`](edit::Edit) then spoils it. [`answers`] is what a server that keeps the rules says, and [`instances`] makes
//! harmless arguments from a schema.

pub mod answers;
pub mod dialect;
pub mod edit;
pub mod instances;
pub mod message;
