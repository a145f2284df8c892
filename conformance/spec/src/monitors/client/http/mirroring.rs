//! Judges the HTTP headers in which a client repeats the method, name and arguments of a request.

use super::headers::{judge_version, on_header};
use crate::catalogue::client::http::*;
use crate::echo::Slot;
use crate::monitors::client::prelude::*;
use crate::{PeerInfo, mirror, schema};

/// Only a list that never ends has more, and it repeats them.
const MAX_TOOLS: usize = 100;

/// `client.mirror.method`: Each request's method is repeated in `Mcp-Method`.
/// `client.mirror.name`: The name or URI that a request is about is repeated in `Mcp-Name`.
/// `client.mirror.parameter`: Each argument that the tool marks with `x-mcp-header` is repeated in its header.
pub fn judge(traffic: &ClientTraffic) {
    if !traffic.peer.stateless() {
        return;
    }
    // A client mirrors arguments by the tools that it was last shown.
    let mut shown = PeerInfo::new(Role::Server, traffic.peer.revision, traffic.peer.transport);
    let mut listing: Option<&Call> = None;
    for asked in &traffic.asked {
        let request = asked.request;
        let Some(post) = traffic.carrier(request) else { continue };
        judge_version(traffic, post, request.meta()[META_VERSION].as_str().unwrap_or(traffic.peer.revision.name()));
        let finding = must(post.headers.get(METHOD_HEADER) == Some(request.method()));
        on_header(traffic, MIRROR_METHOD, post, METHOD_HEADER, finding, request.method());
        if let Some(name) = mirror::name(&request.value) {
            judge_mirror(traffic, MIRROR_NAME, post, NAME_HEADER, name);
        }
        if let Some(listing) = listing.filter(|listing| listing.at < request.at) {
            for (header, text) in mirror::parameters(&shown, &request.value) {
                match text {
                    Some(text) => judge_mirror(traffic, MIRROR_PARAMETER, post, &header, &text),
                    None if post.headers.get(&header).is_some() => {
                        on_header(traffic, MIRROR_PARAMETER, post, &header, Finding::Broke, "(absent)");
                    }
                    None => {}
                }
            }
            judge_choice(traffic, &shown, listing, request);
        }
        if let Some(tools) = asked.result()["tools"].as_array().filter(|_| asked.method() == "tools/list") {
            if request.params()["cursor"].is_null() {
                shown.tools.clear();
            }
            shown.tools.extend(tools.iter().take(MAX_TOOLS.saturating_sub(shown.tools.len())).cloned());
            listing = asked.answer;
        }
    }
}

/// `client.mirror.encoding`: A mirrored value that is not plain ASCII is sent in the Base64 form.
/// For any other value, a header that does not decode to it breaks `rule`.
fn judge_mirror(traffic: &ClientTraffic, rule: Rule, post: &Exchange, header: &str, text: &str) {
    let (sent, encoded) = (post.headers.get(header), mirror::encode(text));
    let fits = sent.and_then(mirror::decode).is_some_and(|decoded| decoded == text);
    let rule = if sent.is_some() && encoded != text && !text.is_empty() { MIRROR_ENCODING } else { rule };
    on_header(traffic, rule, post, header, must(fits), &encoded);
}

/// `client.mirror.bad-tool`: A tool is left out of the list if an `x-mcp-header` has a bad or repeated name, type or
/// place.
/// Only a client that takes its tool from the list shows what it kept of the list.
fn judge_choice(traffic: &ClientTraffic, shown: &PeerInfo, listing: &Call, request: &Received) {
    let routine = &traffic.peer.routine;
    if request.method() != "tools/call" || shown.tools.first().and_then(broken_constraint).is_none() {
        return;
    }
    let (name, events) = (&request.params()["name"], [listing.at, request.at]);
    let chose = *name != routine.call["name"];
    let valid = shown.tools.iter().find(|tool| broken_constraint(tool).is_none()).map(|tool| &tool["name"]);
    match (shown.tool(name).filter(|_| chose).and_then(broken_constraint), valid) {
        (Some(why), _) => {
            let observed = format!("a call to {}, whose `x-mcp-header` {why}", brief(name));
            traffic.show(MIRROR_BAD_TOOL, Finding::Broke, "no call to that tool", &observed, &events);
        }
        (None, Some(valid)) if valid == name => traffic.show(MIRROR_BAD_TOOL, Finding::Held, "", "", &events),
        (None, Some(valid)) if routine.echoes.contains(&Slot::Tool.value(FIRST_TOOL)) => {
            let expected = format!("a call to {}, the first tool whose marks are valid", brief(valid));
            traffic.show(MIRROR_BAD_TOOL, Finding::Doubt, &expected, &format!("a call to {}", brief(name)), &events);
        }
        (None, _) => {}
    }
}

/// Why a client must leave `tool` out of its list.
fn broken_constraint(tool: &Value) -> Option<&'static str> {
    let (mut names, mut broken) = (std::collections::BTreeSet::new(), None);
    schema::each_subschema(&tool["inputSchema"], true, &mut |property, by_properties| {
        let Some(name) = property.get("x-mcp-header").map(|mark| mark.as_str().unwrap_or_default()) else { return };
        let is_primitive = !["number", "object", "array"].iter().any(|kind| property["type"] == *kind);
        let constraints = [
            (mirror::is_token(name), "is not an HTTP token"),
            (names.insert(name.to_lowercase()), "differs from another only in case, if at all"),
            (is_primitive, "marks something other than a string, an integer or a boolean"),
            (by_properties, "is not reached through `properties` alone"),
        ];
        broken = broken.or(constraints.into_iter().find(|(holds, _)| !holds).map(|(_, why)| why));
    });
    broken
}
