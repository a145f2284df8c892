//! The results of a `tools` command: one for each rule and name, and the summary above them.

use mcpassay_reports::{Outcome, Place, Report, Verdict};
use mcpassay_tools::Definition;
use mcpassay_tools::rules::{self, Rule};

use super::inspected::InspectedServer;
use crate::run::Tally;
use crate::secrets::Secrets;

/// The subject of the summary.
const LEVEL_2: &str = "Cloud Security Alliance, Level 2";
/// Past this length, what further servers or forms of one name show is left out.
const MAX_OBSERVED: usize = 4000;

pub(super) struct Results<'a> {
    tally: Tally<'a>,
    /// Whether an outcome must say which server it is about.
    several: bool,
    /// Whether some definition was not seen.
    unread: bool,
}

/// Enough of a hash that another text with the same one cannot be made.
fn digest(text: &str) -> String {
    let mut digest = mcpassay_reports::certificate::artifact_digest(text.as_bytes()).unwrap_or_default();
    digest.truncate(24);
    digest
}

impl<'a> Results<'a> {
    /// Begins with how much of each server was seen.
    pub fn new(command: &str, servers: &[InspectedServer], secrets: &'a Secrets) -> Self {
        let (several, unread) = (servers.len() > 1, servers.iter().any(|server| server.gap.is_some()));
        let mut results = Self { tally: Tally::new(command, secrets), several, unread };
        for server in servers {
            let revisions: Vec<_> = server.revisions.iter().map(|revision| revision.name()).collect();
            let tools = server.tool_names().collect::<std::collections::HashSet<_>>().len();
            let facts =
                [("tools", tools.to_string()), ("revisions", revisions.join(", ")), ("file", server.file.clone())];
            results.tally.add_subject(&server.name);
            results.tally.note_own_name(server.own_name().unwrap_or_default());
            facts.iter().for_each(|(name, fact)| results.tally.fact(name, fact));
            let is_empty =
                server.listing.definitions.iter().all(|found| found.kind == mcpassay_tools::Kind::ServerInfo);
            let (verdict, observed) = match &server.gap {
                Some(why) => (Verdict::Inconclusive, why.as_str()),
                None if is_empty => (Verdict::NotApplicable, "it offers nothing"),
                None => (Verdict::Pass, ""),
            };
            results.add(server, rules::LISTED, &server.name, verdict, observed);
        }
        let gap = |server: &InspectedServer| Some(format!("{}: {}", server.name, server.gap.as_ref()?.lines().next()?));
        let gaps = Vec::from_iter(servers.iter().filter_map(gap));
        if !gaps.is_empty() {
            results.tally.cut_short(&gaps.join("; "));
        }
        results
    }

    /// Records an outcome about something of `server`. Of several under one rule and name, the gravest stays.
    pub fn add(
        &mut self,
        server: &InspectedServer,
        rule: &'static Rule,
        subject: &str,
        verdict: Verdict,
        observed: &str,
    ) {
        let finding = || format!("finding {}", digest(observed));
        self.add_at(server, (rule, subject, verdict), observed, finding);
    }

    /// As [`Self::add`], for what one definition shows. A baseline then accepts it for that very definition alone.
    pub fn add_about(
        &mut self,
        server: &InspectedServer,
        rule: &'static Rule,
        definition: &Definition,
        verdict: Verdict,
        observed: &str,
    ) {
        let place = || format!("definition {}", digest(&definition.digest.to_string()));
        self.add_at(server, (rule, &definition.name, verdict), observed, place);
    }

    fn add_at(
        &mut self,
        server: &InspectedServer,
        (rule, subject, verdict): (&'static Rule, &str, Verdict),
        observed: &str,
        place: impl FnOnce() -> String,
    ) {
        let says_whose = self.several && !observed.is_empty() && subject != server.name;
        let whose = if says_whose { format!("{}: ", server.name) } else { String::new() };
        let mut outcome = Outcome::new(rule.id, subject, verdict);
        outcome.observed = whose + observed;
        if verdict < Verdict::Pass {
            (outcome.rule, outcome.advice, outcome.file) = (rule.text.into(), rule.advice.into(), server.file.clone());
        }
        outcome.places.extend(verdict.is_finding().then(|| Place::new(place(), verdict)));
        self.tally.weigh(outcome, |earlier, mut outcome| {
            if earlier.observed.len() < MAX_OBSERVED && !earlier.observed.contains(&outcome.observed) {
                earlier.observed = format!("{}; {}", earlier.observed, outcome.observed);
            }
            earlier.places.append(&mut outcome.places);
            earlier.places.dedup();
        });
    }

    /// Keeps the run from passing, since something of `server` could not be judged. The first reason stays.
    pub fn cut_short(&mut self, server: &InspectedServer, why: &str) {
        self.tally.cut_short(&format!("{}: {why}", server.name));
    }

    /// How many names have `verdict` under the rules whose ids begin with one of `families`.
    pub fn count(&self, families: &[&str], verdict: Verdict) -> usize {
        let fits = |outcome: &&Outcome| {
            outcome.verdict == verdict && families.iter().any(|start| outcome.id.starts_with(start))
        };
        self.tally
            .results()
            .iter()
            .filter(fits)
            .map(|outcome| &outcome.subject)
            .collect::<std::collections::HashSet<_>>()
            .len()
    }

    /// Whether nothing has failed and nothing was missed.
    pub fn is_clean(&self) -> bool {
        self.count(&[""], Verdict::Fail) == 0 && !self.tally.is_cut_short()
    }

    /// The report, with a summary by the Cloud Security Alliance's controls. Screening follows from the outcomes.
    pub fn summarised(mut self, [hashing, drift, signing]: [(Verdict, String); 3]) -> Report {
        let screened = ["poisoning.", "shadowing."];
        let screening = match self.count(&screened, Verdict::Fail) {
            0 if self.unread => (Verdict::Inconclusive, "not every definition was read".into()),
            0 if self.count(&screened, Verdict::Pass) + self.count(&screened, Verdict::Warn) == 0 => {
                (Verdict::Inconclusive, "there was nothing to screen".into())
            }
            0 => (Verdict::Pass, "nothing looks poisoned; a heuristic cannot show that a tool is safe".into()),
            count => (Verdict::Warn, format!("definitions that look poisoned: {count}")),
        };
        let controls = [("hashing", hashing), ("drift", drift), ("signing", signing), ("screening", screening)];
        for (control, (verdict, observed)) in controls {
            let mut outcome = Outcome::new(format!("csa.{control}"), LEVEL_2, verdict);
            outcome.observed = observed;
            self.tally.add_property(outcome);
        }
        self.tally.add_subject(LEVEL_2);
        self.tally.report(Vec::new())
    }

    /// The report as it is.
    pub fn report(self) -> Report {
        self.tally.report(Vec::new())
    }
}
