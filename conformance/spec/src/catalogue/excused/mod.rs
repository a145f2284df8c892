//! The MUSTs that bind a server and that no monitor judges, each with the reason.

/// A section that only one row cites.
macro_rules! at {
    ($($since:ident $place:literal),+) => {
        $crate::catalogue::sections::Section(&[$(($since, $place)),+])
    };
}

mod authorization;
mod client_features;
mod clients;
mod features;
mod protocol;
mod tasks;

/// The words in which rows are written.
mod words {
    pub(super) use crate::Revision::*;
    pub(super) use crate::catalogue::Requirement;
    pub(super) use crate::catalogue::requirement::{debatable, must};
    pub(super) use crate::catalogue::sections::*;

    pub(super) const INTERNAL: &str = "Not visible on the wire: it governs what happens inside the server.";
    pub(super) const MEANING: &str =
        "Not visible on the wire: judging it takes knowledge of what the server's data and operations mean.";
    pub(super) const IDENTITY: &str = "Not visible on the wire: it takes several signed-in users, or a browser.";
    pub(super) const NO_THRESHOLD: &str = "Not visible on the wire: no limit is given that a server could be held to.";
    pub(super) const ATTACK: &str =
        "Not checked: it takes attack payloads, which are never sent to a server's tools, resources or prompts.";
    pub(super) const OTHER_PARTY: &str = "Not checked: it binds intermediaries or transports that a run does not use.";
    pub(super) const PRECONDITION: &str = "Not checked apart: no run can begin against a server that breaks it.";
    pub(super) const NOT_YET: &str = "Not checked yet.";
    pub(super) const OAUTH: &str = "Not checked yet: OAuth.";
    pub(super) const TASKS: &str = "Not checked yet: tasks.";
}

pub(super) const AREAS: &[&[super::Requirement]] =
    &[protocol::ROWS, features::ROWS, client_features::ROWS, authorization::ROWS, tasks::ROWS, clients::ROWS];
