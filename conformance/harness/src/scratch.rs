//! The temporary folders of a run. Each is new, and goes when its handle does.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;

use tempfile::{Builder, TempDir};

const PREFIX: &str = "mcpassay-";

/// For what we give a program to run or to trust, which no other user may replace.
pub fn private() -> io::Result<TempDir> {
    Builder::new().prefix(PREFIX).permissions(Permissions::from_mode(0o700)).tempdir()
}

/// For the paths in generated arguments.
pub fn with_sample() -> io::Result<TempDir> {
    add_sample(Builder::new().prefix(PREFIX).tempdir()?)
}

/// The same under a name that follows from `seed`. One that is there already is an error.
pub fn with_sample_for(seed: u64) -> io::Result<TempDir> {
    add_sample(Builder::new().prefix(&format!("{PREFIX}seed-{seed}")).rand_bytes(0).tempdir()?)
}

fn add_sample(folder: TempDir) -> io::Result<TempDir> {
    std::fs::write(folder.path().join("sample.txt"), "sample\n")?;
    Ok(folder)
}
