//! Runs the lanes until the cases or the time are used up.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::future::{join_all, try_join_all};
use mcpassay_reports::Verdict;
use tokio::sync::RwLock;

use super::inquiry::Inquiry;
use super::{Bout, Found, Harvest, Inputs, Sighting, Standing, Subject};
use crate::Error;
use crate::fuzz::{Corpus, Options, Progress};

/// A search that has got no further for this long when its time is up was not searching.
const STALL: Duration = Duration::from_secs(5);

pub(crate) struct Search<'a> {
    pub options: &'a Options,
    pub lanes: usize,
    /// When the clock of `options.time` started.
    pub began: Instant,
    pub progress: &'a dyn Fn(Progress),
}

type Key = (String, String);
/// A sighting, the cases that may show it again, and what was known of its rule before.
type Lead<S> = (Found, Vec<<S as Subject>::Case>, Option<Found>);

/// What the lanes share.
struct Shared<'a, S: Subject> {
    search: &'a Search<'a>,
    subject: &'a S,
    /// The lane of the inquiries that need quiet. Whoever writes to it has the subject alone.
    bench: RwLock<S::Lane>,
    found: RefCell<BTreeMap<Key, Found>>,
    /// How often each rule was sighted, where that came to no finding of its own.
    dismissed: RefCell<BTreeMap<Key, u64>>,
    /// Unsure sightings that await their inquiry.
    pending: RefCell<BTreeSet<Key>>,
    so_far: Cell<Progress>,
    /// When a bout last ended, unless an inquiry is under way.
    last_bout: Cell<Option<Instant>>,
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
    pub async fn run<S: Subject>(&self, subject: &S, interrupt: impl Future<Output = ()>) -> Result<Harvest, Error> {
        let (options, shard) = (self.options, self.options.certify.shard);
        if let Some(count) = shard.map(|shard| shard.count()).filter(|&count| count as usize > self.lanes) {
            return Err(Error::new(format!("{count} shards need as many lanes: give each of them --jobs {count}")));
        }
        let shared = Shared {
            search: self,
            subject,
            bench: RwLock::new(subject.lane(0)),
            found: RefCell::default(),
            dismissed: RefCell::default(),
            pending: RefCell::default(),
            so_far: Cell::default(),
            last_bout: Cell::new(Some(Instant::now())),
        };
        let mut inputs: Vec<Inputs> = (0..self.lanes).map(|lane| Inputs::new(options, lane, self.lanes)).collect();
        // Each has a second one, for its inquiries.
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
            () = interrupt => Some("the run was interrupted".into()),
        };
        let progress = shared.progress();
        let lanes = lanes.into_iter().flatten().chain([shared.bench.into_inner()]);
        join_all(lanes.map(|lane| subject.retire(lane))).await;
        Ok(Harvest {
            kind: S::KIND,
            found: shared
                .found
                .into_inner()
                .into_values()
                .filter(|found| subject.reports(&found.sighting.rule))
                .collect(),
            unsettled: shared.pending.into_inner().into_iter().filter(|(rule, _)| subject.reports(rule)).collect(),
            corpus: Corpus::of(inputs.into_iter().flat_map(Inputs::into_corpus).collect()),
            progress,
            cut_short,
        })
    }
}

impl<S: Subject> Shared<'_, S> {
    async fn drive(&self, [lane, own_bench]: &mut [S::Lane; 2], inputs: &mut Inputs) -> Result<(), Halt> {
        while !inputs.is_spent() {
            let bout = if self.subject.needs_solitude() {
                let _alone = self.bench.write().await;
                self.subject.bout(lane, inputs).await?
            } else {
                let _in_company = self.bench.read().await;
                self.subject.bout(lane, inputs).await?
            };
            inputs.learn(&bout.novelty);
            let Progress { cases, messages, .. } = self.so_far.get();
            let (cases, messages) = (cases + bout.cases.len() as u64, messages + bout.messages as u64);
            self.so_far.set(Progress { cases, messages, ..Progress::default() });
            self.last_bout.set(Some(Instant::now()));
            self.follow_up(bout, own_bench).await?;
            (self.search.progress)(self.progress());
            // A subject that never has to wait would keep the deadline from being seen.
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }

    async fn follow_up(&self, bout: Bout<S::Case>, own_bench: &mut S::Lane) -> Result<(), Halt> {
        let transcript = bout.seen.transcript.map(Rc::new);
        let mut leads = Vec::new();
        for sighting in bout.seen.sightings.into_iter().filter(|sighting| self.is_news(sighting)) {
            let suspects = self.subject.suspects(&bout.cases, sighting.case);
            let Some(widest) = suspects.last() else { continue };
            let mut first = Found::new(self.subject, sighting, widest, transcript.clone(), Standing::NotReplayed);
            let key = first.sighting.key();
            if self.search.options.knows(&first.sighting) {
                first.standing = Standing::Known;
                self.found.borrow_mut().insert(key, first);
                continue;
            }
            // The run may end before the inquiry does.
            let earlier = match first.sighting.unsure {
                true => self.found.borrow().get(&key).cloned(),
                false => self.found.borrow_mut().insert(key.clone(), first.clone()),
            };
            self.pending.borrow_mut().insert(key);
            leads.push((first, suspects, earlier));
        }
        if leads.is_empty() && !bout.seen.harmed {
            return Ok(());
        }
        if !bout.seen.harmed && leads.iter().all(|(first, ..)| self.subject.replays_in_company(&first.sighting)) {
            let _in_company = self.bench.read().await;
            return self.inquire_into(leads, own_bench).await;
        }
        let mut bench = self.bench.write().await;
        self.last_bout.set(None);
        if bout.seen.harmed {
            self.subject.recover().await?;
        }
        self.inquire_into(leads, &mut bench).await
    }

    async fn inquire_into(&self, leads: Vec<Lead<S>>, bench: &mut S::Lane) -> Result<(), Halt> {
        for (first, suspects, earlier) in leads {
            self.inquire(bench, first, suspects, earlier).await?;
            (self.search.progress)(self.progress());
            if self.search.options.max_findings.is_some_and(|most| self.settled_rules() >= most) {
                return Err(Halt::Enough);
            }
        }
        self.last_bout.set(Some(Instant::now()));
        Ok(())
    }

    /// Looks into `first`. What was known of its rule before is `earlier`.
    async fn inquire(
        &self,
        bench: &mut S::Lane,
        first: Found,
        suspects: Vec<S::Case>,
        earlier: Option<Found>,
    ) -> Result<(), Error> {
        let key = first.sighting.key();
        let is_sibling = |(other, found): (&Key, &Found)| other.0 == key.0 && found.standing.is_confirmed();
        let has_sibling = self.found.borrow().iter().any(is_sibling);
        let keep = |found: Found| drop(self.found.borrow_mut().insert(key.clone(), found));
        let inquiry = Inquiry { subject: self.subject, bench, keep: &keep, has_sibling };
        let result = inquiry.conclude(first, suspects).await?;
        self.pending.borrow_mut().remove(&key);
        let mut found = self.found.borrow_mut();
        found.remove(&key);
        found.extend(earlier.map(|earlier| (key.clone(), earlier)));
        // A crash may have shrunk to one that is filed under another rule.
        let is_better = |result: &Found| {
            let rank = |found: &Found| (found.sighting.verdict, !found.standing.is_confirmed());
            found.get(&result.sighting.key()).is_none_or(|known| rank(result) < rank(known))
        };
        if let Some(result) = result.filter(is_better) {
            found.insert(result.sighting.key(), result);
        }
        self.dismissed.borrow_mut().entry(key).or_insert(1);
        Ok(())
    }

    fn is_news(&self, sighting: &Sighting) -> bool {
        let key = sighting.key();
        // What the baseline accepts at one place does not settle another.
        let is_beyond = |known: &Found| known.standing == Standing::Known && !self.search.options.knows(sighting);
        let is_settled = |known: &Found| {
            known.sighting.verdict <= sighting.verdict && !known.standing.is_missed() && !is_beyond(known)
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
        let new = found.iter().filter(|(key, found)| found.standing != Standing::Known && counts(key, found));
        new.map(|((rule, _), _)| rule).filter(|rule| self.subject.reports(rule)).collect::<BTreeSet<_>>().len()
    }

    fn settled_rules(&self) -> usize {
        self.rules(|key, found| !self.pending.borrow().contains(key) && self.search.options.counts(&found.sighting))
    }

    fn progress(&self) -> Progress {
        Progress { findings: self.rules(|_, _| true), elapsed: self.search.began.elapsed(), ..self.so_far.get() }
    }

    /// Why a search whose time is up cannot be called complete, if it cannot.
    fn at_deadline(&self) -> Option<String> {
        let is_failure = |it: &Sighting| it.verdict == Verdict::Fail && self.subject.reports(&it.rule);
        let failed = || self.found.borrow().values().any(|found| is_failure(&found.sighting));
        let is_open = |key: &Key| key.0.contains("survives.") && !self.found.borrow().contains_key(key);
        let why = match self.last_bout.get() {
            _ if self.so_far.get().cases == 0 => "before the first cases were over",
            _ if self.pending.borrow().iter().any(is_open) => "before a replay could tell whether the program had hung",
            Some(last) if last.elapsed() > STALL && self.pending.borrow().is_empty() => "while we waited for an answer",
            _ if self.search.options.cases.is_some() && !failed() => "before all the cases were played",
            _ => return None,
        };
        Some(format!("the time ran out {why}"))
    }
}
