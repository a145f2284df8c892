//! Makes a case from bytes: up to three themes, each with its own choice of request, sizes, order and values.
//!
//! A theme keeps to what the monitors assume. One that they take for legal is legal whatever is drawn, and one that
//! takes an answer away ends the wait for it or sends it after all.

mod asking;
mod hostile;
mod legal;
mod patterns;

use mcpassay_spec::PeerInfo;

use super::case::{Case, Part, Step};
use crate::client::scenarios::prelude::*;
use crate::search::dice::Dice;

/// A theme that does not apply to the client adds no steps.
type Theme = (&'static str, fn(&mut Draw));

/// The longest that the list of a case's themes is searched for one that applies.
const MAX_DRAWS: usize = 12;

struct Draw<'a> {
    plan: Plan<'a>,
    dice: Dice<'a>,
    theme: &'static str,
    steps: Vec<Step>,
}

/// `profiles` has one for each revision, the newest first.
pub(crate) fn case(peers: &[&PeerInfo], bytes: &[u8]) -> Case {
    let mut dice = Dice::new(bytes);
    // The two newest differ the most from the rest, and have most of the rules.
    let among = if dice.one_in(3) { peers.len() } else { peers.len().min(2) };
    let peer = dice.pick(&peers[..among]);
    let wanted = if peer.routine.methods.is_empty() { 0 } else { dice.pick(&[1, 1, 1, 2, 2, 3, 3, 0]) };
    let mut draw = Draw { plan: Plan::new(peer), dice, theme: "", steps: Vec::new() };
    let mut gentle = [legal::THEMES, asking::THEMES, patterns::THEMES].concat();
    let mut drawn = 0;
    for _ in 0..MAX_DRAWS {
        if drawn == wanted {
            break;
        }
        // After a hostile theme a client may rightly stop, so only the last can be one.
        let choices = gentle.len() + if drawn + 1 == wanted { hostile::THEMES.len() } else { 0 };
        let index = draw.dice.within(0..=choices - 1);
        let (name, add) =
            index.checked_sub(gentle.len()).map_or_else(|| gentle.remove(index), |it| hostile::THEMES[it]);
        let before = draw.steps.len();
        draw.theme = name;
        add(&mut draw);
        drawn += usize::from(draw.steps.len() > before);
    }
    Case { transport: peer.transport, revision: peer.revision, steps: draw.steps }
}

impl<'a> Draw<'a> {
    fn step(&mut self, on: &str, note: Option<Provocation>, part: Part) {
        self.steps.push(Step { theme: self.theme.into(), on: on.into(), note, part });
    }

    fn turn(&mut self, on: &str, note: Option<Provocation>, acts: impl IntoIterator<Item = Act>) {
        self.step(on, note, Part::Turn { times: 1, acts: acts.into_iter().collect() });
    }

    /// As [`Self::turn`], for every such request that a client could fairly make.
    fn always(&mut self, on: &str, note: Option<Provocation>, acts: impl IntoIterator<Item = Act>) {
        self.step(on, note, Part::Turn { times: PATIENCE + 1, acts: acts.into_iter().collect() });
    }

    /// One of the client's methods that `fits`.
    fn method_that(&mut self, fits: impl Fn(&str) -> bool) -> Option<&'a str> {
        let methods = self.plan.peer.routine.methods.iter().map(String::as_str);
        let methods: Vec<&str> = methods.filter(|method| fits(method)).collect();
        (!methods.is_empty()).then(|| self.dice.pick(&methods))
    }

    fn any_method(&mut self) -> &'a str {
        self.method_that(|_| true).unwrap_or(self.plan.opening)
    }

    /// A method that the client sends once its session is open.
    fn later_method(&mut self) -> Option<&'a str> {
        self.method_that(|method| !["initialize", "server/discover"].contains(&method))
    }

    /// The same, where there are sessions to lose and streams to resume.
    fn method_in_session(&mut self) -> Option<&'a str> {
        (self.plan.on(Transport::Http) && !self.stateless()).then(|| self.later_method()).flatten()
    }

    fn stateless(&self) -> bool {
        self.plan.peer.stateless()
    }

    fn has(&self, feature: Feature) -> bool {
        self.plan.peer.revision.has(feature)
    }

    fn style(&mut self, note: Provocation, style: Style) {
        if !self.steps.iter().any(|step| matches!(step.part, Part::Style(_))) {
            self.step(ANY, Some(note), Part::Style(style));
        }
    }
}
