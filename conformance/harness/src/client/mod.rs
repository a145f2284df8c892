//! Certifies and fuzzes a client.
//!
//! A client is started once for each scenario, and meets a `MockServer` that follows a `Script`: plain answers, except
//! where the script says otherwise. The `survey` first learns what the client does when nothing is wrong. `scenarios`
//! then writes the scripts that suit it, the `schedule` plays them, and `run` is one such play.

mod by_hand;
mod fuzz;
mod mock_server;
mod run;
mod scenarios;
mod schedule;
mod script;
mod survey;

use std::cell::RefCell;

pub use fuzz::{fuzz, replay};
use mcpassay_reports::Report;
use mcpassay_spec::{Role, Transport};
pub use schedule::SCENARIO_VARIABLE;

use crate::run::judge::Judge;
use crate::run::{INTERRUPTED, Jobs, Options, Progress};
use crate::secrets::Secrets;
use crate::{Error, Program, Target};

/// How a client reaches our server.
#[derive(Clone, Debug)]
pub struct Approach {
    /// The transport that it uses.
    pub transport: Transport,
    /// A command that calls [`relay`](crate::net::relay::relay) with the path that is appended to it. Only stdio needs one.
    pub relay: Vec<String>,
}

/// Certifies the client that `program` starts. If `interrupt` completes first, the report holds what was found.
///
/// In the program, `{url}` and `{port}` stand for our HTTP server and `{server}` for our stdio server. With none of
/// them, the URL or the executable is appended. The future is not `Send`.
pub async fn certify(
    program: &Program,
    approach: &Approach,
    options: &Options,
    progress: &dyn Fn(Progress),
    interrupt: impl Future<Output = ()>,
) -> Result<Report, Error> {
    let target = Target::from(program.clone());
    let jobs = Jobs::new(options.jobs.unwrap_or(schedule::JOBS), progress, interrupt);
    report(&target, options, &jobs, async |judge| {
        schedule::Schedule::new(program, approach, options, judge, &jobs)?.play_all().await
    })
    .await
}

/// Certifies a client that a person connects, once for each scenario, until all are played or `interrupt` completes.
///
/// Our server listens on `port`, or on a free one for 0. `tell` gets each instruction for that person.
pub async fn certify_by_hand(
    port: u16,
    approach: &Approach,
    options: &Options,
    tell: &dyn Fn(&str),
    interrupt: impl Future<Output = ()>,
) -> Result<Report, Error> {
    let name = Program { command: vec!["by-hand".into()], ..Program::default() };
    let target = Target { program: Some(name), ..Target::default() };
    let jobs = Jobs::new(1, &|_| {}, interrupt);
    report(&target, options, &jobs, async |judge| by_hand::play_all(port, approach, options, judge, &jobs, tell).await)
        .await
}

/// Runs `play` to its end. After an interruption it judges what it has, and starts nothing more.
async fn report(
    target: &Target,
    options: &Options,
    jobs: &Jobs<'_>,
    play: impl AsyncFnOnce(&RefCell<Judge>) -> Result<(), Error>,
) -> Result<Report, Error> {
    let (secrets, filter) = (Secrets::of(target), options.filter(Role::Client)?);
    let judge = RefCell::new(Judge::new(Role::Client, target, options, &filter, &secrets));
    play(&judge).await.map_err(|error| secrets.hide_error(error))?;
    if jobs.is_interrupted() {
        judge.borrow_mut().tally.cut_short(INTERRUPTED);
    }
    Ok(judge.into_inner().report())
}
