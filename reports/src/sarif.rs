//! SARIF 2.1.0: a run for each report, and a result for each rule that failed or warned.
//!
//! GitHub's code scanning ignores `suppressions`, so what a baseline accepts is left out.

use std::collections::HashMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::groups::{Group, sections};
use crate::text::printable;
use crate::{Outcome, Report, Standing, Verdict, baseline, stored};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const STALE_RULE: &str = "baseline.stale";

/// Renders `reports`. Code scanning wants a file for each result, so `locate` is asked for one, given a subject's name.
pub fn render(reports: &[Report], locate: &dyn Fn(&str) -> Option<String>) -> String {
    let mut runs: Vec<_> = reports.iter().map(|report| run(report, locate)).collect();
    // GitHub takes several runs of one tool only if their categories differ.
    for (number, run) in (1..).zip(&mut runs).filter(|_| reports.len() > 1) {
        run["automationDetails"] = json!({"id": format!("mcpassay-{number}/")});
    }
    stored::write(&json!({"$schema": SCHEMA, "version": "2.1.0", "runs": runs}))
}

fn run(report: &Report, locate: &dyn Fn(&str) -> Option<String>) -> Value {
    let (mut rules, mut places, mut results) = (Vec::new(), HashMap::new(), Vec::new());
    let mut seen = HashMap::new();
    let mut add = |group: &Group| {
        let outcome = group.first;
        let index = *places.entry(printable(&outcome.id)).or_insert_with(|| {
            rules.push(rule(outcome));
            rules.len() - 1
        });
        let file = Some(outcome.file.clone()).filter(|file| !file.is_empty()).or_else(|| locate(&outcome.subject));
        let mut result = result(report, group, index, file.as_deref().unwrap_or("."));
        result["partialFingerprints"] = fingerprints(outcome, &mut seen);
        results.push(result);
    };
    let sections = sections(report);
    let groups = sections.iter().flat_map(|section| &section.groups);
    groups.filter(|group| group.first.verdict.is_finding() && !group.first.baselined).for_each(&mut add);
    for entry in report.stale() {
        let mut stale = Outcome::new(STALE_RULE, entry.name(), Verdict::Fail);
        (stale.rule, stale.observed) = ("Every entry of a baseline still fails.".into(), baseline::STALE.into());
        add(&Group { first: &stale, members: Vec::new() });
    }
    let caveats = report.caveats().into_iter().map(|caveat| json!({"level": "warning", "message": message(&[caveat])}));
    let properties = report.properties.iter().map(|property| {
        let line = format!("{} ({}): {}. {}", property.id, property.subject, property.possession(), property.observed);
        json!({"level": "note", "message": message(&[line])})
    });
    let counts: serde_json::Map<_, _> =
        Verdict::ALL.iter().map(|&verdict| (verdict.name().into(), report.count(verdict).into())).collect();
    json!({
        "tool": {"driver": {"name": "mcpassay", "version": printable(&report.mcpassay), "rules": rules}},
        "invocations": [{
            "executionSuccessful": report.cut_short.is_none() && report.standing() != Standing::Incomplete,
            "exitCode": report.exit_code(),
            "toolExecutionNotifications": caveats.chain(properties).collect::<Vec<_>>(),
        }],
        "results": results,
        "properties": {"command": printable(&report.command), "standing": report.standing(), "verdicts": counts},
    })
}

fn rule(outcome: &Outcome) -> Value {
    let wording = if outcome.rule.is_empty() { &outcome.id } else { &outcome.rule };
    let wording = message(std::slice::from_ref(wording));
    let mut rule = json!({"id": printable(&outcome.id), "shortDescription": wording, "fullDescription": wording});
    rule["help"] = if outcome.advice.is_empty() { wording } else { message(std::slice::from_ref(&outcome.advice)) };
    if let Some(link) = outcome.web_link() {
        rule["helpUri"] = link.into();
    }
    rule
}

fn result(report: &Report, group: &Group, rule_index: usize, file: &str) -> Value {
    let (outcome, notes) = (group.first, group.notes());
    let summary = if outcome.observed.is_empty() { &outcome.id } else { &outcome.observed };
    let notes = if notes.is_empty() { notes } else { format!(" ({notes})") };
    let lines = [vec![format!("{}: {summary}{notes}", outcome.subject)], outcome.evidence()].concat();
    json!({
        "ruleId": printable(&outcome.id),
        "ruleIndex": rule_index,
        "level": if report.is_grave(outcome) { "error" } else { "warning" },
        "message": message(&lines),
        "locations": [{
            "physicalLocation": {"artifactLocation": {"uri": uri(file)}, "region": {"startLine": 1}},
            "logicalLocations": [{"name": printable(&outcome.subject)}],
        }],
    })
}

/// GitHub tells a rule's alerts in a file apart by `primaryLocationLineHash` alone, and would take it from line 1.
fn fingerprints(outcome: &Outcome, seen: &mut HashMap<String, usize>) -> Value {
    let name = printable(&format!("{} {} {}", outcome.id, outcome.verdict, outcome.subject));
    let hash: String = Sha256::digest(&name)[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    let count = seen.entry(hash.clone()).and_modify(|count| *count += 1).or_insert(1);
    json!({"primaryLocationLineHash": format!("{hash}:{count}"), "mcpassay/v1": name})
}

/// In SARIF's plain text, brackets make links and braces make placeholders.
fn message(lines: &[String]) -> Value {
    let escapes = [('\\', r"\\"), ('[', r"\["), (']', r"\]"), ('{', "{{"), ('}', "}}")];
    let plain = |line: &String| escapes.iter().fold(printable(line), |text, (from, to)| text.replace(*from, to));
    json!({"text": lines.iter().map(plain).collect::<Vec<_>>().join("\n")})
}

fn uri(path: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(path.trim_start_matches("./"), RESERVED))
}
