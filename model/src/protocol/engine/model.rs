//! A plan as Stateright takes it.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use mcpassay_reports::TraceStep;
use stateright::{Model, Property};

use super::narration::in_words;
use super::plan::{Goal, Plan};
use super::state::State;
use super::successors::{initial, successors};
use crate::supervise::{Budget, CutShort, GOAL, Supervised, supervise};

/// A fingerprint and its parent's, in a table that has just doubled; and the path that a queued state has.
const VISITED_BYTES: u64 = 48;
const PATH_BYTES: u64 = 256;

/// How a search ended, and after how many distinct states.
pub(crate) struct Run {
    pub ending: Result<Option<Found>, CutShort>,
    pub states: u64,
}

/// A shortest way to the goal.
pub(crate) struct Found {
    pub trace: Vec<TraceStep>,
    /// The position of each step among the successors of its state.
    pub choices: Vec<usize>,
}

/// Searches breadth-first on one thread, so that the trace is shortest and the result is the same every time.
pub(crate) fn search(plan: &Arc<Plan>, budget: &Budget, about: &str) -> Run {
    let (path, states) = supervise(Searched::new(plan, false), |model| model.checker().spawn_bfs(), budget, about);
    let ending = match path {
        Ok(Some(path)) => retrace(plan, &path.into_states()).map(Some).ok_or(CutShort::Bug),
        Ok(None) => plan.seen.given_up.get().map_or(Ok(None), |reason| Err(*reason)),
        Err(reason) => Err(reason),
    };
    Run { ending, states }
}

/// Serves Stateright's Explorer for ever.
pub(crate) fn serve(plan: &Arc<Plan>, address: SocketAddr) {
    drop(Searched::new(plan, true).checker().serve(address));
}

fn with_story(state: State) -> State {
    State { story: Some(Box::new(super::state::Story { names: state.counts.names, ..Default::default() })), ..state }
}

/// Takes the same steps again, this time keeping the story.
fn retrace(plan: &Plan, states: &[State]) -> Option<Found> {
    let (mut state, mut choices) = (with_story(states.first()?.clone()), Vec::new());
    for wanted in &states[1..] {
        let mut next = successors(plan, &state, &AtomicBool::new(false));
        choices.push(next.iter().position(|next| next == wanted)?);
        state = next.swap_remove(*choices.last()?);
    }
    Some(Found { trace: in_words(&plan.program, &state, 0), choices })
}

struct Searched {
    plan: Arc<Plan>,
    /// Whether a person steps through it, who wants every state and its story.
    is_explored: bool,
    stop: AtomicBool,
    /// Set once the states still queued need no successors.
    is_settled: AtomicBool,
    /// How many states have been expanded, and the size of the latest.
    expanded: AtomicU64,
    bytes: AtomicU64,
}

impl Searched {
    fn new(plan: &Arc<Plan>, is_explored: bool) -> Self {
        let (stop, is_settled, expanded, bytes) = Default::default();
        Self { plan: Arc::clone(plan), is_explored, stop, is_settled, expanded, bytes }
    }

    fn has_met_every_stage(&self) -> bool {
        let Goal::Stages(sought) = &self.plan.goal else { return false };
        sought.iter().all(|stage| self.plan.taken().any(|step| step.stage == *stage))
    }
}

impl Supervised for Searched {
    fn halt(&self, halted: bool) {
        self.stop.store(halted, Ordering::Relaxed);
    }

    fn rewind(&self) {
        self.is_settled.store(false, Ordering::Relaxed);
    }

    fn bytes(&self, states: u64) -> u64 {
        let queued = states.saturating_sub(self.expanded.load(Ordering::Relaxed));
        states * VISITED_BYTES + queued * (PATH_BYTES + self.bytes.load(Ordering::Relaxed))
    }
}

/// An action is the state that it leads to, since finding the one is finding the other.
#[derive(Clone, PartialEq)]
struct Move(State);

impl fmt::Debug for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("step")
    }
}

impl Model for Searched {
    type State = State;
    type Action = Move;

    fn init_states(&self) -> Vec<State> {
        initial(&self.plan).map(|state| if self.is_explored { with_story(state) } else { state }).into_iter().collect()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Move>) {
        if state.counts.reached || self.stop.load(Ordering::Relaxed) || self.is_settled.load(Ordering::Relaxed) {
            return;
        }
        let next = successors(&self.plan, state, &self.stop);
        self.expanded.fetch_add(1, Ordering::Relaxed);
        self.bytes.store(state.bytes() as u64 * 3 / 2, Ordering::Relaxed);
        let is_lost = self.plan.seen.given_up.get().is_some();
        if !self.is_explored && (is_lost || next.iter().any(|state| state.counts.reached) || self.has_met_every_stage())
        {
            self.is_settled.store(true, Ordering::Relaxed);
        }
        actions.extend(next.into_iter().map(Move));
    }

    fn next_state(&self, _: &State, Move(next): Move) -> Option<State> {
        Some(next)
    }

    fn format_action(&self, Move(next): &Move) -> String {
        let lines = in_words(&self.plan.program, next, super::narration::last_step(next));
        lines.first().map(ToString::to_string).unwrap_or_default()
    }

    fn format_step(&self, last: &State, Move(next): Move) -> Option<String> {
        let told = last.story.as_ref().map_or(0, |story| story.notes.len());
        Some(in_words(&self.plan.program, &next, told).iter().map(|line| format!("{line}\n")).collect())
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::<Self>::always(GOAL, |_, state| !state.counts.reached)]
    }
}
