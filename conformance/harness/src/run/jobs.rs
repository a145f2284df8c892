//! Plays a few scenarios at a time, counts them, and knows when the user has interrupted the run.

use std::cell::Cell;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared, try_join_all};
use tokio::sync::Semaphore;

use crate::Error;

/// Why a run that the user stopped is not a whole one.
pub const INTERRUPTED: &str = "the run was interrupted";

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Progress {
    /// The scenarios that have been played.
    pub done: usize,
    /// The scenarios that there are.
    pub total: usize,
}

/// The job runner of one run.
pub struct Jobs<'a> {
    slots: Semaphore,
    progress: &'a dyn Fn(Progress),
    so_far: Cell<Progress>,
    interrupt: Shared<LocalBoxFuture<'a, ()>>,
}

impl<'a> Jobs<'a> {
    /// At most `width` jobs run at once. The user has interrupted once `interrupt` completes.
    pub fn new(width: usize, progress: &'a dyn Fn(Progress), interrupt: impl Future<Output = ()> + 'a) -> Self {
        let slots = Semaphore::new(width.clamp(1, Semaphore::MAX_PERMITS));
        Self { slots, progress, so_far: Cell::default(), interrupt: interrupt.boxed_local().shared() }
    }

    /// Runs `job` once there is room. It is not counted.
    pub async fn one<R>(&self, job: impl Future<Output = R>) -> R {
        let _slot = self.slots.acquire().await;
        job.await
    }

    /// Runs and counts `job` for each item, and gives the results in order. The first error ends them all.
    pub async fn all<T, R>(
        &self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        job: impl AsyncFn(T) -> Result<R, Error>,
    ) -> Result<Vec<R>, Error> {
        let items = items.into_iter();
        self.expect(items.len());
        try_join_all(items.map(async |item| self.one(job(item)).await.inspect(|_| self.advance()))).await
    }

    /// Begins to count `total` jobs.
    pub fn expect(&self, total: usize) {
        self.so_far.set(Progress { done: 0, total });
    }

    /// Counts a job as done.
    pub fn advance(&self) {
        self.so_far.update(|so_far| Progress { done: so_far.done + 1, ..so_far });
        (self.progress)(self.so_far.get());
    }

    /// Completes when the user interrupts.
    pub fn interruption(&self) -> impl Future<Output = ()> + Unpin + use<'a> {
        self.interrupt.clone()
    }

    pub fn is_interrupted(&self) -> bool {
        self.interruption().now_or_never().is_some()
    }

    /// What `work` gives, unless the user interrupts first. Then it is dropped, and its processes end.
    pub async fn unless_interrupted<R>(&self, work: impl Future<Output = R>) -> Option<R> {
        tokio::select! {
            biased;
            () = self.interruption() => None,
            result = work => Some(result),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::time::Duration;

    use tokio::time::{Instant, sleep};

    use super::*;

    async fn wait(seconds: u64) -> u64 {
        sleep(Duration::from_secs(seconds)).await;
        seconds
    }

    #[tokio::test(start_paused = true)]
    async fn jobs_fill_the_width_and_their_results_keep_their_order() {
        let (began, counts) = (Instant::now(), RefCell::new(Vec::new()));
        let progress = |progress: Progress| counts.borrow_mut().push((progress.done, progress.total));
        let jobs = Jobs::new(2, &progress, std::future::pending());
        assert_eq!(jobs.all([5, 1, 2, 3], async |seconds| Ok(wait(seconds).await)).await.unwrap(), [5, 1, 2, 3]);
        assert_eq!((began.elapsed().as_secs(), counts.take()), (6, vec![(1, 4), (2, 4), (3, 4), (4, 4)]));
    }

    #[tokio::test(start_paused = true)]
    async fn an_interruption_keeps_what_is_done_and_starts_nothing() {
        let jobs = Jobs::new(1, &|_| {}, wait(3).map(drop));
        let job = async |seconds| Ok(jobs.unless_interrupted(wait(seconds)).await);
        assert_eq!(jobs.all([2, 2, 0], job).await.unwrap(), [Some(2), None, None]);
        assert!(jobs.is_interrupted());
    }
}
