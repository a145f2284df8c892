//! One end of MCP's stdio transport: JSON-RPC messages, one a line.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

use crate::wire::lines::{Line, Lines};
use crate::wire::names::METHOD_NOT_FOUND;
use crate::wire::{MAX_MESSAGE, json};

/// Why a message could not be sent or received.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the connection ended before an answer came")]
    Ended,
    #[error("the connection ended before a message was sent")]
    NotSent,
    #[error("a message has more than 32 MiB")]
    TooLong,
    #[error("no answer came in {} seconds", .0.as_secs())]
    Timeout(Duration),
}

/// The `result` of a response, or its `error`.
pub type Outcome = Result<Value, Value>;

/// The `error` of a response.
pub fn error(code: i32, message: &str) -> Value {
    json!({"code": code, "message": message})
}

/// Answers a request as a peer with no capabilities does.
pub async fn answer_pings(request: &Value) -> Outcome {
    if request["method"] == "ping" { Ok(json!({})) } else { Err(error(METHOD_NOT_FOUND, "Method not found")) }
}

/// A connection on which one request at a time is made. Dropping it closes the peer's input.
pub struct Connection {
    lines: Lines<Box<dyn AsyncRead + Unpin>>,
    output: Box<dyn AsyncWrite + Unpin>,
    time_limit: Duration,
    requests: u64,
}

impl Connection {
    /// `time_limit` is how long the peer may be silent while it owes a message.
    pub fn new(
        input: impl AsyncRead + Unpin + 'static,
        output: impl AsyncWrite + Unpin + 'static,
        time_limit: Duration,
    ) -> Self {
        Self { lines: Lines::new(Box::new(input), MAX_MESSAGE), output: Box::new(output), time_limit, requests: 0 }
    }

    /// The next message, however long it takes. A line that is no JSON object is skipped.
    pub async fn next(&mut self) -> Result<Value, Error> {
        loop {
            let Line::Complete(bytes) = self.lines.next().await.ok().flatten().ok_or(Error::Ended)? else {
                return Err(Error::TooLong);
            };
            if let Ok(message @ Value::Object(_)) = json::read(&bytes) {
                return Ok(message);
            }
        }
    }

    /// The next message, within the time limit.
    pub async fn expect(&mut self) -> Result<Value, Error> {
        let time_limit = self.time_limit;
        timeout(time_limit, self.next()).await.map_err(|_| Error::Timeout(time_limit))?
    }

    /// Makes a request. Meanwhile the peer's own requests go to `answer`, and its notifications are dropped.
    pub async fn call(
        &mut self,
        method: &str,
        params: Value,
        mut answer: impl AsyncFnMut(&Value) -> Outcome,
    ) -> Result<Outcome, Error> {
        let id = self.request(method, params).await?;
        loop {
            let message = self.expect().await?;
            match (message.get("method"), message.get("id")) {
                (Some(_), Some(_)) => self.answer(&message, answer(&message).await).await?,
                (None, Some(answered)) if *answered == id => {
                    return Ok(message.get("result").cloned().ok_or_else(|| message["error"].clone()));
                }
                _ => {}
            }
        }
    }

    /// Sends a request, and gives its id.
    pub async fn request(&mut self, method: &str, params: Value) -> Result<Value, Error> {
        self.requests += 1;
        self.send(json!({"id": self.requests, "method": method, "params": params})).await?;
        Ok(self.requests.into())
    }

    pub async fn notify(&mut self, method: &str) -> Result<(), Error> {
        self.send(json!({"method": method})).await
    }

    pub async fn answer(&mut self, request: &Value, outcome: Outcome) -> Result<(), Error> {
        let response = match outcome {
            Ok(result) => json!({"id": request["id"], "result": result}),
            Err(error) => json!({"id": request["id"], "error": error}),
        };
        self.send(response).await
    }

    async fn send(&mut self, mut message: Value) -> Result<(), Error> {
        message["jsonrpc"] = "2.0".into();
        self.output.write_all(format!("{message}\n").as_bytes()).await.map_err(|_| Error::NotSent)
    }
}
