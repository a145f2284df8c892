//! Merged shards have the verdicts of one run.

use mcpassay_reports::{Report, Verdict};

use crate::program::Folder;

fn verdicts(report: &Report) -> Vec<(&str, &str, &str, Verdict)> {
    let outcomes = report.properties.iter().chain(&report.results);
    outcomes.map(|it| (it.subject.as_str(), it.id.as_str(), it.revision.as_str(), it.verdict)).collect()
}

/// `line` has `{}` where the flags go. Gives the shards.
#[track_caller]
fn merges_into_the_whole(line: &str, count: u32, code: i32) -> Vec<Report> {
    let folder = Folder::new();
    folder.exits(&line.replace("{}", "--json whole.json"), code);
    let names: Vec<_> = (1..=count).map(|number| format!("{number}.json")).collect();
    for (number, name) in (1..).zip(&names) {
        folder.run(&line.replace("{}", &format!("--shard {number}/{count} --json {name}")));
    }
    let backwards: Vec<_> = names.iter().rev().cloned().collect();
    folder.exits(&format!("report merge {} --json merged.json", backwards.join(" ")), code);
    let (whole, merged) = (folder.report("whole.json"), folder.report("merged.json"));
    assert_eq!(verdicts(&merged).len(), verdicts(&whole).len());
    verdicts(&merged).into_iter().zip(verdicts(&whole)).for_each(|(merged, whole)| assert_eq!(merged, whole));
    assert_eq!((merged.caveats(), &merged.subjects), (whole.caveats(), &whole.subjects));
    let shards: Vec<_> = names.iter().map(|name| folder.report(name)).collect();
    assert!(shards.iter().all(|shard| verdicts(shard) != verdicts(&whole)), "a shard did all the work");
    shards
}

#[test]
fn of_a_server_on_stdio() {
    let line = "certify server {} -- mcpassay reference server --revision 2025-11-25 --fault crashes-on-bad-json";
    merges_into_the_whole(line, 3, 1);
}

#[test]
fn of_a_server_on_http() {
    let line = "certify server {} --revision 2026-07-28 --tools all --url http://127.0.0.1:{port}/mcp -- \
                mcpassay reference server --transport http --port {port}";
    merges_into_the_whole(line, 2, 0);
}

#[test]
fn of_a_client() {
    merges_into_the_whole("certify client {} --revision 2026-07-28 -- mcpassay reference client {url}", 2, 0);
}

#[test]
fn of_the_model() {
    let shards = merges_into_the_whole("model check mcp attestmcp {}", 3, 1);
    let dealt = || shards.iter().map(|shard| shard.results.len());
    assert!(dealt().max() <= dealt().min().map(|least| least + 1));
    merges_into_the_whole("model diff attestmcp mcp --property message-integrity,isolation,least-privilege {}", 2, 1);
    merges_into_the_whole("model ablate attestmcp --property isolation --set bounds.servers=2 {}", 2, 0);
}

#[test]
fn of_a_design_with_a_property_that_rests_on_another() {
    merges_into_the_whole("model check attestmcp --property origin-authenticity,isolation {}", 2, 1);
    let line = "model check attestmcp-hardened --set replay.floor=false --property message-integrity,isolation {}";
    merges_into_the_whole(line, 2, 3);
}

#[test]
fn only_every_shard_of_one_run_will_do() {
    let folder = Folder::new();
    for (flags, name) in
        [("mcp --shard 1/3", "a"), ("mcp --shard 3/3", "c"), ("attestmcp --shard 2/3", "other"), ("mcp", "whole")]
    {
        folder.exits(&format!("model check {flags} --json {name}"), 1);
    }
    folder.says("report merge a c --json merged", 2, "missing shard 2/3");
    folder.says("report merge a c a", 2, "a: shard 1/3 is given twice");
    folder.says(
        "report merge a c other",
        2,
        "other: it is not from the same run as the first report: they differ in the target",
    );
    folder.says("report merge a c whole", 2, "whole: it was not written with --shard");
    folder.says("model check --shard 0/3", 2, "from 1/3 to 3/3");
    assert!(!folder.file("merged").exists());
}

#[test]
fn shards_must_share_their_design_and_their_cases() {
    let folder = Folder::new();
    for (number, mode) in [(1, "strict"), (2, "permissive")] {
        folder.write("mine.toml", format!("extends = \"attestmcp\"\nclient.mode = \"{mode}\"\n"));
        folder.run(&format!("model check mine.toml --shard {number}/2 --json model-{number}"));
        let flags = format!("--seed 1 --cases {} --shard {number}/2 --json fuzz-{number}", 8 * number);
        folder.run(&format!("fuzz server {flags} -- mcpassay reference server"));
    }
    folder.says("report merge model-1 model-2", 2, "`client.mode of mine.toml`");
    folder.says("report merge fuzz-1 fuzz-2", 2, "`--cases`");
}
