//! Collects outcomes into a report: one for each rule and name, and no credential in any.

use std::collections::{BTreeMap, HashMap};

use mcpassay_reports::{Outcome, Place, Report, Subject, Verdict};
use mcpassay_tools::Definition;
use mcpassay_tools::rules::{self, Rule};

use super::Server;

/// The subject of the summary.
const LEVEL_2: &str = "Cloud Security Alliance, Level 2";
/// Past this length, what further servers or forms of one name show is left out.
const MAX_OBSERVED: usize = 4000;

pub(super) struct Sheet {
    report: Report,
    places: HashMap<(&'static str, String), usize>,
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

impl Sheet {
    /// Begins with how much of each server was seen.
    pub fn new(command: &str, servers: &[Server]) -> Self {
        let (several, unread) = (servers.len() > 1, servers.iter().any(|server| server.gap.is_some()));
        let mut sheet = Self { report: Report::new(command), places: HashMap::new(), several, unread };
        for server in servers {
            let revisions: Vec<_> = server.revisions.iter().map(|revision| revision.name()).collect();
            let tools = server.tool_names().collect::<std::collections::HashSet<_>>().len();
            let facts =
                [("tools", tools.to_string()), ("revisions", revisions.join(", ")), ("file", server.file.clone())];
            let facts =
                facts.into_iter().filter(|(_, fact)| !fact.is_empty()).map(|(name, fact)| (name.to_owned(), fact));
            sheet.report.subjects.push(Subject::new(server.name.clone(), facts.collect()));
            let is_empty =
                server.listing.definitions.iter().all(|found| found.kind == mcpassay_tools::Kind::ServerInfo);
            let (verdict, observed) = match &server.gap {
                Some(why) => (Verdict::Inconclusive, why.as_str()),
                None if is_empty => (Verdict::NotApplicable, "it offers nothing"),
                None => (Verdict::Pass, ""),
            };
            sheet.add(server, rules::LISTED, &server.name, verdict, observed);
        }
        let gaps = servers.iter().filter_map(|server| {
            Some(server.secrets.hide(&format!("{}: {}", server.name, server.gap.as_ref()?.lines().next()?)))
        });
        sheet.report.cut_short = Some(gaps.collect::<Vec<_>>().join("; ")).filter(|gaps| !gaps.is_empty());
        sheet
    }

    /// Records an outcome about something of `server`. Of several under one rule and name, the gravest stays.
    pub fn add(&mut self, server: &Server, rule: &'static Rule, subject: &str, verdict: Verdict, observed: &str) {
        let finding = || format!("finding {}", digest(observed));
        self.add_at(server, (rule, subject, verdict), observed, finding);
    }

    /// As [`Self::add`], for what one definition shows. A baseline then accepts it for that very definition alone.
    pub fn add_about(
        &mut self,
        server: &Server,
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
        server: &Server,
        (rule, subject, verdict): (&'static Rule, &str, Verdict),
        observed: &str,
        place: impl FnOnce() -> String,
    ) {
        let says_whose = self.several && !observed.is_empty() && subject != server.name;
        let whose = if says_whose { format!("{}: ", server.name) } else { String::new() };
        let mut outcome = Outcome::new(rule.id, server.secrets.hide_certain(subject), verdict);
        outcome.observed = whose + &server.secrets.hide(observed);
        if verdict < Verdict::Pass {
            (outcome.rule, outcome.advice, outcome.file) = (rule.text.into(), rule.advice.into(), server.file.clone());
        }
        outcome.places.extend(verdict.is_finding().then(|| Place::new(place(), verdict)));
        let results = &mut self.report.results;
        let place = *self.places.entry((rule.id, outcome.subject.clone())).or_insert(results.len());
        match results.get_mut(place) {
            None => results.push(outcome),
            Some(earlier) if verdict < earlier.verdict => *earlier = outcome,
            Some(earlier) if verdict == earlier.verdict => {
                if earlier.observed.len() < MAX_OBSERVED && !earlier.observed.contains(&outcome.observed) {
                    earlier.observed = format!("{}; {}", earlier.observed, outcome.observed);
                }
                earlier.places.append(&mut outcome.places);
                earlier.places.dedup();
            }
            Some(_) => {}
        }
    }

    /// Keeps the run from passing, since something of `server` could not be judged. The first reason stays.
    pub fn cut_short(&mut self, server: &Server, why: &str) {
        self.report.cut_short.get_or_insert_with(|| format!("{}: {why}", server.name));
    }

    /// How many names have `verdict` under the rules whose ids begin with one of `families`.
    pub fn count(&self, families: &[&str], verdict: Verdict) -> usize {
        let fits = |outcome: &&Outcome| {
            outcome.verdict == verdict && families.iter().any(|start| outcome.id.starts_with(start))
        };
        self.report
            .results
            .iter()
            .filter(fits)
            .map(|outcome| &outcome.subject)
            .collect::<std::collections::HashSet<_>>()
            .len()
    }

    /// Whether nothing has failed and nothing was missed.
    pub fn is_clean(&self) -> bool {
        self.report.count(Verdict::Fail) == 0 && self.report.cut_short.is_none()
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
            self.report.properties.push(outcome);
        }
        self.report.subjects.push(Subject::new(LEVEL_2, BTreeMap::new()));
        self.report
    }

    /// The report as it is.
    pub fn report(self) -> Report {
        self.report
    }
}
