//! Formats, baselines, shards and certificates, as a user meets them.

mod baselines;
mod certificates;
mod files;
mod formats;
mod shards;
mod stored;
mod variants;
