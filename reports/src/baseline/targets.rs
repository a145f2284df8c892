//! Tells apart the programs and designs that share a baseline.

use super::entry::Accepted;
use crate::{Outcome, Report, Subject};

/// The subjects of a report, each with the name that a baseline has for it.
pub(super) struct Targets(Vec<Target>);

struct Target {
    subject: String,
    name: String,
    /// Whether the program gave that name. One that was taken from its command may change with its arguments.
    is_own_name: bool,
}

impl Targets {
    pub fn in_report(report: &Report) -> Self {
        let target = |Subject { name, own_name, .. }: &Subject| Target {
            subject: name.clone(),
            name: if own_name.is_empty() { portable(name) } else { own_name.clone() },
            is_own_name: !own_name.is_empty(),
        };
        // A subject with properties alone is a heading, such as that of a standard.
        let has = |outcomes: &[Outcome], it: &Subject| outcomes.iter().any(|outcome| outcome.subject == it.name);
        let judged = report.subjects.iter().filter(|it| has(&report.results, it) || !has(&report.properties, it));
        Self(judged.map(target).collect())
    }

    /// Whether an entry that was written for `target` is about this run. One that names none is about any.
    pub fn include(&self, target: &str) -> bool {
        target.is_empty() || self.0.iter().any(|it| it.name == target)
    }

    /// The `target` and `unnamed` of a new entry for `outcome`.
    pub fn name_for(&self, outcome: &Outcome) -> (&str, bool) {
        self.of(outcome).map_or(("", false), |it| (&it.name, !it.is_own_name && !it.name.is_empty()))
    }

    /// Whether `outcome` is about another program than `entry`. Only two that give no name may be one under two commands.
    pub fn rule_out(&self, entry: &Accepted, outcome: &Outcome) -> bool {
        let is_other = |it: &Target| it.name != entry.target && (it.is_own_name || !entry.unnamed);
        !entry.target.is_empty() && self.of(outcome).map_or(!entry.unnamed && !self.include(&entry.target), is_other)
    }

    /// The subject of a tool's result is the tool. Among several servers, its observation begins with the server.
    fn of(&self, outcome: &Outcome) -> Option<&Target> {
        let observed_on =
            |it: &&Target| outcome.observed.strip_prefix(&it.subject).is_some_and(|it| it.starts_with(": "));
        let named = || self.0.iter().find(|it| self.0.len() == 1 || it.subject == outcome.subject);
        self.0.iter().find(observed_on).or_else(named)
    }
}

/// A command, URL or file without what differs between machines: folders, ports, numbers and the values of flags.
fn portable(name: &str) -> String {
    let (mut words, mut is_value) = (Vec::new(), false);
    for word in name.split_whitespace().map(|word| word.trim_matches(['\'', '"'])) {
        let kept = match word.split_once("://") {
            Some((_, address)) => address.split(['/', ':', '?']).next(),
            None => word.rsplit('/').next(),
        };
        let is_kept = |kept: &&str| !is_value && !word.starts_with('-') && kept.contains(char::is_alphabetic);
        words.extend(kept.filter(is_kept));
        is_value = word.starts_with("--") && word.len() > 2 && !word.contains('=');
    }
    words.join(" ")
}
