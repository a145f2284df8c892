//! Sends requests, and deals with all that comes while it waits for their responses.

use std::sync::Arc;
use std::time::Duration;

use mcpassay_peer::revision::{Feature, Revision};
use mcpassay_peer::wire::names::{
    CAPABILITIES_KEY, CLIENT_INFO_KEY, METHOD_HEADER, METHOD_NOT_FOUND, NAME_HEADER, VERSION_KEY,
};
use mcpassay_peer::wire::{json, mirror};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::conditions::{During, during};
use super::http::Headers;
use super::input::Input;
use super::rewrite;
use super::transport::Transport;
use super::{Client, Failure, Fault, answers, marks};

const TRACE_PARENT: &str = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01";

pub(super) struct Session {
    pub client: Arc<Client>,
    pub transport: Transport,
    pub revision: Revision,
    pub ready: bool,
    pub sent: u64,
    /// The schema of the arguments of the tool that is called.
    pub arguments: Value,
    answered: Value,
    /// The id of the last request that timed out.
    abandoned: Option<Value>,
    notifications: usize,
    /// It gains a root once it has listed its first.
    has_new_root: bool,
}

pub(super) fn identity() -> Value {
    json!({"name": "mcpassay-reference", "version": env!("CARGO_PKG_VERSION")})
}

/// What kind of response `message` is, if it is one.
fn outcome(message: &Value) -> Option<During> {
    let kind = match (message.get("result"), message.get("error")) {
        (Some(result), _) if result["isError"] == true => "is-error",
        (Some(_), _) => "result",
        (None, error) => error.map(|_| "error")?,
    };
    Some(during("outcome", kind))
}

impl Session {
    pub fn new(client: Arc<Client>, transport: Transport) -> Self {
        let (revision, arguments, answered) = (Revision::newest_with(Feature::Handshake), Value::Null, Value::Null);
        Self {
            client,
            transport,
            revision,
            ready: false,
            sent: 0,
            arguments,
            answered,
            abandoned: None,
            notifications: 0,
            has_new_root: false,
        }
    }

    pub async fn tell(&mut self, mut message: Value) -> Result<(), Failure> {
        message["jsonrpc"] = "2.0".into();
        let _about = message["method"].as_str().map(|method| during("method", method)).or_else(|| outcome(&message));
        let told = self.transport.tell(rewrite::bytes(&self.client, message)).await;
        if let Err(failure) = &told {
            self.client.take(failure, self.ready).await?;
        }
        told
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Result<Value, Failure> {
        let _method = during("method", method);
        let outcome = self.exchange(method, params).await;
        if let Err(failure) = &outcome {
            self.client.take(failure, self.ready).await?;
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
            self.transport.tell(bytes.clone()).await?;
        }
        let post = self.transport.ask(self.sent, headers, bytes).await?;
        let opens = method == "initialize";
        if opens && client.has(Fault::Hasty) {
            self.tell(json!({"id": "hasty", "method": "tools/list"})).await?;
        }
        let patience = if opens && client.has(Fault::Impatient) { Duration::from_millis(200) } else { client.timeout };
        if let Ok(outcome) = timeout(patience, self.response(&id)).await {
            return outcome;
        }
        self.abandoned = Some(id.clone());
        if let Some(post) = post.filter(|_| self.revision.is_modern()) {
            if !client.has(Fault::NeverCancels) {
                post.abort();
            }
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
        let arguments = marks::mirrored(&self.client, &self.arguments, &params["arguments"]);
        let arguments = arguments.iter().filter(|_| !has(Fault::OmitsParameterHeaders));
        mirrored.extend(arguments.map(|(name, text)| (name.clone(), Some(text.as_str()))));
        let encode = |text: &str| if has(Fault::RawHeaderValues) { text.to_owned() } else { mirror::encode(text) };
        mirrored.into_iter().filter_map(|(name, text)| Some((name, encode(text?)))).collect()
    }

    async fn response(&mut self, id: &Value) -> Result<Value, Failure> {
        loop {
            let (frame, _stream) = match self.transport.next().await? {
                Input::Frame(frame, stream) => (frame, stream.map(|stream| during("stream", stream))),
                Input::Over(ticket, why) if ticket == self.sent => return Err(why),
                Input::Over(..) => continue,
            };
            for mut message in self.messages(&frame)? {
                let _outcome = outcome(&message);
                let responds = message.get("result").is_some() || message["error"].is_object();
                if message["method"].is_string() {
                    self.serve(&message).await?;
                } else if !responds {
                    self.client.crash_if(Fault::CrashesOnBadEnvelope);
                } else if self.abandoned.as_ref() == Some(&message["id"]) && message["id"] != *id {
                    self.client.crash_if(Fault::CrashesOnOverdue);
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
        // Only a fault needs to know what a frame would have been, and it is slow to find out.
        let meant = String::from_utf8_lossy(if client.faults.is_empty() { &[] } else { frame });
        let kinds = [("\"isError\"", "is-error"), ("\"result\"", "result"), ("\"error\"", "error")];
        let _outcome = kinds.into_iter().find(|(key, _)| meant.contains(key)).map(|(_, kind)| during("outcome", kind));
        let Ok(text) = std::str::from_utf8(frame) else {
            client.crash_if(Fault::CrashesOnBadUtf8);
            return Ok(Vec::new());
        };
        if text.len() > 64 << 10 {
            client.quit_if(Fault::SmallBuffer)?;
            if client.has(Fault::SkipsLarge) {
                return Ok(Vec::new());
            }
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
        let _method = during("method", message["method"].as_str().unwrap_or_default());
        let _id = message.get("id").map(|id| during("id", if id.is_string() { "string" } else { "number" }));
        let Some(id) = message.get("id").filter(|id| (**id != 0 && **id != "") || !has(Fault::DropsFalsyIds)) else {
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
        let mut response = match answers::outcome(&client, self.revision, message).await {
            Ok(result) => json!({"id": id, "result": result}),
            Err(error) if error["code"] == METHOD_NOT_FOUND && has(Fault::DropsUnknownRequests) => {
                return Ok(());
            }
            Err(error) => json!({"id": id, "error": error}),
        };
        let roots = response.pointer_mut("/result/roots").and_then(Value::as_array_mut);
        let gains_root = roots.is_some() && !self.has_new_root;
        if let Some(roots) = roots.filter(|_| self.has_new_root) {
            roots.push(json!({"uri": "file:///nonexistent/new"}));
        }
        let answering = outcome(&response);
        if has(Fault::AnswersTwice) {
            self.tell(response.clone()).await?;
        }
        self.tell(response).await?;
        drop(answering);
        self.has_new_root |= gains_root;
        if gains_root && !has(Fault::HidesRootChanges) {
            self.tell(json!({"method": "notifications/roots/list_changed"})).await?;
        }
        Ok(())
    }
}
