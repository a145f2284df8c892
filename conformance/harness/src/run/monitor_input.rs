//! Keeps what the monitors are given, so that mutation tests can judge it again offline. See CONTRIBUTING.md.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::secrets::Secrets;

/// Names the folder. Only a debug build heeds it.
const VARIABLE: &str = "MCPASSAY_RECORDINGS";

pub fn keep(subject: &str, secrets: &Secrets, input: impl FnOnce() -> Value) {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let Some(folder) = std::env::var_os(VARIABLE).filter(|_| cfg!(debug_assertions)) else { return };
    let name = format!("{}-{}.json", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
    let recording = json!({"subject": subject, "input": secrets.hide_in(&input())});
    // The test that reads them says which are missing.
    let _ = std::fs::write(std::path::Path::new(&folder).join(name), recording.to_string());
}
