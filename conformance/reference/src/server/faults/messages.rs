//! Faults in the JSON-RPC layer.

use super::rewrite::{Change, On};
use super::{Effect, Fault, fault, rewrite};
use crate::server::refusal::Cause;

pub static FAULTS: &[Fault] = &[
    rewrite(
        "stringifies-ids",
        "Answers a numeric id with a string",
        On::Response,
        Change::Edit(|message| {
            if message["id"].is_number() {
                message["id"] = message["id"].to_string().into();
            }
        }),
    ),
    fault(
        "accepts-any-jsonrpc",
        "Serves a request whatever its jsonrpc member says",
        Effect::Overlooks(&[Cause::BadJsonrpc]),
    ),
    fault("bad-json-is-500", "Answers a body that is not JSON with status 500", Effect::Status(Cause::NotJson, 500)),
    fault(
        "repairs-bad-utf8",
        "Replaces bytes that are not UTF-8, and carries on",
        Effect::Garbles(|bytes| String::from_utf8_lossy(bytes).into_owned().into_bytes()),
    ),
    fault(
        "takes-id-zero-for-none",
        "Takes a request whose id is 0 for a notification",
        Effect::Misreads(|message| message.retain(|name, value| name != "id" || *value != 0)),
    ),
];
