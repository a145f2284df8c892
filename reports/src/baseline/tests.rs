//! What a baseline accepts, finds stale and keeps.

use serde_json::{Value, json};

use crate::{Baseline, Report, Standing};

fn run(command: &str, mut results: Value) -> Report {
    results.as_array_mut().unwrap().iter_mut().for_each(|result| result["subject"] = "s".into());
    Report::from_json(&json!({"format": 1, "command": command, "results": results}).to_string()).unwrap()
}

/// A certification in which one rule fails at these tools. A final `?` marks an intermittent failure.
fn failing(tools: &[&str]) -> Report {
    let place = |tool: &&str| {
        let rate = tool.ends_with('?').then(|| json!({"seen": 1, "runs": 4}));
        let name = format!("tool {}", tool.trim_end_matches('?'));
        json!({"name": name, "verdict": "fail", "observed": name, "intermittent": rate})
    };
    let (verdict, places) = (if tools.is_empty() { "pass" } else { "fail" }, Vec::from_iter(tools.iter().map(place)));
    run("certify server", json!([{"id": "tools.rule", "revision": "r", "verdict": verdict, "places": places}]))
}

fn updated(mut baseline: Baseline, report: &Report) -> Baseline {
    baseline.update(report);
    Baseline::from_json(&baseline.to_json()).unwrap()
}

fn held(baseline: &Baseline, mut report: Report) -> Report {
    baseline.apply(&mut report);
    assert_eq!(Report::from_json(&report.to_json()).unwrap(), report);
    report
}

#[test]
fn only_the_places_that_were_shown_are_accepted() {
    let known = updated(Baseline::default(), &failing(&["a", "b"]));
    assert_eq!(held(&known, failing(&["b", "a"])).exit_code(), 0);
    let wider = held(&known, failing(&["a", "c", "b"]));
    assert_eq!((wider.exit_code(), &*wider.results[0].observed), (1, "tool c"));
    assert_eq!(held(&known, failing(&["a"])).stale()[0].places, ["tool b"]);
    assert_eq!(updated(known, &failing(&["c", "a"])).accepted()[0].places, ["tool a", "tool c"]);
}

#[test]
fn an_intermittent_failure_is_accepted_whether_it_shows_or_not() {
    for earlier in [Baseline::default(), updated(Baseline::default(), &failing(&["a"]))] {
        let known = updated(earlier, &failing(&["a?"]));
        let codes = [&["a"][..], &["a?"], &[], &["b"]].map(|tools| held(&known, failing(tools)).exit_code());
        assert_eq!(codes, [0, 0, 0, 1]);
        assert_eq!(updated(known.clone(), &failing(&[])), known);
    }
}

#[test]
fn an_entry_of_format_1_accepts_any_place_until_it_is_updated() {
    let old = r#"{"format": 1, "accepted": [{"id": "tools.rule", "reason": "ours"}]}"#;
    let old = Baseline::from_json(old).unwrap();
    assert_eq!(held(&old, failing(&["a", "b"])).exit_code(), 0);
    let new = updated(old, &failing(&["a"]));
    assert!(new.to_json().contains(r#""format": 3"#));
    assert_eq!((new.accepted().len(), &*new.accepted()[0].reason), (1, "ours"));
    assert_eq!([&["a"][..], &["a", "b"]].map(|tools| held(&new, failing(tools)).exit_code()), [0, 1]);
}

#[test]
fn another_command_removes_nothing() {
    let old = Baseline::from_json(r#"{"format": 1, "accepted": [{"id": "tools.rule"}]}"#).unwrap();
    for known in [updated(Baseline::default(), &failing(&["a"])), old] {
        let others = [("tools scan", "poisoning.screen"), ("certify client", "client.a"), ("certify server", "AT-101")];
        for (command, id) in others.into_iter().chain([("model check", "least-privilege")]) {
            let other = run(command, json!([{"id": id, "verdict": "pass"}]));
            assert_eq!(updated(known.clone(), &other).accepted(), known.accepted(), "{command}");
            assert_eq!(held(&known, other).exit_code(), 0);
        }
    }
}

#[test]
fn a_feature_that_never_worked_needs_an_entry_of_its_own() {
    let with = |gap| {
        let feature = json!({"id": "tools.works", "verdict": "inconclusive", "gap": gap});
        run("certify server", json!([feature, {"id": "ping.answered", "verdict": "pass"}]))
    };
    let broken = with("never-worked");
    assert_eq!((broken.exit_code(), &*broken.headline()), (3, "Incomplete: tools never worked"));
    let plain = Baseline::from_json(r#"{"format": 1, "accepted": [{"id": "tools.works"}]}"#).unwrap();
    assert_eq!(held(&plain, broken.clone()).exit_code(), 3);
    assert_eq!(held(&updated(plain, &broken), broken).standing(), Standing::Baselined);
    assert_eq!(with("not-tried").headline(), "Passed, but tools could not be tried");
}

/// As [`failing`], for the program that is started by `command` and calls itself `own_name`.
fn failing_on(command: &str, own_name: &str, tools: &[&str]) -> Report {
    let (mut report, mut subject) = (failing(tools), crate::Subject::new(command, Default::default()));
    subject.own_name = own_name.into();
    report.subjects.push(subject);
    report
}

#[test]
fn targets_share_a_file_and_leave_each_other_alone() {
    for [one, other] in [["notes", "mail"], ["", ""]] {
        let notes = |tools| failing_on("python /srv/notes.py --port 1", one, tools);
        let mail = |tools| failing_on("python /srv/mail.py --port 1", other, tools);
        let known = updated(Baseline::default(), &notes(&["a"]));
        assert_eq!(updated(known.clone(), &mail(&[])), known);
        assert_eq!(held(&known, mail(&[])).exit_code(), 0);
        let both = updated(known.clone(), &mail(&["a", "b"]));
        assert_eq!([notes(&["a"]), mail(&["a", "b"])].map(|it| held(&both, it).exit_code()), [0, 0]);
        assert_eq!(updated(both, &mail(&[])), known);

        let moved = |tools| failing_on("/bin/python ./notes.py --port 2", one, tools);
        assert_eq!(held(&known, moved(&["a"])).exit_code(), 0);
        assert!(updated(known, &moved(&[])).accepted().is_empty());
    }
}

#[test]
fn an_entry_accepts_nothing_of_a_program_with_another_name() {
    let old = Baseline::from_json(r#"{"format": 1, "accepted": [{"id": "tools.rule"}]}"#).unwrap();
    assert_eq!(held(&old, failing_on("x", "mail", &["a"])).exit_code(), 0);
    let known = updated(old, &failing_on("x", "notes", &["a"]));
    assert_eq!(held(&known, failing_on("x", "mail", &["a"])).exit_code(), 1);
    assert_eq!(held(&known, failing_on("another command", "notes", &["a"])).exit_code(), 0);
    assert_eq!(known.other_targets(&failing_on("x", "mail", &[])), ["notes"]);
}

#[test]
fn an_entry_with_a_name_accepts_nothing_of_a_program_with_none() {
    for format in [1, 2] {
        let old = json!({"format": format, "accepted": [{"id": "tools.rule"}]});
        let old = Baseline::from_json(&old.to_string()).unwrap();
        assert_eq!(["demo", ""].map(|name| held(&old, failing_on("x", name, &["a"])).exit_code()), [0, 0]);
        for earlier in [old, Baseline::default()] {
            for (written_for, codes) in [("demo", [0, 1]), ("", [1, 0])] {
                let known = updated(earlier.clone(), &failing_on("x", written_for, &["a"]));
                assert_eq!(["demo", ""].map(|name| held(&known, failing_on("y", name, &["a"])).exit_code()), codes);
            }
        }
    }
}
