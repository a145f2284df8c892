//! Compares the replay world with two Promela models of it. It needs `spin`, a C compiler and GNU `time`.
//!
//! `agree` checks verdicts and state counts at small bounds. `benchmark` times the two at about ten million states.

mod pan;

use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use mcpassay_model::internal::worlds::WorldName;
use mcpassay_model::internal::{count_states, judge_alone};
use mcpassay_model::{Budget, Conclusion, Design, Property};
use mcpassay_reports::text::grouped;

/// Changes to `attestmcp-hardened` that between them take every branch of the models.
const CASES: [&str; 12] = [
    "bounds.messages = 2",
    "bounds = { servers = 2, messages = 4, restarts = 2 }",
    "replay.floor = false\nbounds.servers = 2",
    "replay.on-restart = 'forgets'\nbounds.messages = 2",
    "mac.keys = 'server'\nreplay.kept-by = ['client']\nbounds.servers = 2",
    "replay.policy = 'timestamp'\nbounds = { servers = 2, messages = 2, ticks = 2 }",
    "replay.policy = 'none'\nbounds = { servers = 2, messages = 2 }",
    "replay = { policy = 'nonces', kept-by = ['client'] }\nbounds = { servers = 2, ticks = 1, skew = 0 }",
    "replay.policy = 'nonces'\nbounds = { servers = 2, ticks = 0 }",
    "replay = { policy = 'nonces', when-full = 'refuse', window = 1 }\nbounds = { servers = 2, messages = 2, ticks = 3 }",
    "replay = { policy = 'nonces', verify-first = false }\nbounds = { servers = 2, messages = 2, ticks = 0 }",
    "replay = { policy = 'nonces', on-restart = 'remembers' }\nmac.keys = 'server'\nbounds = { messages = 1, ticks = 1 }",
];
/// The bounds from which every case starts.
const SMALL: &str = "bounds = { messages = 3, restarts = 1 }";
/// A window of nonces that holds, so that the search is exhaustive, with clocks, skew and a restart.
const BENCHMARK: &str = "replay = { policy = 'nonces', when-full = 'refuse' }\nbounds = { servers = 2, ticks = 4 }";
const ROUNDS: usize = 3;

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    match std::env::args().nth(1).as_deref() {
        Some("agree") => agree(folder.path()),
        Some("benchmark") => benchmark(folder.path()),
        Some(ours @ ("reduced" | "unreduced")) => verdict(ours == "reduced"),
        _ => bail!("say `agree` or `benchmark`"),
    }
}

fn design(changes: &str) -> Result<Design> {
    Ok(Design::built_in("attestmcp-hardened")?.changed(SMALL)?.changed(changes)?)
}

fn budget(reductions: bool) -> Budget {
    let mut budget = Budget::default();
    (budget.threads, budget.reductions) = (NonZeroUsize::MIN, reductions);
    budget
}

fn agree(folder: &Path) -> Result<()> {
    for changes in CASES {
        let design = design(changes)?;
        let holds =
            judge_alone(&design, &[WorldName::Replay.breaches()], &budget(true))[0].conclusion == Conclusion::Holds;
        let states = count_states(&design, WorldName::Replay, &budget(false)).context("the count was cut short")?;
        let case = changes.replace('\n', "; ");
        println!("{} {:>9} states  {case}", if holds { "holds" } else { "fails" }, grouped(states));
        for (name, model) in [("independent.pml", pan::INDEPENDENT), ("replay.pml", pan::TWIN)] {
            let verify = |judge| pan::read(&pan::run(&mut pan::build(model, &design, judge, false, 20, folder)?)?);
            let spin = verify(true)?;
            let theirs = (spin.holds, if spin.holds { spin.states } else { verify(false)?.states });
            ensure!((holds, states) == theirs, "but {name} says holds = {}, with {} states", theirs.0, theirs.1);
        }
    }
    println!("SPIN agrees on all {} verdicts and state counts.", CASES.len());
    Ok(())
}

/// Our side of the benchmark, in a process of its own: `replay-resistance` in its own worlds. Like SPIN, it
/// takes their assumptions as given.
fn verdict(reductions: bool) -> Result<()> {
    let judgement = &judge_alone(&design(BENCHMARK)?, &[Property::ReplayResistance.breaches()], &budget(reductions))[0];
    ensure!(judgement.conclusion == Conclusion::Holds, "the benchmark's design must hold");
    println!("{}", judgement.states);
    Ok(())
}

fn benchmark(folder: &Path) -> Result<()> {
    ensure!(std::env::current_exe()?.iter().any(|folder| folder == "release"), "build the benchmark with --release");
    let design = design(BENCHMARK)?;
    let ours = |argument| {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(argument);
        anyhow::Ok(command)
    };
    let contenders = [
        ("SPIN, exact", pan::build(pan::TWIN, &design, true, true, 24, folder)?),
        ("mcpassay", ours("reduced")?),
        ("mcpassay, no reductions", ours("unreduced")?),
    ];
    let mut runs = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        for ((_, command), runs) in contenders.iter().zip(&mut runs) {
            runs.push(measure(command, folder)?);
        }
    }
    let medians = runs.map(|mut runs| {
        runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        runs.swap_remove(ROUNDS / 2)
    });
    let spin = pan::read(&medians[0].output)?;
    let unreduced = count_states(&design, WorldName::Replay, &budget(false));
    ensure!(spin.holds && Some(spin.states) == unreduced, "SPIN has {} states, and we have {unreduced:?}", spin.states);
    println!("| Checker | States | CPU seconds | Peak MiB | Time over SPIN's | Memory over SPIN's |");
    println!("|---|--:|--:|--:|--:|--:|");
    for ((name, _), run) in contenders.iter().zip(&medians) {
        let states = grouped(run.output.trim().parse().unwrap_or(spin.states));
        let (time, memory) = (run.seconds / medians[0].seconds, run.mebibytes / medians[0].mebibytes);
        println!("| {name} | {states} | {:.2} | {:.1} | {time:.3} | {memory:.3} |", run.seconds, run.mebibytes);
    }
    Ok(())
}

struct Measured {
    output: String,
    seconds: f64,
    mebibytes: f64,
}

fn measure(command: &Command, folder: &Path) -> Result<Measured> {
    let figures = folder.join("figures");
    let mut timed = Command::new("time");
    timed.args(["-f", "%U %S %M", "-o"]).arg(&figures).arg(command.get_program()).args(command.get_args());
    let output = pan::run(timed.current_dir(folder))?;
    let figures: Vec<f64> =
        std::fs::read_to_string(figures)?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    let [user, system, kibibytes] = figures[..] else { bail!("`time` is not GNU time") };
    Ok(Measured { output, seconds: user + system, mebibytes: kibibytes / 1024.0 })
}
