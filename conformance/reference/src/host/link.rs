//! One stdio server, in either era, with one request at a time.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use super::Error;
use crate::revision::{Feature, Revision};
use crate::wire::MAX_MESSAGE;
use crate::wire::json;
use crate::wire::lines::{Line, Lines};
use crate::wire::names::{CAPABILITIES_KEY, CLIENT_INFO_KEY, METHOD_NOT_FOUND, VERSION_KEY};

const PATIENCE: Duration = Duration::from_secs(60);
/// An older server may ignore `server/discover`, and one that is told to end may not.
const SHORT_PATIENCE: Duration = Duration::from_secs(10);
const MAX_ROUNDS: usize = 8;
const MAX_PAGES: usize = 100;

/// A stdio server, as an entry of a configuration file gives it.
#[derive(Clone, Debug)]
pub struct Server {
    /// The user's name for it.
    pub name: String,
    /// Its executable and arguments.
    pub command: Vec<String>,
    /// Variables to add to its environment.
    pub env: Vec<(String, String)>,
    /// Where it runs, if not here.
    pub cwd: Option<PathBuf>,
}

/// Answers the parameters of a sampling request, or gives a JSON-RPC error.
pub(super) trait Sampler: AsyncFnMut(&Value) -> Result<Value, Value> {}
impl<F: AsyncFnMut(&Value) -> Result<Value, Value>> Sampler for F {}

pub(super) fn failure(code: i32, message: &str) -> Value {
    json!({"code": code, "message": message})
}

/// For requests during which no server should sample.
pub(super) async fn no_sampling(_: &Value) -> Result<Value, Value> {
    Err(failure(METHOD_NOT_FOUND, "Method not found"))
}

pub(super) struct Link {
    child: Child,
    input: ChildStdin,
    output: Lines<ChildStdout>,
    /// What each request carries, if there was no handshake.
    meta: Option<Value>,
    requests: u64,
}

impl Link {
    /// Starts the server, and gives its instructions too.
    pub async fn open(server: &Server, capabilities: Value) -> Result<(Self, String), Error> {
        let failed = |why: String| Error(format!("the server {}: {why}", server.name));
        let (executable, arguments) = server.command.split_first().ok_or_else(|| failed("it has no command".into()))?;
        let mut command = Command::new(executable);
        command.args(arguments).envs(server.env.iter().cloned()).kill_on_drop(true);
        command.current_dir(server.cwd.clone().unwrap_or_else(|| ".".into()));
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = started.map_err(|error| failed(format!("cannot start {executable}: {error}")))?;
        let (Some(input), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
            return Err(failed("it has no standard streams".into()));
        };
        let identity = json!({"name": "mcpassay-reference-host", "version": env!("CARGO_PKG_VERSION")});
        let meta = json!({
            VERSION_KEY: Revision::NEWEST.as_str(),
            CAPABILITIES_KEY: capabilities,
            CLIENT_INFO_KEY: identity,
        });
        let mut link = Self { child, input, output: Lines::new(output, MAX_MESSAGE), meta: Some(meta), requests: 0 };
        let introduction = match timeout(SHORT_PATIENCE, link.request("server/discover", json!({}), no_sampling)).await
        {
            Ok(Ok(introduction)) => introduction,
            _ => {
                link.meta = None;
                let version = Revision::newest_with(Feature::Handshake).as_str();
                let params = json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": identity});
                let introduction = link.request("initialize", params, no_sampling).await.map_err(failed)?;
                link.send(json!({"method": "notifications/initialized"})).await.map_err(failed)?;
                introduction
            }
        };
        Ok((link, introduction["instructions"].as_str().unwrap_or_default().into()))
    }

    pub async fn tools(&mut self) -> Result<Vec<Value>, String> {
        let (mut tools, mut params) = (Vec::new(), json!({}));
        for _ in 0..MAX_PAGES {
            let page = self.request("tools/list", params, no_sampling).await?;
            tools.extend(page["tools"].as_array().into_iter().flatten().filter(|it| it["name"].is_string()).cloned());
            let Some(cursor) = page["nextCursor"].as_str() else { return Ok(tools) };
            params = json!({"cursor": cursor});
        }
        Err("the list of tools does not end".into())
    }

    /// The result of a request, after any rounds of sampling.
    pub async fn request(
        &mut self,
        method: &str,
        mut params: Value,
        mut sample: impl Sampler,
    ) -> Result<Value, String> {
        if let Some(meta) = &self.meta {
            params["_meta"] = meta.clone();
        }
        let mut round = params.clone();
        for _ in 0..MAX_ROUNDS {
            let result = self.exchange(method, round, &mut sample).await?;
            if result["resultType"] != "input_required" {
                return Ok(result);
            }
            round = params.clone();
            for (name, request) in result["inputRequests"].as_object().into_iter().flatten() {
                round["inputResponses"][name] =
                    answer(request, &mut sample).await.map_err(|error| error.to_string())?;
            }
            if let Some(state) = result.get("requestState") {
                round["requestState"] = state.clone();
            }
        }
        Err("the server keeps asking for input".into())
    }

    async fn exchange(&mut self, method: &str, params: Value, sample: &mut impl Sampler) -> Result<Value, String> {
        self.requests += 1;
        self.send(json!({"id": self.requests, "method": method, "params": params})).await?;
        loop {
            let line = timeout(PATIENCE, self.output.next()).await.map_err(|_| "the server does not answer")?;
            let Ok(Some(Line::Complete(bytes))) = line else { return Err("the server has gone".into()) };
            let message = json::read(&bytes).unwrap_or_default();
            match (message.get("method"), message.get("id")) {
                (Some(_), Some(id)) => match answer(&message, sample).await {
                    Ok(result) => self.send(json!({"id": id, "result": result})).await?,
                    Err(error) => self.send(json!({"id": id, "error": error})).await?,
                },
                (None, Some(id)) if *id == self.requests => {
                    return message.get("result").cloned().ok_or_else(|| message["error"].to_string());
                }
                _ => {}
            }
        }
    }

    async fn send(&mut self, mut message: Value) -> Result<(), String> {
        message["jsonrpc"] = "2.0".into();
        self.input.write_all(format!("{message}\n").as_bytes()).await.map_err(|_| "the server has gone".into())
    }

    pub async fn close(mut self) {
        drop(self.input);
        let _ = timeout(SHORT_PATIENCE, self.child.wait()).await;
    }
}

async fn answer(request: &Value, sample: &mut impl Sampler) -> Result<Value, Value> {
    match request["method"].as_str() {
        Some("ping") => Ok(json!({})),
        Some("sampling/createMessage") => sample(&request["params"]).await,
        _ => no_sampling(request).await,
    }
}
