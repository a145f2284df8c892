//! Fuzzes a client: starts it once for each generated case, and lets the monitors judge the run.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Instant;

use mcpassay_reports::{Report, Verdict};
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::provocation::Provocation;
use mcpassay_spec::transcript::What;
use mcpassay_spec::{Profile, Role};
use tokio::sync::watch;

use super::case::Case;
use super::schedule::{JOBS, Schedule};
use super::{Approach, scripts};
use crate::certify::tally::Tally;
use crate::fuzz::engine::{Bout, Harvest, Inputs, Search, Seen, Sighting, Subject, digest, without_parts};
use crate::fuzz::judge::Judge;
use crate::fuzz::{Options, Progress, Run, Saved, saved};
use crate::secrets::Secrets;
use crate::{Error, Program, Target};

const SURVIVAL: &str = "client.survives.";

/// Searches for rules that the client breaks. `program` is as for [`certify`](super::certify).
pub async fn fuzz(
    program: &Program,
    approach: &Approach,
    options: &Options,
    progress: &dyn Fn(Progress),
    interrupt: impl Future<Output = ()>,
) -> Result<Run, Error> {
    let search = Search { options, lanes: options.certify.jobs.unwrap_or(JOBS), began: Instant::now(), progress };
    let mut interrupt = std::pin::pin!(interrupt);
    with_client(program, approach, options, &mut interrupt, async |client, interrupt| {
        search.run(client, interrupt).await
    })
    .await
}

/// Plays saved findings on a client, over the transport on which they were found. `relay` is as in an [`Approach`].
pub async fn replay(
    files: &[Saved],
    program: &Program,
    relay: Vec<String>,
    mut options: Options,
    interrupt: impl Future<Output = ()>,
) -> Result<Report, Error> {
    let cases = files.iter().map(|saved| Ok((Case::read(saved)?, saved))).collect::<Result<Vec<_>, Error>>()?;
    let transport = match cases.first().map(|(case, _)| case.transport) {
        Some(first) if cases.iter().all(|(case, _)| case.transport == first) => first,
        _ => return Err(Error::new("replay the findings of one transport at a time")),
    };
    options.certify.revisions = cases.iter().map(|(case, _)| case.revision).collect();
    options.time = None;
    let (approach, mut interrupt) = (Approach { transport, relay }, std::pin::pin!(interrupt));
    let run = with_client(program, &approach, &options, &mut interrupt, async |client, interrupt| {
        tokio::select! {
            harvest = saved::replay(client, &cases) => harvest,
            () = interrupt => Ok(Harvest::none(Client::KIND, &options, "the run was interrupted")),
        }
    });
    Ok(saved::of_replay(run.await?.report, files))
}

impl Saved {
    /// Whether a scenario for a client can be played.
    pub fn check_for_client(&self) -> Result<(), Error> {
        Case::read(self).map(|case| drop(case.script()))
    }
}

/// Learns the client's routine, which shows nothing by itself, and then does `work`.
async fn with_client<Interrupt: Future<Output = ()> + Unpin>(
    program: &Program,
    approach: &Approach,
    options: &Options,
    interrupt: &mut Interrupt,
    work: impl AsyncFnOnce(&Client, &mut Interrupt) -> Result<Harvest, Error>,
) -> Result<Run, Error> {
    let target = Target::from(program.clone());
    let (secrets, filter) = (Secrets::of(&target), options.certify.filter(Role::Client)?);
    let tally = RefCell::new(Tally::new(Role::Client, &target, &options.certify, &filter, &secrets));
    let (_never, stop) = watch::channel(false);
    let schedule = Schedule::new(program, approach, &options.certify, &tally, stop, &|_| {})?.only_learning();
    let searched = async {
        let deadline = async {
            match options.time {
                Some(time) => tokio::time::sleep(time).await,
                None => std::future::pending().await,
            }
        };
        let profiles = tokio::select! {
            profiles = schedule.profiles() => profiles?,
            () = &mut *interrupt => return Ok(Harvest::none(Client::KIND, options, "the run was interrupted")),
            () = deadline => return Ok(Harvest::none(Client::KIND, options, "the time ran out before the client's routine was known")),
        };
        if profiles.is_empty() {
            return Ok(Harvest::none(Client::KIND, options, "the client speaks none of the revisions that were tried"));
        }
        let judge = Judge { tally: &tally, filter: &filter, shapes: &options.certify.shapes };
        let profiles = profiles.into_iter().map(Rc::new).collect();
        work(&Client { schedule: &schedule, judge, profiles, placed: RefCell::default() }, interrupt).await
    };
    let harvest = searched.await.map_err(|error| Error::new(secrets.hide(&error.0)))?;
    drop(schedule);
    let mut report = tally.into_inner().report();
    for outcome in report.results.iter_mut().filter(|outcome| outcome.verdict == Verdict::Inconclusive) {
        outcome.advice += " A longer search may reach them.";
    }
    Ok(harvest.into_run(report, options, &secrets))
}

struct Client<'a, 't> {
    schedule: &'a Schedule<'a, 't>,
    judge: Judge<'a, 't>,
    profiles: Vec<Rc<Profile>>,
    /// The rules and revisions that a single theme has shown, so that a mixed case need not be taken apart for them.
    placed: RefCell<BTreeSet<(String, String)>>,
}

impl Client<'_, '_> {
    async fn play(&self, case: &Case) -> Result<Seen, Error> {
        let profile = self.profiles.iter().find(|profile| profile.revision == case.revision);
        let profile = profile.ok_or_else(|| Error::new(format!("the client does not speak {}", case.revision)))?;
        let mut seen = self.judge.read(profile, self.schedule.play_for(profile, &case.script()).await?.talk);
        if case.steps.iter().any(|step| step.note == Some(Provocation::BadResult)) {
            // What a client does with a damaged cursor, version or schema breaks no rule.
            seen.sightings.retain(is_survival);
        }
        seen.sightings.iter_mut().for_each(|sighting| sighting.case = 0);
        Ok(seen)
    }

    fn is_news(&self, sighting: &Sighting) -> bool {
        !self.placed.borrow().contains(&(sighting.rule.clone(), sighting.revision.clone()))
    }

    /// The monitors cannot tell which theme of a mixed case did the harm. So each is played alone, and the mixture is
    /// blamed only for a crash or a hang that none of them causes.
    async fn take_apart(&self, mixed: Case, mut seen: Seen) -> Result<(Case, Seen), Error> {
        seen.sightings.retain(|sighting| self.is_news(sighting));
        if seen.sightings.is_empty() {
            return Ok((mixed, seen));
        }
        seen.sightings.retain(is_survival);
        for theme in mixed.themes() {
            let alone = self.play(&theme).await?;
            if alone.sightings.iter().any(|sighting| self.is_news(sighting)) {
                return Ok((theme, alone));
            }
            if alone.transcript.is_some_and(|it| crashed_or_hung(&it.profile, &it.talk)) {
                seen.sightings.clear();
            }
        }
        Ok((mixed, seen))
    }
}

fn is_survival(sighting: &Sighting) -> bool {
    sighting.rule.starts_with(SURVIVAL)
}

fn crashed_or_hung(profile: &Profile, talk: &Conversation) -> bool {
    match talk.events.last().map(|event| &event.what) {
        Some(What::Exit { status }) => mcpassay_spec::transcript::is_signal(status),
        _ => profile.routine.exit.is_some(),
    }
}

/// Which kinds of message the client sent in this case, and how it ended.
fn novelty(case: &Case, talk: &Conversation) -> Vec<u64> {
    let sent = talk.received.iter().map(|message| (message.method(), message.value["error"]["code"].as_i64()));
    let exit = talk.events.iter().find_map(|event| match &event.what {
        What::Exit { status } => Some(status),
        _ => None,
    });
    let outcome = (case.revision.name(), sent.collect::<BTreeSet<_>>(), exit);
    case.steps.iter().map(|step| digest((&step.theme, &step.on, &outcome))).collect()
}

impl Subject for Client<'_, '_> {
    type Case = Case;
    type Lane = ();
    const KIND: &'static str = "client";

    fn lane(&self, _: usize) {}

    async fn bout(&self, (): &mut (), inputs: &mut Inputs) -> Result<Bout<Case>, Error> {
        let profiles: Vec<&Profile> = self.profiles.iter().map(Rc::as_ref).collect();
        let case = scripts::generate::case(&profiles, &inputs.next().unwrap_or_default());
        let seen = self.play(&case).await?;
        let talk = seen.transcript.as_ref().map(|transcript| &transcript.talk);
        let novelty = vec![talk.map(|talk| novelty(&case, talk)).unwrap_or_default()];
        let messages = talk.map_or(0, |talk| talk.calls.len());
        let (case, seen) = if case.themes().len() > 1 { self.take_apart(case, seen).await? } else { (case, seen) };
        self.placed.borrow_mut().extend(seen.sightings.iter().map(|it| (it.rule.clone(), it.revision.clone())));
        Ok(Bout { cases: vec![case], novelty, messages, seen })
    }

    async fn replay(&self, (): &mut (), case: &Case, _: bool) -> Result<Seen, Error> {
        let mut seen = self.play(case).await?;
        if case.themes().len() > 1 {
            seen.sightings.retain(is_survival);
        }
        Ok(seen)
    }

    fn simpler(&self, case: &Case) -> Vec<Case> {
        let nothing = (case.steps.len() > 1).then(Vec::new);
        nothing.into_iter().chain(without_parts(&case.steps)).map(|steps| case.with(steps)).collect()
    }

    fn steps(&self, case: &Case) -> usize {
        case.steps.len()
    }
}
