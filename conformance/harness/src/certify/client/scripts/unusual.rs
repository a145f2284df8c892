//! Legal answers in unusual forms. Each is used from the opening on, since what a client does next shows best
//! whether it read that one.

use super::prelude::*;

const LARGE: usize = 2 << 20;
/// More than a pipe holds.
const MUCH_LOGGING: usize = 256 << 10;

pub(super) fn add(plan: &mut Plan) {
    let always = |name: &str, kind, acts: &[Act]| Script::new(name).always(ANY, [&[Note(kind)], acts].concat());
    let noted = |text: &str| noted("note", text);
    let edited = |name: &str, kind, edits: Vec<Edit>| always(name, kind, &[Answer(edits)]);

    plan.add(edited("split", Provocation::Split, vec![noted("𝄞 naïve"), Edit::Split]));
    let escaped = Edit::Replace("\"result\"".into(), br#""r\u0065sult""#.to_vec().into());
    plan.add(edited("spelling", Provocation::Spelling, vec![noted("a\u{2028}b\u{85}c"), Edit::Spaced, escaped]));
    let members = vec![noted("new"), set("result.unknownMember", json!({"is": [null]}))];
    let capability = [members.clone(), vec![set("result.capabilities.unknownCapability", json!({}))]].concat();
    let opening =
        Script::new("unknown-members").once(plan.opening, [Note(Provocation::UnknownMembers), Answer(capability)]);
    plan.add(opening.always(ANY, [Answer(members)]));
    let large = || [Note(Provocation::Large), Answer(vec![noted(&"x".repeat(LARGE))])];
    plan.add(Script::new("large").times(2, ANY, large()));
    plan.add(always("late", Provocation::Late, &[Pause(250), ANSWER]));
    let mut notices =
        vec![Note(Provocation::Notifications), Send(notification(&format!("notifications/{ABSENT}"), json!({})))];
    if !plan.profile.stateless() {
        let cancelled = notification("notifications/cancelled", json!({"requestId": ABSENT}));
        notices.extend([Send(log()), Send(cancelled)]);
    }
    plan.add(Script::new("notifications").once(plan.work, notices.into_iter().chain([Pause(100), ANSWER])));
    if plan.profile.stateless() {
        plan.add(edited("no-result-type", Provocation::NoResultType, vec![remove("result.resultType")]));
    }
    if plan.on(Transport::Stdio) {
        plan.add(Script::new("stderr").once(ANY, [Note(Provocation::Stderr), Stderr(MUCH_LOGGING), ANSWER]));
    }
    if !plan.profile.transport.is_http() {
        return;
    }
    let streamed = |name: &str, kind, style| always(name, kind, &[Stream, ANSWER]).styled(style);
    plan.add(streamed("stream.crlf", Provocation::LineEnds, Style::CrLf));
    plan.add(streamed("stream.cr", Provocation::LineEnds, Style::Cr));
    plan.add(streamed("stream.fields", Provocation::StreamFields, Style::OddFields));
    if !plan.on(Transport::Http) {
        return;
    }
    plan.add(streamed("stream", Provocation::Stream, Style::Plain));
    plan.add(streamed("stream.mark", Provocation::StreamMark, Style::ByteOrderMark));
    plan.add(always("stream.split", Provocation::Split, &[Stream, Answer(vec![noted("𝄞 naïve"), Edit::Split])]));
    plan.add(Script::new("stream.large").times(2, ANY, [Stream].into_iter().chain(large())));
    let first_plain = Script::new("media-type").once(ANY, [Note(Provocation::MediaType), ANSWER]);
    plan.add(first_plain.always(ANY, [Stream, ANSWER]).styled(Style::OddMediaType));
    plan.add(edited("header-case", Provocation::HeaderCase, Vec::new()).styled(Style::TitleCaseHeaders));
    if !plan.profile.stateless() {
        let primed =
            [Note(Provocation::EmptyEvent), Label { id: "0".into(), retry_ms: None }, Raw(Default::default()), ANSWER];
        plan.add(Script::new("stream.empty-event").once(ANY, primed));
    }
}
