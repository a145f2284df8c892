//! Records the real traffic of a client and a server, and judges both ends with the usual monitors.
//!
//! ```text
//! client ⇄ relay ⇄ server
//!            └─▶ queue ─▶ writer ─▶ file ─▶ sessions ─▶ windows ─▶ monitors ─▶ report
//! ```
//!
//! - A [`relay`] passes bytes on, and leaves a copy in a queue. It never waits for anything else.
//! - The [`Writer`] has a thread that turns the copies into the events of a transcript, hides secrets, and appends
//!   them to the file.
//! - [`judge()`] sorts the events into sessions, and gives each to the monitors a window at a time, once for each role.
//!
//! This crate serves the `mcpassay` command, and has no stable API.

mod file;
mod judge;
pub mod relay;
mod writer;

pub use file::is_recording;
pub use judge::judge;
pub use writer::Writer;

/// Tells the user of trouble that the session outlives.
fn warn(message: &str) {
    use std::io::Write;
    let line = format!("mcpassay record: {}\n", mcpassay_reports::text::printable(message));
    // The client may have closed that stream.
    let _ = std::io::stderr().write_all(line.as_bytes());
}
