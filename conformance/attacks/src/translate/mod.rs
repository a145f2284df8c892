//! Turns a counterexample of the model into an attack scenario, with one file for each world of the model.
//!
//! It goes event by event. Nothing here knows which breach a trace leads to, except to
//! say where it shows.

mod admission;
mod envelope;
mod rounds;
mod tools;
mod window;

use mcpassay_model::internal::design::{self, Eras, Settings};
use mcpassay_model::internal::worlds::WorldName;
use mcpassay_model::internal::{Era, judge_alone};
use mcpassay_model::{Breach, Budget, Conclusion, Counterexample, Design, Set};

use crate::scenario::{AttackScenario, Deliver, Expect, Mode, Step};
use crate::script::Script;

impl AttackScenario {
    /// The scenario of the shortest counterexample for each of `breaches` that can happen, and those for which the
    /// search was cut short.
    pub fn search(design: &Design, breaches: Set<Breach>, budget: &Budget) -> (Vec<Self>, Set<Breach>) {
        let judgements = judge_alone(design, &breaches.iter().map(Set::of).collect::<Vec<_>>(), budget);
        let found = judgements.iter().filter_map(|judgement| Some(Self::of(design, judgement.counterexample()?)));
        let unsettled = breaches.iter().zip(&judgements).filter_map(|(breach, judgement)| {
            matches!(judgement.conclusion, Conclusion::CutShort(_) | Conclusion::Untraced(..)).then_some(breach)
        });
        (found.collect(), unsettled.collect())
    }

    /// The wire form of a counterexample of `design`. What cannot be forced becomes a step that says so.
    pub fn of(design: &Design, counterexample: &Counterexample) -> Self {
        let (settings, Counterexample { world, breach, steps, .. }) = (&design.settings, counterexample);
        let mut script =
            Script::new(if settings.client.era == Eras::Stateless { Era::Stateless } else { Era::Handshake });
        let translated = match world {
            WorldName::Admission => admission::translate(&mut script, settings, steps),
            WorldName::Envelope => envelope::translate(&mut script, steps, *breach),
            WorldName::Replay => window::translate(&mut script, settings, steps),
            WorldName::Rounds => rounds::translate(&mut script, steps),
            WorldName::Tools => tools::translate(&mut script, steps),
            WorldName::Flow => Err("it needs one host with two servers and a language model"),
        };
        match translated {
            Ok(()) => end_at_the_breach(&mut script.steps),
            Err(why) => {
                script.steps.clear();
                script.unforced(why);
            }
        }
        let mut scenario = Self::new(format!("{}/{breach}", design.name), mode(settings), script.steps);
        scenario.property = breach.property().to_string();
        scenario.breach = breach.sentence().into();
        scenario.trace = counterexample.in_words();
        scenario
    }
}

/// Why a trace has no wire form.
type Translated = Result<(), &'static str>;

/// The last step of a trace is the breach, however innocent its message.
fn end_at_the_breach(steps: &mut [Step]) {
    if let Some(Step::Deliver(Deliver { expect, .. })) = steps.last_mut() {
        *expect = Expect::Attack;
    }
}

/// A design without certificates has no mode, so a client that has one keeps to its safest.
fn mode(settings: &Settings) -> Mode {
    match settings.client.mode {
        design::Mode::Permissive if settings.certificate.enabled => Mode::Permissive,
        design::Mode::Prompt if settings.certificate.enabled && settings.attacker.careless_user => Mode::Permissive,
        design::Mode::Prompt if settings.certificate.enabled => Mode::Prompt,
        _ => Mode::Strict,
    }
}

/// What a refusal of a delivery would mean.
fn expectation(refused_in_model: bool, harmless: bool) -> Expect {
    match (refused_in_model, harmless) {
        (true, _) => Expect::Refused,
        (false, true) => Expect::Honest,
        (false, false) => Expect::Attack,
    }
}

/// The names of a trace's messages on the wire.
struct Names<M>(Vec<(M, String)>);

impl<M: PartialEq> Names<M> {
    fn new() -> Self {
        Self(Vec::new())
    }

    fn add(&mut self, message: M, name: String) {
        self.0.push((message, name));
    }

    fn last(&self, fits: impl Fn(&M) -> bool) -> Result<String, &'static str> {
        let found = self.0.iter().rfind(|(message, _)| fits(message));
        found.map(|(_, name)| name.clone()).ok_or("it needs a message that nobody has sent")
    }

    fn of(&self, message: &M) -> Result<String, &'static str> {
        self.last(|known| known == message)
    }
}
