//! JSON files that carry a format number.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Why a stored report, baseline, key or certificate could not be opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// It is not JSON, or not a file of this kind.
    #[error("not an mcpassay {0}: {1}")]
    Damaged(&'static str, serde_json::Error),
    /// Its format is not one that this release knows.
    #[error("the {0} has format {1}, which this mcpassay does not read: upgrade mcpassay")]
    UnknownFormat(&'static str, u32),
}

/// Reads any format up to `format`, each of which only adds to the one before.
pub(crate) fn read<T: DeserializeOwned>(kind: &'static str, format: u32, text: &str) -> Result<T, ReadError> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with a format number")]
    struct Header {
        format: u32,
    }
    let text = text.trim_start_matches('\u{feff}');
    let damaged = |cause| ReadError::Damaged(kind, cause);
    match serde_json::from_str::<Header>(text).map_err(damaged)?.format {
        found if (1..=format).contains(&found) => serde_json::from_str(text).map_err(damaged),
        other => Err(ReadError::UnknownFormat(kind, other)),
    }
}

pub(crate) fn write(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("every key is a string") + "\n"
}
