//! How much of a search goes to what is slow: new processes, and cases that wait.
//!
//! Both follow from counts and never from the clock, so that a seed gives the same traffic on any machine.

use super::LANES;
use super::generator::{CLIENTS, CaseKind};

/// How many cases a stdio process serves. Only a new one can try an opening and a closing, so the first are short. But
/// starting one, and warming up its runtime, costs as much as ten thousand cases.
const SHORT_PROCESS: u64 = 256;
const SHARED_TURN: u64 = 32_768;
const LONG_PROCESS: u64 = 131_072;

/// One case in so many may wait for tens of milliseconds, and one in so many for a slow call.
const BRIEF_EVERY: u64 = 256;
const SLOW_EVERY: u64 = 8192;
/// A lane that has got this far has a quick server, and would spend much of its time in those waits. They thin out.
const THINNED_FROM: u64 = 8192;
const THINNING: u64 = 4;

/// How many cases the process of this `turn` serves, where revisions and kinds of client take turns across `lanes`.
pub(super) fn process_cases(turn: usize, revisions: usize, lanes: usize) -> u64 {
    if turn < LANES.max((CLIENTS - 1) * revisions) {
        SHORT_PROCESS
    } else if CLIENTS * revisions > lanes {
        SHARED_TURN
    } else {
        LONG_PROCESS
    }
}

/// How long a lane's case of this `number` may wait.
pub(super) fn stage(number: u64) -> CaseKind {
    let thinning = if number < THINNED_FROM { 1 } else { THINNING };
    if number % (thinning * SLOW_EVERY) == BRIEF_EVERY / 2 {
        CaseKind::Slow
    } else if number % (thinning * BRIEF_EVERY) == BRIEF_EVERY / 4 {
        CaseKind::Brief
    } else {
        CaseKind::Quick
    }
}
