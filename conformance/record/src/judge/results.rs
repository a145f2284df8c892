//! Weighs the findings of all windows with one [`Judge`] for each program, and joins their reports.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use mcpassay_harness::Target;
use mcpassay_harness::run::filter::Filter;
use mcpassay_harness::run::judge::Judge;
use mcpassay_harness::run::{Options, Tally};
use mcpassay_harness::secrets::Secrets;
use mcpassay_harness::target::quoted;
use mcpassay_reports::text::{listed, shortened};
use mcpassay_reports::{Outcome, Report, Verdict};
use mcpassay_spec::catalogue::{self, Basis, Requirement};
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::monitors::{Finding, Findings};
use mcpassay_spec::wire::items;
use mcpassay_spec::{PeerInfo, Revision, Role};
use serde_json::{Value, json};

use super::names::Seen;

/// The most programs that are told apart, places that are kept of a rule, and names or sentences of any other kind.
const MAX_PROGRAMS: usize = 32;
const MAX_PLACES: usize = 100;
const MAX_NAMES: usize = 10_000;
const MAX_SENTENCES: usize = 8;
/// What a peer declares, unlike a behaviour that it may just not have shown.
const CAPABILITIES: [&str; 8] =
    ["tools", "resources", "prompts", "logging", "completions", "roots", "sampling", "elicitation"];

pub struct Results<'a> {
    options: &'a Options,
    filter: &'a Filter,
    secrets: &'a Secrets,
    pub seen: Seen,
    tally: Tally<'a>,
    programs: BTreeMap<(Role, String), Program<'a>>,
    sessions: u64,
    windows: usize,
    /// How often each thing happened, by whether it left something unjudged and by the words for it.
    counts: BTreeMap<(bool, &'static str), usize>,
    gaps: BTreeSet<String>,
    exits: BTreeSet<String>,
    /// By command or URL, the servers that were judged under a revision, and those of a session that was not.
    judged: BTreeSet<String>,
    unjudged: BTreeSet<String>,
    /// The name of every tool that was listed, and whether it had an `outputSchema`.
    tools: BTreeMap<String, bool>,
}

/// A client or a server, by the name that it gives itself.
struct Program<'a> {
    judge: Judge<'a>,
    /// All that it has declared under each revision.
    peers: BTreeMap<Revision, PeerInfo>,
    facts: BTreeMap<&'static str, BTreeSet<String>>,
    places: BTreeMap<&'static str, HashSet<String>>,
    names: BTreeSet<String>,
}

/// Adds `item` to `set` if there is room, and says whether it is there.
fn admit(set: &mut BTreeSet<String>, item: &str, room: usize) -> bool {
    set.contains(item) || (set.len() < room && set.insert(item.into()))
}

impl<'a> Results<'a> {
    pub fn new(options: &'a Options, filter: &'a Filter, secrets: &'a Secrets) -> Self {
        let (seen, programs, sessions, windows, counts, gaps, exits, tools) = Default::default();
        let tally = Tally::new("replay recording", secrets);
        let (judged, unjudged) = Default::default();
        Self {
            options,
            filter,
            secrets,
            seen,
            tally,
            programs,
            sessions,
            windows,
            counts,
            gaps,
            exits,
            judged,
            unjudged,
            tools,
        }
    }

    pub fn new_session(&mut self) -> u64 {
        self.sessions += 1;
        self.sessions
    }

    pub fn count(&mut self, what: &'static str) {
        self.count_by(what, 1);
    }

    pub fn count_by(&mut self, what: &'static str, count: usize) {
        *self.counts.entry((false, what)).or_default() += count;
    }

    pub fn leave_out(&mut self, what: &'static str) {
        self.leave_out_by(what, 1);
    }

    pub fn leave_out_by(&mut self, what: &'static str, count: usize) {
        *self.counts.entry((true, what)).or_default() += count;
    }

    pub fn limit(&mut self, what: &str) {
        self.tally.limit(what);
    }

    pub fn note_gap(&mut self, cause: &str) {
        admit(&mut self.gaps, &shortened(cause, 100), MAX_SENTENCES);
    }

    pub fn note_exit(&mut self, status: &str) {
        admit(&mut self.exits, &shortened(status, 100), MAX_SENTENCES);
    }

    pub fn note_judged(&mut self, server: &str) {
        admit(&mut self.judged, server, MAX_NAMES);
    }

    /// `server` was silent, or showed no revision. Unless it `has_served`, that may be a probe, and another session,
    /// even one of another process, makes up for it.
    pub fn note_unjudged(&mut self, server: &str, has_served: bool) {
        if has_served || !admit(&mut self.unjudged, server, MAX_NAMES) {
            self.cut_short(server);
        }
    }

    fn cut_short(&mut self, server: &str) {
        self.tally.cut_short(&format!(
            "a session of {} shows no revision that the server speaks, so only the form of its messages was judged",
            shortened(server, 200)
        ));
    }

    /// The tool `name` was called, and its definition is not sure.
    pub fn note_doubt(&mut self, name: &str) {
        if self.tools.get(name) == Some(&true) {
            self.limit("the outputSchema of a tool whose definition may have changed since it was listed");
        }
    }

    pub fn note_tools(&mut self, tools: &Value) {
        let named = items(tools)
            .iter()
            .filter_map(|tool| Some((tool["name"].as_str()?.into(), tool["outputSchema"].is_object())));
        self.tools.extend(named.take(MAX_NAMES.saturating_sub(self.tools.len())));
    }

    /// Takes the findings of one window on the program that `info` names.
    pub fn add(
        &mut self,
        peer: &PeerInfo,
        info: &Value,
        server: &str,
        conversation: &Conversation,
        mut findings: Findings,
    ) {
        let mut key = (peer.role, shortened(info["name"].as_str().unwrap_or_default(), 60));
        if self.programs.len() >= MAX_PROGRAMS && !self.programs.contains_key(&key) {
            key.1.clear();
        }
        let program = self.programs.entry(key).or_insert_with(|| {
            let judge = Judge::new(peer.role, &Target::default(), self.options, self.filter, self.secrets);
            let (peers, facts, places, names) = Default::default();
            Program { judge, peers, facts, places, names }
        });
        let facts = [
            ("version", info["version"].as_str().unwrap_or_default()),
            ("recorded", if peer.role == Role::Server { server } else { "" }),
            ("transport", peer.transport.name()),
            ("revisions", peer.revision.name()),
        ];
        for (name, fact) in facts.into_iter().filter(|(_, fact)| !fact.is_empty()) {
            admit(program.facts.entry(name).or_default(), &shortened(fact, 200), MAX_SENTENCES);
        }
        program.meet(peer);
        if !program.bound(&mut findings) {
            self.tally.limit(&format!("the places of a rule after the first {MAX_PLACES}"));
        }
        self.windows += 1;
        program.judge.record(peer, conversation, findings, self.windows);
    }

    /// The report on the recordings in `files`.
    pub fn report(mut self, files: &[String]) -> Report {
        if let Some(server) = self.unjudged.difference(&self.judged).next().cloned() {
            self.cut_short(&server);
        }
        let files: Vec<String> = files.iter().map(|file| quoted(file)).collect();
        let (reproduce, mut tools) = (format!("mcpassay replay {}", files.join(" ")), Vec::new());
        for ((role, name), mut program) in std::mem::take(&mut self.programs).into_iter().rev() {
            for peer in program.peers.values_mut().filter(|_| role == Role::Server) {
                let called = self.tools.iter().filter(|(name, _)| program.names.contains(*name));
                let schema = |has_one: bool| if has_one { json!({}) } else { Value::Null };
                peer.tools =
                    called.map(|(name, has_one)| json!({"name": name, "outputSchema": schema(*has_one)})).collect();
            }
            program.peers.values().for_each(|peer| program.judge.update(peer));
            let subject = format!("{} {name}", role.name());
            self.tally.add_subject(subject.trim_end());
            program.facts.iter().for_each(|(name, facts)| {
                self.tally.fact(name, &listed(&Vec::from_iter(facts.iter().cloned()), MAX_SENTENCES))
            });
            let report = program.judge.report();
            report.limits.iter().for_each(|limit| self.tally.limit(limit));
            tools.extend(report.tools);
            for mut outcome in report.results {
                outcome.subject = self.tally.subject().into();
                restate(&mut outcome, &reproduce);
                self.tally.add(outcome);
            }
        }
        for ((is_left_out, what), count) in self.counts.into_iter().filter(|(_, count)| *count > 0) {
            let sentence = format!("{what}: {count}");
            if is_left_out { self.tally.limit(&sentence) } else { self.tally.note(&sentence) }
        }
        self.gaps.iter().for_each(|cause| self.tally.limit(&format!("a gap, across which nothing is judged: {cause}")));
        self.exits.iter().for_each(|status| self.tally.note(&format!("a server's process ended with {status}")));
        let mut report = self.tally.report(vec!["(only what the recorded traffic shows)".into()]);
        report.tools = tools;
        report
    }
}

impl Program<'_> {
    fn meet(&mut self, peer: &PeerInfo) {
        let known = self.peers.entry(peer.revision).or_insert_with(|| {
            self.judge.meet(peer, &Value::Null);
            let mut known = PeerInfo::new(peer.role, peer.revision, peer.transport);
            known.capabilities = json!({});
            known
        });
        for name in CAPABILITIES.into_iter().filter(|name| !peer.capabilities[name].is_null()) {
            known.capabilities[name] = peer.capabilities[name].clone();
        }
    }

    /// Drops what would make the judge grow without end, and says whether all that is against a rule stayed.
    fn bound(&mut self, findings: &mut Findings) -> bool {
        findings.tools.retain(|name, _| admit(&mut self.names, name, MAX_NAMES));
        for occasions in [&mut findings.allowed, &mut findings.restricted] {
            occasions.retain(|occasion| admit(&mut self.names, &occasion.place, MAX_NAMES / 10));
        }
        findings.limits.retain(|limit| admit(&mut self.names, limit, MAX_NAMES));
        // `places` has the same evidence.
        findings.evidence.retain(|_, evidence| evidence.finding <= Finding::Held);
        let before = findings.places.len();
        findings.places.retain(|(rule, place), evidence| {
            let known = self.places.entry(rule).or_default();
            // Doubts cannot crowd out a breach.
            let room = if evidence.finding == Finding::Broke { MAX_PLACES } else { MAX_PLACES - 1 };
            known.contains(place) || (known.len() < room && known.insert(place.clone()))
        });
        findings.places.len() == before
    }
}

/// Gives `outcome` the advice and the command that fit a recording.
fn restate(outcome: &mut Outcome, reproduce: &str) {
    let Some(rule) = catalogue::find(&outcome.id) else { return };
    let is_unclaimed = outcome.observed.contains("does not claim") || rule.needs == Some("credentials");
    let is_capability =
        rule.needs.and_then(|claim| claim.split(['.', ',']).next()).is_some_and(|it| CAPABILITIES.contains(&it));
    if outcome.verdict == Verdict::NotApplicable && is_unclaimed && !is_capability {
        (outcome.verdict, outcome.observed) = (Verdict::Inconclusive, String::new());
    }
    if outcome.verdict == Verdict::Inconclusive {
        (outcome.advice, outcome.gap) = (advice(rule), None);
    } else if outcome.verdict.is_finding() {
        let commands = outcome.places.iter_mut().map(|place| &mut place.reproduce);
        commands.chain([&mut outcome.reproduce]).for_each(|command| *command = reproduce.into());
    }
}

fn advice(rule: &Requirement) -> String {
    let why = match rule.basis {
        Basis::Provocation => "These rules need a provocation, and a recording adds no traffic",
        Basis::Control => "These rules need a control run or a wait of our own, and a recording adds no traffic",
        Basis::Secret => "These rules need the value of a secret, which a recording hides",
        Basis::WholeSession => "These rules need more use, in a session that has no gap and, on HTTP, has an id",
        Basis::Messages | Basis::Declaration => "The recorded traffic did not reach these rules: record more use",
    };
    let joint =
        if matches!(rule.basis, Basis::Provocation | Basis::Control | Basis::Secret) { ". Run" } else { ". Or run" };
    format!("{why}{joint} `mcpassay certify {}`.", rule.party())
}
