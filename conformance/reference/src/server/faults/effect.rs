//! A fault, and the kinds of effect that one can have.

use hyper::http::request::Parts;
use mcpassay_peer::wire::http::Response;
use serde_json::Value;

use super::change::{Change, On};
use super::condition::Condition;
use super::quirk::Quirk;
use crate::server::refusal::Cause;

/// One thing that the server can be told to do wrong.
pub struct Fault {
    pub(super) name: &'static str,
    pub(super) summary: &'static str,
    pub(super) effect: Effect,
}

pub enum Effect {
    Quirk(Quirk),
    /// Carries on where it should refuse.
    Overlooks(&'static [Cause]),
    /// Refuses with the wrong HTTP status.
    Status(Cause, u16),
    /// Changes the bytes of one read from a pipe or socket, and says how many to keep.
    Reads(fn(&mut [u8]) -> usize),
    /// Changes the bytes of a message that comes in.
    Garbles(fn(&[u8]) -> Vec<u8>),
    /// Changes a message that comes in, which is always an object.
    Misreads(fn(&mut Value)),
    /// Refuses a sound request, by its text or its value.
    Refuses(fn(&str, &Value) -> bool),
    /// Crashes on a message, by its text or its value.
    CrashesOn(fn(&str, &Value) -> bool),
    /// Refuses a sound HTTP request.
    RefusesHttp(Cause, fn(&Parts) -> bool),
    /// Changes the HTTP response to a request.
    Responds(fn(&Parts, Response) -> Response),
    /// Makes a session id from a sound one and the number of sessions before it.
    NamesSessions(fn(&str, usize) -> String),
    /// Changes a message that goes out.
    Rewrites(On, Change),
    /// Another effect, under a condition.
    Only(Condition, &'static Effect),
}
