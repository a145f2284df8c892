//! Tool integrity: reads what servers tell a model, screens it, and holds it to a lock.
//!
//! A [`Server`] is all that was learnt of one server, live or from a saved list. [`scan`], [`pin`], [`check`] and
//! [`card`] are the commands. The screen and the lock themselves are in `mcpassay-tools`.

mod card;
mod drift;
mod live;
mod results;
mod scan;
mod session;

use std::collections::{BTreeMap, BTreeSet};

use mcpassay_spec::Revision;
use mcpassay_tools::{Finding, Listing};

pub use self::card::card;
pub use self::drift::{Against, check, pin};
pub use self::scan::scan;
use crate::config::Listed;
use crate::run::Options;
use crate::secrets::Secrets;
use crate::{Error, Target};

/// What a server that is given by its command or URL is called.
pub const UNNAMED: &str = "server";

/// All that was learnt of one server.
#[derive(Default)]
pub struct Server {
    name: String,
    /// The saved list or the configuration that it came from.
    file: String,
    listing: Listing,
    /// The revisions under which it was listed. None for a saved list.
    revisions: BTreeSet<Revision>,
    /// What the screen found in the answers of each tool, prompt or resource that gave any.
    answers: BTreeMap<String, Vec<Finding>>,
    /// How each definition changed in mid-session.
    changes: BTreeMap<String, String>,
    /// Why something was not seen.
    gap: Option<String>,
    /// The fields of its configuration that hold a credential, if it has a configuration.
    plain_secrets: Option<Vec<String>>,
    secrets: Secrets,
}

impl Server {
    /// A list that was saved in `file`.
    pub fn saved(name: &str, file: &str, listing: Listing) -> Self {
        let gap = listing.whole.is_empty().then(|| "it is one page of several: put all the tools in one array".into());
        Self { name: name.to_owned(), file: file.to_owned(), listing, gap, ..Self::default() }
    }

    /// Lists a live server, calls what `options.tools` allows, and lists it again.
    pub async fn live(name: &str, target: &Target, options: &Options) -> Result<Self, Error> {
        let mut server = Self { name: name.to_owned(), secrets: Secrets::of(target), ..Self::default() };
        match live::visit(&mut server, target, options).await {
            Ok(()) => Ok(server),
            Err(error) => Err(server.secrets.hide_error(error)),
        }
    }

    /// The same for an entry of the configuration `file`. One that cannot be reached must not hide the others.
    pub async fn configured(listed: Listed, file: &str, options: &Options) -> Self {
        let Listed { name, entry, plain_secrets } = listed;
        let visited = match entry {
            Ok(entry) => Self::live(&name, &entry.into(), options).await,
            Err(error) => Err(Error::new(error.to_string())),
        };
        let server = visited.unwrap_or_else(|error| Self::unseen(&name, &error.0));
        Self { file: file.to_owned(), plain_secrets: Some(plain_secrets), ..server }
    }

    /// A server of which nothing is known, and why.
    pub fn unseen(name: &str, why: &str) -> Self {
        Self { name: name.to_owned(), gap: Some(why.to_owned()), ..Self::default() }
    }

    /// What the user, and a lock, call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn tool_names(&self) -> impl Iterator<Item = String> {
        self.listing.tools().map(|tool| tool.name.clone())
    }
}
