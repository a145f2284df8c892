//! The report as a terminal shows it: what to mend first, and the totals last.

use anstyle::{AnsiColor, Style};

use crate::baseline::STALE;
use crate::evidence::PLACES;
use crate::groups::{Group, Section, sections};
use crate::matrix::{Cell, Matrix};
use crate::text::{listed, printable};
use crate::{Outcome, Report, Verdict};

/// How much to show, and whether in colour.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Use ANSI colours.
    pub colour: bool,
    /// List every outcome, not only those that need attention.
    pub verbose: bool,
}

impl Options {
    /// These options, with or without ANSI colours.
    pub fn colour(self, colour: bool) -> Self {
        Self { colour, ..self }
    }

    /// These options, listing every outcome or not.
    pub fn verbose(self, verbose: bool) -> Self {
        Self { verbose, ..self }
    }
}

/// Renders `report`.
pub fn render(report: &Report, options: Options) -> String {
    let mut page = Page { text: String::new(), options };
    let sections = sections(report);
    let is_worth_showing = |section: &&Section| {
        let stands_out = |group: &Group| group.first.verdict < Verdict::Pass || group.first.search.is_some();
        options.verbose || section.is_described(&sections) || section.groups.iter().any(stands_out)
    };
    sections.iter().filter(is_worth_showing).for_each(|section| page.subject(report, section));
    page.totals(report);
    page.text
}

/// Renders several reports: each in a line, then their subjects by the rules that need attention.
pub fn compare(reports: &[Report], options: Options) -> String {
    let mut page = Page { text: String::new(), options };
    let by_report: Vec<_> = reports.iter().map(sections).collect();
    let mut numbers = 1..;
    for (report, sections) in reports.iter().zip(&by_report) {
        page.line(&page.styled(Style::new().bold(), &format!("{}: {}", report.command, report.headline())));
        report.caveats().iter().for_each(|caveat| page.line(&printable(&format!("     {caveat}"))));
        for (section, number) in sections.iter().zip(&mut numbers) {
            page.line(&printable(&format!("{number:>3}  {}", section.name)));
            page.properties(report, section);
        }
    }
    if let Some(matrix) = Matrix::of(&by_report.iter().flatten().collect::<Vec<_>>()) {
        page.gap();
        page.line(&(1..=matrix.columns.len()).map(|number| format!("{number:<5}")).collect::<String>());
        for row in matrix.rows.iter().filter(|row| options.verbose || row.gravest().is_finding()) {
            let cell = |cell: &Cell| match cell.gravest() {
                Some(Verdict::NotApplicable) | None => "-    ".to_owned(),
                Some(Verdict::Inconclusive) => page.styled(style(Verdict::Inconclusive), "?    "),
                Some(verdict) => page.styled(style(verdict), &format!("{verdict:<5}")),
            };
            page.line(&(row.cells.iter().map(cell).collect::<String>() + &printable(&row.rule.id)));
        }
    }
    page.text
}

/// Only what a baseline, a shard or `--fail-on` adds, for a command that shows its results in a form of its own.
#[doc(hidden)]
pub fn gate(report: &Report, options: Options) -> String {
    let mut page = Page { text: String::new(), options };
    let mut rest = report.clone();
    (rest.filters, rest.cut_short) = (Vec::new(), None);
    rest.caveats().iter().for_each(|caveat| page.line(&printable(caveat)));
    page.gate(report);
    page.text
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

    fn subject(&mut self, report: &Report, section: &Section) {
        self.line(&self.styled(Style::new().bold(), section.name));
        for (fact, value) in &section.facts {
            self.line(&printable(&format!("  {fact}: {value}")));
        }
        self.gap();
        let mut unexercised: Vec<(&str, Vec<String>)> = Vec::new();
        for group in &section.groups {
            let outcome = group.first;
            let is_listed = self.options.verbose || outcome.search.is_some();
            match outcome.verdict {
                _ if outcome.baselined && !self.options.verbose => self.heading(group),
                Verdict::Fail | Verdict::Warn => self.in_full(group),
                // Most of them are another shard's work.
                Verdict::Inconclusive if report.shard.is_some() && !is_listed => {}
                Verdict::Inconclusive if is_listed => self.in_full(group),
                // The last lines tell of it.
                Verdict::Inconclusive if outcome.gap.is_some() => {}
                Verdict::Inconclusive => match unexercised.iter_mut().find(|(advice, _)| *advice == outcome.advice) {
                    Some((_, ids)) => ids.push(outcome.id.clone()),
                    None => unexercised.push((&outcome.advice, vec![outcome.id.clone()])),
                },
                Verdict::Pass if outcome.search.is_some() => {
                    self.heading(group);
                    self.field("observed", &outcome.observed);
                }
                _ if is_listed => self.heading(group),
                _ => {}
            }
        }
        for (advice, ids) in unexercised {
            let label = self.styled(style(Verdict::Inconclusive), "INCONCLUSIVE");
            self.line(&format!("{label} {}", printable(advice)));
            self.line(&printable(&format!("  {}", listed(&ids, 3))));
        }
        if self.options.verbose && !report.tools.is_empty() {
            self.gap();
            report.tools.iter().for_each(|it| self.line(&printable(&format!("tool {}: {}", it.name, it.in_words()))));
        }
        self.gap();
        self.properties(report, section);
        self.gap();
    }

    fn properties(&mut self, report: &Report, section: &Section) {
        if !section.properties.is_empty() {
            self.line(&format!("{}:", report.properties_heading()));
        }
        for outcome in &section.properties {
            let label = self.styled(style(outcome.verdict), &format!("{:<7}", outcome.possession().to_uppercase()));
            self.line(&format!("{label} {}", printable(&format!("{:<20} {}", outcome.id, outcome.observed))));
            if self.options.verbose {
                self.wire(outcome);
            }
        }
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
        let notes = group.notes();
        let notes = if notes.is_empty() { notes } else { format!("({notes})") };
        let notes = self.styled(Style::new().dimmed(), &notes);
        self.line(&format!("{label} {} {notes}", printable(&outcome.id)));
    }

    fn in_full(&mut self, group: &Group) {
        let outcome = group.first;
        self.gap();
        self.heading(group);
        let [before, after] = outcome.fields_at(group.places(if self.options.verbose { usize::MAX } else { PLACES }));
        before.iter().for_each(|field| self.field(field.name, &field.text));
        self.wire(outcome);
        for (index, line) in outcome.stderr.iter().enumerate() {
            self.field(if index == 0 { "stderr" } else { "" }, line);
        }
        for (index, step) in outcome.trace.iter().enumerate() {
            self.line(&printable(&format!("   {:>2}. {step}", index + 1)));
        }
        after.iter().for_each(|field| self.field(field.name, &field.text));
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
            self.line(&format!("{label} {} {STALE}", printable(&entry.name())));
        }
        if report.results.iter().any(|outcome| outcome.verdict == Verdict::Warn && report.is_failed_by(outcome)) {
            self.line("Warnings fail this run (--fail-on warn)");
        }
    }

    fn totals(&mut self, report: &Report) {
        // With a server, the arrows run as its author expects.
        let plays_the_server = report.command.ends_with("client") || report.command.ends_with("host");
        if plays_the_server && report.results.iter().any(|it| it.verdict.is_finding() && !it.wire.is_empty()) {
            self.line("→ is what mcpassay sent, and ← what your program sent or did");
        }
        report.caveats().iter().for_each(|caveat| self.line(&printable(caveat)));
        self.gate(report);
        let mut failures = report.results.iter().filter(|outcome| outcome.verdict == Verdict::Fail).peekable();
        if failures.peek().is_some() && failures.all(|outcome| !outcome.known.is_empty()) && report.baseline.is_none() {
            self.line("Every failure here is a known one of an SDK. To accept them: --baseline FILE --update-baseline");
        }
        let totals = Verdict::ALL.map(|verdict| {
            let count = report.count(verdict);
            self.styled(if count == 0 { Style::new() } else { style(verdict) }, &format!("{count} {verdict}"))
        });
        report.totals_note().iter().for_each(|note| self.line(note));
        match report.results.iter().filter(|outcome| outcome.baselined).count() {
            0 => self.line(&totals.join(", ")),
            accepted => self.line(&format!("{} ({accepted} accepted by the baseline)", totals.join(", "))),
        }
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
