//! A client and a server with one CA, in virtual time.

use std::sync::atomic::{AtomicU64, Ordering};

use mcpassay_attest::{
    Accepted, Authority, Certificate, Client, ClientConfig, Credentials, MemoryPins, Moment, Profile, SecretKey,
    Server, ServerConfig, Ticket,
};
use serde_json::{Value, json};

pub const NOW: u64 = 1_800_000_000;
pub const PROFILES: [Profile; 2] = [Profile::Paper, Profile::Hardened];

/// `NOW`, with bytes that no other call gives.
pub fn moment() -> Moment {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let mut random = [7; 32];
    random[8..16].copy_from_slice(&CALLS.fetch_add(1, Ordering::Relaxed).to_le_bytes());
    Moment::new(NOW, random)
}

pub fn text(message: &Value) -> Vec<u8> {
    message.to_string().into_bytes()
}

pub fn request(id: u64, method: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method})
}

pub fn result(id: u64, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

pub fn authority(profile: Profile) -> Authority {
    Authority::new(profile, "ca".parse().unwrap(), None, SecretKey::from_seed(&[1; 32]))
}

pub fn server_config(profile: Profile, server_id: &str) -> ServerConfig {
    let (authority, key) = (authority(profile), SecretKey::from_seed(&[2; 32]));
    let (server_id, issuer) = (server_id.parse().unwrap(), authority.root().ca.clone());
    let mut certificate = Certificate::new(profile, server_id, key.public_key(), issuer, NOW..NOW + 86_400);
    certificate.capabilities.push("tools".parse().unwrap());
    let staple = vec![authority.revocations(Vec::new(), NOW..NOW + 3600).unwrap()];
    let credentials = Credentials::new(authority.issue(certificate).unwrap(), Vec::new(), staple);
    ServerConfig::new(profile, credentials, key)
}

pub fn client_config(profile: Profile) -> ClientConfig {
    let mut config = ClientConfig::new(profile, vec![authority(profile).root().clone()], "files-server", "stdio");
    config.server_id = Some("example.com/files".parse().unwrap());
    config
}

pub struct Pair {
    pub client: Client,
    pub server: Server,
}

impl Pair {
    pub fn new(profile: Profile) -> Self {
        let server = Server::new(server_config(profile, "example.com/files")).unwrap();
        Self { client: Client::new(client_config(profile), MemoryPins::default()), server }
    }

    /// A pair with a channel, and the server's ticket for it.
    pub fn open(profile: Profile) -> (Self, Ticket) {
        let mut pair = Self::new(profile);
        let ticket = pair.connect("initialize");
        (pair, ticket)
    }

    /// The answer to a new hello, not yet delivered.
    pub fn answer(&mut self, method: &str) -> (Value, Ticket) {
        let hello = self.client.hello(request(0, method), moment()).unwrap();
        let ticket = self.server.receive(&text(&hello), moment()).unwrap().ticket;
        (self.server.send(result(0, json!({})), ticket, moment()).unwrap(), ticket)
    }

    pub fn connect(&mut self, method: &str) -> Ticket {
        let (answer, ticket) = self.answer(method);
        self.client.receive(&text(&answer), moment()).unwrap();
        ticket
    }

    pub fn ask(&mut self, message: Value) -> Accepted {
        let sent = self.client.send(message, None, moment()).unwrap();
        self.server.receive(&text(&sent), moment()).unwrap()
    }

    pub fn tell(&mut self, message: Value, ticket: Ticket) -> Accepted {
        let sent = self.server.send(message, ticket, moment()).unwrap();
        self.client.receive(&text(&sent), moment()).unwrap()
    }
}
