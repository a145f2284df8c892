//! The values that the user gave as credentials, and that a server can be blamed for sending.
//!
//! Much more is hidden from our output on suspicion. That must never fail a server, so here the name has to be plain.

use base64::prelude::*;
use mcpassay_spec::Credential;

use super::shape::{is_path, names_credential};
use super::sources::percent_decoded;
use crate::Target;

pub fn given_to(target: &Target) -> Vec<Credential> {
    let inherited =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    among(target, inherited)
}

fn among(target: &Target, inherited: impl Iterator<Item = (String, String)>) -> Vec<Credential> {
    let mut named = target.headers.clone();
    if let Some(program) = &target.program {
        named.extend(inherited.chain(program.env.iter().cloned()));
        let joined = program.command.iter().filter_map(|word| word.split_once('='));
        let flagged = program
            .command
            .windows(2)
            .filter(|pair| pair[0].starts_with("--") && !pair[0].contains('=') && !pair[1].starts_with('-'));
        let flagged = flagged.map(|pair| (pair[0].as_str(), pair[1].as_str()));
        named.extend(joined.chain(flagged).map(|(name, value)| (name.to_owned(), value.to_owned())));
    }
    named.extend(target.address(1).ok().flatten().iter().flat_map(|url| url.query_pairs().into_owned()));
    let texts =
        named.iter().map(|(name, value)| (name.as_str(), value)).chain(target.url.iter().map(|it| ("--url", it)));
    let words = target.program.iter().flat_map(|program| &program.command).map(|word| ("the command", word));
    let password = |(name, text): (&str, &String)| {
        let url = url::Url::parse(&text.replace(crate::target::PORT, "1")).ok()?;
        // One that is also the name of the user or of the database may be shown as that.
        let is_a_name =
            |it: &&str| [url.username(), url.path(), url.host_str().unwrap_or_default()].concat().contains(it);
        Some((name.to_owned(), percent_decoded(url.password().filter(|it| !is_a_name(it))?)))
    };
    let passwords: Vec<_> = texts.chain(words).filter_map(password).collect();
    // A header's value may begin with a scheme, such as `Bearer`.
    let tokens = named.iter().filter(|(name, _)| names_credential(name));
    let tokens = tokens.filter_map(|(name, value)| Some((name.clone(), value.rsplit(' ').next()?.to_owned())));
    let is_address = |value: &str| value.contains("://") || std::path::Path::new(value).exists();
    let credentials = tokens.chain(passwords).filter(|(_, value)| is_distinct(value) && !is_address(value));
    credentials.map(|(source, value)| Credential { source, spellings: spellings(value) }).collect()
}

/// Whether a server could not well have `value` in its text by chance.
fn is_distinct(value: &str) -> bool {
    let is_word = value.len() < 16 && value.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_revision = value.parse::<mcpassay_spec::Revision>().is_ok();
    value.len() >= 8 && !is_word && !is_revision && !is_path(value) && value.parse::<std::net::IpAddr>().is_err()
}

fn spellings(value: String) -> Vec<String> {
    let in_url = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
    // Inside a longer text it may begin at any of three offsets. Only its whole groups are the same wherever it stands.
    let groups = |skipped: usize| {
        let bytes = &value.as_bytes()[skipped..];
        BASE64_STANDARD.encode(&bytes[..bytes.len() / 3 * 3])
    };
    let mut spellings = vec![groups(0), groups(1), groups(2), in_url, value.clone()];
    spellings.dedup();
    spellings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Program;

    const VALUE: &str = "made-up-7-value";

    fn sources(target: &Target, variables: &[(&str, &str)]) -> Vec<String> {
        let inherited = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        among(target, inherited).into_iter().map(|credential| credential.source).collect()
    }

    #[test]
    fn a_credential_is_known_by_its_name_wherever_it_is_given() {
        let command = ["run", "--api-key", VALUE, "--db-password=made-up-8", "postgres://u:made-up-9@db.invalid/x"];
        let target = Target {
            program: Some(Program { command: command.map(Into::into).into(), ..Program::default() }),
            url: Some(format!("http://127.0.0.1:{{port}}/mcp?access_token={VALUE}")),
            headers: vec![("Authorization".into(), format!("Bearer {VALUE}"))],
            ..Target::default()
        };
        let expected =
            ["Authorization", "SERVICE_API_KEY", "--db-password", "--api-key", "access_token", "the command"];
        assert_eq!(sources(&target, &[("SERVICE_API_KEY", VALUE)]), expected);
    }

    #[test]
    fn a_suspicion_is_no_credential() {
        let target = Target::from(Program::default());
        let names =
            ["BUILD_ID", "SORT_KEY", "PUBLIC_API_KEY", "TOKEN_URL", "AWS_ACCESS_KEY_ID", "SESSION", "PAGE_TOKEN"];
        assert_eq!(sources(&target, &names.map(|name| (name, VALUE))), [""; 0]);
        assert_eq!(
            sources(
                &target,
                &[
                    ("DB_PASSWORD", "postgres"),
                    ("API_TOKEN", "true"),
                    ("A_SECRET", "/tmp"),
                    ("CREDENTIALS", "Cargo.toml"),
                    ("DB", "postgres://u:my-app-db@db.invalid/my-app-db")
                ]
            ),
            [""; 0]
        );
        assert_eq!(sources(&Target::default(), &[("API_TOKEN", VALUE)]), [""; 0], "a running server inherits nothing");
    }
}
