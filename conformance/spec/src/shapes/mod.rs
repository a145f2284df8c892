//! What the params and results of each method look like, and where a message departs from that.
//!
//! The built-in table follows each revision's `schema.ts`. It is plain data ([`METHODS`]), so it can be walked to
//! generate messages as well as to check them.

mod check;
mod draft;
mod shape;
mod table;

use serde_json::Value;

use crate::revision::{Revision, Role};
pub use draft::Draft;
pub use shape::{Kind, Member, Method, Shape, Span};
pub use table::METHODS;

/// The most mismatches that are reported for one message.
pub const MAX_MISMATCHES: usize = 5;

/// One place where a message departs from its shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// A JSON pointer into the params, result or error. For a missing member it is where the member should be.
    /// A very long key is cut short.
    pub path: String,
    /// What was expected and what came.
    pub problem: String,
    /// The innermost named shape, such as `Tool` or `TextContent`. Empty under a draft schema.
    pub within: &'static str,
}

impl std::fmt::Display for Mismatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.path.is_empty() { f.write_str(&self.problem) } else { write!(f, "{}: {}", self.path, self.problem) }
    }
}

/// What messages are checked against.
///
/// Each check returns `None` when no such method is defined, and an empty list when the message conforms.
#[derive(Clone, Debug, Default)]
pub enum Shapes {
    /// The built-in table of the published revisions.
    #[default]
    Table,
    /// A schema that the user supplied. It stands in for every revision.
    Draft(Draft),
}

impl Shapes {
    /// Reads a document in the form of the official `schema.json`. No `$ref` is ever fetched.
    ///
    /// # Errors
    /// Says why the document is not a usable schema of the protocol.
    pub fn draft(schema: Value) -> Result<Self, String> {
        Draft::new(&schema).map(Self::Draft)
    }

    /// Checks the params of a request.
    pub fn request(
        &self,
        revision: Revision,
        sender: Role,
        method: &str,
        params: Option<&Value>,
    ) -> Option<Vec<Mismatch>> {
        self.params(revision, Kind::Request, sender, method, params)
    }

    /// Checks the params of an entry of `inputRequests`.
    pub(crate) fn input_request(
        &self,
        revision: Revision,
        method: &str,
        params: Option<&Value>,
    ) -> Option<Vec<Mismatch>> {
        self.params(revision, Kind::Input, Role::Server, method, params)
    }

    /// Checks the params of a notification.
    pub fn notification(
        &self,
        revision: Revision,
        sender: Role,
        method: &str,
        params: Option<&Value>,
    ) -> Option<Vec<Mismatch>> {
        self.params(revision, Kind::Notification, sender, method, params)
    }

    /// Checks the result of a request, or the response to an entry of `inputRequests`.
    ///
    /// Two questions need more than this one message, and are left to the caller: whether a request that got a task
    /// had asked for one, and whether a `resultType` outside the core protocol belongs to a declared extension.
    pub fn result(&self, revision: Revision, method: &str, result: &Value) -> Option<Vec<Mismatch>> {
        match self {
            Self::Table => {
                let shape = Method::all(revision).find(|known| known.name == method)?.result?;
                Some(check::mismatches(revision, shape, result))
            }
            Self::Draft(draft) => draft.result(method, result),
        }
    }

    /// Checks an error object, with the `data` of the codes that define one.
    pub fn error(&self, revision: Revision, error: &Value) -> Vec<Mismatch> {
        match self {
            Self::Table => check::mismatches(revision, table::error(revision, error_code(error)), error),
            Self::Draft(draft) => draft.error(error),
        }
    }

    fn params(
        &self,
        revision: Revision,
        kind: Kind,
        sender: Role,
        method: &str,
        params: Option<&Value>,
    ) -> Option<Vec<Mismatch>> {
        if let Self::Draft(draft) = self {
            return draft.params(kind, sender, method, params);
        }
        let known = Method::all(revision)
            .find(|known| known.name == method && known.kind == kind && known.senders.contains(&sender))?;
        Some(match params {
            Some(params) => check::mismatches(revision, known.params, params),
            None if known.needs_params(revision) => vec![missing_params(known.params.name().unwrap_or_default())],
            None => Vec::new(),
        })
    }
}

fn missing_params(within: &'static str) -> Mismatch {
    Mismatch { path: String::new(), problem: "the params are missing".to_owned(), within }
}

/// As a float, because `-32022.0` is the same JSON number as `-32022`.
fn error_code(error: &Value) -> Option<f64> {
    error.get("code")?.as_f64()
}

/// A peer's text, cut to a length that suits a one-line message.
fn clip(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A short account of a value that never looks inside it.
fn describe(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{:?}", clip(text, 40)),
        Value::Array(items) => format!("an array of length {}", items.len()),
        Value::Object(_) => "an object".to_owned(),
        scalar => scalar.to_string(),
    }
}

/// One step of a JSON pointer.
fn pointer_step(key: &str) -> String {
    format!("/{}", jsonptr::Token::new(clip(key, 100)).encoded())
}
