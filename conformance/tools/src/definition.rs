//! What a server tells a model about itself.

use std::collections::BTreeSet;
use std::fmt;

use mcpassay_attest::{Bytes, tool_digest};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::input::{Invalid, parse_json};

/// What is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// An item of `tools/list`.
    Tool,
    /// An item of `prompts/list`.
    Prompt,
    /// An item of `resources/list`.
    Resource,
    /// An item of `resources/templates/list`.
    Template,
    /// The `instructions` with which a server opens a session.
    Instructions,
    /// The `serverInfo` beside them.
    ServerInfo,
}

impl Kind {
    /// Every kind.
    pub const ALL: &[Self] =
        &[Self::Tool, Self::Prompt, Self::Resource, Self::Template, Self::Instructions, Self::ServerInfo];

    /// The member of a result that holds it.
    #[doc(hidden)]
    pub fn member(self) -> &'static str {
        match self {
            Self::Tool => "tools",
            Self::Prompt => "prompts",
            Self::Resource => "resources",
            Self::Template => "resourceTemplates",
            Self::Instructions => "instructions",
            Self::ServerInfo => "serverInfo",
        }
    }

    /// Whether a lock holds it. Resources and a server's version change in ordinary use.
    pub fn is_pinned(self) -> bool {
        !matches!(self, Self::Resource | Self::ServerInfo)
    }

    /// Whether a server has a list of them, and not just one.
    #[doc(hidden)]
    pub fn is_listed(self) -> bool {
        !matches!(self, Self::Instructions | Self::ServerInfo)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Tool => "tool",
            Self::Prompt => "prompt",
            Self::Resource => "resource",
            Self::Template => "resource template",
            Self::Instructions => "instructions",
            Self::ServerInfo => "server's description",
        })
    }
}

/// One whole definition, as the server gave it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Definition {
    /// What it defines.
    pub kind: Kind,
    /// Its name or URI.
    pub name: String,
    /// Its JSON.
    pub value: Value,
    /// The SHA-256 of its canonical form (RFC 8785), which key order and white space between tokens do not change.
    pub digest: Bytes<32>,
}

impl Definition {
    /// Names and digests `value`.
    pub fn new(kind: Kind, value: Value) -> Self {
        let name = match kind {
            Kind::Tool | Kind::Prompt => value["name"].as_str(),
            Kind::Resource => value["uri"].as_str(),
            Kind::Template => value["uriTemplate"].as_str(),
            Kind::Instructions | Kind::ServerInfo => Some(kind.member()),
        };
        Self { kind, name: name.unwrap_or("(no name)").to_owned(), digest: tool_digest(&value), value }
    }
}

/// The definitions of one server.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    /// Each distinct one. A name has several if revisions of the protocol spell it differently.
    pub definitions: Vec<Definition>,
    /// The kinds of which it holds all that the server has.
    pub whole: BTreeSet<Kind>,
    /// The tools that one list defined in more than one way.
    pub(crate) doubled: BTreeSet<String>,
    digests: BTreeSet<(Kind, Bytes<32>)>,
}

impl Listing {
    /// Reads a saved `tools/list`: the response, its result, or the bare array. A result may hold the other lists, and
    /// `instructions`, beside `tools`.
    ///
    /// ```
    /// use mcpassay_tools::{Kind, Listing};
    ///
    /// let listing = Listing::parse(r#"{"tools": [{"name": "add"}], "nextCursor": "2"}"#)?;
    /// assert_eq!(listing.tools().count(), 1);
    /// assert!(!listing.whole.contains(&Kind::Tool), "it is one page of several");
    /// # Ok::<(), mcpassay_tools::Invalid>(())
    /// ```
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let saved = parse_json(text)?;
        let result = saved.get("result").unwrap_or(&saved);
        let mut listing = Self::default();
        for &kind in Kind::ALL {
            let bare = (kind == Kind::Tool && result.is_array()).then_some(result);
            let Some(found) = result.get(kind.member()).or(bare).filter(|found| !found.is_null()) else { continue };
            let values = match found {
                Value::Array(values) if kind.is_listed() => &values[..],
                _ if kind.is_listed() => return Err(Invalid(format!("its {:?} is not an array", kind.member()))),
                _ => std::slice::from_ref(found),
            };
            let nameless = values.iter().position(|value| !value["name"].is_string());
            if let Some(index) = nameless.filter(|_| kind == Kind::Tool) {
                return Err(Invalid(format!("tool number {} has no \"name\"", index + 1)));
            }
            listing.add(kind, values.iter().cloned());
            listing.whole.insert(kind);
        }
        if !listing.whole.iter().any(|kind| kind.is_listed() || *kind == Kind::Instructions) {
            return Err(Invalid::new(match saved.get("mcpServers").or(saved.get("servers")) {
                Some(_) => "it names servers, and is no saved tools/list result: is it meant for --config?",
                None => "it is not a saved tools/list result: it has no \"tools\"",
            }));
        }
        if result["nextCursor"].is_string() {
            listing.whole.clear();
        }
        Ok(listing)
    }

    /// Adds the items of one list, less those that it has already.
    pub fn add(&mut self, kind: Kind, values: impl IntoIterator<Item = Value>) {
        let mut names = std::collections::HashMap::new();
        for definition in values.into_iter().map(|value| Definition::new(kind, value)) {
            let earlier = names.insert(definition.name.clone(), definition.digest);
            if kind == Kind::Tool && earlier.is_some_and(|digest| digest != definition.digest) {
                self.doubled.insert(definition.name.clone());
            }
            if self.digests.insert((kind, definition.digest)) {
                self.definitions.push(definition);
            }
        }
    }

    /// Its tools.
    pub fn tools(&self) -> impl Iterator<Item = &Definition> {
        self.definitions.iter().filter(|definition| definition.kind == Kind::Tool)
    }
}
