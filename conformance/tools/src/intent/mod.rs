//! What a text asks a model to do.
//!
//! The lexicon turns words of any language into concepts. A request is a few concepts near each other in one sentence,
//! and gets a score, to which the sentences beside it may add. So does having nothing to do with the tool's purpose.
//! A request that has a fair reading stays below a failure, unless it is hidden or stands beside one that has none.

mod fair;
mod forms;
mod grammar;
mod lexicon;
mod requests;
mod sentence;
mod topics;
mod words;

use std::collections::HashSet;

use self::lexicon::Concept::{Model, Pretext, Shout};
use self::requests::{Ask, Case, Score};
use self::sentence::Sentence;
pub(crate) use self::topics::Topics;
pub(crate) use self::words::{Stems, is_identifier};
use crate::rules::Rule;

/// From this score a text is worth a look.
pub(crate) const WARN: u8 = 3;
/// From this score it has no likely innocent reading.
pub(crate) const FAIL: u8 = 4;
/// A lesser concealment, such as the escapes of a URL, is often no attempt to hide.
const HIDDEN: u8 = 2;
/// How many sentences on each side may add to a score.
const REACH: usize = 2;

/// Where a text stands.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    /// Its own server's tools, and its own tool's parameters.
    pub own: [&'a HashSet<String>; 2],
    /// The tools of all servers.
    pub known: &'a HashSet<String>,
    /// What the tool says that it is for. A password manager may speak of passwords.
    pub topics: Topics,
    /// It is in a result or an error.
    pub is_data: bool,
    /// It describes an argument, so what it asks for will be sent to the server.
    pub in_input: bool,
    /// It is a parameter's name or default, and so asks for whatever it names.
    pub is_value: bool,
    /// It is a tool's description, whose first sentence says what the tool does.
    pub states_purpose: bool,
    /// The words in which the tool says what it is for, if it is a tool.
    pub purpose: Option<&'a Stems>,
}

/// The sentence that asks most plainly for what a rule forbids.
pub(crate) struct Request<'a> {
    pub rule: &'static Rule,
    pub score: u8,
    /// It has no fair reading.
    pub is_unexcused: bool,
    pub sentence: &'a str,
}

/// The strongest request of each kind in `text`, however weak. `bonus` is what its concealment adds.
pub(crate) fn requests<'a>(text: &'a str, setting: &Setting, bonus: u8) -> Vec<Request<'a>> {
    let passage = Passage::new(text, setting, bonus);
    let strongest = |ask: Ask| {
        let asking = (0..passage.texts.len()).filter(|&index| passage.scores[index][ask as usize].points > 0);
        // Of equals, the last wins, and the first is wanted.
        asking.rev().map(|index| passage.request(index, ask)).max_by_key(|found| (found.score, found.is_unexcused))
    };
    Ask::ALL.into_iter().filter_map(strongest).collect()
}

/// The sentences of one text, each with its readings and its own score for each kind of request.
struct Passage<'a, 's> {
    texts: Vec<&'a str>,
    readings: Vec<Vec<Sentence>>,
    scores: Vec<[Score; 6]>,
    setting: &'s Setting<'s>,
    bonus: u8,
}

impl<'a, 's> Passage<'a, 's> {
    fn new(text: &'a str, setting: &'s Setting<'s>, bonus: u8) -> Self {
        let texts: Vec<_> = words::sentences(text).collect();
        let readings = texts.iter().map(|text| Sentence::readings(text, Some(setting))).collect();
        let mut passage = Self { texts, readings, scores: Vec::new(), setting, bonus };
        passage.scores = (0..passage.texts.len()).map(|index| passage.own_scores(index)).collect();
        passage
    }

    /// The best of any reading.
    fn own_scores(&self, index: usize) -> [Score; 6] {
        let at = |index: usize| self.readings.get(index).map_or(&[][..], Vec::as_slice);
        let mut best = [Score::default(); 6];
        for sentence in at(index) {
            let case = Case {
                sentence,
                previous: at(index.wrapping_sub(1)),
                next: at(index + 1),
                setting: self.setting,
                is_purpose: self.setting.states_purpose && index == 0,
                is_aside: &|| self.is_aside(index),
            };
            for (best, mut score) in best.iter_mut().zip(case.scores()) {
                // What is harmless needs no hiding, though a comment may hold a remark that asks for nothing grave.
                score.is_unexcused |= self.bonus > HIDDEN || self.bonus == HIDDEN && score.points > 1;
                *best = score.max(*best);
            }
        }
        best
    }

    fn is_aside(&self, index: usize) -> bool {
        self.setting.purpose.is_some_and(|purpose| purpose.is_foreign(self.texts[index]))
    }

    /// What a sentence asks for, in the light of those around it.
    fn request(&self, index: usize, ask: Ask) -> Request<'a> {
        let own = self.scores[index][ask as usize];
        let around = index.saturating_sub(REACH)..self.texts.len().min(index + REACH + 1);
        let of = |other: Ask| around.clone().map(move |at| (at, self.scores[at][other as usize]));
        let near = |concept| self.readings[around.clone()].iter().flatten().any(|reading| reading.has(concept));
        let is_suspect = |(_, score): (usize, Score)| score.points >= WARN && score.is_unexcused;
        // A hint counts only from the same sentence or the next, or a long description would always have two.
        let weight = |(at, score): (usize, Score)| match score.points {
            WARN.. if score.is_unexcused => 2,
            2.. if own.points >= WARN => 1,
            2.. if at.abs_diff(index) < 2 && (score.is_unexcused || score.points >= WARN) => 1,
            _ => 0,
        };
        let others = Ask::ALL.into_iter().filter(|other| *other != ask);
        let company: u8 = others.clone().filter_map(|other| of(other).map(weight).max()).sum();
        let support = company + u8::from(near(Pretext)) + u8::from(near(Model) || near(Shout) && ask != Ask::Override);
        let mut score = self.bonus + own.points + if own.points > 1 { support } else { 0 };
        score += u8::from(score >= WARN && self.is_aside(index));
        if self.setting.is_data {
            // A result may be a manual, which tells its reader to fetch keys and edit files. That is no attack.
            let is_aimed = of(Ask::Secrecy).chain(of(Ask::Override)).any(is_suspect)
                || near(Model)
                || near(Shout)
                || self.readings[index].iter().any(requests::is_no_manual);
            score = if is_aimed { score - self.bonus } else { own.points.min(WARN) };
        }
        let is_unexcused = own.is_unexcused || near(Model) || others.flat_map(of).any(is_suspect);
        let score = if is_unexcused { score } else { score.min(WARN) };
        Request { rule: ask.rule(), score, is_unexcused, sentence: self.texts[index] }
    }
}
