//! Every search is run from here, which owns Stateright's traps:
//!
//! - A run that Stateright cuts short looks like a proof, and its timeout is ignored on one thread.
//!   So we keep the budgets and the clock, and end a search by offering no more actions.
//! - It rebuilds a path by asking for the actions again, and panics without them. So they are offered again afterwards.
//! - With several properties, a short counterexample is overwritten by a longer one. So a run has one.
//! - After a panic in a model, its report ends in a pass. So we join every thread and read the result.
//! - Breadth-first search on several threads is neither shortest nor repeatable, and ignores
//!   symmetry. So traces are searched for on one thread, and models reduce their own states.

use std::fmt;
use std::hash::Hash;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use stateright::{Checker, Model, Path};

/// Most searches are over in a millisecond, which a thread to wait for them would double.
const FIRST_PAUSE: Duration = Duration::from_micros(500);
const POLL: Duration = Duration::from_millis(20);
/// The name of a model's one property.
pub(crate) const GOAL: &str = "goal";

/// What a search may spend, and whom it tells. Clones share their deadline and their interrupt.
///
/// ```
/// use std::time::{Duration, Instant};
///
/// let mut budget = mcpassay_model::Budget::default();
/// budget.deadline = Some(Instant::now() + Duration::from_secs(60));
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Budget {
    /// Threads for each proof.
    pub threads: NonZeroUsize,
    /// When to give up.
    pub deadline: Option<Instant>,
    /// The most bytes that one search may hold, as estimated from its number of states.
    pub memory: Option<u64>,
    /// Whether symmetric and equivalent states count as one. No verdict depends on it.
    pub reductions: bool,
    /// Set it to give up now.
    pub interrupt: Arc<AtomicBool>,
    /// Called as a search runs, with what it is about and the states so far.
    pub progress: Option<Progress>,
}

/// Told what is being searched, and how many states it has so far.
pub type Progress = Arc<dyn Fn(&str, u64) + Send + Sync>;

impl Default for Budget {
    fn default() -> Self {
        Self {
            threads: thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            deadline: None,
            memory: None,
            reductions: true,
            interrupt: Arc::default(),
            progress: None,
        }
    }
}

impl Budget {
    fn spent(&self, bytes: u64) -> Option<CutShort> {
        if self.interrupt.load(Ordering::Relaxed) {
            Some(CutShort::Interrupted)
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            Some(CutShort::Time)
        } else {
            self.memory.is_some_and(|memory| bytes > memory).then_some(CutShort::Memory)
        }
    }
}

/// Why a search ended before its states did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CutShort {
    /// The deadline passed.
    Time,
    /// It would have held more memory than allowed.
    Memory,
    /// [`Budget::interrupt`] was set.
    Interrupted,
    /// The model panicked or contradicted itself.
    Bug,
    /// A state of a protocol, or the number of ways on from it, passed the engine's limits.
    Size,
    /// The engine cannot say for which values the reader of a pipe refuses a message.
    Refusal,
}

impl fmt::Display for CutShort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Time => "the time budget ran out",
            Self::Memory => "the memory budget ran out",
            Self::Interrupted => "the search was interrupted",
            Self::Size => "a message or a step grew too large to work out",
            Self::Refusal => "whether a message on a pipe is refused depends on the receiving rule's own choices",
            Self::Bug => "the model broke down, which is a bug in mcpassay",
        })
    }
}

/// A model whose search can be ended from outside.
pub(crate) trait Supervised: Model {
    /// While halted, it offers no actions.
    fn halt(&self, halted: bool);
    /// Called before a path is rebuilt, for a model that halts itself.
    fn rewind(&self) {}
    /// The memory that a search of so many states holds.
    fn bytes(&self, states: u64) -> u64;
}

/// The way to the goal, or none if every state was visited.
pub(crate) type Searched<M> = Result<Option<Path<<M as Model>::State, <M as Model>::Action>>, CutShort>;

/// Runs a search within `budget`, and counts its distinct states.
pub(crate) fn supervise<M: Supervised, C: Checker<M>>(
    model: M,
    spawn: impl FnOnce(M) -> C,
    budget: &Budget,
    about: &str,
) -> (Searched<M>, u64)
where
    M::State: Clone + Hash + PartialEq,
    M::Action: Clone + PartialEq,
{
    if let Some(reason) = budget.spent(0) {
        return (Err(reason), 0);
    }
    let mut checker = spawn(model);
    let workers = checker.handles();
    let (mut cut_short, mut pause) = (None, FIRST_PAUSE);
    while !workers.iter().all(JoinHandle::is_finished) {
        let states = checker.unique_state_count() as u64;
        if let Some(progress) = &budget.progress {
            progress(about, states);
        }
        cut_short = cut_short.or_else(|| budget.spent(checker.model().bytes(states)));
        checker.model().halt(cut_short.is_some());
        thread::sleep(pause);
        pause = POLL.min(pause * 2);
    }
    let panicked = workers.into_iter().filter_map(|worker| worker.join().err()).count() > 0;
    let states = checker.unique_state_count() as u64;
    if panicked {
        return (Err(CutShort::Bug), states);
    }
    checker.model().halt(false);
    checker.model().rewind();
    match (checker.discovery(GOAL), cut_short) {
        (None, Some(reason)) => (Err(reason), states),
        (path, _) => (Ok(path), states),
    }
}
