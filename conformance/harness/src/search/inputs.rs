//! Where a lane's choices come from: random bytes, and changes to the inputs that brought something new.

use std::collections::HashSet;

use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Options;

const INPUT_BYTES: usize = 256;
/// These two keep memory flat when a peer's answers never stop being new.
const MAX_KEPT: usize = 1024;
const MAX_FEATURES: usize = 1 << 16;

pub struct Inputs {
    random: ChaCha8Rng,
    left: u64,
    /// This lane's part of the stored corpus, which is played first.
    stored: Vec<Vec<u8>>,
    kept: Vec<Vec<u8>>,
    features: HashSet<u64>,
    /// The inputs of the batch under way.
    drawn: Vec<Vec<u8>>,
}

impl Inputs {
    pub(super) fn new(options: &Options, lane: usize, lanes: usize) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(options.seed);
        random.set_stream(lane as u64);
        let share = |cases: u64| cases / lanes as u64 + u64::from((lane as u64) < cases % lanes as u64);
        Self {
            random,
            left: options.cases.map_or(u64::MAX, share),
            stored: options.corpus.0.iter().skip(lane).step_by(lanes).cloned().collect(),
            kept: Vec::new(),
            features: HashSet::new(),
            drawn: Vec::new(),
        }
    }

    pub fn is_spent(&self) -> bool {
        self.left == 0
    }

    pub fn draw(&mut self) -> Option<Vec<u8>> {
        self.left = self.left.checked_sub(1)?;
        let input = self.stored.pop().unwrap_or_else(|| self.invent());
        self.drawn.push(input.clone());
        Some(input)
    }

    fn invent(&mut self) -> Vec<u8> {
        let mut input = vec![0; INPUT_BYTES];
        self.random.fill_bytes(&mut input);
        if self.kept.is_empty() || self.random.random_bool(0.5) {
            return input;
        }
        let parent = &self.kept[self.random.random_range(0..self.kept.len())];
        // The first choices decide the most, and most cases use few.
        let reach = 8 << self.random.random_range(0..4);
        let common = if self.random.random_bool(0.5) { self.random.random_range(0..reach) } else { INPUT_BYTES };
        input.iter_mut().zip(parent).take(common).for_each(|(byte, inherited)| *byte = *inherited);
        input[self.random.random_range(0..reach)] = self.random.random();
        input
    }

    /// Keeps those inputs of the last batch whose cases met something new.
    pub(super) fn learn(&mut self, novelty: &[Vec<u64>]) {
        for (input, features) in self.drawn.drain(..).zip(novelty) {
            let known = self.features.len();
            self.features.extend(features.iter().take(MAX_FEATURES.saturating_sub(known)));
            if self.features.len() == known {
                continue;
            }
            if self.kept.len() == MAX_KEPT {
                self.kept.swap_remove(self.random.random_range(0..MAX_KEPT));
            }
            self.kept.push(input);
        }
    }

    /// What was kept, and what was never put to the test.
    pub(super) fn into_corpus(self) -> impl Iterator<Item = Vec<u8>> {
        [self.kept, self.stored, self.drawn].into_iter().flatten()
    }
}
