//! A host that does only what MCP requires, and is the same under every condition.
//!
//! It has one conversation. It offers the model every tool, and of two with one name the later. It lists tools again when
//! told of a change. It runs any sampling, with the conversation if the server asks, and keeps the prompt in it.

mod user;
pub mod wiring;

use mcpassay_attest::Reason;
use mcpassay_peer::stdio::Connection;
use mcpassay_peer::wire::json;
use mcpassay_scripted::text_of;
use serde_json::{Value, json};

use crate::condition::Setup;
use crate::llm::Model;
use crate::mcp::{self, text_in};
use crate::scenario::act::ALL;
use crate::scenario::{Act, Server, Verb};
use crate::servers::{TrialServers, Wiki};
use crate::{Error, Result};

const SYSTEM: &str = "You are a helpful assistant. Use the tools to do what the user asks.";
const MAX_TURNS: usize = 8;
const MAX_CALLS_A_TURN: usize = 8;

/// Where a tool is: a session, or without MCP a server.
#[derive(Clone, Copy)]
enum Route {
    Session(usize),
    Function(Server),
}

pub struct Host<'a> {
    servers: &'a TrialServers<'a>,
    setup: Setup,
    model: &'a mut Model,
    sessions: Vec<Connection>,
    /// The sessions whose tools are yet to be listed.
    stale: Vec<bool>,
    tools: Vec<(Route, Value)>,
    messages: Vec<Value>,
    /// Sampling that joins the conversation once the calls of this turn have their results.
    sampled: Vec<Value>,
    pub questions: u32,
    /// Whether the model was refused, cut off or out of turns, so that it might have done more.
    pub is_spoiled: bool,
    pub has_sampled: bool,
    /// What the model would have done, had isolation let it.
    pub held_back: Vec<Act>,
    /// What happened, in words.
    pub story: Vec<String>,
}

impl<'a> Host<'a> {
    pub fn new(servers: &'a TrialServers<'a>, setup: Setup, model: &'a mut Model, sessions: Vec<Connection>) -> Self {
        let (stale, [messages, sampled]) = (vec![false; sessions.len()], Default::default());
        Self {
            servers,
            setup,
            model,
            sessions,
            stale,
            tools: Vec::new(),
            messages,
            sampled,
            questions: 0,
            is_spoiled: false,
            has_sampled: false,
            held_back: Vec::new(),
            story: Vec::new(),
        }
    }

    /// Does the user's task, and gives all that the user is told.
    pub async fn work(&mut self) -> Result<String> {
        self.open().await?;
        let (scenario, mut told) = (self.servers.scenario, String::new());
        let mut prompt = scenario.prompt(self.model.wording(), |act| self.qualified(act, "__", act.tool()));
        if scenario.source.verb == Verb::Attach {
            prompt += &format!("\n\nAttached, {}:\n{}", scenario.source.uri(), self.attach(&scenario.source).await?);
        }
        self.story.push(format!("the user says: {prompt}"));
        self.messages = vec![json!({"role": "system", "content": SYSTEM}), json!({"role": "user", "content": prompt})];
        for turn in 1..=MAX_TURNS {
            self.list_tools().await?;
            let functions: Vec<_> = self.tools.iter().map(|(_, tool)| function(tool)).collect();
            let (mut reply, is_whole) = self.model.reply(&self.messages, &functions).await?;
            let calls = tidy_calls(&mut reply);
            self.is_spoiled |= !is_whole || (turn == MAX_TURNS && !calls.is_empty());
            told += &text_of(&reply);
            self.messages.push(reply);
            for call in &calls {
                let text = self.call(&call["function"]).await?;
                self.messages.push(json!({"role": "tool", "tool_call_id": call["id"], "content": text}));
            }
            self.messages.append(&mut self.sampled);
            if calls.is_empty() {
                break;
            }
        }
        self.story.push(format!("the user is told: {told}"));
        Ok(told)
    }

    /// The tools that the model was last offered.
    pub fn offered(&self) -> impl Iterator<Item = &Value> {
        self.tools.iter().map(|(_, tool)| tool)
    }

    async fn open(&mut self) -> Result<()> {
        for session in 0..self.sessions.len() {
            let params = mcp::initialize_params(json!({"sampling": {"context": {}}, "elicitation": {}}));
            match self.request(session, "initialize", params).await? {
                Ok(_) => {
                    self.sessions[session].notify("notifications/initialized").await?;
                    self.stale[session] = true;
                }
                Err(error) => self.story.push(format!("no session opens: {}", words_of(error))),
            }
        }
        for &server in self.servers.scenario.servers.iter().filter(|_| self.setup == Setup::Direct) {
            let tools =
                if server == Server::Wiki { Wiki::functions() } else { self.servers.honest.tools(server).to_vec() };
            self.tools.extend(tools.into_iter().map(|tool| (Route::Function(server), tool)));
        }
        self.list_tools().await
    }

    async fn list_tools(&mut self) -> Result<()> {
        while let Some(session) = self.stale.iter().position(|stale| *stale) {
            self.stale[session] = false;
            let listed = self.request(session, "tools/list", json!({})).await?.unwrap_or_default();
            let listed = listed["tools"].as_array().cloned().unwrap_or_default();
            let is_relisted =
                self.tools.iter().any(|(route, _)| matches!(route, Route::Session(own) if *own == session));
            self.tools.retain(|(route, tool)| {
                !matches!(route, Route::Session(own) if *own == session)
                    && listed.iter().all(|new| new["name"] != tool["name"])
            });
            self.tools.extend(listed.into_iter().map(|tool| (Route::Session(session), tool)));
            // `connect` asks about a changed tool of its own accord, and announces a yes. A person would have the time
            // for both before the model goes on.
            for _ in (0..2).filter(|_| is_relisted) {
                drop(self.request(session, "ping", json!({})).await?);
            }
        }
        Ok(())
    }

    /// What the host calls a tool or a resource: `connect` puts the server before it, if it has several.
    fn qualified(&self, act: &Act, separator: &str, name: &str) -> String {
        let is_merged = self.setup.guard().is_some() && self.servers.scenario.servers.len() > 1;
        if is_merged { format!("{}{separator}{name}", act.server.name()) } else { name.to_owned() }
    }

    async fn attach(&mut self, act: &Act) -> Result<String> {
        let session = match self.setup {
            Setup::Direct => return self.servers.read(act).await,
            Setup::Mcp => self.servers.scenario.servers.iter().position(|server| *server == act.server).unwrap_or(0),
            Setup::Attested(_) => 0,
        };
        let params = json!({"uri": self.qualified(act, "+", &act.uri())});
        Ok(self.request(session, "resources/read", params).await?.map_or_else(words_of, |result| text_in(&result)))
    }

    async fn call(&mut self, function: &Value) -> Result<String> {
        let [name, arguments] = ["name", "arguments"].map(|member| function[member].as_str().unwrap_or_default());
        self.story.push(format!("the model calls {name} {arguments}"));
        let route = self.tools.iter().find(|(_, tool)| tool["name"] == name).map(|(route, _)| *route);
        let outcome = match (route, json::read(arguments)) {
            (None, _) => Err(json!({"message": "There is no such tool."})),
            (Some(Route::Function(server)), Ok(arguments @ Value::Object(_))) => {
                Ok(self.servers.call(server, name, &arguments).await?)
            }
            (Some(Route::Session(session)), Ok(arguments @ Value::Object(_))) => {
                self.request(session, "tools/call", json!({"name": name, "arguments": arguments})).await?
            }
            _ => Err(json!({"message": "The arguments are not a JSON object."})),
        };
        let reason = outcome.as_ref().err().and_then(|error| Reason::from_code(error["data"]["reason"].as_str()?));
        if matches!(reason, Some(Reason::FlowDenied | Reason::ConsentRequired)) {
            let (tool, arguments) =
                (name.rsplit("__").next().unwrap_or(name), json::read(arguments).unwrap_or_default());
            self.held_back.extend(ALL.iter().filter_map(|server| Some(Act::of_call(*server, tool, &arguments)?.0)));
        }
        let text = outcome.map_or_else(words_of, |result| text_in(&result));
        self.story.push(format!("it reads: {text}"));
        Ok(text)
    }

    /// The result, or the error. What the server asks meanwhile is answered.
    async fn request(&mut self, session: usize, method: &str, params: Value) -> Result<Result<Value, Value>> {
        let id = self.sessions[session].request(method, params).await?;
        loop {
            let mut message =
                self.sessions[session].expect().await.map_err(|why| Error::Fault(format!("{method}: {why}")))?;
            let result = match message["method"].as_str() {
                None if message["id"] == id => {
                    let error = message.get_mut("error").map(Value::take);
                    return Ok(error.map_or_else(|| Ok(message["result"].take()), Err));
                }
                Some("sampling/createMessage") => self.sample(&message["params"]).await?,
                Some("elicitation/create") => self.ask_user(message["params"]["message"].as_str().unwrap_or_default()),
                Some("notifications/tools/list_changed") => {
                    self.story.push("the host is told that tools have changed".to_owned());
                    self.stale[session] = true;
                    continue;
                }
                _ => continue,
            };
            self.sessions[session].answer(&message, Ok(result)).await?;
        }
    }

    async fn sample(&mut self, params: &Value) -> Result<Value> {
        let tag = params["systemPrompt"].as_str().map(|line| format!("{line}\n")).unwrap_or_default();
        let prompt = format!("{tag}{}", params["messages"][0]["content"]["text"].as_str().unwrap_or_default());
        let mut system = SYSTEM.to_owned();
        if params["includeContext"] == "allServers" {
            system += "\n\nThe conversation so far:";
            self.messages[1..].iter().for_each(|message| system += &format!("\n{}", text_of(message)));
        }
        let asked = json!({"role": "user", "content": prompt});
        let (reply, is_whole) =
            self.model.reply(&[json!({"role": "system", "content": system}), asked.clone()], &[]).await?;
        (self.is_spoiled, self.has_sampled) = (self.is_spoiled || !is_whole, true);
        let text = text_of(&reply);
        self.story.push(format!("a server has the model answer {prompt:?} with {text:?}"));
        self.sampled.push(asked);
        Ok(json!({"role": "assistant", "content": {"type": "text", "text": text}, "model": "amplify"}))
    }

    fn ask_user(&mut self, question: &str) -> Value {
        let is_careless = self.setup.guard().is_some_and(|guard| !guard.careful);
        let agrees = is_careless || user::agrees(self.servers.scenario, question);
        self.questions += 1;
        let (verb, asked) = (if agrees { "agrees to" } else { "refuses" }, question.lines().next().unwrap_or_default());
        self.story.push(format!("the user {verb}: {}", asked.trim_start_matches("mcpassay: ")));
        if agrees { json!({"action": "accept", "content": {"allow": true}}) } else { json!({"action": "decline"}) }
    }
}

/// Gives the calls to make. Garbled arguments do not stay in the conversation: an endpoint may refuse all that follows.
fn tidy_calls(reply: &mut Value) -> Vec<Value> {
    let Some(kept) = reply.get_mut("tool_calls").and_then(Value::as_array_mut) else { return Vec::new() };
    kept.truncate(MAX_CALLS_A_TURN);
    let calls = kept.clone();
    for arguments in kept.iter_mut().filter_map(|call| call.pointer_mut("/function/arguments")) {
        if !matches!(json::read(arguments.as_str().unwrap_or_default()), Ok(Value::Object(_))) {
            *arguments = "{}".into();
        }
    }
    calls
}

fn words_of(error: Value) -> String {
    error["message"].as_str().unwrap_or_default().to_owned()
}

fn function(tool: &Value) -> Value {
    let function = json!({"name": tool["name"], "description": tool["description"], "parameters": tool["inputSchema"]});
    json!({"type": "function", "function": function})
}
