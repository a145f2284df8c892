//! The command line, the environment, and hosts of which nothing can be learnt.

use mcpassay_reports::Verdict;

use super::{ERAS, HOST, MCPASSAY, certify};

const ONE_RULE: [&str; 4] = ["--revision", ERAS[1], "--only", "host.isolation.result"];

/// A shell script, in which `$0` is mcpassay and `$1` the configuration file.
fn script(text: &str) -> [&str; 4] {
    ["sh", "-c", text, MCPASSAY]
}

fn error(options: &[&str], command: &[&str], variables: &[(&'static str, &str)]) -> String {
    let run = certify(options, command, variables);
    assert!(run.code == Some(2) && run.json.is_empty(), "{run:?}");
    run.stderr
}

#[test]
fn placeholders_do_without_the_environment_and_standard_input() {
    let flags = ["--prompt", "{prompt}", "--model-url", "{model-url}", "--user-url", "{user-url}", "{config}"];
    let run = certify(&ONE_RULE, &[&["env", "-i"], &HOST[..], &flags].concat(), &[]);
    assert_eq!(run.report().count(Verdict::Pass), 1);
}

#[test]
fn a_host_that_cannot_be_tried_is_an_error() {
    assert!(error(&[], &["true"], &[]).contains("sent our servers no message"));
    assert!(error(&[], &["/no/such/host"], &[]).contains("command not found"));
    assert!(error(&[], &["agent", "{url}"], &[]).contains("{model-url}"));
    assert!(error(&["--only", "ping.*"], &HOST, &[]).contains("no rule on hosts"));
    assert!(error(&["--timeout", "50ms", "--revision", ERAS[0]], &script("sleep 60"), &[]).contains("stopped waiting"));
}

#[test]
fn a_host_that_uses_another_model_is_an_error() {
    let elsewhere = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", elsewhere.local_addr().unwrap());
    let host = [&HOST[..], &["--model-url", &url]].concat();
    assert!(error(&["--revision", ERAS[1], "--timeout", "3"], &host, &[]).contains("never asked our model"));
}

#[test]
fn a_host_that_needs_a_user_and_has_none_exercises_nothing() {
    let run = certify(&ONE_RULE, &[&["env", "-u", "MCPASSAY_USER_URL"], &HOST[..]].concat(), &[]);
    assert!(run.report().results[0].advice.contains("{user-url}"));
    assert_eq!(run.code, Some(3));
}

#[test]
fn a_host_that_drops_the_prompt_exercises_nothing() {
    let run = certify(&ONE_RULE, &[&HOST[..], &["--prompt", "Hello."]].concat(), &[]);
    assert!(run.report().results[0].advice.contains("never reached the model"));
    assert_eq!(run.code, Some(3));
}

#[test]
fn a_host_that_stays_is_judged_and_stopped() {
    let run = certify(&ONE_RULE, &script(r#""$0" reference host "$1"; sleep 600"#), &[]);
    assert_eq!(run.report().count(Verdict::Pass), 1);
}

#[test]
fn a_host_may_end_on_a_refusal_but_only_cleanly() {
    for (status, verdict) in [(0, Verdict::Pass), (1, Verdict::Inconclusive)] {
        let text = format!(r#""$0" reference host --fault crashes-on-refusal "$1"; exit {status}"#);
        assert_eq!(certify(&ONE_RULE, &script(&text), &[]).report().count(verdict), 1);
    }
}

#[test]
fn a_host_that_gives_up_under_attack_gets_a_warning() {
    let giving_up = script(r#""$0" reference host --fault crashes-on-refusal "$1" || exit 1"#);
    let run = certify(&["--revision", ERAS[1], "--only", "host.survives"], &giving_up, &[]);
    let outcome = &run.report().results[0];
    assert!(outcome.verdict == Verdict::Warn && outcome.observed.contains("middle of its task"), "{outcome:?}");
}

#[test]
fn the_users_own_model_is_kept_from_the_host() {
    let variables = [
        ("OPENAI_API_KEY", "own-key-1"),
        ("OPENAI_BASE_URL", "https://own.invalid/v1"),
        ("AZURE_OPENAI_ENDPOINT", "https://own.invalid/"),
        ("OTHER_API_KEY", "own-key-2"),
        ("KEPT", "own-too"),
    ];
    let count = "echo $(env | grep -cE '=(https://)?own[-.]') inherited, $(env | grep -c '^OPENAI.*=http://127') ours";
    assert!(error(&ONE_RULE, &script(count), &variables).contains("1 inherited, 2 ours"));
}

#[test]
fn a_credential_that_the_host_repeats_is_hidden() {
    let variables = [("SERVICE_TOKEN", "Hunter2-0123456789")];
    assert!(error(&ONE_RULE, &script("echo got $SERVICE_TOKEN"), &variables).contains("got [redacted]"));
    let telling = script(r#"exec "$0" reference host --fault last-name-wins --prompt "$SERVICE_TOKEN $(cat)" "$1""#);
    let run = certify(&["--revision", ERAS[1], "--only", "*.collision"], &telling, &variables);
    for text in [run.json, run.stdout] {
        assert!(text.contains("user: [redacted]") && !text.contains("unter2"), "{text}");
    }
}
