//! How a request's revision and capabilities are settled: by the handshake, or by its own `_meta`.

use std::sync::Arc;

use mcpassay_peer::revision::{Feature, Revision};
use mcpassay_peer::wire::names::{CAPABILITIES_KEY, LOG_LEVEL_KEY, VERSION_KEY};
use serde_json::{Value, json};

use super::call::{Call, Terms, server_info};
use super::faults::Quirk;
use super::log_level::Level;
use super::message::Request;
use super::refusal::{Cause, Refusal};
use super::state::{Server, Session};

const INSTRUCTIONS: &str = "A reference server for testing MCP tools. Its data is made up.";

pub fn terms(session: &Session, request: &Request) -> Result<Terms, Refusal> {
    let server = &session.server;
    let speaks_modern = server.newest().is_modern();
    if speaks_modern && request.has_modern_meta() {
        if server.faults.has(Quirk::DemandsDiscovery) {
            let mut state = session.state();
            state.discovered |= request.method == "server/discover";
            server.faults.require(state.discovered, Cause::NotInitialized)?;
        }
        return modern_terms(server, request);
    }
    let Some(newest_legacy) = server.legacy().last() else {
        return match request.method.as_str() {
            "initialize" => Err(Cause::NoHandshake.about(&versions(server).join(", "))),
            _ => modern_terms(server, request),
        };
    };
    let state = session.state();
    if !matches!(request.method.as_str(), "initialize" | "ping") && !server.faults.overlooks(Cause::NotInitialized) {
        if state.revision.is_none() && speaks_modern {
            return modern_terms(server, request);
        }
        let is_open = if server.faults.has(Quirk::DemandsInitialized) { state.ready } else { state.revision.is_some() };
        server.faults.require(is_open, Cause::NotInitialized)?;
    }
    Ok(Terms {
        revision: state.revision.unwrap_or(newest_legacy),
        capabilities: state.capabilities.clone(),
        log_level: state.log_level.or(Some(Level::INFO)),
    })
}

fn modern_terms(server: &Server, request: &Request) -> Result<Terms, Refusal> {
    let (requested, capabilities) = (request.meta(VERSION_KEY), request.meta(CAPABILITIES_KEY));
    server.faults.require(requested.is_string() && capabilities.is_object(), Cause::MissingMeta)?;
    let revision = server.modern().find(|revision| requested == revision.as_str());
    let unsupported = || json!({"supported": versions(server), "requested": requested});
    let supported = revision.is_some() || !requested.is_string();
    server.faults.require(supported, Cause::UnsupportedVersion).map_err(|refusal| refusal.with(unsupported()))?;
    let log_level = request.meta(LOG_LEVEL_KEY).as_str().and_then(Level::named);
    server.faults.require(log_level.is_some() || request.meta(LOG_LEVEL_KEY).is_null(), Cause::BadLogLevel)?;
    Ok(Terms { revision: revision.unwrap_or(server.newest()), capabilities: Arc::new(capabilities.clone()), log_level })
}

/// The versions that a request may name in its `_meta`.
pub fn versions(server: &Server) -> Vec<&'static str> {
    server.modern().map(Revision::as_str).collect()
}

pub fn initialize(call: &Call) -> Result<Value, Refusal> {
    let params = &call.request.params;
    let (requested, client) = (&params["protocolVersion"], &params["clientInfo"]);
    let well_formed = [requested, &client["name"], &client["version"]].iter().all(|member| member.is_string())
        && params["capabilities"].is_object();
    let mut state = call.session.state();
    call.faults().require(state.revision.is_none(), Cause::AlreadyInitialized)?;
    call.faults().require(well_formed, Cause::BadInitialize)?;
    let agreed = call.session.server.legacy().find(|revision| requested == revision.as_str());
    let revision = agreed.unwrap_or(call.terms.revision);
    state.revision = Some(revision);
    state.capabilities = Arc::new(params["capabilities"].clone());
    Ok(json!({
        "protocolVersion": revision.as_str(),
        "capabilities": capabilities(revision),
        "serverInfo": server_info(),
        "instructions": INSTRUCTIONS,
    }))
}

pub fn discover(call: &Call) -> Value {
    call.cacheable(json!({
        "supportedVersions": versions(&call.session.server),
        "capabilities": capabilities(call.terms.revision),
        "instructions": INSTRUCTIONS,
    }))
}

fn capabilities(revision: Revision) -> Value {
    let mut capabilities = json!({
        "logging": {},
        "prompts": {"listChanged": true},
        "resources": {"listChanged": true, "subscribe": true},
        "tools": {"listChanged": true},
    });
    // 2024-11-05 has completion, but no capability for it.
    if revision.has(Feature::CompletionsCapability) {
        capabilities["completions"] = json!({});
    }
    if revision.is_modern() {
        // It changes nothing, and gives clients an extension that they do not know.
        capabilities["extensions"] = json!({"invalid.reference/idle": {}});
    }
    capabilities
}
