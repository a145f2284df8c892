//! Keeps credentials out of all that we write, even when a peer echoes them.

use std::path::Path;

use base64::prelude::*;
use serde_json::Value;

use crate::Target;

const MASK: &str = "[redacted]";

/// Words that mark the name of a variable, flag or parameter as a secret's.
const SECRET_WORDS: [&str; 13] = [
    "pwd",
    "key",
    "token",
    "secret",
    "pass",
    "credential",
    "auth",
    "cookie",
    "session",
    "private",
    "dsn",
    "signature",
    "bearer",
];

/// The variables that describe the machine or the build, and are worth seeing. A final `*` stands for any ending.
const PLAIN_VARIABLES: &str = "PATH LANG LANGUAGE LC_* TERM TERM_* SHELL USER USERNAME LOGNAME HOSTNAME XDG_* \
    CARGO CARGO_* RUST_* RUSTC* RUSTUP_* RUSTFLAGS RUSTDOC* NEXTEST* RUNNER_* GITHUB_ACTION* GITHUB_ACTOR \
    GITHUB_EVENT_NAME GITHUB_JOB GITHUB_REF* GITHUB_REPOSITORY* GITHUB_RUN_* GITHUB_SHA GITHUB_WORKFLOW*";

/// A text this short is found by chance, so hiding it would say more than showing it.
const SHORTEST: usize = 4;

/// The texts that must not be shown, longest first.
#[derive(Default)]
pub(crate) struct Secrets(Vec<String>);

fn sounds_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word)) || name.split(['_', '-']).any(|word| word == "pat")
}

fn is_plain(name: &str) -> bool {
    let fits = |plain: &str| plain.strip_suffix('*').map_or(plain == name, |start| name.starts_with(start));
    PLAIN_VARIABLES.split_whitespace().any(fits)
}

/// What must be hidden of a variable.
fn in_variable(name: &str, value: &str) -> Vec<String> {
    let is_setting = matches!(value, "true" | "false" | "none") || is_path(value);
    let whole = (sounds_secret(name) && !is_setting) || (!is_plain(name) && could_be_secret(value));
    in_url(value).into_iter().chain(whole.then(|| with_parts(value)).into_iter().flatten()).collect()
}

/// A secret, and the tokens in it: a server may echo one without its scheme, or one member of a list or of JSON.
fn with_parts(value: &str) -> Vec<String> {
    let parts = value.split([' ', ';', ',', '=', '"', '\'']).filter(|part| *part != value);
    let opaque =
        |part: &&str| could_be_secret(part) && (part.len() >= 20 || part.contains(|c: char| c.is_ascii_digit()));
    parts.filter(opaque).chain([value]).map(str::to_owned).collect()
}

/// The credentials in a command: after a flag, in a header or an assignment, or in a URL.
fn in_command(words: &[&str]) -> Vec<String> {
    let mut found = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let flag = words[..index].last().filter(|flag| flag.starts_with('-') && !flag.contains('='));
        let named = |word| str::split_once(word, ['=', ':']).filter(|(name, _)| !name.contains([' ', '/']));
        // A flag's value may have a name of its own, as in `--header=Authorization: ...`.
        let inner = named(word).filter(|(name, _)| name.starts_with('-')).and_then(|(_, value)| named(value));
        for (name, value) in [named(word), inner, flag.map(|flag| (*flag, *word))].into_iter().flatten() {
            let value = value.trim();
            let is_variable =
                !name.is_empty() && name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
            if is_variable {
                found.extend(in_variable(name, value));
            } else if sounds_secret(name) && !value.starts_with('-') && !is_path(value) {
                found.extend(with_parts(value));
            }
            found.extend(in_url(value));
        }
        found.extend(in_url(word));
        // A word may be a shell's whole command.
        if word.contains(char::is_whitespace) {
            let inside = word.split(|c: char| c.is_whitespace() || "'\";".contains(c)).filter(|part| !part.is_empty());
            found.extend(in_command(&inside.collect::<Vec<_>>()));
            let quoted = word.split(['\'', '"']).skip(1).step_by(2);
            found.extend(quoted.flat_map(|part| in_command(&[part])));
        }
    }
    found
}

fn is_path(value: &str) -> bool {
    value.contains('/')
        && value.split(':').any(|path| path.len() > 1 && !path.starts_with("//") && Path::new(path).exists())
}

/// Whether a value under an innocent name could be a credential all the same.
fn could_be_secret(value: &str) -> bool {
    let is_word = value.len() < 16 && value.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_revision = value.parse::<mcpassay_spec::Revision>().is_ok();
    value.len() >= 8 && !is_word && !is_revision && !is_path(value) && value.parse::<std::net::IpAddr>().is_err()
}

impl Secrets {
    pub fn of(target: &Target) -> Self {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        Self::gather(target, std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value))))
    }

    fn gather(target: &Target, inherited: impl Iterator<Item = (String, String)>) -> Self {
        let mut found = Vec::new();
        let configured = target.program.iter().flat_map(|program| program.env.clone());
        for (name, value) in inherited.chain(configured) {
            found.extend(in_variable(&name, &value));
        }
        for (name, value) in target.headers.iter().filter(|(name, _)| !name.eq_ignore_ascii_case("origin")) {
            if sounds_secret(name) || could_be_secret(value) {
                // A server may echo the token without its scheme, or one cookie of several.
                let parts = value.split([' ', ';', '=']).skip(1).filter(|part| part.len() >= 6);
                found.extend(parts.chain([value.as_str()]).map(str::to_owned));
            }
        }
        found.extend(target.url.iter().flat_map(|url| in_url(&url.replace(crate::target::PORT, "1"))));
        let words = target.program.iter().flat_map(|program| &program.command);
        found.extend(in_command(&words.map(String::as_str).collect::<Vec<_>>()));
        Self::spelled_out(found)
    }

    /// Adds the forms that a secret takes inside JSON, inside JSON in a JSON string, and in a URL.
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
            forms.push(secret);
        }
        forms.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        forms.dedup();
        Self(forms)
    }

    /// `value` without any secret in a string or a key.
    pub fn hide_in(&self, value: &Value) -> Value {
        let text = value.to_string();
        match value {
            _ if !self.0.iter().any(|secret| text.contains(secret)) => value.clone(),
            Value::String(text) => self.hide(text).into(),
            Value::Array(items) => items.iter().map(|item| self.hide_in(item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, inner)| (self.hide(key), self.hide_in(inner))).collect()
            }
            _ => value.clone(),
        }
    }

    /// `text` without any secret, nor the start of one where an ellipsis shows that it was cut.
    pub fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.0 {
            text = text.replace(secret, MASK);
        }
        let mut pieces: Vec<String> = text.split('…').map(str::to_owned).collect();
        let cut = pieces.len() - 1;
        for piece in &mut pieces[..cut] {
            let starts =
                self.0.iter().flat_map(|secret| (SHORTEST..secret.len()).filter_map(|length| secret.get(..length)));
            if let Some(start) = starts.filter(|start| piece.ends_with(start)).max_by_key(|start| start.len()) {
                piece.replace_range(piece.len() - start.len().., MASK);
            }
        }
        pieces.join("…")
    }
}

/// The credentials that a URL carries: its user, password and query values, and long opaque parts of its path.
fn in_url(text: &str) -> Vec<String> {
    let Some(url) = url::Url::parse(text).ok().filter(url::Url::has_host) else { return Vec::new() };
    let mut found: Vec<String> = Vec::new();
    if let Some(credentials) = basic_credentials(&url) {
        let secret = url.password().unwrap_or(url.username());
        found.extend([secret.to_owned(), percent_decoded(secret), credentials]);
    }
    for (name, raw) in
        url.query().into_iter().flat_map(|query| query.split('&')).filter_map(|pair| pair.split_once('='))
    {
        if sounds_secret(name) || could_be_secret(raw) {
            found.extend([raw.to_owned(), percent_decoded(raw)]);
        }
    }
    let opaque = |part: &&str| part.len() >= 20 && part.contains(|c: char| c.is_ascii_digit());
    found.extend(url.path_segments().into_iter().flatten().filter(opaque).map(str::to_owned));
    found
}

fn percent_decoded(text: &str) -> String {
    let pair = format!("x={}", text.replace('+', "%2B").replace('&', "%26"));
    url::form_urlencoded::parse(pair.as_bytes()).map(|(_, value)| value).collect()
}

/// The user and password of `url`, as HTTP's Basic scheme sends them.
pub(crate) fn basic_credentials(url: &url::Url) -> Option<String> {
    let (user, password) = (url.username(), url.password().unwrap_or_default());
    let pair = format!("{}:{}", percent_decoded(user), percent_decoded(password));
    (pair != ":").then(|| BASE64_STANDARD.encode(pair))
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
    fn leaves_ordinary_text() {
        let text = "production en_GB.UTF-8 server v=2 Bearer of …";
        assert_eq!(secrets().hide(text), text);
    }
}
