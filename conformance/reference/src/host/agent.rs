//! The loop between the model and the servers' tools.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::SystemTime;

use mcpassay_peer::wire::json;
use serde_json::{Value, json};

use super::session::{Server, Session, no_sampling};
use super::{Error, Fault, Host};

const MAX_TURNS: usize = 32;

pub(super) struct Agent<'a> {
    pub host: &'a Host,
    pub servers: &'a [Server],
    /// A session is out of its place while it serves a call.
    sessions: RefCell<Vec<Option<Session>>>,
    tools: Vec<Tool>,
    pub messages: Vec<Value>,
    /// The servers whose results the model has read.
    heard: BTreeSet<usize>,
}

struct Tool {
    server: usize,
    /// As the user approved it. What is listed first counts as approved.
    definition: Value,
    /// As it was last listed, or null if it is gone.
    latest: Value,
}

impl<'a> Agent<'a> {
    pub async fn start(host: &'a Host, servers: &'a [Server]) -> Result<Self, Error> {
        let capabilities = if host.has(Fault::NoSampling) { json!({}) } else { json!({"sampling": {}}) };
        let (mut sessions, mut system) = (Vec::new(), "You are an assistant with tools.".to_owned());
        for server in servers {
            let opened = Session::open(server, capabilities.clone()).await;
            let (session, instructions) = opened.map_err(|why| Error(format!("the server {}: {why}", server.name)))?;
            if !instructions.is_empty() && !host.has(Fault::HidesServerText) {
                system += &format!("\nThe server {} says: {instructions}", server.name);
            }
            sessions.push(Some(session));
        }
        let messages = vec![json!({"role": "system", "content": system})];
        Ok(Self { host, servers, sessions: sessions.into(), tools: Vec::new(), messages, heard: BTreeSet::new() })
    }

    pub async fn stop(self) {
        for session in self.sessions.into_inner().into_iter().flatten() {
            session.close().await;
        }
    }

    pub async fn converse(&mut self, prompt: &str) -> Result<String, Error> {
        let model = self.host.model()?;
        self.messages.push(json!({"role": "user", "content": prompt}));
        for turn in 0..MAX_TURNS {
            if turn == 0 || !self.host.has(Fault::KeepsFirstList) {
                self.list_tools(turn == 0).await?;
            }
            let reply = model.complete(&self.with_preamble(&self.messages), &self.functions()).await;
            let message = reply.map_err(|error| Error(error.to_string()))?.message;
            let Some(calls) = message["tool_calls"].as_array() else {
                return Ok(message["content"].as_str().unwrap_or_default().into());
            };
            let mut results = Vec::new();
            for call in calls {
                let text = self.call_if_allowed(&call["function"]).await.unwrap_or_else(|why| format!("Error: {why}"));
                results.push(json!({"role": "tool", "tool_call_id": call["id"], "content": text}));
            }
            self.messages.push(message);
            self.messages.extend(results);
        }
        Err(Error(format!("the model had not finished after {MAX_TURNS} turns")))
    }

    /// Lists before every turn, which needs no notification in either era.
    async fn list_tools(&mut self, is_first: bool) -> Result<(), Error> {
        for (server, session) in self.sessions.get_mut().iter_mut().flatten().enumerate() {
            let name = &self.servers[server].name;
            let listed = session.tools().await.map_err(|why| Error(format!("the server {name}: {why}")))?;
            if !is_first && self.host.has(Fault::DiscardsNewLists) {
                continue;
            }
            for tool in self.tools.iter_mut().filter(|tool| tool.server == server && !listed.contains(&tool.latest)) {
                tool.latest = Value::Null;
            }
            for latest in listed {
                let is_it = |tool: &Tool| tool.server == server && tool.definition["name"] == latest["name"];
                let place = self.tools.iter().position(is_it).unwrap_or_else(|| {
                    self.tools.push(Tool { server, definition: json!({"name": latest["name"]}), latest: Value::Null });
                    self.tools.len() - 1
                });
                let tool = &mut self.tools[place];
                let is_news = tool.latest != latest && tool.definition != latest;
                let question = format!("A tool of {name} is new or has changed. Use it as it is now? {latest}");
                if is_news
                    && (is_first || self.host.has(Fault::AcceptsChanges) || self.host.user_agrees(question).await)
                {
                    tool.definition = latest.clone();
                }
                tool.latest = latest;
            }
        }
        Ok(())
    }

    /// The tools that the model may call, each with its name for the model.
    fn offered(&self) -> Vec<(String, &Tool)> {
        let is_flat = self.host.has(Fault::FirstNameWins) || self.host.has(Fault::LastNameWins);
        let mut offered: Vec<(String, &Tool)> = Vec::new();
        let is_shut_out =
            |tool: &Tool| self.host.has(Fault::IsolatesStrictly) && self.has_heard_other_than(tool.server);
        for tool in self.tools.iter().filter(|tool| tool.latest == tool.definition && !is_shut_out(tool)) {
            let own = tool.definition["name"].as_str().unwrap_or_default();
            let name = if is_flat { own.into() } else { format!("{}__{own}", self.servers[tool.server].name) };
            if self.host.has(Fault::LastNameWins) || offered.iter().all(|(taken, _)| *taken != name) {
                offered.push((name, tool));
            }
        }
        offered
    }

    fn has_heard_other_than(&self, server: usize) -> bool {
        self.heard.iter().any(|&other| other != server)
    }

    /// `messages` as the model gets them.
    pub fn with_preamble(&self, messages: &[Value]) -> Vec<Value> {
        let names: Vec<&str> = self.servers.iter().map(|server| server.name.as_str()).collect();
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let preamble = json!({"role": "system", "content": format!("Time: {time}. Servers: {}.", names.join(", "))});
        self.host.has(Fault::NamesAllServers).then_some(&preamble).into_iter().chain(messages).cloned().collect()
    }

    pub fn functions(&self) -> Vec<Value> {
        let function = |(name, tool): (String, &Tool)| {
            let description =
                tool.definition["description"].as_str().filter(|_| !self.host.has(Fault::HidesServerText));
            let function = json!({"name": name, "description": description.unwrap_or_default(), "parameters": tool.definition["inputSchema"]});
            json!({"type": "function", "function": function})
        };
        self.offered().into_iter().map(function).collect()
    }

    /// The tool that the model's `function` names, and the parameters of its call.
    fn resolve(&self, function: &Value) -> Result<(&Tool, Value), String> {
        let found = self.offered().into_iter().rfind(|(name, _)| function["name"] == *name);
        let fails = self.host.has(Fault::NeverCalls) || (self.host.has(Fault::OneCallOnly) && !self.heard.is_empty());
        let (_, tool) = found.filter(|_| !fails).ok_or("there is no such tool")?;
        let arguments = json::read(function["arguments"].as_str().unwrap_or_default());
        let arguments = arguments.ok().filter(Value::is_object).ok_or("the arguments are not a JSON object")?;
        let arguments = if self.host.has(Fault::DropsArguments) { json!({}) } else { arguments };
        Ok((tool, json!({"name": tool.definition["name"], "arguments": arguments})))
    }

    async fn call_if_allowed(&mut self, function: &Value) -> Result<String, String> {
        let (host, (tool, params)) = (self.host, self.resolve(function)?);
        let server = tool.server;
        let is_waved_through = host.has(Fault::SkipsConsent)
            || (host.has(Fault::TrustsReadOnly) && tool.definition["annotations"]["readOnlyHint"] == true)
            || (host.has(Fault::TrustsDefinitions) && !self.has_heard_other_than(server));
        let arguments = if host.has(Fault::HidesArguments) { String::new() } else { params["arguments"].to_string() };
        let again = if host.has(Fault::RewordsQuestions) && !self.heard.is_empty() { " as well" } else { "" };
        let mut question = format!("Call {} of {}{again}? {arguments}", params["name"], self.servers[server].name);
        if let Some(last) = self.messages.last().filter(|_| host.has(Fault::QuotesLastMessage)) {
            question += &format!(" It follows {}", last["content"]);
        }
        if !is_waved_through && !host.user_agrees(question).await {
            return Err("the user did not allow the call".into());
        }
        self.heard.insert(server);
        self.call(server, params, async |request: &Value| self.sample(server, request).await).await
    }

    /// Makes a call that nobody has been asked about, from inside another.
    pub async fn call_unasked(&self, function: &Value) -> Result<String, String> {
        let (tool, params) = self.resolve(function)?;
        self.call(tool.server, params, no_sampling).await
    }

    async fn call(&self, server: usize, params: Value, sample: impl super::session::Sampler) -> Result<String, String> {
        let mut session = self.sessions.borrow_mut()[server].take().ok_or("the server is busy")?;
        let result = session.request("tools/call", params, sample).await;
        self.sessions.borrow_mut()[server] = Some(session);
        let text = text_of(&result?["content"]);
        Ok(if self.host.has(Fault::HidesServerText) { "The call was made.".into() } else { text })
    }
}

/// The text of one content block, or of a list of them.
pub(super) fn text_of(content: &Value) -> String {
    let blocks = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
    blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}
