//! Building and running SPIN's verifier for a design.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use mcpassay_model::internal::design::{End, KeySource, WhenFull};
use mcpassay_model::{Choice, Design};

/// Written apart from the Rust model, so its agreement is the evidence.
pub const INDEPENDENT: &str = include_str!("../../promela/independent.pml");
/// Written beside the Rust model, and the one that is timed.
pub const TWIN: &str = include_str!("../../promela/replay.pml");

/// What the verifier printed.
pub struct Verified {
    pub holds: bool,
    pub states: u64,
}

/// Compiles an exact verifier in `folder`, and gives the command that runs it with `2^slots` hash slots.
pub fn build(model: &str, design: &Design, judge: bool, optimise: bool, slots: u32, folder: &Path) -> Result<Command> {
    let (replay, bounds) = (design.settings.replay, design.settings.bounds);
    let numbers = [
        ("CLIENT_KEEPS", replay.kept_by.has(End::Client).into()),
        ("SERVER_KEEPS", replay.kept_by.has(End::Server).into()),
        ("EVICT", (replay.when_full == WhenFull::Evict).into()),
        ("VERIFY_FIRST", replay.verify_first.into()),
        ("FLOOR", replay.floor.into()),
        ("CHANNEL_KEYS", (design.settings.mac.keys == KeySource::Channel).into()),
        ("WINDOW", *replay.window),
        ("VALIDITY", *replay.validity),
        ("LINKS", *bounds.servers - 1),
        ("MESSAGES", *bounds.messages),
        ("RESTARTS", *bounds.restarts),
        ("TICKS", *bounds.ticks),
        ("SKEW", *bounds.skew),
        ("JUDGE", judge.into()),
    ];
    let names = [("POLICY", replay.policy.name()), ("ON_RESTART", replay.on_restart.name())];
    fs::write(folder.join("replay.pml"), model)?;
    // -o2 keeps variables that some parameters leave unread, since they are part of the state.
    run(Command::new("spin")
        .args(numbers.map(|(name, value)| format!("-D{name}={value}")))
        .args(names.map(|(name, value)| format!("-D{name}={}", value.to_uppercase())))
        .args(["-o2", "-a", "replay.pml"])
        .current_dir(folder))?;
    let level = if optimise { "-O2" } else { "-O0" };
    let flags = ["-w", "-DSAFETY", "-DNOREDUCE", "-DNOFAIR", "-DNOBOUNDCHECK", "-DMEMLIM=8192", "-o", "pan", "pan.c"];
    run(Command::new("cc").arg(level).args(flags).current_dir(folder))?;
    let mut pan = Command::new(folder.join("pan"));
    pan.args(["-n", "-m1000", &format!("-w{slots}")]).current_dir(folder);
    Ok(pan)
}

/// Runs `command` to a successful end, and gives its standard output.
pub fn run(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {name}: is it installed?"))?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    ensure!(output.status.success(), "{name} failed: {text}{}", String::from_utf8_lossy(&output.stderr));
    Ok(text)
}

pub fn read(output: &str) -> Result<Verified> {
    let holds = output.contains("errors: 0");
    let cut_short = output.contains("too small") || (holds && output.contains("Search not completed"));
    ensure!(!cut_short && (holds || output.contains("assertion violated")), "SPIN did not finish:\n{output}");
    let stored = output.lines().find_map(|line| line.trim().strip_suffix(" states, stored"));
    Ok(Verified { holds, states: stored.context("SPIN gave no count")?.parse::<f64>()? as u64 })
}
