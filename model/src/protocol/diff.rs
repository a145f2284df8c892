//! What a change to a protocol fixes, and what it breaks. Properties are paired by their names.

use std::collections::BTreeSet;

use mcpassay_reports::Verdict;

use super::judge::{Checked, Conclusion, Judgement, check};
use super::reading::Protocol;
use crate::supervise::Budget;

/// How one property fares in two protocols.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// The property.
    pub property: String,
    /// Its judgement in the old protocol, if that has it.
    pub old: Option<Judgement>,
    /// Its judgement in the new one, if that has it.
    pub new: Option<Judgement>,
    /// Why a failure that is gone may not be fixed.
    pub doubt: Option<&'static str>,
}

impl Change {
    /// `fail` for a regression, `warn` if it fails in both, `inconclusive` if it is gone or in doubt, else as in the new one.
    pub fn verdict(&self) -> Verdict {
        match [&self.old, &self.new].map(|judgement| judgement.as_ref().map(Judgement::verdict)) {
            [Some(Verdict::Fail), Some(Verdict::Fail)] => Verdict::Warn,
            [_, Some(Verdict::Fail)] if self.old.as_ref().is_some_and(|old| old.cut_short().is_some()) => {
                Verdict::Inconclusive
            }
            [_, Some(new)] if self.doubt.is_none() => new,
            _ => Verdict::Inconclusive,
        }
    }
}

/// Two protocols, compared.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diff {
    /// The protocol before.
    pub old: Checked,
    /// The protocol after.
    pub new: Checked,
    /// One for each property of either.
    pub changes: Vec<Change>,
}

/// Judges `properties` in both protocols.
pub fn diff(old: &Protocol, new: &Protocol, properties: &[String], budget: &Budget) -> Diff {
    let is_narrower = old
        .program
        .rules
        .iter()
        .any(|rule| new.program.rules.iter().any(|it| it.name == rule.name && it.runs < rule.runs))
        || new.program.tight.iter().any(|bound| !old.program.tight.contains(bound));
    let text = |protocol: &Protocol, name: &str| {
        let property = protocol.outline.properties.iter().find(|property| property.name.text == name);
        property.map(|property| property.span.quote(&protocol.sources))
    };
    let [before, after] = [old, new].map(|protocol| check(protocol, properties, budget));
    let mut seen = BTreeSet::new();
    let names =
        before.judgements.iter().chain(&after.judgements).map(|it| &it.property).filter(|name| seen.insert(*name));
    let change = |name: &String| {
        let [was, is] =
            [&before, &after].map(|checked| checked.judgements.iter().find(|it| it.property == *name).cloned());
        let is_gone = was.as_ref().is_some_and(|was| was.verdict() == Verdict::Fail)
            && is.as_ref().is_some_and(|is| is.conclusion == Conclusion::Holds);
        let doubts = [
            (is_narrower, "the new bounds are lower"),
            (text(old, name) != text(new, name), "the property itself has changed"),
        ];
        let doubt = doubts.into_iter().find(|(applies, _)| is_gone && *applies).map(|(_, doubt)| doubt);
        Change { property: name.clone(), old: was, new: is, doubt }
    };
    let changes = names.map(change).collect();
    Diff { old: before, new: after, changes }
}

impl Diff {
    /// The options and bounds that differ: each key, with its old and its new value.
    pub fn settings(&self) -> Vec<(String, String, String)> {
        let [old, new] = [&self.old, &self.new].map(|checked| checked.protocol.values());
        let keys: BTreeSet<_> = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key)).collect();
        let shown = |value: Option<&String>| value.cloned().unwrap_or("absent".into());
        keys.into_iter().map(|key| (key.clone(), shown(old.get(key)), shown(new.get(key)))).collect()
    }
}
