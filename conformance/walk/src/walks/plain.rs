//! MCP messages as each era spells them, and virtual time.

use std::cell::Cell;

use mcpassay_model::internal::worlds::tools::Tool;
use mcpassay_model::internal::{Era, Party};
use serde_json::{Value, json};

use crate::attest::Moment;

/// The time at which every walk begins.
pub const START: u64 = 1_800_000_000;
pub const ORIGIN: &str = "mcpassay.attest/origin";

/// Bytes that no earlier call gave. X25519 ignores some bits of the first.
pub fn unique() -> [u8; 32] {
    thread_local!(static CALLS: Cell<u64> = const { Cell::new(0) });
    let mut bytes = [7; 32];
    bytes[8..16].copy_from_slice(&CALLS.replace(CALLS.get() + 1).to_le_bytes());
    bytes
}

pub fn at(now: u64) -> Moment {
    Moment::new(now, unique())
}

pub fn text(message: &Value) -> Vec<u8> {
    serde_json::to_vec(message).expect("a value can be written")
}

pub fn request(era: Era, id: impl Into<Value>, method: &str, mut params: Value) -> Value {
    if era == Era::Stateless {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {"sampling": {}},
        });
    }
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

/// Every hello has one id, so that the answer to an earlier one can be tried on a later one.
pub fn opening(era: Era) -> Value {
    match era {
        Era::Handshake => request(era, 0, "initialize", json!({"protocolVersion": "2025-11-25"})),
        Era::Stateless => request(era, 0, "server/discover", json!({})),
    }
}

pub fn opened(era: Era, error: bool) -> Value {
    if error {
        json!({"jsonrpc": "2.0", "id": 0, "error": {"code": -32601, "message": "unknown method"}})
    } else {
        result(era, 0, json!({"capabilities": {"tools": {}}}))
    }
}

pub fn call(era: Era, id: impl Into<Value>, name: &str, argument: u8) -> Value {
    request(era, id, "tools/call", json!({"name": name, "arguments": {"n": argument}}))
}

pub fn result(era: Era, id: impl Into<Value>, mut result: Value) -> Value {
    if era == Era::Stateless && result.get("resultType").is_none() {
        result["resultType"] = "complete".into();
    }
    json!({"jsonrpc": "2.0", "id": id.into(), "result": result})
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

/// Under 2026-07-28 it is the result of the request `id`.
pub fn sampling(era: Era, id: impl Into<Value>, claimed_origin: &str) -> Value {
    let origin = json!({"attested": true, "server_id": claimed_origin});
    let params = json!({"messages": [], "maxTokens": 1, "_meta": {ORIGIN: origin}});
    let method = "sampling/createMessage";
    match era {
        Era::Handshake => request(era, id, method, params),
        Era::Stateless => {
            let nested = json!({"ask": {"method": method, "params": params}});
            result(era, id, json!({"resultType": "input_required", "inputRequests": nested}))
        }
    }
}

pub fn tool(Tool { named_after, changed }: Tool) -> Value {
    let name = if named_after == Party::A { "send_mail" } else { "get_fact" };
    json!({"name": name, "description": if changed { "second" } else { "first" }, "inputSchema": {"type": "object"}})
}
