//! Requirements as text for the terminal.

use mcpassay_spec::Revision;
use mcpassay_spec::catalogue::{Level, Requirement, Status};

pub(super) fn describe(row: &Requirement) -> String {
    let transports: Vec<_> = row.transports.iter().map(|transport| transport.name()).collect();
    let mut fields = vec![("Binds", vec![format!("a {}, on {}", row.party(), transports.join(", "))])];
    fields.extend(row.needs.map(|claim| ("Given", vec![claim.to_owned()])));
    let level = |(span, label): (String, &str)| format!("{label} ({span})");
    fields.push(("Level", levels(row).into_iter().map(level).collect()));
    match row.status {
        Status::Checked => {
            let can_fail = row.revisions().map(|revision| row.level(revision) == Level::Must).collect::<Vec<_>>();
            let verdict = match (can_fail.contains(&true), can_fail.contains(&false)) {
                (true, false) => "fail",
                (true, true) => "fail where it is a plain MUST, and warn elsewhere",
                (false, _) => "warn",
            };
            fields.push(("Broken", vec![verdict.to_owned()]));
            fields.push(("Mend", vec![row.mend.to_owned()]));
        }
        Status::Excused(reason) => fields.push(("Excused", vec![reason.to_owned()])),
    }
    let mut links: Vec<_> = row.revisions().map(|revision| row.link(revision)).collect();
    links.dedup();
    fields.push(("Source", links));

    let mut text = format!("{}\n  {}\n\n", row.id, row.text);
    for (label, lines) in fields {
        text += &format!("  {label:<9}{}\n", lines.join(&format!("\n  {:<9}", "")));
    }
    text
}

/// Each run of revisions in which `row` has one level.
fn levels(row: &Requirement) -> Vec<(String, &'static str)> {
    let revisions: Vec<_> = row.revisions().collect();
    revisions.chunk_by(|&a, &b| row.level(a) == row.level(b)).map(|run| (span(run), row.label(run[0]))).collect()
}

fn span(revisions: &[Revision]) -> String {
    match revisions {
        [first, .., last] => format!("{first} to {last}"),
        _ => revisions.iter().map(|revision| revision.name()).collect(),
    }
}
