//! What a server makes of a request's headers.

use super::flaws::of_exchange;
use super::prelude::*;
use crate::catalogue::server::http::*;

pub(super) fn judge(trial: &Trial) {
    if trial.profile.loopback {
        trial.claim("loopback");
    }
    for exchange in &trial.talk.exchanges {
        let Some(status) = exchange.telling_status() else { continue };
        let flaws = match exchange.calls[..] {
            [call] => trial.flaws(&trial.calls()[call]).to_vec(),
            _ => of_exchange(trial, exchange),
        };
        let refused = status >= 400;
        // An exception in the handler is no check of the header.
        let refusal = |sure| must_if_sure(refused && status < 500, sure && !refused);
        let on_head = |rule, finding, expected| trial.on_head(rule, exchange, finding, expected);
        // A GET may be refused whatever its headers.
        let telling = exchange.method == "POST" || !refused || trial.profile.transport == Transport::Sse;
        match flaws[..] {
            [Flaw::Origin] if telling => {
                // A public server may have chosen to allow every origin. A local one that does can be rebound.
                on_head(ORIGIN, refusal(trial.profile.loopback), "the status 403");
                if refused {
                    on_head(ORIGIN_STATUS, must(status == 403), "the status 403");
                }
            }
            [Flaw::Host] if telling && trial.profile.loopback => on_head(HOST, refusal(true), "the status 403 or 421"),
            [Flaw::ContentType] => on_head(CONTENT_TYPE_CHECKED, refusal(true), "the status 415"),
            [Flaw::VersionHeader] if exchange.method == "POST" && status != 404 => {
                on_head(VERSION_INVALID, must(status == 400), "the status 400")
            }
            [] if status < 300 && exchange.headers.get("Origin").is_none() => trial.held(ORIGIN_ABSENT),
            _ => {}
        }
    }
    let mirrored = [
        (Flaw::MirrorVersion, MIRROR_VERSION),
        (Flaw::MirrorMethod, MIRROR_METHOD),
        (Flaw::MirrorName, MIRROR_NAME),
        (Flaw::MirrorParameter, MIRROR_PARAMETER),
    ];
    for (flaw, rule) in mirrored {
        for (call, reply) in trial.flawed(flaw) {
            judge_mirror(trial, call, reply, flaw, rule);
        }
    }
}

fn judge_mirror(trial: &Trial, call: &Call, reply: Reply, flaw: Flaw, rule: Rule) {
    let header = trial.exchange(call).and_then(|exchange| exchange.headers.get(VERSION_HEADER));
    // A server with both eras may read a request without the header as an older client's.
    if flaw == Flaw::MirrorVersion && header.is_none() && trial.profile.has_handshake() {
        return;
    }
    let expected = "the status 400 and the error -32020";
    // By its header the request is one of an older revision, which knows nothing of the version in the body.
    let older = |revision: &Revision| header == Some(revision.name()) && revision.has(Feature::Handshake);
    let sure = !trial.profile.spoken.iter().any(older);
    trial.weigh_reply(rule, call, must_if_sure(reply.is_refusal(), sure), expected);
    // A header that names an unsupported version is wrong in two ways, and either error fits.
    let unsupported = flaw == Flaw::MirrorVersion && header.is_some() && reply.code() == Some(UNSUPPORTED_VERSION);
    if reply.is_refusal() {
        let coded = reply.code() == Some(HEADER_MISMATCH) || unsupported;
        trial.weigh_reply(MIRROR_ERROR, call, must_if_sure(coded && trial.status(call) == Some(400), sure), expected);
    }
}
