//! The two AttestMCP proxies: [`serve`] stands in front of an unmodified server, and [`connect`] behind an unmodified host.
//!
//! Each is given `Options` and an [`Upstream`], which says where a server is. `docs/proxies.md` is their manual.
//!
//! Each runs on one thread. A message is read as a `Text`, and holds a `Credit` of its sender's `Budget` until all that
//! it caused has been written. So the queues need no bound of their own, and a flood slows only the peer that sends it.
//! A text that cannot be passed on has a `Flaw`, and its `Head` says who must be told.
//!
//! This crate serves the `mcpassay` program, and has no stable API.

mod budget;
pub mod connect;
mod error;
mod file_stamp;
mod flaw;
mod lines;
mod log;
mod nulls;
mod outline;
mod rpc;
pub mod serve;
mod spelling;
mod split;
mod text;
mod upstream;

pub use error::Error;
use file_stamp::{Stamp, stamp};
pub use log::mute_log;
use log::{excerpt, note};
pub use upstream::Upstream;
