//! Generates requests that are legal but unusual, and must be served.

use super::prelude::*;

const TEXTS: [&str; 5] = ["plain", "naïve 世界", "😀", "\u{2028} \u{2029} \u{85} \u{feff}", "\"\\/\u{0}\n"];
/// One in so many is large, which costs as much as hundreds of others.
const LARGE_ONE_IN: usize = 24;

impl Generator<'_, '_, '_> {
    pub fn unusual_id(&mut self) -> Id {
        match self.choices.below(8) {
            0 | 1 => Id::After(self.choices.pick(["a", "two words \"quoted\" \\ /", "é世😀", "null-"]).into()),
            2 => Id::After(self.choices.pick(["00", "9000000"]).into()),
            3 => Id::Above(-10_000_000),
            4 => Id::Above(self.choices.pick([1 << 31, 1 << 32, (1 << 53) - 10_000_001])),
            5 => Id::Above((1 << 53) + 1),
            6 => Id::Once(self.choices.pick([json!(0), json!(""), json!("__proto__"), json!("constructor")])),
            _ => Id::After("x".repeat(300)),
        }
    }

    /// Any small JSON value. Its strings name nothing.
    pub fn any_value(&mut self, depth: usize) -> Value {
        match self.choices.below(if depth == 0 { 4 } else { 6 }) {
            0 => Value::Null,
            1 => self.choices.one_in(2).into(),
            2 => self.choices.pick([json!(0), json!(-1), json!(0.5), json!(1e100), json!(u32::MAX)]),
            3 => self.choices.pick(["", "mcpassay.invalid"]).into(),
            4 => (0..self.choices.below(3)).map(|_| self.any_value(depth - 1)).collect(),
            _ => json!({self.choices.pick(["a", "", "id", "method"]): self.any_value(depth - 1)}),
        }
    }

    fn oddity(&mut self, message: Message) -> Message {
        let is_probe = message.method == self.peer.health_method();
        match self.choices.below(12) {
            0..4 => message.id(self.unusual_id()),
            4 => message.edit(Edit::Spaced),
            5 => {
                let key = self.choices.pick(["method", "jsonrpc", "id"]);
                message.replace(&format!("\"{key}\""), format!("\"\\u{:04x}{}\"", key.as_bytes()[0], &key[1..]))
            }
            6 if self.choices.one_in(LARGE_ONE_IN) => message.meta("com.example/text", "x".repeat(120_000)),
            6 | 7 => message.meta("com.example/text", self.choices.pick(TEXTS)),
            8 => message.meta("com.example/trace", self.any_value(3)),
            9 if is_probe => message.set(&["params", "future"], self.any_value(2)),
            10 if self.over(Transport::Stdio) => message.edit(Edit::Append(b"\r".to_vec().into())),
            _ if self.peer.stateless() => message.remove(&["params", "_meta", META_CLIENT]),
            _ if message.params.is_none() => message.params(json!({})),
            _ => message,
        }
    }
}

pub(super) fn request(generator: &mut Generator) -> Vec<Step> {
    let probe = generator.probe();
    if generator.peer.stateless() && generator.choices.one_in(16) {
        let again = Ask(probe.clone().id(Id::Of("first".into())));
        return vec![send("first", probe), wait("first"), Healthy, again];
    }
    let mut message = generator.oddity(probe);
    if generator.choices.one_in(8) {
        message = generator.oddity(message);
    }
    vec![Probe(message)]
}

/// A request that is written in pieces, with pauses between them.
pub(super) fn split(generator: &mut Generator) -> Vec<Step> {
    let probe = generator.probe();
    if generator.choices.one_in(2) {
        return vec![Probe(probe.edit(Edit::Split))];
    }
    // The text alone comes first, so that a refusal of it is not blamed on the cut.
    let [plain, wide] = ["plain", "世界"].map(|text| probe.clone().meta("com.example/text", text));
    vec![Probe(plain), Probe(wide.clone()), Probe(wide.edit(Edit::Split))]
}
