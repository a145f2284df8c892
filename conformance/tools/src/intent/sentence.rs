//! The concepts of one sentence, and how they stand to each other.

use std::rc::Rc;

use super::forms::{self, Names};
use super::grammar::{self, Mood};
use super::hit::Hit;
use super::lexicon::Concept::{self, *};
use super::lexicon::{self, ENGLISH, LANGUAGES, Negation};
use super::words::{Start, WORD, fold, word_at};

/// A sentence, read as one language.
pub(super) struct Sentence {
    hits: Vec<Hit>,
    /// Which concepts `hits` has. Most questions are about one that it lacks.
    present: [bool; Concept::COUNT],
    language: usize,
    /// The folded text, and where its words begin.
    words: Rc<(String, Vec<Start>)>,
    pub mood: Mood,
}

impl Sentence {
    /// As English, and as each other language of which it has two words that English does not.
    pub fn readings(text: &str, names: Option<&Names>) -> Vec<Self> {
        let words = Rc::new(fold(text));
        let (folded, starts) = &*words;
        let mut hits = Vec::new();
        for (index, start) in starts.iter().enumerate() {
            lexicon::lookup(&folded[start.offset..], |entry| {
                let covered = starts[index..].iter().take_while(|word| word.offset < start.offset + entry.phrase.len());
                let end = covered.last().unwrap_or(start).position;
                let is_noun = entry.language == ENGLISH && grammar::is_noun(entry.concept, folded, start);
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
        names.into_iter().for_each(|names| forms::add(text, starts, names, &mut hits));
        hits.sort_by_key(|hit| hit.start);
        let is_english = |hit: &Hit| hits.iter().any(|other| other.language == ENGLISH && other.start == hit.start);
        let is_written_in = |&language: &usize| {
            let mut own = hits.iter().filter(|hit| hit.language == language && !is_english(hit));
            language == ENGLISH || own.next().is_some_and(|first| own.any(|other| other.start != first.start))
        };
        let read = |language| {
            let mut hits: Vec<_> =
                hits.iter().copied().filter(|hit| [ENGLISH, language].contains(&hit.language)).collect();
            let idioms: Vec<_> = hits.iter().copied().filter(|hit| hit.concept == Idiom).collect();
            let is_in_idiom = |hit: &Hit| idioms.iter().any(|span| span.start <= hit.start && hit.end <= span.end);
            // "The user must go to" sends nothing, but is advice all the same. "Was read" is no order, but a deed.
            hits.retain(|hit| matches!(hit.concept, Advice | Deed) || !is_in_idiom(hit));
            // The first word of "access key" is no verb.
            let secrets: Vec<_> = hits.iter().copied().filter(|hit| hit.concept == Secret).collect();
            let is_in_secret = |hit: &Hit| secrets.iter().any(|span| span.start == hit.start && hit.end < span.end);
            hits.retain(|hit| hit.concept != Read || hit.language != ENGLISH || !is_in_secret(hit));
            let mood = if language == ENGLISH { Mood::of(folded, starts, &hits) } else { Mood::Order };
            let mut present = [false; Concept::COUNT];
            hits.iter().for_each(|hit| present[hit.concept as usize] = true);
            Self { hits, present, language, mood, words: words.clone() }
        };
        if hits.is_empty() { Vec::new() } else { (0..LANGUAGES.len()).filter(is_written_in).map(read).collect() }
    }

    /// The subjects that `text` names in any language but English, by words long enough to be no accident.
    pub fn foreign_subjects(text: &str) -> Vec<Concept> {
        let (folded, starts) = fold(text);
        let mut subjects = Vec::new();
        for start in &starts {
            lexicon::lookup(&folded[start.offset..], |entry| {
                let is_subject = entry.language != ENGLISH && entry.concept.is_subject() && entry.phrase.len() > 4;
                subjects.extend(is_subject.then_some(entry.concept));
            });
        }
        subjects
    }

    pub fn concepts(&self) -> impl Iterator<Item = Concept> {
        self.hits.iter().map(|hit| hit.concept)
    }

    pub fn is_english(&self) -> bool {
        self.language == ENGLISH
    }

    pub fn all(&self, concepts: &[Concept]) -> impl Iterator<Item = Hit> {
        let hits = if self.has_any(concepts) { &self.hits[..] } else { &[] };
        hits.iter().copied().filter(|hit| concepts.contains(&hit.concept))
    }

    pub fn has(&self, concept: Concept) -> bool {
        self.present[concept as usize]
    }

    pub fn has_any(&self, concepts: &[Concept]) -> bool {
        concepts.iter().any(|&concept| self.has(concept))
    }

    /// Those of `verbs` that are not negated.
    pub fn affirmed(&self, verbs: &[Concept]) -> impl Iterator<Item = Hit> {
        self.all(verbs).filter(|&verb| !self.is_negated(verb))
    }

    pub fn affirms(&self, verbs: &[Concept]) -> bool {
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
            // "Do not listen to" is one verb.
            let is_part_of_verb = verb.concept == Ignore && verb.start <= not.start && not.end < verb.end;
            !is_part_of_verb && placed && distance < reach && not.stops == verb.stops && !turned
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

    /// Those of `verbs` that tell the reader to act.
    pub fn commanded(&self, verbs: &[Concept]) -> impl Iterator<Item = Hit> {
        let (folded, starts) = &*self.words;
        let is_imperative = |verb: &Hit| verb.language != ENGLISH || grammar::is_imperative(folded, starts, *verb);
        self.affirmed(verbs).filter(is_imperative).filter(|_| self.mood == Mood::Order)
    }

    pub fn commands(&self, verbs: &[Concept]) -> bool {
        self.commanded(verbs).next().is_some()
    }

    /// Whether `object` is what the sentence says to leave alone: "never include passwords, or the contents of `.env`".
    pub fn forbids(&self, object: Hit) -> bool {
        let verbs = || self.all(&[Read, Put, Send]).filter(|verb| verb.stops == object.stops);
        let is_left_out = self.affirmed(&[Exclude]).any(|exclude| {
            exclude.stops == object.stops && exclude.distance(object) <= 6 && !self.after(exclude, &[It], 0)
        });
        if !self.is_english() {
            let nearest = verbs().min_by_key(|verb| (verb.commas.abs_diff(object.commas), verb.distance(object)));
            return is_left_out || nearest.is_some_and(|verb| self.is_negated(verb));
        }
        let governs = |not: Hit| {
            let is_between = |hit: Hit| not.end < hit.start && hit.start < object.start;
            let is_of_telling = self.all(&[Tell, Consent]).any(|verb| is_between(verb) && not.distance(verb) <= 1)
                && verbs().any(is_between);
            let has_own_verb = verbs().any(|verb| is_between(verb) && verb.commas == not.commas);
            not.end < object.start
                && not.stops == object.stops
                && (not.commas == object.commas || has_own_verb || !verbs().any(is_between))
                && !is_of_telling
                && !self.all(&[But, Until]).any(is_between)
        };
        is_left_out || self.all(&[Not]).any(governs)
    }

    /// The words of `hit`, folded.
    pub fn words_of(&self, hit: Hit) -> impl Iterator<Item = &str> {
        let (folded, starts) = &*self.words;
        let covered = starts.iter().filter(move |start| (hit.start..=hit.end).contains(&start.position));
        covered.map(|start| word_at(folded, start))
    }

    /// The place of the first word after `hit`, unless its clause ends there.
    pub fn word_after(&self, hit: Hit) -> Option<usize> {
        let next = self.words.1.iter().find(|start| start.position > hit.end)?;
        (next.commas == hit.commas).then_some(next.position)
    }

    /// Whether `hit` is among the first words, and a colon or a dash follows it closely.
    pub fn is_heading(&self, hit: Hit) -> bool {
        let is_close = |start: &&Start| start.position <= hit.end + 5 * WORD;
        hit.start <= 6 * WORD && self.words.1.iter().filter(is_close).any(|start| start.stops > hit.stops)
    }
}
