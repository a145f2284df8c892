//! Reaches a server: a child's standard streams, Streamable HTTP, or a stream in this process.
//!
//! An [`Upstream`] says where the server is. Opening it gives a [`Connection`], which takes messages and reports each
//! [`Event`]. Its other side is a task of one of the three transports.

mod connection;
mod http;
pub(super) mod mirrors;
mod stdio;
mod stream;

use std::path::PathBuf;
use std::time::Duration;

use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue};
use mcpassay_peer::child::Program;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::io::DuplexStream;
use url::Url;

pub(crate) use self::connection::{Connection, Event};
use super::Error;

/// Where a server is. It may hold credentials, so it cannot be printed.
#[derive(Clone)]
pub struct Upstream(Place);

#[derive(Clone)]
enum Place {
    Command(Program),
    Url(Url, HeaderMap),
    Stream(String, stream::Unopened),
}

impl Upstream {
    /// A stdio server, started with `env` added to our environment.
    pub fn command(words: Vec<String>, env: Vec<(String, String)>, cwd: Option<PathBuf>) -> Result<Self, Error> {
        Ok(Self(Place::Command(Program::new(&words, env, cwd).map_err(Error::new)?)))
    }

    /// A Streamable HTTP server, sent `headers` with every request.
    pub fn url(url: &str, headers: &[(String, String)]) -> Result<Self, Error> {
        let url = Url::parse(url).map_err(|why| Error(format!("the URL is not valid: {why}")))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::new("the URL must start with http:// or https://"));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Error::new("give credentials in an Authorization header, not in the URL"));
        }
        let mut map = HeaderMap::new();
        for (name, value) in headers {
            let name = HeaderName::try_from(name).map_err(|_| Error::new("a header's name is not valid"))?;
            let value = HeaderValue::try_from(value).map_err(|_| Error(format!("the value of {name} is not valid")))?;
            map.append(name, value);
        }
        Ok(Self(Place::Url(url, map)))
    }

    /// A server in this process, which speaks on `stream` as on stdio and can be reached once. `name` keys its pin.
    pub fn stream(name: &str, stream: DuplexStream) -> Self {
        Self(Place::Stream(name.to_owned(), stream::Unopened::new(stream)))
    }

    pub(super) fn is_url(&self) -> bool {
        matches!(self.0, Place::Url(..))
    }

    /// As section 2 of the specification spells it.
    pub(super) fn endpoint(&self) -> String {
        match &self.0 {
            Place::Command(_) | Place::Stream(..) => "stdio".to_owned(),
            Place::Url(url, _) => format!("{}{}", url.origin().ascii_serialization(), url.path()),
        }
    }

    /// What keys its pin. Arguments, paths and queries may be secret, and pins are stored.
    pub(super) fn target(&self) -> String {
        match &self.0 {
            Place::Command(program) => {
                let folder = program.cwd.as_ref().map(|path| path.to_string_lossy());
                target(&program.executable, &json!([program.arguments, folder]))
            }
            Place::Url(url, _) => target(&url.origin().ascii_serialization(), &url.path().into()),
            Place::Stream(name, _) => name.clone(),
        }
    }

    /// Starts or reaches the server. `time_limit` is how long it has to finish once the connection is closed.
    pub(super) fn open(&self, time_limit: Duration, report: impl Fn(Event) + 'static) -> Result<Connection, Error> {
        let (connection, side) = Connection::new(time_limit, report);
        match &self.0 {
            Place::Command(program) => stdio::start(program, side)?,
            Place::Url(url, headers) => http::start(url, headers, side)?,
            Place::Stream(_, stream) => stream.start(side)?,
        }
        Ok(connection)
    }
}

/// `shown`, and a digest of `hidden`.
fn target(shown: &str, hidden: &Value) -> String {
    let digits: String =
        Sha256::digest(super::rpc::encode(hidden))[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{shown}#{digits}")
}
