//! Which worker plays which scenario next.

use std::collections::BTreeMap;

/// With this many scenarios waiting for one kind of session, another worker may as well open one too.
const WORTH_A_START: usize = 12;

/// Jobs in order, each with the kind of session that it can share with others, if any.
pub(super) struct Queue<Kind, Job> {
    jobs: Vec<(Option<Kind>, Job)>,
    /// The kind of session that each worker has open.
    open: BTreeMap<usize, Kind>,
}

impl<Kind: PartialEq, Job> Queue<Kind, Job> {
    pub fn new() -> Self {
        Self { jobs: Vec::new(), open: BTreeMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    pub fn push(&mut self, kind: Option<Kind>, job: Job) {
        self.jobs.push((kind, job));
    }

    /// The next of the jobs that `worker` `takes`, chosen so that few sessions are opened: over stdio each is a process.
    pub fn next(&mut self, worker: usize, takes: impl Fn(&Job) -> bool) -> Option<Job> {
        let own = self.open.remove(&worker);
        let first = |wanted: &dyn Fn(&Option<Kind>) -> bool| {
            self.jobs.iter().position(|(kind, job)| takes(job) && wanted(kind))
        };
        let waiting = |kind: &Option<Kind>| self.jobs.iter().filter(|(other, _)| other == kind).count();
        let place = first(&|kind| own.is_some() && *kind == own)
            .or_else(|| first(&|kind| self.open.values().all(|open| Some(open) != kind.as_ref())))
            .or_else(|| first(&|kind| waiting(kind) >= WORTH_A_START))?;
        let (kind, job) = self.jobs.remove(place);
        self.open.extend(kind.map(|kind| (worker, kind)));
        Some(job)
    }

    /// Forgets the workers' sessions, once they have all stopped.
    pub fn close_sessions(&mut self) {
        self.open.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue(kinds: &str) -> Queue<char, usize> {
        let mut queue = Queue::new();
        kinds.chars().enumerate().for_each(|(job, kind)| queue.push((kind != '-').then_some(kind), job));
        queue
    }

    #[test]
    fn a_few_jobs_are_left_to_the_worker_that_has_their_session() {
        let mut queue = queue("aab-a");
        let taken = [0, 1, 2, 2, 1, 0, 0, 0].map(|worker| queue.next(worker, |_| true));
        assert_eq!(taken, [Some(0), Some(2), Some(3), None, None, Some(1), Some(4), None]);
    }

    #[test]
    fn many_jobs_are_shared() {
        let mut queue = queue(&"a".repeat(WORTH_A_START + 1));
        assert_eq!([0, 1, 2].map(|worker| queue.next(worker, |_| true)), [Some(0), Some(1), None]);
    }
}
