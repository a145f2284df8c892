//! Keys, signed objects and messages as plain JSON, so that any of them can be made wrong.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ed25519_dalek::{Signer, SigningKey};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub const NOW: u64 = 1_800_000_000;
pub const HOUR: u64 = 3600;
pub const DAY: u64 = 24 * HOUR;
pub const SERVER_ID: &str = "example.com/files";
pub const ENDPOINT: &str = "https://files.example.com/mcp";
pub const HELLO: &str = "mcpassay.attest/hello";
pub const ENVELOPE: &str = "mcpassay.attest/envelope";
pub const EMPTY: &str = "mcpassay.attest/empty";
pub const WRAPPED: &str = "mcpassay.attest/data";

#[derive(Clone, Copy, PartialEq)]
pub enum Profile {
    Paper,
    Hardened,
}

impl Profile {
    pub fn name(self) -> &'static str {
        self.pick("paper", "hardened")
    }

    pub fn in_hello(self) -> &'static str {
        self.pick("paper", "hardened/2")
    }

    pub fn other(self) -> Self {
        self.pick(Self::Hardened, Self::Paper)
    }

    pub fn pick<T>(self, paper: T, hardened: T) -> T {
        if self == Self::Paper { paper } else { hardened }
    }

    pub fn label(self, purpose: &str) -> Vec<u8> {
        format!("attestmcp/1 {} {purpose}\n", self.name()).into_bytes()
    }

    /// The body of the usual certificate.
    pub fn certificate(self) -> Value {
        let common = json!({
            "server_id": SERVER_ID, "capabilities": ["tools"], "public_key": public_key("server"),
            "issued_by": "root", "issued_at": NOW - DAY, "expires_at": NOW + 30 * DAY,
        });
        self.pick(common.clone(), common.with("epoch", 5).with("endpoints", json!([ENDPOINT])))
    }

    /// Signs a body with the key that has the name of its issuer.
    pub fn sign(self, body: Value) -> Value {
        let issuer = body["issued_by"].as_str().unwrap_or("root").to_owned();
        self.sign_with(&issuer, body)
    }

    pub fn sign_with(self, signer: &str, body: Value) -> Value {
        let signature = signature(signer, &self.signed_bytes(&body));
        body.with("signature", signature)
    }

    pub fn fingerprint(self, body: &Value) -> String {
        base64(sha256(self.signed_bytes(body)))
    }

    fn signed_bytes(self, body: &Value) -> Vec<u8> {
        let purpose = match (body.get("ca"), body.get("revoked")) {
            (Some(_), _) => "cross-certificate",
            (_, Some(_)) => "revocations",
            _ => "certificate",
        };
        [self.label(purpose), jcs(body)].concat()
    }

    /// Credentials from bodies, each signed by its issuer.
    pub fn credentials(self, certificate: Value, chain: &[Value], lists: &[Value]) -> Value {
        let signed = |bodies: &[Value]| bodies.iter().map(|body| self.sign(body.clone())).collect::<Vec<_>>();
        json!({"capability_cert": self.sign(certificate), "chain": signed(chain), "revocations": signed(lists)})
    }

    /// Credentials with no chain, and a fresh list of the certificate's issuer.
    pub fn direct(self, certificate: Value) -> Value {
        let list = list(certificate["issued_by"].as_str().unwrap_or("root"));
        self.credentials(certificate, &[], &[list])
    }

    /// The body of a list by which `ca` revokes `body`.
    pub fn revoking(self, ca: &str, body: &Value) -> Value {
        list(ca).with("revoked", json!([base64([0; 32]), self.fingerprint(body)]))
    }
}

pub fn root(ca: &str) -> Value {
    json!({"ca": ca, "public_key": public_key(ca), "namespace": ""})
}

pub fn cross(ca: &str, issuer: &str) -> Value {
    root(ca).with("issued_by", issuer).with("issued_at", NOW - DAY).with("expires_at", NOW + 365 * DAY)
}

pub fn list(issuer: &str) -> Value {
    json!({"issued_by": issuer, "issued_at": NOW - HOUR, "expires_at": NOW + HOUR, "revoked": []})
}

pub fn request(id: impl Into<Value>, method: &str) -> Value {
    notification(method).with("id", id)
}

pub fn notification(method: &str) -> Value {
    json!({"jsonrpc": "2.0", "method": method})
}

pub fn call(id: u64) -> Value {
    request(id, "tools/call").with("params", json!({"name": "read", "arguments": {"path": "notes.txt"}}))
}

pub fn progress(done: u64) -> Value {
    notification("notifications/progress").with("params", json!({"progressToken": 1, "progress": done}))
}

pub fn result(id: impl Into<Value>, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "result": result})
}

pub fn error(id: impl Into<Value>, code: i32) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "error": {"code": code, "message": "no"}})
}

/// The path of a member of the carrier.
pub fn carried(message: &Value, member: &str) -> String {
    match (message.get("method"), message.get("result")) {
        (Some(_), _) => format!("params _meta {member}"),
        (_, Some(_)) => format!("result _meta {member}"),
        _ => format!("error data {member}"),
    }
}

/// Every key is made from its name.
pub fn seed(name: &str) -> [u8; 32] {
    sha256(format!("attestmcp test key: {name}"))
}

pub fn public_key(name: &str) -> String {
    base64(SigningKey::from_bytes(&seed(name)).verifying_key())
}

pub fn signature(signer: &str, bytes: &[u8]) -> String {
    base64(SigningKey::from_bytes(&seed(signer)).sign(bytes).to_bytes())
}

pub fn jcs(value: &Value) -> Vec<u8> {
    serde_json_canonicalizer::to_vec(value).unwrap()
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    STANDARD.encode(bytes)
}

pub fn hex(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Changes to a value. A path is names and indexes, separated by spaces.
pub trait Edit {
    fn with(self, path: &str, value: impl Into<Value>) -> Self;
    fn without(self, path: &str) -> Self;
    fn at(&self, path: &str) -> Self;
}

impl Edit for Value {
    fn with(mut self, path: &str, value: impl Into<Value>) -> Self {
        *place(&mut self, path) = value.into();
        self
    }

    fn without(mut self, path: &str) -> Self {
        let (parent, name) = path.rsplit_once(' ').unwrap_or(("", path));
        place(&mut self, parent).as_object_mut().unwrap().remove(name).expect(path);
        self
    }

    fn at(&self, path: &str) -> Self {
        place(&mut self.clone(), path).take()
    }
}

fn place<'a>(value: &'a mut Value, path: &str) -> &'a mut Value {
    path.split_whitespace().fold(value, |value, name| match name.parse::<usize>() {
        Ok(index) => &mut value[index],
        Err(_) => &mut value[name],
    })
}
