//! The model takes a random step, the library takes the same one, and what they decide is compared.
//!
//! The library is `crate::attest`, so that `tests/faults` can put a faulty copy in its place.

mod admission;
mod case;
mod envelope;
mod flow;
mod impostor;
mod issuers;
mod pair;
mod plain;
mod replay;
mod rounds;
mod tools;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;

pub use case::Case;
use case::Setup;
use mcpassay_model::Choice;
use mcpassay_model::internal::worlds::{self, Action, Message, WorldName};
use mcpassay_model::internal::{Event, Party, Refusal, Step, Walk};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

use crate::attest::Reason;

pub const MAX_STEPS: usize = 40;
pub const ACCEPTED: &str = "accepted";

/// How often each decision was agreed on: [`ACCEPTED`], or a reason.
pub type Tally = BTreeMap<&'static str, u64>;

/// An error is work that the library would not do, though the model takes it for granted.
type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

/// What a receiver made of a message, or the host of a call.
#[derive(Debug, PartialEq)]
struct Outcome {
    decision: &'static str,
    /// What the host then did, in the model's words.
    effect: Option<String>,
}

impl Outcome {
    fn of<T>(decision: &Result<T, Reason>) -> Self {
        Self { decision: decision.as_ref().map_or_else(|reason| reason.code(), |_| ACCEPTED), effect: None }
    }

    fn refused(refusal: Refusal) -> Self {
        Self { decision: refusal.name(), effect: None }
    }

    fn accepted(effect: Option<String>) -> Self {
        Self { decision: ACCEPTED, effect }
    }

    /// The model has no channel ids, so to it a message that names no open channel is one under a wrong key.
    fn on_channel<T>(decision: &Result<T, Reason>, names_open_channel: bool) -> Self {
        match decision {
            Err(Reason::UnknownChannel) if !names_open_channel => Self::refused(Refusal::BadMac),
            _ => Self::of(decision),
        }
    }

    fn in_model(step: &Step) -> Option<Self> {
        let said_by_host = |event: Option<&Event>| match event {
            Some(Event::Local { party: Party::Host, text }) => Some(text.clone()),
            _ => None,
        };
        if let Action::Tools(worlds::tools::Action::Call(_)) = step.action {
            let said = said_by_host(step.events.last())?;
            let refusal = said.strip_prefix("refuses (").and_then(|rest| Refusal::named(rest.trim_end_matches(')')));
            return Some(refusal.map_or(Self::accepted(None), Self::refused));
        }
        step.events.iter().enumerate().find_map(|(index, event)| match event {
            // Nobody decides anything: the attacker reads a hello, or text enters the context.
            Event::Delivered { to: Party::B, message: Message::Hello(_), .. }
            | Event::Delivered { message: Message::Content(worlds::flow::Content::Text { .. }), .. } => None,
            Event::Delivered { refusal: Some(refusal), .. } => Some(Self::refused(*refusal)),
            Event::Delivered { .. } => Some(Self::accepted(said_by_host(step.events.get(index + 1)))),
            _ => None,
        })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.decision)?;
        self.effect.as_ref().map_or(Ok(()), |effect| write!(f, " and {effect}"))
    }
}

/// The library's side of one world.
trait Implementation {
    /// The kind of `action` and how often to choose that kind, so that the many forgeries do not crowd out the rest.
    fn weigh(&self, action: Action) -> (&'static str, u16);
    /// Does what was done in `step`, and decides for itself. `spelling` picks among messages that the model treats as one.
    fn follow(&mut self, step: &Step, spelling: u8) -> Fallible<Option<Outcome>>;
}

/// The randomness of one step.
#[derive(Clone, Copy, Debug)]
struct RandomChoice {
    kind: u16,
    action: u16,
    spelling: u8,
}

/// Takes `walks` walks. A disagreement is shrunk for at most `max_shrink_iters` more, and told step by step.
pub fn run(case: Case, walks: u32, seed: u64, max_shrink_iters: u32) -> Result<Tally, String> {
    let setups = case.setups();
    let choice = any::<(u16, u16, u8)>().prop_map(|(kind, action, spelling)| RandomChoice { kind, action, spelling });
    let plans = (0..setups.len(), prop::collection::vec(choice, 1..=MAX_STEPS));
    let rng_seed = RngSeed::Fixed(seed);
    let config = Config { cases: walks, rng_seed, failure_persistence: None, max_shrink_iters, ..Config::default() };
    let tally = RefCell::default();
    let outcome = TestRunner::new(config).run(&plans, |(setup, choices)| {
        walk(&setups[setup], case.world, &choices, &mut tally.borrow_mut()).map_err(TestCaseError::fail)
    });
    match outcome {
        Ok(()) => Ok(tally.into_inner()),
        Err(TestError::Fail(story, (setup, _))) => {
            Err(format!("{case}, seed {seed}, with {:?}:\n{story}", setups[setup].variation))
        }
        Err(TestError::Abort(reason)) => Err(format!("{case}, seed {seed}: {reason}")),
    }
}

/// Every setup of every case, for a fuzzer to steer walks through.
pub struct Steered(Vec<(Case, Setup)>);

impl Default for Steered {
    fn default() -> Self {
        Self(Case::all().into_iter().flat_map(|case| case.setups().into_iter().map(move |it| (case, it))).collect())
    }
}

impl Steered {
    /// Takes the walk that `bytes` spell: one for the setup, then five for each step.
    pub fn walk(&self, bytes: &[u8]) -> Result<Tally, String> {
        let mut tally = Tally::new();
        let Some((&first, rest)) = bytes.split_first() else { return Ok(tally) };
        let (case, setup) = &self.0[usize::from(first) % self.0.len()];
        let choice = |&[a, b, c, d, spelling]: &[u8; 5]| RandomChoice {
            kind: u16::from_le_bytes([a, b]),
            action: u16::from_le_bytes([c, d]),
            spelling,
        };
        let choices: Vec<RandomChoice> = rest.as_chunks().0.iter().take(MAX_STEPS).map(choice).collect();
        walk(setup, case.world, &choices, &mut tally)
            .map_err(|story| format!("{case}, with {:?}:\n{story}", setup.variation))?;
        Ok(tally)
    }
}

fn walk(setup: &Setup, world: WorldName, choices: &[RandomChoice], tally: &mut Tally) -> Result<(), String> {
    let mut model = Walk::new(&setup.design, world);
    let implementation: Fallible<Box<dyn Implementation>> = match world {
        WorldName::Admission => admission::implementation(setup),
        WorldName::Envelope => envelope::implementation(setup),
        WorldName::Replay => replay::implementation(setup),
        WorldName::Rounds => rounds::implementation(setup),
        WorldName::Flow => flow::implementation(setup),
        WorldName::Tools => tools::implementation(setup),
    };
    let mut implementation = implementation.map_err(|cause| format!("the library could not connect: {cause}"))?;
    let mut taken = Vec::new();
    for choice in choices {
        let Some(action) = choose(&*implementation, model.actions(), *choice) else { break };
        let (step, _) = model.take(action).expect("the action was open");
        taken.push(action);
        let problem = match (Outcome::in_model(&step), implementation.follow(&step, choice.spelling)) {
            (None, Ok(None)) => continue,
            (Some(expected), Ok(Some(found))) if expected == found => {
                *tally.entry(found.decision).or_default() += 1;
                continue;
            }
            (Some(expected), Ok(Some(found))) => format!("the model: {expected}; the library: {found}"),
            (expected, Ok(found)) => format!("only one side decided: the model {expected:?}, the library {found:?}"),
            (_, Err(cause)) => format!("the library could not follow: {cause}"),
        };
        let steps: String = taken.iter().map(|action| format!("  {action:?}\n")).collect();
        return Err(steps + &problem);
    }
    Ok(())
}

fn choose(implementation: &dyn Implementation, actions: Vec<Action>, choice: RandomChoice) -> Option<Action> {
    let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for action in actions {
        kinds.entry(implementation.weigh(action)).or_default().push(action);
    }
    let mut point = choice.kind.checked_rem(kinds.keys().map(|(_, weight)| weight).sum())?;
    for ((_, weight), actions) in kinds {
        if point < weight {
            return Some(actions[usize::from(choice.action) % actions.len()]);
        }
        point -= weight;
    }
    None
}

/// The messages that honest parties sent in `step`.
fn sent(step: &Step) -> impl Iterator<Item = Message> {
    step.events.iter().filter_map(|event| match event {
        Event::Sent { message, .. } => Some(*message),
        _ => None,
    })
}
