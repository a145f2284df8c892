//! Certifies a client: learns what it does with a plain server, then starts it again for each scenario.

mod by_hand;
mod case;
mod fuzz;
pub(super) mod plain;
mod run;
mod schedule;
mod script;
mod scripts;
mod server;
mod survey;
mod turn;
mod wire;

use std::cell::RefCell;

pub use fuzz::{fuzz, replay};
use mcpassay_reports::Report;
use mcpassay_spec::{Role, Transport};
pub(crate) use schedule::SCENARIO_VARIABLE;
use tokio::sync::watch;

use super::tally::Tally;
use super::{Options, Progress};
use crate::secrets::Secrets;
pub use crate::transport::relay::relay;
use crate::{Error, Program, Target};

/// How a client reaches our server.
#[derive(Clone, Debug)]
pub struct Approach {
    /// The transport that it uses.
    pub transport: Transport,
    /// A command that calls [`relay`] with the path that is appended to it. Only stdio needs one.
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
    report(&target, options, interrupt, async |tally, stop| {
        schedule::Schedule::new(program, approach, options, tally, stop, progress)?.play_all().await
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
    report(&target, options, interrupt, async |tally, stop| {
        by_hand::play_all(port, approach, options, tally, stop, tell).await
    })
    .await
}

/// Runs `play`, which is told of an interruption so that it can judge what it has.
async fn report(
    target: &Target,
    options: &Options,
    interrupt: impl Future<Output = ()>,
    play: impl AsyncFnOnce(&RefCell<Tally>, watch::Receiver<bool>) -> Result<(), Error>,
) -> Result<Report, Error> {
    let (secrets, filter) = (Secrets::of(target), options.filter(Role::Client)?);
    let tally = RefCell::new(Tally::new(Role::Client, target, options, &filter, &secrets));
    let (stop, stopped) = watch::channel(false);
    let listen = async {
        interrupt.await;
        stop.send_replace(true);
        std::future::pending().await
    };
    tokio::select! {
        played = play(&tally, stopped) => played.map_err(|error| Error::new(secrets.hide(&error.0)))?,
        () = listen => {}
    }
    if *stop.borrow() {
        tally.borrow_mut().cut_short("the run was interrupted");
    }
    Ok(tally.into_inner().report())
}
