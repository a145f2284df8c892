//! The content blocks that tools and prompts return.

use serde_json::{Value, json};

/// One grey pixel, in base64.
pub const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==";
/// Four samples of silence, in base64.
const WAV: &str = "UklGRigAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQQAAACAgICA";

pub fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn image() -> Value {
    let annotations = json!({"audience": ["user"], "priority": 0.5});
    json!({"type": "image", "data": PNG, "mimeType": "image/png", "annotations": annotations})
}

pub fn icon() -> Value {
    json!({"src": format!("data:image/png;base64,{PNG}"), "mimeType": "image/png", "sizes": ["1x1"]})
}

pub fn audio() -> Value {
    json!({"type": "audio", "data": WAV, "mimeType": "audio/wav"})
}
