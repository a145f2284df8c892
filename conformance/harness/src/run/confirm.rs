//! Plays each failure again alone before it is reported.
//!
//! One that does not always repeat is marked intermittent. One that never does, and that our other scenarios could
//! have caused, is only a warning. The scenario that shows it alone is the one that its command names.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use mcpassay_reports::Rate;
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::monitors::Finding;
use mcpassay_spec::{PeerInfo, Revision, Role};
use tokio::time::Instant;

use super::Options;
use super::judge::{Judge, RulePlace};

/// How often a scenario is played again if it is quick, or if its failure stays away.
const REPLAYS: usize = 3;
const QUICK: Duration = Duration::from_secs(1);
/// Once a rule's failure has repeated at this many places, its others are taken to be steady too.
const PLACES: usize = 2;
/// How long all of this may take, in timeouts and at the least.
const TIMEOUTS: u32 = 12;
const LEAST_TIME: Duration = Duration::from_secs(60);

/// One scenario, played alone on a fresh peer.
pub struct Replay {
    pub conversation: Conversation,
    /// The end of the peer's standard error.
    pub stderr: String,
    /// Whether calls were left out, since a tool had had all that it may.
    pub is_partial: bool,
    /// Whether the server got through the scenario, and ended while it was watched afterwards.
    pub crashed_late: bool,
}

/// What the replays of one scenario showed, and how long they took.
#[derive(Default)]
struct Replays {
    broken: Vec<BTreeSet<RulePlace>>,
    /// Whether the last one was partial. It counts only for the failures that it shows.
    is_spent: bool,
    took: Duration,
}

impl Replays {
    fn seen(&self, rule_place: &RulePlace) -> usize {
        self.broken.iter().filter(|broken| broken.contains(rule_place)).count()
    }

    fn runs(&self, rule_place: &RulePlace) -> usize {
        self.broken.len() - usize::from(self.is_spent && self.broken.last().is_some_and(|it| !it.contains(rule_place)))
    }
}

/// `replay` gives `None` if the scenario cannot be played.
pub async fn confirm(
    judge: &RefCell<Judge<'_>>,
    options: &Options,
    replay: impl AsyncFn(&PeerInfo, &str) -> Option<Replay>,
) {
    let deadline = Instant::now() + (TIMEOUTS * options.timeout).max(LEAST_TIME);
    let mut played: BTreeMap<(Revision, String), Replays> = BTreeMap::new();
    let mut steady: BTreeMap<(Revision, &str), usize> = BTreeMap::new();
    // A replay may blame a crash on another rule, and that failure is then played again too.
    for _ in 0..2 {
        let failures = judge.borrow().unconfirmed();
        let revisions: BTreeSet<Revision> = failures.iter().map(|(revision, ..)| *revision).collect();
        let peers: BTreeMap<_, _> =
            revisions.into_iter().filter_map(|it| Some((it, judge.borrow().peer(it)?))).collect();
        for (revision, rule_place, scenarios) in failures {
            let Some(peer) = peers.get(&revision) else { continue };
            let had_scenario = !scenarios.is_empty();
            let steady = steady.entry((revision, rule_place.0)).or_default();
            let (may_play, mut runs, mut shown) = (*steady < PLACES * options.replays, 0, None);
            for scenario in scenarios {
                let replays = played.entry((revision, scenario.clone())).or_default();
                let wants_more = |it: &Replays| {
                    let is_unsure = it.took < QUICK || it.seen(&rule_place) < it.broken.len();
                    !it.is_spent && (it.broken.len() < options.replays || (it.broken.len() < REPLAYS && is_unsure))
                };
                while wants_more(replays) && (may_play || !replays.broken.is_empty()) && Instant::now() < deadline {
                    let began = Instant::now();
                    let Some(Replay { conversation, stderr, is_partial, .. }) = replay(peer, &scenario).await else {
                        break;
                    };
                    replays.broken.push(judge.borrow_mut().judge_with_stderr(peer, &conversation, &stderr, usize::MAX));
                    (replays.is_spent, replays.took) = (is_partial, replays.took + began.elapsed());
                }
                runs += replays.runs(&rule_place);
                if replays.seen(&rule_place) > 0 {
                    (runs, shown) = (replays.runs(&rule_place), Some((scenario, replays.seen(&rule_place))));
                    break;
                }
            }
            let is_steady = shown.as_ref().is_some_and(|(_, seen)| *seen == runs) || (runs == 0 && *steady > 0);
            *steady += usize::from(is_steady && runs > 0);
            judge.borrow_mut().example(revision, &rule_place).into_iter().for_each(|it| it.is_steady = is_steady);
            if runs == 0 && *steady == 0 && had_scenario {
                judge.borrow_mut().tally.note(&format!("the failure of {} could not be played again", rule_place.0));
            }
            settle(&mut judge.borrow_mut(), revision, &rule_place, runs, shown);
        }
    }
}

/// Marks a failure that, in so many `runs`, was `shown` by this scenario so often.
fn settle(judge: &mut Judge, revision: Revision, rule_place: &RulePlace, runs: usize, shown: Option<(String, usize)>) {
    let advice = match judge.peer(revision).map(|peer| peer.role) {
        Some(Role::Client) => "Copies of the client may get in each other's way: try --jobs 1.",
        _ => "Look for state that clients share, such as one transport for all sessions.",
    };
    let Some(example) = judge.example(revision, rule_place) else { return };
    example.was_replayed = true;
    if runs == 0 {
        return;
    }
    let (scenario, seen) = shown.unzip();
    let seen = seen.unwrap_or_default();
    example.scenarios = Vec::from_iter(scenario);
    example.intermittent = (seen < runs).then(|| Rate::new(seen as u32 + 1, runs as u32 + 1));
    if seen == 0 && example.may_be_ours {
        example.finding = Finding::Doubt;
        example.observed += ", beside our other scenarios and never alone";
        example.advice = Some(advice);
    }
}
