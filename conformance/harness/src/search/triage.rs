//! From a candidate to a finding: shows it again, makes it small, and counts how often it comes.

use std::rc::Rc;
use std::time::{Duration, Instant};

use mcpassay_reports::Verdict;

use super::{Candidate, Confirmation, Found, Subject};
use crate::Error;

/// How often each suspect is played before the next is tried.
const TRIES: u32 = 2;
/// A finding that comes this many times in a row is confirmed. Any other is played `RATE_RUNS` times for its rate.
const CONFIRMING_RUNS: u32 = 3;
const RATE_RUNS: u32 = 10;
/// No further replay is begun after this long, in shrinking and in confirming. A hang costs a timeout each time.
const PHASE_TIME: Duration = Duration::from_secs(8);

pub(super) struct Triage<'a, S: Subject> {
    pub subject: &'a S,
    pub triage_lane: &'a mut S::Lane,
    /// Takes the best that is known so far.
    pub keep: &'a dyn Fn(Found),
    /// Whether the rule is confirmed under another revision, which saves starting a program for this one.
    pub has_sibling: bool,
}

/// A case, and what it showed.
type Shown<S> = (<S as Subject>::Case, Found);

impl<S: Subject> Triage<'_, S> {
    pub async fn conclude(mut self, first: Found, suspects: Vec<S::Case>) -> Result<Option<Found>, Error> {
        let mut runs = 0;
        for suspect in suspects {
            for attempt in 0..TRIES {
                runs += 1;
                let Some(found) = self.shows(&suspect, &first.candidate, false).await? else { continue };
                (self.keep)(found.clone());
                let large = (suspect, found);
                let small = self.shrink(large.clone(), attempt + 1).await?;
                let shrunk = small.1.case != large.1.case;
                let mut confirmed = self.confirm(small).await?;
                // Shrinking plays on a program that has a past, which may have done the work of the steps that went.
                if shrunk && confirmed.confirmation.is_missed() {
                    confirmed = self.confirm(large).await?;
                }
                confirmed.candidate.unsure = first.candidate.unsure;
                return Ok(weighed(confirmed));
            }
        }
        Ok(weighed(Found { confirmation: Confirmation::Replayed { shown: 0, runs }, ..first }))
    }

    async fn shows(&mut self, case: &S::Case, like: &Candidate, fresh: bool) -> Result<Option<Found>, Error> {
        let seen = self.subject.replay(self.triage_lane, case, fresh).await?;
        if seen.harmed {
            self.subject.recover().await?;
        }
        let is_like = |candidate: &Candidate| {
            (candidate.rule == like.rule && candidate.verdict <= like.verdict)
                || (candidate.is_fatal() && like.is_fatal())
        };
        let (candidate, confirmation) =
            (seen.candidates.into_iter().find(is_like), Confirmation::Replayed { shown: 1, runs: 1 });
        Ok(candidate
            .map(|candidate| Found::new(self.subject, candidate, case, seen.transcript.map(Rc::new), confirmation)))
    }

    async fn shrink(&mut self, mut best: Shown<S>, tries: u32) -> Result<Shown<S>, Error> {
        let began = Instant::now();
        'smaller: loop {
            for candidate in self.subject.simpler(&best.0) {
                for _ in 0..tries {
                    if began.elapsed() > PHASE_TIME {
                        return Ok(best);
                    }
                    if let Some(found) = self.shows(&candidate, &best.1.candidate, false).await? {
                        (self.keep)(found.clone());
                        best = (candidate, found);
                        continue 'smaller;
                    }
                }
            }
            return Ok(best);
        }
    }

    async fn confirm(&mut self, (case, mut found): Shown<S>) -> Result<Found, Error> {
        let (began, mut shown, mut runs) = (Instant::now(), 0, 0);
        let mut reuses = true;
        while runs < if shown == runs { CONFIRMING_RUNS } else { RATE_RUNS } {
            let fresh = !reuses || (runs == 0 && !self.has_sibling);
            let again = self.shows(&case, &found.candidate, fresh).await?;
            reuses &= again.is_some();
            match again {
                Some(again) if shown == 0 => (found, shown) = (again, 1),
                Some(_) => shown += 1,
                // Some things happen once in a session, so a miss on a used program says nothing of the rate.
                None if !fresh => {
                    (shown, runs) = (0, 0);
                    continue;
                }
                None => {}
            }
            runs += 1;
            if began.elapsed() > PHASE_TIME {
                break;
            }
        }
        Ok(Found { confirmation: Confirmation::Replayed { shown, runs }, ..found })
    }
}

/// What is left of `found`, given how its replays went.
fn weighed(mut found: Found) -> Option<Found> {
    if found.confirmation.is_missed() && !found.candidate.is_fatal() {
        found.candidate.verdict = Verdict::Warn;
    }
    (!(found.confirmation.is_missed() && found.candidate.unsure)).then_some(found)
}
