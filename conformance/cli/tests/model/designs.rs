//! `mcpassay model` on designs.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use serde_json::Value;

use super::{command, model};
use crate::program::Folder;

/// Without reductions, no test waits for its search to end.
const ENDLESS: &str = "extends = 'attestmcp-hardened'\nbounds = { messages = 6, restarts = 4 }";

#[test]
fn check_writes_every_format() {
    let folder = Folder::new();
    let arguments =
        "check mcp attestmcp --property isolation --json report.json --mermaid traces.md --traces traces.json";
    let (code, text) = model(&folder, arguments);
    assert_eq!(code, 1);
    insta::assert_snapshot!(text + &fs::read_to_string(folder.path().join("traces.md")).unwrap());
    assert_eq!(folder.json("report.json")["results"][1]["verdict"], "inconclusive");
    assert_eq!(folder.json("traces.json")["traces"][0]["counterexample"]["breach"], "unapproved-flow");
}

#[test]
fn a_shown_design_can_be_changed_and_compared() {
    let folder = Folder::new();
    let (_, shown) = model(&folder, "show attestmcp-hardened");
    fs::write(folder.path().join("mine.toml"), shown.replace("floor = true", "floor = false")).unwrap();
    let (code, text) = model(&folder, "diff attestmcp-hardened mine.toml --property replay-resistance,isolation");
    assert_eq!(code, 1);
    insta::assert_snapshot!(text);
    let (code, text) = model(&folder, "diff mine.toml attestmcp-hardened --property replay-resistance");
    assert!(code == 0 && text.contains("fail → pass. In the old design: A server accepted twice"), "{text}");
    assert!(model(&folder, "diff mcp mcp --property isolation").1.contains("No setting differs."));
}

#[test]
fn ablate_names_what_is_needed_and_what_is_not() {
    let (code, text) = model(&Folder::new(), "ablate attestmcp --property isolation --set bounds.servers=2");
    let says = |start, end| text.lines().any(|line| line.starts_with(start) && line.ends_with(end));
    assert_eq!(code, 0);
    assert!(says("Caution: ", "bounds.servers is below 3"), "{text}");
    assert!(says("isolation.consent-single-use = false", "breaks isolation"), "{text}");
    assert!(says("isolation.consent-names without \"sources\"", "breaks nothing that held"), "{text}");
}

#[test]
fn a_spent_budget_exits_3() {
    for arguments in
        ["check attestmcp-hardened --time 1ms", "diff mcp attestmcp --time 1ms", "ablate attestmcp --time 1ms"]
    {
        let (code, text) = model(&Folder::new(), arguments);
        assert!(code == 3 && text.contains("the time budget ran out"), "{arguments}: {text}");
    }
}

#[test]
fn bad_input_exits_2_with_its_cause() {
    let folder = Folder::new();
    fs::write(folder.path().join("typo.toml"), "extends = \"mcp\"\n[client]\nmode = \"strcit\"\n").unwrap();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    for (arguments, cause) in [
        ("check typo.toml", "typo.toml: line 3: `client.mode` has no value `strcit`: did you mean `strict`?"),
        ("check attest", "did you mean `attestmcp`?"),
        ("show missing.toml", "cannot read missing.toml"),
        ("check mcp --set bounds.servers=9", "must be a whole number from 2 to 3"),
        ("check mcp --property isolaton", "isolation"),
        (&format!("explore mcp --world flow --port {}", taken.local_addr().unwrap().port()), "cannot listen"),
    ] {
        let (code, text) = model(&folder, arguments);
        assert!(code == 2 && text.contains(cause), "{arguments}: {text}");
    }
}

#[test]
fn a_new_attack_on_a_failing_property_is_shown_and_exits_1() {
    let folder = Folder::new();
    let changes = "tools = { per-server-names = false, reapprove = true }";
    fs::write(folder.path().join("mine.toml"), format!("extends = 'attestmcp'\n{changes}")).unwrap();
    let (code, text) = model(&folder, "diff attestmcp mine.toml --property tool-integrity");
    assert_eq!(code, 1);
    insta::assert_snapshot!(text);
}

#[test]
fn no_output_is_lost_to_another() {
    let folder = Folder::new();
    let path = |name: &str| folder.path().join(name);
    for (name, base) in [("old", "mcp"), ("new", "attestmcp")] {
        fs::create_dir(path(name)).unwrap();
        fs::write(path(name).join("d.toml"), format!("extends = '{base}'")).unwrap();
    }
    let (_, text) = model(&folder, "check old/d.toml new/d.toml --property tool-integrity --export out");
    assert!(text.contains("The scenarios of new/d.toml are in out/d-2."), "{text}");
    let written = ["d/shadowed", "d-2/rug-pull", "d-2/shadowed"].map(|name| path(&format!("out/{name}.json")).exists());
    assert_eq!(written, [true, true, false]);

    for (name, line) in [("a", "check mcp"), ("b", "diff mcp mcp"), ("c", "ablate mcp")] {
        let (code, _) = model(&folder, &format!("{line} --property isolation --mermaid old/d.toml/x --json {name}"));
        assert!(code == 2 && !path(name).exists(), "{line}");
    }
    for line in ["check old/d.toml --traces old/d.toml", "diff mcp old/d.toml --mermaid ./old/d.toml"] {
        assert!(model(&folder, line).1.contains("would replace the design"), "{line}");
    }
    assert!(model(&folder, "check mcp --traces x --mermaid x").1.contains("both name"));
}

#[test]
fn the_export_has_no_budget_of_its_own() {
    let folder = Folder::new();
    // The first design fails at once, and the second takes all the time that there is.
    fs::write(folder.path().join("endless.toml"), ENDLESS).unwrap();
    let line = "check mcp endless.toml --property replay-resistance --no-reductions --threads 1 --time 2s --export out";
    let (_, text) = model(&folder, line);
    assert!(text.contains("Wrote 0 scenarios"), "{text}");
}

#[cfg(target_os = "linux")]
#[test]
fn every_signal_to_stop_leaves_a_report() {
    use nix::sys::signal::{Signal, kill};
    let folder = Folder::new();
    fs::write(folder.path().join("endless.toml"), ENDLESS).unwrap();
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let line = format!("check endless.toml --property replay-resistance --no-reductions --json {signal}");
        let mut search = Running(command(&folder, &line).stdout(Stdio::null()).spawn().unwrap());
        let is_listening = |status: String| {
            let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
            u64::from_str_radix(caught.trim(), 16).unwrap() >> (signal as u32 - 1) & 1 == 1
        };
        while !is_listening(fs::read_to_string(format!("/proc/{}/status", search.0.id())).unwrap()) {
            assert_eq!(search.0.try_wait().unwrap(), None);
            std::thread::yield_now();
        }
        kill(nix::unistd::Pid::from_raw(search.0.id().cast_signed()), signal).unwrap();
        assert_eq!(search.0.wait().unwrap().code(), Some(3), "{signal}");
        assert_eq!(folder.json(signal.as_str())["cut_short"], "the search was interrupted");
    }
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn the_explorer_opens_at_the_counterexample_and_serves_no_local_file() {
    let folder = Folder::new();
    fs::create_dir(folder.path().join("ui")).unwrap();
    fs::write(folder.path().join("ui/index.htm"), "planted").unwrap();
    let mut explorer =
        Running(command(&folder, "explore mcp --property least-privilege").stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(explorer.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let link = lines.find_map(|line| line.strip_prefix("Open http://").map(str::to_owned)).unwrap();
    let (address, steps) = link.split_once("/#/steps").unwrap();
    let get = |path: &str| {
        let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer
    };
    assert!(address.starts_with("127.0.0.1:"));
    assert!(get("/").contains("Stateright") && !get("/").contains("planted"));
    let (before, last) = steps.rsplit_once('/').unwrap();
    let choices: Value =
        serde_json::from_str(get(&format!("/.states{before}")).split_once("\r\n\r\n").unwrap().1).unwrap();
    let outcome = &choices[last.parse::<usize>().unwrap()]["outcome"];
    assert!(outcome.as_str().unwrap().contains("least-privilege: The host ran sampling"), "{outcome}");
}
