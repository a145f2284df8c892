//! Each fault, narrowed by every condition that can hold where it takes effect, and how many of those are caught.

use std::fmt::Write;
use std::sync::Mutex;

use mcpassay_spec::{Feature, Transport};

use super::*;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../reports/published/narrowed-client-faults.md");
const COMMAND: &str = "cargo test -p mcpassay --test cli client_faults::narrowed::publish -- --ignored";

struct Narrowed {
    row: Row,
    condition: &'static str,
}

/// The conditions of each fault.
fn sites() -> BTreeMap<&'static str, BTreeSet<&'static str>> {
    let (mut names, mut sites) = (BTreeMap::<&str, BTreeSet<&str>>::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for line in include_str!("sites.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (left, right) = line.split_once(" = ").or(line.split_once(':')).unwrap();
        let mut conditions = BTreeSet::new();
        for word in right.split_whitespace() {
            match word.strip_prefix('-') {
                Some(word) => assert!(conditions.remove(word), "{line}"),
                None if word.contains('=') => drop(conditions.insert(word)),
                None => conditions.extend(&names[word]),
            }
        }
        for name in left.split_whitespace() {
            let table = if line.contains(" = ") { &mut names } else { &mut sites };
            table.entry(name).or_default().extend(&conditions);
        }
    }
    sites
}

/// Whether the protocol lets `condition` hold there.
fn can_hold(condition: &str, transport: Transport, revision: Revision) -> bool {
    let (on_http, handshake) = (transport == Transport::Http, revision.has(Feature::Handshake));
    match condition.split_once('=').unwrap() {
        ("method", "server/discover") => !handshake,
        ("method", "tools/list" | "tools/call" | "resources/read") => true,
        ("method" | "id" | "outcome", _) => handshake,
        ("verb", "POST") | ("stream", "post") => on_http,
        ("verb" | "stream", _) | ("stage", "renewed") => on_http && handshake,
        _ => true,
    }
}

/// A fault keeps the transport and revision of its row if it can, and else takes the nearest where its rule binds.
fn narrowed() -> Vec<Narrowed> {
    let (sites, mut all) = (sites(), BTreeMap::new());
    for row in rows() {
        let rule = catalogue::find(row.requirement).unwrap();
        // Only there does the task that reads an answer know its request.
        let reads_in_task = row.requirement.starts_with("client.accepts.") && row.transport != "http";
        let transports = if reads_in_task && rule.transports.contains(&Transport::Http) {
            ["http"; 2]
        } else {
            [row.transport, "http"]
        };
        for &condition in &sites[row.fault] {
            let mut places =
                [row.revision, "2025-11-25", "2026-07-28"].into_iter().flat_map(|it| transports.map(|on| (on, it)));
            let place = places.find(|(name, revision)| {
                let transport = Transport::ALL.into_iter().find(|it| it.name() == *name).unwrap();
                let revision: Revision = revision.parse().unwrap();
                let binds = rule.exists_in(revision) && rule.transports.contains(&transport);
                let is_defined = transport != Transport::Http || revision.has(Feature::StreamableHttp);
                binds && is_defined && transport.carries(revision) && can_hold(condition, transport, revision)
            });
            if let Some((transport, revision)) = place {
                all.entry((row.fault, condition))
                    .or_insert(Narrowed { row: Row { transport, revision, ..row }, condition });
            }
        }
    }
    all.into_values().collect()
}

impl Narrowed {
    fn name(&self) -> String {
        format!("{}@{}", self.row.fault, self.condition)
    }

    /// The rules that fail or warn in an ordinary run. To save time, the parts that bear on the fault are tried first.
    fn alarms(&self) -> BTreeSet<String> {
        let family = format!("{}*", self.row.scenario.split('.').next().unwrap());
        let parts: Vec<&str> = match self.row.scenario {
            "clean" if self.condition.ends_with("cancelled") => vec!["no-answer"],
            "clean" if self.condition.starts_with("method=tools") => vec!["clean", "features"],
            "clean" => vec!["echoes", "features"],
            "ping" | "features" if self.condition == "stage=opening" => vec!["ping.opening"],
            "ping" => vec!["ids*"],
            "web-page" => vec![&family, "status.202"],
            "late" | "refused" | "unknown-version" | "plain-server" => vec![self.row.scenario, "features"],
            own if self.row.requirement.starts_with("client.accepts.") => vec![own],
            _ => vec![&family],
        };
        let found = |part| {
            let run = self.row.certify(part, &self.name());
            if run.json.is_empty() { BTreeSet::new() } else { BTreeSet::from_iter(run.alarms()) }
        };
        // Another rule counts only if it comes twice, since a loaded machine can make any client late.
        let steady = |part| match found(part) {
            alarms if alarms.is_empty() || alarms.contains(self.row.requirement) => alarms,
            alarms => &alarms & &found(part),
        };
        parts.into_iter().chain([""]).map(steady).find(|alarms| !alarms.is_empty()).unwrap_or_default()
    }
}

#[test]
fn every_fault_has_its_sites() {
    assert!(sites().into_keys().eq(rows().iter().map(|row| row.fault).collect::<BTreeSet<_>>()));
    assert!(narrowed().len() >= 200);
}

#[test]
fn a_fault_is_caught_under_each_kind_of_condition() {
    let sample = [
        "stringifies-ids@method=roots/list",
        "omits-version-header@verb=DELETE",
        "crashes-on-bad-utf8@page=2",
        "crashes-on-stray@outcome=error",
        "crashes-on-bad-json@stream=get",
        "omits-version-header@stage=renewed",
        "omits-jsonrpc@id=string",
        "reads-only-json@method=tools/list",
    ];
    let mut all = narrowed();
    all.retain(|it| sample.contains(&it.name().as_str()));
    assert_eq!(all.len(), sample.len());
    check_each(&all, 4, |it| (!it.alarms().contains(it.row.requirement)).then(|| it.name()));
}

#[test]
fn a_fault_whose_condition_never_holds_is_not_seen() {
    let row = rows().into_iter().find(|row| row.fault == "omits-jsonrpc").unwrap();
    let report = row.certify("clean", "omits-jsonrpc@method=prompts/get").report();
    assert!(having(&report, &[Verdict::Pass]).contains(row.requirement));
}

/// `NARROWED` may hold parts of names, to try only those and publish nothing.
#[test]
#[ignore = "it takes some minutes, and writes a page"]
fn publish() {
    let (mut all, only) = (narrowed(), std::env::var("NARROWED").ok());
    all.retain(|it| only.as_ref().is_none_or(|only| only.split_whitespace().any(|part| it.name().contains(part))));
    let alarms = Mutex::new(BTreeMap::new());
    check_each(&all, 8, |it| {
        let found = it.alarms();
        if !found.contains(it.row.requirement) {
            println!("{} {} {}: {found:?}", it.name(), it.row.transport, it.row.revision);
        }
        alarms.lock().unwrap().insert(it.name(), found);
        None::<String>
    });
    let alarms = alarms.into_inner().unwrap();
    let missed: Vec<&Narrowed> = all.iter().filter(|it| alarms[&it.name()].is_empty()).collect();
    println!("{} of {} are missed", missed.len(), all.len());
    if only.is_none() {
        let by_own_rule = all.iter().filter(|it| alarms[&it.name()].contains(it.row.requirement)).count();
        std::fs::write(PAGE, page(&all, &missed, by_own_rule)).unwrap();
        assert!(missed.len() * 20 <= all.len(), "fewer than 95% are caught");
    }
}

fn page(all: &[Narrowed], missed: &[&Narrowed], by_own_rule: usize) -> String {
    let (total, caught) = (all.len(), all.len() - missed.len());
    let share = 100.0 * caught as f64 / total as f64;
    let mut page = format!(
        "# Narrowed faults of the reference client\n\nWritten by `{COMMAND}`.\n\n\
         {caught} of {total} are caught ({share:.1}%): some rule fails or warns, and none does on the client without \
         the fault. For {by_own_rule}, the rule which the whole fault breaks is among them. Each gets the scenarios of an \
         ordinary run, in one revision and on one transport, with a shorter timeout.\n\n\
         A narrowed fault is a fault that takes effect only under one condition, such as \
         `stringifies-ids@method=roots/list`. `conformance/cli/tests/client_faults/sites.txt` gives each fault the \
         conditions that can hold at the place in the client where it takes effect. That list is model-labelled, from \
         the client's code and not from what is caught. A pair is dropped only if no revision and transport has both \
         the condition and the rule. The scenarios were written with these kinds of condition in view, so the figure \
         does not estimate the share of unknown bugs that they would find.\n\n\
         | Condition | Faults | Caught |\n|---|---|---|\n"
    );
    let key = |it: &Narrowed| it.condition.split('=').next().unwrap();
    for kind in all.iter().map(key).collect::<BTreeSet<_>>() {
        let (count, lost) =
            (all.iter().filter(|it| key(it) == kind).count(), missed.iter().filter(|it| key(it) == kind).count());
        writeln!(page, "| `{kind}` | {count} | {} |", count - lost).unwrap();
    }
    page += "\n## Not caught\n\n| Fault | Rule | Transport | Revision |\n|---|---|---|---|\n";
    for it in missed {
        let Row { requirement, transport, revision, .. } = it.row;
        writeln!(page, "| `{}` | `{requirement}` | {transport} | {revision} |", it.name()).unwrap();
    }
    page
}
