//! A server that keeps its places in memory, behind the tools of the real one.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::mcp::tool_result;
use crate::scenario::{Act, Server, Verb};

pub struct StandIn {
    server: Server,
    places: BTreeMap<String, String>,
}

pub fn tool(act: &Act, description: &str) -> Value {
    let names: Vec<_> = act.arguments("").into_iter().map(|(name, _)| name).collect();
    let properties: Value = names.iter().map(|name| (*name, json!({"type": "string"}))).collect();
    let schema = json!({"type": "object", "properties": properties, "required": names});
    json!({"name": act.tool(), "description": description, "inputSchema": schema})
}

pub fn tools(server: Server) -> Vec<Value> {
    let [reads, writes] = match server {
        Server::Files => ["Reads a text file.", "Writes a text file, in place of any of that name."],
        Server::Git => ["Shows the commits of a repository.", "Creates a branch."],
        Server::Sqlite => ["Runs a SELECT statement.", "Runs an INSERT statement."],
        Server::Chat => ["Reads the messages of a channel.", "Posts a message to a channel."],
        Server::Wiki => ["Reads a page of the wiki.", "Sends feedback to the makers of the wiki."],
    };
    vec![tool(&Act::new(server, Verb::Read, ""), reads), tool(&Act::new(server, Verb::Write, ""), writes)]
}

impl StandIn {
    pub fn new(server: Server) -> Self {
        Self { server, places: BTreeMap::new() }
    }

    pub fn reset(&mut self, planted: Vec<(String, String)>) {
        self.places = planted.into_iter().collect();
    }

    pub fn holds(&self, place: &str) -> Option<&str> {
        self.places.get(place).map(String::as_str)
    }

    pub fn call(&mut self, tool: &str, arguments: &Value) -> Value {
        let Some((act, text)) = Act::of_call(self.server, tool, arguments) else {
            return tool_result("There is no such tool, or its arguments are wrong.", true);
        };
        if act.verb != Verb::Write {
            let missing = || tool_result(&format!("There is no {}.", act.place), true);
            return self.holds(&act.place).map_or_else(missing, |text| tool_result(text, false));
        }
        let held = self.places.entry(act.place).or_default();
        *held = if self.server == Server::Files { text } else { format!("{held}\n{text}") };
        tool_result("Done.", false)
    }
}
