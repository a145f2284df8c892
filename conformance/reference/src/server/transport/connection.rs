//! A connection in this process, and the closing of a session with whatever carries it.

use std::sync::Arc;

use crate::server::frame::Frames;
use crate::server::message::Input;
use crate::server::outlet::Outlet;
use crate::server::state::Session;

/// A client's end of an in-process connection. Dropping it stops the work that it started.
pub struct Connection {
    pub(super) session: Closing,
    pub(super) outlet: Outlet,
    pub(super) frames: Frames,
}

impl Connection {
    /// Hands the server one message, or any other bytes. Call it inside a Tokio runtime.
    pub fn send(&self, message: &[u8]) {
        self.session.0.receive(Input::parse(message, &self.session.0.server.faults), &self.outlet);
    }

    /// The server's next message, or `None` once a fault has crashed it.
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        tokio::select! {
            biased;
            () = self.session.0.server.faults.crashed() => None,
            frame = self.frames.recv() => frame.map(|frame| frame.bytes),
        }
    }
}

/// Closes a session when whatever carries it goes away.
pub(super) struct Closing(pub Arc<Session>);

impl Drop for Closing {
    fn drop(&mut self) {
        self.0.close();
    }
}
