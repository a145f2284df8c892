//! Tests that a recording loses nothing, and opens after damage.

use super::*;

#[test]
fn runs_at_once_lose_nothing_even_after_half_a_line() {
    let recording = Recording::written([]);
    fs::write(recording.path(), recording.text() + "\n{\"run\":\"a\",\"n\":3,\"eve").unwrap();
    let input = format!("{}\n", json!({"pad": "x".repeat(5000)})).repeat(50);
    std::thread::scope(|scope| {
        (0..4).for_each(|_| drop(scope.spawn(|| feed(&mut recording.record(&["--", "cat"]), input.clone().into()))));
    });
    let whole = recording
        .text()
        .lines()
        .filter(|line| line.len() > 5000 && serde_json::from_str::<Value>(line).is_ok())
        .count();
    assert_eq!(whole, 4 * 2 * 50);
    assert!(recording.report()["notes"].to_string().contains("never finished: 1"));
}

#[test]
fn the_stored_recording_opens_and_a_spoilt_one_says_why() {
    let stored =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/format-1/recording.jsonl")).unwrap();
    let recording = Recording::new();
    for text in [
        stored.clone(),
        format!("\u{feff}{}", stored.trim_end().replace('\n', "\r\n")),
        stored[..stored.len() - 9].into(),
    ] {
        fs::write(recording.path(), text).unwrap();
        assert_eq!(recording.findings(), ["client.meta.keys"]);
    }
    for (old, new, cause) in [("\"format\":1", "\"format\":99", "format 99"), ("\"n\":2,", "\"n\"2,", "line 4")] {
        fs::write(recording.path(), stored.replacen(old, new, 1)).unwrap();
        let output = Command::new(MCPASSAY).arg("replay").arg(recording.path()).output().unwrap();
        assert!(
            output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{output:?}"
        );
    }
}

#[test]
fn a_deleted_file_is_begun_anew() {
    let recording = Recording::new();
    // The first write makes the file. The server waits for that, since nothing else tells of it.
    let script =
        r#"echo first; until grep -qs 'bytes":"first' "$FILE"; do sleep 0.01; done; rm "$FILE"; echo $((40 + 2))"#;
    feed(recording.record(&["--", "sh", "-c", script]).env("FILE", recording.path()), Vec::new());
    assert!(recording.text().starts_with(r#"{"kind":"recording""#) && recording.text().contains(r#""bytes":"42""#));
}

#[test]
fn zeros_in_the_file_are_a_gap() {
    let recording = Recording::written(pings(1..3).chain([call(9), ('<', json!({"id": 9, "result": {"content": 1}}))]));
    let (text, zeros) = (recording.text(), "\0".repeat(200));
    let middle = text.find("ping").unwrap();
    let overwritten = format!("{}{zeros}{}", &text[..middle], &text[middle + zeros.len()..]);
    for spoilt in [overwritten, format!("{zeros}{text}"), format!("{text}\n{zeros}\n")] {
        fs::write(recording.path(), spoilt).unwrap();
        let report = recording.report();
        assert!(
            having(&report, &["fail", "warn"]) == ["tools.call.result"]
                && report["limits"].to_string().contains("zeros")
        );
    }
}
