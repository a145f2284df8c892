//! Where a program reaches us: a socket behind an executable, or a port on loopback.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mcpassay_spec::{Role, Transport};
use serde_json::Value;
use tokio::net::UnixListener;
use tokio::sync::mpsc;

use super::http_door;
use crate::transport::intake::Intake;
use crate::transport::relay::{self, line_for_relay};
use crate::transport::stdio::{read_lines, write_lines};
use crate::transport::{Task, doors};

/// A message, and the number of the connection that it is for if that is not the newest.
pub type Letter = (Option<u32>, Value);

/// The address that a program is given. It outlasts the program's restarts, as pins are keyed by it.
pub enum Entrance {
    Stdio { socket: PathBuf, executable: PathBuf },
    Http { listener: TcpListener, port: u16, transport: Transport },
}

/// An entrance that is open. Each message that comes in is recorded as a line from a client.
pub struct Door {
    letters: mpsc::UnboundedSender<Letter>,
    _task: Task,
}

impl Entrance {
    /// `relay` is the command that becomes a stdio server, given a socket.
    pub fn new(transport: Transport, folder: &Path, relay: &[String]) -> io::Result<Self> {
        if transport.is_http() {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            listener.set_nonblocking(true)?;
            return Ok(Self::Http { port: listener.local_addr()?.port(), listener, transport });
        }
        let (executable, socket) = relay::install(folder, relay)?;
        Ok(Self::Stdio { socket, executable })
    }

    /// The path of the executable, or the URL.
    pub fn address(&self) -> String {
        match self {
            Self::Stdio { executable, .. } => executable.display().to_string(),
            Self::Http { port, transport, .. } => doors::url_of(*transport, *port),
        }
    }

    pub fn port(&self) -> Option<u16> {
        if let Self::Http { port, .. } = self { Some(*port) } else { None }
    }

    pub fn open(&self, intake: Arc<Intake>) -> io::Result<Door> {
        let (letters, queue) = mpsc::unbounded_channel();
        let task = match self {
            Self::Stdio { socket, .. } => {
                let _ = std::fs::remove_file(socket);
                Task::spawn(admit_relays(UnixListener::bind(socket)?, intake, queue))
            }
            Self::Http { listener, transport, .. } => {
                // What an earlier process left waiting is not this one's.
                while listener.accept().is_ok() {}
                let listener = tokio::net::TcpListener::from_std(listener.try_clone()?)?;
                Task::spawn(http_door::serve(listener, *transport, intake, queue))
            }
        };
        Ok(Door { letters, _task: task })
    }
}

impl Door {
    pub fn write(&self, connection: Option<u32>, message: &Value) {
        // A peer that has gone shows in its output.
        let _ = self.letters.send((connection, message.clone()));
    }
}

/// Some clients start their server twice, first to find its era, so the newest is the one that is meant.
async fn admit_relays(listener: UnixListener, intake: Arc<Intake>, mut letters: mpsc::UnboundedReceiver<Letter>) {
    let mut connections = Vec::new();
    loop {
        tokio::select! {
            Ok((stream, _)) = listener.accept() => {
                let ((input, output), (lines, queue)) = (stream.into_split(), mpsc::unbounded_channel());
                let (number, intake) = (connections.len() as u32, intake.clone());
                let reader = Task::spawn(async move { drop(read_lines(input, Role::Client, number, &intake).await) });
                connections.push((lines, reader, Task::spawn(write_lines(output, queue))));
            }
            Some((number, message)) = letters.recv() => {
                if let Some((lines, ..)) = number.map_or(connections.last(), |number| connections.get(number as usize)) {
                    let _ = lines.send(vec![line_for_relay(message.to_string().as_bytes())]);
                }
            }
            else => return,
        }
    }
}
