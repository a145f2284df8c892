//! Known failures that a project has accepted, so that only new ones stop its build.
//!
//! A [`Baseline`] is a list of [`Accepted`] entries. Applying it to a report marks results and leaves an [`Applied`].
//! `stale` decides which entries a run shows to be gone, `targets` which are about it at all, and `update` rewrites them.

mod entry;
mod file;
mod stale;
mod targets;
#[cfg(test)]
mod tests;
mod update;

pub(crate) use entry::STALE;
pub use entry::{Accepted, Applied};
pub use file::Baseline;
