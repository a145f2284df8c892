//! The MCP messages and connections that the benchmark's host and servers share.

use std::time::Duration;

use mcpassay_peer::stdio::Connection;
use serde_json::{Value, json};
use tokio::io::{DuplexStream, duplex, split};

/// The newest revision that all three real servers speak.
pub const REVISION: &str = "2025-11-25";
/// Room for a Python server to start on a busy machine.
pub const TIME_LIMIT: Duration = Duration::from_secs(120);

pub fn pipe() -> (DuplexStream, DuplexStream) {
    duplex(64 << 10)
}

/// A connection on one end of a [`pipe`].
pub fn connection(stream: DuplexStream) -> Connection {
    let (input, output) = split(stream);
    Connection::new(input, output, TIME_LIMIT)
}

pub fn initialize_params(capabilities: Value) -> Value {
    let info = json!({"name": "mcpassay-amplify", "version": env!("CARGO_PKG_VERSION")});
    json!({"protocolVersion": REVISION, "capabilities": capabilities, "clientInfo": info})
}

/// The result of a tool.
pub fn tool_result(text: &str, is_error: bool) -> Value {
    json!({"content": [{"type": "text", "text": text}], "isError": is_error})
}

/// The text in the result of a tool or a resource.
pub fn text_in(result: &Value) -> String {
    let blocks = ["content", "contents"].into_iter().filter_map(|member| result[member].as_array()).flatten();
    let texts = blocks.filter_map(|block| block["text"].as_str().or(block["resource"]["text"].as_str()));
    texts.collect::<Vec<_>>().join("\n")
}
