//! The files that a finding leaves: a scenario to play again, and a transcript to judge again.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use mcpassay_reports::{Report, Verdict};
use mcpassay_spec::PeerInfo;
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::provocation::Routine;
use mcpassay_spec::transcript::{Bytes, Event, EventKind};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Confirmation, Corpus, Found, Interrupt, Judged, Progress, SearchResult, Subject};
use crate::run::INTERRUPTED;
use crate::run::judge::Judge;
use crate::secrets::Secrets;
use crate::{Error, Program, Target};

const FORMAT: u32 = 1;
const TRANSCRIPT: &str = "transcript";
/// How often a scenario is played to show its rule, if it did so every time when it was saved, and if not.
const STEADY_RUNS: u32 = 2;
const FLAKY_RUNS: u32 = 30;
/// The monitors take a time that grows faster than a transcript does. No connection of ours has more events.
const MAX_EVENTS: usize = 50_000;
/// The most keys in the path of an edit. Each nests the message one deeper.
const MAX_PATH: usize = 64;
/// The members that hold a peer's own JSON, whose keys may be secrets too.
const PEER_MEMBERS: [&str; 5] = ["params", "call", "capabilities", "tools", "prompts"];
/// The members that hold one of a few words of ours. A secret may be the same word, and masking would damage the file.
const OWN_MEMBERS: [&str; 11] =
    ["start", "endpoint", "revision", "spoken", "transport", "role", "what", "from", "by", "kind", "consent"];

/// A scenario or a transcript that the fuzzer saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Saved {
    format: u32,
    fuzz: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub rule: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub revision: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replays: Option<ReplayCount>,
    case: Value,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct ReplayCount {
    shown: u32,
    runs: u32,
}

#[derive(Serialize, Deserialize)]
struct SavedTranscript {
    #[serde(rename = "profile")]
    peer: PeerInfo,
    events: Vec<Event>,
}

/// Opens a file that carries a format number.
pub fn read<T: DeserializeOwned>(what: &str, format: u32, text: &str) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    let damaged = |error| Error::new(format!("not a {what} of mcpassay fuzz, or a damaged one: {error}"));
    match serde_json::from_str::<Header>(text).map_err(damaged)?.format {
        known if known == format => serde_json::from_str(text).map_err(damaged),
        other => Err(Error::new(format!("the {what} has format {other}, and this mcpassay reads format {format}"))),
    }
}

impl Saved {
    /// Opens `text`, unless it is no file of the fuzzer's at all.
    pub fn from_json(text: &str) -> Option<Result<Self, Error>> {
        serde_json::from_str::<Value>(text).ok()?.get("fuzz")?;
        Some(read("file", FORMAT, text))
    }

    /// What was fuzzed, such as `server`, or else `transcript`.
    pub fn kind(&self) -> &str {
        &self.fuzz
    }

    /// Whether it needs no program, but [`Self::judge`].
    pub fn is_transcript(&self) -> bool {
        self.fuzz == TRANSCRIPT
    }

    pub fn case<Case: DeserializeOwned>(&self) -> Result<Case, Error> {
        if has_long_path(&self.case) {
            return Err(Error::new(format!("the file is damaged: an edit has a path of more than {MAX_PATH} keys")));
        }
        Case::deserialize(&self.case).map_err(|error| Error::new(format!("the file is damaged: {error}")))
    }

    /// Judges a transcript, whose results are reported under `name`.
    pub fn judge(&self, name: &str) -> Result<Report, Error> {
        let SavedTranscript { mut peer, events } = self.case()?;
        migrate_routine(&self.case["profile"]["routine"], &mut peer.routine);
        if events.len() > MAX_EVENTS {
            return Err(Error::new(format!("the transcript has more than {MAX_EVENTS} events")));
        }
        let mut conversation = Conversation::new(peer.role.other(), peer.transport);
        conversation.extend(events.into_iter().map(Event::migrated));
        let program = Program { command: vec![name.into()], ..Program::default() };
        let (target, options) =
            (Target { program: Some(program), ..Target::default() }, crate::run::Options::default());
        let (filter, secrets) = (options.filter(peer.role)?, Secrets::of(&target));
        let mut judge = Judge::new(peer.role, &target, &options, &filter, &secrets);
        judge.meet(&peer, &Value::Null);
        judge.judge(&peer, &conversation, 0);
        let mut report = of_replay(judge.report(), &[]);
        report.results.iter_mut().for_each(|outcome| outcome.reproduce.clear());
        Ok(report)
    }
}

/// Format 1 said of a client as a whole what is now known for each method.
fn migrate_routine(stored: &Value, routine: &mut Routine) {
    let methods =
        |name: &str, is_so: bool| Vec::from_iter(routine.methods.iter().filter(|_| stored[name] == is_so).cloned());
    routine.outlives.extend(methods("outlives_errors", true));
    routine.pages_through.extend(methods("reads_four_pages", true));
    routine.depends_on.extend(methods("ignores_answers", false));
}

fn has_long_path(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_long_path),
        Value::Object(members) => {
            let inner = members.iter().filter(|(key, _)| !PEER_MEMBERS.contains(&key.as_str()));
            value["set"][0].as_array().is_some_and(|path| path.len() > MAX_PATH) || { inner }
                .any(|(_, member)| has_long_path(member))
        }
        _ => false,
    }
}

/// `report` without the rules that the replay had nothing to do with.
pub fn of_replay(mut report: Report, saved: &[Saved]) -> Report {
    report.command = "replay".into();
    report.cases = None;
    report.subjects.iter_mut().for_each(|subject| drop(subject.facts.remove("seed")));
    report.filters = vec!["(a replay)".into()];
    report.results.retain(|outcome| {
        let named = saved.iter().any(|saved| saved.rule == outcome.id && saved.revision == outcome.revision);
        named || matches!(outcome.verdict, Verdict::Fail | Verdict::Warn | Verdict::Pass)
    });
    report
}

/// Plays each case until it shows the rule that it was saved for, or has had its chance.
pub async fn replay<S: Subject>(
    subject: &S,
    cases: &[(S::Case, &Saved)],
    interrupt: Interrupt<'_>,
) -> Result<SearchResult, Error> {
    let (found, mut lane) = (RefCell::new(Vec::<Found>::new()), subject.lane(0));
    let played = async {
        for (case, saved) in cases {
            let steady = saved.replays.is_some_and(|replays| replays.shown == replays.runs);
            for run in 0..if steady { STEADY_RUNS } else { FLAKY_RUNS } {
                let seen = subject.replay(&mut lane, case, run == 0).await?;
                let is_over =
                    seen.candidates.iter().any(|candidate| candidate.rule == saved.rule || candidate.is_fatal());
                let transcript = seen.transcript.map(Rc::new);
                let shown = |candidate| Found::new(subject, candidate, case, transcript.clone(), Confirmation::Known);
                found.borrow_mut().extend(seen.candidates.into_iter().map(shown));
                if seen.harmed {
                    subject.recover().await?;
                }
                if is_over {
                    break;
                }
            }
        }
        Ok(())
    };
    let played: Result<(), Error> = tokio::select! {
        played = played => played,
        () = interrupt => Err(Error::new(INTERRUPTED)),
    };
    subject.retire(lane).await;
    let mut found = found.into_inner();
    // Of two findings on one rule, the later is reported.
    found.sort_by_key(|found| std::cmp::Reverse(found.candidate.verdict));
    let cut_short = match played {
        Err(error) if found.is_empty() && error.0 != INTERRUPTED => return Err(error),
        played => played.err().map(|error| error.to_string()),
    };
    let (corpus, progress) = (Corpus::default(), Progress::default());
    Ok(SearchResult { kind: S::KIND, found, unsettled: Vec::new(), corpus, progress, cut_short })
}

/// Where the transcript of the finding at `scenario` is kept.
pub(super) fn transcript_path(scenario: &Path) -> PathBuf {
    scenario.with_file_name("transcripts").join(scenario.file_name().unwrap_or_default())
}

pub fn scenario_text(kind: &str, found: &Found, secrets: &Secrets) -> String {
    let replays = match found.confirmation {
        Confirmation::Replayed { shown, runs } => Some(ReplayCount { shown, runs }),
        Confirmation::Known | Confirmation::NotReplayed => None,
    };
    let (rule, revision) = (found.candidate.rule.clone(), found.candidate.revision.clone());
    text(Saved { format: FORMAT, fuzz: kind.into(), rule, revision, replays, case: found.case.clone() }, secrets)
}

pub fn transcript_text(transcript: &Judged, secrets: &Secrets) -> String {
    let mut events = transcript.conversation.events.clone();
    for event in &mut events {
        if let EventKind::Line { bytes, .. }
        | EventKind::Request { bytes, .. }
        | EventKind::Body { bytes, .. }
        | EventKind::Sse { bytes, .. } = &mut event.kind
        {
            *bytes = hidden_bytes(bytes, secrets);
        }
    }
    let case = json!(SavedTranscript { peer: PeerInfo::clone(&transcript.peer), events });
    let (rule, revision) = Default::default();
    text(Saved { format: FORMAT, fuzz: TRANSCRIPT.into(), rule, revision, replays: None, case }, secrets)
}

fn text(mut saved: Saved, secrets: &Secrets) -> String {
    hide(&mut saved.case, secrets);
    serde_json::to_string_pretty(&saved).unwrap_or_default() + "\n"
}

/// Bytes that are not UTF-8 are stored in Base64, where no secret would be found any more.
fn hidden_bytes(bytes: &Bytes, secrets: &Secrets) -> Bytes {
    let hidden =
        |chunk: std::str::Utf8Chunk| [secrets.hide_certain(chunk.valid()).as_bytes(), chunk.invalid()].concat();
    bytes.utf8_chunks().flat_map(hidden).collect::<Vec<u8>>().into()
}

fn hide(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::String(text) => *text = secrets.hide_certain(text),
        Value::Array(items) => items.iter_mut().for_each(|item| hide(item, secrets)),
        Value::Object(members) => {
            for (key, member) in members.iter_mut().filter(|(key, _)| !OWN_MEMBERS.contains(&key.as_str())) {
                match PEER_MEMBERS.contains(&key.as_str()) {
                    true => *member = secrets.hide_in(member),
                    false => hide(member, secrets),
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use mcpassay_spec::transcript::Endpoint;
    use mcpassay_spec::{Revision, Role, Transport};

    use super::*;

    #[test]
    fn a_secret_leaves_keys_too_and_the_file_stays_readable() {
        let env = vec![("MY_TOKEN".into(), "opaque-7-value".into()), ("AUTH_WAY".into(), "stdio".into())];
        let secrets =
            Secrets::of(&Target { program: Some(Program { env, ..Program::default() }), ..Target::default() });
        let mut peer = PeerInfo::new(Role::Server, Revision::V2025_11_25, Transport::Stdio);
        peer.capabilities = json!({"experimental": {"opaque-7-value": {}}});
        peer.tools = vec![json!({"name": "a", "kind": "opaque-7-value"})];
        let mut conversation = Conversation::new(Role::Client, Transport::Stdio);
        let (exchange, method, url, headers, credentials, pieces) = Default::default();
        let bytes = b"opaque-7-value\xff".to_vec().into();
        conversation.push(Event {
            ms: 0,
            endpoint: Endpoint::MCP,
            client: 0,
            kind: EventKind::Request { exchange, method, url, credentials, headers, bytes, pieces },
        });
        let text = transcript_text(&Judged { peer: Rc::new(peer), conversation }, &secrets);
        // The second is the first in Base64.
        assert!(!text.contains("opaque") && !text.contains("b3BhcXVl"), "{text}");
        Saved::from_json(&text).unwrap().unwrap().judge("a").unwrap();
    }

    #[test]
    fn what_format_1_knew_of_a_client_holds_for_each_of_its_methods() {
        let mut routine = Routine { methods: vec!["tools/list".into()], ..Routine::default() };
        migrate_routine(
            &json!({"outlives_errors": true, "reads_four_pages": false, "ignores_answers": false}),
            &mut routine,
        );
        assert_eq!([&routine.outlives, &routine.pages_through, &routine.depends_on].map(|it| it.len()), [1, 0, 1]);
    }

    #[test]
    fn an_edit_may_not_nest_without_bound() {
        let read = |keys: usize| {
            let file = json!({"format": 1, "fuzz": "server", "case": {"edits": [{"set": [vec!["a"; keys], 1]}]}});
            Saved::from_json(&file.to_string()).unwrap().unwrap().case::<Value>()
        };
        assert!(read(MAX_PATH).is_ok() && read(MAX_PATH + 1).unwrap_err().to_string().contains("path"));
    }
}
