//! Certifies a server: finds out what it speaks, plays every scenario that applies, and reports.

mod allotment;
pub mod client;
mod confirm;
pub(crate) mod excerpt;
pub(crate) mod filter;
pub mod host;
mod jobs;
pub(crate) mod options;
mod queue;
mod recording;
pub(crate) mod ruling;
mod schedule;
pub(crate) mod survey;
pub(crate) mod tally;

use std::cell::RefCell;

use mcpassay_reports::Report;
use mcpassay_spec::{Profile, Role};
pub use options::{Options, Tools};

use crate::runner::Host;
use crate::secrets::Secrets;
use crate::{Error, Target};

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The scenarios that have been played.
    pub done: usize,
    /// The scenarios that there are.
    pub total: usize,
}

/// Certifies the server `target`. If `interrupt` completes first, the report holds what was found until then.
///
/// The future is not `Send`. Every process that it starts is gone when it completes or is dropped.
pub async fn server(
    target: &Target,
    options: &Options,
    progress: &dyn Fn(Progress),
    interrupt: impl Future<Output = ()>,
) -> Result<Report, Error> {
    let secrets = Secrets::of(target);
    let hidden = |error: Error| Error::new(secrets.hide(&error.0));
    target.check(options.allow_remote).map_err(hidden)?;
    let filter = options.filter(Role::Server)?;
    let tally = RefCell::new(tally::Tally::new(Role::Server, target, options, &filter, &secrets));
    let run = async {
        let host = Host::start(target.clone(), options.timeout).await?.with_max_calls(options.max_calls);
        let played = async {
            let survey = survey::survey(&host, options).await?;
            survey.enter(&mut tally.borrow_mut(), options);
            let offers = survey.offers();
            let jobs = jobs::plan(&host, &offers, options, &filter, &mut tally.borrow_mut())?;
            let is_lost = schedule::play_all(&host, &jobs, options, &tally, progress).await;
            let replay = async |profile: &Profile, name: &str| match is_lost {
                true => None,
                false => jobs::replay(&host, &jobs, profile, name, options).await,
            };
            confirm::confirm(&tally, options, replay).await;
            Ok(())
        };
        let played: Result<(), Error> = played.await;
        host.backoff.notes().iter().for_each(|note| tally.borrow_mut().note(note));
        host.backoff.exceeded().iter().for_each(|limit| tally.borrow_mut().cut_short(limit));
        host.stop().await;
        played
    };
    tokio::select! {
        played = run => played.map_err(hidden)?,
        () = interrupt => tally.borrow_mut().cut_short("the run was interrupted"),
    }
    Ok(tally.into_inner().report())
}
