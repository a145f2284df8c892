//! The scenarios that a run plays on a server, under each revision that it offers.

use std::rc::Rc;

use mcpassay_spec::Profile;

use super::confirm::Replay;
use super::filter::Filter;
use super::survey::{self, Offer};
use super::tally::Tally;
use super::{Options, allotment};
use crate::Error;
use crate::checks::{self, Plan};
use crate::runner::{Connection, Host, Stop};
use crate::scenario::{Phase, Scenario};

#[derive(Clone)]
pub(super) struct Job<'a> {
    /// Its place in the run, which settles whose evidence is shown.
    pub order: usize,
    pub offer: &'a Offer,
    pub scenario: Rc<Scenario>,
    /// How often it has been too late.
    pub late_tries: usize,
}

pub(super) fn plan<'a>(
    host: &Host,
    offers: &'a [Offer],
    options: &Options,
    filter: &Filter,
    tally: &mut Tally,
) -> Result<Vec<Job<'a>>, Error> {
    options.tools.check(offers)?;
    let mut plans = Vec::new();
    for offer in offers {
        let tools = offer.profile.tools.iter().filter(|tool| options.tools.allow(tool)).collect();
        let plan = Plan {
            profile: &offer.profile,
            tools,
            resources: &offer.resources,
            templates: &offer.templates,
            scratch: host.scratch(),
            timeout: host.timeout,
            max_calls: options.max_calls,
            candidates: Default::default(),
        };
        plan.limits().iter().for_each(|limit| tally.limit(limit));
        let scenarios = match &options.scenario {
            Some(name) => allotment::named(&plan, name),
            None => {
                let mut scenarios = checks::scenarios(&plan);
                filter.narrow(offer.profile.revision, &mut scenarios);
                scenarios
            }
        };
        plans.push((plan, scenarios));
    }
    if options.scenario.is_none() {
        allotment::allot(&mut plans, &host.budget, options.max_calls, tally);
    }
    let mut jobs = Vec::new();
    for (offer, (_, scenarios)) in offers.iter().zip(plans) {
        for scenario in scenarios {
            jobs.push(Job { order: jobs.len() + 1, offer, scenario: scenario.into(), late_tries: 0 });
        }
    }
    if let Some(name) =
        options.scenario.as_ref().filter(|name| jobs.is_empty() && !survey::SCENARIOS.contains(&name.as_str()))
    {
        return Err(Error::new(format!("--scenario {name}: no scenario of that name applies to this server")));
    }
    // Every shard needs the first phase, which decides how the others can be run. A tool's scenarios are one
    // another's controls, so they stay together.
    jobs.retain(|Job { offer, scenario, .. }| {
        let name = scenario.tool.as_ref().filter(|_| scenario.name.contains('/')).unwrap_or(&scenario.name);
        scenario.phase == Phase::First || options.is_dealt(offer.profile.revision, name)
    });
    jobs.sort_by_key(|job| job.scenario.phase);
    Ok(jobs)
}

/// Plays the scenario `name` as the command under a failure would: alone, and on a fresh server if we can start one.
pub(super) async fn replay(
    host: &Host,
    jobs: &[Job<'_>],
    profile: &Profile,
    name: &str,
    options: &Options,
) -> Option<Replay> {
    if host.can_restart() {
        host.restart().await.ok()?
    } else {
        host.end_sessions().await
    }
    host.slow_tools.take();
    let ending = if survey::SCENARIOS.contains(&name) {
        survey::again(host, profile.revision, options).await.ok()?
    } else {
        let job =
            jobs.iter().find(|job| job.offer.profile.revision == profile.revision && job.scenario.name == name)?;
        let mut connection = Connection::new(host, profile).ok()?;
        if let (Err(Stop::Late), Some(slower)) = (connection.play(&job.scenario).await, job.scenario.slowed()) {
            connection.close().await;
            connection = Connection::new(host, profile).ok()?;
            // The transcript shows how it went.
            let _ = connection.play(&slower).await;
        }
        connection.close().await
    };
    // A server that is gone, or that turns us away, shows nothing either way.
    let is_gone = ending.talk.exchanges.first().is_some_and(|first| first.found_no_listener());
    let replay = Replay { talk: ending.talk, stderr: ending.tail, is_partial: ending.omitted.calls };
    (!is_gone && host.backoff.exceeded().is_none()).then_some(replay)
}
