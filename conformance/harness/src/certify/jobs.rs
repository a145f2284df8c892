//! The scenarios that a run plays on a server, under each revision that it offers.

use super::Options;
use super::filter::Filter;
use super::survey::Offer;
use crate::Error;
use crate::checks::{self, Plan};
use crate::runner::Host;
use crate::scenario::Scenario;

/// The most tools that are called under one revision.
const MAX_TOOLS: usize = 200;

pub(super) struct Job<'a> {
    /// Its place in the run, which settles whose evidence is shown.
    pub order: usize,
    pub offer: &'a Offer,
    pub scenario: Scenario,
    /// How often it has been too late.
    pub late_tries: usize,
}

pub(super) fn plan<'a>(
    host: &Host,
    offers: &'a [Offer],
    options: &Options,
    filter: &Filter,
) -> Result<Vec<Job<'a>>, Error> {
    options.tools.check(offers)?;
    let mut jobs = Vec::new();
    for offer in offers {
        let tools = offer.profile.tools.iter().filter(|tool| options.tools.allow(tool)).take(MAX_TOOLS).collect();
        let plan = Plan {
            profile: &offer.profile,
            tools,
            resources: &offer.resources,
            templates: &offer.templates,
            scratch: host.scratch(),
            timeout: host.timeout,
        };
        let mut scenarios = checks::scenarios(&plan);
        match &options.scenario {
            Some(name) => scenarios.retain(|scenario| scenario.name == *name),
            None => filter.narrow(offer.profile.revision, &mut scenarios),
        }
        for scenario in scenarios {
            jobs.push(Job { order: jobs.len() + 1, offer, scenario, late_tries: 0 });
        }
    }
    match &options.scenario {
        Some(name) if jobs.is_empty() && !["opening", "lists"].contains(&name.as_str()) => {
            Err(Error::new(format!("--scenario {name}: no scenario of that name applies to this server")))
        }
        _ => Ok(jobs),
    }
}
