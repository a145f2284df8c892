//! Holding a published page to what the code makes today.

use std::fs;
use std::path::Path;

/// Fails if the page is stale. `command` replaces it.
pub fn publish(name: &str, text: &str, command: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../reports/published").join(name);
    if std::env::var_os("MCPASSAY_PUBLISH").is_some() {
        fs::write(&path, text).unwrap();
    }
    let stored = fs::read_to_string(&path).unwrap_or_default();
    let difference = stored.lines().zip(text.lines()).find(|(stored, made)| stored != made);
    assert!(stored.lines().eq(text.lines()), "{name} is stale: run `{command}`\nfirst difference: {difference:#?}");
}
