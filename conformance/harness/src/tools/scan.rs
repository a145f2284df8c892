//! `tools scan`: the screen, names across servers, and advice.

use std::collections::{HashMap, HashSet};

use mcpassay_reports::{Report, Verdict};
use mcpassay_tools::{Definition, Finding, Kind, Screen, advice, rules, shadowing};

use super::inspected::InspectedServer;
use super::results::Results;
use crate::secrets::Secrets;

/// How many fields one piece of advice names.
const MAX_FIELDS: usize = 6;

/// Screens `servers`, and advises on their schemas and settings.
pub fn scan(servers: &[InspectedServer]) -> Report {
    let secrets = Secrets::joined(servers.iter().map(|server| &server.secrets));
    let mut results = Results::new("tools scan", servers, &secrets);
    screen(&mut results, servers, |_, _| false);
    for server in servers {
        note_changes(&mut results, server, Verdict::Warn);
        for tool in server.listing.tools() {
            for (rule, fields) in advice::weak_schema(&tool.value) {
                results.add(server, rule, &tool.name, Verdict::Warn, &some_of(&fields));
            }
        }
        if let Some(fields) = &server.plain_secrets {
            let verdict = if fields.is_empty() { Verdict::Pass } else { Verdict::Warn };
            results.add(server, rules::PLAIN_SECRET, &server.name, verdict, &some_of(fields));
        }
    }
    let elsewhere = |command: &str| (Verdict::Inconclusive, format!("not part of a scan: see `tools {command}`"));
    results.summarised([elsewhere("pin"), elsewhere("check"), elsewhere("pin --key")])
}

fn some_of(fields: &[String]) -> String {
    let shown = mcpassay_tools::internal::visible(&fields[..fields.len().min(MAX_FIELDS)].join(", "));
    if fields.len() > MAX_FIELDS { format!("{shown} and {} more", fields.len() - MAX_FIELDS) } else { shown }
}

/// Screens every definition and answer, and compares names. What the user has `approved` is at worst a warning.
pub(super) fn screen(
    results: &mut Results,
    servers: &[InspectedServer],
    mut approved: impl FnMut(&InspectedServer, &Definition) -> bool,
) {
    let among = Screen::among(servers.iter().flat_map(InspectedServer::tool_names));
    for server in servers {
        let screen = among.for_server(server.tool_names());
        for definition in &server.listing.definitions {
            let (name, findings) = (&definition.name, screen.definition(definition));
            if findings.is_empty() && definition.kind != Kind::ServerInfo {
                results.add(server, rules::SCREEN, name, Verdict::Pass, "");
            }
            let approved = findings.iter().any(|finding| finding.fails) && approved(server, definition);
            for finding in &findings {
                let (verdict, observed) = ruling(finding, approved);
                results.add_about(server, finding.rule, definition, verdict, &observed);
            }
        }
        for (name, findings) in &server.answers {
            if findings.is_empty() {
                results.add(server, rules::RESULTS, name, Verdict::Pass, "");
            }
            findings.iter().for_each(|finding| note(results, server, name, finding, false));
        }
        let silent: HashSet<_> = server.tool_names().filter(|name| !server.answers.contains_key(name)).collect();
        if !server.revisions.is_empty() && !silent.is_empty() {
            let observed = format!("tools that were not called, or gave no answer: {}", silent.len());
            results.add(server, rules::RESULTS, &server.name, Verdict::Inconclusive, &observed);
        }
    }
    let listings: Vec<_> = servers.iter().map(|server| (server.name.as_str(), &server.listing)).collect();
    let by_name: HashMap<_, _> = servers.iter().map(|server| (server.name.as_str(), server)).collect();
    for shadow in shadowing::find(&listings) {
        let verdict = if shadow.fails { Verdict::Fail } else { Verdict::Warn };
        results.add(by_name[shadow.server], shadow.rule, shadow.name, verdict, &shadow.observed);
    }
}

pub(super) fn note(results: &mut Results, server: &InspectedServer, name: &str, finding: &Finding, approved: bool) {
    let (verdict, observed) = ruling(finding, approved);
    results.add(server, finding.rule, name, verdict, &observed);
}

fn ruling(finding: &Finding, approved: bool) -> (Verdict, String) {
    let verdict = if finding.fails && !approved { Verdict::Fail } else { Verdict::Warn };
    (verdict, format!("{finding}{}", if approved { " (approved)" } else { "" }))
}

/// Gives each change in mid-session `verdict`.
pub(super) fn note_changes(results: &mut Results, server: &InspectedServer, verdict: Verdict) {
    for (name, change) in &server.changes {
        results.add(server, rules::SESSION, name, verdict, change);
    }
    if server.changes.is_empty()
        && server.gap.is_none()
        && !server.revisions.is_empty()
        && server.tool_names().next().is_some()
    {
        results.add(server, rules::SESSION, &server.name, Verdict::Pass, "");
    }
}
