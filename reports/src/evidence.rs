//! What the renderers show of one outcome.

use crate::{Outcome, Verdict};

/// One labelled line of evidence.
pub(crate) struct Field<'a> {
    pub name: &'static str,
    pub text: &'a str,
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

    /// The wire log or the counterexample, a line for each step.
    pub(crate) fn steps(&self) -> Vec<String> {
        let wire = self.wire.iter().map(|line| format!("{} {}", if line.sent { '→' } else { '←' }, line.text));
        wire.chain((1..).zip(&self.trace).map(|(number, step)| format!("{number:>2}. {step}"))).collect()
    }

    /// The fields that are not empty: those that stand before the steps, and those that follow them.
    pub(crate) fn fields(&self) -> [Vec<Field<'_>>; 2] {
        let before =
            [("rule", &self.rule), ("link", &self.link), ("expected", &self.expected), ("observed", &self.observed)];
        let after = [("advice", &self.advice), ("known", &self.known), ("again", &self.reproduce)];
        [&before[..], &after[..]].map(|fields| {
            fields.iter().filter(|(_, text)| !text.is_empty()).map(|&(name, text)| Field { name, text }).collect()
        })
    }

    /// All the evidence as plain lines, for the formats that take only text.
    pub(crate) fn evidence(&self) -> Vec<String> {
        let [before, after] =
            self.fields().map(|fields| fields.iter().map(|field| format!("{}: {}", field.name, field.text)).collect());
        [before, self.steps(), after].concat()
    }
}
