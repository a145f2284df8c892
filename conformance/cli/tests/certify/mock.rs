//! A small server of 2025-11-25 on HTTP, without sessions, whose answers a test can replace.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use serde_json::{Value, json};

use super::support::{Certify, LEGACY, Run};

pub struct Request {
    pub verb: String,
    pub path: String,
    /// By names in lower case.
    pub headers: BTreeMap<String, String>,
    pub message: Value,
}

impl Request {
    fn read(socket: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(socket);
        let head: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let headers = head.iter().filter_map(|line| line.split_once(": "));
        let headers: BTreeMap<_, _> = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok().filter(|()| headers.contains_key("host"))?;
        let mut start = head[0].split(' ').map(str::to_owned);
        let message = serde_json::from_slice(&body).unwrap_or_default();
        Some(Self { verb: start.next()?, path: start.next()?, headers, message })
    }

    pub fn method(&self) -> &str {
        self.message["method"].as_str().unwrap_or_default()
    }

    /// The tool that it calls.
    pub fn tool(&self) -> Option<&str> {
        self.message["params"]["name"].as_str().filter(|_| self.method() == "tools/call")
    }

    pub fn result(&self, result: Value) -> String {
        self.answer("result", result)
    }

    pub fn error(&self, code: i32) -> String {
        self.answer("error", json!({"code": code, "message": "No."}))
    }

    fn answer(&self, member: &str, value: Value) -> String {
        let body = json!({"jsonrpc": "2.0", "id": self.message["id"], member: value});
        format!("200 OK\r\ncontent-type: application/json\r\n\r\n{body}")
    }
}

/// A response with no body. `head` is its status, and any headers.
pub fn empty(head: &str) -> String {
    format!("{head}\r\ncontent-length: 0\r\n\r\n")
}

/// Serves each request with the response that `respond` gives, from its status on. Returns the URL.
pub fn serve(respond: impl Fn(&Request) -> String + Send + Sync + 'static) -> String {
    let (listener, respond) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(respond));
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let respond = respond.clone();
            std::thread::spawn(move || {
                let response = respond(&Request::read(&socket)?).replacen("\r\n", "\r\nconnection: close\r\n", 1);
                write!(socket, "HTTP/1.1 {response}").ok()
            });
        }
    });
    url
}

/// A server with these read-only tools, which each take a number and give it back. `instead` may answer first.
pub fn with_tools(tools: &[&str], instead: impl Fn(&Request) -> Option<String> + Send + Sync + 'static) -> String {
    let schema = json!({"type": "object", "properties": {"n": {"type": "number"}}, "required": ["n"]});
    let tool = |name| json!({"name": name, "inputSchema": schema, "outputSchema": schema, "annotations": {"readOnlyHint": true}});
    let tools: Vec<Value> = tools.iter().map(tool).collect();
    serve(move |request| instead(request).unwrap_or_else(|| usual(request, &tools)))
}

fn usual(request: &Request, tools: &[Value]) -> String {
    let is_listed = |name| tools.iter().any(|tool| tool["name"] == name);
    let n = &request.message["params"]["arguments"]["n"];
    match request.method() {
        _ if request.verb != "POST" => empty("405 Method Not Allowed"),
        _ if request.message["id"].is_null() => empty("202 Accepted"),
        "initialize" => request.result(json!({
            "protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}
        })),
        "ping" => request.result(json!({})),
        "tools/list" => request.result(json!({"tools": tools})),
        "tools/call" if !request.tool().is_some_and(is_listed) => request.error(-32602),
        "tools/call" if n.is_number() => request.result(structured(json!({"n": n}))),
        "tools/call" => request.result(refusal()),
        _ => request.error(-32601),
    }
}

pub fn structured(value: Value) -> Value {
    json!({"content": [{"type": "text", "text": value.to_string()}], "structuredContent": value})
}

pub fn refusal() -> Value {
    json!({"content": [{"type": "text", "text": "Refused."}], "isError": true})
}

/// Certifies the server at `url` on the rules that `only` names.
pub fn certify(url: &str, only: &str, flags: &[&str]) -> Run {
    Certify::new(&[&LEGACY[..], &["--only", only, "--url", url], flags].concat()).run()
}
