//! Finds the cause of a crash that came too late to be blamed on the right scenario.
//!
//! A server may answer a hostile message, pass the health check, and end a moment later. That is blamed on whatever
//! ran then, and does not repeat when that is played alone. So each hostile scenario is played alone, with a wait after it.

use std::cell::RefCell;

use mcpassay_spec::PeerInfo;
use tokio::time::Instant;

use super::plan::Job;
use crate::run::Options;
use crate::run::confirm::{Replay, confirm};
use crate::run::judge::{Judge, is_crash};

/// How long the search may take, in timeouts.
const TIMEOUTS: u32 = 3;
const UNEXPLAINED: &str =
    "The server crashed, and the cause was not found. It may be one of these: try each with --only.";

/// `replay` plays a scenario alone, and watches the server afterwards.
pub(super) async fn find_causes(
    jobs: &[Job<'_>],
    judge: &RefCell<Judge<'_>>,
    options: &Options,
    replay: impl AsyncFn(&PeerInfo, &str) -> Option<Replay>,
) {
    let (deadline, revisions) = (Instant::now() + TIMEOUTS * options.timeout, judge.borrow().unexplained_crashes());
    let (mut causes, mut explained) = (Vec::<&str>::new(), Vec::new());
    for revision in revisions.into_iter().rev() {
        let crash_aims = |job: &Job| Vec::from_iter(job.scenario.aims.iter().filter(|aim| is_crash(aim)).cloned());
        let suspects = jobs.iter().filter(|job| job.offer.peer.revision == revision && !crash_aims(job).is_empty());
        let mut suspects: Vec<&Job> = suspects.collect();
        // The cause under another revision is the likeliest, and short scenarios cost least.
        suspects.sort_by_key(|job| {
            (!causes.contains(&&*job.scenario.name), job.scenario.waits(), job.scenario.steps.len())
        });
        for job in suspects {
            let (peer, name) = (&job.offer.peer, job.scenario.name.as_str());
            let is_due = Instant::now() < deadline || causes.contains(&name);
            let Some(played) = (if is_due { replay(peer, name).await } else { None }) else {
                judge.borrow_mut().withhold(revision, &crash_aims(job), UNEXPLAINED);
                continue;
            };
            let broken = judge.borrow_mut().judge_with_stderr(peer, &played.conversation, &played.stderr, 0);
            if broken.iter().any(|(rule, _)| is_crash(rule)) {
                causes.push(name);
                explained.push(revision);
            }
        }
    }
    if !explained.is_empty() {
        confirm(judge, options, replay).await;
        explained.into_iter().for_each(|revision| judge.borrow_mut().forget_misblamed_crashes(revision));
    }
}
