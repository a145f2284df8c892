//! The headers in which a client repeats parts of a request.

use super::http::{judge_version, on_header};
use super::prelude::*;
use crate::catalogue::client::http::*;
use crate::{Profile, mirror};

pub(super) fn judge(trial: &Trial) {
    if !trial.profile.stateless() {
        return;
    }
    // A client mirrors arguments by the tools that it was last shown.
    let mut shown = Profile::new(Role::Server, trial.profile.revision, trial.profile.transport);
    let mut listing: Option<&Call> = None;
    for asked in &trial.asked {
        let request = asked.request;
        let Some(post) = trial.carrier(request) else { continue };
        judge_version(trial, post, request.meta()[META_VERSION].as_str().unwrap_or(trial.profile.revision.name()));
        let finding = must(post.headers.get(METHOD_HEADER) == Some(request.method()));
        on_header(trial, MIRROR_METHOD, post, METHOD_HEADER, finding, request.method());
        if let Some(name) = mirror::name(&request.value) {
            judge_mirror(trial, MIRROR_NAME, post, NAME_HEADER, name);
        }
        if let Some(listing) = listing.filter(|listing| listing.at < request.at) {
            for (header, text) in mirror::parameters(&shown, &request.value) {
                match text {
                    Some(text) => judge_mirror(trial, MIRROR_PARAMETER, post, &header, &text),
                    None if post.headers.get(&header).is_some() => {
                        on_header(trial, MIRROR_PARAMETER, post, &header, Finding::Broke, "(absent)");
                    }
                    None => {}
                }
            }
            judge_choice(trial, &shown, listing, request);
        }
        if let Some(tools) = asked.result()["tools"].as_array().filter(|_| asked.method() == "tools/list") {
            shown.tools.clone_from(tools);
            listing = asked.answer;
        }
    }
}

fn judge_mirror(trial: &Trial, rule: Rule, post: &Exchange, header: &str, text: &str) {
    let (sent, encoded) = (post.headers.get(header), mirror::encode(text));
    let fits = sent.and_then(mirror::decode).is_some_and(|decoded| decoded == text);
    let rule = if sent.is_some() && encoded != text && !text.is_empty() { MIRROR_ENCODING } else { rule };
    on_header(trial, rule, post, header, must(fits), &encoded);
}

/// Only a client that takes its tool from the list shows what it kept of the list.
fn judge_choice(trial: &Trial, shown: &Profile, listing: &Call, request: &Received) {
    let is_bad = |tool: &Value| {
        let properties = tool["inputSchema"]["properties"].as_object().into_iter().flat_map(|all| all.values());
        properties.filter_map(|property| property["x-mcp-header"].as_str()).any(|name| !mirror::is_token(name))
    };
    let name = &request.params()["name"];
    let chose = request.method() == "tools/call" && *name != trial.profile.routine.call["name"];
    if let Some(tool) = shown.tool(name).filter(|_| chose && shown.tools.first().is_some_and(is_bad)) {
        let observed = format!("a call to {}", brief(name));
        trial.show(MIRROR_BAD_TOOL, must(!is_bad(tool)), "no call to that tool", &observed, &[listing.at, request.at]);
    }
}
