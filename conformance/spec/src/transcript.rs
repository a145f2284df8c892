//! A transcript: the [`Event`]s of one run, as raw bytes with their endpoint, direction and time.
//!
//! Every way of running a peer records these. A [`Conversation`](crate::conversation::Conversation) reads them as MCP
//! messages and their answers, and a [`HostRun`](crate::hosting::HostRun) as what a host did. No event holds the value of
//! a credential's header.

use std::borrow::Cow;
use std::sync::Arc;

use base64::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Role;
use crate::provocation::Provocation;

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Milliseconds since the connection began.
    pub ms: u64,
    /// Where it happened.
    #[serde(default, skip_serializing_if = "Endpoint::is_mcp")]
    pub endpoint: Endpoint,
    /// Which client it concerns, where several share a server.
    pub client: u32,
    /// What it was.
    #[serde(flatten)]
    pub kind: EventKind,
}

/// The name of one server in a run, which may have several: MCP servers, a language model, a user.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Endpoint(Cow<'static, str>);

impl Endpoint {
    /// The MCP server of a run that has only one.
    pub const MCP: Self = Self::named("mcp");

    /// The endpoint of this name.
    pub const fn named(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }

    /// Whether it is [`Self::MCP`].
    pub fn is_mcp(&self) -> bool {
        *self == Self::MCP
    }
}

impl Default for Endpoint {
    fn default() -> Self {
        Self::MCP
    }
}

impl Event {
    /// Moves the path and the credentials out of a request's headers, where format 1 kept them.
    pub fn migrated(mut self) -> Self {
        if let EventKind::Request { url, headers, credentials, .. } = &mut self.kind
            && let Some(path) = headers.get(":path")
        {
            *url = path.into();
            headers.set(":path", None);
            credentials.0.extend(headers.0.extract_if(.., |(name, _)| CREDENTIAL_HEADERS.contains(&name.as_str())));
        }
        self
    }
}

/// The headers in which any client may send a credential.
pub const CREDENTIAL_HEADERS: [&str; 3] = ["authorization", "proxy-authorization", "cookie"];

/// The path and query of `url`, which may be all that it has.
pub fn path_of(url: &str) -> &str {
    let after_scheme = url.split_once("://").filter(|_| !url.starts_with('/')).map_or(url, |(_, rest)| rest);
    after_scheme.find('/').map_or("", |start| &after_scheme[start..])
}

/// The kinds of event. An `exchange` numbers an HTTP request and all that answers it, from 0 at each endpoint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "what", rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum EventKind {
    /// A scenario starts.
    Begin { scenario: String },
    /// What we send next is meant to try a client.
    Provoked { kind: Provocation },
    /// A line on stdio, without its newline, written in so many pieces.
    Line { from: Role, bytes: Bytes, pieces: usize },
    /// An HTTP request, whose body was written in so many pieces.
    Request {
        exchange: usize,
        method: String,
        /// Where it went. Of an address that the user gave, whatever may be secret is hidden.
        #[serde(default)]
        url: String,
        headers: Headers,
        /// The headers that held a credential, each with a label such as `Bearer #1`. One value keeps one number.
        #[serde(default)]
        credentials: Headers,
        bytes: Bytes,
        pieces: usize,
    },
    /// A redirect with this status was followed to `url`.
    Redirect { exchange: usize, status: u16, url: String },
    /// A request is sent only now, or again, because of a rate limit or a gateway's error.
    Delayed { exchange: usize },
    /// The head of an HTTP response.
    Status { exchange: usize, status: u16, headers: Headers },
    /// The whole body of a response that is not an event stream.
    Body { exchange: usize, bytes: Bytes },
    /// One event of a stream.
    Sse { exchange: usize, name: Option<String>, id: Option<String>, retry_ms: Option<u64>, bytes: Bytes },
    /// An exchange is over, cleanly or with an error.
    End { exchange: usize, by: Role, error: Option<String> },
    /// One side closed its end of stdio.
    Closed { by: Role },
    /// The peer's process ended.
    Exit { status: String },
    /// We stopped waiting: for the answer to our message number `call`, or else for the process to end.
    GaveUp { call: Option<usize>, waited_ms: u64 },
    /// The peer went past one of our limits, so the rest was not read.
    Overflow { limit: String },
    /// Traffic passed here that could not be recorded.
    Gap { cause: String },
}

/// Bytes as they travelled. They are stored as text where they are UTF-8.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct Bytes(Arc<Vec<u8>>);

impl Bytes {
    /// The bytes as text, with what is not UTF-8 replaced.
    pub fn text(&self) -> Cow<'_, str> {
        // Checking is several times quicker than looking for what to replace.
        std::str::from_utf8(&self.0).map_or_else(|_| String::from_utf8_lossy(&self.0), Cow::Borrowed)
    }
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Arc::new(bytes))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Text(String),
    Binary { base64: String },
}

impl From<Bytes> for Stored {
    fn from(bytes: Bytes) -> Self {
        match std::str::from_utf8(&bytes) {
            Ok(text) => Self::Text(text.to_owned()),
            Err(_) => Self::Binary { base64: BASE64_STANDARD.encode(&*bytes) },
        }
    }
}

impl TryFrom<Stored> for Bytes {
    type Error = base64::DecodeError;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        match stored {
            Stored::Text(text) => Ok(text.into_bytes().into()),
            Stored::Binary { base64 } => BASE64_STANDARD.decode(base64).map(Self::from),
        }
    }
}

/// HTTP headers, in order, with names as they were spelled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Headers(pub Vec<(String, String)>);

impl Headers {
    /// The first value of `name`, whatever its case.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// Replaces `name`, or removes it if there is no `value`.
    pub fn set(&mut self, name: &str, value: Option<&str>) {
        self.0.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        self.0.extend(value.map(|value| (name.to_owned(), value.to_owned())));
    }

    /// Whether `Content-Type`, without its parameters, is `media_type`.
    pub fn has_type(&self, media_type: &str) -> bool {
        let essence = self.get("Content-Type").and_then(|value| value.split(';').next());
        essence.is_some_and(|essence| essence.trim().eq_ignore_ascii_case(media_type))
    }
}

/// Whether a process that ended with `status` was killed by a signal.
///
/// A wrapper such as `sh -c` or `npx` ends with 128 and the signal's number. Those from SIGILL to SIGPIPE count. A
/// program that shuts down in order may itself end with the code of SIGHUP, SIGINT, SIGQUIT or SIGTERM.
pub fn is_signal(status: &str) -> bool {
    let code = status.strip_prefix("exit status: ").and_then(|code| code.parse().ok());
    status.starts_with("signal") || matches!(code, Some(132..=141))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_of_format_1_gets_its_url_and_credentials() {
        let headers = r#"[[":path", "/mcp?to=http://a/b"], ["cookie", "(not recorded)"], ["accept", "*/*"]]"#;
        let stored = format!(
            r#"{{"ms": 0, "client": 0, "what": "request", "exchange": 0, "method": "GET", "headers": {headers}, "bytes": "", "pieces": 1}}"#
        );
        let event = serde_json::from_str::<Event>(&stored).unwrap().migrated();
        let EventKind::Request { url, headers, credentials, .. } = event.kind else { panic!() };
        assert_eq!([path_of(&url), path_of("http://a:1/b?c")], ["/mcp?to=http://a/b", "/b?c"]);
        assert!(event.endpoint.is_mcp() && headers.0.len() == 1 && credentials.get("Cookie").is_some());
    }

    #[test]
    fn any_bytes_survive_storage() {
        for bytes in [b"{}".to_vec(), vec![0xff, 0, b'{']] {
            let event = Event {
                ms: 1,
                endpoint: Endpoint::MCP,
                client: 0,
                kind: EventKind::Line { from: Role::Server, bytes: bytes.into(), pieces: 1 },
            };
            assert_eq!(serde_json::from_str::<Event>(&serde_json::to_string(&event).unwrap()).unwrap(), event);
        }
    }
}
