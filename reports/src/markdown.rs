//! Markdown that fits in a comment on a pull request.
//!
//! Whatever a peer wrote is set as code, where it can be no link, image, markup or mention.

use crate::groups::{Group, Section, sections};
use crate::inline::{MAX_FIELD, code, prose};
use crate::matrix::{Cell, Matrix};
use crate::text::{printable, shortened};
use crate::{Outcome, Report, Standing, Verdict, baseline, mermaid};

/// GitHub refuses a comment of more than 65,536 characters.
const MAX_BYTES: usize = 60_000;

/// What gets room first, when not everything fits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Verdict,
    Finding,
    Overview,
    Evidence,
}

struct Block {
    rank: Rank,
    /// It makes no sense without the block before it, whose rank is no lower.
    continues: bool,
    text: String,
}

impl Rank {
    fn block(self, text: String) -> Block {
        Block { rank: self, continues: false, text }
    }

    /// Lines that can be cut off anywhere, but not left out in the middle.
    fn run(self, lines: Vec<String>) -> impl Iterator<Item = Block> {
        lines.into_iter().enumerate().map(move |(index, text)| Block { rank: self, continues: index > 0, text })
    }
}

/// Renders `reports`: the verdict, then what to mend.
pub fn render(reports: &[Report]) -> String {
    let by_report: Vec<_> = reports.iter().map(sections).collect();
    let mut blocks = Vec::new();
    for (report, sections) in reports.iter().zip(&by_report) {
        blocks.extend(summary(report, sections));
    }
    let all: Vec<&Section> = by_report.iter().flatten().collect();
    blocks.extend(Matrix::of(&all).iter().flat_map(|table| Rank::Overview.run(matrix(table))));
    let mut groups: Vec<_> = all.iter().flat_map(|section| &section.groups).collect();
    groups.retain(|group| group.first.verdict.is_finding());
    groups.sort_by_key(|group| group.urgency());
    for group in groups {
        blocks.push(Rank::Finding.block(finding(group, all.len() > 1)));
        blocks.extend(evidence(group.first).map(|text| Block { rank: Rank::Evidence, continues: true, text }));
    }
    blocks.extend(reports.iter().flat_map(|report| Rank::Evidence.run(tools(report))));
    for (report, sections) in reports.iter().zip(&by_report) {
        for section in sections.iter().filter(|section| !section.properties.is_empty()) {
            blocks.extend(Rank::Overview.run(properties(report, section, all.len() > 1)));
        }
    }
    fitted(&blocks).trim_start().to_owned()
}

/// As many of `blocks` as fit, chosen by rank and written in order.
fn fitted(blocks: &[Block]) -> String {
    let mut by_rank: Vec<_> = blocks.iter().enumerate().collect();
    by_rank.sort_by_key(|(_, block)| block.rank);
    let (mut kept, mut room) = (vec![false; blocks.len()], MAX_BYTES);
    for (index, block) in by_rank {
        if block.text.len() <= room && (!block.continues || kept[index - 1]) {
            (kept[index], room) = (true, room - block.text.len());
        }
    }
    let page: String = blocks.iter().zip(&kept).filter(|(_, kept)| **kept).map(|(block, _)| &*block.text).collect();
    match kept.iter().filter(|kept| !**kept).count() {
        0 => page,
        left => format!("{page}\n**{left} more entries do not fit here.** The HTML report has them all.\n"),
    }
}

fn summary(report: &Report, sections: &[Section]) -> Vec<Block> {
    let sign = match report.standing() {
        Standing::Failed => "❌",
        Standing::Passed => "✅",
        _ => "⚠️",
    };
    let counts = Verdict::ALL.map(|verdict| format!("{} {verdict}", report.count(verdict))).join(", ");
    let command = code(&format!("mcpassay {}", report.command));
    let mut verdict = format!("\n## {sign} {}\n\n{command}: {counts}.\n", report.headline());
    verdict.extend(report.totals_note().map(|note| note + ".\n"));
    for caveat in report.caveats() {
        let (kind, detail) = caveat.split_once(": ").unwrap_or((&caveat, ""));
        verdict += &format!("\n> **{kind}:** {}\n", code(detail));
    }
    let mut blocks = vec![Rank::Verdict.block(verdict)];
    let stale =
        report.stale().iter().map(|entry| format!("\n> **Stale:** {} {}\n", code(&entry.name()), baseline::STALE));
    blocks.extend(stale.map(|text| Rank::Finding.block(text)));
    for section in sections.iter().filter(|section| section.is_described(sections)) {
        let mut lines = vec![format!("\n{}\n\n", code(section.name))];
        lines.extend(section.facts.iter().map(|(name, fact)| format!("- {}: {}\n", prose(name), code(fact))));
        blocks.extend(Rank::Overview.run(lines));
    }
    blocks
}

fn tools(report: &Report) -> Vec<String> {
    let called = report.tools.iter().filter(|tool| tool.calls > 0);
    let lines: Vec<_> = called.map(|tool| format!("- {}: {}\n", code(&tool.name), code(&tool.in_words()))).collect();
    (!lines.is_empty()).then(|| "\n### Tools that were called\n\n".to_owned()).into_iter().chain(lines).collect()
}

fn properties(report: &Report, section: &Section, names_subject: bool) -> Vec<String> {
    let subject = if names_subject { format!(" ({})", code(section.name)) } else { String::new() };
    let lines =
        section.properties.iter().map(|it| format!("- {} {}: {}\n", it.possession(), code(&it.id), code(&it.observed)));
    [format!("\n### {}{subject}\n\n", report.properties_heading())].into_iter().chain(lines).collect()
}

/// The rows on which some subject does not simply pass.
fn matrix(matrix: &Matrix) -> Vec<String> {
    // Even inside code, a bar ends a cell.
    let heading = |text: &str| code(&text.replace('|', r"\u{7c}"));
    let columns: String = matrix.columns.iter().map(|name| format!(" {} |", heading(name))).collect();
    let mut lines = vec![format!("\n| Rule |{columns}\n|---|{}\n", "---|".repeat(matrix.columns.len()))];
    let word = |cell: &Cell| match cell.gravest() {
        Some(Verdict::Fail) => " **fail** |".to_owned(),
        Some(Verdict::NotApplicable) | None => " – |".to_owned(),
        Some(verdict) => format!(" {verdict} |"),
    };
    let is_short = matrix.rows.len() <= 20;
    let rows = matrix.rows.iter().filter(|row| is_short || row.gravest().is_finding());
    lines.extend(
        rows.map(|row| format!("| {} |{}\n", heading(&row.rule.id), row.cells.iter().map(word).collect::<String>())),
    );
    lines.extend((!is_short).then(|| "\nOnly the rules with a failure or a warning are listed.\n".into()));
    lines
}

fn finding(group: &Group, names_subject: bool) -> String {
    let outcome = group.first;
    let subject = if names_subject { format!(" in {}", code(&outcome.subject)) } else { String::new() };
    let mut text = format!("\n### {} {}{subject}\n\n", outcome.verdict.name().to_uppercase(), code(&outcome.id));
    let link = outcome.web_link().map(|link| format!(" [Specification]({link})")).unwrap_or_default();
    let fields = [
        ("Rule", prose(&outcome.rule) + &link),
        ("Scope", prose(&group.notes())),
        ("Where", code(&group.places(crate::evidence::PLACES))),
        ("Expected", code(&outcome.expected)),
        ("Observed", code(&outcome.observed)),
        ("Advice", prose(&outcome.advice)),
        ("Known", prose(&outcome.known)),
        ("Again", code(&outcome.reproduce)),
    ];
    for (name, field) in fields.iter().filter(|(_, field)| !field.is_empty()) {
        text += &format!("- **{name}:** {field}\n");
    }
    text
}

fn evidence(outcome: &Outcome) -> Option<String> {
    // No line starts with a peer's text, so none can close the fence.
    let (title, language, lines) = if outcome.trace.is_empty() {
        let lines = outcome.steps().into_iter().map(|line| printable(&shortened(&line, MAX_FIELD)) + "\n");
        ("Wire log (→ from mcpassay, ← to it)", "text", lines.collect())
    } else {
        ("Counterexample", "mermaid", mermaid::diagram(&outcome.trace))
    };
    (!lines.is_empty())
        .then(|| format!("\n<details><summary>{title}</summary>\n\n```{language}\n{lines}```\n\n</details>\n"))
}
