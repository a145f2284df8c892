//! The ways to and from a program under test. Whatever it says arrives as events of one recorder.

pub mod application;
mod http;
mod mock_server;

use std::sync::Arc;

pub use http::{HttpServer, Known};
use mcpassay_harness::Program;
use mcpassay_harness::net::recorder::Recorder;
use mcpassay_harness::net::stdio::ChildPipe;
use mcpassay_spec::transcript::EventKind;
pub use mock_server::{MOCK, MockServer};
use serde_json::Value;

use crate::ending::Stop;

/// How a program is reached. A server has a pipe or a URL, and a client has a pipe and our mock server.
#[derive(Default)]
pub struct Connection {
    /// Its standard streams.
    pub pipe: Option<ChildPipe>,
    pub http: Option<Box<HttpServer>>,
    /// Where it reaches us: as its server if it is a client, and as its application if it is a server.
    pub mock: Option<MockServer>,
}

impl Connection {
    pub fn start(&mut self, program: &Program, recorder: Arc<Recorder>) -> Result<(), Stop> {
        self.pipe = Some(ChildPipe::start(program, recorder).map_err(Stop::stuck)?);
        Ok(())
    }

    /// Writes to its standard input, or posts to it with these headers in the place of the usual ones.
    pub fn submit(&mut self, message: &Value, headers: &[(String, String)]) {
        self.pipe.iter().for_each(|pipe| pipe.write(vec![message.to_string().into_bytes()]));
        self.http.iter_mut().for_each(|http| http.post(message, headers));
    }

    /// What an event of HTTP comes to: a message, or the reason why none will come.
    pub fn hear(&mut self, what: EventKind) -> Option<Result<Value, String>> {
        self.http.as_mut()?.hear(what)
    }

    /// Whether what is sent now will arrive after all that was sent before.
    pub fn is_settled(&self) -> bool {
        self.http.as_ref().is_none_or(|http| http.is_settled())
    }

    /// What it has written to its standard error, as far as that is kept.
    pub fn stderr(&self) -> String {
        let http = || self.http.as_ref().map(|http| http.stderr()).unwrap_or_default();
        self.pipe.as_ref().map_or_else(http, |pipe| pipe.process.kept())
    }

    pub async fn stop(self) {
        drop(self.mock);
        if let Some(pipe) = self.pipe {
            pipe.stop().await;
        }
        if let Some(http) = self.http {
            http.stop().await;
        }
    }
}
