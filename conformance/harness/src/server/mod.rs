//! Certifies and fuzzes a server.
//!
//! 1. The `survey` finds the revisions that it speaks, and what it offers under each.
//! 2. `scenarios` makes each `Scenario` that applies, and `plan` keeps those that the options and the budget allow.
//! 3. The `schedule` plays them through the [`runner`], side by side where that is sound.
//! 4. Each failure is played again alone, and then reported.
//!
//! [`fuzz`] plays generated scenarios through the same runner.

mod call_budget;
pub mod fuzz;
pub mod known_failures;
mod late_crash;
mod plan;
mod queue;
pub mod runner;
pub(crate) mod scenario;
mod scenarios;
mod schedule;
pub(crate) mod survey;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

use mcpassay_reports::Report;
use mcpassay_spec::{PeerInfo, Role};

use self::runner::ServerUnderTest;
use crate::net::pipe::Serve;
use crate::run::confirm::confirm;
use crate::run::judge::Judge;
use crate::run::{INTERRUPTED, Jobs, Options, Progress};
use crate::secrets::Secrets;
use crate::{Error, Target};

/// Certifies the server `target`. If `interrupt` completes first, the report holds what was found until then.
///
/// The future is not `Send`. Every process that it starts is gone when it completes or is dropped.
pub async fn certify(
    target: &Target,
    options: &Options,
    progress: &dyn Fn(Progress),
    interrupt: impl Future<Output = ()>,
) -> Result<Report, Error> {
    certify_serving(target, None, options, &Jobs::new(1, progress, interrupt)).await
}

/// With `serve`, the server is a task of this process.
async fn certify_serving(
    target: &Target,
    serve: Option<Serve>,
    options: &Options,
    jobs: &Jobs<'_>,
) -> Result<Report, Error> {
    let secrets = Secrets::of(target);
    let hidden = |error: Error| secrets.hide_error(error);
    target.check(options.allow_remote).map_err(hidden)?;
    let filter = options.filter(Role::Server)?;
    let judge = RefCell::new(Judge::new(Role::Server, target, options, &filter, &secrets));
    let run = async {
        let server = ServerUnderTest::start(target.clone(), options.timeout)
            .await?
            .serving(serve)
            .with_max_calls(options.max_calls);
        let played = async {
            let survey = survey::survey(&server, options).await?;
            survey.enter(&mut judge.borrow_mut(), options);
            let offers = survey.offers();
            let planned = plan::jobs(&server, &offers, options, &filter, &mut judge.borrow_mut())?;
            let is_lost = schedule::play_all(&server, &planned, options, &judge, jobs).await;
            let replay = async |peer: &PeerInfo, name: &str, watches| match is_lost {
                true => None,
                false => plan::replay(&server, &planned, peer, name, options, watches).await,
            };
            confirm(&judge, options, async |peer, name| replay(peer, name, false).await).await;
            if judge.borrow().reports_crashes() {
                late_crash::find_causes(&planned, &judge, options, async |peer, name| replay(peer, name, true).await)
                    .await;
            }
            Ok(())
        };
        let played: Result<(), Error> = played.await;
        server.backoff.notes().iter().for_each(|note| judge.borrow_mut().tally.note(note));
        server.backoff.exceeded().iter().for_each(|limit| judge.borrow_mut().tally.cut_short(limit));
        server.stop().await;
        played
    };
    match jobs.unless_interrupted(run).await {
        Some(played) => played.map_err(hidden)?,
        None => judge.borrow_mut().tally.cut_short(INTERRUPTED),
    }
    Ok(judge.into_inner().report())
}
