//! Reads the JSON of a file, and says why one cannot be used.

/// Why a file cannot be used. Its text names the cause, and is worded to follow the file's name.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub(crate) String);

impl Invalid {
    pub(crate) fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}

/// Reads JSON, but not with a member given twice: a host could take the one that we did not look at.
pub(crate) fn parse_json(text: &str) -> Result<serde_json::Value, Invalid> {
    let text = text.trim_start_matches('\u{feff}');
    mcpassay_attest::json::parse(text.as_bytes()).or_else(|cause| match serde_json::from_str(text) {
        // Schemas often give the bounds of a 64-bit integer. The strict reader looks for those last.
        Ok(value) if cause.to_string().contains("2^53") => Ok(value),
        _ => Err(Invalid(format!("it is not valid JSON: {cause}"))),
    })
}
