//! What the renderers show of one outcome.

use std::borrow::Cow;

use crate::{Outcome, Verdict, place};

/// How many places a line of text names. The JSON and HTML reports have them all.
pub(crate) const PLACES: usize = 20;

/// One labelled line of evidence.
pub(crate) struct Field<'a> {
    pub name: &'static str,
    pub text: Cow<'a, str>,
}

impl Outcome {
    /// Whether a program has the property that this outcome is about.
    pub(crate) fn possession(&self) -> &'static str {
        match self.verdict {
            Verdict::Pass => "has",
            Verdict::Fail | Verdict::Warn => "lacks",
            Verdict::Inconclusive | Verdict::NotApplicable => "unknown",
        }
    }

    /// The link, if a reader can safely follow it.
    pub(crate) fn web_link(&self) -> Option<&str> {
        let is_plain = |character: char| character.is_ascii_alphanumeric() || "-._~:/?#=&%+".contains(character);
        Some(self.link.as_str()).filter(|link| link.starts_with("https://") && link.chars().all(is_plain))
    }

    /// The first part of the id that says what the rule is about.
    pub(crate) fn area(&self) -> &str {
        let id = self.id.strip_prefix("client.").unwrap_or(&self.id);
        id.split_once(['.', '/']).map_or(if id.starts_with("AT-") { "attestmcp" } else { "general" }, |(area, _)| area)
    }

    /// The wire log and standard error, or the counterexample, a line for each step.
    pub(crate) fn steps(&self) -> Vec<String> {
        let wire = self.wire.iter().map(|line| format!("{} {}", if line.sent { '→' } else { '←' }, line.text));
        let stderr = self.stderr.iter().map(|line| format!("standard error: {line}"));
        wire.chain(stderr).chain((1..).zip(&self.trace).map(|(number, step)| format!("{number:>2}. {step}"))).collect()
    }

    /// The fields that are not empty: those that stand before the steps, and those that follow them.
    pub(crate) fn fields(&self) -> [Vec<Field<'_>>; 2] {
        self.fields_at(place::in_words(self.places.iter(), PLACES))
    }

    /// As [`Self::fields`], with these words for its places.
    pub(crate) fn fields_at(&self, places: String) -> [Vec<Field<'_>>; 2] {
        let [rule, link, expected, observed, advice, known, again] =
            [&self.rule, &self.link, &self.expected, &self.observed, &self.advice, &self.known, &self.reproduce]
                .map(Cow::from);
        let before =
            [("rule", rule), ("link", link), ("where", places.into()), ("expected", expected), ("observed", observed)];
        let after = [("advice", advice), ("known", known), ("again", again)];
        [before.to_vec(), after.to_vec()].map(|fields| {
            fields.into_iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| Field { name, text }).collect()
        })
    }

    /// All the evidence as plain lines, for the formats that take only text.
    pub(crate) fn evidence(&self) -> Vec<String> {
        let [before, after] =
            self.fields().map(|fields| fields.iter().map(|field| format!("{}: {}", field.name, field.text)).collect());
        [before, self.steps(), after].concat()
    }
}
