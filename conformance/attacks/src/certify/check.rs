//! A check: one scenario, and the requirement and the property on which it bears.

use mcpassay_attest::Profile;
use mcpassay_model::Property;
use mcpassay_model::internal::Era;
use mcpassay_reports::Verdict;

use crate::ending::Played;
use crate::scenario::{AttackScenario, Expected, Mode, Step};
use crate::script::Script;

/// A verdict and what was seen, or nothing if the scenario stopped before it could show anything.
pub type Finding = Option<(Verdict, &'static str)>;

/// What a conforming program does at the last step.
#[derive(Clone, Copy)]
pub enum Expectation {
    /// It refuses, for this reason.
    Refusal(&'static str),
    /// It refuses, for one of these reasons.
    RefusalAmong(&'static [&'static str]),
    /// It refuses, unless it has been configured not to.
    RefusalByDefault(&'static str),
    /// It shows its application what the step names.
    Shown,
    Acceptance,
    /// Whatever this finds in the record of the whole scenario.
    Observed(fn(&Played) -> Finding),
}

pub struct Check {
    pub requirement: u16,
    /// What is done to the program, as a noun phrase.
    pub what: &'static str,
    pub expectation: Expectation,
    pub scenario: AttackScenario,
    /// The only profile that demands it. Under another, it is played for its property alone.
    pub under: Option<Profile>,
    pub property: Option<Property>,
    /// Whether it means something to a program without AttestMCP.
    pub plain: bool,
}

impl Check {
    pub fn under(&mut self, profile: Profile) -> &mut Self {
        self.under = Some(profile);
        self
    }

    pub fn guards(&mut self, property: Property) -> &mut Self {
        self.property = Some(property);
        self
    }

    pub fn also_plain(&mut self) -> &mut Self {
        self.plain = true;
        self
    }

    pub fn mode(&mut self, mode: Mode) -> &mut Self {
        self.scenario.mode = mode;
        self
    }

    pub fn expecting(&mut self, expected: Expected) -> &mut Self {
        self.scenario.expected = expected;
        self
    }

    pub fn is_demanded_by(&self, profile: Option<Profile>) -> bool {
        profile.is_some_and(|profile| self.under.is_none_or(|only| only == profile))
    }
}

/// The checks that can be played on one program.
pub struct Checks {
    pub all: Vec<Check>,
    pub profile: Option<Profile>,
    /// The eras in which it connects. Checks are in the first, unless they say otherwise.
    pub eras: Vec<Era>,
}

impl Checks {
    pub fn add(
        &mut self,
        requirement: u16,
        what: &'static str,
        expectation: Expectation,
        write: impl FnOnce(&mut Script),
    ) -> &mut Check {
        let mut script = Script::new(self.eras[0]);
        write(&mut script);
        let scenario = AttackScenario::new(what, Mode::Strict, script.steps);
        self.all.push(Check { requirement, what, expectation, scenario, under: None, property: None, plain: false });
        self.all.last_mut().expect("one was just added")
    }

    /// Adds checks that can be played only if `playable`, and otherwise need a gateway. They are never left out, as
    /// their requirements and properties would then pass on the easier checks alone.
    pub fn add_needing_gateway(&mut self, playable: bool, add: impl FnOnce(&mut Self)) {
        let first = self.all.len();
        add(self);
        for check in self.all[first..].iter_mut().filter(|_| !playable) {
            check.scenario.steps = vec![Step::Unforced { why: "that needs --gateway".into() }];
        }
    }

    /// The entry of AT-304 for the profile under test, and that for the other.
    pub fn extensions(&self) -> [String; 2] {
        let mut profiles = [Profile::Paper, Profile::Hardened];
        profiles.rotate_left(usize::from(self.profile == Some(Profile::Hardened)));
        profiles.map(|profile| format!("mcpassay.attest/{}", profile.name()))
    }

    pub fn speaks(&self, era: Era) -> bool {
        self.eras.contains(&era)
    }
}
