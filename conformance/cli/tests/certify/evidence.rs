//! Nothing passes without evidence: a refusal needs a control, and a feature must have worked once.

use mcpassay_reports::Gap::{NeverWorked, NotTried};
use mcpassay_reports::Verdict::{Fail, Inconclusive, Pass};
use serde_json::json;

use super::mock::{Request, certify, empty, refusal, structured, with_tools};

const TOOLS: &str = "tools.*";

#[test]
fn a_server_whose_every_call_goes_wrong_is_not_passed_and_the_cause_is_named() {
    type Way = fn(&Request) -> String;
    let ways: [(Way, &str); 5] = [
        (|_| empty("401 Unauthorized"), "401"),
        (|_| empty("403 Forbidden"), "403"),
        (|_| empty("429 Too Many Requests\r\nretry-after: 86400"), "Retry-After 86400"),
        (|request| request.error(-32000), "-32000"),
        (|request| request.result(refusal()), "Refused."),
    ];
    for (way, cause) in ways {
        let run = certify(&with_tools(&["a"], move |request| request.tool().map(|_| way(request))), TOOLS, &[]);
        assert_eq!((run.code, run.outcome("tools.works").gap), (Some(3), Some(NeverWorked)), "{}", run.stdout);
        assert!(run.stdout.contains(cause), "{cause}: {}", run.stdout);
        assert_eq!(run.verdict("tools.arguments.validated"), Inconclusive, "{cause}");
    }
    let sound = certify(&with_tools(&["a"], |_| None), TOOLS, &[]);
    assert_eq!((sound.code, sound.verdict("tools.arguments.validated")), (Some(0), Pass), "{}", sound.stdout);
}

#[test]
fn a_baseline_can_accept_that_tools_never_worked() {
    let url = with_tools(&["a"], |request| request.tool().filter(|it| *it == "a").map(|_| request.result(refusal())));
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("known.json");
    let baseline = ["--baseline", file.to_str().unwrap()];
    assert_eq!(certify(&url, TOOLS, &[&baseline[..], &["--update-baseline"]].concat()).code, Some(0));
    let run = certify(&url, TOOLS, &baseline);
    assert_eq!((run.code, run.verdict("tools.works")), (Some(0), Inconclusive), "{}", run.stdout);
    assert!(run.stdout.contains("Refused."), "{}", run.stdout);
    let broken = with_tools(&["a"], |request| request.tool().map(|_| request.error(-32603)));
    assert_eq!(certify(&broken, TOOLS, &baseline).code, Some(3), "another cause is news");
}

#[test]
fn tools_that_could_not_be_tried_are_in_the_headline() {
    let run = certify(&with_tools(&["a"], |_| None), TOOLS, &["--tools", "none"]);
    assert_eq!((run.code, run.outcome("tools.works").gap), (Some(0), Some(NotTried)));
    assert!(run.stdout.contains("Not tried: tools"), "{}", run.stdout);
}

#[test]
fn a_tool_that_never_succeeded_is_listed_as_such() {
    let url = with_tools(&["good", "bad"], |it| (it.tool() == Some("bad")).then(|| it.result(refusal())));
    let run = certify(&url, TOOLS, &[]);
    let tools = run.report().tools;
    let seen: Vec<_> = tools.iter().map(|tool| (&*tool.name, tool.calls > 0, tool.successes > 0)).collect();
    assert!(seen.contains(&("good", true, true)) && seen.contains(&("bad", true, false)), "{seen:?}");
    assert!(run.stdout.contains("bad"), "{}", run.stdout);
}

#[test]
fn every_tool_is_called_and_every_place_is_listed() {
    let names: Vec<_> = (0..260).map(|number| format!("t{number}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let is_broken = |request: &Request| matches!(request.tool(), Some("t3" | "t201" | "t259"));
    let url = with_tools(&names, move |it| is_broken(it).then(|| it.result(structured(json!({"n": "one"})))));
    let run = certify(&url, "tools.structured.conforms", &[]);
    assert!(run.report().tools.iter().all(|tool| tool.successes > 0));
    let outcome = run.outcome("tools.structured.conforms");
    let mut places: Vec<_> = outcome.places.iter().map(|place| &place.name).collect();
    places.sort();
    assert_eq!((outcome.verdict, format!("{places:?}")), (Fail, r#"["tool t201", "tool t259", "tool t3"]"#.into()));
}

#[test]
fn a_credential_is_looked_for_only_if_it_was_given_as_one() {
    let url = with_tools(&["a"], |request| {
        let heard = ["authorization", "x-region"].map(|name| request.headers.get(name));
        let text = json!([{"type": "text", "text": format!("{heard:?}")}]);
        request.tool().map(|_| request.result(json!({"content": text, "structuredContent": {"n": 1}})))
    });
    let given = [("Authorization: Bearer made-up-7-value", true), ("X-Region: made-up-7-value", false)];
    for (header, is_credential) in given {
        let run = certify(&url, "credentials.*", &["--header", header]);
        assert_eq!(run.verdict("credentials.not-disclosed").is_finding(), is_credential, "{}", run.stdout);
        assert!(!is_credential || !(run.stdout + &run.json).contains("made-up-7-value"));
    }
}

#[test]
fn a_credential_is_found_in_a_header_and_in_a_body_that_is_no_message() {
    for head in ["500 Oops\r\nx-debug: made-up-7-value\r\n\r\n", "400 Bad Request\r\n\r\nTraceback: made-up-7-value"] {
        let url = with_tools(&["a"], move |request| request.tool().map(|_| head.into()));
        let run = certify(&url, "{credentials.*,tools.works}", &["--header", "Authorization: Bearer made-up-7-value"]);
        assert!(run.verdict("credentials.not-disclosed").is_finding(), "{}", run.stdout);
    }
}

#[test]
fn a_throttled_call_is_no_sign_of_validation() {
    let throttled = json!({"content": [{"type": "text", "text": "Rate limit exceeded"}], "isError": true});
    let is_invalid = |it: &Request| it.tool() == Some("a") && !it.message["params"]["arguments"]["n"].is_number();
    let url = with_tools(&["a"], move |it| is_invalid(it).then(|| it.result(throttled.clone())));
    assert_eq!(certify(&url, TOOLS, &[]).verdict("tools.arguments.validated"), Inconclusive);
}

#[test]
fn what_a_tool_gives_is_placed_at_that_tool_whatever_the_form_of_the_request() {
    let url = with_tools(&["a"], |it| (it.tool() == Some("a")).then(|| it.result(structured(json!({"n": "one"})))));
    let outcome = certify(&url, "{tools.structured.*,accepts.*}", &[]).outcome("tools.structured.conforms");
    assert_eq!(Vec::from_iter(outcome.places.iter().map(|place| &*place.name)), ["tool a"]);
}
