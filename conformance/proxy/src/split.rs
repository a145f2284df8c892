//! Finds the id of a message that a raw newline has split, so that whoever awaits it can be told.
//!
//! The message is not repaired: the stdio transport forbids it, and its lines may have others between them.

use std::time::Duration;

use mcpassay_peer::wire::MAX_MESSAGE;
use tokio::time::Instant;

use crate::outline::{self, Head, Nesting, TopLevel, begins_like_response, has_jsonrpc};
use crate::spelling::Spelling;

/// How long the rest of a message may take to follow its first line.
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// The lines so far of a JSON text that has not ended, if there is one.
#[derive(Default)]
pub struct SplitMessage {
    joined: Vec<u8>,
    nesting: Nesting,
    deadline: Option<Instant>,
    /// Its first line showed the id, so whoever awaits it has been told.
    is_reported: bool,
}

impl SplitMessage {
    /// When to [give up](Self::give_up) waiting for the rest.
    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Takes the next line, and gives the top level of each split message that ends with it.
    pub fn feed(&mut self, line: &[u8]) -> Vec<Vec<u8>> {
        let is_open = self.deadline.is_some();
        let is_start = !is_open || messages(line).any(|message| is_marked(message) && !line[0].is_ascii_whitespace());
        if !is_start {
            return self.append(line);
        }
        let nesting = Nesting::after(line);
        if nesting.is_closed() || !matches!(outline::trimmed(line).first(), Some(b'{' | b'[')) {
            return Vec::new();
        }
        let abandoned = self.give_up();
        let deadline = Some(Instant::now() + TIME_LIMIT);
        *self = Self { joined: line.into(), nesting, deadline, is_reported: has_id(line) };
        abandoned
    }

    /// Forgets the text, and gives the top level of what in it shows an id, or may have been any answer.
    pub fn give_up(&mut self) -> Vec<Vec<u8>> {
        self.take(|message| is_addressed(message) || begins_like_response(message))
    }

    fn append(&mut self, line: &[u8]) -> Vec<Vec<u8>> {
        if self.joined.len() + line.len() > MAX_MESSAGE {
            return self.give_up();
        }
        let newline: &[u8] = if self.nesting.is_in_string() { br"\n" } else { b" " };
        for &byte in newline.iter().chain(line) {
            self.nesting.step(byte);
            self.joined.push(byte);
            if self.nesting.is_closed() {
                return self.take(is_addressed);
            }
        }
        Vec::new()
    }

    fn take(&mut self, wanted: impl Fn(&[u8]) -> bool) -> Vec<Vec<u8>> {
        let Self { joined, is_reported, .. } = std::mem::take(self);
        messages(&joined).filter(|message| !is_reported && wanted(message)).map(TopLevel::of).collect()
    }
}

/// The text itself, or the items of a batch.
fn messages(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::once(text).chain(outline::parts(text, b'[').take(crate::rpc::MAX_IN_FLIGHT))
}

fn has_id(text: &[u8]) -> bool {
    matches!(Head::of(text, Spelling::Plain), Head::Request(id) | Head::Response(id) | Head::Bare(id) if !id.is_null())
}

/// Whether it is a message with an id. A log may have an `id` and a `result` too.
fn is_addressed(text: &[u8]) -> bool {
    has_jsonrpc(text) && has_id(text)
}

/// Whether a line is the start of a message, and not of a log.
fn is_marked(text: &[u8]) -> bool {
    has_jsonrpc(text) || begins_like_response(text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The heads of the split messages in `lines`, and then those of what is given up at the end.
    fn heads(lines: &str) -> [Vec<Head>; 2] {
        let mut split = SplitMessage::default();
        let ended = lines.lines().flat_map(|line| split.feed(line.as_bytes())).collect();
        [ended, split.give_up()].map(|all| all.iter().map(|text| Head::of(text, Spelling::Plain)).collect())
    }

    #[test]
    fn the_id_is_found_wherever_the_newline_falls() {
        let answer = r#"{"result":{"content":[{"text":"a } \" b"},{"id":1}]},"jsonrpc":"2.0","id":7}"#;
        let newlines = (1..answer.len() - 1).filter(|&at| {
            !["\"result\"", "\"jsonrpc\"", "\"id\":7"]
                .iter()
                .any(|name| answer.find(name).is_some_and(|start| at > start && at < start + name.len()))
                && !answer[..at].ends_with('\\')
        });
        for at in newlines {
            let lines = format!("{}\n{}", &answer[..at], &answer[at..]);
            assert_eq!(heads(&lines), [vec![Head::Response(json!(7))], vec![]], "{lines}");
        }
        let batch = json!([{"jsonrpc": "2.0", "id": 1, "result": {"a": [{"result": 2}]}}, {"jsonrpc": "2.0", "id": 2, "method": "ping"}]);
        assert_eq!(heads(&format!("{batch:#}")), [vec![Head::Response(json!(1)), Head::Request(json!(2))], vec![]]);
    }

    #[test]
    fn other_lines_hide_no_id() {
        let log = r#"{"level":30,"msg":"cut"#;
        let whole = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;
        let lines = [log, r#"{"result":{"a":"b"#, whole, r#"c"},"jsonrpc":"2.0","id":7}"#].join("\n");
        assert_eq!(heads(&lines), [vec![Head::Response(json!(7))], vec![]]);
    }

    #[test]
    fn only_what_may_be_an_answer_is_missed_if_it_never_ends() {
        for answer in [r#"{"jsonrpc":"2.0","result":{"a":"b"#, r#"{"result":{"a":"b"#] {
            assert_eq!(heads(answer), [vec![], vec![Head::Other]], "{answer}");
        }
        for harmless in [
            "[INFO starting",
            r#"{"level":30,"result":"cut"#,
            r#"{"level":30,"result":{"a":"cut"#,
            r#"{"result":"cut"#,
            "{\n  \"id\": 1,\n  \"result\": \"row\"\n}",
            "{\n  \"id\": 1,\n  \"result\": \"cut",
            "{\"id\":7,\"result\":[\n  {\"id\":8,\n  \"error\":1}\n]}",
            r#"{"level":50,"error":{"stack":"a"#,
            r#"{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"a"#,
            r#"{"jsonrpc":"2.0","id":7,"result":{"a":"b"#,
            "{\n  \"result\": 1\n}",
        ] {
            assert_eq!(heads(harmless), [vec![], vec![]], "{harmless}");
        }
    }
}
