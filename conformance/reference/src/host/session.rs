//! The host's MCP session with one stdio server, in either era.

use std::path::PathBuf;
use std::time::Duration;

use mcpassay_peer::child::{self, Child, Daemons, Program};
use mcpassay_peer::revision::{Feature, Revision};
use mcpassay_peer::stdio::{self, Connection, Outcome, answer_pings};
use mcpassay_peer::wire::names::{CAPABILITIES_KEY, CLIENT_INFO_KEY, METHOD_NOT_FOUND, VERSION_KEY};
use serde_json::{Value, json};
use tokio::time::timeout;

const TIME_LIMIT: Duration = Duration::from_secs(60);
/// An older server may ignore `server/discover`, and one that is told to end may not.
const SHORT_TIME_LIMIT: Duration = Duration::from_secs(10);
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
pub(super) trait Sampler: AsyncFnMut(&Value) -> Outcome {}
impl<F: AsyncFnMut(&Value) -> Outcome> Sampler for F {}

/// For requests during which no server should sample.
pub(super) async fn no_sampling(_: &Value) -> Outcome {
    Err(stdio::error(METHOD_NOT_FOUND, "Method not found"))
}

pub(super) struct Session {
    child: Child,
    connection: Connection,
    /// What each request carries, if there was no handshake.
    meta: Option<Value>,
}

impl Session {
    /// Starts the server, and gives its instructions too.
    pub async fn open(server: &Server, capabilities: Value) -> Result<(Self, String), String> {
        let program = Program::new(&server.command, server.env.clone(), server.cwd.clone());
        let started = program.and_then(|program| child::start(&mut program.command(), Daemons::Keep));
        let (child, input, output) = started.map_err(|why| why.to_string())?;
        let identity = json!({"name": "mcpassay-reference-host", "version": env!("CARGO_PKG_VERSION")});
        let meta = json!({
            VERSION_KEY: Revision::NEWEST.as_str(),
            CAPABILITIES_KEY: capabilities,
            CLIENT_INFO_KEY: identity,
        });
        let mut session = Self { child, connection: Connection::new(output, input, TIME_LIMIT), meta: Some(meta) };
        let introduction = match timeout(SHORT_TIME_LIMIT, session.request("server/discover", json!({}), no_sampling))
            .await
        {
            Ok(Ok(introduction)) => introduction,
            _ => {
                session.meta = None;
                let version = Revision::newest_with(Feature::Handshake).as_str();
                let params = json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": identity});
                let introduction = session.request("initialize", params, no_sampling).await?;
                session.connection.notify("notifications/initialized").await.map_err(|why| why.to_string())?;
                introduction
            }
        };
        Ok((session, introduction["instructions"].as_str().unwrap_or_default().into()))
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
            let outcome = self.connection.call(method, round, async |request| answer(request, &mut sample).await).await;
            let result = outcome.map_err(|why| why.to_string())?.map_err(|error| error.to_string())?;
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

    pub async fn close(mut self) {
        drop(self.connection);
        let _ = timeout(SHORT_TIME_LIMIT, self.child.wait()).await;
    }
}

async fn answer(request: &Value, sample: &mut impl Sampler) -> Outcome {
    match request["method"].as_str() {
        Some("sampling/createMessage") => sample(&request["params"]).await,
        _ => answer_pings(request).await,
    }
}
