//! Runs the lanes until the cases or the time are used up.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::future::{join_all, try_join_all};
use mcpassay_reports::Verdict;
use tokio::sync::RwLock;

use super::triage::Triage;
use super::{
    Batch, Candidate, Confirmation, Corpus, Found, Inputs, Interrupt, Options, Progress, SearchResult, Subject,
};
use crate::Error;
use crate::run::INTERRUPTED;

/// A search that has got no further for this long when its time is up was not searching.
const STALL: Duration = Duration::from_secs(5);

pub struct Search<'a> {
    pub options: &'a Options,
    pub lanes: usize,
    /// When the clock of `options.time` started.
    pub began: Instant,
    pub progress: &'a dyn Fn(Progress),
}

type Key = (String, String);
/// A candidate, the cases that may show it again, and what was known of its rule before.
type Untriaged<S> = (Found, Vec<<S as Subject>::Case>, Option<Found>);

/// What the lanes share.
struct Shared<'a, S: Subject> {
    search: &'a Search<'a>,
    subject: &'a S,
    /// The lane of the triage that need quiet. Whoever writes to it has the subject alone.
    triage_lane: RwLock<S::Lane>,
    found: RefCell<BTreeMap<Key, Found>>,
    /// How often each rule was sighted, where that came to no finding of its own.
    dismissed: RefCell<BTreeMap<Key, u64>>,
    /// Unsure candidates that await their triage.
    pending: RefCell<BTreeSet<Key>>,
    so_far: Cell<Progress>,
    /// When a batch last ended, unless a triage is under way.
    last_batch: Cell<Option<Instant>>,
}

/// Why a lane ends the whole search.
enum Halt {
    Enough,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Search<'_> {
    pub async fn run<S: Subject>(
        &self,
        subject: &S,
        interrupt: impl Future<Output = ()>,
    ) -> Result<SearchResult, Error> {
        let (options, shard) = (self.options, self.options.certify.shard);
        if let Some(count) = shard.map(|shard| shard.count()).filter(|&count| count as usize > self.lanes) {
            return Err(Error::new(format!("{count} shards need as many lanes: give each of them --jobs {count}")));
        }
        let shared = Shared {
            search: self,
            subject,
            triage_lane: RwLock::new(subject.lane(0)),
            found: RefCell::default(),
            dismissed: RefCell::default(),
            pending: RefCell::default(),
            so_far: Cell::default(),
            last_batch: Cell::new(Some(Instant::now())),
        };
        let mut inputs: Vec<Inputs> = (0..self.lanes).map(|lane| Inputs::new(options, lane, self.lanes)).collect();
        // Each has a second one, for its triage.
        let mut lanes: Vec<[S::Lane; 2]> = (0..self.lanes).map(|lane| [lane, 0].map(|it| subject.lane(it))).collect();
        let dealt = (0..).zip(lanes.iter_mut().zip(&mut inputs));
        let ours = dealt.filter(|(number, _)| shard.is_none_or(|shard| shard.takes(*number)));
        let deadline = async {
            match options.time {
                Some(time) => tokio::time::sleep_until((self.began + time).into()).await,
                None => std::future::pending().await,
            }
        };
        let cut_short = tokio::select! {
            ended = try_join_all(ours.map(|(_, (lane, inputs))| shared.drive(lane, inputs))) => match ended {
                Ok(_) | Err(Halt::Enough) => None,
                Err(Halt::Failed(error)) if shared.so_far.get().cases == 0 => return Err(error),
                Err(Halt::Failed(error)) => Some(error.to_string()),
            },
            () = deadline => shared.at_deadline(),
            () = interrupt => Some(INTERRUPTED.into()),
        };
        let progress = shared.progress();
        let lanes = lanes.into_iter().flatten().chain([shared.triage_lane.into_inner()]);
        join_all(lanes.map(|lane| subject.retire(lane))).await;
        Ok(SearchResult {
            kind: S::KIND,
            found: shared
                .found
                .into_inner()
                .into_values()
                .filter(|found| subject.reports(&found.candidate.rule))
                .collect(),
            unsettled: shared.pending.into_inner().into_iter().filter(|(rule, _)| subject.reports(rule)).collect(),
            corpus: Corpus::of(inputs.into_iter().flat_map(Inputs::into_corpus).collect()),
            progress,
            cut_short,
        })
    }
}

impl<S: Subject> Shared<'_, S> {
    async fn drive(&self, [lane, own_triage_lane]: &mut [S::Lane; 2], inputs: &mut Inputs) -> Result<(), Halt> {
        while !inputs.is_spent() {
            let batch = if self.subject.is_serial() {
                let _alone = self.triage_lane.write().await;
                self.subject.batch(lane, inputs).await?
            } else {
                let _in_parallel = self.triage_lane.read().await;
                self.subject.batch(lane, inputs).await?
            };
            inputs.learn(&batch.novelty);
            let Progress { cases, messages, .. } = self.so_far.get();
            let (cases, messages) = (cases + batch.cases.len() as u64, messages + batch.messages as u64);
            self.so_far.set(Progress { cases, messages, ..Progress::default() });
            self.last_batch.set(Some(Instant::now()));
            self.follow_up(batch, own_triage_lane).await?;
            (self.search.progress)(self.progress());
            // A subject that never has to wait would keep the deadline from being seen.
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }

    async fn follow_up(&self, batch: Batch<S::Case>, own_triage_lane: &mut S::Lane) -> Result<(), Halt> {
        let transcript = batch.seen.transcript.map(Rc::new);
        let mut untriaged = Vec::new();
        for candidate in batch.seen.candidates.into_iter().filter(|candidate| self.is_new(candidate)) {
            let suspects = self.subject.suspects(&batch.cases, candidate.case);
            let Some(widest) = suspects.last() else { continue };
            let mut first = Found::new(self.subject, candidate, widest, transcript.clone(), Confirmation::NotReplayed);
            let key = first.candidate.key();
            if self.search.options.knows(&first.candidate, &self.subject.own_name()) {
                first.confirmation = Confirmation::Known;
                self.found.borrow_mut().insert(key, first);
                continue;
            }
            // The run may end before the triage does.
            let earlier = match first.candidate.unsure {
                true => self.found.borrow().get(&key).cloned(),
                false => self.found.borrow_mut().insert(key.clone(), first.clone()),
            };
            self.pending.borrow_mut().insert(key);
            untriaged.push((first, suspects, earlier));
        }
        if untriaged.is_empty() && !batch.seen.harmed {
            return Ok(());
        }
        if !batch.seen.harmed && untriaged.iter().all(|(first, ..)| self.subject.replays_in_parallel(&first.candidate))
        {
            let _in_parallel = self.triage_lane.read().await;
            return self.triage_all(untriaged, own_triage_lane).await;
        }
        let mut triage_lane = self.triage_lane.write().await;
        self.last_batch.set(None);
        if batch.seen.harmed {
            self.subject.recover().await?;
        }
        self.triage_all(untriaged, &mut triage_lane).await
    }

    async fn triage_all(&self, untriaged: Vec<Untriaged<S>>, triage_lane: &mut S::Lane) -> Result<(), Halt> {
        for (first, suspects, earlier) in untriaged {
            self.triage(triage_lane, first, suspects, earlier).await?;
            (self.search.progress)(self.progress());
            if self.search.options.max_findings.is_some_and(|most| self.settled_rules() >= most) {
                return Err(Halt::Enough);
            }
        }
        self.last_batch.set(Some(Instant::now()));
        Ok(())
    }

    /// Looks into `first`. What was known of its rule before is `earlier`.
    async fn triage(
        &self,
        triage_lane: &mut S::Lane,
        first: Found,
        suspects: Vec<S::Case>,
        earlier: Option<Found>,
    ) -> Result<(), Error> {
        let key = first.candidate.key();
        let is_sibling = |(other, found): (&Key, &Found)| other.0 == key.0 && found.confirmation.is_confirmed();
        let has_sibling = self.found.borrow().iter().any(is_sibling);
        let keep = |found: Found| drop(self.found.borrow_mut().insert(key.clone(), found));
        let triage = Triage { subject: self.subject, triage_lane, keep: &keep, has_sibling };
        let result = triage.conclude(first, suspects).await?;
        self.pending.borrow_mut().remove(&key);
        let mut found = self.found.borrow_mut();
        found.remove(&key);
        found.extend(earlier.map(|earlier| (key.clone(), earlier)));
        // A crash may have shrunk to one that is filed under another rule.
        let is_better = |result: &Found| {
            let rank = |found: &Found| (found.candidate.verdict, !found.confirmation.is_confirmed());
            found.get(&result.candidate.key()).is_none_or(|known| rank(result) < rank(known))
        };
        if let Some(result) = result.filter(is_better) {
            found.insert(result.candidate.key(), result);
        }
        self.dismissed.borrow_mut().entry(key).or_insert(1);
        Ok(())
    }

    fn is_new(&self, candidate: &Candidate) -> bool {
        let key = candidate.key();
        // What the baseline accepts at one place does not settle another.
        let is_beyond = |known: &Found| {
            known.confirmation == Confirmation::Known && !self.search.options.knows(candidate, &self.subject.own_name())
        };
        let is_settled = |known: &Found| {
            known.candidate.verdict <= candidate.verdict && !known.confirmation.is_missed() && !is_beyond(known)
        };
        if self.found.borrow().get(&key).is_some_and(is_settled) || self.pending.borrow().contains(&key) {
            return false;
        }
        // What keeps coming to nothing is looked into ever more seldom.
        self.dismissed.borrow_mut().get_mut(&key).is_none_or(|times| {
            *times += 1;
            times.is_power_of_two()
        })
    }

    fn rules(&self, counts: impl Fn(&Key, &Found) -> bool) -> usize {
        let found = self.found.borrow();
        let new = found.iter().filter(|(key, found)| found.confirmation != Confirmation::Known && counts(key, found));
        new.map(|((rule, _), _)| rule).filter(|rule| self.subject.reports(rule)).collect::<BTreeSet<_>>().len()
    }

    fn settled_rules(&self) -> usize {
        self.rules(|key, found| !self.pending.borrow().contains(key) && self.search.options.counts(&found.candidate))
    }

    fn progress(&self) -> Progress {
        Progress { findings: self.rules(|_, _| true), elapsed: self.search.began.elapsed(), ..self.so_far.get() }
    }

    /// Why a search whose time is up cannot be called complete, if it cannot.
    fn at_deadline(&self) -> Option<String> {
        let is_failure = |it: &Candidate| it.verdict == Verdict::Fail && self.subject.reports(&it.rule);
        let failed = || self.found.borrow().values().any(|found| is_failure(&found.candidate));
        let is_open = |key: &Key| key.0.contains("survives.") && !self.found.borrow().contains_key(key);
        let why = match self.last_batch.get() {
            _ if self.so_far.get().cases == 0 => "before the first cases were over",
            _ if self.pending.borrow().iter().any(is_open) => "before a replay could tell whether the program had hung",
            Some(last) if last.elapsed() > STALL && self.pending.borrow().is_empty() => "while we waited for an answer",
            _ if self.search.options.cases.is_some() && !failed() => "before all the cases were played",
            _ => return None,
        };
        Some(format!("the time ran out {why}"))
    }
}

/// What `preparation` gives, or else why the search ended first. `out_of_time` says what was still unknown.
pub async fn prepare<T>(
    options: &Options,
    interrupt: Interrupt<'_>,
    out_of_time: &'static str,
    preparation: impl Future<Output = T>,
) -> Result<T, &'static str> {
    tokio::select! {
        prepared = tokio::time::timeout(options.time.unwrap_or(Duration::MAX), preparation) => prepared.or(Err(out_of_time)),
        () = interrupt => Err(INTERRUPTED),
    }
}
