//! The only file that runs Stateright. It owns the checker's traps:
//!
//! - A run that Stateright cuts short looks like a proof, and its timeout is ignored on one thread.
//!   So we keep the budgets and the clock, and end a search by offering no more actions.
//! - It rebuilds a path by asking for the actions again, and panics without them. So they are offered again afterwards.
//! - With several properties, a short counterexample is overwritten by a longer one. So a run has one.
//! - After a panic in a model, its report ends in a pass. So we join every thread and read the result.
//! - Breadth-first search on several threads is neither shortest nor repeatable, and ignores
//!   symmetry. So proofs are depth-first over reduced states, and traces breadth-first on one thread.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use stateright::{Checker, Model};

use crate::choice::Set;
use crate::narration::in_words;
use crate::observer::Observer;
use crate::property::{Breach, Witness};
use crate::worlds::World;

const POLL: Duration = Duration::from_millis(20);
/// A fingerprint and its control byte, in a table that has just doubled and is still being copied.
const DEPTH_FIRST_BYTES: u64 = 24;
/// A breadth-first search also queues whole states, each with its path.
const BREADTH_FIRST_BYTES: u64 = 320;
const GOAL: &str = "goal";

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
}

impl fmt::Display for CutShort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Time => "the time budget ran out",
            Self::Memory => "the memory budget ran out",
            Self::Interrupted => "the search was interrupted",
            Self::Bug => "the model broke down, which is a bug in mcpassay",
        })
    }
}

/// What a search looks for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Goal {
    /// Any of these. That none happens is an `always` property.
    Breach(Set<Breach>),
    /// This, as a `sometimes` property.
    Witness(Witness),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Ending<A> {
    Exhausted,
    /// The goal was reached by these actions, the last of which is these breaches.
    /// After a proof the actions are those of reduced states, and cannot be replayed.
    Reached(Vec<A>, Set<Breach>),
    CutShort(CutShort),
}

#[derive(Debug)]
pub(crate) struct Run<A> {
    pub ending: Ending<A>,
    pub states: u64,
}

/// Searches depth-first, for a verdict.
pub(crate) fn prove<W: World>(world: &W, goal: Goal, budget: &Budget, about: &str) -> Run<W::Action> {
    let model = Searched { forget: budget.reductions, canonicalise: budget.reductions, ..Searched::new(world, goal) };
    let spawn = |model: Searched<W>| model.checker().threads(budget.threads.get()).spawn_dfs();
    supervise(model, spawn, budget, DEPTH_FIRST_BYTES, about)
}

/// Searches breadth-first, for the shortest way to the goal. The result is the same every time.
pub(crate) fn shortest<W: World>(world: &W, goal: Goal, budget: &Budget, about: &str) -> Run<W::Action> {
    let model = Searched { forget: budget.reductions, ..Searched::new(world, goal) };
    supervise(model, |model| model.checker().spawn_bfs(), budget, BREADTH_FIRST_BYTES, about)
}

fn supervise<W: World, C: Checker<Searched<W>>>(
    model: Searched<W>,
    spawn: impl FnOnce(Searched<W>) -> C,
    budget: &Budget,
    bytes_per_state: u64,
    about: &str,
) -> Run<W::Action> {
    if let Some(reason) = budget.spent(0) {
        return Run { ending: Ending::CutShort(reason), states: 0 };
    }
    let mut checker = spawn(model);
    let workers = checker.handles();
    let (done, finished) = mpsc::channel();
    thread::spawn(move || done.send(workers.into_iter().filter_map(|worker| worker.join().err()).count()));
    let mut cut_short = None;
    let panicked = loop {
        let states = checker.unique_state_count() as u64;
        if let Some(progress) = &budget.progress {
            progress(about, states);
        }
        cut_short = cut_short.or_else(|| budget.spent(states * bytes_per_state));
        checker.model().stop.store(cut_short.is_some(), Ordering::Relaxed);
        match finished.recv_timeout(POLL) {
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            panics => break panics != Ok(0),
        }
    };
    let states = checker.unique_state_count() as u64;
    if panicked {
        return Run { ending: Ending::CutShort(CutShort::Bug), states };
    }
    checker.model().stop.store(false, Ordering::Relaxed);
    let ending = match checker.discovery(GOAL) {
        Some(path) => {
            let breaches = path.last_state().reached.unwrap_or(Set::EMPTY);
            Ending::Reached(path.into_actions(), breaches)
        }
        None => cut_short.map_or(Ending::Exhausted, Ending::CutShort),
    };
    Run { ending, states }
}

/// A world and a goal, as Stateright takes them.
pub(crate) struct Searched<W> {
    world: W,
    goal: Goal,
    /// The breaches that `property.rs` lists for this world.
    listed: Set<Breach>,
    forget: bool,
    canonicalise: bool,
    stop: AtomicBool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Position<S> {
    /// Set if the last step reached the goal, to the breaches among it.
    reached: Option<Set<Breach>>,
    state: S,
}

impl<W: World> Searched<W> {
    pub fn new(world: &W, goal: Goal) -> Self {
        let listed = W::NAME.breaches();
        Self { world: world.clone(), goal, listed, forget: false, canonicalise: false, stop: AtomicBool::new(false) }
    }
}

impl<W: World> Model for Searched<W> {
    type State = Position<W::State>;
    type Action = W::Action;

    fn init_states(&self) -> Vec<Self::State> {
        vec![Position { reached: None, state: W::State::default() }]
    }

    fn actions(&self, position: &Self::State, actions: &mut Vec<W::Action>) {
        if position.reached.is_none() && !self.stop.load(Ordering::Relaxed) {
            self.world.actions(&position.state, actions);
        }
    }

    fn next_state(&self, last: &Self::State, action: W::Action) -> Option<Self::State> {
        let (mut state, mut observer) = (last.state.clone(), Observer::default());
        self.world.step(&mut state, action, &mut observer);
        // Nobody would ask this world about such a breach, so its property would pass.
        assert!(
            self.listed.includes(observer.breaches),
            "property.rs does not list `{}` in the {} world",
            observer.breaches.beyond(self.listed),
            W::NAME
        );
        let reached = match self.goal {
            Goal::Breach(breaches) => Some(observer.breaches.within(breaches)).filter(|found| !found.is_empty()),
            Goal::Witness(witness) => observer.witnesses.has(witness).then_some(Set::EMPTY),
        };
        // Most deliveries are refused and change nothing: spare them the fingerprint and the look-up.
        if reached.is_none() && state == last.state {
            return None;
        }
        if self.forget {
            if matches!(self.goal, Goal::Breach(_)) && self.world.is_redundant(&state) {
                return None;
            }
            self.world.forget(&mut state);
        }
        if let (true, Goal::Breach(sought)) = (self.canonicalise, self.goal) {
            self.world.canonicalise(&mut state, sought);
        }
        Some(Position { reached, state })
    }

    fn format_step(&self, last: &Self::State, action: W::Action) -> Option<String> {
        let mut observer = Observer::narrating();
        self.world.step(&mut last.state.clone(), action, &mut observer);
        let events: Vec<_> = observer.events.iter().flatten().collect();
        let mut lines: Vec<_> = in_words(&events).iter().map(ToString::to_string).collect();
        lines.extend(observer.breaches.iter().map(|breach| format!("{}: {}", breach.property(), breach.sentence())));
        Some(lines.join("\n"))
    }

    fn properties(&self) -> Vec<stateright::Property<Self>> {
        vec![match self.goal {
            Goal::Breach(_) => stateright::Property::<Self>::always(GOAL, |_, position| position.reached.is_none()),
            Goal::Witness(_) => stateright::Property::<Self>::sometimes(GOAL, |_, position| position.reached.is_some()),
        }]
    }
}
