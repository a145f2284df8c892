//! Generates messages that are wrong in their bytes, their envelope, their order or their parameters.

use super::prelude::*;

impl Generator<'_, '_, '_> {
    /// A request that names nothing, so that no damage to it can name something else.
    fn nameless(&mut self) -> Message {
        if self.choices.one_in(8) { self.listing() } else { self.probe() }
    }

    /// A few bytes that are neither a line's end nor anything that could repair JSON.
    fn junk(&mut self) -> Vec<u8> {
        let byte =
            |byte: u8| if b"\n\r\t :,\"{}[].+-".contains(&byte) || byte.is_ascii_alphanumeric() { b'x' } else { byte };
        (0..=self.choices.below(4)).map(|_| byte(self.choices.byte())).collect()
    }

    pub fn stray(&mut self) -> Message {
        let response = self.probe().remove(&["method"]).remove(&["params"]).set(&["id"], "never-asked");
        let cancelled = Message::notification("notifications/cancelled");
        let progress = Message::notification("notifications/progress");
        match self.choices.below(if self.peer.stateless() { 6 } else { 9 }) {
            0 => Message::notification("notifications/mcpassay/unknown"),
            1 => Message::notification(self.peer.health_method()),
            2 => cancelled,
            3 => cancelled.params(json!({"requestId": self.choices.pick([json!({"a": 1}), json!([]), json!(true)])})),
            4 => cancelled.params(json!({"requestId": self.choices.pick([json!("never-sent"), json!(999_999)])})),
            5 => progress.params(json!({"progressToken": "never-given"})),
            6 => progress.params(json!({"progressToken": "never-given", "progress": 1})),
            7 => response.set(&["result"], json!({})),
            _ => response.set(&["error"], json!({"code": -32000, "message": "Nothing was asked"})),
        }
    }
}

pub(super) fn bytes(generator: &mut Generator) -> Vec<Step> {
    let message = generator.nameless();
    vec![Probe(match generator.choices.below(8) {
        0 | 1 => message.edit(Edit::Truncate(1 + generator.choices.below(40))),
        2 => message.edit(Edit::Append(generator.junk().into())),
        3 | 4 => message.replace(generator.choices.pick([":", ",", "\"", "{", "}", "\"2.0\""]), generator.junk()),
        5 => message.raw(generator.junk()),
        6 => {
            message.raw(generator.choices.pick(["{", "[", "{\"a\":"]).repeat(generator.choices.pick([1, 3, 200, 5000])))
        }
        _ => {
            let bytes =
                generator.choices.pick([&[0xc3, 0x28][..], &[0xff], &[0xed, 0xa0, 0x80], &[0xc0, 0xaf], &[0x01]]);
            message.meta("com.example/text", "MARK").replace("MARK", bytes)
        }
    })]
}

pub(super) fn envelope(generator: &mut Generator) -> Vec<Step> {
    let (message, choices) = (generator.nameless(), &mut generator.choices);
    let not_text = choices.pick([json!(7), json!(true), json!([]), json!({"a": 1}), json!(2.0), Value::Null]);
    vec![Probe(match choices.below(9) {
        0 => message.remove(&["jsonrpc"]),
        1 => message.set(&["jsonrpc"], choices.pick(["1.0", "2", "2.1", ""])),
        2 => message.set(&["jsonrpc"], not_text),
        3 => message.remove(&["method"]),
        4 => message.set(&["method"], not_text),
        5 => message.set(&["id"], choices.pick([json!({"a": 1}), json!(true), json!(1.5), json!([1])])),
        6 => message.set(&["id"], Value::Null),
        7 => message.set(&["params"], choices.pick([json!("text"), json!([]), Value::Null, json!(7), json!(false)])),
        _ => message.raw(choices.pick(["42", "null", "\"ping\"", "{}", "[1]", "true", "[[]]"])),
    })]
}

pub(super) fn stray(generator: &mut Generator) -> Vec<Step> {
    vec![Probe(generator.stray())]
}

pub(super) fn batch(generator: &mut Generator) -> Vec<Step> {
    if generator.choices.one_in(4) {
        return vec![Probe(generator.probe().raw("[]"))];
    }
    let mut members = vec![generator.probe(); 1 + generator.choices.below(4)];
    if generator.peer.revision.has(Feature::Batches) && generator.choices.one_in(2) {
        let cancelled = Message::notification("notifications/cancelled").params(json!({"requestId": "never-sent"}));
        members.insert(generator.choices.below(members.len() + 1), cancelled);
    }
    vec![Batch(members)]
}

/// Without a handshake, a request whose version or capabilities are amiss.
pub(super) fn terms(generator: &mut Generator) -> Vec<Step> {
    if !generator.peer.stateless() {
        return Vec::new();
    }
    let message = generator.listing();
    vec![Probe(match generator.choices.below(3) {
        0 => message.remove(&["params", "_meta", META_CAPABILITIES]),
        1 if !generator.peer.has_handshake() => {
            crate::mcp::dialect::initialize(crate::mcp::dialect::handshake_revision().name(), &json!({}))
        }
        _ => message.meta(META_VERSION, generator.choices.pick(["2099-01-01", "1999-01-01"])),
    })]
}
