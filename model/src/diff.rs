//! What a change to a design fixes, and what it breaks.

use mcpassay_reports::Verdict;

use crate::check::check;
use crate::choice::Set;
use crate::design::Design;
use crate::judge::{Conclusion, Judgement, judge, judge_alone};
use crate::property::{Breach, Property};
use crate::supervise::{Budget, CutShort};

/// How one property fares in two designs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// The property.
    pub property: Property,
    /// Its judgement in the old design.
    pub old: Judgement,
    /// Its judgement in the new one.
    pub new: Judgement,
    /// If it fails in both: the ways of breaking it that only the old design has.
    pub closed: Set<Breach>,
    /// The [assumptions](Breach::assumptions) of those that are false of the new design.
    pub closed_unless: Set<Breach>,
    /// If it fails in both: the ways that only the new design has.
    pub opened: Set<Breach>,
    /// The judgement of the first of those.
    pub(crate) opening: Option<Judgement>,
    /// Why the ways could not all be compared.
    pub(crate) cut_short: Option<CutShort>,
}

impl Change {
    /// `fail` for a regression, `warn` if the property fails in both designs and in no new way, else as in the new one.
    pub fn verdict(&self) -> Verdict {
        match (self.old.verdict(), self.new.verdict()) {
            (Verdict::Fail, Verdict::Fail) if !self.opened.is_empty() => Verdict::Fail,
            (Verdict::Fail, Verdict::Fail) if self.cut_short.is_some() => Verdict::Inconclusive,
            (Verdict::Fail, Verdict::Fail) => Verdict::Warn,
            // An old design without a breach of its own makes a new breach a regression, whatever it assumed.
            (Verdict::Inconclusive, Verdict::Fail) if self.old.conclusion != Conclusion::Holds => Verdict::Inconclusive,
            (_, new) => new,
        }
    }

    fn new(property: Property, old: Judgement, new: Judgement) -> Self {
        let none = Set::EMPTY;
        Self { property, old, new, closed: none, closed_unless: none, opened: none, opening: None, cut_short: None }
    }

    fn compare(&mut self, breach: Breach, before: &Judgement, after: Judgement) {
        use Conclusion::{Blocked, Broken, Holds, Untraced};
        self.cut_short = self.cut_short.or(before.cut_short()).or(after.cut_short());
        match (&before.conclusion, &after.conclusion) {
            (Broken(_) | Untraced(..), Holds) => {
                self.closed = self.closed.with(breach);
                self.closed_unless = self.closed_unless.iter().chain(after.unmet.iter()).collect();
            }
            (Holds | Blocked(_), Broken(_) | Untraced(..)) => {
                self.opened = self.opened.with(breach);
                self.opening.get_or_insert(after);
            }
            _ => {}
        }
    }
}

/// Two designs, compared.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diff {
    /// The design before.
    pub old: Design,
    /// The design after.
    pub new: Design,
    /// One for each property.
    pub changes: Vec<Change>,
}

/// Judges `properties` in both designs.
///
/// ```
/// use mcpassay_model::{Breach, Budget, Design, Property, Set, diff};
///
/// let old = Design::built_in("attestmcp")?;
/// let new = old.changed("tools.per-server-names = false")?;
/// let compared = diff(&old, &new, Set::of(Property::ToolIntegrity), &Budget::default());
/// assert_eq!(compared.changes[0].opened, Set::of(Breach::Shadowed));
/// assert_eq!(compared.report().exit_code(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn diff(old: &Design, new: &Design, properties: Set<Property>, budget: &Budget) -> Diff {
    let [before, after] = [old, new].map(|design| check(design, properties, budget).judgements);
    let pair = |((property, old), (_, new))| Change::new(property, old, new);
    let mut changes: Vec<_> = before.into_iter().zip(after).map(pair).collect();
    // A property that fails either way may still have lost or gained a way of failing.
    let failing = changes.iter().filter(|change| change.verdict() == Verdict::Warn);
    let is_comparable = |breach: &Breach| {
        [old, new].iter().all(|design| breach.worlds().iter().any(|world| world.has_room_for(design, *breach)))
    };
    let breaches: Vec<_> = failing.flat_map(|change| change.property.breaches().iter()).filter(is_comparable).collect();
    let questions: Vec<_> = breaches.iter().copied().map(Set::of).collect();
    let answers = judge_alone(old, &questions, budget).into_iter().zip(judge(new, &questions, budget));
    for (breach, (before, after)) in breaches.into_iter().zip(answers) {
        if let Some(change) = changes.iter_mut().find(|change| change.property == breach.property()) {
            change.compare(breach, &before, after);
        }
    }
    Diff { old: old.clone(), new: new.clone(), changes }
}

impl Diff {
    /// The settings that differ: each key, with its old and new value as TOML.
    pub fn settings(&self) -> Vec<(String, String, String)> {
        let pairs = self.old.values().into_iter().zip(self.new.values().into_values());
        pairs.filter(|((_, old), new)| old != new).map(|((key, old), new)| (key, old, new)).collect()
    }
}
