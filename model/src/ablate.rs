//! What each mechanism of a design is for.

use mcpassay_reports::Shard;

use crate::check::{Checked, check, check_alone};
use crate::choice::Set;
use crate::design::Design;
use crate::property::Property;
use crate::supervise::Budget;

/// A design, and what falls without each of its mechanisms.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ablated {
    /// The whole design.
    pub whole: Checked,
    /// Each mechanism, and the judgements without it of the properties that the whole design has.
    pub parts: Vec<(String, Checked)>,
}

/// Takes the mechanisms of `design` away one at a time: all of them, or those that are dealt to `shard`.
pub fn ablate(design: &Design, properties: Set<Property>, shard: Option<Shard>, budget: &Budget) -> Ablated {
    let whole = check(design, properties, budget);
    let held = whole.unbroken();
    let dealt = (0..).zip(design.ablations()).filter(|(index, _)| shard.is_none_or(|shard| shard.takes(*index)));
    let parts = dealt.map(|(_, part)| (part.removed, check_alone(&part.design, held, budget))).collect();
    Ablated { whole, parts }
}
