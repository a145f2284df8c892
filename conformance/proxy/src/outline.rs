//! Finds the members and the id of a text that is not valid JSON, so that whoever awaits it can be told.

use serde_json::{Map, Value};

use crate::spelling::Spelling;

/// Room for the longest id, and for what stands beside it.
const MAX_TOP_LEVEL: usize = 64 << 10;

/// Where in a text a byte stands, whether or not the text is JSON.
#[derive(Default)]
pub struct Nesting {
    depth: usize,
    quoted: bool,
    escaped: bool,
}

impl Nesting {
    /// Where the end of `text` stands.
    pub fn after(text: &[u8]) -> Self {
        let mut nesting = Self::default();
        for &byte in text {
            nesting.step(byte);
        }
        nesting
    }

    pub fn is_closed(&self) -> bool {
        self.depth == 0
    }

    pub fn is_in_string(&self) -> bool {
        self.quoted
    }

    /// Takes the next byte, and says whether it is outside every string.
    pub fn step(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'"' => self.quoted = !self.quoted,
            _ if self.quoted => self.escaped = byte == b'\\',
            _ => {
                self.depth += usize::from(matches!(byte, b'[' | b'{'));
                self.depth = self.depth.saturating_sub(matches!(byte, b']' | b'}').into());
                return true;
            }
        }
        false
    }
}

/// A text of any length, without what is nested in its members.
#[derive(Default)]
pub struct TopLevel {
    nesting: Nesting,
    pub kept: Vec<u8>,
}

impl TopLevel {
    pub fn of(text: &[u8]) -> Vec<u8> {
        let mut top_level = Self::default();
        top_level.feed(text);
        top_level.kept
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let before = self.nesting.depth;
            self.nesting.step(byte);
            if before.min(self.nesting.depth) <= 1 && self.kept.len() < MAX_TOP_LEVEL {
                self.kept.push(byte);
            }
        }
    }
}

/// `text` from its first token on. It is not decoded, as it may be no UTF-8.
pub fn trimmed(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii_start()
}

/// The items of the array or object that `text` begins with `open`. A line of a log, which may quote one, has none.
pub fn parts(text: &[u8], open: u8) -> impl Iterator<Item = &[u8]> {
    let mut rest = trimmed(text).strip_prefix(&[open]);
    let mut nesting = Nesting { depth: 1, ..Nesting::default() };
    let parts = std::iter::from_fn(move || {
        let text = rest?;
        let end = text.iter().position(|&byte| nesting.step(byte) && nesting.depth == usize::from(byte == b','));
        rest = end.filter(|_| nesting.depth > 0).map(|end| &text[end + 1..]);
        Some(text[..end.unwrap_or(text.len())].trim_ascii())
    });
    parts.filter(|part| !part.is_empty())
}

/// The name and the text of each member of an object.
pub fn members(text: &[u8]) -> impl Iterator<Item = (String, &[u8])> {
    parts(text, b'{').filter_map(|member| {
        let mut nesting = Nesting::default();
        let colon = member.iter().position(|&byte| nesting.step(byte) && byte == b':')?;
        Some((serde_json::from_slice(&member[..colon]).ok()?, member[colon + 1..].trim_ascii()))
    })
}

pub fn member<'a>(text: &'a [u8], name: &str) -> Option<&'a [u8]> {
    members(text).find(|(own, _)| own == name).map(|(_, value)| value)
}

/// Whether an unfinished text has only the members of a response, and enough of them to tell it from a line of a log.
pub fn begins_like_response(text: &[u8]) -> bool {
    let has_object = |name| member(text, name).is_some_and(|value| value.starts_with(b"{"));
    members(text).all(|(name, _)| ["jsonrpc", "id", "result", "error"].contains(&name.as_str()))
        && (has_jsonrpc(text) || has_object("result") || (has_object("error") && member(text, "id").is_some()))
}

pub fn has_jsonrpc(text: &[u8]) -> bool {
    member(text, "jsonrpc").is_some()
}

/// What kind of message a text was meant to be, and for which request.
#[derive(Debug, PartialEq)]
pub enum Head {
    /// With its id, or null if that is of no use.
    Request(Value),
    Response(Value),
    Notification,
    /// It has an id, and nothing that says what it is.
    Bare(Value),
    Other,
}

impl Head {
    pub fn of(text: &[u8], spelling: Spelling) -> Self {
        let mut found = Map::new();
        for (name, value) in members(text) {
            match name.as_str() {
                "id" | "method" => found.insert(name, spelling.read(value).unwrap_or_default()),
                "result" | "error" | "jsonrpc" => found.insert(name, Value::Null),
                _ => None,
            };
        }
        let id = found.remove("id").map(|id| if id.is_string() || id.is_number() { id } else { Value::Null });
        let answers = (found.contains_key("result") || found.contains_key("error"))
            && (found.contains_key("jsonrpc") || Nesting::after(text).is_closed() || begins_like_response(text));
        match (found.get("method"), id) {
            (Some(Value::Null), Some(id)) | (None, Some(id)) if answers => Self::Response(id),
            (Some(_), Some(id)) => Self::Request(id),
            (Some(Value::String(_)), None) => Self::Notification,
            (None, Some(id)) if found.contains_key("jsonrpc") => Self::Bare(id),
            _ => Self::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_id_is_found_wherever_it_stands_and_never_in_a_log() {
        for (text, head) in [
            (&br#"{"result":{"id":1,"a":[NaN,"}\",\\"]},"\u0069d":7}"#[..], Head::Response(json!(7))),
            (b"\xef\xbb\xbf {\"id\":\"a\",\"method\":\"m\",\"params\":{\"a\":\"\xff", Head::Request(json!("a"))),
            (br#"{"method":"m","params":{"id":1,}}"#, Head::Notification),
            (br#"sending {"id":7,"result":{}}"#, Head::Other),
            (br#"{"level":30,"id":7}"#, Head::Other),
            (br#"{"level":30,"id":7,"result":{"a":"cut"#, Head::Other),
            (br#"{"id":7,"error":"cut"#, Head::Other),
            (br#"{"id":7,"error":{"message":"cut"#, Head::Response(json!(7))),
        ] {
            let mut top_level = TopLevel::default();
            text.chunks(3).for_each(|chunk| top_level.feed(chunk));
            assert_eq!(Head::of(text, Spelling::Plain), head);
            assert_eq!(Head::of(&top_level.kept, Spelling::Plain), head);
        }
    }
}
