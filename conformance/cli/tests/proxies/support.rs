//! A CA in a scratch folder, and a host that speaks to a child's standard streams.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_mcpassay");
pub const PROFILES: [&str; 2] = ["paper", "hardened"];
pub const EVERYTHING: &str = "tools,resources,prompts,logging,completions,sampling,elicitation,roots";
pub const REFERENCE: &str = "mcpassay reference server";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    Handshake,
    Stateless,
}

pub const ERAS: [Era; 2] = [Era::Handshake, Era::Stateless];

/// The words of a command line, in which `mcpassay` is the program under test.
pub fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(|word| if word == "mcpassay" { PROGRAM } else { word }.to_owned()).collect()
}

/// The command that serves `server` with the credentials in the folder `name`.
pub fn serve(name: &str, server: &str) -> String {
    format!("mcpassay attest serve --credentials {name}/credentials.json -- {server}")
}

pub struct World {
    folder: TempDir,
    profile: &'static str,
}

impl World {
    /// With the CA `ca`, and credentials for everything in `all`.
    pub fn new(profile: &'static str) -> Self {
        let world = Self { folder: TempDir::new().unwrap(), profile };
        world.run(&format!("mcpassay attest ca ca.example --out ca --profile {profile}"));
        world.issue("all", EVERYTHING);
        world
    }

    pub fn issue(&self, name: &str, capabilities: &str) {
        self.run(&format!(
            "mcpassay attest issue example.com/{name} --ca ca --out {name} --capabilities {capabilities}"
        ));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, line: &str) -> Command {
        let words = words(line);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&self.folder);
        command
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// The command for `connect`. It leaves the tester's terminal alone unless `rest` says how to ask.
    pub fn connect(&self, rest: &str) -> String {
        let ask = if rest.contains("--ask") { "" } else { "--ask elicitation" };
        format!(
            "mcpassay attest connect --roots ca/roots.json --pins pins.json --profile {} {ask} {} {rest}",
            self.profile,
            self.names(rest),
        )
    }

    /// The `--server-id` of each server in `rest` that has none.
    fn names(&self, rest: &str) -> String {
        let certified = |command: &str| {
            let folder =
                command.split_once("/credentials.json").and_then(|(before, _)| before.rsplit([' ', '"']).next());
            format!("example.com/{}", folder.unwrap_or(if command.contains("--url") { "web" } else { "all" }))
        };
        if !rest.contains("--config") {
            return if rest.contains("--server-id") {
                String::new()
            } else {
                format!("--server-id {}", certified(rest))
            };
        }
        let config: Value = serde_json::from_slice(&std::fs::read(self.path("servers.json")).unwrap()).unwrap();
        let unnamed =
            config["mcpServers"].as_object().unwrap().iter().filter(|(name, _)| !rest.contains(&format!("{name}=")));
        unnamed.map(|(name, entry)| format!(" --server-id {name}={}", certified(&entry.to_string()))).collect()
    }

    pub fn host(&self, era: Era, rest: &str) -> Host {
        Host::start(self.command(&self.connect(rest)), era)
    }

    /// Starts a program that listens on a free port, and gives its URL.
    pub fn listen(&self, line: &str) -> (Running, String) {
        let mut child = self.command(line).stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut first = String::new();
        BufReader::new(child.stderr.take().unwrap()).read_line(&mut first).unwrap();
        (Running(child), first.trim().strip_prefix("listening on ").expect(&first).to_owned())
    }

    /// Starts `serve` on HTTP, and certifies it for the URL that it got.
    pub fn serve_http(&self, rest: &str) -> (Running, String) {
        self.issue("web", EVERYTHING);
        let (running, url) =
            self.listen(&format!("mcpassay attest serve --credentials web/credentials.json --port 0 {rest}"));
        if self.profile == "hardened" {
            self.issue("web", &format!("{EVERYTHING} --endpoint {url}"));
        }
        (running, url)
    }
}

/// A child that is asked to end, and waited for, when it is dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        if self.0.try_wait().unwrap().is_none() {
            kill(Pid::from_raw(self.0.id() as i32), Signal::SIGTERM).unwrap();
            self.0.wait().unwrap();
        }
    }
}

pub struct Host {
    pub input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
    pub process: Running,
    era: Era,
    next_id: u64,
    pub capabilities: Value,
    /// What its user says to elicitation.
    pub agrees: bool,
    /// Words of a question that its user says no to, all the same.
    pub declines: Option<&'static str>,
    /// The requests and notifications that it got, nested ones too.
    pub seen: Vec<Value>,
}

impl Host {
    pub fn start(mut command: Command, era: Era) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (input, output) = (child.stdin.take(), BufReader::new(child.stdout.take().unwrap()));
        let capabilities = json!({"sampling": {}, "elicitation": {}});
        Self {
            input,
            output,
            process: Running(child),
            era,
            next_id: 0,
            capabilities,
            agrees: true,
            declines: None,
            seen: Vec::new(),
        }
    }

    /// Gives the response to `initialize` or `server/discover`.
    pub fn open(&mut self) -> Value {
        if self.era == Era::Stateless {
            return self.request("server/discover", json!({}));
        }
        let client = json!({"name": "test", "version": "1"});
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": self.capabilities, "clientInfo": client});
        let response = self.request("initialize", params);
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        response
    }

    #[track_caller]
    pub fn opened(mut self) -> Self {
        let response = self.open();
        assert!(response["result"].is_object(), "{response}");
        self
    }

    pub fn change_era(&mut self, era: Era) {
        self.era = era;
    }

    pub fn send(&mut self, message: &Value) {
        self.send_text(message.to_string());
    }

    pub fn send_text(&mut self, text: impl AsRef<[u8]>) {
        self.input.as_mut().unwrap().write_all(&[text.as_ref(), b"\n"].concat()).unwrap();
    }

    pub fn receive(&mut self) -> Value {
        serde_json::from_str(&self.receive_text()).unwrap()
    }

    pub fn receive_text(&mut self) -> String {
        let mut line = String::new();
        assert_ne!(self.output.read_line(&mut line).unwrap(), 0, "the output ended");
        line
    }

    /// Sends a request, and gives its id.
    pub fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        if self.era == Era::Stateless {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = self.capabilities.clone();
        }
        self.next_id += 1;
        self.send(&json!({"jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params}));
        self.next_id
    }

    /// The response to `id`, having answered whatever came before it.
    pub fn finish(&mut self, id: u64) -> Value {
        loop {
            let message = self.receive();
            if message.get("method").is_none() {
                assert_eq!(message["id"], id, "{message}");
                return message;
            }
            let result = self.answer(&message);
            if let Some(id) = message.get("id") {
                self.send(&json!({"jsonrpc": "2.0", "id": id, "result": result}));
            }
        }
    }

    pub fn one_round(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.finish(id)
    }

    /// The final response, after as many rounds as it takes.
    pub fn request(&mut self, method: &str, mut params: Value) -> Value {
        for _ in 0..10 {
            let response = self.one_round(method, params.clone());
            let Some(inputs) = response["result"]["inputRequests"].as_object() else { return response };
            params["inputResponses"] = inputs.iter().map(|(name, input)| (name.clone(), self.answer(input))).collect();
            params["requestState"] = response["result"]["requestState"].clone();
            params.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        }
        panic!("{method} goes round and round");
    }

    pub fn call(&mut self, tool: &str) -> Value {
        let arguments = if tool.ends_with("echo") { json!({"text": "hello"}) } else { json!({}) };
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The names on the first page of tools.
    pub fn tools(&mut self) -> Vec<String> {
        let response = self.request("tools/list", json!({}));
        let tools = response["result"]["tools"].as_array().unwrap_or_else(|| panic!("{response}"));
        tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    /// The `params` of what it has seen with this method.
    pub fn got(&self, method: &str) -> Vec<&Value> {
        self.seen.iter().filter(|message| message["method"] == method).map(|message| &message["params"]).collect()
    }

    /// Reads notifications up to the next with this method.
    pub fn wait_for(&mut self, method: &str) -> Value {
        std::iter::repeat_with(|| self.receive()).find(|message| message["method"] == method).unwrap()
    }

    fn answer(&mut self, request: &Value) -> Value {
        self.seen.push(request.clone());
        let agrees = self.agrees && self.declines.is_none_or(|words| !request.to_string().contains(words));
        match request["method"].as_str().unwrap() {
            "elicitation/create" => json!({"action": "accept", "content": {"allow": agrees}}),
            "sampling/createMessage" => {
                json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "teal"}})
            }
            _ => json!({}),
        }
    }
}

/// The text of a tool's result.
#[track_caller]
pub fn text(response: &Value) -> &str {
    response["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{response}"))
}

/// The reason of a refusal error.
#[track_caller]
pub fn reason(response: &Value) -> &str {
    response["error"]["data"]["reason"].as_str().unwrap_or_else(|| panic!("{response}"))
}
