//! The requirements on servers that monitors check, one file for each area.

pub(crate) mod client_features;
pub(crate) mod features;
pub(crate) mod http;
pub(crate) mod input;
pub(crate) mod jsonrpc;
pub(crate) mod lifecycle;
pub(crate) mod stateless;
pub(crate) mod survival;
pub(crate) mod tools;
pub(crate) mod utilities;
pub(crate) mod works;

/// The words in which rows are written.
mod words {
    pub(super) use crate::Revision::*;
    pub(super) use crate::Transport::*;
    pub(super) use crate::catalogue::Basis::*;
    pub(super) use crate::catalogue::Level::{Debatable, Practice, Should};
    pub(super) use crate::catalogue::requirement::{debatable, must, practice, should};
    pub(super) use crate::catalogue::sections::*;

    pub(super) const A_TOOL: &str = "No tool that may be called did what these rules govern. Mark tools with readOnlyHint, or allow some with --tools.";
    pub(super) const A_SLOW_TOOL: &str =
        "These rules need a call that stays in flight: allow, with --tools, a tool that takes a delay or a duration.";
    pub(super) const AN_ASKING_TOOL: &str =
        "These rules need a tool that asks the client for sampling, elicitation or roots: allow one with --tools.";
    pub(super) const SEVERAL_PAGES: &str = "These rules need a list that has more than one page.";
}

pub(super) const AREAS: &[&[&super::Requirement]] = &[
    jsonrpc::ROWS,
    input::ROWS,
    survival::ROWS,
    lifecycle::ROWS,
    stateless::ROWS,
    tools::ROWS,
    features::ROWS,
    utilities::ROWS,
    client_features::ROWS,
    http::ROWS,
    works::ROWS,
];
