//! Judges whether a server refuses an HTTP request whose headers are wrong.

use crate::catalogue::server::http::*;
use crate::monitors::server::prelude::*;

pub fn judge(traffic: &ServerTraffic) {
    if traffic.peer.loopback {
        traffic.claim("loopback");
    }
    judge_refusals(traffic);
    judge_mirrors(traffic);
}

/// `http.origin.validated`: A request whose `Origin` names a foreign site is refused.
/// `http.origin.status`: A foreign `Origin` is refused with the status 403.
/// `http.host.validated`: A local server refuses a foreign `Host`, which is what a DNS rebinding attack sends.
/// `http.content-type.checked`: A body that is not labelled as JSON is refused: any web page can post text/plain
/// without asking.
/// `http.version.invalid`: An invalid or unsupported `MCP-Protocol-Version` gets the status 400.
/// `http.origin.absent-accepted`: A request with no `Origin` is served, since only browsers send one.
fn judge_refusals(traffic: &ServerTraffic) {
    for exchange in traffic.exchanges() {
        let Some(status) = exchange.telling_status() else { continue };
        let flaws = match exchange.calls[..] {
            [call] => traffic.flaws(&traffic.calls()[call]).to_vec(),
            _ => of_exchange(traffic, exchange),
        };
        let refused = status >= 400;
        // An exception in the handler is no check of the header.
        let refusal = |sure| must_if_sure(refused && status < 500, sure && !refused);
        let on_head = |rule, finding, expected| traffic.on_head(rule, exchange, finding, expected);
        // Another verb may be refused whatever its headers, and a second stream for being one.
        let is_ever_served = || {
            let mut others = traffic.exchanges().iter().filter(|other| other.method == exchange.method);
            others.any(|it| it.status().is_some_and(|status| status < 300) && of_exchange(traffic, it).is_empty())
        };
        let telling = exchange.method == "POST"
            || !refused
            || traffic.peer.transport == Transport::Sse
            || (![405, 409].contains(&status) && is_ever_served());
        // 404 says that the session has ended, and it has not if a later request is served in it.
        let has_ended = || {
            let session = exchange.headers.get(SESSION_HEADER);
            let mut later = traffic.exchanges().iter().filter(|it| it.at > exchange.at && it.method == "POST");
            !later.any(|it| it.headers.get(SESSION_HEADER) == session && it.status().is_some_and(|it| it < 300))
        };
        match flaws[..] {
            [Flaw::Origin] | [Flaw::Origin, Flaw::Host] if telling => {
                // A public server may have chosen to allow every origin. A local one that does can be rebound.
                // `null` is the origin of a sandboxed page, and also of a local file.
                let sure = traffic.peer.loopback && exchange.headers.get("Origin") != Some("null");
                on_head(ORIGIN, refusal(sure), "the status 403");
                if refused && flaws.len() == 1 {
                    on_head(ORIGIN_STATUS, must(status == 403), "the status 403");
                }
            }
            [Flaw::Host] if telling && traffic.peer.loopback => on_head(HOST, refusal(true), "the status 403 or 421"),
            [Flaw::ContentType] => on_head(CONTENT_TYPE_CHECKED, refusal(true), "the status 415"),
            // The handshake itself needs no such header.
            [Flaw::VersionHeader]
                if telling
                    && !(status == 404 && has_ended())
                    && traffic.opening(exchange.client, exchange.at).is_some() =>
            {
                on_head(VERSION_INVALID, must(status == 400), "the status 400")
            }
            [] if status < 300 && exchange.headers.get("Origin").is_none() => traffic.held(ORIGIN_ABSENT),
            _ => {}
        }
    }
}

/// `http.mirror.absent-argument`: No `Mcp-Param-` header is demanded for an argument that is null.
fn judge_mirrors(traffic: &ServerTraffic) {
    let mirrored = [
        (Flaw::MirrorVersion, MIRROR_VERSION),
        (Flaw::MirrorMethod, MIRROR_METHOD),
        (Flaw::MirrorName, MIRROR_NAME),
        (Flaw::MirrorParameter, MIRROR_PARAMETER),
    ];
    for (flaw, rule) in mirrored {
        for (call, reply) in traffic.flawed(flaw) {
            judge_mirror(traffic, call, reply, flaw, rule);
        }
    }
    // A null may break the tool's schema, and be refused for that. It never needs a header.
    for (call, reply) in traffic.flawed(Flaw::Arguments).filter(|(_, reply)| reply.is_response()) {
        if crate::mirror::has_null(traffic.peer, &call.value) {
            let expected = "no error about headers, since a null argument has none";
            traffic.on_reply(MIRROR_NOT_EXPECTED, call, reply.code() != Some(HEADER_MISMATCH), expected);
        }
    }
}

/// `http.mirror.error`: A request whose headers and body disagree is refused with the status 400 and the error -32020.
/// `http.mirror.{version,method,name,parameter}`: A request is refused if that header differs from its body.
fn judge_mirror(traffic: &ServerTraffic, call: &Call, reply: Reply, flaw: Flaw, rule: Rule) {
    let header = traffic.exchange(call).and_then(|exchange| exchange.headers.get(VERSION_HEADER));
    // A server may read a request without the header as an older client's. It then cannot answer as a newer server.
    if flaw == Flaw::MirrorVersion && header.is_none() && traffic.peer.has_handshake() {
        let has_headerless = traffic.peer.spoken.iter().any(|revision| !revision.has(Feature::VersionHeader));
        if reply.result().is_some_and(|result| !has_headerless || result.get("resultType").is_some()) {
            let sure = !has_headerless || call.method() == "server/discover";
            traffic.note_reply(rule, call, must_if_sure(false, sure), "a refusal, or an answer under 2025-03-26");
        }
        return;
    }
    let expected = "the status 400 and the error -32020";
    // By its header the request is one of an older revision, which knows nothing of the version in the body.
    let older = |revision: &Revision| header == Some(revision.name()) && revision.has(Feature::Handshake);
    let sure = !traffic.peer.spoken.iter().any(older);
    traffic.note_reply(rule, call, must_if_sure(reply.is_refusal(), sure), expected);
    // A header that names an unsupported version is wrong in two ways, and either error fits.
    let unsupported = flaw == Flaw::MirrorVersion && header.is_some() && reply.code() == Some(UNSUPPORTED_VERSION);
    if reply.is_refusal() {
        let coded = reply.code() == Some(HEADER_MISMATCH) || unsupported;
        let finding = must_if_sure(coded && traffic.status(call) == Some(400), sure);
        traffic.note_reply(MIRROR_ERROR, call, finding, expected);
    }
}
