//! The headers that repeat parts of the body, from 2026-07-28.

use hyper::HeaderMap;
use mcpassay_peer::wire::headers::header;
use mcpassay_peer::wire::mirror;
use mcpassay_peer::wire::names::{METHOD_HEADER, NAME_HEADER, VERSION_HEADER, VERSION_KEY};
use serde_json::Value;

use crate::server::faults::Quirk;
use crate::server::features::mirrored_arguments;
use crate::server::lifecycle::versions;
use crate::server::message::Request;
use crate::server::refusal::{Cause, Refusal};
use crate::server::state::Server;

/// A body that lacks the value is malformed in itself, and is left for the core to refuse.
pub fn check(server: &Server, headers: &HeaderMap, request: &Request) -> Result<(), Refusal> {
    let faults = &server.faults;
    let decode = |sent: &str| {
        if faults.has(Quirk::ComparesEncodedHeaders) { Some(sent.to_owned()) } else { mirror::decode(sent) }
    };

    match (header(headers, VERSION_HEADER), request.meta(VERSION_KEY).as_str()) {
        (None, _) => faults.object(Cause::MissingVersionHeader.about(&versions(server).join(", ")))?,
        (Some(sent), version) => {
            faults.require(version.is_none_or(|version| version == sent), Cause::VersionHeaderMismatch)?
        }
    }
    match header(headers, METHOD_HEADER) {
        None => faults.object(Cause::MissingMethodHeader.into())?,
        Some(sent) => faults.require(sent == request.method, Cause::MethodHeaderMismatch)?,
    }
    match (header(headers, NAME_HEADER), mirror::subject(&request.method, &request.params)) {
        (_, None) => {}
        (None, Some(_)) => faults.object(Cause::MissingNameHeader.into())?,
        (Some(sent), name) => faults.require(decode(sent).as_deref() == name, Cause::NameHeaderMismatch)?,
    }
    for (name, argument) in mirrored_arguments(request) {
        match header(headers, &format!("mcp-param-{name}")) {
            None if argument.is_null() && !faults.has(Quirk::DemandsEveryHeader) => {}
            None if argument.is_array() || argument.is_object() => {}
            None => faults.object(Cause::MissingParamHeader.about(name))?,
            Some(sent) if decode(sent).is_some_and(|sent| stands_for(&sent, argument)) => {}
            Some(_) => faults.object(Cause::ParamHeaderMismatch.about(name))?,
        }
    }
    Ok(())
}

fn stands_for(sent: &str, argument: &Value) -> bool {
    match argument {
        Value::String(text) => sent == text,
        Value::Bool(flag) => sent.parse() == Ok(*flag),
        Value::Number(number) => sent.parse().ok() == number.as_f64(),
        _ => false,
    }
}
