//! The evidence that a judge has kept under one revision, for each rule and place.

use std::collections::{BTreeMap, BTreeSet};

use mcpassay_reports::{Rate, WireLine};
use mcpassay_spec::PeerInfo;
use mcpassay_spec::monitors::{CONNECTION, Calls, Finding, Findings, Occasion};

/// How many of the scenarios that show a finding are remembered, in case the first does not show it alone.
const SCENARIOS: usize = 3;
const ORDINARY_USE: &str = "survives.ordinary-use";

/// The id of a rule, and the name of a place.
pub type RulePlace = (&'static str, String);

/// Whether `rule` is broken by a crash or a hang. Such a rule names only what came just before.
pub fn is_crash(rule: &str) -> bool {
    rule.trim_start_matches("client.").starts_with("survives.") && !rule.ends_with(".bounded-output")
}

/// One piece of evidence, with no secret left in it.
pub struct Example {
    pub finding: Finding,
    /// Of two examples that weigh the same, the one from the earlier scenario is shown.
    pub order: usize,
    /// The scenarios that show it. With none, it takes a whole run.
    pub scenarios: Vec<String>,
    pub expected: String,
    pub observed: String,
    pub advice: Option<&'static str>,
    pub wire: Vec<WireLine>,
    pub stderr: Vec<String>,
    /// Whether our other scenarios could have caused it.
    pub may_be_ours: bool,
    pub was_replayed: bool,
    /// Whether every replay showed it.
    pub is_steady: bool,
    pub intermittent: Option<Rate>,
}

impl Default for Example {
    fn default() -> Self {
        let (order, scenarios, expected, observed, advice, wire, stderr) = Default::default();
        let (finding, may_be_ours, was_replayed, is_steady, intermittent) = (Finding::Held, false, false, false, None);
        Self {
            finding,
            order,
            scenarios,
            expected,
            observed,
            advice,
            wire,
            stderr,
            may_be_ours,
            was_replayed,
            is_steady,
            intermittent,
        }
    }
}

pub(super) struct RevisionEvidence {
    pub peer: PeerInfo,
    pub claims: BTreeSet<&'static str>,
    /// For each rule, the weightiest evidence that is not against it.
    pub examples: BTreeMap<&'static str, Example>,
    /// The weightiest evidence against each rule at each place.
    pub places: BTreeMap<RulePlace, Example>,
    /// The rules that need a scenario which was not played to its end, each with the advice that says why.
    pub withheld: BTreeMap<&'static str, &'static str>,
    /// Those that went without a scenario, for lack of calls.
    pub unaffordable: BTreeSet<&'static str>,
    pub tools: BTreeMap<String, Calls>,
    pub causes: BTreeSet<(&'static str, &'static str)>,
    allowed: BTreeSet<Occasion>,
    restricted: BTreeSet<Occasion>,
}

impl RevisionEvidence {
    pub fn new(peer: PeerInfo) -> Self {
        let (claims, examples, places, withheld, unaffordable, tools, causes, allowed, restricted) = Default::default();
        Self { peer, claims, examples, places, withheld, unaffordable, tools, causes, allowed, restricted }
    }

    pub fn weigh(&mut self, rule: &'static str, finding: Finding, order: usize, example: impl FnOnce() -> Example) {
        let outweighs = |known: &Example| finding > known.finding || (finding == known.finding && order < known.order);
        if self.examples.get(rule).is_none_or(outweighs) {
            self.examples.insert(rule, example());
        }
    }

    pub fn weigh_at(&mut self, rule_place: RulePlace, mut example: Example) {
        let Some(known) = self.places.get_mut(&rule_place) else {
            self.places.insert(rule_place, example);
            return;
        };
        if known.was_replayed || example.finding < known.finding {
            return;
        } else if example.finding > known.finding {
            *known = example;
            return;
        } else if example.order < known.order {
            std::mem::swap(known, &mut example);
        }
        example.scenarios.retain(|name| !known.scenarios.contains(name));
        known.scenarios.extend(example.scenarios);
        known.scenarios.truncate(SCENARIOS);
    }

    /// Takes what is not evidence by itself.
    pub fn add(&mut self, findings: Findings) {
        self.claims.extend(findings.claims);
        self.causes.extend(findings.causes);
        self.allowed.extend(findings.allowed);
        self.restricted.extend(findings.restricted);
        for (name, more) in findings.tools {
            let calls = self.tools.entry(name).or_default();
            (calls.count, calls.successes) = (calls.count + more.count, calls.successes + more.successes);
            calls.failure = calls.failure.take().or(more.failure);
        }
    }

    pub fn against(&self, rule: &'static str) -> impl Iterator<Item = (&String, &Example)> {
        let from_rule = self.places.range((rule, String::new())..);
        let found = from_rule.take_while(move |((id, _), _)| *id == rule).map(|((_, place), it)| (place, it));
        // What stops a server when it is asked plainly does so in any other form too.
        let is_explained = move |place: &String| {
            let is_named = !place.starts_with("method ") && !place.starts_with("verb ") && place != CONNECTION;
            let plain = self.places.get(&(ORDINARY_USE, place.clone())).filter(|it| it.finding == Finding::Broke);
            is_named && rule.starts_with("survives.") && rule != ORDINARY_USE && plain.is_some()
        };
        found.filter(move |(place, _)| !is_explained(place))
    }

    /// Whether the peer did what `rule` restricts where that was allowed, and was tried there when it was not.
    pub fn has_refrained(&self, rule: &str) -> bool {
        self.allowed.iter().any(|occasion| occasion.rule == rule && self.restricted.contains(occasion))
    }
}
