//! The two AttestMCP proxies: [`serve`] stands in front of an unmodified server, and [`connect`] behind an unmodified host.
//!
//! Each runs on one thread. Their queues have no bound of their own: every message read takes from its sender's budget
//! until all that it caused has been written, so a flood slows only the peer that sends it.

pub mod connect;
mod flow;
mod log;
mod nulls;
mod outline;
mod rpc;
pub mod serve;
mod spelling;
mod upstream;

use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub use log::mute_log;
use log::{excerpt, note};
pub use upstream::Upstream;

/// Why a proxy could not start, or had to stop.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}

/// Differs once a file has been changed or replaced.
type Stamp = Option<(u64, i64, i64)>;

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.ctime(), file.ctime_nsec()))
}
