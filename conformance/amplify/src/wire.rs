//! JSON-RPC messages, one a line.

use std::time::Duration;

use mcpassay_reference::wire::MAX_MESSAGE;
use mcpassay_reference::wire::json;
use mcpassay_reference::wire::lines::{Line, Lines};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, DuplexStream, duplex, split};
use tokio::time::timeout;

use crate::{Error, Result};

/// The newest revision that all three real servers speak.
pub const REVISION: &str = "2025-11-25";
/// Room for a Python server to start on a busy machine.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Wire {
    lines: Lines<Box<dyn AsyncRead + Unpin>>,
    output: Box<dyn AsyncWrite + Unpin>,
    requests: u64,
}

pub fn pipe() -> (DuplexStream, DuplexStream) {
    duplex(64 << 10)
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

impl Wire {
    pub fn new(input: impl AsyncRead + Unpin + 'static, output: impl AsyncWrite + Unpin + 'static) -> Self {
        Self { lines: Lines::new(Box::new(input), MAX_MESSAGE), output: Box::new(output), requests: 0 }
    }

    pub fn over(stream: DuplexStream) -> Self {
        let (input, output) = split(stream);
        Self::new(input, output)
    }

    /// The next message, however long it takes. `None` at the end of the input.
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            if let Line::Complete(bytes) = self.lines.next().await.ok()??
                && let Ok(message @ Value::Object(_)) = json::read(&bytes)
            {
                return Some(message);
            }
        }
    }

    /// A message that is owed.
    pub async fn expect(&mut self) -> Result<Value> {
        let message =
            timeout(PATIENCE, self.next()).await.map_err(|_| Error::fault("no answer came in two minutes"))?;
        message.ok_or_else(|| Error::fault("the connection ended before an answer came"))
    }

    /// The response to the request `id`. Whatever comes before it is dropped.
    pub async fn response_to(&mut self, id: &Value) -> Result<Value> {
        let waiting = async {
            loop {
                let message = self.expect().await?;
                if message["id"] == *id && message.get("method").is_none() {
                    return Ok(message);
                }
            }
        };
        timeout(PATIENCE, waiting).await.map_err(|_| Error::fault("no answer came in two minutes"))?
    }

    /// Sends a request, and gives its id.
    pub async fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.requests += 1;
        self.send(json!({"id": self.requests, "method": method, "params": params})).await?;
        Ok(self.requests.into())
    }

    pub async fn notify(&mut self, method: &str) -> Result<()> {
        self.send(json!({"method": method})).await
    }

    pub async fn answer(&mut self, request: &Value, outcome: Result<Value, &str>) -> Result<()> {
        let response = match outcome {
            Ok(result) => json!({"id": request["id"], "result": result}),
            Err(why) => json!({"id": request["id"], "error": {"code": -32602, "message": why}}),
        };
        self.send(response).await
    }

    async fn send(&mut self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = "2.0".into();
        let sent = self.output.write_all(format!("{message}\n").as_bytes()).await;
        sent.map_err(|_| Error::fault("the connection ended before a message was sent"))
    }
}
