//! Stepping through a world by hand, to replay a counterexample or to run an implementation beside it.

use crate::choice::Set;
use crate::design::Design;
use crate::judge::narrate;
use crate::property::Breach;
use crate::trace::Step;
use crate::vocabulary::WorldName;
use crate::worlds::world::World;
use crate::worlds::{Action, Traceable, with_world};

/// A place in one world of one design.
///
/// ```
/// use mcpassay_model::Design;
/// use mcpassay_model::internal::{Walk, worlds::WorldName};
///
/// let mut walk = Walk::new(&Design::built_in("attestmcp-hardened").unwrap(), WorldName::Replay);
/// for _ in 0..8 {
///     let action = walk.actions()[0];
///     let (_step, breaches) = walk.take(action).unwrap();
///     assert!(breaches.is_empty());
/// }
/// ```
pub struct Walk(Box<dyn Place>);

impl Walk {
    /// The start of `world`.
    pub fn new(design: &Design, world: WorldName) -> Self {
        with_world!(world, W => Self(Box::new((W::new(&design.settings), <W as World>::State::default()))))
    }

    /// Every choice that is open, deliveries that will be refused included. The order is always the same.
    pub fn actions(&self) -> Vec<Action> {
        self.0.actions()
    }

    /// Takes `action` if it is open, and tells what happened and which breaches that was.
    pub fn take(&mut self, action: Action) -> Option<(Step, Set<Breach>)> {
        self.0.take(action)
    }
}

trait Place {
    fn actions(&self) -> Vec<Action>;
    fn take(&mut self, action: Action) -> Option<(Step, Set<Breach>)>;
}

fn open<W: World>(world: &W, state: &W::State) -> impl Iterator<Item = W::Action> + use<W> {
    let mut actions = Vec::new();
    world.actions(state, &mut actions);
    actions.into_iter()
}

impl<W: Traceable> Place for (W, W::State) {
    fn actions(&self) -> Vec<Action> {
        open(&self.0, &self.1).map(Into::into).collect()
    }

    fn take(&mut self, action: Action) -> Option<(Step, Set<Breach>)> {
        let action = open(&self.0, &self.1).find(|&open| open.into() == action)?;
        Some(narrate(&self.0, &mut self.1, action))
    }
}
