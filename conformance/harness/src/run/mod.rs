//! What every kind of run shares, whatever the role of the program under test.
//!
//! - [`Options`] are the user's choices, and [`Tools`] the tools that may be called.
//! - [`Jobs`] plays a few scenarios at a time, counts them, and knows when the user has interrupted.
//! - A [`Judge`](judge::Judge) gives conversations to the monitors, and weighs their evidence for each rule.
//! - A [`Tally`] collects the results, hides secrets in them, and becomes the report.

pub mod allowed_tools;
pub(crate) mod confirm;
pub(crate) mod covering;
pub mod excerpt;
pub mod filter;
mod jobs;
pub mod judge;
pub(crate) mod monitor_input;
mod options;
mod own_name;
mod tally;
pub mod verdict;

pub use allowed_tools::Tools;
pub use jobs::{INTERRUPTED, Jobs, Progress};
pub use options::Options;
pub use tally::Tally;
