//! Formats, baselines, shards and certificates, as a user meets them.

mod baselines;
mod shards;
mod support;
