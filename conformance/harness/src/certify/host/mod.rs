//! Certifies a host: plays its servers, its language model and its user, and starts it again for each scenario.

mod cast;
mod endpoint;
mod launch;
mod run;
mod sheet;
mod user;

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use mcpassay_reports::Report;
use mcpassay_spec::catalogue::{self, Requirement};
use mcpassay_spec::hosting::{End, Event, Run, Scenario};
use mcpassay_spec::monitors::host::scenarios;
use mcpassay_spec::wire::META_VERSION;
use mcpassay_spec::{Feature, Revision};

use self::run::Played;
use super::filter::Filter;
use super::{Options, Progress};
use crate::secrets::Secrets;
use crate::{Error, Program, Target};

/// The most memory that the records of all runs may take.
const MAX_WEIGHT: usize = 256 << 20;

/// Certifies the host that `program` starts. If `interrupt` completes first, the report holds what was found.
///
/// In the program, `{config}` stands for the MCP configuration file, `{prompt}` for the user's words, and `{model-url}`
/// and `{user-url}` for our model and our user. `relay` is a command that calls [`super::client::relay`] with the path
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
    let runs = options.revisions.iter().map(|&revision| (revision, Some(Vec::new()))).collect();
    let mut schedule = Schedule { program, relay, options, rows: &rows, runs, weight: 0, cut_short: None };
    tokio::select! {
        played = schedule.play_all(progress) => played.map_err(|error| Error::new(secrets.hide(&error.0)))?,
        () = interrupt => schedule.cut_short = Some("the run was interrupted".into()),
    }
    let sheet = sheet::Sheet { subject: secrets.hide_certain(&target.name()), rows: &rows, options, secrets: &secrets };
    Ok(sheet.report(&schedule.runs, schedule.cut_short))
}

fn chosen_rows(only: &[String]) -> Result<Vec<&'static Requirement>, Error> {
    let filter =
        Filter::new(only, catalogue::of_hosts().map(|row| row.id), "rule on hosts: see `mcpassay explain -l host`")?;
    Ok(catalogue::of_hosts().filter(|row| filter.reports(row.id)).collect())
}

struct Schedule<'a> {
    program: &'a Program,
    relay: &'a [String],
    options: &'a Options,
    rows: &'a [&'static Requirement],
    /// None for a revision that was asked for, and that the host does not speak.
    runs: BTreeMap<Revision, Option<Vec<Run>>>,
    /// That of the runs which are kept.
    weight: usize,
    cut_short: Option<String>,
}

impl<'a> Schedule<'a> {
    async fn play_all(&mut self, progress: &dyn Fn(Progress)) -> Result<(), Error> {
        let jobs = self.survey().await?;
        let (total, mut done) = (jobs.len(), 0);
        let mut results = self.play(jobs);
        while let Some(result) = results.next().await {
            let (revision, played) = result?;
            self.keep(revision, played);
            done += 1;
            progress(Progress { done, total });
        }
        Ok(())
    }

    fn play(
        &self,
        jobs: Vec<(Revision, Scenario)>,
    ) -> impl stream::Stream<Item = Result<(Revision, Played), Error>> + use<'a> {
        let (program, relay, timeout) = (self.program, self.relay, self.options.timeout);
        let at_once = self.options.jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let play =
            move |job: (Revision, Scenario)| async move { Ok((job.0, run::play(program, relay, job, timeout).await?)) };
        stream::iter(jobs).map(play).buffer_unordered(at_once)
    }

    fn keep(&mut self, revision: Revision, played: Played) {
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
        self.cut_short.get_or_insert(format!("in the scenario {} the host {trouble}", played.run.scenario.name()));
    }

    /// Plays the plain scenario under each revision, and gives the others that are worth playing.
    async fn survey(&mut self) -> Result<Vec<(Revision, Scenario)>, Error> {
        let revisions = Revision::ALL.into_iter().filter(|&revision| self.options.tests(revision));
        let mut results = self.play(revisions.map(|revision| (revision, Scenario::Plain)).collect());
        let mut plain = BTreeMap::new();
        while let Some(result) = results.next().await {
            plain.extend([result?]);
        }
        if let Some(error) = cannot_run(&plain, !self.options.revisions.is_empty()) {
            return Err(error);
        }
        let mut jobs = Vec::new();
        for (revision, played) in plain {
            let run = &played.run;
            if played.overflow.is_none() && has_spoken(run) && !speaks(revision, run) {
                self.runs.entry(revision).and_modify(|runs| *runs = None);
                continue;
            }
            let rows = self.rows.iter().filter(|row| row.exists_in(revision) && run.has_call());
            let needed: Vec<Scenario> = rows.flat_map(|row| scenarios(row)).copied().collect();
            let applies =
                |scenario: &Scenario| needed.contains(scenario) && (!scenario.samples() || run.declares_sampling());
            jobs.extend(Scenario::ALL.into_iter().filter(applies).map(|scenario| (revision, scenario)));
            self.keep(revision, played);
        }
        Ok(jobs)
    }
}

fn has_spoken(run: &Run) -> bool {
    run.events.iter().any(|event| matches!(event, Event::Received(..)))
}

/// Whether the host went on to list tools, with a server that speaks only `revision`.
fn speaks(revision: Revision, run: &Run) -> bool {
    run.events.iter().any(|event| {
        let Event::Received(_, message) = event else { return false };
        let version = message["params"]["_meta"][META_VERSION].as_str();
        message["method"] == "tools/list" && version == revision.has(Feature::Stateless).then(|| revision.name())
    })
}

/// Why nothing can be learnt of a host that did this in the plain runs.
fn cannot_run(plain: &BTreeMap<Revision, Played>, were_chosen: bool) -> Option<Error> {
    let spoken: Vec<&Played> =
        plain.iter().filter(|(revision, it)| speaks(**revision, &it.run)).map(|it| it.1).collect();
    let has_prompted = |played: &&Played| played.run.events.iter().any(|event| event.prompt().is_some());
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
        End::Exited(status) => format!("It ended ({status})"),
        End::Silent => "We stopped waiting for it".into(),
    };
    let output = if example.output.is_empty() { ".".into() } else { format!(", and wrote:\n{}", example.output) };
    Some(Error::new(format!("the host {cause}. {end}{output}")))
}
