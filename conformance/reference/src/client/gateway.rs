//! The client with an application in the place of its own work: what `attest connect` is without AttestMCP.
//!
//! Plain MCP gives a client one thing to check, which is that a response answers a request that is still open.

use mcpassay_peer::wire::MAX_MESSAGE;
use mcpassay_peer::wire::json;
use mcpassay_peer::wire::lines::{Line, Lines};
use tokio::io::{AsyncWriteExt, stdin, stdout};

use super::Failure;
use super::input::Input;
use super::transport::Transport;

pub(super) async fn run(transport: &mut Transport) -> Result<(), Failure> {
    let (mut application, mut output, mut open) = (Lines::new(stdin(), MAX_MESSAGE), stdout(), Vec::new());
    let read = |bytes: &[u8]| json::read(bytes).unwrap_or_default();
    loop {
        tokio::select! {
            line = application.next() => {
                let Ok(Some(Line::Complete(bytes))) = line else { return Ok(()) };
                let message = read(&bytes);
                open.extend(message.get("id").filter(|_| message["method"].is_string()).cloned());
                transport.tell(bytes).await?;
            }
            input = transport.next() => {
                let Input::Frame(bytes, _) = input? else { continue };
                let message = read(&bytes);
                if !message["method"].is_string() {
                    let Some(index) = open.iter().position(|id| *id == message["id"]) else { continue };
                    open.swap_remove(index);
                }
                if output.write_all(&[&bytes[..], b"\n"].concat()).await.is_err() || output.flush().await.is_err() {
                    return Ok(());
                }
            }
        }
    }
}
