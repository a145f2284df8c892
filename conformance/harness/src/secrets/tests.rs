//! What is hidden, and what is left alone.

use base64::prelude::*;
use proptest::prelude::*;

use super::*;
use crate::Program;

fn inheriting(variables: &[(&str, &str)]) -> Secrets {
    Secrets::gather(&Target::default(), variables.iter().map(|&(name, value)| (name.into(), value.into())))
}

fn secrets() -> Secrets {
    let command = ["server", "--api-key", "flag-value", "--token=joined-value", "postgres://u:db-word@db.invalid/x"];
    let target = Target {
        program: Some(Program {
            command: command.map(Into::into).into(),
            env: vec![("PIN_TOKEN".into(), "a\"é/9".into())],
            cwd: None,
        }),
        url: Some("http://me:url%20word@127.0.0.1:{port}/mcp?key=Query-4-value&v=2".into()),
        headers: vec![("Authorization".into(), "Bearer header-value".into())],
        ..Target::default()
    };
    let inherited = [("ANY_NAME", "inherited-9-value"), ("MODE", "production"), ("LANG", "en_GB.UTF-8")];
    Secrets::gather(&target, inherited.into_iter().map(|(name, value)| (name.into(), value.into())))
}

#[test]
fn hides_every_source() {
    let plain = "flag-value,joined-value,db-word,url word,url%20word,Query-4-value,header-value,inherited-9-value";
    for secret in plain.split(',').chain(["a\"é/9", r#"a\"é/9"#, r#"a\\\"\\u00e9/9"#]) {
        assert_eq!(secrets().hide(&format!("<{secret}>")), "<[redacted]>");
    }
    assert_eq!(secrets().hide("cut at inherited-9…"), "cut at [redacted]…");
}

#[test]
fn a_name_that_only_begins_like_a_plain_one_is_not_plain() {
    for name in ["GITHUB_PAT", "GITHUB_APP_PEM", "LANGFUSE_SK", "USER_PWD", "TERMINAL_CODE", "CARGO_REGISTRY_TOKEN"] {
        assert_eq!(inheriting(&[(name, "opaque-7-value")]).hide("opaque-7-value"), MASK, "{name}");
    }
}

#[test]
fn a_password_inside_a_longer_word_is_hidden_by_itself() {
    for word in [
        "ANY_NAME=opaque-7-value",
        "--env=API_KEY=opaque-7-value",
        "Authorization: Bearer opaque-7-value",
        "--header=Authorization: Bearer opaque-7-value",
        "--database=postgres://u:opaque-7-value@db.invalid/x",
        "mongodb://u:opaque-7-value@a.invalid:1,b.invalid:2/x",
        "u:opaque-7-value@tcp(db.invalid:3306)/x",
        "jdbc:oracle:thin:scott/opaque-7-value@db.invalid",
        "Server=db.invalid;Pwd={opaque-7-value};Encrypt=yes",
        "host=db.invalid password='opaque-7-value'",
        r#"HEADERS={"Authorization": "Bearer opaque-7-value"}"#,
        "cd app && API_KEY=opaque-7-value server",
        "server --token 'opaque-7-value'",
        "server --header 'Authorization: Bearer opaque-7-value'",
    ] {
        let program = Program { command: vec!["run".into(), word.into()], ..Program::default() };
        let secrets = Secrets::gather(&program.into(), std::iter::empty());
        assert_eq!(secrets.hide("run server opaque-7-value"), "run server [redacted]", "{word}");
    }
}

#[test]
fn ordinary_words_are_left_under_any_name() {
    let text = "production en_GB.UTF-8 server v=2 Bearer of … user postgres description get_user_profile us-east-1";
    assert_eq!(secrets().hide(text), text);
    for value in ["user", "postgres", "description"] {
        for name in ["XDG_SESSION_CLASS", "DB_PASSWORD", "AUTH_MODE", "ANY"] {
            assert_eq!(inheriting(&[(name, value)]).hide(text), text, "{name}={value}");
        }
    }
    for name in ["SORT_KEY", "SESSION_NAME", "AUTH_REGION", "ANY"] {
        assert_eq!(inheriting(&[(name, "get_user_profile")]).hide(text), text, "{name}");
        assert_eq!(inheriting(&[(name, "us-east-1")]).hide_certain(text), text, "{name}");
    }
}

#[test]
fn a_password_of_words_or_digits_is_hidden() {
    for (name, value) in [
        ("MYSQL_PWD", "correct-horse-battery"),
        ("REDIS_AUTH", "purple-monkey-dishwasher"),
        ("DB_PASS", "83920174"),
        ("PGPASSWORD", "TopSecretPass"),
        ("CARGO_REGISTRY_KEY", "Zx81Qw7Lm4Np0Rt6"),
    ] {
        assert_eq!(inheriting(&[(name, value)]).hide(value), MASK, "{name}");
    }
}

#[test]
fn what_tells_builds_apart_is_not_hidden_in_stored_names() {
    let sha = "0a1b2c3d4e5f60718293a4b5c6d7e8f901234567";
    for (name, value) in [("BRANCH", "fix/s3ListV2"), ("PROJECT", "a1b2c3d4e5"), ("CI_COMMIT_SHA", sha)] {
        assert_eq!(inheriting(&[(name, value)]).hide_certain(value), value);
    }
}

#[test]
fn a_variable_of_many_assignments_gives_few_secrets() {
    let variables = [("X".to_owned(), "key=a1".repeat(2000))];
    assert!(sources::in_target(&Target::default(), variables.into_iter()).certain.len() < 10);
}

#[test]
fn json_stays_json() {
    let hidden = inheriting(&[("A_TOKEN", "Zx81Qw7Lm4Np0Rt6")]).hide(r#"["a\nZx81Qw7L","m4Np0Rt6\t"]"#);
    assert_eq!(hidden, r#"["a\n[redacted]","[redacted]\t"]"#);
}

fn spellings(secret: &str, at: usize) -> Vec<String> {
    let each = |spell: &dyn Fn(u8) -> String| secret.bytes().map(spell).collect::<String>();
    let signs = |spell: &dyn Fn(u8) -> String| {
        each(&|byte| if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { spell(byte) })
    };
    vec![
        secret.into(),
        each(&|byte| format!("%{byte:02x}")),
        signs(&|byte| format!("%{byte:02X}")),
        signs(&|byte| format!("%25{byte:02X}")),
        signs(&|byte| format!("\\u{byte:04x}")),
        signs(&|byte| format!("&#{byte};")),
        each(&|byte| format!("{byte:02x}")),
        BASE64_STANDARD.encode(format!("{}:{secret}", "u".repeat(at))),
        BASE64_URL_SAFE_NO_PAD.encode(secret),
        format!("{}\n    {}", &secret[..at], &secret[at..]),
        format!("{}\\n{}", &secret[..at], &secret[at..]),
        format!("{}...", &secret[..secret.len() - at]),
        secret[at..].into(),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(100)
    })]

    #[test]
    fn no_spelling_of_a_token_is_left(
        secret in "([A-Za-z0-9]{7}[/+_&-]?){4}",
        at in 1..12_usize,
        name in "API_TOKEN|ANYTHING",
    ) {
        let secrets = inheriting(&[(&name, &secret)]);
        for spelling in spellings(&secret, at).iter().filter(|_| name == "API_TOKEN" || !secret.contains('&')) {
            let hidden = secrets.hide_certain(&format!("→ {spelling} ←"));
            let left = hidden.replace(MASK, "").chars().filter(char::is_ascii_alphanumeric).count();
            prop_assert!(hidden.starts_with('→') && hidden.ends_with('←') && left < 8, "{spelling} became {hidden}");
        }
    }

    #[test]
    fn any_text_and_any_secret_can_be_searched(secret in "\\PC{0,20}", text in "[%&\\\\#;ux25é…\"a-f0-9]{0,40}") {
        let command = vec![secret.clone(), text.clone(), format!("{text}={secret}://{text}@{secret}")];
        command::shown(&command);
        let target = Program { command, env: vec![("A_TOKEN".into(), secret.clone())], cwd: None }.into();
        Secrets::gather(&target, std::iter::empty()).hide(&format!("{text}{secret}{text}"));
    }
}
