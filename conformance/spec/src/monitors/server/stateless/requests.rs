//! Judges a server's discovery, per-request metadata, error codes and caching hints, where there is no handshake.

use crate::catalogue::server::http::{BAD_META_STATUS, CAPABILITY_STATUS, UNKNOWN_METHOD_STATUS, VERSION_INVALID};
use crate::catalogue::server::stateless::*;
use crate::conversation::is_integer;
use crate::monitors::meta_key::is_meta_key;
use crate::monitors::server::prelude::*;
use crate::monitors::server::utilities::pagination::page_before;

/// `stateless.no-server-requests`: The server sends no requests.
pub fn judge(traffic: &ServerTraffic) {
    if !traffic.peer.stateless() {
        return;
    }
    if !traffic.peer.has_handshake() {
        traffic.claim("stateless-only");
    }
    judge_discovery(traffic);
    judge_missing_meta(traffic);
    judge_versions(traffic);
    judge_methods(traffic);
    for (call, response, result) in traffic.results() {
        judge_result(traffic, call, response, result);
    }
    for message in traffic.received() {
        traffic.on_value(NO_REQUESTS, message, &message.value["method"], !message.is_request(), "no request");
    }
    for call in traffic.calls().iter().filter(|it| !traffic.flaws(it).iter().any(|flaw| flaw.may_change_revision())) {
        judge_error(traffic, call);
    }
}

/// `discover.served`: `server/discover` gets a result.
/// `discover.lists-version`: The supported versions include the one under which the server just answered.
/// `discover.extension-ids`: The id of an extension is a `_meta` key that has a prefix.
fn judge_discovery(traffic: &ServerTraffic) {
    for (call, reply) in traffic.asked("server/discover") {
        traffic.on_reply(DISCOVER_SERVED, call, reply.result().is_some(), "a result");
    }
    for (_, response, result) in traffic.results_of("server/discover") {
        let versions = &result["supportedVersions"];
        if versions.is_array() {
            let listed = items(versions).iter().any(|version| version == traffic.peer.revision.name());
            let expected = format!("a list with {}", traffic.peer.revision);
            traffic.on_value(DISCOVER_VERSIONS, response, versions, listed, &expected);
        }
        for id in result["capabilities"]["extensions"].as_object().into_iter().flat_map(|it| it.keys()) {
            traffic.claim("extensions");
            let expected = "an id such as com.example/name";
            let ok = id.contains('/') && is_meta_key(id);
            traffic.on_value(EXTENSION_IDS, response, &id.as_str().into(), ok, expected);
        }
    }
}

/// `stateless.meta-required`: A request without its version or the client's capabilities in `_meta` gets the error
/// -32602.
/// `http.status.missing-meta`: A request that lacks a required `_meta` field gets the status 400.
fn judge_missing_meta(traffic: &ServerTraffic) {
    for (call, reply) in traffic.flawed(Flaw::MissingMeta) {
        // A server with both eras may take a request without a version for an older client's.
        let versionless = call.meta()[META_VERSION].is_null();
        let sure = !(versionless && traffic.peer.has_handshake());
        // The header names a version that the body lacks, which is a mismatch too.
        let ok = reply.code() == Some(INVALID_PARAMS) || (versionless && reply.code() == Some(HEADER_MISMATCH));
        traffic.note_reply(META_REQUIRED, call, must_if_sure(ok, sure), "the error -32602");
        on_status(traffic, BAD_META_STATUS, call, 400, sure);
    }
}

/// `stateless.version.refused`: A request under an unsupported version gets the error -32022.
/// `http.version.invalid`: An invalid or unsupported `MCP-Protocol-Version` gets the status 400.
/// `stateless.error.defined-meanings`: The error -32020 is sent only about headers that are wrong, and -32022 only
/// about a version that is not supported.
/// `stateless.version.alternatives`: The error -32022 lists the versions that the server does support.
fn judge_versions(traffic: &ServerTraffic) {
    for (call, reply) in traffic.flawed(Flaw::Version) {
        let version = &call.meta()[META_VERSION];
        let known = version.as_str().and_then(|name| name.parse::<Revision>().ok());
        if known.is_some_and(|known| traffic.peer.spoken.contains(&known) || may_list(traffic, version)) {
            continue;
        }
        // A server with both eras may refuse an old version in the old way.
        if known.is_some()
            && traffic.peer.has_handshake()
            && reply.is_refusal()
            && reply.code() != Some(UNSUPPORTED_VERSION)
        {
            continue;
        }
        traffic.on_reply(VERSION_REFUSED, call, reply.code() == Some(UNSUPPORTED_VERSION), "the error -32022");
        on_status(traffic, VERSION_INVALID, call, 400, true);
        if let (Some(UNSUPPORTED_VERSION), Some(response)) = (reply.code(), traffic.response(call)) {
            traffic.on_reply(DEFINED_MEANINGS, call, true, "");
            let data = &response.value["error"]["data"];
            let listed = items(&data["supported"]).iter().any(|version| version == traffic.peer.revision.name());
            let expected = format!("`supported` with {}", traffic.peer.revision);
            traffic.on_value(VERSION_LISTED, response, data, listed, &expected);
        }
    }
}

/// `http.status.unknown-method`: An unknown method gets the status 404.
/// `stateless.initialize.names-versions`: A server with no handshake names its versions when it refuses `initialize`.
fn judge_methods(traffic: &ServerTraffic) {
    for (call, _) in traffic.flawed(Flaw::UnknownMethod) {
        on_status(traffic, UNKNOWN_METHOD_STATUS, call, 404, true);
    }
    for (call, reply) in traffic.flawed(Flaw::OtherRevision).filter(|(call, _)| call.method() == "initialize") {
        if !traffic.peer.has_handshake() {
            let names =
                matches!(reply, Reply::Error(error) if error.to_string().contains(traffic.peer.revision.name()));
            traffic.on_reply(INITIALIZE_NAMES_VERSIONS, call, names, "an error that names the supported versions");
        }
    }
}

fn on_status(traffic: &ServerTraffic, rule: Rule, call: &Call, wanted: u16, sure: bool) {
    if let Some(exchange) = traffic.exchange(call) {
        let finding = must_if_sure(exchange.status() == Some(wanted), sure);
        traffic.on_head(rule, exchange, finding, &format!("the status {wanted}"));
    }
}

/// Whether the server lists `version` as one that it supports, or has not said here.
fn may_list(traffic: &ServerTraffic, version: &Value) -> bool {
    let lists = || traffic.results_of("server/discover").map(|(.., result)| items(&result["supportedVersions"]));
    lists().next().is_none() || lists().any(|versions| versions.contains(version))
}

/// `stateless.result.type`: Every result has a `resultType` that the protocol, or a declared extension, defines.
/// `stateless.result.server-info`: Every result names the server in `_meta`.
fn judge_result(traffic: &ServerTraffic, call: &Call, response: &Received, result: &Value) {
    let kind = &result["resultType"];
    let extended =
        || traffic.peer.capabilities["extensions"].as_object().is_some_and(|extensions| !extensions.is_empty());
    let known = kind == "complete" || kind == "input_required";
    let finding = must_if_sure(known, !(kind.is_string() && extended()));
    traffic.note(RESULT_HAS_TYPE, finding, "\"complete\" or \"input_required\"", || {
        (brief(kind), traffic.events_around(response))
    });
    let server = &result["_meta"][META_SERVER];
    traffic.on_value(RESULT_SERVER_INFO, response, server, server["name"].is_string(), "the server's name and version");
    judge_caching(traffic, call, response, result);
}

/// `caching.ttl`: Discovery, lists and resource reads say how long they stay fresh, in a `ttlMs` of 0 or more.
/// `caching.scope`: Discovery, lists and resource reads have a `cacheScope` of "public" or "private".
/// `caching.scope-across-pages`: All pages of a list have the same `cacheScope`.
fn judge_caching(traffic: &ServerTraffic, call: &Call, response: &Received, result: &Value) {
    let cached = matches!(call.method(), "server/discover" | "resources/read")
        || LISTS.iter().any(|list| list.method == call.method());
    if !cached || !traffic.is_complete(result) {
        return;
    }
    let (ttl, scope) = (&result["ttlMs"], &result["cacheScope"]);
    let expected = "a whole number, 0 or more";
    traffic.on_value(CACHE_TTL, response, ttl, is_integer(ttl) && ttl.as_f64() >= Some(0.0), expected);
    let expected = "\"public\" or \"private\"";
    traffic.on_value(CACHE_SCOPE, response, scope, scope == "public" || scope == "private", expected);
    if let Some(page) = page_before(traffic, call) {
        let before = &page.value["result"]["cacheScope"];
        let expected = format!("{}, as on the page before", brief(before));
        traffic.on_value(CACHE_PAGES, response, scope, scope == before, &expected);
    }
}

/// `stateless.error.reserved-codes`: No error has a code from -32099 to -32020 that the specification does not define.
/// `stateless.error.retired-codes`: No error has the code -32002 or -32042, which earlier revisions used.
/// `stateless.error.missing-capability`: The error -32021 lists capabilities that the request really lacked.
/// `http.status.missing-capability`: The error -32021 comes with the status 400.
fn judge_error(traffic: &ServerTraffic, call: &Call) {
    let (Some(code), Some(response)) = (traffic.reply(call).code(), traffic.response(call)) else { return };
    // A message that cannot be read has no version, so a server with both eras may answer as either.
    if call.form != Form::Request {
        return;
    }
    let defined = [HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION].contains(&code);
    let expected = "a code outside the reserved range";
    let ok = defined || !(-32099..=-32020).contains(&code) || code == URL_ELICITATION_REQUIRED;
    traffic.on_reply(RESERVED_CODES, call, ok, expected);
    let expected = "a code that this revision has";
    traffic.on_reply(RETIRED_CODES, call, ![RESOURCE_NOT_FOUND, URL_ELICITATION_REQUIRED].contains(&code), expected);
    judge_meaning(traffic, call, code);
    if code != MISSING_CAPABILITY {
        return;
    }
    let required = &response.value["error"]["data"]["requiredCapabilities"];
    let lacking = required.is_object() && !includes(&call.meta()[META_CAPABILITIES], required);
    traffic.on_value(CAPABILITY_NAMED, response, required, lacking, "a capability that the request did not declare");
    if let Some(exchange) = traffic.exchange(call) {
        // Once a stream has begun, its status can no longer change.
        let finding = must_if_sure(exchange.status() == Some(400), exchange.events.len() <= 1);
        traffic.on_head(CAPABILITY_STATUS, exchange, finding, "the status 400");
    }
}

/// `stateless.error.defined-meanings`: The error -32020 is sent only about headers that are wrong, and -32022 only
/// about a version that is not supported.
/// The version and the headers of `call` are known, so we know whether an error about them is true.
fn judge_meaning(traffic: &ServerTraffic, call: &Call, code: i64) {
    use Flaw::*;
    let is_sound =
        matches!(traffic.flaws(call), [] | [Absent | Cursor | LogLevel | UnknownMethod | AlteredState | MovedState]);
    // An oddity has a rule of its own.
    if !traffic.oddities(call).is_empty() {
        return;
    }
    match code {
        HEADER_MISMATCH if traffic.flaws(call).iter().any(|flaw| flaw.is_in_headers()) => {
            traffic.on_reply(DEFINED_MEANINGS, call, true, "")
        }
        HEADER_MISMATCH if is_sound => {
            traffic.on_reply(DEFINED_MEANINGS, call, false, "another code, since no header differs from the body")
        }
        UNSUPPORTED_VERSION if is_sound || matches!(traffic.flaws(call), [Arguments | Params | Uri]) => {
            traffic.on_reply(DEFINED_MEANINGS, call, false, "another code, since the server supports this version")
        }
        _ => {}
    }
}

fn includes(declared: &Value, required: &Value) -> bool {
    let mut members = required.as_object().into_iter().flatten();
    members.all(|(key, inner)| declared.get(key).is_some_and(|declared| includes(declared, inner)))
}
