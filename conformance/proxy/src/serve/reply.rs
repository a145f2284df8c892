//! A client's pending requests, and the sealing of what goes back to it.

use std::time::Instant;

use hyper::StatusCode;
use mcpassay_attest::{Moment, Reason, Server, Ticket};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use crate::budget::Credit;
use crate::rpc::{self, Key};
use crate::spelling::Spelling;
use crate::text::Text;

/// A message to the client, with what HTTP needs to know of it. An empty one stands for a response without a body.
pub struct Frame {
    pub text: Text,
    /// Set on the last frame of an exchange.
    pub status: Option<StatusCode>,
    pub session: Option<String>,
}

pub type Reply = UnboundedSender<Frame>;

impl Frame {
    pub fn last(status: StatusCode, message: Option<&Value>, credit: Credit) -> Self {
        Self::of(Some(status), message.map(rpc::encode).unwrap_or_default(), credit)
    }

    pub fn of(status: Option<StatusCode>, bytes: Vec<u8>, credit: Credit) -> Self {
        Self { text: Text::new(bytes, credit), status, session: None }
    }
}

impl From<Frame> for Text {
    fn from(frame: Frame) -> Self {
        frame.text
    }
}

/// A request that awaits its answer.
pub struct Pending {
    pub key: Key,
    pub request: Value,
    pub size: usize,
    pub progress: Option<Key>,
    pub ticket: Ticket,
    pub reply: Reply,
    pub since: Instant,
}

impl Pending {
    pub fn new(request: &Value, size: usize, ticket: Ticket, reply: Reply) -> Self {
        let (key, progress) = (rpc::key(&request["id"]), rpc::progress_token(request));
        Self { key, request: request.clone(), size, progress, ticket, reply, since: Instant::now() }
    }

    pub fn fail(self, server: &mut Server, code: i32, why: &str, credit: Credit) {
        let error = rpc::error(&self.request["id"], code, why);
        self.answer(server, error, None, credit);
    }

    /// Says whether the answer was a result, and has gone.
    pub fn answer(self, server: &mut Server, response: Value, session: Option<&str>, credit: Credit) -> bool {
        let (mut succeeded, status) = (response.get("result").is_some(), self.status(&response));
        let seal =
            |server: &mut Server, response| server.answer(response, &self.request, self.ticket, Moment::system());
        let text = sealed(server, rpc::addressed(response, &self.request["id"]), self.ticket, seal).or_else(|reason| {
            succeeded = false;
            sealed(server, rpc::refusal(&self.request["id"], reason), self.ticket, seal)
        });
        let mut frame = match text {
            Ok(bytes) => Frame::of(Some(status), bytes, credit),
            Err(reason) => {
                Frame::last(StatusCode::BAD_REQUEST, Some(&rpc::refusal(&self.request["id"], reason)), credit)
            }
        };
        frame.session =
            session.filter(|_| succeeded && rpc::method(&self.request) == rpc::INITIALIZE).map(str::to_owned);
        let _ = self.reply.send(frame);
        succeeded
    }

    pub fn is_modern(&self) -> bool {
        rpc::version(&self.request).is_some()
    }

    fn status(&self, response: &Value) -> StatusCode {
        match response["error"]["code"].as_i64().and_then(|code| i32::try_from(code).ok()) {
            _ if !self.is_modern() => StatusCode::OK,
            Some(rpc::HEADER_MISMATCH | rpc::MISSING_CAPABILITY | rpc::UNSUPPORTED_VERSION) => StatusCode::BAD_REQUEST,
            Some(rpc::INVALID_PARAMS) if !rpc::meta(&self.request, rpc::CAPABILITIES_KEY).is_object() => {
                StatusCode::BAD_REQUEST
            }
            Some(rpc::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
            _ => StatusCode::OK,
        }
    }
}

/// The text of a message for the client of `ticket`, which `seal` protects unless newer credentials forbid it.
pub fn sealed(
    server: &mut Server,
    message: Value,
    ticket: Ticket,
    seal: impl FnOnce(&mut Server, Value) -> Result<Value, Reason>,
) -> Result<Vec<u8>, Reason> {
    server.check_renewed(&message, ticket)?;
    let spelling = if ticket.channel().is_some() { Spelling::Attested } else { Spelling::Plain };
    Ok(spelling.write(&seal(server, message)?))
}
