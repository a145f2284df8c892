//! The scenarios that a run plays on a server, under each revision that it offers.

use std::collections::BTreeMap;
use std::rc::Rc;

use mcpassay_spec::{PeerInfo, Revision, Role, catalogue};
use tokio::time::Instant;

use super::runner::{Connection, LATE_CRASH, ServerUnderTest, Stop};
use super::scenario::{Phase, Scenario};
use super::scenarios::Plan;
use super::survey::Offer;
use super::{call_budget, scenarios, survey};
use crate::Error;
use crate::run::Options;
use crate::run::confirm::Replay;
use crate::run::filter::{Filter, glob_set};
use crate::run::judge::Judge;

#[derive(Clone)]
pub(super) struct Job<'a> {
    /// Its place in the run, which settles whose evidence is shown.
    pub order: usize,
    pub offer: &'a Offer,
    pub scenario: Rc<Scenario>,
    /// How often it has been too late.
    pub late_tries: usize,
}

pub(super) fn jobs<'a>(
    server: &ServerUnderTest,
    offers: &'a [Offer],
    options: &Options,
    filter: &Filter,
    judge: &mut Judge,
) -> Result<Vec<Job<'a>>, Error> {
    options.tools.check(&Vec::from_iter(offers.iter().map(|offer| &offer.peer)))?;
    let mut plans = Vec::new();
    for offer in offers {
        let tools = offer.peer.tools.iter().filter(|tool| judge.may_call(tool)).collect();
        let plan = Plan {
            peer: &offer.peer,
            tools,
            resources: &offer.resources,
            templates: &offer.templates,
            scratch: server.scratch(),
            timeout: server.timeout,
            max_calls: options.max_calls,
            candidates: Default::default(),
        };
        plan.limits().iter().for_each(|limit| judge.tally.limit(limit));
        let scenarios = match &options.scenario {
            Some(name) => call_budget::named(&plan, name),
            None => {
                let mut scenarios = scenarios::scenarios(&plan);
                narrow(filter, offer.peer.revision, &mut scenarios);
                scenarios
            }
        };
        plans.push((plan, scenarios));
    }
    if options.scenario.is_none() {
        call_budget::fit(&mut plans, &server.budget, options.max_calls, judge);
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
        scenario.phase == Phase::First || options.is_dealt(offer.peer.revision, name)
    });
    jobs.sort_by_key(|job| job.scenario.phase);
    Ok(jobs)
}

/// Plays the scenario `name` as the command under a failure would: alone, and on a fresh server if we can start one.
/// If `watches`, the server is then watched for a late crash.
pub(super) async fn replay(
    server: &ServerUnderTest,
    jobs: &[Job<'_>],
    peer: &PeerInfo,
    name: &str,
    options: &Options,
    watches: bool,
) -> Option<Replay> {
    if server.can_restart() {
        server.restart().await.ok()?
    } else {
        server.end_sessions().await
    }
    server.slow_tools.take();
    let mut crashed_late = false;
    let ending = if survey::SCENARIOS.contains(&name) {
        survey::again(server, peer.revision, options).await.ok()?
    } else {
        let job = jobs.iter().find(|job| job.offer.peer.revision == peer.revision && job.scenario.name == name)?;
        let mut connection = Connection::new(server, peer).ok()?;
        if let (Err(Stop::Late), Some(slower)) = (connection.play(&job.scenario).await, job.scenario.slowed()) {
            connection.close().await;
            connection = Connection::new(server, peer).ok()?;
            // The transcript shows how it went.
            let _ = connection.play(&slower).await;
        }
        if watches && !connection.has_server_ended() {
            crashed_late = connection.watch_for_crash(Instant::now() + LATE_CRASH).await;
        }
        connection.close().await
    };
    // A server that is gone, or that turns us away, shows nothing either way.
    let is_gone = ending.conversation.exchanges.first().is_some_and(|first| first.found_no_listener());
    let replay = Replay {
        conversation: ending.conversation,
        stderr: ending.tail,
        is_partial: ending.omitted.calls,
        crashed_late,
    };
    (!is_gone && server.backoff.exceeded().is_none()).then_some(replay)
}

/// Drops the scenarios that no reported requirement needs.
fn narrow(filter: &Filter, revision: Revision, scenarios: &mut Vec<Scenario>) {
    if filter.is_open() {
        return;
    }
    let wanted: Vec<&str> = catalogue::checked()
        .filter(|row| row.role == Role::Server && filter.reports(row.id) && row.exists_in(revision))
        .map(|row| row.id)
        .collect();
    // Thousands of tools have scenarios with the same aims.
    let mut hits: BTreeMap<Vec<String>, Vec<&str>> = BTreeMap::new();
    for scenario in scenarios.iter() {
        if !hits.contains_key(&scenario.aims) {
            let aims = glob_set(&scenario.aims).unwrap_or_default();
            hits.insert(scenario.aims.clone(), wanted.iter().copied().filter(|id| aims.is_match(id)).collect());
        }
    }
    if wanted.iter().all(|id| hits.values().any(|hit| hit.contains(id))) {
        // The first phase also decides how the others can be run.
        scenarios.retain(|scenario| !hits[&scenario.aims].is_empty() || scenario.phase == Phase::First);
    }
}
