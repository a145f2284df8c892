//! Sends requests, and deals with all that comes while it waits for their responses.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::http::Headers;
use super::link::{Input, Link};
use super::rewrite;
use super::{Client, Failure, Fault, answers};
use crate::revision::{Feature, Revision};
use crate::wire::names::{
    CAPABILITIES_KEY, CLIENT_INFO_KEY, METHOD_HEADER, METHOD_NOT_FOUND, NAME_HEADER, VERSION_KEY,
};
use crate::wire::{json, mirror};

const TRACE_PARENT: &str = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01";

pub(super) struct Session {
    pub client: Arc<Client>,
    pub link: Link,
    pub revision: Revision,
    pub ready: bool,
    pub sent: u64,
    /// The schema of the arguments of the tool that is called.
    pub arguments: Value,
    answered: Value,
    notifications: usize,
}

pub(super) fn identity() -> Value {
    json!({"name": "mcpassay-reference", "version": env!("CARGO_PKG_VERSION")})
}

impl Session {
    pub fn new(client: Arc<Client>, link: Link) -> Self {
        let (revision, arguments, answered) = (Revision::newest_with(Feature::Handshake), Value::Null, Value::Null);
        Self { client, link, revision, ready: false, sent: 0, arguments, answered, notifications: 0 }
    }

    pub async fn tell(&mut self, mut message: Value) -> Result<(), Failure> {
        message["jsonrpc"] = "2.0".into();
        self.link.tell(rewrite::bytes(&self.client, message)).await
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Result<Value, Failure> {
        let client = self.client.clone();
        let outcome = self.exchange(method, params).await;
        match &outcome {
            Err(Failure::Refused(_)) if self.ready => client.crash_if(Fault::CrashesOnError),
            Err(Failure::Timeout) => client.crash_if(Fault::CrashesOnTimeout),
            Err(Failure::Gone) => client.hang_if(Fault::HangsOnExit).await,
            Err(Failure::Unanswered) => client.hang_if(Fault::HangsOnStreamEnd).await,
            Err(Failure::Broken) => client.hang_if(Fault::HangsOnDisconnect).await,
            Err(Failure::NotResumed) => client.hang_if(Fault::HangsOnFailedResumption).await,
            Err(Failure::NoMessage) => client.hang_if(Fault::HangsOnWebPage).await,
            Err(Failure::Status(..)) if self.ready => {
                client.hang_if(Fault::HangsOnStatus).await;
                client.quit_if(Fault::QuitsOnStatus)?;
            }
            _ => {}
        }
        outcome
    }

    async fn exchange(&mut self, method: &str, mut params: Value) -> Result<Value, Failure> {
        let client = self.client.clone();
        self.sent += 1;
        let id = match () {
            () if client.has(Fault::ReusesIds) => json!(1),
            () if client.has(Fault::FractionalIds) => json!(self.sent as f64 + 0.5),
            () => json!(self.sent),
        };
        params["_meta"] = json!({"progressToken": format!("request {}", self.sent)});
        let mut headers = Headers::new();
        if self.revision.is_modern() {
            let meta = &mut params["_meta"];
            meta[VERSION_KEY] = self.revision.as_str().into();
            meta[CAPABILITIES_KEY] = answers::capabilities(&client, self.revision);
            meta[CLIENT_INFO_KEY] = identity();
            meta["traceparent"] = TRACE_PARENT.into();
            headers = self.mirrored(method, &params);
        }
        let bytes = rewrite::bytes(&client, json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        if client.has(Fault::OverlapsIds) {
            self.link.tell(bytes.clone()).await?;
        }
        let post = self.link.ask(self.sent, headers, bytes).await?;
        let opens = method == "initialize";
        if opens && client.has(Fault::Hasty) {
            self.tell(json!({"id": "hasty", "method": "tools/list"})).await?;
        }
        let patience = if opens && client.has(Fault::Impatient) { Duration::from_millis(200) } else { client.timeout };
        if let Ok(outcome) = timeout(patience, self.response(&id)).await {
            return outcome;
        }
        if let Some(post) = post.filter(|_| self.revision.is_modern()) {
            post.abort();
        } else if (!opens || client.has(Fault::CancelsInitialize)) && !client.has(Fault::NeverCancels) {
            self.tell(json!({"method": "notifications/cancelled", "params": {"requestId": id}})).await?;
        }
        Err(Failure::Timeout)
    }

    fn mirrored(&self, method: &str, params: &Value) -> Headers {
        let has = |fault| self.client.has(fault);
        let mut mirrored = vec![(METHOD_HEADER.to_owned(), Some(method).filter(|_| !has(Fault::OmitsMethodHeader)))];
        let subject = mirror::subject(method, params);
        mirrored.push((NAME_HEADER.into(), subject.filter(|_| !has(Fault::OmitsNameHeader))));
        for (key, property) in self.arguments["properties"].as_object().into_iter().flatten() {
            if let Some(name) = property["x-mcp-header"].as_str().filter(|_| !has(Fault::OmitsParameterHeaders)) {
                mirrored.push((format!("mcp-param-{name}"), params["arguments"][key].as_str()));
            }
        }
        let encode = |text: &str| if has(Fault::RawHeaderValues) { text.to_owned() } else { mirror::encode(text) };
        mirrored.into_iter().filter_map(|(name, text)| Some((name, encode(text?)))).collect()
    }

    async fn response(&mut self, id: &Value) -> Result<Value, Failure> {
        loop {
            let frame = match self.link.next().await? {
                Input::Frame(frame) => frame,
                Input::Over(ticket, why) if ticket == self.sent => return Err(why),
                Input::Over(..) => continue,
            };
            for mut message in self.messages(&frame)? {
                let responds = message.get("result").is_some() || message["error"].is_object();
                if message["method"].is_string() {
                    self.serve(&message).await?;
                } else if !responds {
                    self.client.crash_if(Fault::CrashesOnBadEnvelope);
                } else if message["id"] != *id {
                    let again = message["id"] == self.answered;
                    self.client.crash_if(if again { Fault::CrashesOnDoubled } else { Fault::CrashesOnStray });
                } else {
                    self.answered = id.clone();
                    let result = message.get_mut("result").map(Value::take);
                    return result.ok_or_else(|| Failure::Refused(message["error"].take()));
                }
            }
        }
    }

    /// What cannot be read is skipped.
    fn messages(&self, frame: &[u8]) -> Result<Vec<Value>, Failure> {
        let client = &self.client;
        let Ok(text) = std::str::from_utf8(frame) else {
            client.crash_if(Fault::CrashesOnBadUtf8);
            return Ok(Vec::new());
        };
        if text.len() > 64 << 10 {
            client.quit_if(Fault::SmallBuffer)?;
        }
        if text.contains('\u{2028}') {
            client.quit_if(Fault::SplitsAtSeparators)?;
        }
        Ok(match json::read(text) {
            Ok(Value::Array(_)) if client.has(Fault::DropsBatches) => Vec::new(),
            Ok(Value::Array(batch)) => batch,
            Ok(message) => vec![message],
            Err(error) => {
                let too_deep = error.to_string().starts_with("recursion limit");
                client.crash_if(if too_deep { Fault::CrashesOnDepth } else { Fault::CrashesOnBadJson });
                Vec::new()
            }
        })
    }

    async fn serve(&mut self, message: &Value) -> Result<(), Failure> {
        let client = self.client.clone();
        let has = |fault| client.has(fault);
        let Some(id) = message.get("id").filter(|id| **id != 0 || !has(Fault::DropsFalsyIds)) else {
            self.notifications += 1;
            client.quit_if(Fault::TakesNextMessage)?;
            if self.notifications > 100 {
                client.hang_if(Fault::HangsOnFlood).await;
            }
            if has(Fault::AnswersNotifications) {
                self.tell(json!({"id": null, "error": {"code": METHOD_NOT_FOUND, "message": "Unknown"}})).await?;
            }
            return Ok(());
        };
        let ignored = (self.revision.is_modern() && !has(Fault::AnswersWithoutHandshake))
            || (message["method"] == "ping" && has(Fault::IgnoresPings))
            || (!self.ready && has(Fault::DeafUntilReady));
        if ignored {
            return Ok(());
        }
        if let Some(token) = message["params"]["_meta"].get("progressToken") {
            for progress in if has(Fault::ProgressFalls) { [2, 1] } else { [1, 2] } {
                let params = json!({"progressToken": token, "progress": progress});
                self.tell(json!({"method": "notifications/progress", "params": params})).await?;
            }
        }
        let response = match answers::outcome(&client, message).await {
            Ok(result) => json!({"id": id, "result": result}),
            Err(error) if error["code"] == METHOD_NOT_FOUND && has(Fault::DropsUnknownRequests) => {
                return Ok(());
            }
            Err(error) => json!({"id": id, "error": error}),
        };
        if has(Fault::AnswersTwice) {
            self.tell(response.clone()).await?;
        }
        self.tell(response).await
    }
}
