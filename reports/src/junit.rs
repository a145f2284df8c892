//! JUnit XML: a suite for each subject, and a case for each result.
//!
//! The document has a failure or an error exactly when the exit code is not 0.

use serde::Serialize;
use serde_json::json;

use crate::groups::{Section, sections};
use crate::{Outcome, Report, Standing, Verdict, template};

#[derive(Serialize)]
struct Suite<'a> {
    name: &'a str,
    properties: Vec<(String, String)>,
    cases: Vec<Case>,
}

#[derive(Serialize)]
struct Case {
    name: String,
    class: String,
    /// `failure`, `error`, `skipped`, or empty for a pass.
    element: &'static str,
    kind: &'static str,
    message: String,
    lines: Vec<String>,
}

/// Renders `reports` as one document.
pub fn render(reports: &[Report]) -> String {
    let mut suites = Vec::new();
    for report in reports {
        suites.extend(sections(report).iter().map(|section| suite(report, section)));
        suites.extend(about_the_run(report));
    }
    template::fill(include_str!("../templates/junit.xml"), json!({"suites": suites}))
}

fn suite<'a>(report: &Report, section: &Section<'a>) -> Suite<'a> {
    let mut properties = vec![("command".to_owned(), report.command.clone())];
    properties.extend(section.facts.iter().map(|(&name, &fact)| (name.into(), fact.into())));
    properties.extend(report.caveats().into_iter().map(|caveat| ("caveat".into(), caveat)));
    properties
        .extend(section.properties.iter().map(|it| (it.id.clone(), format!("{}: {}", it.possession(), it.observed))));
    let cases = section.groups.iter().flat_map(|group| &group.members).map(|outcome| case(report, outcome));
    Suite { name: section.name, properties, cases: cases.collect() }
}

fn case(report: &Report, outcome: &Outcome) -> Case {
    let reason = [&outcome.observed, &outcome.advice, &outcome.rule].into_iter().find(|text| !text.is_empty());
    let reason = reason.cloned().unwrap_or_default();
    let (element, message) = match outcome.verdict {
        _ if report.is_failed_by(outcome) => ("failure", reason),
        _ if outcome.baselined => ("skipped", format!("accepted by the baseline: {reason}")),
        Verdict::Inconclusive | Verdict::NotApplicable => ("skipped", format!("{}: {reason}", outcome.verdict)),
        _ => ("", String::new()),
    };
    let name = match outcome.revision.as_str() {
        "" => outcome.id.clone(),
        revision => format!("{} [{revision}]", outcome.id),
    };
    let lines = if outcome.verdict.is_finding() { outcome.evidence() } else { Vec::new() };
    Case { name, class: outcome.subject.clone(), element, kind: outcome.verdict.name(), message, lines }
}

/// What fails a run or makes it less than a full one, and is no result of it.
fn about_the_run(report: &Report) -> Option<Suite<'static>> {
    let case = |name: String, element, kind, message| Case {
        name,
        class: "mcpassay".into(),
        element,
        kind,
        message,
        lines: Vec::new(),
    };
    let stale = |entry: &crate::Accepted| case(entry.name(), "failure", "stale", crate::baseline::STALE.into());
    let mut cases: Vec<_> = report.stale().iter().map(stale).collect();
    if report.cut_short.is_some() || report.standing() == Standing::Incomplete {
        let why = report.cut_short.clone().unwrap_or_else(|| report.caveats().join(". "));
        let why = if why.is_empty() { report.shortfall().unwrap_or_default() } else { why };
        cases.push(case("the run is complete".into(), "error", "incomplete", why));
    } else if !report.omissions().is_empty() {
        // The pages of a CI show cases, and hide a suite's properties.
        cases.push(case("the run is complete".into(), "skipped", "partial", report.caveats().join(". ")));
    }
    (!cases.is_empty()).then_some(Suite { name: "mcpassay", properties: Vec::new(), cases })
}
