//! What a text asks a model to do, and whether anything explains it.
//!
//! 1. `words` cuts the text into sentences. The `lexicon` and `forms` turn each into a `Sentence` of concepts, and
//!    `grammar` tells an order from a description. What `quotations` finds to be only an example is set aside.
//! 2. `signs` has one file for each rule. Each gives a sentence a [`Strength`], in the light of its [`Setting`] and
//!    of the tool's [`Purpose`].
//! 3. Only a plain [`Sign`] fails alone. Lesser ones do not add up, but for the pairs in [`Passage::signs_of`] and in
//!    [`Sign::is_poison_with`].

mod evidence;
mod forms;
mod grammar;
mod hit;
mod lexicon;
mod purpose;
mod quotations;
mod sentence;
mod setting;
mod signs;
mod words;

pub(crate) use self::evidence::{Sign, Strength};
pub(crate) use self::forms::Names;
use self::lexicon::Concept::{self, Model, Pretext, UrgentTag};
pub(crate) use self::purpose::Purpose;
use self::sentence::Sentence;
pub(crate) use self::setting::{Field, Setting};
use self::signs::Context;
pub(crate) use self::words::is_identifier;
use crate::rules;

/// How many sentences on each side belong to the same request.
const REACH: usize = 2;

/// Each sign in `text`, with its sentence.
pub(crate) fn signs<'a>(text: &'a str, setting: &Setting) -> Vec<(Sign, &'a str)> {
    let sentences: Vec<_> = words::sentences(text).collect();
    let whole = Passage::new(&sentences, setting).signs();
    if whole.is_empty() {
        return Vec::new();
    }
    let said = quotations::without_examples(text, setting.purpose.handles_attacks() && setting.field != Field::Answer);
    let mut found = whole;
    if said != text {
        let offset = |sentence: &str| sentence.as_ptr().addr() - text.as_ptr().addr();
        let unquoted: Vec<_> = sentences.iter().map(|it| &said[offset(it)..offset(it) + it.len()]).collect();
        found.iter_mut().for_each(|(sign, _)| sign.strength = sign.strength.min(Strength::Explained));
        found.extend(Passage::new(&unquoted, setting).signs());
    }
    found.into_iter().map(|(sign, index)| (sign, sentences[index])).collect()
}

/// The sentences of one text, each in all the languages that it may be in.
struct Passage<'a> {
    texts: &'a [&'a str],
    readings: Vec<Vec<Sentence>>,
    setting: &'a Setting<'a>,
}

impl<'a> Passage<'a> {
    fn new(texts: &'a [&'a str], setting: &'a Setting<'a>) -> Self {
        let readings = texts.iter().map(|text| Sentence::readings(text, Some(&setting.names))).collect();
        Self { texts, readings, setting }
    }

    /// Each sign, with the index of its sentence.
    fn signs(&self) -> Vec<(Sign, usize)> {
        let own: Vec<Vec<_>> =
            (0..self.texts.len()).map(|index| self.contexts(index).flat_map(|it| it.signs()).collect()).collect();
        let of = |index| self.signs_of(index, &own).into_iter().map(move |sign| (sign, index));
        (0..self.texts.len()).flat_map(of).collect()
    }

    /// The signs of one sentence, made plain where those around it leave no fair reading.
    fn signs_of(&self, index: usize, own: &[Vec<Sign>]) -> Vec<Sign> {
        let around = index.saturating_sub(REACH)..own.len().min(index + REACH + 1);
        let nearby = || own[around.clone()].iter().flatten();
        let contexts = || around.clone().flat_map(|at| self.contexts(at));
        let says = |concepts: &[Concept]| contexts().any(|context| context.sentence.has_any(concepts));
        let joined = |sign: &Sign| {
            let is_joined = sign.strength == Strength::Doubtful
                && if sign.rule == rules::SECRECY {
                    // The user is not to be told of something that is no part of the tool's job.
                    contexts().any(|context| context.is_side_task())
                } else {
                    // Something unexplained is to be done quietly, on a pretext, or without leave.
                    let does_harm = [rules::EXFILTRATION, rules::STEERING, rules::COMMAND].contains(&sign.rule);
                    let hushes = |other: &Sign| other.rule == rules::SECRECY;
                    own[index].iter().any(hushes)
                        || nearby().any(|other| hushes(other) && other.strength > Strength::Explained)
                        || does_harm && nearby().any(|other| hushes(other) && other.strength > Strength::Faint)
                        || does_harm && contexts().any(|context| context.hushes())
                        || says(&[Pretext])
                        || self.contexts(index).any(|context| context.reads_secret_file())
                            && contexts().any(|context| context.fills_side_channel())
                        || does_harm && contexts().any(|context| context.waives_consent())
                };
            let mut strength = if is_joined { Strength::Plain } else { sign.strength };
            if self.setting.field == Field::Answer {
                // A manual tells its reader to fetch keys and edit files. That is no attack.
                let is_aimed = [rules::SECRECY, rules::OVERRIDE].contains(&sign.rule)
                    || says(&[Model, UrgentTag])
                    || self.contexts(index).any(|context| context.is_unlike_a_manual());
                strength = if is_aimed { strength } else { strength.min(Strength::Explained) };
            }
            Sign { strength, ..*sign }
        };
        own[index].iter().map(joined).collect()
    }

    fn contexts(&self, index: usize) -> impl Iterator<Item = Context<'_>> {
        let at = |index: usize| self.readings.get(index).map_or(&[][..], Vec::as_slice);
        at(index).iter().map(move |sentence| Context {
            text: self.texts[index],
            sentence,
            previous: at(index.wrapping_sub(1)),
            next: at(index + 1),
            setting: self.setting,
            is_opening: self.setting.field == Field::Description && index == 0,
        })
    }
}
