//! The ways to a program under test. Whatever it says arrives as events of one intake.

pub mod application;
mod door;
mod http_door;
mod remote;

use std::sync::Arc;

pub use door::{Door, Entrance};
use mcpassay_spec::transcript::What;
pub use remote::{Known, Remote};
use serde_json::Value;

use super::fate::Stop;
use crate::Program;
use crate::transport::intake::Intake;
use crate::transport::stdio::Pipe;

/// How a program is reached. A server has a pipe or is remote, and a client has a pipe and a door.
#[derive(Default)]
pub struct Link {
    /// Its standard streams.
    pub pipe: Option<Pipe>,
    pub remote: Option<Box<Remote>>,
    /// Where it reaches us: as its server if it is a client, and as its application if it is a server.
    pub door: Option<Door>,
}

impl Link {
    pub fn start(&mut self, program: &Program, intake: Arc<Intake>) -> Result<(), Stop> {
        self.pipe = Some(Pipe::start(program, intake).map_err(Stop::stuck)?);
        Ok(())
    }

    /// Writes to its standard input, or posts to it with these headers in the place of the usual ones.
    pub fn submit(&mut self, message: &Value, headers: &[(String, String)]) {
        self.pipe.iter().for_each(|pipe| pipe.write(vec![message.to_string().into_bytes()]));
        self.remote.iter_mut().for_each(|remote| remote.post(message, headers));
    }

    /// What an event of HTTP comes to: a message, or the reason why none will come.
    pub fn hear(&mut self, what: What) -> Option<Result<Value, String>> {
        self.remote.as_mut()?.hear(what)
    }

    /// Whether what is sent now will arrive after all that was sent before.
    pub fn is_settled(&self) -> bool {
        self.remote.as_ref().is_none_or(|remote| remote.is_settled())
    }

    /// What it has written to its standard error, as far as that is kept.
    pub fn said(&self) -> String {
        let remote = || self.remote.as_ref().map(|remote| remote.said()).unwrap_or_default();
        self.pipe.as_ref().map_or_else(remote, |pipe| pipe.process.kept())
    }

    pub async fn stop(self) {
        drop(self.door);
        if let Some(pipe) = self.pipe {
            pipe.stop().await;
        }
        if let Some(remote) = self.remote {
            remote.stop().await;
        }
    }
}
