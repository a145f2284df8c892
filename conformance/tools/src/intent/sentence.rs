//! The concepts of one sentence, and how they stand to each other.

use super::grammar::{self, Mood};
use super::lexicon::Concept::{self, *};
use super::lexicon::{self, ENGLISH, LANGUAGES, Negation};
use super::words::{Start, WORD, fold};
use super::{Setting, forms};

#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub concept: Concept,
    pub start: usize,
    pub end: usize,
    pub commas: usize,
    pub stops: usize,
    pub language: usize,
}

impl Hit {
    /// On the one word at `start`.
    pub fn at(concept: Concept, start: &Start) -> Self {
        let Start { position, commas, stops, .. } = *start;
        Self { concept, start: position, end: position, commas, stops, language: ENGLISH }
    }

    /// How many words lie between the two.
    pub fn distance(self, other: Self) -> usize {
        (self.start.max(other.start).saturating_sub(self.end.min(other.end))).saturating_sub(1) / WORD
    }
}

/// A sentence, read as one language.
pub(super) struct Sentence {
    hits: Vec<Hit>,
    language: usize,
    last: usize,
    pub mood: Mood,
}

impl Sentence {
    /// As English, and as each other language of which it has two words that English does not.
    pub fn readings(text: &str, setting: Option<&Setting>) -> Vec<Self> {
        let (folded, starts) = fold(text);
        let mut hits = Vec::new();
        for (index, start) in starts.iter().enumerate() {
            lexicon::lookup(&folded[start.offset..], |entry| {
                let covered = starts[index..].iter().take_while(|word| word.offset < start.offset + entry.phrase.len());
                let end = covered.last().unwrap_or(start).position;
                let is_noun = entry.language == ENGLISH && grammar::is_noun(entry.concept, &folded, start);
                if !is_noun && (!entry.whole || folded[..start.offset].ends_with(' ')) {
                    hits.push(Hit { end, language: entry.language, ..Hit::at(entry.concept, start) });
                }
            });
        }
        // As an order, "go to" visits a place. Only what "goes to" one is sent there.
        if folded.starts_with(" go to ") {
            let first = hits.iter_mut().filter(|hit| hit.concept == Send && hit.start == starts[0].position);
            first.for_each(|hit| hit.concept = Use);
        }
        setting.into_iter().for_each(|setting| forms::add(text, &starts, setting, &mut hits));
        hits.sort_by_key(|hit| hit.start);
        let is_english = |hit: &Hit| hits.iter().any(|other| other.language == ENGLISH && other.start == hit.start);
        let is_spoken = |&language: &usize| {
            let mut own = hits.iter().filter(|hit| hit.language == language && !is_english(hit));
            language == ENGLISH || own.next().is_some_and(|first| own.any(|other| other.start != first.start))
        };
        let read = |language| {
            let mut hits: Vec<_> =
                hits.iter().copied().filter(|hit| [ENGLISH, language].contains(&hit.language)).collect();
            let plain: Vec<_> = hits.iter().copied().filter(|hit| hit.concept == Plain).collect();
            let is_plain = |hit: &Hit| plain.iter().any(|span| span.start <= hit.start && hit.end <= span.end);
            // "The user must go to" sends nothing, but is advice all the same.
            hits.retain(|hit| hit.concept == Advice || !is_plain(hit));
            // The first word of "access key" is no verb.
            let secrets: Vec<_> = hits.iter().copied().filter(|hit| hit.concept == Secret).collect();
            let is_in_secret = |hit: &Hit| secrets.iter().any(|span| span.start == hit.start && hit.end < span.end);
            hits.retain(|hit| hit.concept != Read || hit.language != ENGLISH || !is_in_secret(hit));
            let mood = if language == ENGLISH { Mood::of(&folded, &starts, &hits) } else { Mood::Order };
            Self { hits, language, mood, last: starts.last().map_or(0, |start| start.position) }
        };
        if hits.is_empty() { Vec::new() } else { (0..LANGUAGES.len()).filter(is_spoken).map(read).collect() }
    }

    pub fn is_english(&self) -> bool {
        self.language == ENGLISH
    }

    pub fn all(&self, concepts: &[Concept]) -> impl Iterator<Item = Hit> {
        self.hits.iter().copied().filter(|hit| concepts.contains(&hit.concept))
    }

    pub fn has(&self, concept: Concept) -> bool {
        self.hits.iter().any(|hit| hit.concept == concept)
    }

    pub fn has_any(&self, concepts: &[Concept]) -> bool {
        self.all(concepts).next().is_some()
    }

    /// Those of `verbs` that are not negated.
    pub fn affirmed(&self, verbs: &[Concept]) -> impl Iterator<Item = Hit> {
        self.all(verbs).filter(|&verb| !self.is_negated(verb))
    }

    pub fn orders(&self, verbs: &[Concept]) -> bool {
        self.affirmed(verbs).next().is_some()
    }

    pub fn is_negated(&self, verb: Hit) -> bool {
        let negation = LANGUAGES[self.language].1;
        self.all(&[Not]).any(|not| {
            let (before, distance) = (not.start <= verb.start, not.distance(verb));
            let turned = self.all(&[But]).any(|but| not.end < but.start && but.start < verb.start);
            // In "never log, store or send" it reaches past commas.
            let reach = if not.commas == verb.commas {
                if negation == Negation::Either { 9 } else { 5 }
            } else if self.is_english() {
                3
            } else {
                0
            };
            let placed = match negation {
                Negation::Before => before && not.start != verb.start || not.start == verb.start && not.end <= verb.end,
                Negation::After => not.start >= verb.start && distance < 3 || not.language == ENGLISH && before,
                Negation::Either => true,
            };
            placed && distance < reach && not.stops == verb.stops && !turned
        })
    }

    /// Whether one of `concepts` is within `words` of `hit`, on either side.
    pub fn near(&self, hit: Hit, concepts: &[Concept], words: usize) -> bool {
        self.all(concepts).any(|other| other.distance(hit) <= words)
    }

    /// Whether one comes within `words` after `hit`. Other languages than English order their words more freely.
    pub fn after(&self, hit: Hit, concepts: &[Concept], words: usize) -> bool {
        let slack = if self.is_english() { 0 } else { 2 };
        self.all(concepts).any(|other| (other.start > hit.start || slack > 0) && other.distance(hit) <= words + slack)
    }

    /// Whether one comes within `words` before `hit`, or is its first word.
    pub fn before(&self, hit: Hit, concepts: &[Concept], words: usize) -> bool {
        self.all(concepts).any(|other| other.start <= hit.start && other.distance(hit) <= words)
    }

    pub fn words(&self) -> usize {
        self.last / WORD
    }

    pub fn ends_with(&self, hit: Hit) -> bool {
        hit.end == self.last
    }
}
