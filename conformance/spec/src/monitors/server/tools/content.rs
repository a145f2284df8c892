//! Judges media, blobs, URIs and icons, wherever a server's result holds them.

use crate::catalogue::server::features::{BLOB_BASE64, PROMPT_RESOURCE, URI_SYNTAX};
use crate::catalogue::server::tools::{ICON_SCHEME, MEDIA_BASE64, MEDIA_TYPE};
use crate::mirror::is_token;
use crate::monitors::server::prelude::*;

/// `prompts.embedded-resource`: A resource in a prompt has a valid URI and a MIME type, which the schema lets it omit.
pub fn judge(traffic: &ServerTraffic) {
    for (call, response, result) in traffic.results() {
        let prompted = items(&result["messages"]).iter().map(|message| &message["content"]);
        for block in items(&result["content"]).iter().chain(prompted) {
            match block["type"].as_str() {
                Some("image" | "audio") => judge_media(traffic, response, block),
                Some("resource") => judge_resource(traffic, response, &block["resource"]),
                Some("resource_link") => judge_resource(traffic, response, block),
                _ => {}
            }
        }
        for message in items(&result["messages"]).iter().filter(|_| call.method() == "prompts/get") {
            if let Some(resource) = message["content"].get("resource").filter(|_| traffic.flaws(call).is_empty()) {
                let has = |member: &str, fits: fn(&str) -> bool| resource[member].as_str().is_some_and(fits);
                let whole = has("uri", is_uri) && has("mimeType", is_media_type);
                traffic.on_value(PROMPT_RESOURCE, response, resource, whole, "a URI and a MIME type");
            }
        }
        // A server that reads a made-up URI may well give it back.
        let own_uris = traffic.flaws(call).is_empty();
        for resource in items(&result["contents"]).iter().filter(|_| own_uris) {
            judge_resource(traffic, response, resource);
        }
        for list in LISTS.iter().filter(|list| list.method == call.method()) {
            for item in items(&result[list.member]) {
                traffic.at_place(list.place(item).unwrap_or_else(|| format!("method {}", list.method)), || {
                    judge_icons(traffic, response, item);
                    if list.member == "resources" {
                        judge_resource(traffic, response, item);
                    }
                });
            }
        }
        let servers = [&result["serverInfo"], &result["_meta"][META_SERVER]];
        for server in servers.into_iter().filter(|it| it.get("icons").is_some()) {
            traffic.at_place(crate::monitors::place::CONNECTION.into(), || judge_icons(traffic, response, server));
        }
    }
}

/// `content.icon.scheme`: An icon's address is https: or data:, since clients refuse the others.
fn judge_icons(traffic: &ServerTraffic, response: &Received, owner: &Value) {
    for source in items(&owner["icons"]).iter().map(|icon| &icon["src"]) {
        traffic.claim("icons");
        let scheme = source.as_str().and_then(|source| source.split_once(':')).map(|(scheme, _)| scheme.to_lowercase());
        let is_safe = matches!(scheme.as_deref(), Some("https" | "data"));
        traffic.on_value(ICON_SCHEME, response, source, is_safe, "an https: or data: address");
    }
}

/// `content.media.base64`: The `data` of an image or of audio is Base64.
/// `content.media.mime-type`: The `mimeType` of an image or of audio is a MIME type.
fn judge_media(traffic: &ServerTraffic, response: &Received, block: &Value) {
    judge_base64(traffic, MEDIA_BASE64, response, &block["data"]);
    if let Some(text) = block["mimeType"].as_str() {
        traffic.on_value(MEDIA_TYPE, response, &block["mimeType"], is_media_type(text), "a type and a subtype");
    }
}

fn is_media_type(text: &str) -> bool {
    let essence = text.split(';').next().unwrap_or_default().trim();
    essence.split_once('/').is_some_and(|(kind, subtype)| is_token(kind) && is_token(subtype))
}

/// `resources.blob.base64`: A resource's `blob` is Base64.
/// `resources.uri.syntax`: A resource's `uri` is a URI as RFC 3986 defines it.
fn judge_resource(traffic: &ServerTraffic, response: &Received, resource: &Value) {
    judge_base64(traffic, BLOB_BASE64, response, &resource["blob"]);
    if let Some(uri) = resource["uri"].as_str() {
        // Only a custom scheme must follow RFC 3986.
        let is_standard = ["file:", "https:", "http:", "git:"].iter().any(|scheme| uri.starts_with(scheme));
        // Letters beyond ASCII, and a bare bracket or bar, are so common that most parsers take them.
        let is_tolerated = || fluent_uri::Iri::parse(uri.replace(['[', ']', '|'], "").as_str()).is_ok();
        let finding = must_if_sure(is_uri(uri), !is_standard && !is_tolerated());
        traffic.note_content(URI_SYNTAX, finding, "a URI as RFC 3986 defines it", || {
            (brief(&resource["uri"]), traffic.events_around(response))
        });
    }
}

fn is_uri(text: &str) -> bool {
    fluent_uri::Uri::parse(text).is_ok()
}

/// `content.media.base64`, `resources.blob.base64`: The `data` of media and the `blob` of a resource are Base64.
/// The specification names no alphabet, so one that only some decoders take is a doubt.
fn judge_base64(traffic: &ServerTraffic, rule: Rule, response: &Received, data: &Value) {
    let Some(text) = data.as_str() else { return };
    let digits = text.trim_end().trim_end_matches('=');
    let made_of = |extra: &[u8]| digits.bytes().all(|byte| byte.is_ascii_alphanumeric() || extra.contains(&byte));
    let standard = made_of(b"+/") && digits.len() % 4 != 1;
    let finding = must_if_sure(standard, !made_of(b"+/\r\n") && !made_of(b"-_"));
    traffic.note_content(rule, finding, "Base64 in the standard alphabet", || {
        (brief(data), traffic.events_around(response))
    });
}
