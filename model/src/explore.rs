//! Stateright's Explorer, opened at a counterexample.

use std::net::SocketAddr;

use stateright::Model;

use crate::choice::Set;
use crate::design::Design;
use crate::property::Breach;
use crate::search::{Goal, Searched};
use crate::trace::Counterexample;
use crate::vocabulary::WorldName;
use crate::walk::Walk;
use crate::worlds::with_world;
use crate::worlds::world::World;

/// The path and fragment of the Explorer's page for the last step of `counterexample`.
///
/// The Explorer numbers actions by their position, so a link is good only for this design and release.
pub fn link(design: &Design, counterexample: &Counterexample) -> String {
    let mut walk = Walk::new(design, counterexample.world);
    let mut link = String::from("/#/steps/0");
    for step in &counterexample.steps {
        let Some(position) = walk.actions().iter().position(|&action| action == step.action) else { break };
        walk.take(step.action);
        link += &format!("/{position}");
    }
    link
}

/// Serves `world` for ever, with `breaches` as its counterexamples.
///
/// Stateright prefers files in `./ui` to its own, so call this from an empty directory.
///
/// # Panics
///
/// If it cannot listen on `address`.
pub fn serve(design: &Design, world: WorldName, breaches: Set<Breach>, address: SocketAddr) {
    with_world!(world, W => drop(Searched::new(&W::new(&design.settings), Goal::Breach(breaches)).checker().serve(address)));
}
