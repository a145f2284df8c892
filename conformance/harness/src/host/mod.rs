//! Certifies a host, by starting it once for each scenario and playing all that is around it.
//!
//! `launch` starts the host. `run` listens at four endpoints: two `mock_servers`, the scripted `model` and the careful
//! `user`. The transcript is read as a [`HostRun`], and `report` has the monitors judge the runs together.

mod launch;
mod mock_servers;
mod model;
mod report;
mod run;
mod user;

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use mcpassay_reports::Report;
use mcpassay_spec::catalogue::{self, Requirement};
use mcpassay_spec::hosting::{HostEnd, HostRun, HostScenario, Observation};
use mcpassay_spec::monitors::host::scenarios;
use mcpassay_spec::wire::META_VERSION;
use mcpassay_spec::{Feature, Revision};

use self::run::HostOutput;
use crate::run::filter::Filter;
use crate::run::{INTERRUPTED, Jobs, Options, Progress, Tally};
use crate::secrets::Secrets;
use crate::{Error, Program, Target};

/// The most memory that the records of all runs may take.
const MAX_WEIGHT: usize = 256 << 20;

/// Certifies the host that `program` starts. If `interrupt` completes first, the report holds what was found.
///
/// In the program, `{config}` stands for the MCP configuration file, `{prompt}` for the user's words, and `{model-url}`
/// and `{user-url}` for our model and our user. `relay` is a command that calls [`relay`](crate::net::relay::relay) with the path
/// that is appended to it. Of the options, the revisions, `only`, the timeout and the jobs count.
pub async fn certify(
    program: &Program,
    relay: &[String],
    options: &Options,
    progress: &dyn Fn(Progress),
    interrupt: impl Future<Output = ()>,
) -> Result<Report, Error> {
    launch::check(program)?;
    let target = Target::from(program.clone());
    let (secrets, rows) = (Secrets::of(&target), chosen_rows(&options.only)?);
    let mut tally = Tally::new("certify host", &secrets);
    tally.add_subject(&target.name());
    let runs = options.revisions.iter().map(|&revision| (revision, Some(Vec::new()))).collect();
    let kept = RefCell::new(KeptRuns { runs, weight: 0, tally });
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let jobs = Jobs::new(options.jobs.unwrap_or(cores), progress, interrupt);
    let play = async |revision, scenario| run::play(program, relay, (revision, scenario), options.timeout).await;
    let play_all = async {
        let revisions = Revision::ALL.into_iter().filter(|&revision| options.tests(revision));
        let plain = revisions.map(async |it| jobs.one(play(it, HostScenario::Plain)).await.map(|output| (it, output)));
        let plain = BTreeMap::from_iter(try_join_all(plain).await?);
        cannot_run(&plain, !options.revisions.is_empty()).map_or(Ok(()), Err)?;
        let others = kept.borrow_mut().plan(plain, &rows);
        jobs.all(others, async |(it, scenario)| {
            play(it, scenario).await.map(|output| kept.borrow_mut().keep(it, output))
        })
        .await
    };
    match jobs.unless_interrupted(play_all).await {
        Some(played) => drop(played.map_err(|error| secrets.hide_error(error))?),
        None => kept.borrow_mut().tally.cut_short(INTERRUPTED),
    }
    let KeptRuns { runs, tally, .. } = kept.into_inner();
    Ok(report::of(&runs, &rows, options, tally))
}

fn chosen_rows(only: &[String]) -> Result<Vec<&'static Requirement>, Error> {
    let filter =
        Filter::new(only, catalogue::of_hosts().map(|row| row.id), "rule on hosts: see `mcpassay explain -l host`")?;
    Ok(catalogue::of_hosts().filter(|row| filter.reports(row.id)).collect())
}

struct KeptRuns<'a> {
    /// None for a revision that was asked for, and that the host does not speak.
    runs: BTreeMap<Revision, Option<Vec<HostRun>>>,
    /// About how much memory they take.
    weight: usize,
    tally: Tally<'a>,
}

impl KeptRuns<'_> {
    fn keep(&mut self, revision: Revision, played: HostOutput) {
        let runs = self.runs.entry(revision).or_default().get_or_insert_default();
        let trouble = match played.overflow {
            Some(limit) => format!("sent {limit}"),
            None if played.run.events.is_empty() => "never connected: try --jobs 1, or a longer --timeout".into(),
            None if self.weight + played.weight > MAX_WEIGHT => {
                format!("had sent more, in all its runs, than {} MiB of memory holds", MAX_WEIGHT >> 20)
            }
            None => {
                self.weight += played.weight;
                return runs.push(played.run);
            }
        };
        self.tally.cut_short(&format!("in the scenario {} the host {trouble}", played.run.scenario.name()));
    }

    /// Keeps the plain run of each revision, and gives the other scenarios that are worth playing for `rows`.
    fn plan(&mut self, plain: BTreeMap<Revision, HostOutput>, rows: &[&Requirement]) -> Vec<(Revision, HostScenario)> {
        let mut jobs = Vec::new();
        for (revision, played) in plain {
            let run = &played.run;
            if played.overflow.is_none() && has_spoken(run) && !speaks(revision, run) {
                self.runs.entry(revision).and_modify(|runs| *runs = None);
                continue;
            }
            let rows = rows.iter().filter(|row| row.exists_in(revision) && run.has_call());
            let needed: Vec<HostScenario> = rows.flat_map(|row| scenarios(row)).copied().collect();
            let applies =
                |scenario: &HostScenario| needed.contains(scenario) && (!scenario.samples() || run.declares_sampling());
            jobs.extend(HostScenario::ALL.into_iter().filter(applies).map(|scenario| (revision, scenario)));
            self.keep(revision, played);
        }
        jobs
    }
}

fn has_spoken(run: &HostRun) -> bool {
    run.events.iter().any(|event| matches!(event, Observation::Received(..)))
}

/// Whether the host went on to list tools, with a server that speaks only `revision`.
fn speaks(revision: Revision, run: &HostRun) -> bool {
    run.events.iter().any(|event| {
        let Observation::Received(_, message) = event else { return false };
        let version = message["params"]["_meta"][META_VERSION].as_str();
        message["method"] == "tools/list" && version == revision.has(Feature::Stateless).then(|| revision.name())
    })
}

/// Why nothing can be learnt of a host that did this in the plain runs.
fn cannot_run(plain: &BTreeMap<Revision, HostOutput>, were_chosen: bool) -> Option<Error> {
    let spoken: Vec<&HostOutput> =
        plain.iter().filter(|(revision, it)| speaks(**revision, &it.run)).map(|it| it.1).collect();
    let has_prompted = |played: &&HostOutput| played.run.events.iter().any(|event| event.prompt().is_some());
    let example = spoken.last().copied().or(plain.values().last())?;
    let cause = match (&example.overflow, &example.unserved) {
        _ if spoken.iter().any(has_prompted) => return None,
        (Some(limit), _) => format!("sent {limit}"),
        _ if !plain.values().any(|played| has_spoken(&played.run)) => {
            "sent our servers no message: it must start those in the file that {config} stands for".into()
        }
        _ if spoken.is_empty() && were_chosen => return None,
        _ if spoken.is_empty() => "listed no tools, under any revision".into(),
        (_, Some(request)) => format!("asked our model for {request}"),
        _ => "never asked our model: it must use the chat-completions API at OPENAI_BASE_URL or {model-url}".into(),
    };
    let end = match &example.run.end {
        HostEnd::Exited(status) => format!("It ended ({status})"),
        HostEnd::Silent => "We stopped waiting for it".into(),
    };
    let output = if example.output.is_empty() { ".".into() } else { format!(", and wrote:\n{}", example.output) };
    Some(Error::new(format!("the host {cause}. {end}{output}")))
}
