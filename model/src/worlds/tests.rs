//! The tables of `property.rs` and the worlds agree.

use crate::choice::{Choice, Set};
use crate::design::{BUILT_IN, Design};
use crate::property::{Breach, Witness};
use crate::search::{Ending, Goal, prove};
use crate::supervise::Budget;
use crate::vocabulary::WorldName;
use crate::worlds::with_world;
use crate::worlds::world::World;

/// The built-in designs, and then each of them less one mechanism.
fn designs() -> Vec<Design> {
    let whole = BUILT_IN.iter().map(|name| Design::built_in(name).unwrap());
    whole.clone().chain(whole.flat_map(|design| design.ablations()).map(|part| part.design)).collect()
}

#[test]
fn each_breach_can_happen_in_each_of_its_worlds() {
    let designs = designs();
    for &breach in Breach::ALL {
        for &world in breach.worlds() {
            let shows = |design: &Design| {
                with_world!(world, W => {
                    let run = prove(&W::new(&design.settings), Goal::Breach(Set::of(breach)), &Budget::default(), "");
                    matches!(run.ending, Ending::Reached(..))
                })
            };
            assert!(
                designs.iter().any(shows),
                "no design has `{breach}` in the {world} world: does record.rs raise it?"
            );
        }
    }
}

#[test]
fn each_witness_is_asked_for() {
    let Design { settings, .. } = Design::built_in("attestmcp-hardened").unwrap();
    let asked = WorldName::ALL.iter().flat_map(|&world| with_world!(world, W => W::new(&settings).witnesses()));
    assert_eq!(Set::<Witness>::all().beyond(asked.collect()), Set::EMPTY, "no world's `witnesses` has these");
}

#[test]
fn no_proof_rests_on_itself() {
    for design in designs() {
        for &breach in Breach::ALL {
            assert!(!breach.assumptions(&design).has(breach), "`{breach}` in {}", design.name);
        }
    }
}
