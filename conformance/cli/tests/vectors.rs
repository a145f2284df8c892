//! `vectors run` on programs that answer rightly, wrongly and not at all, and `vectors export`.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use mcpassay_reports::Verdict;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::program::{Folder, Run};

/// Answers each case with its line in the file `answers`.
const LOOK_UP: &str = r#"while read -r line; do id=${line#*\"id\":\"}; grep -F "\"${id%%\"*}\"" answers; done"#;

fn command(folder: &Folder, options: &str, script: Option<&str>) -> Command {
    let script = script.into_iter().flat_map(|script| ["--", "sh", "-c", script]);
    folder.command("vectors run --json report.json".split(' ').chain(options.split_whitespace()).chain(script))
}

/// `answers` holds the right answers, but for one wrong MAC and one unsupported case.
fn run(options: &str, script: Option<&str>) -> Run {
    let folder = Folder::new();
    let answer = |case: &mcpassay_vectors::Case| match case.id.as_str() {
        "primitive.hmac.rfc4231-2" => json!({"id": case.id, "output": {"mac": "00"}}),
        "primitive.hmac.rfc4231-3" => json!({"id": case.id, "unsupported": true}),
        _ => json!({"id": case.id, "output": case.expected}),
    };
    let answers: String = mcpassay_vectors::cases().iter().map(|case| format!("{}\n", answer(case))).collect();
    folder.write("answers", answers);
    folder.finish(command(&folder, options, script).spawn().unwrap())
}

fn counts(run: &Run) -> [usize; 3] {
    [Verdict::Pass, Verdict::Fail, Verdict::NotApplicable].map(|verdict| run.report().count(verdict))
}

#[test]
fn the_library_passes_every_case() {
    let run = run("", None);
    assert_eq!((run.code, counts(&run)), (Some(0), [mcpassay_vectors::cases().len(), 0, 0]));
}

#[test]
fn a_profile_leaves_out_the_other() {
    let results = run("--profile paper", None).report().results;
    assert!(results.iter().any(|outcome| outcome.id.starts_with("json.")));
    assert!(!results.iter().any(|outcome| outcome.id.contains(".hardened.") || outcome.rule.starts_with("AT-804")));
}

#[test]
fn a_wrong_answer_fails_its_case_alone() {
    assert_eq!(run("--only pin.* --only host.*", Some(LOOK_UP)).code, Some(0));
    let run = run("--only primitive.hmac.*", Some(LOOK_UP));
    assert_eq!((run.code, counts(&run)), (Some(1), [4, 1, 1]));
    let failure = &run.report().results[1];
    assert!(failure.expected.starts_with("at output/mac: \"5bdc") && failure.observed == "\"00\"");
    assert!(failure.reproduce.ends_with("--only primitive.hmac.rfc4231-2 -- <your command>"));
}

#[test]
fn a_program_is_started_again_after_a_crash_a_hang_or_noise() {
    for (fault, words) in [
        ("exit 7", "status: 7"),
        ("sleep 60", "no answer in 3 s"),
        ("yes", "not JSON"),
        ("yes | tr -d '\\n'", "not JSON"),
        ("echo {}", "id of the case"),
    ] {
        let script = format!("if ! [ -e started ]; then : >started; {fault}; fi; {LOOK_UP}");
        let run = run("--only primitive.hkdf.* --timeout 3", Some(&script));
        assert_eq!(counts(&run), [2, 1, 0], "{fault}");
        assert!(run.report().results[0].observed.contains(words), "{fault}");
    }
}

#[test]
fn a_run_that_tests_nothing_does_not_pass() {
    let dead = run("", Some("printf 'no \\033[2Jmodule\\n' >&2"));
    assert!(
        dead.code == Some(2) && dead.stderr.contains("answered none") && dead.stderr.contains("no \\u{1b}[2Jmodule")
    );
    assert_eq!(run("--only primitive.hmac.rfc4231-3", Some(LOOK_UP)).code, Some(3));
    assert_eq!(run("--only nothing.*", None).code, Some(2));
    assert_eq!(run("-- ./missing", None).code, Some(2));
}

#[test]
fn an_interrupted_run_writes_its_report_and_ends_the_program() {
    let folder = Folder::new();
    let script = "mkfifo alive; echo ready >&2; sleep 600 >alive & wait";
    let mut child = command(&folder, "--timeout 600", Some(script)).stdout(Stdio::null()).spawn().unwrap();
    BufReader::new(child.stderr.take().unwrap()).read_line(&mut String::new()).unwrap();
    let alive = fs::File::open(folder.path().join("alive")).unwrap();
    kill(Pid::from_raw(child.id().try_into().unwrap()), Signal::SIGINT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert_eq!(folder.report("report.json").cut_short.unwrap(), "the run was interrupted");
    // The pipe ends when the program's own child does.
    assert_eq!(std::io::read_to_string(alive).unwrap(), "");
}

#[test]
fn no_secret_reaches_the_report_or_the_log() {
    let echo =
        r#"echo "$MY_TOKEN" >&2; read -r line; echo "{\"id\":\"primitive.hmac.rfc4231-2\",\"output\":\"$MY_TOKEN\"}""#;
    let run = run("--only primitive.hmac.rfc4231-2", Some(&format!("MY_TOKEN=opaque-7-value; {echo}")));
    let shown = run.output() + &run.json;
    assert!(shown.contains("stderr: [redacted]") && !shown.contains("opaque"), "{shown}");
}

#[test]
fn exported_files_follow_their_schema() {
    let folder = Folder::new();
    folder.exits("vectors export .", 0);
    let read = |path| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap();
    let schema = jsonschema::validator_for(&read(folder.path().join("schema.json"))).unwrap();
    let mut ids = BTreeSet::new();
    for entry in fs::read_dir(folder.path().join("cases")).unwrap() {
        let mut file = read(entry.unwrap().path());
        schema.validate(&file).unwrap_or_else(|error| panic!("{}: {error}", error.instance_path()));
        for case in file["cases"].as_array().unwrap() {
            assert!(ids.insert(case["id"].to_string()), "two cases are named {}", case["id"]);
        }
        file["cases"][0]["input"]["surprise"] = json!(1);
        assert!(!schema.is_valid(&file));
    }
    assert_eq!(ids.len(), mcpassay_vectors::cases().len());
}
