//! Where credentials hide: variables, headers, URLs and commands.

use std::path::Path;

use base64::prelude::*;

use crate::Target;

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

/// All that could be a credential of `target`, or in the variables that it `inherited`.
pub(super) fn in_target(target: &Target, inherited: impl Iterator<Item = (String, String)>) -> Vec<String> {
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
    found
}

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
pub(super) fn could_be_secret(value: &str) -> bool {
    let is_word = value.len() < 16 && value.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_revision = value.parse::<mcpassay_spec::Revision>().is_ok();
    value.len() >= 8 && !is_word && !is_revision && !is_path(value) && value.parse::<std::net::IpAddr>().is_err()
}

/// The credentials that a URL carries: its user, password and query values, and long opaque parts of its path.
fn in_url(text: &str) -> Vec<String> {
    let Some(url) = url::Url::parse(text).ok().filter(url::Url::has_host) else { return Vec::new() };
    let mut found: Vec<String> = Vec::new();
    if let Some(credentials) = basic_credentials(&url) {
        let secret = url.password().unwrap_or(url.username());
        found.extend([secret.to_owned(), percent_decoded(secret), credentials]);
        // A token often stands as the user, before a password that means nothing.
        if could_be_secret(url.username()) {
            found.extend([url.username().to_owned(), percent_decoded(url.username())]);
        }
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

/// The user and password of `url`, as HTTP's Basic scheme sends them.
pub(crate) fn basic_credentials(url: &url::Url) -> Option<String> {
    let (user, password) = (url.username(), url.password().unwrap_or_default());
    let pair = format!("{}:{}", percent_decoded(user), percent_decoded(password));
    (pair != ":").then(|| BASE64_STANDARD.encode(pair))
}

pub(super) fn percent_decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}
