//! Applies the faults that change what goes out.

use serde_json::Value;

use super::{Effect, Faults};
use crate::server::message::Request;
use crate::server::outlet::{Extent, Frame};
use crate::server::refusal::Cause;

/// A message on its way out.
pub struct Outgoing<'a> {
    pub message: Value,
    pub cause: Option<Cause>,
    /// The request that it answers or belongs to.
    pub request: Option<&'a Request>,
}

/// Which messages a fault changes.
pub enum On {
    /// Every result and error.
    Response,
    /// The result of this method.
    Result(&'static str),
    /// The result of a call of this tool.
    Tool(&'static str),
}

/// What it does to them.
pub enum Change {
    Edit(fn(&mut Value)),
    /// Changes the encoded message.
    Bytes(fn(&mut Vec<u8>)),
    Drop,
    Crash,
    /// Sends this JSON text for ever instead.
    Flood(&'static str),
    NeverFinish,
}

impl On {
    fn selects(&self, outgoing: &Outgoing) -> bool {
        let result = outgoing.request.filter(|_| outgoing.message.get("result").is_some());
        match self {
            Self::Response => outgoing.message.get("method").is_none(),
            Self::Result(method) => result.is_some_and(|request| request.method == *method),
            Self::Tool(name) => {
                result.is_some_and(|request| request.method == "tools/call" && request.params["name"] == *name)
            }
        }
    }
}

impl Faults {
    /// The frames that go out for `outgoing`: with no fault, just the one.
    pub fn tamper(&self, mut outgoing: Outgoing, encode: impl Fn(&Value) -> Vec<u8>) -> Vec<Frame> {
        let selected = self.effects.iter().filter_map(|effect| match effect {
            Effect::Rewrites(on, change) if on.selects(&outgoing) => Some(change),
            _ => None,
        });
        let changes: Vec<_> = selected.collect();
        let is_response = outgoing.message.get("method").is_none();
        for change in &changes {
            if let Change::Edit(edit) = change {
                edit(&mut outgoing.message);
            }
        }
        let mut frame =
            Frame { bytes: encode(&outgoing.message), is_response, cause: outgoing.cause, extent: Extent::Once };
        for change in changes {
            match change {
                Change::Edit(_) => {}
                Change::Bytes(edit) => edit(&mut frame.bytes),
                Change::Crash => {
                    self.crash.send_replace(true);
                    return Vec::new();
                }
                Change::Drop => return Vec::new(),
                Change::Flood(text) => {
                    frame = Frame { bytes: text.as_bytes().into(), extent: Extent::RepeatedForEver, ..frame }
                }
                Change::NeverFinish => frame.extent = Extent::NeverFinished,
            }
        }
        vec![frame]
    }
}
