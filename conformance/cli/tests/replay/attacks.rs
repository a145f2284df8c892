use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use mcpassay_reports::Verdict::{self, Fail, Inconclusive, NotApplicable, Pass};
use serde_json::{Value, json};

use super::{MCPASSAY, run};

const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../vectors/scenarios");

fn scenarios(folder: &Path) -> BTreeMap<String, Value> {
    let files = folder.read_dir().unwrap().flat_map(|design| design.unwrap().path().read_dir().unwrap());
    let read =
        files.map(|file| serde_json::from_slice::<Value>(&std::fs::read(file.unwrap().path()).unwrap()).unwrap());
    read.map(|scenario| (scenario["name"].as_str().unwrap().to_owned(), scenario)).collect()
}

fn with_wire_form(design: &str) -> Vec<String> {
    let playable = |(name, scenario): (String, Value)| {
        (name.starts_with(design) && scenario["steps"][0]["do"] != "unforced").then_some(name)
    };
    scenarios(Path::new(FROZEN)).into_iter().filter_map(playable).collect()
}

fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort_unstable();
    names
}

fn export(arguments: &[&str]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let done = Command::new(MCPASSAY).args(["model", "check", "--export"]).arg(folder.path()).args(arguments).output();
    assert_eq!(done.unwrap().status.code(), Some(1));
    folder
}

#[test]
fn the_frozen_scenarios_are_what_the_model_exports() {
    let fresh = scenarios(export(&["mcp", "attestmcp"]).path());
    assert!(fresh == scenarios(Path::new(FROZEN)), "run: mcpassay model check --export vectors/scenarios");
}

#[test]
fn each_attack_on_the_paper_succeeds_against_it() {
    let paper = run("replay", "scenarios/attestmcp --attest paper --timeout 60");
    assert_eq!(sorted(paper.having(Fail)), with_wire_form("attestmcp/"), "{}", paper.output());
    assert_eq!((paper.code, paper.having(Pass).len()), (Some(1), 0));
}

#[test]
fn each_attack_on_plain_mcp_succeeds_against_it() {
    let plain = run("replay", "scenarios/mcp --timeout 60");
    assert_eq!(sorted(plain.having(Fail)), with_wire_form("mcp/"), "{}", plain.output());
}

#[test]
fn the_repair_stops_every_attack() {
    let hardened = run("replay", "scenarios --attest hardened --timeout 60");
    assert_eq!(sorted(hardened.having(Pass)), with_wire_form(""), "{}", hardened.output());
    assert_eq!(hardened.code, Some(0));
    // Only the real window of 1,000 gives this reason.
    assert!(hardened.outcome("attestmcp/repeated-at-host").observed.ends_with("below-window"));
}

#[test]
fn a_server_alone_is_judged_only_by_attacks_on_servers() {
    let plain = run("replay", "scenarios/mcp --timeout 60 -- mcpassay reference server --fault unbound-request-state");
    assert_eq!(plain.having(Fail), ["mcp/altered", "mcp/repeated-at-server", "mcp/state-moved", "mcp/state-reused"]);
    assert_eq!(plain.outcome("mcp/ungranted").verdict, NotApplicable);
}

#[test]
fn a_client_that_acts_by_itself_is_attacked_too() {
    let attacks = ["mcp/ungranted", "mcp/impostor", "mcp/repeated-at-host", "mcp/substituted"];
    let files = attacks.map(|attack| format!("scenarios/{attack}.json")).join(" ");
    let client = "--client mcpassay~reference~client~{server}";
    let plain = run("replay", &format!("{files} scenarios/mcp/misattributed.json --timeout 60 {client}"));
    assert_eq!(plain.having(Fail), attacks, "{plain:?}");
    assert_eq!(plain.having(Inconclusive), ["mcp/misattributed"], "{plain:?}");
}

#[test]
fn a_step_that_cannot_be_forced_is_no_pass() {
    let no_tools = run("replay", "mcp/repeated-at-server --tools none --timeout 60");
    assert_eq!((no_tools.code, no_tools.having(Inconclusive).len()), (Some(3), 1));
    // It refuses the handshake, which is no defence against the attack that would have followed.
    let stateless =
        run("replay", "mcp/repeated-at-server --timeout 60 -- mcpassay reference server --revision 2026-07-28");
    assert_eq!((stateless.code, stateless.having(Inconclusive).len()), (Some(3), 1));
    run("replay", "mcp/altered -- true").could_not_run(&["no honest connection"]);
    run("replay", "mcp/ungranted --client true").could_not_run(&["no honest connection"]);
}

/// The verdict on the frozen attack `name` after `change`, played on `target`.
fn changed(name: &str, target: &str, change: impl FnOnce(&mut [Value])) -> Verdict {
    let (file, mut scenario) = (tempfile::NamedTempFile::new().unwrap(), scenarios(Path::new(FROZEN))[name].clone());
    change(scenario["steps"].as_array_mut().unwrap());
    std::fs::write(&file, scenario.to_string()).unwrap();
    run("replay", &format!("{} --timeout 60{target}", file.path().display())).outcome(name).verdict
}

#[test]
fn a_server_that_fails_at_a_repeated_call_has_not_refused_it() {
    let error = |code: i64| json!({"error": {"code": code, "message": "No."}});
    for (reply, verdict) in [
        (json!({"result": {"content": [], "isError": true}}), Inconclusive),
        (error(-32603), Inconclusive),
        (error(0), Inconclusive),
        (error(-32600), Pass),
    ] {
        let replying = |steps: &mut [Value]| steps.last_mut().unwrap()["reply"] = reply.clone();
        assert_eq!(changed("mcp/repeated-at-server", " -- {server}", replying), verdict, "{reply}");
    }
}

#[test]
fn a_scenario_calls_only_the_tools_that_are_allowed() {
    let name = "mcp/repeated-at-server";
    let writing = |steps: &mut [Value]| steps[7]["message"]["params"]["name"] = "write_mark".into();
    let editing = |steps: &mut [Value]| {
        steps[8] = json!({"do": "edit", "name": "m5", "copy": "m4", "set": {"/params/name": "write_mark"}});
        steps[9]["message"] = "m5".into();
    };
    let server = " -- mcpassay reference server";
    assert_eq!([changed(name, server, writing), changed(name, server, editing)], [Inconclusive; 2]);
    let echoing =
        |steps: &mut [Value]| steps[7]["message"]["params"] = json!({"name": "echo", "arguments": {"text": "a"}});
    assert_eq!(changed(name, server, echoing), Fail);
    assert_eq!(changed(name, &format!(" --tools add{server}"), echoing), Inconclusive);
}

#[test]
fn an_attack_on_an_end_that_the_harness_plays_has_not_succeeded() {
    let played = |steps: &mut [Value]| {
        steps.iter_mut().filter(|step| step["do"] == "listen").for_each(|step| step["honest"] = false.into());
    };
    assert_eq!(changed("mcp/altered", "", played), Inconclusive);
}

#[test]
fn an_attack_on_a_weaker_design_is_stopped_by_what_that_design_lacks() {
    let weaker = export(&["attestmcp", "--set", "certificate.proves-key=false", "--property", "origin-authenticity"]);
    let impostor = weaker.path().join("attestmcp/impostor.json");
    let paper = run("replay", &format!("{} --attest paper --timeout 60", impostor.display()));
    assert!(paper.outcome("attestmcp/impostor").observed.ends_with("bad-hello-signature"), "{}", paper.output());
}

#[test]
fn a_damaged_scenario_is_refused_by_name() {
    let (folder, original) = (tempfile::tempdir().unwrap(), scenarios(Path::new(FROZEN))["mcp/altered"].clone());
    let path = folder.path().join("damaged.json");
    for (pointer, value, cause) in [
        ("/format", json!(2), "has format 2"),
        ("/steps/0/do", json!("shout"), "unknown variant"),
        ("/steps/2/from", json!("nobody"), "step 3: no earlier step gives the name"),
        ("/steps/2/message", json!([]), "step 3: its message"),
        ("/steps", json!([]), "its last step"),
    ] {
        let mut damaged = original.clone();
        *damaged.pointer_mut(pointer).unwrap() = value;
        std::fs::write(&path, damaged.to_string()).unwrap();
        run("replay", &path.display().to_string()).could_not_run(&[cause]);
    }
    run("replay", "mcp/no-such").could_not_run(&["there is no attack"]);
}
