//! Stateright's Explorer, opened at an attack.

use std::net::SocketAddr;
use std::sync::Arc;

use super::engine::model::{search, serve};
use super::engine::plan::{Plan, Reductions};
use super::judge::plan;
use super::program::Kind;
use super::reading::Protocol;
use crate::supervise::Budget;

/// The states of one property, ready to be served.
pub struct Explorer {
    /// What it opens at, in a sentence.
    pub about: String,
    /// The path and fragment of that page. It is good only for this protocol and release.
    pub link: String,
    plan: Arc<Plan>,
}

impl Explorer {
    /// Opens at the attack on the first of `properties` that has one, or else at the start.
    pub fn new(protocol: &Protocol, properties: &[String], budget: &Budget) -> Self {
        let program = &protocol.program;
        let asked: Vec<_> =
            program.properties.iter().enumerate().filter(|(_, it)| properties.contains(&it.name)).collect();
        let mut about = "There is no attack.";
        for (index, property) in asked.iter().filter(|(_, property)| property.kind != Kind::Witness) {
            let plan = plan(program, *index, Reductions::all(budget.reductions));
            match search(&plan, budget, &protocol.name).ending {
                Ok(Some(found)) => {
                    let link =
                        found.choices.iter().fold("/#/steps/0".into(), |link, choice| format!("{link}/{choice}"));
                    return Self { about: format!("An attack on {}: {}", property.name, property.rule), link, plan };
                }
                Ok(None) => {}
                Err(_) => about = "The search was cut short before it found an attack.",
            }
        }
        let plan = plan(program, asked.first().map_or(0, |(index, _)| *index), Reductions::all(false));
        Self { about: format!("{about} This is the start."), link: "/".into(), plan }
    }

    /// Serves for ever. Stateright prefers files in `./ui` to its own, so call this from an empty directory.
    ///
    /// # Panics
    ///
    /// If it cannot listen on `address`.
    pub fn serve(&self, address: SocketAddr) {
        serve(&self.plan, address);
    }
}
