//! Whether a run shows that an accepted failure is gone.

use std::collections::{HashMap, HashSet};

use super::entry::{Accepted, Key, keys};
use super::targets::Targets;
use crate::{Report, Verdict};

/// The options that leave whole rules out, and exercise the others in full.
const WHOLE_RULES: [&str; 5] = ["--only ", "--revision ", "--property ", "--server ", "(only "];
/// The starts of the ids that each kind of command reports. Other ids are a server's if they have a dot.
const FAMILIES: [&[&str]; 7] = [
    &["client."],
    &["host."],
    &["AT-"],
    &["card."],
    &["schema.", "config."],
    &["lock.", "drift.changed", "drift.added", "drift.removed"],
    &["poisoning.", "shadowing.", "listing.", "drift."],
];

fn family(id: &str) -> (Option<usize>, bool) {
    (FAMILIES.iter().position(|starts| starts.iter().any(|start| id.starts_with(start))), id.contains('.'))
}

/// What one run saw, by the keys of the entries that would name it.
pub(super) struct Seen<'a> {
    report: &'a Report,
    pub targets: Targets,
    gravest: HashMap<Key<'a>, Verdict>,
    places: HashMap<Key<'a>, HashSet<&'a str>>,
    families: HashSet<(Option<usize>, bool)>,
    /// The places of the tools that never succeeded, and whose faults may be there still.
    unreached: HashSet<String>,
}

impl<'a> Seen<'a> {
    pub fn in_report(report: &'a Report) -> Self {
        let (mut gravest, mut places) = (HashMap::new(), HashMap::<_, HashSet<_>>::new());
        for outcome in &report.results {
            // Where the scenario never ran in time, the failure may well be there still.
            let seen = if outcome.withheld { outcome.verdict.min(Verdict::Inconclusive) } else { outcome.verdict };
            for key in keys(outcome) {
                let verdict = gravest.entry(key).or_insert(seen);
                *verdict = seen.min(*verdict);
                places.entry(key).or_default().extend(outcome.places.iter().map(|place| place.name.as_str()));
            }
        }
        let families = report.results.iter().map(|outcome| family(&outcome.id)).collect();
        let unreached = report.tools.iter().filter(|tool| tool.successes == 0);
        let unreached = unreached.map(|tool| format!("tool {}", tool.name)).collect();
        Self { report, targets: Targets::in_report(report), gravest, places, families, unreached }
    }

    /// Whether `entry` is about what this command checks. One of format 1 does not say, but its id does.
    pub fn concerns(&self, entry: &Accepted) -> bool {
        if !self.targets.include(&entry.target) {
            return false;
        }
        let is_reported = self.families.contains(&family(&entry.id));
        let is_attested = |id: &str| id.starts_with("AT-");
        match &entry.command {
            command if command.is_empty() => is_reported,
            // `certify` with `--attest` has the same name, and other rules.
            command => {
                *command == self.report.command
                    && (is_reported
                        || is_attested(&entry.id) == self.report.results.iter().any(|it| is_attested(&it.id)))
            }
        }
    }

    /// A part of a run, or a random one, may just have missed a failure.
    fn is_thorough(&self) -> bool {
        let report = self.report;
        report.cut_short.is_none() && report.shard.is_none() && report.cases.is_none() && report.limits.is_empty()
    }

    fn narrows_revisions(&self, entry: &Accepted) -> bool {
        entry.revision.is_empty() && self.report.filters.iter().any(|filter| filter.starts_with("--revision "))
    }

    /// Every place at which the rule of `entry` is broken, if the run was such as to find them all.
    pub fn all_places<'e>(&'e self, entry: &'e Accepted) -> Option<&'e HashSet<&'e str>> {
        let plays_all = self.report.filters.iter().all(|filter| filter.starts_with("--revision "));
        let is_whole = self.is_thorough() && plays_all && !self.narrows_revisions(entry) && self.concerns(entry);
        self.places.get(&entry.key()).filter(|it| is_whole && !it.is_empty())
    }

    /// `entry` with just the places at which it no longer fails, if there are any.
    pub fn stale_part(&self, entry: &Accepted) -> Option<Accepted> {
        if entry.intermittent || !self.is_thorough() || !self.concerns(entry) {
            return None;
        }
        let verdict = self.gravest.get(&entry.key()).copied();
        let is_gone = if self.report.filters.is_empty() {
            matches!(verdict, None | Some(Verdict::Pass | Verdict::NotApplicable)) && self.report.exercised_something()
        } else {
            self.report.filters.iter().all(|filter| WHOLE_RULES.iter().any(|flag| filter.starts_with(flag)))
                && !self.narrows_revisions(entry)
                && verdict == Some(Verdict::Pass)
        };
        let broken = self.all_places(entry);
        let is_mended = |place: &&String| {
            !self.unreached.contains(*place) && (is_gone || broken.is_some_and(|broken| !broken.contains(&***place)))
        };
        let places: Vec<String> = entry.places.iter().filter(is_mended).cloned().collect();
        (!places.is_empty() || (is_gone && entry.places.is_empty())).then(|| Accepted { places, ..entry.clone() })
    }
}
