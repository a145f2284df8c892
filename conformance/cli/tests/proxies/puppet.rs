//! A stdio server whose every line the test reads and writes itself.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use super::support::*;

pub const PUPPET: &str = "sh puppet.sh";

pub struct Puppet {
    heard: BufReader<File>,
    said: File,
    /// The text of the array with which it answers a proxy's own `tools/list`.
    pub tools: String,
}

impl Puppet {
    /// To be made before [`PUPPET`] is started.
    pub fn new(world: &World) -> Self {
        fs::write(world.path("puppet.sh"), "cat said & cat > heard; kill $!").unwrap();
        let pipe = |name| {
            let _ = fs::remove_file(world.path(name));
            world.run(&format!("mkfifo {name}"));
            File::options().read(true).write(true).open(world.path(name)).unwrap()
        };
        Self { heard: BufReader::new(pipe("heard")), said: pipe("said"), tools: "[]".into() }
    }

    /// With a host that has opened a connection to it through `connect`, which is given `rest`.
    pub fn behind(world: &World, era: Era, rest: &str) -> (Self, Host) {
        let (mut puppet, mut host) = (Self::new(world), world.host(era, rest));
        puppet.open(&mut host, era);
        (puppet, host)
    }

    pub fn open(&mut self, host: &mut Host, era: Era) {
        let id = match era {
            Era::Stateless => host.begin("server/discover", json!({})),
            Era::Handshake => {
                host.begin("initialize", json!({"protocolVersion": "2025-03-26", "capabilities": host.capabilities}))
            }
        };
        self.answer(r#"{"protocolVersion":"2025-03-26","capabilities":{"tools":{}}}"#);
        let opened = host.finish(id);
        assert!(opened["result"].is_object(), "{opened}");
        if era == Era::Handshake {
            host.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
            self.hear();
        }
    }

    pub fn say(&mut self, text: impl AsRef<[u8]>) {
        self.said.write_all(&[text.as_ref(), b"\n"].concat()).unwrap();
    }

    /// The next line that is not a proxy's own `tools/list`.
    pub fn hear_text(&mut self) -> String {
        loop {
            let mut line = String::new();
            self.heard.read_line(&mut line).unwrap();
            match line.strip_prefix(r#"{"id":"mcpassay-"#).and_then(|rest| rest.split_once('"')) {
                Some((id, _)) if line.contains(r#""method":"tools/list""#) => {
                    self.say(format!(
                        r#"{{"jsonrpc":"2.0","id":"mcpassay-{id}","result":{{"tools":{}}}}}"#,
                        self.tools
                    ));
                }
                _ => return line,
            }
        }
    }

    /// The next line, whoever it is from.
    pub fn hear_any(&mut self) -> Value {
        let mut line = String::new();
        self.heard.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    pub fn hear(&mut self) -> Value {
        serde_json::from_str(&self.hear_text()).unwrap()
    }

    /// Answers the next request with the text `result`, which comes before the id.
    pub fn answer(&mut self, result: impl AsRef<[u8]>) {
        let request = self.hear();
        // Only a server that has no `serve` before it sees what `connect` adds.
        let text = request.to_string();
        assert!(!text.contains("mcpassay.") || text.contains("mcpassay.attest/hello"), "{text}");
        let end = format!(r#","jsonrpc":"2.0","id":{}}}"#, request["id"]);
        self.say([br#"{"result":"#, result.as_ref(), end.as_bytes()].concat());
    }
}
