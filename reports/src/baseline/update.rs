//! `--update-baseline`: the entries that accept just what a run found.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::entry::{Accepted, keys};
use super::file::Baseline;
use super::stale::Seen;
use crate::{Gap, Outcome, Report, Verdict};

/// The commands whose one subject is a program. Its command line differs between machines, so entries leave it out.
const OF_A_PROGRAM: [&str; 4] = ["certify", "fuzz", "replay", "vectors"];

impl Baseline {
    /// Drops what is stale, and accepts all that fails `report`. Other entries stay, with their reasons.
    pub fn update(&mut self, report: &Report) {
        let seen = Seen::in_report(report);
        let reasons = self.accepted.iter().filter(|it| !it.reason.is_empty() && seen.targets.include(&it.target));
        let mut failing = HashMap::new();
        for outcome in report.results.iter().filter(|it| it.verdict.is_finding() || it.gap == Some(Gap::NeverWorked)) {
            let target = seen.targets.name_for(outcome);
            for key in keys(outcome) {
                // An entry that stands for several targets stays so.
                failing
                    .entry(key)
                    .and_modify(|it: &mut (&str, bool)| *it = if *it == target { target } else { ("", false) })
                    .or_insert(target);
            }
        }
        let reasons: HashMap<_, _> = reasons.map(|it| (it.key().map(str::to_owned), it.reason.clone())).collect();
        let intermittent: HashSet<(&str, &str)> = (report.results.iter())
            .flat_map(|outcome| outcome.places.iter().map(move |place| (outcome, place)))
            .filter(|(_, place)| place.intermittent.is_some())
            .map(|(outcome, place)| (outcome.id.as_str(), place.name.as_str()))
            .collect();
        self.accepted.retain_mut(|entry| {
            // An entry of format 1 is narrowed to the places that it stood for.
            if let Some(places) = seen.all_places(entry).filter(|_| entry.command.is_empty() && entry.places.is_empty())
            {
                (entry.places, entry.command) = (places.iter().map(|&it| it.into()).collect(), report.command.clone());
            }
            // One that names no target becomes that of the run which shows its failure.
            if entry.target.is_empty() && seen.concerns(entry) {
                let (target, unnamed) = failing.get(&entry.key()).copied().unwrap_or_default();
                (entry.target, entry.unnamed) = (target.into(), unnamed);
            }
            let stale = seen.stale_part(entry);
            if entry.places.is_empty() {
                return stale.is_none();
            }
            let mended: HashSet<String> = stale.into_iter().flat_map(|stale| stale.places).collect();
            // What has turned out to be intermittent is accepted anew, as such.
            let is_steady = !entry.intermittent && seen.concerns(entry);
            entry.places.retain(|it| !(mended.contains(it) || is_steady && intermittent.contains(&(&entry.id, it))));
            !entry.places.is_empty()
        });
        let mut marked = report.clone();
        let ours = self.accepted.iter().filter(|entry| seen.targets.include(&entry.target));
        Self::of(ours.cloned().collect()).mark(&mut marked);
        let of_a_program = OF_A_PROGRAM.contains(&report.command.split(' ').next().unwrap_or_default())
            && report.subject_names().len() == 1;
        for outcome in marked.results.iter().filter(|outcome| !outcome.baselined) {
            let reason = keys(outcome).iter().find_map(|key| reasons.get(&key.map(str::to_owned)));
            let (target, unnamed) = seen.targets.name_for(outcome);
            let whole = Accepted {
                id: outcome.id.clone(),
                subject: if of_a_program { String::new() } else { outcome.subject.clone() },
                revision: outcome.revision.clone(),
                places: outcome.causes.iter().cloned().collect(),
                command: report.command.clone(),
                target: target.into(),
                unnamed,
                warning: outcome.verdict == Verdict::Warn,
                intermittent: false,
                never_worked: outcome.gap == Some(Gap::NeverWorked) && !outcome.verdict.is_finding(),
                reason: reason.cloned().unwrap_or_default(),
            };
            self.accepted.extend(new_entries(report, outcome, whole));
        }
        *self = Self::of(joined(std::mem::take(&mut self.accepted)));
    }

    /// This baseline with the changes that led from `start` to `other`, for two updates that began at `start`.
    pub fn merged(&self, start: &Self, other: &Self) -> Self {
        let [ours, start, other] = [self, start, other].map(Self::by_place);
        let kept = ours.iter().filter(|entry| other.contains(entry) || !start.contains(entry));
        Self::of(joined(kept.chain(other.difference(&start)).cloned().collect()))
    }

    /// Its entries, each with one place at most.
    fn by_place(&self) -> BTreeSet<Accepted> {
        let mut entries = BTreeSet::new();
        for mut entry in self.accepted.iter().cloned() {
            let places = std::mem::take(&mut entry.places);
            entries.extend(places.iter().map(|place| Accepted { places: vec![place.clone()], ..entry.clone() }));
            entries.extend(places.is_empty().then_some(entry));
        }
        entries
    }
}

/// What must be added for `outcome` to be accepted. `whole` would accept it at any place.
fn new_entries(report: &Report, outcome: &Outcome, whole: Accepted) -> Vec<Accepted> {
    if outcome.places.is_empty() {
        return Vec::from_iter((report.is_grave(outcome) || whole.never_worked).then_some(whole));
    }
    // A failure that came in company alone is a warning, and on the next run it may repeat.
    let is_due = |it: &&crate::Place| it.verdict == Verdict::Fail || report.fail_on_warn || it.intermittent.is_some();
    let entry = |place: &crate::Place| Accepted {
        // Which revision an intermittent failure shows under is chance.
        revision: if place.intermittent.is_some() { String::new() } else { whole.revision.clone() },
        places: vec![place.name.clone()],
        warning: place.verdict == Verdict::Warn && place.intermittent.is_none(),
        intermittent: place.intermittent.is_some(),
        ..whole.clone()
    };
    outcome.places.iter().filter(|place| !place.baselined).filter(is_due).map(entry).collect()
}

/// `entries` in order, with one for all that differ only in their places, and no warning that a failure covers.
fn joined(entries: Vec<Accepted>) -> Vec<Accepted> {
    let mut joined: BTreeMap<(Accepted, bool), BTreeSet<String>> = BTreeMap::new();
    for mut entry in entries {
        let places = std::mem::take(&mut entry.places);
        joined.entry((entry, places.is_empty())).or_default().extend(places);
    }
    let failures: HashSet<_> =
        joined.keys().filter(|(it, _)| !it.warning).map(|(it, _)| (it.key(), &it.target)).collect();
    let kept = joined
        .iter()
        .filter(|((it, is_whole), _)| !(it.warning && *is_whole && failures.contains(&(it.key(), &it.target))));
    kept.map(|((entry, _), places)| Accepted { places: places.iter().cloned().collect(), ..entry.clone() }).collect()
}
