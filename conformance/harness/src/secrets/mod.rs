//! Keeps credentials out of all that we write, even when a peer echoes them.

pub(crate) mod credentials;
mod sources;

use std::collections::HashMap;
use std::sync::OnceLock;

use serde_json::Value;
pub(crate) use sources::basic_credentials;

use crate::Target;
use crate::target::quoted;

const MASK: &str = "[redacted]";

/// A text this short is found by chance, so hiding it would say more than showing it.
const SHORTEST: usize = 4;

/// Every start of a secret, as its place and a length, by its last bytes. A peer may send millions of ellipses.
type Starts = HashMap<[u8; SHORTEST], Vec<(usize, usize)>>;

#[derive(Default)]
pub(crate) struct Secrets {
    /// The texts that must not be shown, longest first.
    forms: Vec<String>,
    starts: OnceLock<Starts>,
}

impl Secrets {
    pub fn of(target: &Target) -> Self {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        Self::gather(target, std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value))))
    }

    fn gather(target: &Target, inherited: impl Iterator<Item = (String, String)>) -> Self {
        Self::spelled_out(sources::in_target(target, inherited))
    }

    /// Adds the forms that a secret takes inside JSON, inside JSON in a JSON string, in a URL and in a shell's quotes.
    fn spelled_out(found: Vec<String>) -> Self {
        let escaped = |text: &str| {
            let json = serde_json::Value::from(text).to_string();
            json[1..json.len() - 1].to_owned()
        };
        let ascii = |text: &str| -> String {
            let unit =
                |unit: u16| if unit < 128 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
            text.encode_utf16().map(unit).collect()
        };
        let mut forms = Vec::new();
        for secret in found.into_iter().filter(|secret| secret.len() >= SHORTEST) {
            let once = escaped(&secret);
            forms.extend([escaped(&once), ascii(&once), escaped(&ascii(&once)), once.replace('/', "\\/"), once]);
            forms.push(url::form_urlencoded::byte_serialize(secret.as_bytes()).collect());
            forms.extend(secret.lines().filter(|line| line.len() >= 16).map(str::to_owned));
            forms.extend([secret.replace('\'', r"'\''"), secret]);
        }
        forms.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        forms.dedup();
        Self { forms, starts: OnceLock::new() }
    }

    /// `text` without any secret, nor the start of one where an ellipsis shows that it was cut.
    pub fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.forms {
            if text.contains(secret) {
                text = text.replace(secret, MASK);
            }
        }
        let mut hidden = String::with_capacity(text.len());
        for piece in text.split_inclusive('…') {
            match piece.strip_suffix('…').and_then(|cut| self.before_start(cut)) {
                Some(before) => hidden.extend([before, MASK, "…"]),
                None => hidden.push_str(piece),
            }
        }
        hidden
    }

    /// The rest of `text`, if it ends in the start of a secret.
    fn before_start<'t>(&self, text: &'t str) -> Option<&'t str> {
        let last = text.as_bytes().last_chunk()?;
        let starts = self.starts.get_or_init(|| {
            let mut starts = Starts::new();
            for (place, form) in self.forms.iter().enumerate() {
                for length in (SHORTEST..form.len()).filter(|&length| form.is_char_boundary(length)) {
                    let last = form.as_bytes()[..length].last_chunk().copied().unwrap_or_default();
                    starts.entry(last).or_default().push((place, length));
                }
            }
            starts
        });
        let rests =
            starts.get(last)?.iter().filter_map(|&(place, length)| text.strip_suffix(&self.forms[place][..length]));
        rests.min_by_key(|rest| rest.len())
    }

    /// `words` as one would type them.
    pub fn command_line<'w>(&self, words: impl IntoIterator<Item = &'w str>) -> String {
        words.into_iter().map(|word| quoted(&self.hide(word))).collect::<Vec<_>>().join(" ")
    }

    /// `value` without any secret in a string or a key.
    pub fn hide_in(&self, value: &Value) -> Value {
        let text = value.to_string();
        match value {
            _ if !self.forms.iter().any(|secret| text.contains(secret)) => value.clone(),
            Value::String(text) => self.hide(text).into(),
            Value::Array(items) => items.iter().map(|item| self.hide_in(item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, inner)| (self.hide(key), self.hide_in(inner))).collect()
            }
            _ => value.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Program;

    fn secrets() -> Secrets {
        let command =
            ["server", "--api-key", "flag-value", "--token=joined-value", "postgres://u:db-word@db.invalid/x"];
        let target = Target {
            program: Some(Program {
                command: command.map(Into::into).into(),
                env: vec![("PIN_KEY".into(), "a\"é/9".into())],
                cwd: None,
            }),
            url: Some("http://me:url%20word@127.0.0.1:{port}/mcp?access=Query-4-value&v=2".into()),
            headers: vec![("Authorization".into(), "Bearer header-value".into())],
        };
        let inherited = [("ANY_NAME", "inherited-9-value"), ("MODE", "production"), ("LANG", "en_GB.UTF-8")];
        Secrets::gather(&target, inherited.into_iter().map(|(name, value)| (name.into(), value.into())))
    }

    #[test]
    fn hides_every_source_in_every_spelling() {
        let plain = [
            "flag-value",
            "joined-value",
            "db-word",
            "url word",
            "url%20word",
            "Query-4-value",
            "header-value",
            "inherited-9-value",
        ];
        for secret in plain.into_iter().chain(["a\"é/9", r#"a\"é/9"#, r#"a\\\"\\u00e9/9"#]) {
            assert_eq!(secrets().hide(&format!("<{secret}>")), "<[redacted]>");
        }
        assert_eq!(secrets().hide("cut at inherited-9…"), "cut at [redacted]…");
    }

    #[test]
    fn a_name_that_only_begins_like_a_plain_one_is_not_plain() {
        for name in ["GITHUB_PAT", "GITHUB_APP_PEM", "LANGFUSE_SK", "USER_PWD", "TERMINAL_CODE"] {
            let secrets = Secrets::gather(&Target::default(), [(name.into(), "opaque-7-value".into())].into_iter());
            assert_eq!(secrets.hide("opaque-7-value"), MASK, "{name}");
        }
    }

    #[test]
    fn a_token_inside_a_longer_word_is_hidden_by_itself() {
        for word in [
            "ANY_NAME=opaque-7-value",
            "--env=ANY_NAME=opaque-7-value",
            "Authorization: Bearer opaque-7-value",
            "--header=Authorization: Bearer opaque-7-value",
            "--database=postgres://u:opaque-7-value@db.invalid/x",
            r#"HEADERS={"Authorization": "Bearer opaque-7-value"}"#,
            "cd app && API_KEY=opaque-7-value server",
            "server --token 'opaque-7-value'",
            "server --header 'Authorization: Bearer opaque-7-value'",
        ] {
            let program = Program { command: vec!["run".into(), word.into()], ..Program::default() };
            let secrets = Secrets::gather(&Target { program: Some(program), ..Target::default() }, std::iter::empty());
            assert_eq!(secrets.hide("run server opaque-7-value"), "run server [redacted]", "{word}");
        }
    }

    #[test]
    fn a_name_shows_no_secret_that_is_quoted_or_stands_as_the_user() {
        let command = ["server", "--password", "it's-mine"].map(Into::into).into();
        let by_url = Target { url: Some("http://opaque-7-value:X@127.0.0.1/".into()), ..Target::default() };
        for (target, secret) in [(Program { command, ..Program::default() }.into(), "mine"), (by_url, "opaque")] {
            let name = Secrets::gather(&target, std::iter::empty()).hide(&target.name());
            assert!(name.contains(MASK) && !name.contains(secret), "{name}");
        }
    }

    #[test]
    fn leaves_ordinary_text() {
        let text = "production en_GB.UTF-8 server v=2 Bearer of …";
        assert_eq!(secrets().hide(text), text);
    }
}
