//! Regression tests for the traps that `search` owns, on a world made to spring them.

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use crate::choice::Set;
use crate::design::Settings;
use crate::judge::{Conclusion, in_world};
use crate::property::{Breach, Witness};
use crate::search::{Ending, Goal, shortest};
use crate::supervise::{Budget, CutShort};
use crate::vocabulary::{Party, WorldName};
use crate::worlds::Traceable;
use crate::worlds::observer::Observer;
use crate::worlds::replay::Action;
use crate::worlds::world::World;

/// Two counters that run up to `LIMIT`, and panic when the first reaches `PANIC`.
#[derive(Clone)]
struct Grid<const LIMIT: u32, const PANIC: u32 = { u32::MAX }>;

/// More states than any budget here allows.
type Endless = Grid<100_000>;

const EARLY: Breach = Breach::HostRepeated;
const LATE: Breach = Breach::ServerRepeated;
const NEVER: Breach = Breach::Altered;

impl<const LIMIT: u32, const PANIC: u32> World for Grid<LIMIT, PANIC> {
    type State = (u32, u32);
    type Action = Action;

    const NAME: WorldName = WorldName::Replay;
    const BOUNDS: &'static [&'static str] = &[];

    fn new(_: &Settings) -> Self {
        Self
    }

    fn assumes(_: &Settings, _: Breach) -> Vec<Breach> {
        Vec::new()
    }

    fn witnesses(&self) -> Vec<Witness> {
        vec![Witness::Called]
    }

    fn actions(&self, &(x, y): &(u32, u32), actions: &mut Vec<Action>) {
        actions.extend((x < LIMIT).then_some(Action::Tick));
        actions.extend((y < LIMIT).then_some(Action::Restart(Party::Host)));
    }

    fn step(&self, (x, y): &mut (u32, u32), action: Action, observer: &mut Observer) {
        *if action == Action::Tick { &mut *x } else { &mut *y } += 1;
        assert!(*x != PANIC, "a bug in a model");
        observer.breach_if(*x >= 3, EARLY);
        observer.breach_if(*x + *y >= 17, LATE);
        observer.witness_if(*y == 5, Witness::Called);
    }
}

/// One step, which does what a test tells it to.
#[derive(Clone)]
struct Once(Arc<dyn Fn(&mut Observer) + Send + Sync>);

impl World for Once {
    type State = bool;
    type Action = Action;

    const NAME: WorldName = WorldName::Replay;
    const BOUNDS: &'static [&'static str] = &[];

    fn new(_: &Settings) -> Self {
        Self(Arc::new(|_| {}))
    }

    fn assumes(_: &Settings, _: Breach) -> Vec<Breach> {
        Vec::new()
    }

    fn witnesses(&self) -> Vec<Witness> {
        Vec::new()
    }

    fn actions(&self, &taken: &bool, actions: &mut Vec<Action>) {
        actions.extend((!taken).then_some(Action::Tick));
    }

    fn step(&self, taken: &mut bool, _: Action, observer: &mut Observer) {
        *taken = true;
        self.0(observer);
    }
}

fn conclusions<W: Traceable>(breaches: &[Breach], budget: &Budget) -> Vec<(Conclusion, u64)> {
    let questions = breaches.iter().copied().map(Set::of).enumerate().collect();
    let mut answers = in_world::<W>(&Settings::default(), questions, budget, "");
    answers.sort_by_key(|(index, ..)| *index);
    answers.into_iter().map(|(_, conclusion, states)| (conclusion, states)).collect()
}

fn on_threads(threads: usize) -> Budget {
    Budget { threads: NonZeroUsize::new(threads).unwrap(), ..Budget::default() }
}

#[test]
fn a_search_that_runs_out_of_memory_is_no_proof() {
    let budget = Budget { memory: Some(10_000), ..on_threads(2) };
    assert_eq!(conclusions::<Endless>(&[NEVER], &budget)[0].0, Conclusion::CutShort(CutShort::Memory));
}

#[test]
fn the_clock_stops_a_search_on_one_thread() {
    let budget = Budget { deadline: Some(Instant::now() + Duration::from_millis(50)), ..on_threads(1) };
    assert_eq!(conclusions::<Endless>(&[NEVER], &budget)[0].0, Conclusion::CutShort(CutShort::Time));
}

#[test]
fn an_interrupt_stops_a_search_that_has_begun() {
    let mut budget = on_threads(1);
    let interrupt = Arc::clone(&budget.interrupt);
    budget.progress = Some(Arc::new(move |_, states| interrupt.store(states > 1, Ordering::Relaxed)));
    assert_eq!(conclusions::<Endless>(&[NEVER], &budget)[0].0, Conclusion::CutShort(CutShort::Interrupted));
}

#[test]
fn each_of_several_counterexamples_is_the_shortest() {
    let length = |(conclusion, _): &(Conclusion, u64)| match conclusion {
        Conclusion::Broken(counterexample) => Some(counterexample.steps.len()),
        _ => None,
    };
    let found = conclusions::<Grid<20>>(&[EARLY, LATE, NEVER], &on_threads(4));
    assert_eq!(found.iter().map(length).collect::<Vec<_>>(), [Some(3), Some(17), None]);
}

#[test]
fn a_panic_in_the_model_is_no_proof() {
    for threads in [1, 4] {
        assert_eq!(
            conclusions::<Grid<20, 10>>(&[NEVER], &on_threads(threads))[0].0,
            Conclusion::CutShort(CutShort::Bug)
        );
    }
}

#[test]
fn a_proof_visits_every_state_on_any_number_of_threads() {
    for threads in [1, 2, 8] {
        assert_eq!(conclusions::<Grid<299>>(&[NEVER], &on_threads(threads)), [(Conclusion::Holds, 300 * 300)]);
    }
}

#[test]
fn a_world_that_cannot_do_its_work_does_not_pass() {
    assert_eq!(conclusions::<Grid<4>>(&[NEVER], &on_threads(1))[0].0, Conclusion::Blocked(Witness::Called));
}

#[test]
fn a_search_that_is_stopped_as_it_reaches_its_goal_still_has_its_path() {
    let (mut budget, (polled, polls)) = (on_threads(1), mpsc::channel());
    let interrupt = Arc::clone(&budget.interrupt);
    budget.progress = Some(Arc::new(move |_, _| polled.send(()).unwrap()));
    let polls = Mutex::new(polls);
    let world = Once(Arc::new(move |observer| {
        if !interrupt.swap(true, Ordering::Relaxed) {
            // By its second look from now, the supervisor has stopped the search.
            let polls = polls.lock().unwrap();
            polls.try_iter().for_each(drop);
            polls.iter().take(2).for_each(drop);
        }
        observer.breach_if(true, EARLY);
    }));
    let run = shortest(&world, Goal::Breach(Set::of(EARLY)), &budget, "");
    assert_eq!(run.ending, Ending::Reached(vec![Action::Tick], Set::of(EARLY)));
}

#[test]
fn a_breach_that_is_not_listed_for_its_world_is_no_proof() {
    let world = Once(Arc::new(|observer| observer.breach_if(true, Breach::RugPull)));
    let run = shortest(&world, Goal::Breach(Set::of(EARLY)), &on_threads(1), "");
    assert_eq!(run.ending, Ending::CutShort(CutShort::Bug));
}
