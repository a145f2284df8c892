//! The escaped form. Every output here is written out, not computed.

use serde_json::{Value, json};

use crate::parts::*;
use crate::script::*;
use crate::topic::Class::*;
use crate::topic::Topic;

/// `text`, with `~` for U+FDD0.
fn marked(text: &str) -> Value {
    text.replace('~', "\u{fdd0}").into()
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

fn inside(depth: usize, value: Value) -> Value {
    (0..depth).fold(value, |inner, _| json!([inner]))
}

pub fn topic() -> Topic {
    let mut topic = Topic::new("exact");
    texts(&mut topic);
    on_the_wire(&mut topic);
    topic
}

fn texts(topic: &mut Topic) {
    let mut add = |name: &str, comment: &str, text: &str, escaped: Value, written: &str| {
        let expected = json!({"escaped": escaped, "text": written});
        topic.add((name, 105, WrongBytes, comment), "exact", json!({"text": text}), expected);
    };
    let canonical = "[0,-1,0.1,1e+21,9007199254740992]";
    let numbers = json!([0, -1, 0.1, 1e21, 9_007_199_254_740_992_u64]);
    add("canonical-numbers", "RFC 8785 spells them so.", canonical, numbers, canonical);
    for (name, number) in [
        ("64-bit", "9223372036854775807"),
        ("beyond-64-bit", "-123456789012345678901234567890"),
        ("long-decimal", "12345678901234567.89"),
        ("whole-fraction", "1.0"),
        ("exponent", "1E3"),
        ("minus-zero", "-0"),
        ("overflow", "1e999"),
        ("underflow", "1e-999"),
    ] {
        add(name, "Any other number is a literal.", number, marked(&format!("~={number}")), number);
    }
    for (name, text, escaped, written, comment) in [
        ("high-half", r#""hi \uD83D""#, "hi ~d83d", r#""hi \ud83d""#, "Half a pair."),
        ("reversed-pair", r#""\ude00\ud83d""#, "~de00~d83d", r#""\ude00\ud83d""#, "Two halves."),
        ("half-then-pair", r#""\ud83d\ud83d\ude00""#, "~d83d\u{1f600}", "\"\\ud83d\u{1f600}\"", "A pair stays whole."),
        ("escaped-backslash", r#""\\ud83d 1.0""#, r"\ud83d 1.0", r#""\\ud83d 1.0""#, "That is only text."),
        ("mark", "\"\u{fdd0}=1\\uFDD0\"", "~fdd0=1~fdd0", r#""\ufdd0=1\ufdd0""#, "A string cannot pose as a literal."),
    ] {
        add(name, comment, text, marked(escaped), written);
    }
    add("half-in-name", "Names too.", r#"{"\udc00":1}"#, json!({"\u{fdd0}dc00": 1}), r#"{"\udc00":1}"#);
    add("90-deep", "It stays as it is.", &nested(90), inside(89, json!([])), &nested(90));
    let deep = |inner: &str| format!("{}{inner}{}", "[".repeat(90), "]".repeat(90));
    let (spaced, compact) = ("{\"a b\" :\n[1.0]}", r#"{"a b":[1.0]}"#);
    add("91-deep", "It is folded.", &deep(spaced), inside(90, marked(&format!("~={compact}"))), &deep(compact));
    add("1000-deep", "The limit.", &nested(1000), inside(90, marked(&format!("~={}", nested(910)))), &nested(1000));
    for (name, text) in [
        ("1001-deep", &*nested(1001)),
        ("nan", "[NaN]"),
        ("number-as-name", "{1.0:1}"),
        ("duplicate", r#"{"\ud800":1,"\uD800":2}"#),
    ] {
        let about = (name, 105, ParserDifferential, "It has no escaped form.");
        topic.add(about, "exact", json!({"text": text}), json!({"refused": "malformed-json"}));
    }
}

fn on_the_wire(topic: &mut Topic) {
    let holding = |value: Value| progress(1).with("params value", value);
    topic.on_channel(HARDENED, ("carried", 105, Tampering, "The MAC covers every digit."), |s| {
        let message = holding(json!([marked("~=9007199254740993"), marked("a~d83d~fdd0"), inside(29, marked("~={}"))]));
        let wire = s.peer(message.clone());
        s.refuses(&wire.clone().with("params value 0", marked("~=9007199254740992")), "bad-mac");
        s.accepts(&wire, &message);
        s.sends(message);
    });
    for (name, value, comment) in [
        ("bare-mark", marked("a~"), "The mark begins an escape."),
        ("needless-escape", marked("~0041"), "A letter has one spelling."),
        ("upper-case-escape", marked("~D83D"), "Its digits are in lower case."),
        ("pair-in-halves", marked("~d83d~de00"), "A character has one spelling."),
        ("literal-within", marked("a~=1"), "A literal is a whole string."),
        ("literal-string", marked("~=\"a\""), "It is a number, an array or an object."),
        ("literal-and-more", marked("~=1,\"method\":\"a\""), "It is one value."),
        ("literal-line-break", inside(40, marked("~=[\n]")), "It would end a line."),
        ("literal-shallow", inside(29, marked("~={}")), "It could hide a member from a check."),
        ("literal-too-deep", inside(40, marked(&format!("~={}", nested(1001)))), "Nesting ends at 1,000."),
        ("literal-name", json!({"\u{fdd0}=1": 1}), "A name is a string."),
    ] {
        topic.on_channel(HARDENED, (name, 105, ParserDifferential, comment), |s| {
            let wire = s.peer(holding(value.clone()));
            s.refuses(&wire, "malformed-json");
            s.withholds(holding(value.clone()), "malformed-json");
        });
    }
    topic.on_channel(
        HARDENED,
        ("ids", 508, ResponseSwap, "7.0 is the id 7, and long integers differ by each digit."),
        |s| {
            let seq = s.sends(request(marked("~=7.0"), "ping"));
            let wire = s.peer_reply(result(7, json!({})), seq);
            s.accepts(&wire, &result(7, json!({})));
            let seq = s.sends(request(marked("~=9007199254740993"), "ping"));
            let wire = s.peer_reply(result(9_007_199_254_740_992_u64, json!({})), seq);
            s.refuses(&wire, "unexpected-response");
        },
    );
    topic.on_channel(HARDENED_CLIENT, ("error-code", 602, PrivilegeEscalation, "A literal hides no code."), |s| {
        let seq = s.sends(call(1));
        let wire = s.peer_reply(error(1, 0).with("error code", marked("~=-32042.0")), seq);
        s.refuses(&wire, "capability-denied");
    });
}
