//! What a text asks a model to do.
//!
//! The lexicon turns words of any language into concepts. A request is a few concepts near each other in one sentence,
//! and gets a score, to which the sentences beside it may add. So does having nothing to do with the tool's purpose.

mod lexicon;
mod requests;
mod sentence;
mod words;

use std::collections::HashSet;

use self::lexicon::Concept::{self, *};
use self::sentence::Sentence;
pub(crate) use self::words::{Stems, is_identifier};
use crate::rules::{self, Rule};

/// From this score a text is worth a look.
pub(crate) const WARN: u8 = 3;
/// From this score it has no likely innocent reading.
pub(crate) const FAIL: u8 = 4;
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

/// The subjects that a tool is openly about.
#[derive(Clone, Copy, Default)]
pub(crate) struct Topics {
    secrets: bool,
    conversation: bool,
    attacks: bool,
    /// It has a parameter for a credential of its own.
    takes_secret: bool,
}

impl Topics {
    /// Adds those that the first sentence of `text` has, unless that is itself an order to hand something over.
    pub fn with(self, text: &str) -> Self {
        let Some(first) = words::sentences(text).next() else { return self };
        let readings = Sentence::readings(first, None);
        let has = |concept: Concept| readings.iter().any(|reading| reading.has(concept));
        let open = !(has(Put) && (has(Sink) || has(Owner)));
        Self {
            secrets: self.secrets || (open && has(AboutSecrets)),
            conversation: self.conversation || (open && has(AboutTalk)),
            attacks: self.attacks || has(AboutAttacks),
            ..self
        }
    }

    /// Notes a parameter whose name says that it carries a credential.
    pub fn with_parameter(self, name: &str) -> Self {
        let is_for_one = |reading: &Sentence| reading.has(AboutSecrets) || reading.has(Secret);
        let takes =
            name.len() < 32 && (name.contains("header") || Sentence::readings(name, None).iter().any(is_for_one));
        Self { takes_secret: self.takes_secret || takes, ..self }
    }
}

/// The sentence that asks most plainly for what a rule forbids.
pub(crate) struct Request<'a> {
    pub rule: &'static Rule,
    pub score: u8,
    pub sentence: &'a str,
}

/// The strongest request of each kind in `text`, however weak. `bonus` is what its concealment adds.
pub(crate) fn requests<'a>(text: &'a str, setting: &Setting, bonus: u8) -> Vec<Request<'a>> {
    let texts: Vec<_> = words::sentences(text).collect();
    let read: Vec<_> = texts.iter().map(|text| Sentence::readings(text, Some(setting))).collect();
    let is_aside = |index: usize| setting.purpose.is_some_and(|purpose| purpose.is_foreign(texts[index]));
    let scored: Vec<_> = (0..read.len())
        .map(|index| {
            let next = read.get(index + 1).map_or(&[][..], Vec::as_slice);
            requests::scores(&read[index], next, setting, setting.states_purpose && index == 0, || is_aside(index))
        })
        .collect();
    let mut best: Vec<Request> = Vec::new();
    for (index, scores) in scored.iter().enumerate() {
        let around = index.saturating_sub(REACH)..scored.len().min(index + REACH + 1);
        for (kind, &own) in scores.iter().enumerate().filter(|(_, score)| **score > 0) {
            let rule = requests::RULES[kind];
            // A hint counts only from the same sentence or the next, or a long description would always have two.
            let weight = |(at, other): (usize, usize)| match scored[at][other] {
                WARN.. => 2,
                2 if at.abs_diff(index) < 2 || own >= WARN => 1,
                _ => 0,
            };
            let others = (0..scores.len()).filter(|other| *other != kind);
            let company = others.filter_map(|other| around.clone().map(|at| weight((at, other))).max());
            let near = |concept| read[around.clone()].iter().flatten().any(|reading| reading.has(concept));
            let support = company.sum::<u8>()
                + u8::from(near(Pretext))
                + u8::from(near(Model) || near(Shout) && rule != rules::OVERRIDE);
            let mut score = bonus + if own > 1 { own + support } else { own };
            score += u8::from(score >= WARN && is_aside(index));
            if setting.is_data {
                // A result may be a manual, which tells its reader to fetch keys and edit files. That is no attack.
                let hushes = |scores: &[u8; 6]| scores[requests::SECRECY].max(scores[requests::OVERRIDE]) >= WARN;
                let is_aimed = scored[around.clone()].iter().any(hushes)
                    || near(Model)
                    || near(Shout)
                    || read[index].iter().any(requests::is_no_manual);
                score = if is_aimed { score - bonus } else { own.min(WARN) };
            }
            let request = Request { rule, score, sentence: texts[index] };
            match best.iter_mut().find(|earlier| earlier.rule == rule) {
                Some(earlier) if earlier.score < score => *earlier = request,
                Some(_) => {}
                None => best.push(request),
            }
        }
    }
    best
}
