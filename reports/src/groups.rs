//! The results as people read them: by subject, the most urgent first, and once for all revisions.

use std::collections::{BTreeMap, HashMap};

use crate::text::grouped;
use crate::{Outcome, Report, Verdict};

/// Outcomes that differ only in their revision.
pub(crate) struct Group<'a> {
    pub first: &'a Outcome,
    pub members: Vec<&'a Outcome>,
}

/// All that a report says about one subject.
#[derive(Default)]
pub(crate) struct Section<'a> {
    pub name: &'a str,
    pub facts: BTreeMap<&'a str, &'a str>,
    pub properties: Vec<&'a Outcome>,
    pub groups: Vec<Group<'a>>,
}

/// Takes linear time, since a scan of tools has a subject for each.
pub(crate) fn sections(report: &Report) -> Vec<Section<'_>> {
    let mut names = report.subject_names();
    if names.is_empty() {
        names.extend(report.subjects.iter().map(|subject| subject.name.as_str()));
    }
    let places: HashMap<&str, usize> = names.iter().copied().zip(0..).collect();
    let mut sections: Vec<_> = names.into_iter().map(|name| Section { name, ..Section::default() }).collect();
    for subject in &report.subjects {
        if let Some(&place) = places.get(subject.name.as_str()) {
            sections[place].facts.extend(subject.facts.iter().map(|(name, fact)| (name.as_str(), fact.as_str())));
        }
    }
    for property in &report.properties {
        sections[places[property.subject.as_str()]].properties.push(property);
    }
    let mut known = HashMap::new();
    for outcome in &report.results {
        let groups = &mut sections[places[outcome.subject.as_str()]].groups;
        let key = (&outcome.subject, &outcome.id, outcome.verdict, outcome.baselined);
        let place = if outcome.revision.is_empty() { groups.len() } else { *known.entry(key).or_insert(groups.len()) };
        match groups.get_mut(place) {
            Some(group) => group.members.push(outcome),
            None => groups.push(Group { first: outcome, members: vec![outcome] }),
        }
    }
    sections.iter_mut().for_each(|section| section.groups.sort_by_key(Group::urgency));
    sections
}

impl<'a> Group<'a> {
    /// What to mend first: what is new, then failures, and among them crashes and hangs.
    pub fn urgency(&self) -> impl Ord + use<> {
        let Outcome { id, verdict, baselined, .. } = self.first;
        let is_fatal = *verdict == Verdict::Fail && id.split('.').any(|part| part == "survives");
        (*baselined || *verdict > Verdict::Warn, *verdict, !is_fatal)
    }

    pub fn revisions(&self) -> Vec<&'a str> {
        self.members.iter().map(|outcome| outcome.revision.as_str()).filter(|revision| !revision.is_empty()).collect()
    }

    /// What stands beside the id: the level, the revisions and the extent of a search.
    pub fn notes(&self) -> String {
        let outcome = self.first;
        let mut notes = vec![outcome.level.clone(), self.revisions().join(", ")];
        if let Some(search) = &outcome.search {
            let states = grouped(search.states);
            notes.push(match outcome.verdict {
                Verdict::Pass => format!("holds within these bounds: {states} states"),
                _ => format!("{states} states"),
            });
            let bounds: Vec<_> = search.bounds.iter().map(|(name, value)| format!("{name} {value}")).collect();
            notes.push(bounds.join(", "));
        }
        notes.extend(outcome.baselined.then(|| "accepted by the baseline".into()));
        notes.retain(|note| !note.is_empty());
        notes.join("; ")
    }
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

    /// All the evidence as plain lines, for the formats that take only text.
    pub(crate) fn evidence(&self) -> Vec<String> {
        let fields = |fields: &[(&str, &String)]| -> Vec<String> {
            fields.iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| format!("{name}: {text}")).collect()
        };
        let before =
            [("rule", &self.rule), ("link", &self.link), ("expected", &self.expected), ("observed", &self.observed)];
        let after = [("advice", &self.advice), ("known", &self.known), ("again", &self.reproduce)];
        [fields(&before), self.steps(), fields(&after)].concat()
    }
}
