//! Finds the cause of a crash that came too late to be blamed on the right scenario.
//!
//! A server may answer a hostile message, pass the health check, and end a moment later. That is blamed on whatever
//! ran then, and does not repeat when that is played alone. So each hostile scenario is played alone, with a wait after it.

use std::cell::RefCell;

use mcpassay_spec::PeerInfo;
use tokio::time::Instant;

use super::plan::Job;
use super::scenario::Step;
use crate::run::Options;
use crate::run::confirm::{Replay, confirm};
use crate::run::judge::{Judge, is_crash};

/// How long the search may take, in timeouts.
const TIMEOUTS: u32 = 3;
const UNEXPLAINED: &str = "The server crashed, and there was no time to rule out these causes: try each with --only.";

/// `replay` plays a scenario alone, and watches the server afterwards.
pub(super) async fn find_causes(
    jobs: &[Job<'_>],
    judge: &RefCell<Judge<'_>>,
    options: &Options,
    replay: impl AsyncFn(&PeerInfo, &str) -> Option<Replay>,
) {
    let (deadline, revisions) = (Instant::now() + TIMEOUTS * options.timeout, judge.borrow().unexplained_crashes());
    let mut causes = Vec::new();
    for revision in revisions.into_iter().rev() {
        let crash_aims = |job: &Job| Vec::from_iter(job.scenario.aims.iter().filter(|aim| is_crash(aim)).cloned());
        let suspects = jobs.iter().filter(|job| job.offer.peer.revision == revision && !crash_aims(job).is_empty());
        let (mut suspects, mut is_explained) = (Vec::from_iter(suspects), false);
        // The cause under another revision is the likeliest, and then what sends malformed messages.
        suspects.sort_by_key(|Job { scenario, .. }| {
            (!causes.contains(&&scenario.name), !scenario.steps.iter().any(|step| matches!(step, Step::Probe(_))))
        });
        for job in suspects {
            let (peer, name) = (&job.offer.peer, &job.scenario.name);
            let played =
                if Instant::now() < deadline || causes.contains(&name) { replay(peer, name).await } else { None };
            let mut judge = judge.borrow_mut();
            match played {
                None => judge.withhold(revision, &crash_aims(job), UNEXPLAINED),
                Some(Replay { conversation, stderr, crashed_late: true, .. }) => {
                    if !std::mem::replace(&mut is_explained, true) {
                        judge.excuse_unexplained_crashes(revision);
                    }
                    judge.judge_with_stderr(peer, &conversation, &stderr, job.order);
                    causes.push(name);
                }
                Some(_) => {}
            }
        }
    }
    if !causes.is_empty() {
        confirm(judge, options, replay).await;
    }
}
