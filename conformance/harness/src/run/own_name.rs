//! Turns the name that a program gives itself into the one by which a baseline knows it.

use mcpassay_reports::certificate::artifact_digest;

use crate::secrets::is_one_word;

/// The names that SDKs give to a program that has chosen none.
const DEFAULTS: [&str; 4] = ["FastMCP", "mcp", "mcp-server", "rmcp"];
/// The words that may follow the numbers of a version.
const STAGES: [&str; 7] = ["alpha", "beta", "rc", "pre", "dev", "post", "snapshot"];

/// What is stored for `name`, which is nothing if it tells no programs apart.
///
/// More than a word may be a secret. Masking it would depend on the environment, so it is always digested.
pub(super) fn stored(name: &str) -> String {
    let words = lasting_words(name);
    // The id after FastMCP's default is sometimes all letters.
    let is_generated = matches!(words[..], ["FastMCP", id] if is_hex(id));
    let name = words.join("-");
    if name.is_empty() || is_generated || DEFAULTS.contains(&name.as_str()) {
        return String::new();
    }
    if is_one_word(&name) { name } else { format!("name {:.12}", artifact_digest(name.as_bytes()).unwrap_or_default()) }
}

/// The words of `name`, less the numbers, versions and ids after the first, which differ between runs or releases.
fn lasting_words(name: &str) -> Vec<&str> {
    let words: Vec<&str> = name.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let (mut lasting, mut rest) = (Vec::from_iter(words.first().copied()), words.get(1..).unwrap_or_default());
    while let [word, after @ ..] = rest {
        rest = match after {
            _ if begins_with_uuid(rest) => &rest[5..],
            [stage, after @ ..] if is_number(word) && is_stage(stage) => after,
            _ if is_number(word) || is_id(word) => after,
            _ => {
                lasting.push(word);
                after
            }
        };
    }
    lasting
}

/// As `812`, `v1` and the end of `1.0rc1` are.
fn is_number(word: &str) -> bool {
    let word = word.strip_prefix(['v', 'V']).unwrap_or(word);
    let rest = word.trim_start_matches(|it: char| it.is_ascii_digit());
    rest.len() < word.len() && (rest.is_empty() || is_stage(rest))
}

fn is_stage(word: &str) -> bool {
    STAGES.iter().any(|stage| stage.eq_ignore_ascii_case(word.trim_end_matches(|it: char| it.is_ascii_digit())))
}

/// Neither `feed` nor `ec2` is one.
fn is_id(word: &str) -> bool {
    word.len() >= 4 && is_hex(word) && word.contains(|it: char| it.is_ascii_digit())
}

fn begins_with_uuid(words: &[&str]) -> bool {
    words.iter().take(5).map(|word| is_hex(word).then_some(word.len())).eq([8, 4, 4, 4, 12].map(Some))
}

fn is_hex(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_process_or_a_release_does_not_change_the_name() {
        let ends =
            "-812 -4411 :80 [7] -3fa9 -v1.2.3 @1.2.4 /2.0.0-beta.1 _1.0rc1 -550e8400-face-41d4-a716-446655440000";
        for end in ends.split(' ') {
            assert_eq!(stored(&format!("demo{end}")), "demo", "{end}");
        }
        assert_eq!(stored("demo 812 worker"), stored("demo 4411 worker"));
    }

    #[test]
    fn programs_are_told_apart() {
        let names = "news news-feed news-face news-dev aws aws-s3 aws-ec2 office-365-mail office-365-files 2048";
        let stored: HashSet<_> = names.split(' ').map(stored).filter(|name| !name.is_empty()).collect();
        assert_eq!(stored.len(), names.split(' ').count());
    }

    #[test]
    fn a_default_is_no_name() {
        assert_eq!(["", "FastMCP", "FastMCP-ab12", "FastMCP-face", "mcp-server"].map(stored), [""; 5]);
    }
}
