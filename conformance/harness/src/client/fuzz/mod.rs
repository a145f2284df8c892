//! Fuzzes a client: starts it once for each generated case, and lets the monitors judge the run.

mod case;
mod generator;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Instant;

use mcpassay_reports::{Report, Verdict};
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::provocation::Provocation;
use mcpassay_spec::transcript::EventKind;
use mcpassay_spec::{PeerInfo, Role};

use self::case::Case;
use super::Approach;
use super::schedule::{JOBS, Schedule};
use crate::run::Jobs;
use crate::run::judge::Judge;
use crate::search::monitors::Monitors;
use crate::search::{
    Batch, Candidate, Inputs, Interrupt, Observed, Options, Progress, Run, Saved, Search, SearchResult, Subject,
    digest, prepare, saved, without_parts,
};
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
    with_client(program, approach, options, interrupt, async |client, interrupt| search.run(client, interrupt).await)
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
    let approach = Approach { transport, relay };
    let run = with_client(program, &approach, &options, interrupt, async |client, interrupt| {
        saved::replay(client, &cases, interrupt).await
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
async fn with_client(
    program: &Program,
    approach: &Approach,
    options: &Options,
    interrupt: impl Future<Output = ()>,
    work: impl AsyncFnOnce(&ClientSubject, Interrupt) -> Result<SearchResult, Error>,
) -> Result<Run, Error> {
    let target = Target::from(program.clone());
    let (secrets, filter) = (Secrets::of(&target), options.certify.filter(Role::Client)?);
    let judge = RefCell::new(Judge::new(Role::Client, &target, &options.certify, &filter, &secrets));
    let jobs = Jobs::new(options.certify.jobs.unwrap_or(JOBS), &|_| {}, std::future::pending());
    let schedule = Schedule::new(program, approach, &options.certify, &judge, &jobs)?.only_learning();
    let searched = async {
        let (mut interrupt, late) =
            (std::pin::pin!(interrupt), "the time ran out before the client's routine was known");
        let peers = match prepare(options, interrupt.as_mut(), late, schedule.peers()).await {
            Ok(peers) => peers?,
            Err(why) => return Ok(SearchResult::none(ClientSubject::KIND, options, why)),
        };
        if peers.is_empty() {
            return Ok(SearchResult::none(
                ClientSubject::KIND,
                options,
                "the client speaks none of the revisions that were tried",
            ));
        }
        let monitors = Monitors { judge: &judge, filter: &filter, shapes: &options.certify.shapes };
        let peers = peers.into_iter().map(Rc::new).collect();
        work(&ClientSubject { schedule: &schedule, monitors, peers, placed: RefCell::default() }, interrupt).await
    };
    let result = searched.await.map_err(|error| secrets.hide_error(error))?;
    drop(schedule);
    let mut report = judge.into_inner().report();
    for outcome in report.results.iter_mut().filter(|outcome| outcome.verdict == Verdict::Inconclusive) {
        outcome.advice += " A longer search may reach them.";
    }
    Ok(result.into_run(report, options, &secrets))
}

struct ClientSubject<'a, 't> {
    schedule: &'a Schedule<'a, 't, 'static>,
    monitors: Monitors<'a, 't>,
    peers: Vec<Rc<PeerInfo>>,
    /// The rules and revisions that a single theme has shown, so that a mixed case need not be taken apart for them.
    placed: RefCell<BTreeSet<(String, String)>>,
}

impl ClientSubject<'_, '_> {
    async fn play(&self, case: &Case) -> Result<Observed, Error> {
        let peer = self.peers.iter().find(|peer| peer.revision == case.revision);
        let peer = peer.ok_or_else(|| Error::new(format!("the client does not speak {}", case.revision)))?;
        let mut seen = self.monitors.read(peer, self.schedule.play_for(peer, &case.script()).await?.conversation);
        if case.steps.iter().any(|step| step.note == Some(Provocation::BadResult)) {
            // What a client does with a damaged cursor, version or schema breaks no rule.
            seen.candidates.retain(is_survival);
        }
        seen.candidates.iter_mut().for_each(|candidate| candidate.case = 0);
        Ok(seen)
    }

    fn is_new(&self, candidate: &Candidate) -> bool {
        !self.placed.borrow().contains(&(candidate.rule.clone(), candidate.revision.clone()))
    }

    /// The monitors cannot tell which theme of a mixed case did the harm. So each is played alone, and the mixture is
    /// blamed only for a crash or a hang that none of them causes.
    async fn take_apart(&self, mixed: Case, mut seen: Observed) -> Result<(Case, Observed), Error> {
        seen.candidates.retain(|candidate| self.is_new(candidate));
        if seen.candidates.is_empty() {
            return Ok((mixed, seen));
        }
        seen.candidates.retain(is_survival);
        for theme in mixed.themes() {
            let alone = self.play(&theme).await?;
            if alone.candidates.iter().any(|candidate| self.is_new(candidate)) {
                return Ok((theme, alone));
            }
            if alone.transcript.is_some_and(|it| crashed_or_hung(&it.peer, &it.conversation)) {
                seen.candidates.clear();
            }
        }
        Ok((mixed, seen))
    }
}

fn is_survival(candidate: &Candidate) -> bool {
    candidate.rule.starts_with(SURVIVAL)
}

fn crashed_or_hung(peer: &PeerInfo, conversation: &Conversation) -> bool {
    match conversation.events.last().map(|event| &event.kind) {
        Some(EventKind::Exit { status }) => mcpassay_spec::transcript::is_signal(status),
        _ => peer.routine.exit.is_some(),
    }
}

/// Which kinds of message the client sent in this case, and how it ended.
fn novelty(case: &Case, conversation: &Conversation) -> Vec<u64> {
    let sent = conversation.received.iter().map(|message| (message.method(), message.value["error"]["code"].as_i64()));
    let exit = conversation.events.iter().find_map(|event| match &event.kind {
        EventKind::Exit { status } => Some(status),
        _ => None,
    });
    let outcome = (case.revision.name(), sent.collect::<BTreeSet<_>>(), exit);
    case.steps.iter().map(|step| digest((&step.theme, &step.on, &outcome))).collect()
}

impl Subject for ClientSubject<'_, '_> {
    type Case = Case;
    type Lane = ();
    const KIND: &'static str = "client";

    fn own_name(&self) -> String {
        self.monitors.judge.borrow().tally.own_name().into()
    }

    fn lane(&self, _: usize) {}

    async fn batch(&self, (): &mut (), inputs: &mut Inputs) -> Result<Batch<Case>, Error> {
        let peers: Vec<&PeerInfo> = self.peers.iter().map(Rc::as_ref).collect();
        let case = generator::case(&peers, &inputs.draw().unwrap_or_default());
        let seen = self.play(&case).await?;
        let conversation = seen.transcript.as_ref().map(|transcript| &transcript.conversation);
        let novelty = vec![conversation.map(|conversation| novelty(&case, conversation)).unwrap_or_default()];
        let messages = conversation.map_or(0, |conversation| conversation.calls.len());
        let (case, seen) = if case.themes().len() > 1 { self.take_apart(case, seen).await? } else { (case, seen) };
        self.placed.borrow_mut().extend(seen.candidates.iter().map(|it| (it.rule.clone(), it.revision.clone())));
        Ok(Batch { cases: vec![case], novelty, messages, seen })
    }

    async fn replay(&self, (): &mut (), case: &Case, _: bool) -> Result<Observed, Error> {
        let mut seen = self.play(case).await?;
        if case.themes().len() > 1 {
            seen.candidates.retain(is_survival);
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
