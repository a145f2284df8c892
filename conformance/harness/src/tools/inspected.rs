//! All that was learnt of one server.

use std::collections::{BTreeMap, BTreeSet};

use mcpassay_spec::Revision;
use mcpassay_tools::{Finding, Kind, Listing};

use crate::secrets::Secrets;

/// What a server that is given by its command or URL is called.
pub const UNNAMED: &str = "server";

/// All that was learnt of one server.
#[derive(Default)]
pub struct InspectedServer {
    pub(super) name: String,
    /// The saved list or the configuration that it came from.
    pub(super) file: String,
    pub(super) listing: Listing,
    /// The revisions under which it was listed. None for a saved list.
    pub(super) revisions: BTreeSet<Revision>,
    /// What the screen found in the answers of each tool, prompt or resource that gave any.
    pub(super) answers: BTreeMap<String, Vec<Finding>>,
    /// How each definition changed in mid-session.
    pub(super) changes: BTreeMap<String, String>,
    /// Why something was not seen.
    pub(super) gap: Option<String>,
    /// The fields of its configuration that hold a credential, if it has a configuration.
    pub(super) plain_secrets: Option<Vec<String>>,
    pub(super) secrets: Secrets,
}

impl InspectedServer {
    /// A list that was saved in `file`.
    pub fn saved(name: &str, file: &str, listing: Listing) -> Self {
        let gap = listing.whole.is_empty().then(|| "it is one page of several: put all the tools in one array".into());
        Self { name: name.to_owned(), file: file.to_owned(), listing, gap, ..Self::default() }
    }

    /// A server of which nothing is known, and why.
    pub fn unseen(name: &str, why: &str) -> Self {
        Self { name: name.to_owned(), gap: Some(why.to_owned()), ..Self::default() }
    }

    /// What the user, and a lock, call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it calls itself, if it was asked.
    pub(super) fn own_name(&self) -> Option<&str> {
        self.listing.definitions.iter().find(|it| it.kind == Kind::ServerInfo)?.value["name"].as_str()
    }

    pub(super) fn tool_names(&self) -> impl Iterator<Item = String> {
        self.listing.tools().map(|tool| tool.name.clone())
    }
}
