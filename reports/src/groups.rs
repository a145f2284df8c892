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
            Some(group) => {
                // A failure that repeats is the better one to show.
                if group.first.intermittent.is_some() && outcome.intermittent.is_none() {
                    group.first = outcome;
                }
                group.members.push(outcome)
            }
            None => groups.push(Group { first: outcome, members: vec![outcome] }),
        }
    }
    sections.iter_mut().for_each(|section| section.groups.sort_by_key(Group::urgency));
    sections
}

impl Section<'_> {
    /// Whether it has more to say of its subject than a name, or is the only one `among` those of its report.
    pub fn is_described(&self, among: &[Section]) -> bool {
        among.len() == 1 || !self.facts.is_empty() || !self.properties.is_empty()
    }
}

impl<'a> Group<'a> {
    /// What to mend first: what is new, then failures, and among them crashes and hangs.
    pub fn urgency(&self) -> impl Ord + use<> {
        let Outcome { id, verdict, baselined, .. } = self.first;
        let is_fatal = *verdict == Verdict::Fail && id.split('.').any(|part| part == "survives");
        (*baselined || !verdict.is_finding(), *verdict, !is_fatal)
    }

    pub fn revisions(&self) -> Vec<&'a str> {
        self.members.iter().map(|outcome| outcome.revision.as_str()).filter(|revision| !revision.is_empty()).collect()
    }

    /// Where the rule is broken, under any of the revisions.
    pub fn places(&self, limit: usize) -> String {
        crate::place::in_words(self.members.iter().flat_map(|outcome| &outcome.places), limit)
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
        notes.extend(outcome.intermittent.map(|rate| rate.to_string()));
        notes.extend(outcome.baselined.then(|| "accepted by the baseline".into()));
        notes.retain(|note| !note.is_empty());
        notes.join("; ")
    }
}
