//! The requirements on clients that monitors check, one file for each area.

pub(crate) mod features;
pub(crate) mod http;
pub(crate) mod jsonrpc;
pub(crate) mod lifecycle;
pub(crate) mod patterns;
pub(crate) mod robustness;

/// The words in which rows are written.
pub(super) mod words {
    pub(in crate::catalogue) use crate::Revision::*;
    pub(in crate::catalogue) use crate::Transport::*;
    pub(in crate::catalogue) use crate::catalogue::Basis::*;
    pub(in crate::catalogue) use crate::catalogue::Level::{Debatable, Practice, Should};
    pub(in crate::catalogue) use crate::catalogue::sections::*;
    use crate::catalogue::{Requirement, requirement};

    macro_rules! of_clients {
        ($($level:ident),*) => {$(
            pub(in crate::catalogue) const fn $level(id: &'static str, section: Section) -> Requirement {
                requirement::$level(id, section).of_clients()
            }
        )*};
    }
    of_clients!(must, debatable, should, practice);

    pub(super) const A_REQUEST: &str = "These rules need a client that makes a request after it has connected.";
    pub(super) const TWO_REQUESTS: &str =
        "These rules need a client that makes one request after another, such as a list and then a call.";
    pub(super) const A_CALL: &str = "These rules need a client that calls a tool, and retries when asked for input.";
    pub(super) const PAGES: &str = "These rules need a client that lists something, and follows the pages.";
    pub(super) const A_TIMEOUT: &str =
        "These rules need the client to give up on a request: set its timeout below ours, or raise --timeout.";
    pub(super) const AN_END: &str = "These rules need a client that ends, or makes another request, after an error.";
    pub(super) const FROM_THE_LIST: &str = "These rules need a client that calls the first tool that is listed.";
}

pub(super) const AREAS: &[&[&super::Requirement]] =
    &[jsonrpc::ROWS, lifecycle::ROWS, patterns::ROWS, features::ROWS, http::ROWS, robustness::ROWS];
