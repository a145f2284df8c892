//! Fuzzes a server: surveys it, and then searches with generated conversations.

mod case;
mod generator;
mod novelty;
mod pace;
mod subject;

use std::cell::RefCell;
use std::time::Instant;

pub(crate) use generator::RequestPool;
use mcpassay_reports::Report;
use mcpassay_spec::Role;
use serde_json::Value;
pub(crate) use subject::ServerSubject;

use self::case::Case;
use super::runner::ServerUnderTest;
use super::survey;
use crate::net::pipe::Serve;
use crate::run::judge::Judge;
use crate::search::monitors::Monitors;
use crate::search::{Interrupt, Options, Progress, Run, Saved, Search, SearchResult, Subject, prepare, saved};
use crate::secrets::Secrets;
use crate::{Error, Target};

const LANES: usize = 4;

/// Fuzzes the server `target`. If `interrupt` completes first, the run holds what was found until then.
///
/// The future is not `Send`. Every process that it starts is gone when it completes or is dropped.
pub async fn search(
    target: &Target,
    options: &Options,
    progress: &dyn Fn(Progress),
    interrupt: impl Future<Output = ()>,
) -> Result<Run, Error> {
    check(target, options)?;
    search_serving(target, None, options, progress, interrupt).await
}

/// Plays scenarios that [`search`] saved on `target`.
pub async fn replay(
    files: &[Saved],
    target: &Target,
    options: &Options,
    interrupt: impl Future<Output = ()>,
) -> Result<Report, Error> {
    check(target, options)?;
    let cases = files.iter().map(|file| Ok((file.case::<Case>()?, file))).collect::<Result<Vec<_>, Error>>()?;
    let run = visit(target, None, options, interrupt, async |subject, interrupt| {
        cases.iter().try_for_each(|(case, _)| subject.admit(case))?;
        saved::replay(subject, &cases, interrupt).await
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
    target.check(options.certify.allow_remote).map_err(|error| Secrets::of(target).hide_error(error))
}

pub(crate) async fn search_serving(
    target: &Target,
    serve: Option<Serve>,
    options: &Options,
    progress: &dyn Fn(Progress),
    interrupt: impl Future<Output = ()>,
) -> Result<Run, Error> {
    let began = Instant::now();
    visit(target, serve, options, interrupt, async |subject, interrupt| {
        Search { options, lanes: subject.lanes, began, progress }.run(subject, interrupt).await
    })
    .await
}

/// Starts and surveys the server, does `work` on it, and reports.
async fn visit(
    target: &Target,
    serve: Option<Serve>,
    options: &Options,
    interrupt: impl Future<Output = ()>,
    work: impl AsyncFnOnce(&ServerSubject, Interrupt) -> Result<SearchResult, Error>,
) -> Result<Run, Error> {
    let (secrets, filter) = (Secrets::of(target), options.certify.filter(Role::Server)?);
    let judge = RefCell::new(Judge::new(Role::Server, target, &options.certify, &filter, &secrets));
    let mut interrupt = std::pin::pin!(interrupt);
    let run = async {
        let start = async {
            let server = ServerUnderTest::start(target.clone(), options.certify.timeout)
                .await?
                .serving(serve)
                .seeded(options.seed);
            let pools = pools(&server, &options.certify, &judge).await?;
            Ok::<_, Error>((server, pools))
        };
        let late = "the time ran out before the server had said what it offers";
        let (server, pools) = match prepare(options, interrupt.as_mut(), late, start).await {
            Ok(started) => started?,
            Err(why) => return Ok(SearchResult::none(ServerSubject::KIND, options, why)),
        };
        let monitors = Monitors { judge: &judge, filter: &filter, shapes: &options.certify.shapes };
        // Only when one client is at work can a server's end be blamed without playing anything again.
        let lanes =
            options.certify.jobs.unwrap_or(if server.can_restart() || !server.shares_server() { LANES } else { 1 });
        let subject = ServerSubject::new(&server, &pools, monitors, lanes);
        let result = match pools.is_empty() {
            true => Ok(SearchResult::none(
                ServerSubject::KIND,
                options,
                "the server is usable under none of the revisions that were asked for",
            )),
            false => work(&subject, interrupt).await,
        };
        result.iter().for_each(|result| subject.account_for_crashes(result));
        server.stop().await;
        result
    };
    let result = run.await.map_err(|error: Error| secrets.hide_error(error))?;
    Ok(result.into_run(judge.into_inner().report(), options, &secrets))
}

/// What the server offers under each revision that can be fuzzed, the newest first.
pub(crate) async fn pools(
    server: &ServerUnderTest,
    options: &crate::run::Options,
    judge: &RefCell<Judge<'_>>,
) -> Result<Vec<RequestPool>, Error> {
    let survey = survey::survey(server, options).await?;
    survey.enter(&mut judge.borrow_mut(), options);
    let offers = survey.offers();
    options.tools.check(&Vec::from_iter(offers.iter().map(|offer| &offer.peer)))?;
    // The survey's own evidence has no case to show it, so it stands only where no case can be played.
    offers.iter().for_each(|offer| judge.borrow_mut().meet(&offer.peer, &Value::Null));
    server.end_sessions().await;
    Ok(offers.into_iter().map(|offer| RequestPool::new(offer, |tool| judge.borrow().may_call(tool))).collect())
}
