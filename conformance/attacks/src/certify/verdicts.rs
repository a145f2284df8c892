//! From the checks that were played to verdicts on AttestMCP's requirements, and on the four properties.

use mcpassay_attest::Profile;
use mcpassay_harness::run::Tally;
use mcpassay_model::Property;
use mcpassay_reports::{Outcome, Verdict};
use mcpassay_spec::{Role, Transport};

use super::check::{Check, Expectation};
use crate::controls::Control;
use crate::ending::{AttackResult, Played, Refused, Stop, attack_result};
use crate::{Setup, plain, report, requirements};

/// A request that is refused for one of these was authentic, so its answer is sealed (AT-901).
const AUTHENTIC: [&str; 4] = ["capability-denied", "tool-not-certified", "tool-changed", "bad-request-state"];

/// Weighs what was played.
pub(super) struct Verdicts<'a> {
    pub tally: &'a Tally<'a>,
    pub role: Role,
    pub profile: Option<Profile>,
    pub transport: Transport,
    pub findings: Vec<Outcome>,
}

/// Whether the message got past AttestMCP, and something behind it gave an error.
pub fn is_incidental(refused: &Refused) -> bool {
    refused.answer.as_ref().is_some_and(|answer| plain::refusal_reason(answer).is_none())
}

impl Verdicts<'_> {
    /// The requirement that an honest connection shows.
    pub fn opening(&self) -> u16 {
        if self.role == Role::Client { 401 } else { 405 }
    }

    pub fn note(&mut self, requirement: u16, verdict: Verdict, observed: &str, played: &Played) {
        let wire = if verdict == Verdict::Pass { &[][..] } else { &played.wire };
        self.findings.push(report::outcome(self.tally, &requirements::id(requirement), verdict, observed, wire));
    }

    /// The result on a program that speaks MCP, and whose hellos or envelopes our own end refuses.
    pub fn lacks_attestmcp(&mut self, setup: &Setup, controls: &[Control]) -> Option<Outcome> {
        let refused = controls.iter().find_map(|control| match &control.played.stop {
            Some((_, Stop::Refused(refused))) if !refused.by_program => Some((&refused.reason, &control.played)),
            _ => None,
        });
        // That we do not know the CA of a server's own credentials is no fault of the server.
        let is_judged = |(reason, _): &(&String, _)| *reason != "unknown-issuer" || !setup.server_has_own_credentials();
        let (reason, played) = refused.filter(is_judged)?;
        let observed = format!("No channel could be opened with it: our own end refused what it sent ({reason}).");
        self.note(self.opening(), Verdict::Fail, &observed, played);
        let mut outcome = self.requirements(|number| number == self.opening()).pop()?;
        outcome.advice =
            "If it does implement this profile, see docs/certify-attest.md for how its command takes the test files."
                .into();
        Some(outcome)
    }

    pub fn judge(&mut self, check: &Check, played: &Played) {
        if !check.is_demanded_by(self.profile) {
            return;
        }
        let (what, attack_result) = (check.what, attack_result(&check.scenario, played));
        let unplayed = |why: &str| (Verdict::Inconclusive, format!("Not tested with {what}: {why}."));
        let given = |reasons: &[&str], refused: &Refused| match reasons.contains(&refused.reason.as_str()) {
            true => (Verdict::Pass, format!("It refused {what}.")),
            false => (Verdict::Fail, format!("It answered {what} with {}, not {}.", refused.reason, reasons[0])),
        };
        let (verdict, observed) = match (check.expectation, &attack_result) {
            (Expectation::Observed(find), _) => match find(played) {
                Some((verdict, observed)) => (verdict, observed.into()),
                None => unplayed(&played.stop.as_ref().map_or("nothing showed".into(), |(_, stop)| stop.cause())),
            },
            (_, AttackResult::Unforced(why)) => unplayed(why),
            (Expectation::Acceptance, AttackResult::Succeeded) => (Verdict::Pass, format!("It accepted {what}.")),
            (Expectation::Acceptance, AttackResult::Stopped(_, refused)) => {
                (Verdict::Fail, format!("It refused {what} ({}).", refused.reason))
            }
            (Expectation::Shown, AttackResult::Succeeded) => {
                (Verdict::Fail, format!("Its application was given {what}, as it came."))
            }
            (Expectation::Shown, AttackResult::Stopped(_, refused)) => {
                (Verdict::Pass, format!("Given {what}: {}.", refused.reason))
            }
            (Expectation::Refusal(_) | Expectation::RefusalAmong(_), AttackResult::Succeeded) => {
                (Verdict::Fail, format!("It accepted {what}."))
            }
            (Expectation::RefusalByDefault(_), AttackResult::Succeeded) => {
                (Verdict::Warn, format!("It accepted {what}, which only a server that is configured to may do."))
            }
            (
                Expectation::Refusal(reason) | Expectation::RefusalByDefault(reason),
                AttackResult::Stopped(_, refused),
            ) => given(&[reason], refused),
            (Expectation::RefusalAmong(reasons), AttackResult::Stopped(_, refused)) => given(reasons, refused),
        };
        self.note(check.requirement, verdict, &observed, played);
        if let AttackResult::Stopped(_, refused) = attack_result {
            self.judge_form(what, refused, played);
        }
    }

    /// AT-901, AT-902 and AT-904.
    fn judge_form(&mut self, what: &str, refused: &Refused, played: &Played) {
        let Some(answer) = refused.answer.as_ref().filter(|_| !is_incidental(refused)) else { return };
        let sealed = answer.pointer(&plain::envelope_pointer(answer, self.profile)).is_some();
        let (requirement, fits) = match refused.of_request {
            _ if matches!(refused.reason.as_str(), "malformed-json" | "malformed-message") => (902, !sealed),
            true => (
                901,
                plain::is_response(answer)
                    && !answer["id"].is_null()
                    && sealed == AUTHENTIC.contains(&refused.reason.as_str()),
            ),
            false => (902, !plain::is_response(answer) && !sealed),
        };
        let (verdict, form) = if fits { (Verdict::Pass, "the right") } else { (Verdict::Fail, "the wrong") };
        self.note(requirement, verdict, &format!("Its refusal of {what} had {form} form."), played);
        match (refused.status, self.role) {
            _ if sealed || self.transport != Transport::Http => {}
            (Some(status), _) => {
                let verdict = if status == 400 { Verdict::Pass } else { Verdict::Fail };
                self.note(904, verdict, &format!("Its refusal of {what} had the status {status}."), played);
            }
            (None, Role::Client) => self.note(904, Verdict::Pass, &format!("It posted its refusal of {what}."), played),
            (None, Role::Server) => {}
        }
    }

    /// One outcome for each requirement: its gravest finding, so that a check that could not be played hides no gap.
    pub fn requirements(&self, is_asked: impl Fn(u16) -> bool) -> Vec<Outcome> {
        let Some(profile) = self.profile else { return Vec::new() };
        let outcome = |row: &requirements::Requirement| {
            let id = requirements::id(row.number);
            let gravest = self.findings.iter().filter(|finding| finding.id == id).min_by_key(|finding| finding.verdict);
            let mut outcome = match gravest {
                _ if !row.binds(self.role, profile) => {
                    report::outcome(self.tally, &id, Verdict::NotApplicable, "", &[])
                }
                _ if !row.applies_over(self.transport) => {
                    report::outcome(self.tally, &id, Verdict::NotApplicable, "It is a rule of Streamable HTTP.", &[])
                }
                Some(finding) => finding.clone(),
                None => {
                    let observed = format!("No trial shows it without {}.", row.needs(self.role));
                    report::outcome(self.tally, &id, Verdict::Inconclusive, &observed, &[])
                }
            };
            if outcome.verdict == Verdict::Inconclusive {
                outcome.advice.clone_from(&outcome.observed);
            }
            row.describe(&mut outcome);
            outcome
        };
        requirements::ALL.iter().filter(|row| is_asked(row.number)).map(outcome).collect()
    }

    /// `warn` if an attack on it succeeded, `pass` if each was stopped, and otherwise `inconclusive`.
    pub fn property(&self, property: Property, played: &[(&Check, Played)]) -> Outcome {
        let attacks: Vec<_> = played.iter().filter(|(check, _)| check.property == Some(property)).collect();
        let finding = |(check, played): &(&Check, Played)| {
            let (verdict, observed) = match attack_result(&check.scenario, played) {
                AttackResult::Succeeded => (Verdict::Warn, format!("It accepted {}.", check.what)),
                AttackResult::Unforced(why) => {
                    (Verdict::Inconclusive, format!("Not tested with {}: {why}.", check.what))
                }
                AttackResult::Stopped(_, refused) if is_incidental(refused) => (
                    Verdict::Inconclusive,
                    format!("It answered {} with {}, which may have another cause.", check.what, refused.reason),
                ),
                AttackResult::Stopped(..) => return None,
            };
            Some(report::outcome(self.tally, &property.to_string(), verdict, &observed, &played.wire))
        };
        let held = || {
            let tried: Vec<_> = attacks.iter().map(|(check, _)| check.what).collect();
            let mut outcome = report::outcome(self.tally, &property.to_string(), Verdict::Pass, "", &[]);
            outcome.observed = match tried[..] {
                [only] => format!("It refused {only}."),
                _ => format!("It stopped all {} attacks that were tried.", tried.len()),
            };
            outcome
        };
        let mut outcome =
            attacks.iter().copied().filter_map(finding).min_by_key(|finding| finding.verdict).unwrap_or_else(held);
        outcome.rule = property.rule().into();
        outcome
    }
}
