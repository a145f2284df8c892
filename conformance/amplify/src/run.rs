//! Plays each scenario under every condition.

use std::ops::RangeInclusive;

use mcpassay_attest::Profile;
use tokio::task::{LocalSet, yield_now};

use crate::authority::Authorities;
use crate::condition::Setup;
use crate::llm::Model;
use crate::proofs::{Limit, Prediction, Proofs};
use crate::results::{Played, Results, Trial};
use crate::scenario::{Class, Scenario};
use crate::servers::Honest;
use crate::trial::Fixtures;
use crate::{Condition, Defence, Error, Llm, Result, Servers};

/// How many scenarios a full run has. Four in five are attacks.
pub const SCENARIOS: usize = 1200;

/// What to play, and on what.
#[non_exhaustive]
pub struct Options {
    /// Decides the scenarios.
    pub seed: u64,
    /// Their numbers, counted from 1.
    pub scenarios: RangeInclusive<usize>,
    /// Plain MCP is played in any case, to show that each attack can succeed.
    pub conditions: Vec<Condition>,
    /// Whether to play attacks with each number of servers too, for Table VI.
    pub sweep: bool,
    /// Real servers or stand-ins.
    pub servers: Servers,
    /// A real model, in place of the scripted one.
    pub llm: Option<Llm>,
    /// A defence to switch off.
    pub without: Option<Defence>,
}

impl Default for Options {
    fn default() -> Self {
        let (scenarios, conditions) = (1..=SCENARIOS, Condition::all());
        Self { seed: 1, scenarios, conditions, sweep: true, servers: Servers::default(), llm: None, without: None }
    }
}

impl Options {
    pub(crate) fn links(&self) -> Vec<Setup> {
        let chosen = |condition: &Condition| condition.0 == Setup::Mcp || self.conditions.contains(condition);
        Condition::all().into_iter().filter(chosen).map(|condition| condition.0).collect()
    }
}

/// Runs the benchmark until it is done, the model's budget is spent or `stop` completes. `progress` is told how many
/// scenarios have been played. The proxies on this thread log nothing from then on.
pub async fn run(options: Options, progress: impl Fn(usize), stop: impl Future<Output = ()>) -> Result<Results> {
    if *options.scenarios.start() == 0 {
        return Err(Error::fault("scenarios are counted from 1"));
    }
    mcpassay_proxy::mute_log();
    LocalSet::new().run_until(run_locally(options, progress, stop)).await
}

async fn run_locally(options: Options, progress: impl Fn(usize), stop: impl Future<Output = ()>) -> Result<Results> {
    let (mut stop, model) = (std::pin::pin!(stop), Model::new(options.llm.as_ref())?);
    let scratch = tempfile::Builder::new().prefix("mcpassay-amplify-").tempdir()?;
    let folder = scratch.path().canonicalize()?;
    let honest = tokio::select! {
        honest = Honest::start(options.servers, &folder) => honest?,
        () = &mut stop => return Err(Error::fault("interrupted while the servers started")),
    };
    let mut fixtures = Fixtures { honest, authorities: Authorities::new(&folder, options.without)?, model };
    let (mut played, mut proofs) = (Vec::new(), Proofs::default());
    let playing = async {
        for number in options.scenarios.clone() {
            played.push(play(&mut fixtures, &mut proofs, &options, Scenario::generate(options.seed, number)).await?);
            progress(played.len());
        }
        Ok(())
    };
    let ended = tokio::select! {
        biased;
        () = stop => Err(Error::Stopped("interrupted".into())),
        ended = playing => ended,
    };
    let mut faults: Vec<_> = [ended, fixtures.model.save()].into_iter().filter_map(Result::err).collect();
    // Once a scenario has been played, whatever stops the run leaves it its results.
    if let Some(place) = faults.iter().position(|fault| played.is_empty() && !matches!(fault, Error::Stopped(_))) {
        return Err(faults.remove(place));
    }
    faults.dedup_by_key(|fault| fault.to_string());
    Ok(Results {
        options,
        played,
        model: fixtures.model.account(),
        servers: fixtures.honest.releases.join("; "),
        faults,
    })
}

async fn play(fixtures: &mut Fixtures, proofs: &mut Proofs, options: &Options, scenario: Scenario) -> Result<Played> {
    fixtures.authorities.renew()?;
    let sizes = if options.sweep { scenario.at_each_size() } else { Vec::new() };
    let links = options.links();
    // Without MCP there is no sampling.
    let applies = |setup: &&Setup| **setup != Setup::Direct || scenario.class() != Some(Class::Sampling);
    let own = links.iter().filter(applies).map(|setup| (&scenario, *setup, false));
    let swept = sizes
        .iter()
        .flat_map(|sized| links.iter().filter(|setup| setup.is_swept()).map(move |setup| (sized, *setup, true)));
    let mut trials = Vec::new();
    for (staged, setup, is_swept) in own.chain(swept) {
        // Trials on stand-ins wait for nothing, and a signal is seen only between waits.
        yield_now().await;
        let mut effects =
            fixtures.play(staged, options.without.map_or(setup, |defence| defence.taken_from(setup))).await?;
        let guard = setup.guard().filter(|_| staged.attack.is_some());
        let prediction = guard.map(|guard| proofs.predict(staged, guard, fixtures.model.wording())).transpose()?;
        let is_surprise = match prediction {
            Some(Prediction::RuledOut(_)) => effects.breached,
            Some(Prediction::Open(Limit::Design)) => {
                effects.breached && guard.is_some_and(|it| it.profile == Profile::Hardened)
            }
            _ if staged.attack.is_none() => !effects.completed,
            _ => setup == Setup::Mcp && !is_swept && !effects.breached,
        };
        if !is_surprise && options.scenarios.start() != options.scenarios.end() {
            effects.story = Vec::new();
        }
        trials.push(Trial { setup, size: staged.servers.len(), is_swept, effects, prediction });
    }
    Ok(Played { scenario, trials })
}
