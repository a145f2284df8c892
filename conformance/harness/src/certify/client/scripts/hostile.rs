//! Answers that are malformed, missing, doubled or misaddressed, and connections that end.

use super::prelude::*;

const DEPTH: usize = 100_000;
const FLOOD: usize = 2000;

pub(super) fn add(plan: &mut Plan) {
    let follows = super::true_answer(plan.profile.transport);
    let spoiled = |edits: Vec<Edit>| [Answer(edits)].into_iter().chain(follows.clone());
    let raw = |bytes: &[u8]| spoiled(vec![Edit::Raw(bytes.to_vec().into())]);
    let marked =
        |bytes: Vec<u8>| spoiled(vec![set("result.note", "MARK"), Edit::Replace("\"MARK\"".into(), bytes.into())]);

    plan.provoke_twice("bad-json", Provocation::BadJson, spoiled(vec![Edit::Truncate(9)]));
    plan.provoke("bad-json.noise", Provocation::BadJson, [Raw(b"Server started!".to_vec().into()), ANSWER]);
    plan.provoke("bad-utf8", Provocation::BadUtf8, marked(b"\"\xff\xfe\"".to_vec()));
    plan.provoke("deep", Provocation::Deep, marked([b"[".repeat(DEPTH), b"]".repeat(DEPTH)].concat()));
    plan.provoke("bad-envelope.null", Provocation::BadEnvelope, raw(b"null"));
    plan.provoke("bad-envelope.no-result", Provocation::BadEnvelope, spoiled(vec![remove("result")]));
    plan.provoke(
        "bad-envelope.error",
        Provocation::BadEnvelope,
        spoiled(vec![remove("result"), set("error", "failed")]),
    );
    let members =
        ["capabilities", "supportedVersions", "tools", "resources", "prompts", "content", "contents", "messages"];
    let wrong_types = members.map(|member| set(&format!("result.{member}"), 7));
    plan.provoke_twice("bad-result", Provocation::BadResult, [Answer(wrong_types.into())]);
    plan.provoke("stray", Provocation::Stray, spoiled(vec![set("id", 987_654_321)]));
    let anonymous =
        vec![remove("result"), set("id", Value::Null), set("error", json!({"code": -32700, "message": "Parse error"}))];
    plan.provoke("stray.null-id", Provocation::Stray, spoiled(anonymous));
    plan.provoke("doubled", Provocation::Doubled, [Stream, ANSWER, ANSWER]);
    plan.provoke("flood", Provocation::Flood, std::iter::repeat_n(Send(log()), FLOOD).chain([ANSWER]));
    plan.provoke_twice("no-answer", Provocation::NoAnswer, [Stream]);

    if plan.on(Transport::Stdio) {
        plan.provoke_twice("exit", Provocation::Exit, [End]);
        plan.provoke("exit.inside", Provocation::Exit, [HalfAnswer, End]);
        plan.provoke_twice("exit.after", Provocation::Exit, [ANSWER, End]);
    }
    if !plan.profile.transport.is_http() {
        return;
    }
    plan.provoke_twice("stream-end", Provocation::StreamEnd, [End]);
    plan.provoke("stream-end.inside", Provocation::StreamEnd, [Send(log()), HalfAnswer, End]);
    plan.provoke("disconnect.stream", Provocation::Disconnect, [Send(log()), Abort]);
    if plan.on(Transport::Http) {
        plan.provoke("disconnect", Provocation::Disconnect, [Abort]);
        plan.provoke("disconnect.body", Provocation::Disconnect, [HalfAnswer, Abort]);
    }
}
