//! A world as Stateright takes it. Proofs are depth-first over reduced states, and traces breadth-first on one thread.

use std::sync::atomic::{AtomicBool, Ordering};

use stateright::{Checker, Model};

use crate::choice::Set;
use crate::narration::in_words;
use crate::property::{Breach, Witness};
use crate::supervise::{Budget, CutShort, GOAL, Supervised, supervise};
use crate::worlds::observer::Observer;
use crate::worlds::world::World;

/// A fingerprint and its control byte, in a table that has just doubled and is still being copied.
const DEPTH_FIRST_BYTES: u64 = 24;
/// A breadth-first search also queues whole states, each with its path.
const BREADTH_FIRST_BYTES: u64 = 320;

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
    run(model, spawn, budget, about)
}

/// Searches breadth-first, for the shortest way to the goal. The result is the same every time.
pub(crate) fn shortest<W: World>(world: &W, goal: Goal, budget: &Budget, about: &str) -> Run<W::Action> {
    let model =
        Searched { forget: budget.reductions, bytes_per_state: BREADTH_FIRST_BYTES, ..Searched::new(world, goal) };
    run(model, |model| model.checker().spawn_bfs(), budget, about)
}

fn run<W: World, C: Checker<Searched<W>>>(
    model: Searched<W>,
    spawn: impl FnOnce(Searched<W>) -> C,
    budget: &Budget,
    about: &str,
) -> Run<W::Action> {
    let (path, states) = supervise(model, spawn, budget, about);
    let ending = match path {
        Ok(Some(path)) => {
            let breaches = path.last_state().reached.unwrap_or(Set::EMPTY);
            Ending::Reached(path.into_actions(), breaches)
        }
        Ok(None) => Ending::Exhausted,
        Err(reason) => Ending::CutShort(reason),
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
    bytes_per_state: u64,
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
        Self {
            world: world.clone(),
            goal,
            listed,
            forget: false,
            canonicalise: false,
            bytes_per_state: DEPTH_FIRST_BYTES,
            stop: AtomicBool::new(false),
        }
    }
}

impl<W: World> Supervised for Searched<W> {
    fn halt(&self, halted: bool) {
        self.stop.store(halted, Ordering::Relaxed);
    }

    fn bytes(&self, states: u64) -> u64 {
        states * self.bytes_per_state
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
