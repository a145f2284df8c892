//! Runs the proxies in this process, between a host and servers whose every line the test reads and writes.

use std::future::pending;
use std::time::Duration;

use mcpassay_attest::files::{self, Document};
use mcpassay_attest::{Authority, Certificate, Credentials, FilePins, Mode, Moment, Profile, SecretKey};
use mcpassay_proxy::{Upstream, connect, serve};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex, split};
use tokio::task::{LocalSet, spawn_local};
use tokio::time::timeout;

/// Turns a hang into a failure.
const TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, PartialEq)]
pub enum Server {
    BehindServe,
    Unsigned,
}

/// The test's end of a connection.
pub struct End(BufReader<DuplexStream>);

impl End {
    pub async fn send_text(&mut self, text: &str) {
        self.0.write_all(format!("{text}\n").as_bytes()).await.unwrap();
    }

    pub async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_text(&message.to_string()).await;
    }

    pub async fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.0.read_line(&mut line).await.unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// Gives the next message, which must have `method`.
    pub async fn expect(&mut self, method: &str) -> Value {
        let message = self.receive().await;
        assert_eq!(message["method"], method, "{message}");
        message
    }

    pub async fn answer(&mut self, method: &str, result: Value) {
        let id = self.expect(method).await["id"].take();
        self.send(json!({"id": id, "result": result})).await;
    }
}

/// Runs `test` with a host and its servers, which are called `a`, `b` and so on. They are certified for tools and sampling.
pub async fn with<const N: usize>(kinds: [Server; N], test: impl AsyncFnOnce(End, [End; N])) {
    let (folder, profile, now) = (TempDir::new().unwrap(), Profile::Hardened, Moment::system().now());
    let ca = Authority::new(profile, "ca".parse().unwrap(), None, SecretKey::generate(Moment::system()));
    let run = async {
        let (mut servers, mut names) = (Vec::new(), 'a'..);
        let ends = kinds.map(|kind| {
            let (name, (end, mut stream)) = (names.next().unwrap().to_string(), duplex(1 << 16));
            let server_id: mcpassay_attest::Name = format!("example.com/{name}").parse().unwrap();
            if kind == Server::BehindServe {
                let (key, path) = (SecretKey::generate(Moment::system()), folder.path().join(&name));
                let (issuer, life) = (ca.root().ca.clone(), now..now + 86_400);
                let mut certificate =
                    Certificate::new(profile, server_id.clone(), key.public_key(), issuer, life.clone());
                certificate.capabilities = ["sampling", "tools"].map(|name| name.parse().unwrap()).into();
                let staple = vec![ca.revocations(Vec::new(), life).unwrap()];
                let credentials = Credentials::new(ca.issue(certificate).unwrap(), Vec::new(), staple);
                files::write(&path, &Document::Credentials(profile, credentials.into())).unwrap();
                let (near, far) = duplex(1 << 16);
                let options = serve::Options::new(Upstream::stream(&name, stream), path, key);
                let (input, output) = split(far);
                spawn_local(serve::stdio(options, input, output, pending()));
                stream = near;
            }
            servers.push(connect::Server {
                upstream: Upstream::stream(&name, stream),
                name,
                server_id: Some(server_id),
            });
            End(BufReader::new(end))
        });
        let pins = FilePins::new(folder.path().join("pins"));
        let mut options = connect::Options::new(servers, profile, vec![ca.root().clone()], pins);
        (options.mode, options.ask, options.grace) = (Mode::Permissive, connect::Ask::Elicitation, Duration::ZERO);
        let (host, far) = duplex(1 << 16);
        let (input, output) = split(far);
        spawn_local(connect::stdio(options, input, output, pending()));
        test(End(BufReader::new(host)), ends).await;
    };
    timeout(TIME_LIMIT, LocalSet::new().run_until(run)).await.expect("a message never came");
}

/// Goes through the handshake, and gives the capabilities that the host is shown.
pub async fn initialize(host: &mut End, servers: &mut [End]) -> Value {
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {"sampling": {}, "elicitation": {}}});
    host.send(json!({"id": "i", "method": "initialize", "params": params})).await;
    let result = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}, "prompts": {}}});
    for server in &mut *servers {
        server.answer("initialize", result.clone()).await;
    }
    let capabilities = host.receive().await["result"]["capabilities"].take();
    host.send(json!({"method": "notifications/initialized"})).await;
    for server in servers {
        server.expect("notifications/initialized").await;
    }
    capabilities
}

/// The host lists the tools, and each server has the tool `t`.
pub async fn list_tools(host: &mut End, servers: &mut [End]) {
    host.send(json!({"id": "l", "method": "tools/list"})).await;
    for server in servers {
        server.answer("tools/list", json!({"tools": [{"name": "t"}]})).await;
    }
    assert!(host.receive().await["result"]["tools"].is_array());
}
