//! Keeps credentials out of all that we write, even when a peer echoes them.

use std::path::Path;

use base64::prelude::*;

use crate::Target;

const MASK: &str = "[redacted]";

/// Words that mark the name of a variable, flag or parameter as a secret's.
const SECRET_WORDS: [&str; 12] = [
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

/// The starts of the names of variables that describe the machine or the build, and are worth seeing.
const PLAIN_VARIABLES: [&str; 14] = [
    "PATH", "LANG", "LC_", "TERM", "SHELL", "USER", "LOGNAME", "HOSTNAME", "CARGO", "RUST", "NEXTEST", "GITHUB_",
    "RUNNER_", "XDG_",
];

/// A text this short is found by chance, so hiding it would say more than showing it.
const SHORTEST: usize = 4;

/// The texts that must not be shown, longest first.
pub(crate) struct Secrets(Vec<String>);

fn sounds_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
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
            let plain = PLAIN_VARIABLES.iter().any(|start| name.starts_with(start));
            let is_setting = matches!(value.as_str(), "true" | "false" | "none") || is_path(&value);
            if (sounds_secret(&name) && !is_setting) || (!plain && could_be_secret(&value)) {
                found.extend(in_url(&value));
                found.push(value);
            }
        }
        for (name, value) in target.headers.iter().filter(|(name, _)| !name.eq_ignore_ascii_case("origin")) {
            if sounds_secret(name) || could_be_secret(value) {
                // A server may echo the token without its scheme, or one cookie of several.
                let parts = value.split([' ', ';', '=']).skip(1).filter(|part| part.len() >= 6);
                found.extend(parts.chain([value.as_str()]).map(str::to_owned));
            }
        }
        found.extend(target.url.iter().flat_map(|url| in_url(&url.replace(crate::target::PORT, "1"))));
        let words = target.program.as_ref().map(|program| program.command.as_slice()).unwrap_or_default();
        for (index, word) in words.iter().enumerate() {
            let after_flag = index
                .checked_sub(1)
                .map(|flag| &words[flag])
                .filter(|flag| flag.starts_with('-') && !flag.contains('='));
            let named = word.split_once(['=', ':']).filter(|(name, _)| !name.contains([' ', '/']));
            let value =
                named.or(after_flag.map(|flag| (flag.as_str(), word.as_str()))).filter(|(name, _)| sounds_secret(name));
            let value = value.map(|(_, value)| value.trim()).filter(|value| !value.starts_with('-') && !is_path(value));
            found.extend(value.map(str::to_owned).into_iter().chain(in_url(word)));
        }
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
    fn leaves_ordinary_text() {
        let text = "production en_GB.UTF-8 server v=2 Bearer …";
        assert_eq!(secrets().hide(text), text);
    }
}
