//! How a command and a URL are shown. No list of secret flags can be complete, so only what is plainly harmless is.

use std::path::Path;

use serde_json::Value;

use super::shape::{
    is_number, is_opaque, is_path, is_setting, is_word, is_words, names_credential, runs, sounds_secret,
};
use crate::target::quoted;

pub const MASK: &str = "[redacted]";

/// The ends of commands after which a package, a module or an image is named.
const RUNNERS: &str = "npx,bunx,pnpx,dlx,uvx,uvicorn,pipx run,uv run,tool run,docker run,podman run,go run,deno run,\
    npm exec,poetry run,python -m,python3 -m,--from,--with,--package";
/// The last words of names that only speak of a secret, and the words before a `key` that is none.
const ABOUT: &str = "mode type method scheme file path dir url uri endpoint timeout ttl name id header env var port \
    host server provider length limit size count";
const OTHER_KEYS: &str = "sort cache partition primary foreign group routing";
const OPERATORS: [&str; 9] = ["&&", "||", "|", "&", ";", "2>&1", ">&2", "-", "--"];
/// The longest that words may be together. A passphrase is longer.
const SHORT: usize = 24;
const LONGEST: usize = 1000;

/// `words` as one would type them, less what may be secret.
pub fn shown(words: &[String]) -> String {
    let shown = words.iter().zip(doubtful(words)).map(|(word, is_doubtful)| match is_doubtful {
        true => masked(word),
        false => word.clone(),
    });
    shown.map(|word| if word == MASK { word } else { quoted(&word) }).collect::<Vec<_>>().join(" ")
}

/// A command line of ours that can be run again. What cannot be shown is left for the user to fill in.
pub fn usable(words: &[String]) -> String {
    let (flags, command) = words.split_at(words.iter().position(|word| word == "--").unwrap_or(words.len()));
    let flag = |(at, word): (usize, &String)| match at.checked_sub(1).map(|before| flags[before].as_str()) {
        Some("--url") if !is_harmless(word) => "<your URL>".into(),
        Some("--header") if !is_harmless_header(word) => match word.split_once(':') {
            Some((name, _)) if is_name(name) => format!("<your {name} header>"),
            _ => "<your header>".into(),
        },
        _ => quoted(word),
    };
    let command = match command.split_first() {
        Some((_, command)) if doubtful(command).contains(&true) => Some("-- <your command>".into()),
        Some((_, command)) => Some(format!("-- {}", shown(command))),
        None => None,
    };
    flags.iter().enumerate().map(flag).chain(command).collect::<Vec<String>>().join(" ")
}

/// A URL or one word of a command, less what may be secret.
pub fn shown_word(word: &str) -> String {
    if is_harmless(word) { word.to_owned() } else { masked(word) }
}

/// For each of `words`, whether it may hold a secret.
pub(super) fn doubtful(words: &[String]) -> Vec<bool> {
    let mut awaits_package = false;
    let judge = |(at, word): (usize, &String)| {
        let flag = words[..at].last().filter(|it| it.starts_with('-') && !it.contains('='));
        let may_be_package = awaits_package && !word.starts_with('-');
        let last_two = words[at.saturating_sub(1)..=at].iter().filter_map(|it| it.rsplit('/').next());
        let last_two = format!(" {}", last_two.collect::<Vec<_>>().join(" "));
        let is_runner = RUNNERS.split(',').any(|runner| last_two.ends_with(&format!(" {runner}")));
        awaits_package = (awaits_package && !may_be_package) || is_runner;
        match flag {
            Some(flag) if takes_secret(flag) && !(word.starts_with("--") && is_words(word)) => {
                !is_beside_the_point(word)
            }
            _ => !(is_harmless(word) || (may_be_package && is_package(word))),
        }
    };
    words.iter().enumerate().map(judge).collect()
}

pub(super) fn takes_secret(name: &str) -> bool {
    let lower = name.to_lowercase();
    let mut words = lower.rsplit(['-', '_', '.']);
    let is_among = |list: &str, word: Option<&str>| list.split(' ').any(|it| Some(it) == word);
    let is_other = is_among(ABOUT, words.next()) || is_among(OTHER_KEYS, words.next());
    !name.starts_with("--no-") && (names_credential(name) || (sounds_secret(name) && !is_other))
}

/// Whether the value of a credential's flag is no credential.
fn is_beside_the_point(value: &str) -> bool {
    let is_set = |name: &str| name.starts_with('{') || std::env::var_os(name).is_some();
    value.is_empty()
        || is_setting(value)
        || (is_placeholder(value) && value.strip_prefix('$').is_none_or(is_set))
        || (Path::new(value).exists() && value.contains(['/', '.']))
}

/// Ours, such as `{port}`, or a shell's, such as `$HOME`.
pub(super) fn is_placeholder(word: &str) -> bool {
    let is_variable = |name: &str| name.chars().all(|it| it.is_ascii_uppercase() || it == '_') && !is_opaque(name);
    match word.strip_prefix('$') {
        Some(name) => is_variable(name.trim_matches(['{', '}'])) || ["@", "0", "1", "2"].contains(&name),
        None => word
            .strip_prefix('{')
            .and_then(|name| name.strip_suffix('}'))
            .is_some_and(|it| is_short_words(it) && is_lower(it)),
    }
}

fn is_harmless(word: &str) -> bool {
    // Each part is judged in turn, so this also bounds the depth.
    if word.len() > LONGEST {
        return false;
    }
    let on_path = || {
        let folders = std::env::var_os("PATH").unwrap_or_default();
        std::env::split_paths(&folders).any(|folder| folder.join(word).is_file())
    };
    if word.is_empty()
        || OPERATORS.contains(&word)
        || is_setting(word)
        || is_placeholder(word)
        || is_path(word)
        || Path::new(word).exists()
    {
        true
    } else if let Some(setting) = word.strip_prefix("-XX:") {
        is_harmless(setting.trim_start_matches(['+', '-']))
    } else if let Some((name, value)) =
        word.split_once('=').filter(|(name, value)| is_name(name) && !value.starts_with('='))
    {
        if takes_secret(name) { is_beside_the_point(value) } else { is_harmless(value) }
    } else if let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(word) {
        is_harmless_json(&json)
    } else if word.contains(char::is_whitespace) {
        let is_command = |words: Vec<String>| !words.iter().any(|it| it == word) && !doubtful(&words).contains(&true);
        shlex::split(&word.replace("; ", " ; ")).is_some_and(is_command)
    } else if let Some((scheme, rest)) = word.split_once("://") {
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (host, path) = address.split_once('/').unwrap_or((address, ""));
        is_name(scheme) && is_host(host) && is_plain_path(path) && query.split('&').all(is_harmless)
    } else if let Some(flag) = word.strip_prefix('-') {
        // A value may be joined to a flag of one letter, as in `-phunter2`.
        let is_long = word.starts_with("--") && is_name(word) && (is_lower(word) || is_words(word));
        is_long || is_short_words(word) || is_version(flag.trim_start_matches(['X', 'm', 'x', 's']))
    } else {
        let is_marked_package =
            (word.starts_with('@') && word.contains('/')) || word.contains("==") || runs(word).any(|run| run == "mcp");
        let is_variable =
            word.contains('_') && word.chars().all(|it| it.is_ascii_uppercase() || it == '_') && is_name(word);
        let is_item = |item: &str| match item.rsplit_once(':') {
            _ if item.contains('=') => item != word && is_harmless(item),
            // A port, a volume or a module's application. Anything else may be a user and a password.
            Some((name, end)) if end.starts_with('/') || ["app", "mcp", "main"].contains(&end) => {
                is_plain_path(name) && is_plain_path(end)
            }
            Some((name, end)) if is_number(end) && name.contains(':') => is_host(name) && end.len() <= 5,
            Some((name, _)) => {
                is_host(item) && (!name.starts_with(char::is_alphabetic) || name.contains('.') || name == "localhost")
            }
            None => is_plain_path(item.trim_end_matches('*')),
        };
        let is_plain = match word.split_once('@') {
            Some((name, rest)) if rest.contains('=') => is_short_words(name) && is_harmless(rest),
            Some((name, rest)) => is_short_words(name) && is_package(word) && !is_number(rest),
            None => word.split(',').all(is_item),
        };
        is_plain || is_variable || (is_marked_package && is_package(word)) || on_path()
    }
}

fn is_harmless_json(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(is_harmless_json),
        Value::Object(members) => {
            members.iter().all(|(name, it)| is_name(name) && !takes_secret(name) && is_harmless_json(it))
        }
        Value::String(text) => is_harmless(text),
        other => is_harmless(&other.to_string()),
    }
}

fn is_lower(text: &str) -> bool {
    !text.contains(char::is_uppercase)
}

fn is_harmless_header(header: &str) -> bool {
    header
        .split_once(':')
        .is_some_and(|(name, value)| is_name(name) && !sounds_secret(name) && is_harmless(value.trim()))
}

/// The name of a flag, a variable or a scheme.
fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || "_-.+".contains(it)) && !is_opaque(text)
}

/// A number, a date or a version.
fn is_version(text: &str) -> bool {
    let text = text.strip_prefix('v').unwrap_or(text);
    let number = text.trim_end_matches(['s', 'm', 'h', 'k', 'K', 'M', 'G', 'B', 'i']);
    number.len() <= 15 && number.split(['.', '-', 'x']).all(|part| is_number(part) && part.len() <= 8)
}

/// Words, which may end in a small number or an extension such as `mp3`.
fn is_short_words(text: &str) -> bool {
    let runs: Vec<&str> = runs(text).collect();
    let [before @ .., last] = &runs[..] else { return text.len() <= 2 };
    let says_secret = runs.len() > 1 && runs.iter().any(|run| names_credential(run));
    text.len() <= SHORT
        && text.chars().all(|it| it.is_alphanumeric() || "_-.".contains(it))
        && before.iter().enumerate().all(|(at, run)| {
            is_word(run) || (run.len() <= 3 && (!is_number(run) || runs[at..].iter().all(|it| is_number(it))))
        })
        && (is_word(last) || last.len() <= 3 || (last.len() == 4 && before.len() > 1 && is_lower(text)))
        && !says_secret
}

/// A path that need not exist yet.
fn is_plain_path(path: &str) -> bool {
    let is_plain = |part: &str| is_short_words(part) || is_version(part) || is_placeholder(part) || part == "~";
    let exists = |folder: &Path| folder.is_absolute() && folder.exists();
    let rest =
        Path::new(path).ancestors().find(|folder| exists(folder)).and_then(|it| Path::new(path).strip_prefix(it).ok());
    rest.and_then(Path::to_str).unwrap_or(path).split('/').all(is_plain)
}

fn is_host(text: &str) -> bool {
    let (host, port) = text.rsplit_once(':').filter(|_| !text.ends_with(']')).unwrap_or((text, "0"));
    let is_address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok();
    (host.is_empty() || is_name(host) || is_address) && (port.parse::<u16>().is_ok() || is_placeholder(port))
}

/// Such as `@scope/name@1.2`, `name[extra]==1.2` or `registry/image:tag`.
fn is_package(word: &str) -> bool {
    let version = word.rsplit_once('@').filter(|(name, _)| !name.is_empty()).map(|(_, version)| version);
    let is_tag = |tag: &str| is_version(tag.trim_start_matches(['^', '~'])) || ["latest", "next"].contains(&tag);
    word.chars().all(|it| it.is_ascii_alphanumeric() || "@/_-.:[]^~".contains(it) || (it == '=' && word.contains("==")))
        && version.is_none_or(is_tag)
        && (is_lower(word) || !word.contains(|it: char| it.is_ascii_digit()) || word.contains("=="))
        && !is_opaque(word)
}

/// A word that is not harmless, with no more than its name, or its scheme and its address.
fn masked(word: &str) -> String {
    if let Some((name, value)) =
        word.split_once('=').filter(|(name, value)| is_name(name) && !value.trim_matches('=').is_empty())
    {
        return format!(
            "{name}={}",
            if value.contains("://") && !takes_secret(name) { masked(value) } else { MASK.into() }
        );
    }
    let Some((scheme, rest)) = word.split_once("://").filter(|(scheme, _)| scheme.split(':').all(is_name)) else {
        return MASK.into();
    };
    // A password may hold any sign, so it runs to the last `@`, unless that could be in a path or a parameter.
    let (user, rest) = match rest.rsplit_once('@') {
        Some((before, _)) if before.contains(['=', '/']) => return format!("{scheme}://{MASK}"),
        Some((_, rest)) => (format!("{MASK}@"), rest),
        None => (String::new(), rest),
    };
    let (address, parameters) = rest.split_at(rest.find(['?', ';', '#', ' ']).unwrap_or(rest.len()));
    let part = |(at, part): (usize, &str)| {
        let is_shown = if at == 0 { part.split(',').all(is_host) } else { is_plain_path(part) };
        if is_shown { part.to_owned() } else { MASK.into() }
    };
    let address: Vec<String> = address.split('/').enumerate().map(part).collect();
    let parameters = parameters.get(..1).map(|sign| format!("{sign}{MASK}")).unwrap_or_default();
    format!("{scheme}://{user}{}{parameters}", address.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        shlex::split(line).unwrap()
    }

    #[test]
    fn ordinary_commands_are_shown_whole() {
        for line in [
            "npx -y @modelcontextprotocol/server-filesystem@2025.8.21 /tmp ./not-there/data.db",
            "uvx --from 'mcp-server-git==0.6.2' mcp-server-git --repository . -vv",
            "docker run -i --rm -e GITHUB_PERSONAL_ACCESS_TOKEN ghcr.io/github/github-mcp-server:v0.4.0",
            "uv run python -m my_app.server --port '{port}' --host 127.0.0.1 --max-tokens 100 --timeout 2.5s",
            "go run golang.org/x/tools/gopls@latest mcp -listen=localhost:8080 --no-auth stdio --auth none",
            "sh -c 'cd /tmp && exec server --transport streamable-http' --tools=get_*,list_2",
            "server tools=250 on=get_item_150 --upstream 'http://127.0.0.1:{port}/v1/mcp?mode=json' --key '{key}'",
            "server --fault no-ping@method=ping --revision 2025-11-25",
            "java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xmx512m main:app oauth2 --auth oauth --sort-key name --auth-mode basic 1280x720 some-tool@1.2.3",
            "podman -v data:/app/data -p 127.0.0.1:8080:80 --mount type=bind,src=/tmp,dst=/projects --name e2e-test",
            r#"server --model claude-sonnet-4-5 --bucket my-data-2024 --config '{"debug":true}'"#,
        ] {
            assert_eq!(doubtful(&words(line)).iter().position(|it| *it), None, "{line}");
        }
    }

    #[test]
    fn a_password_is_not_shown_in_any_dialect() {
        for secret in ["Zx81Qw7Lm4Np0Rt6", "hunter2", "p@ss/w#rd?;x=1", "swordfish"] {
            let named = [
                "mongodb://u:K@a.invalid:27017,b.invalid:27017/x",
                "jdbc:sqlserver://db.invalid:1433;user=sa;password=K",
                "--dsn=postgresql://u:K@db.invalid/x",
                "redis://:K@db.invalid",
                "u:K@tcp(db.invalid:3306)/x",
                "jdbc:oracle:thin:scott/K@db.invalid",
                "scott/K@db",
                "'Server=db;Uid=sa;Pwd=K;'",
                "'host=db password=K'",
                "https://a.invalid/mcp?apiKey=K",
                "-u admin:K",
                "--password K",
                "--jwt=K",
                "-e DB_PASS=K",
                "-H 'X-Api-Key: K'",
                "-c 'exec server --token K'",
                r#"'{"token":"K"}'"#,
            ];
            let bare = ["K", "-k K", "-pK", "--anything=K", "sk_live_K", "https://a.invalid/s/K/mcp"];
            for form in named.iter().chain(bare.iter().filter(|_| secret != "swordfish")) {
                let line: Vec<String> = words(form).iter().map(|word| fill(word, secret)).collect();
                let shown = shown(&line);
                let leaks = |run: &str| runs(&shown).any(|it| it == run || (run.len() > 4 && it.contains(run)));
                assert!(shown.contains(MASK) && !runs(secret).filter(|run| run.len() > 1).any(leaks), "{shown}");
            }
        }
    }

    #[test]
    fn a_password_that_resembles_something_harmless_is_not_shown() {
        let lines = "Admin@2024,pass@123,P@ssword,@Winter2024,--license mcp-Winter2024,run hunter2,-m Passw0rd,\
            --password $UPERSECRET,--password {Hunter},--password --Zx81Qw7,--password-value swordfish,\
            --passcode 839201,--psk correct-horse-battery,-u admin:48213,a=b;c=hunter2";
        for line in lines.split(',') {
            assert_eq!(doubtful(&words(line)).last(), Some(&true), "{line}");
        }
    }

    /// `K` stands for the secret, unless a small letter follows it.
    fn fill(word: &str, secret: &str) -> String {
        word.replace("Key", "\0").replace('K', secret).replace('\0', "Key")
    }

    #[test]
    fn a_url_keeps_its_address() {
        assert_eq!(
            shown_word("https://u:p@a.invalid:8/v1/mcp?t=Zx81Qw7L"),
            "https://[redacted]@a.invalid:8/v1/mcp?[redacted]"
        );
    }

    #[test]
    fn a_command_to_run_again_says_what_to_fill_in() {
        let line = "mcpassay --header 'Authorization: Bearer a' --header 'X-Mode: test' --url http://a.invalid/?key=a -- s -k a1b2";
        let usable = usable(&words(line));
        let filled = "--header <your Authorization header> --header 'X-Mode: test' --url <your URL> -- <your command>";
        assert_eq!(usable, format!("mcpassay {filled}"));
    }
}
