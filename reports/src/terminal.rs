//! The report as a terminal shows it: what to mend first, and the totals last.

use anstyle::{AnsiColor, Style};

use crate::text::{grouped, printable};
use crate::{Outcome, Report, Verdict};

/// How much to show, and whether in colour.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Use ANSI colours.
    pub colour: bool,
    /// List every outcome, not only those that need attention.
    pub verbose: bool,
}

/// Renders `report`.
pub fn render(report: &Report, options: Options) -> String {
    let mut page = Page { text: String::new(), options };
    for name in report.subject_names() {
        page.subject(report, name);
    }
    page.totals(report);
    page.text
}

/// Only what a baseline, a shard or `--fail-on` adds, for a command that shows its results in a form of its own.
pub fn gate(report: &Report, options: Options) -> String {
    let mut page = Page { text: String::new(), options };
    let mut rest = report.clone();
    (rest.filters, rest.cut_short) = (Vec::new(), None);
    rest.caveats().iter().for_each(|caveat| page.line(&printable(caveat)));
    page.gate(report);
    page.text
}

/// Outcomes that differ only in their revision, shown once.
struct Group<'a> {
    first: &'a Outcome,
    revisions: Vec<&'a str>,
}

fn group<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    for outcome in outcomes {
        let same = |group: &&mut Group<'a>| {
            let key = |outcome: &'a Outcome| (&outcome.id, outcome.verdict, outcome.baselined);
            !outcome.revision.is_empty() && key(group.first) == key(outcome)
        };
        match groups.iter_mut().find(same) {
            Some(group) => group.revisions.push(&outcome.revision),
            None => groups.push(Group { first: outcome, revisions: vec![&outcome.revision] }),
        }
    }
    groups
}

struct Page {
    text: String,
    options: Options,
}

impl Page {
    fn line(&mut self, line: &str) {
        self.text.push_str(line.trim_end());
        self.text.push('\n');
    }

    fn gap(&mut self) {
        if !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    fn styled(&self, style: Style, text: &str) -> String {
        let text = printable(text);
        if self.options.colour { format!("{style}{text}{style:#}") } else { text }
    }

    fn subject(&mut self, report: &Report, name: &str) {
        self.line(&self.styled(Style::new().bold(), name));
        for subject in report.subjects.iter().filter(|subject| subject.name == name) {
            for (fact, value) in &subject.facts {
                self.line(&printable(&format!("  {fact}: {value}")));
            }
        }
        self.gap();
        self.properties(report, name);
        let mut groups = group(report.results.iter().filter(|outcome| outcome.subject == name));
        groups.sort_by_key(|group| (group.first.baselined, group.first.verdict));
        let mut unexercised: Vec<(&str, Vec<&str>)> = Vec::new();
        for group in &groups {
            let outcome = group.first;
            let listed = self.options.verbose || outcome.search.is_some();
            match outcome.verdict {
                _ if outcome.baselined && !self.options.verbose => self.heading(group),
                Verdict::Fail | Verdict::Warn => self.in_full(group),
                // Most of them are another shard's work.
                Verdict::Inconclusive if report.shard.is_some() && !listed => {}
                Verdict::Inconclusive if listed => self.in_full(group),
                Verdict::Inconclusive => match unexercised.iter_mut().find(|(advice, _)| *advice == outcome.advice) {
                    Some((_, ids)) => ids.push(&outcome.id),
                    None => unexercised.push((&outcome.advice, vec![&outcome.id])),
                },
                Verdict::Pass if outcome.search.is_some() => {
                    self.heading(group);
                    self.field("observed", &outcome.observed);
                }
                _ if listed => self.heading(group),
                _ => {}
            }
        }
        for (advice, ids) in unexercised {
            let label = self.styled(style(Verdict::Inconclusive), "INCONCLUSIVE");
            self.line(&format!("{label} {}", printable(advice)));
            let more = if ids.len() > 3 { format!(" and {} more", ids.len() - 3) } else { String::new() };
            self.line(&printable(&format!("  {}{more}", ids[..ids.len().min(3)].join(", "))));
        }
        self.gap();
    }

    fn properties(&mut self, report: &Report, name: &str) {
        for outcome in report.properties.iter().filter(|outcome| outcome.subject == name) {
            let word = match outcome.verdict {
                Verdict::Pass => "HAS    ",
                Verdict::Fail | Verdict::Warn => "LACKS  ",
                Verdict::Inconclusive | Verdict::NotApplicable => "UNKNOWN",
            };
            let label = self.styled(style(outcome.verdict), word);
            self.line(&format!("{label} {}", printable(&format!("{:<20} {}", outcome.id, outcome.observed))));
            if self.options.verbose {
                self.wire(outcome);
            }
        }
        self.gap();
    }

    fn wire(&mut self, outcome: &Outcome) {
        for line in &outcome.wire {
            let arrow = if line.sent { '→' } else { '←' };
            self.line(&format!("    {arrow} {}", printable(&line.text)));
        }
    }

    fn heading(&mut self, group: &Group) {
        let outcome = group.first;
        let label = self.styled(style(outcome.verdict), &outcome.verdict.name().to_uppercase());
        let mut notes = vec![outcome.level.clone(), group.revisions.join(", ")];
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
        let notes = if notes.is_empty() { String::new() } else { format!("({})", notes.join("; ")) };
        let notes = self.styled(Style::new().dimmed(), &notes);
        self.line(&format!("{label} {} {notes}", printable(&outcome.id)));
    }

    fn in_full(&mut self, group: &Group) {
        let outcome = group.first;
        self.gap();
        self.heading(group);
        self.field("rule", &outcome.rule);
        self.field("link", &outcome.link);
        self.field("expected", &outcome.expected);
        self.field("observed", &outcome.observed);
        self.wire(outcome);
        for (index, step) in outcome.trace.iter().enumerate() {
            self.line(&printable(&format!("   {:>2}. {step}", index + 1)));
        }
        self.field("advice", &outcome.advice);
        self.field("known", &outcome.known);
        self.field("again", &outcome.reproduce);
        self.gap();
    }

    fn field(&mut self, name: &str, value: &str) {
        if !value.is_empty() {
            let name = self.styled(Style::new().dimmed(), &format!("{name:<9}"));
            self.line(&format!("  {name} {}", printable(value)));
        }
    }

    fn gate(&mut self, report: &Report) {
        for entry in report.stale() {
            let label = self.styled(style(Verdict::Fail), "STALE");
            self.line(&format!(
                "{label} {} no longer fails: run again with --update-baseline",
                printable(&entry.name())
            ));
        }
        if report.results.iter().any(|outcome| outcome.verdict == Verdict::Warn && report.is_failed_by(outcome)) {
            self.line("Warnings fail this run (--fail-on warn)");
        }
    }

    fn totals(&mut self, report: &Report) {
        report.caveats().iter().for_each(|caveat| self.line(&printable(caveat)));
        self.gate(report);
        let totals = Verdict::ALL.map(|verdict| {
            let count = report.count(verdict);
            self.styled(if count == 0 { Style::new() } else { style(verdict) }, &format!("{count} {verdict}"))
        });
        self.line(&totals.join(", "));
    }
}

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Fail => AnsiColor::Red.on_default().bold(),
        Verdict::Warn => AnsiColor::Yellow.on_default().bold(),
        Verdict::Inconclusive => AnsiColor::Cyan.on_default(),
        Verdict::Pass => AnsiColor::Green.on_default(),
        Verdict::NotApplicable => Style::new().dimmed(),
    }
}
