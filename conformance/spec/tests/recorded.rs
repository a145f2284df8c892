//! What the fault tests of the `mcpassay` crate assert, on recordings of their runs: seconds in place of minutes.
//!
//! The first run chooses the smallest recording for each assertion, so it must be on monitors that pass those tests.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use mcpassay_spec::catalogue::{self, Level};
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::hosting::HostRun;
use mcpassay_spec::monitors::{self, Finding, host};
use mcpassay_spec::shapes::Shapes;
use mcpassay_spec::transcript::{Event, EventKind};
use mcpassay_spec::{Feature, PeerInfo, Revision};
use serde::{Deserialize, Serialize};

/// Races and floods take longer to judge than all the rest.
const MAX_QUIET_BYTES: usize = 40_000;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Input {
    Peer(Box<PeerInfo>, Vec<Event>),
    Host(Vec<String>, Vec<HostRun>),
}

#[derive(Deserialize)]
struct Recording {
    subject: String,
    input: Input,
}

#[derive(Serialize, Deserialize)]
struct Case {
    input: Input,
    verdicts: BTreeMap<String, String>,
    /// Whether no rule may fail or warn.
    is_clean: bool,
}

fn verdicts(input: &Input) -> BTreeMap<String, String> {
    let name = |finding, is_must| match finding {
        Some(Finding::Broke) if is_must => "fail",
        Some(Finding::Broke | Finding::Doubt) => "warn",
        Some(Finding::Held) => "pass",
        Some(Finding::Moot) => "not-applicable",
        None | Some(Finding::Unserved) => "inconclusive",
    };
    match input {
        Input::Peer(peer, events) => {
            let mut conversation = Conversation::new(peer.role.other(), peer.transport);
            events.iter().for_each(|event| conversation.push(event.clone()));
            let found = monitors::judge(peer, &conversation, &Shapes::Table).evidence.into_values();
            let is_must = |it: &monitors::Evidence| it.requirement.level(peer.revision) == Level::Must;
            found.map(|it| (it.requirement.id.into(), name(Some(it.finding), is_must(&it)).into())).collect()
        }
        Input::Host(ids, runs) => {
            let rows = ids.iter().map(|id| catalogue::find(id).unwrap());
            let is_must = |row: &catalogue::Requirement| row.level(Revision::NEWEST) == Level::Must;
            rows.map(|row| (row.id.into(), name(host::judge(row, runs).finding, is_must(row)).into())).collect()
        }
    }
}

fn is_alarm(verdict: &str) -> bool {
    ["fail", "warn"].contains(&verdict)
}

/// The words of each line of the tables on servers and clients.
fn tables() -> Vec<Vec<String>> {
    let path = |role| format!("{}/../cli/tests/{role}_faults/table.txt", env!("CARGO_MANIFEST_DIR"));
    let text = ["server", "client"].map(|role| fs::read_to_string(path(role)).unwrap()).concat();
    let rows = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    rows.map(|line| line.split_whitespace().map(Into::into).collect()).collect()
}

fn choose(folder: &Path) -> Vec<Case> {
    let mut texts: Vec<_> =
        folder.read_dir().unwrap().map(|it| fs::read_to_string(it.unwrap().path()).unwrap()).collect();
    texts.sort_by_key(String::len);
    let (rows, mut shown, mut scenarios, mut cases) = (tables(), BTreeSet::new(), BTreeSet::new(), Vec::new());
    for text in texts {
        let Recording { subject, input } = serde_json::from_str(&text).unwrap();
        let fault = subject.split_once("--fault ").map(|(_, fault)| fault);
        let (mut verdicts, mut is_wanted) = (verdicts(&input), false);
        if let Input::Peer(peer, events) = &input {
            verdicts.retain(|id, verdict| {
                let words = [id, peer.revision.name(), peer.transport.name()].into_iter().chain(fault);
                let row = rows.iter().position(|row| words.clone().all(|word| row.iter().any(|it| it == word)));
                let is_asserted = if fault.is_some() { is_alarm(verdict) } else { verdict == "pass" };
                row.is_some_and(|row| is_asserted && shown.insert((row, fault.is_some(), verdict.clone())))
            });
            let is_newest = [Revision::NEWEST, Revision::newest_with(Feature::Handshake)].contains(&peer.revision);
            for event in events.iter().filter(|_| fault.is_none() && is_newest && text.len() < MAX_QUIET_BYTES) {
                if let EventKind::Begin { scenario } = &event.kind {
                    is_wanted |= scenarios.insert((peer.role, peer.revision, scenario.clone()));
                }
            }
        }
        if is_wanted || !verdicts.is_empty() {
            cases.push(Case { input, verdicts, is_clean: fault.is_none() });
        }
    }
    let untripped = rows.iter().enumerate().filter(|(row, _)| !shown.iter().any(|it| it.0 == *row && it.1));
    println!("No recording trips {:?}", Vec::from_iter(untripped.map(|(_, row)| &row[..2])));
    cases
}

#[test]
fn the_recorded_runs_get_their_verdicts() {
    let folder = PathBuf::from(std::env::var_os("MCPASSAY_RECORDINGS").expect("run conformance/spec/mutate"));
    let chosen = folder.with_extension("json");
    if !chosen.exists() {
        fs::write(&chosen, serde_json::to_string(&choose(&folder)).unwrap()).unwrap();
    }
    let cases: Vec<Case> = serde_json::from_str(&fs::read_to_string(chosen).unwrap()).unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let found = verdicts(&case.input);
        case.verdicts.iter().for_each(|(id, verdict)| assert_eq!(found.get(id), Some(verdict), "{id}"));
        assert_eq!(found.iter().find(|(_, verdict)| case.is_clean && is_alarm(verdict)), None);
    }
}
