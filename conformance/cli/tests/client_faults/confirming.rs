//! A failure is played again alone, says where it is, and has a command that shows it.

use super::*;

fn outcome<'a>(report: &'a Report, id: &str) -> &'a Outcome {
    report.results.iter().find(|outcome| outcome.id == id).unwrap()
}

/// Runs the command of each place of the row's finding, and complains of one that does not show it there.
fn shows_again(row: &Row) -> Option<String> {
    let report = row.certify(row.scenario, row.fault).report();
    let found = outcome(&report, row.requirement);
    let mut commands: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    found.places.iter().for_each(|place| commands.entry(&place.reproduce).or_default().push(&place.name));
    let is_shown = |(command, places): (&&str, &Vec<&str>)| {
        let folder = tempfile::tempdir().unwrap();
        let command = command.replacen("mcpassay certify client", "\"$0\" certify client --json again.json", 1);
        Command::new("sh").args(["-c", &command, MCPASSAY]).current_dir(&folder).output().unwrap();
        let again = Report::from_json(&std::fs::read_to_string(folder.path().join("again.json")).unwrap()).unwrap();
        places.iter().all(|name| outcome(&again, row.requirement).places.iter().any(|place| place.name == *name))
    };
    (commands.is_empty() || !commands.iter().all(is_shown)).then(|| format!("{}: {commands:#?}", row.fault))
}

#[test]
fn a_command_shows_its_failure_again() {
    let sample = ["omits-jsonrpc", "decodes-each-chunk", "reads-only-json", "crashes-on-stray", "keeps-dead-session"];
    let rows: Vec<Row> = rows().into_iter().filter(|row| sample.contains(&row.fault)).collect();
    assert!(rows.len() >= sample.len());
    check_each(&rows, 4, shows_again);
}

#[test]
#[ignore = "it plays the whole table twice"]
fn every_command_shows_its_failure_again() {
    check_each(&rows(), 8, shows_again);
}

#[test]
fn a_finding_names_each_method_that_has_it() {
    let options = ["--revision", "2025-11-25", "--scenario", "clean"];
    let faults = ["--fault", "omits-jsonrpc@method=tools/call", "--fault", "omits-jsonrpc@method=resources/read"];
    let report = certify(&options, &[&[MCPASSAY, "reference", "client"], &faults[..]].concat()).report();
    let places = &outcome(&report, "client.message.version").places;
    let names: BTreeSet<&str> = places.iter().map(|place| place.name.as_str()).collect();
    assert!(names.contains("method tools/call") && names.contains("method resources/read"), "{names:?}");
    assert!(!names.contains("method tools/list") && places.iter().all(|place| place.intermittent.is_none()));
}

#[test]
fn a_failure_that_does_not_repeat_is_intermittent() {
    // Only the first start has the fault.
    let script = r#"mkdir started 2>/dev/null && exec "$0" reference client --fault anonymous "$1"; exec "$0" reference client "$1""#;
    let report =
        certify(&["--revision", "2025-11-25", "--scenario", "clean"], &["sh", "-c", script, MCPASSAY]).report();
    let found = outcome(&report, "client.initialize.params");
    assert_eq!((found.verdict, found.places[0].intermittent), (Verdict::Fail, Some(Rate::new(1, 4))));
}

#[test]
fn a_crash_shows_the_end_of_standard_error() {
    let script =
        r#"echo 'last words' >&2; exec "$0" reference client --fault crashes-on-bad-json@method=resources/read "$1""#;
    let run = certify(&["--revision", "2025-11-25", "--scenario", "bad-json"], &["sh", "-c", script, MCPASSAY]);
    let report = run.report();
    let [place] = &outcome(&report, "client.survives.bad-json").places[..] else { panic!("{run:?}") };
    assert!(place.name == "method resources/read" && place.stderr.contains(&"last words".into()), "{place:?}");
    assert!(run.stdout.contains("last words"));
}
