//! What must stay in step across the formats, and the rules that follow from a whole report.

use std::collections::BTreeSet;
use std::slice::from_ref;

use serde_json::{Value, json};

use crate::*;

/// Names every field, so that a new one does not compile until it is here too.
fn full() -> Report {
    let word = |name: &str| format!("the-{name}");
    let place = Place {
        name: word("place"),
        verdict: Verdict::Fail,
        baselined: true,
        intermittent: Some(Rate::new(1, 4)),
        expected: word("expected"),
        observed: word("observed"),
        wire: vec![WireLine { sent: true, text: word("line") }],
        stderr: vec![word("traceback")],
        reproduce: word("command"),
    };
    let outcome = Outcome {
        gap: Some(Gap::NotTried),
        causes: ["refusal".into()].into(),
        intermittent: place.intermittent,
        stderr: place.stderr.clone(),
        places: vec![place],
        id: word("id"),
        subject: word("subject"),
        verdict: Verdict::Fail,
        baselined: true,
        moot: true,
        withheld: true,
        unproved: true,
        revision: word("revision"),
        level: word("level"),
        rule: word("rule"),
        link: "https://spec.invalid/the-link".into(),
        expected: word("expected"),
        observed: word("observed"),
        advice: word("advice"),
        known: word("known"),
        file: word("file"),
        wire: vec![WireLine { sent: true, text: word("line") }],
        reproduce: word("command"),
        search: Some(Search { states: 1, bounds: Default::default() }),
        trace: vec![TraceStep { from: word("sender"), to: Some(word("receiver")), text: word("step") }],
    };
    let (id, subject, revision, reason) = (word("id"), word("subject"), word("revision"), word("reason"));
    let (places, command) = (vec![word("place")], word("command"));
    let accepted = vec![Accepted {
        id,
        subject,
        revision,
        places,
        command,
        target: word("target"),
        unnamed: true,
        warning: true,
        intermittent: true,
        never_worked: true,
        reason,
    }];
    Report {
        format: FORMAT,
        mcpassay: word("version"),
        command: word("command"),
        subjects: vec![Subject {
            name: word("subject"),
            own_name: word("own"),
            facts: [(word("name"), word("fact"))].into(),
        }],
        filters: vec![word("filter")],
        cut_short: Some(word("cause")),
        limits: vec![word("limit")],
        notes: vec![word("note")],
        tools: vec![ToolCalls { name: word("tool"), callable: true, calls: 1, successes: 0, observed: word("error") }],
        shard: "1/2".parse().ok(),
        plan: [(word("setting"), word("value"))].into(),
        cases: Some(1),
        fail_on_warn: true,
        baseline: Some(Applied { stale: accepted.clone(), accepted }),
        properties: vec![outcome.clone()],
        results: vec![outcome],
    }
}

fn report(results: Value) -> Report {
    Report::from_json(&json!({"format": 1, "results": results}).to_string()).unwrap()
}

fn assert_same_members(value: &Value, schema: &Value, root: &Value) {
    let schema = schema["$ref"].as_str().map_or(schema, |path| root.pointer(&path[1..]).unwrap());
    if let Some(items) = value.as_array() {
        assert_same_members(&items[0], &schema["items"], root);
    } else if let Some(described) = schema["properties"].as_object() {
        let written: BTreeSet<_> = value.as_object().unwrap().keys().collect();
        assert_eq!(written, described.keys().collect(), "schema.json is not what is written");
        described.iter().for_each(|(name, schema)| assert_same_members(&value[name], schema, root));
    }
}

#[test]
fn the_schema_describes_every_member() {
    let schema = serde_json::from_str(SCHEMA).unwrap();
    assert_same_members(&json!(full()), &schema, &schema);
}

#[test]
fn every_format_shows_every_field_of_the_evidence() {
    let (report, mut unaccepted) = (full(), full());
    // SARIF leaves out what a baseline accepts.
    unaccepted.results[0].baselined = false;
    unaccepted.results[0].places.iter_mut().for_each(|place| place.baselined = false);
    let pages = [
        terminal::render(&report, terminal::Options::default().verbose(true)),
        html::render(from_ref(&report)),
        markdown::render(from_ref(&report)),
        junit::render(from_ref(&report)),
    ];
    let sarif = (&unaccepted, sarif::render(from_ref(&unaccepted), &|_| None));
    for (report, page) in pages.into_iter().map(|page| (&report, page)).chain([sarif]) {
        for field in report.results[0].fields().iter().flatten() {
            assert!(page.contains(&*field.text), "{} is not in {page}", field.name);
        }
        assert!(page.contains("the-limit") && page.contains("the-note"), "{page}");
    }
}

#[test]
fn a_name_is_the_same_in_words_and_in_json() {
    use Standing::*;
    Verdict::ALL.iter().for_each(|verdict| assert_eq!(json!(verdict), verdict.name()));
    [Failed, Incomplete, Baselined, Partial, Passed].iter().for_each(|it| assert_eq!(json!(it), it.name()));
}

#[test]
fn an_entry_is_stale_only_if_the_run_shows_that_its_failure_is_gone() {
    let known = Baseline::from_json(r#"{"format": 1, "accepted": [{"id": "a", "reason": "ours"}]}"#).unwrap();
    let result = |id, verdict| json!({"id": id, "subject": "s", "verdict": verdict});
    for (results, is_stale) in [
        (json!([result("a", "pass")]), true),
        (json!([result("b", "pass")]), true),
        (json!([result("a", "not-applicable"), result("b", "pass")]), true),
        (json!([result("a", "warn")]), false),
        (json!([result("a", "inconclusive"), result("b", "pass")]), false),
        (json!([result("a", "inconclusive"), result("a", "pass")]), false),
        (json!([result("a", "not-applicable")]), false),
        (json!([]), false),
    ] {
        let (mut run, mut updated) = (report(results.clone()), known.clone());
        updated.update(&run);
        known.apply(&mut run);
        assert_eq!(
            (!run.stale().is_empty(), updated.accepted() != known.accepted()),
            (is_stale, is_stale),
            "{results}"
        );
    }
}

#[test]
fn markdown_gives_up_facts_and_wire_logs_before_a_finding() {
    let wire = vec![json!({"sent": true, "text": "x".repeat(900)}); 100];
    let mut run = report(json!([
        {"id": "talkative", "subject": "s", "verdict": "fail", "wire": wire},
        {"id": "brief", "subject": "s", "verdict": "warn"},
    ]));
    run.subjects.push(Subject::new("s", (0..100).map(|number| (number.to_string(), "y".repeat(900))).collect()));
    let page = markdown::render(&[run]);
    assert!(page.len() < 65_536);
    for words in ["FAIL `talkative`", "WARN `brief`", "- 0: `y", "do not fit"] {
        assert!(page.contains(words), "{words}");
    }
}

#[test]
fn a_page_of_diagrams_has_no_live_link_or_mention() {
    let mut run = full();
    run.results[0].subject = "https://a.invalid @someone".into();
    assert!(mermaid::render(&run).starts_with("## `https://a.invalid` `@someone`: the-id\n"));
}

#[test]
fn properties_follow_the_findings_and_say_that_they_are_none() {
    let mut run = full();
    (run.command, run.properties[0].observed) = ("certify server".into(), "the-property".into());
    let text = terminal::render(&run, terminal::Options::default().verbose(true));
    for page in [text, markdown::render(from_ref(&run)), html::render(from_ref(&run))] {
        let places = ["the-advice", "an optional extension", "the-property"].map(|words| page.rfind(words).unwrap());
        assert!(places.is_sorted(), "{page}");
    }
}

#[test]
fn the_last_lines_explain_the_arrows_the_filters_and_the_totals() {
    let wire = json!([{"sent": true, "text": "ping"}]);
    let under = |revision| json!({"id": "a", "subject": "s", "verdict": "fail", "revision": revision, "wire": wire});
    let mut run = report(json!([under("one"), under("two")]));
    (run.command, run.filters) = ("certify client".into(), vec!["--only a".into(), "(a replay)".into()]);
    Baseline::from_json(r#"{"format": 1, "accepted": [{"id": "a", "revision": "one"}]}"#).unwrap().apply(&mut run);
    let page = terminal::render(&run, terminal::Options::default());
    for words in
        ["→ is what mcpassay sent", "full run: a replay; --only a\n", "By rule: 1 fail, 0 warn.", "(1 accepted by"]
    {
        assert!(page.contains(words), "{words:?} is not in {page}");
    }
}
