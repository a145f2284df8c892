//! Discovery, per-request metadata, error codes and caching hints, in the revisions without a handshake.

use crate::catalogue::server::http::{BAD_META_STATUS, CAPABILITY_STATUS, UNKNOWN_METHOD_STATUS, VERSION_INVALID};
use crate::catalogue::server::stateless::*;
use crate::conversation::is_integer;
use crate::monitors::meta_key::is_meta_key;
use crate::monitors::server::prelude::*;
use crate::monitors::server::utilities::pagination::page_before;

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

fn judge_discovery(traffic: &ServerTraffic) {
    for (call, reply) in traffic.asked("server/discover") {
        traffic.on_reply(DISCOVER_SERVED, call, reply.result().is_some(), "a result");
    }
    for (_, response, result) in traffic.results_of("server/discover") {
        let versions = &result["supportedVersions"];
        if versions.is_array() {
            let listed = items(versions).iter().any(|version| version == traffic.peer.revision.name());
            traffic.on_value(
                DISCOVER_VERSIONS,
                response,
                versions,
                listed,
                &format!("a list with {}", traffic.peer.revision),
            );
        }
        for id in result["capabilities"]["extensions"].as_object().into_iter().flat_map(|it| it.keys()) {
            traffic.claim("extensions");
            traffic.on_value(
                EXTENSION_IDS,
                response,
                &id.as_str().into(),
                id.contains('/') && is_meta_key(id),
                "an id such as com.example/name",
            );
        }
    }
}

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
            traffic.on_value(
                VERSION_LISTED,
                response,
                data,
                listed,
                &format!("`supported` with {}", traffic.peer.revision),
            );
        }
    }
}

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

fn judge_caching(traffic: &ServerTraffic, call: &Call, response: &Received, result: &Value) {
    let cached = matches!(call.method(), "server/discover" | "resources/read")
        || LISTS.iter().any(|list| list.method == call.method());
    if !cached || !traffic.is_complete(result) {
        return;
    }
    let (ttl, scope) = (&result["ttlMs"], &result["cacheScope"]);
    traffic.on_value(
        CACHE_TTL,
        response,
        ttl,
        is_integer(ttl) && ttl.as_f64() >= Some(0.0),
        "a whole number, 0 or more",
    );
    traffic.on_value(
        CACHE_SCOPE,
        response,
        scope,
        scope == "public" || scope == "private",
        "\"public\" or \"private\"",
    );
    if let Some(page) = page_before(traffic, call) {
        let before = &page.value["result"]["cacheScope"];
        traffic.on_value(
            CACHE_PAGES,
            response,
            scope,
            scope == before,
            &format!("{}, as on the page before", brief(before)),
        );
    }
}

fn judge_error(traffic: &ServerTraffic, call: &Call) {
    let (Some(code), Some(response)) = (traffic.reply(call).code(), traffic.response(call)) else {
        return;
    };
    // A message that cannot be read has no version, so a server with both eras may answer as either.
    if call.form != Form::Request {
        return;
    }
    let defined = [HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION].contains(&code);
    traffic.on_reply(
        RESERVED_CODES,
        call,
        defined || !(-32099..=-32020).contains(&code) || code == URL_ELICITATION_REQUIRED,
        "a code outside the reserved range",
    );
    traffic.on_reply(
        RETIRED_CODES,
        call,
        ![RESOURCE_NOT_FOUND, URL_ELICITATION_REQUIRED].contains(&code),
        "a code that this revision has",
    );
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
