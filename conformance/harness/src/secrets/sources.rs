//! Where credentials hide: variables, headers, URLs, connection strings and commands.

use base64::prelude::*;

use super::command::{doubtful, is_placeholder, takes_secret};
use super::shape::{
    is_likely_secret, is_number, is_opaque, is_path, is_setting, is_word, is_words, runs, sounds_secret,
};
use crate::Target;

/// The variables that describe the machine or the build, and are worth seeing. A final `*` stands for any ending.
const PLAIN_VARIABLES: &str = "PATH LANG LANGUAGE LC_* LS_COLORS TERM TERM_* SHELL USER USERNAME LOGNAME HOSTNAME \
    XDG_* CARGO CARGO_* RUST_* RUSTC* RUSTUP_* RUSTFLAGS RUSTDOC* NEXTEST* RUNNER_* GITHUB_ACTION* GITHUB_ACTOR \
    GITHUB_EVENT_NAME GITHUB_JOB GITHUB_REF* GITHUB_REPOSITORY* GITHUB_RUN_* GITHUB_SHA GITHUB_WORKFLOW*";
/// How long a password is, at least, that could not be in a peer's text by chance. Mere words need more.
const PASSWORD: usize = 6;
const PHRASE: usize = 12;
const TOKEN: usize = 16;
/// The words of names whose values tell builds apart.
const LABELS: &str = "commit sha revision rev branch version build ref tag hash digest id slug";
const LONGEST_WORD: usize = 14;

/// The values that must not be shown.
#[derive(Default)]
pub(super) struct SecretValues {
    /// Those that no text has by chance.
    pub certain: Vec<String>,
    /// Those that could also be somebody's name for something.
    pub suspected: Vec<String>,
}

/// All that could be a credential of `target`, or in the variables that it `inherited`.
pub(super) fn in_target(target: &Target, inherited: impl Iterator<Item = (String, String)>) -> SecretValues {
    let mut found = SecretValues::default();
    for (name, value) in inherited.filter(|(name, _)| !is_plain(name) || sounds_secret(name)) {
        // Every machine has variables that the user never thought of, so one word is no secret under any name.
        if is_one_word(&value) {
            continue;
        }
        let before = found.certain.len();
        found.named(&name, &value);
        // A branch, a commit or a short id may well be in a peer's names, and differs from one machine to the next.
        if !sounds_secret(&name) && !value.contains(['@', '=']) {
            let is_label = runs(&name).any(|word| LABELS.split(' ').any(|it| it.eq_ignore_ascii_case(word)));
            let labels = found.certain.extract_if(before.., |token| is_label || token.len() < TOKEN);
            found.suspected.extend(labels);
        }
    }
    let configured = target.program.iter().flat_map(|program| &program.env);
    let headers = target.headers.iter().filter(|(name, _)| !name.eq_ignore_ascii_case("origin"));
    configured.chain(headers).for_each(|(name, value)| found.named(name, value));
    target.url.iter().for_each(|url| found.within(url));
    target.program.iter().for_each(|program| found.command(&program.command));
    found
}

pub(crate) fn is_one_word(value: &str) -> bool {
    let rest = || value.chars().skip(1);
    value.len() <= LONGEST_WORD && is_word(value) && (rest().all(char::is_lowercase) || rest().all(char::is_uppercase))
}

fn is_plain(name: &str) -> bool {
    let fits = |plain: &str| plain.strip_suffix('*').map_or(plain == name, |start| name.starts_with(start));
    PLAIN_VARIABLES.split_whitespace().any(fits)
}

impl SecretValues {
    fn command(&mut self, words: &[String]) {
        for (at, word) in words.iter().enumerate().zip(doubtful(words)).filter_map(|(it, is_so)| is_so.then_some(it)) {
            match words[..at].last().filter(|flag| flag.starts_with('-') && !flag.contains('=')) {
                Some(flag) if takes_secret(flag) && !word.contains("://") => self.credential(word),
                _ => self.unnamed(word.split_once('=').map_or(word.as_str(), |(_, value)| value), PASSWORD),
            }
            self.within(word);
            // A word may be a shell's whole command.
            if let Some(inner) = shlex::split(word).filter(|inner| inner.len() > 1) {
                self.command(&inner);
            }
        }
    }

    fn named(&mut self, name: &str, value: &str) {
        if is_path(value) {
            return;
        } else if is_likely_secret(name) && !value.contains("://") {
            self.credential(value);
        } else {
            self.unnamed(value, if sounds_secret(name) { PASSWORD } else { PHRASE });
        }
        self.within(value);
    }

    /// A value that nothing marks as a secret, but that is no ordinary word and has at least this length.
    fn unnamed(&mut self, value: &str, least: usize) {
        let is_code = value.contains(|it: char| it.is_ascii_digit() || "!#$%&*+?^".contains(it))
            && runs(value).any(|run| !is_number(run))
            && !value.contains(char::is_whitespace)
            && !value.contains("://");
        self.suspected.extend((is_code && value.len() >= least && !is_path(value)).then(|| value.to_owned()));
    }

    /// A value that was given as a credential.
    fn credential(&mut self, value: &str) {
        let value = value.trim();
        if let Some((scheme, token)) = value.split_once(' ')
            && ["bearer", "basic", "token", "apikey", "bot"].contains(&scheme.to_lowercase().as_str())
        {
            let pair = BASE64_STANDARD.decode(token).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            pair.iter().flat_map(|pair| pair.split_once(':')).for_each(|(_, password)| self.credential(password));
            return self.credential(token);
        }
        let is_ordinary = (is_words(value) || is_number(value)) && value.len() < PHRASE;
        match value.len() >= PASSWORD {
            _ if is_setting(value) || is_path(value) || is_placeholder(value) => {}
            true if is_ordinary || is_one_word(value) => self.suspected.push(value.to_owned()),
            true => self.certain.push(value.to_owned()),
            false => self.suspected.extend((!is_ordinary).then(|| value.to_owned())),
        }
    }

    /// The credentials inside a longer text: before an `@`, under a name, or by their look.
    fn within(&mut self, text: &str) {
        for word in text.split_whitespace() {
            let rest = word.split_once("://").map_or(word, |(_, rest)| rest);
            // A password may hold an `@`, and so may what follows it.
            for user in [rest.split_once('@'), rest.rsplit_once('@')].into_iter().flatten().map(|(user, _)| user) {
                let password = match user.contains("jdbc:") || !user.contains(':') {
                    true => user.split_once('/').filter(|_| rest == word && !user.starts_with(['@', '/'])),
                    false => user.split_once(':'),
                };
                password.into_iter().for_each(|(_, password)| self.encoded_credential(password));
            }
        }
        let mut done = 0;
        for (at, _) in text.match_indices(['=', ':']) {
            if at < done {
                continue;
            }
            let before = text[..at].trim_end_matches([' ', '"', '\'', '\\']);
            let name = before.rsplit(|it: char| !it.is_alphanumeric() && !"_-".contains(it)).next().unwrap_or_default();
            let rest = text[at + 1..].trim_start();
            let value = match rest.chars().next() {
                _ if !sounds_secret(name) || rest.starts_with("//") => continue,
                Some(quote @ ('"' | '\'' | '{')) => rest[1..].split(if quote == '{' { '}' } else { quote }).next(),
                _ if text[at..].starts_with(':') => rest.split(['"', '\'', ';', '@']).next(),
                _ => rest.split([';', '&', ' ', '"', '\'']).next(),
            };
            let value = value.unwrap_or_default();
            done = at + value.len();
            if is_likely_secret(name) || !is_words(value) {
                self.encoded_credential(value);
            }
        }
        let has_paths = text.contains("://");
        let is_apart = |it: char| !(it.is_alphanumeric() || "_-+.~%".contains(it) || (it == '/' && !has_paths));
        let tokens = text.split(is_apart).filter(|token| is_opaque(token) && !is_path(token));
        self.certain.extend(tokens.flat_map(|token| [token.to_owned(), percent_decoded(token)]));
    }

    fn encoded_credential(&mut self, value: &str) {
        self.credential(value);
        self.credential(&percent_decoded(value));
    }
}

/// The user and password of `url`, as HTTP's Basic scheme sends them.
pub fn basic_credentials(url: &url::Url) -> Option<String> {
    let (user, password) = (url.username(), url.password().unwrap_or_default());
    let pair = format!("{}:{}", percent_decoded(user), percent_decoded(password));
    (pair != ":").then(|| BASE64_STANDARD.encode(pair))
}

pub(super) fn percent_decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}
