//! Fuzzes a server: surveys it, and then searches with generated conversations.

mod case;
mod generator;
mod novelty;
mod pace;
mod subject;

use std::cell::RefCell;
use std::time::Instant;

pub(super) use generator::Menu;
use mcpassay_reports::Report;
use mcpassay_spec::Role;
use serde_json::Value;
pub(super) use subject::Server;

use self::case::Case;
use super::engine::{Harvest, Search, Subject};
use super::judge::Judge;
use super::{Options, Progress, Run, Saved, saved};
use crate::certify::tally::Tally;
use crate::certify::{self, survey};
use crate::runner::Host;
use crate::secrets::Secrets;
use crate::transport::local::Serve;
use crate::{Error, Target};

const LANES: usize = 4;

/// Fuzzes the server `target`. If `interrupt` completes first, the run holds what was found until then.
///
/// The future is not `Send`. Every process that it starts is gone when it completes or is dropped.
pub async fn server(
    target: &Target,
    options: &Options,
    progress: &dyn Fn(Progress),
    interrupt: impl Future<Output = ()>,
) -> Result<Run, Error> {
    check(target, options)?;
    search(target, None, options, progress, interrupt).await
}

/// Plays scenarios that [`server`] saved on `target`.
pub async fn replay_on_server(
    files: &[Saved],
    target: &Target,
    options: &Options,
    interrupt: impl Future<Output = ()>,
) -> Result<Report, Error> {
    check(target, options)?;
    let cases = files.iter().map(|file| Ok((file.case::<Case>()?, file))).collect::<Result<Vec<_>, Error>>()?;
    let run = visit(target, None, options, interrupt, async |server, interrupt| {
        cases.iter().try_for_each(|(case, _)| server.admit(case, &options.certify.tools))?;
        tokio::select! {
            harvest = saved::replay(server, &cases) => harvest,
            () = interrupt => Ok(Harvest::none(Server::KIND, options, "the run was interrupted")),
        }
    });
    Ok(saved::of_replay(run.await?.report, files))
}

impl Saved {
    /// The revision under which a scenario for a server is played.
    pub fn server_revision(&self) -> Result<mcpassay_spec::Revision, Error> {
        self.case::<Case>().map(|case| case.revision)
    }
}

fn check(target: &Target, options: &Options) -> Result<(), Error> {
    target.check(options.certify.allow_remote).map_err(|error| Error::new(Secrets::of(target).hide(&error.0)))
}

pub(super) async fn search(
    target: &Target,
    serve: Option<Serve>,
    options: &Options,
    progress: &dyn Fn(Progress),
    interrupt: impl Future<Output = ()>,
) -> Result<Run, Error> {
    let began = Instant::now();
    visit(target, serve, options, interrupt, async |server, interrupt| {
        Search { options, lanes: server.lanes, began, progress }.run(server, interrupt).await
    })
    .await
}

type Interrupt<'a> = std::pin::Pin<&'a mut dyn Future<Output = ()>>;

/// Starts and surveys the server, does `work` on it, and reports.
async fn visit(
    target: &Target,
    serve: Option<Serve>,
    options: &Options,
    interrupt: impl Future<Output = ()>,
    work: impl AsyncFnOnce(&Server, Interrupt) -> Result<Harvest, Error>,
) -> Result<Run, Error> {
    let (secrets, filter) = (Secrets::of(target), options.certify.filter(Role::Server)?);
    let tally = RefCell::new(Tally::new(Role::Server, target, &options.certify, &filter, &secrets));
    let mut interrupt = std::pin::pin!(interrupt);
    let run = async {
        let start = async {
            let host = Host::start(target.clone(), options.certify.timeout).await?.serving(serve).seeded(options.seed);
            let menus = menus(&host, &options.certify, &tally).await?;
            Ok::<_, Error>((host, menus))
        };
        let (host, menus) = tokio::select! {
            started = tokio::time::timeout(options.time.unwrap_or(std::time::Duration::MAX), start) => match started {
                Ok(started) => started?,
                Err(_) => return Ok(Harvest::none(Server::KIND, options, "the time ran out before the server had said what it offers")),
            },
            () = &mut interrupt => return Ok(Harvest::none(Server::KIND, options, "the run was interrupted")),
        };
        let judge = Judge { tally: &tally, filter: &filter, shapes: &options.certify.shapes };
        // Only when one client is at work can a server's end be blamed without playing anything again.
        let lanes = options.certify.jobs.unwrap_or(if host.can_restart() || !host.shares_server() { LANES } else { 1 });
        let server = Server::new(&host, &menus, judge, lanes);
        let harvest = match menus.is_empty() {
            true => Ok(Harvest::none(
                Server::KIND,
                options,
                "the server is usable under none of the revisions that were asked for",
            )),
            false => work(&server, interrupt).await,
        };
        harvest.iter().for_each(|harvest| server.account_for_deaths(harvest));
        host.stop().await;
        harvest
    };
    let harvest = run.await.map_err(|error: Error| Error::new(secrets.hide(&error.0)))?;
    Ok(harvest.into_run(tally.into_inner().report(), options, &secrets))
}

/// What the server offers under each revision that can be fuzzed, the newest first.
pub(super) async fn menus(
    host: &Host,
    options: &certify::Options,
    tally: &RefCell<Tally<'_>>,
) -> Result<Vec<Menu>, Error> {
    let survey = survey::survey(host, options).await?;
    survey.enter(&mut tally.borrow_mut(), options);
    let offers = survey.offers();
    options.tools.check(&offers)?;
    // The survey's own evidence has no case to show it, so it stands only where no case can be played.
    offers.iter().for_each(|offer| tally.borrow_mut().meet(&offer.profile, &Value::Null));
    host.end_sessions().await;
    Ok(offers.into_iter().map(|offer| Menu::new(offer, &options.tools)).collect())
}
