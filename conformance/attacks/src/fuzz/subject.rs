//! Plays a case on our own library, and then gives the program each message that the library refused.

use std::cell::RefCell;
use std::collections::BTreeMap;

use mcpassay_attest::Profile;
use mcpassay_attest::json::canonical;
use mcpassay_harness::Error;
use mcpassay_harness::run::filter::Filter;
use mcpassay_harness::search::dice::Dice;
use mcpassay_harness::search::{Batch, Candidate, Inputs, Observed, Subject, digest, without_parts};
use mcpassay_model::internal::Era;
use mcpassay_reports::Verdict;
use mcpassay_spec::Role;
use serde_json::Value;

use super::case::{Case, Message, Mutation};
use crate::certify::verdicts::is_incidental;
use crate::ending::Stop;
use crate::player::Player;
use crate::scenario::{Send, Step};
use crate::survey::Survey;
use crate::{Setup, plain, requirements};

pub(super) struct Attacker<'a> {
    pub setup: &'a Setup,
    pub survey: &'a Survey,
    pub profile: Profile,
    pub role: Role,
    /// Those in which the program connects.
    pub eras: Vec<Era>,
    pub only: &'a Filter,
    /// The requirements that came up, and whether the program was seen to keep each.
    pub kept: &'a RefCell<BTreeMap<u16, bool>>,
}

/// What came of one mutation.
struct Delivered {
    original: Value,
    /// None if it was not delivered.
    changed: Option<Result<(), Stop>>,
    original_again: Option<Result<(), Stop>>,
}

/// Plays the mutations that are `chosen`, until an honest step fails. Also says whether the program ended by itself.
async fn play(case: &Case, setup: &Setup, survey: &Survey, chosen: impl Fn(usize) -> bool) -> (Vec<Delivered>, bool) {
    let (scenario, positions) = case.scenario();
    let (mut player, mut deliveries, mut next) = (Player::new(&scenario, setup, survey, 1), Vec::new(), 0);
    for (index, (mutation, position)) in case.steps.iter().zip(positions).enumerate() {
        let Step::Edit { name, copy, .. } = &scenario.steps[position.copy] else { break };
        let reached = player.run(&scenario.steps[next..position.copy]).await;
        let (Ok(()), Ok(original)) = (reached, player.message(copy).cloned()) else { break };
        let message = mutation.applied_to(&original);
        let is_spoilt = mutation.changes.is_empty() || canonical(&message) != canonical(&original);
        // Of anything else, a client that acts by itself shows nothing.
        let shows = plain::is_request(&message) || plain::answers(&message, &original["id"]);
        let mut outcome = Delivered { original, changed: None, original_again: None };
        if chosen(index) && is_spoilt && (shows || setup.client.is_none() || setup.gateway) {
            let forged = Step::Send(Send { name: name.clone(), message, ..Send::default() });
            let delivered = player.run(&[forged, scenario.steps[position.copy + 1].clone()]).await;
            outcome.changed = Some(delivered.map_err(|(_, stop)| stop));
        }
        let was_refused = matches!(&outcome.changed, Some(Err(Stop::Refused(refused))) if !is_incidental(refused));
        if let Some(at) = position.original_again.filter(|_| was_refused) {
            outcome.original_again = Some(player.run(&scenario.steps[at..=at]).await.map_err(|(_, stop)| stop));
        }
        let is_over =
            [&outcome.changed, &outcome.original_again].iter().any(|it| matches!(it, Some(Err(Stop::Stuck(_)))));
        deliveries.push(outcome);
        next = position.original_again.unwrap_or(position.copy + 1) + 1;
        if is_over {
            break;
        }
    }
    (deliveries, player.finish(None).await.records.iter().any(|record| record.ended))
}

impl Attacker<'_> {
    async fn on_library(&self, case: &Case, mutates: bool) -> Vec<Delivered> {
        let setup = Setup::new(Vec::new(), Some(self.profile));
        play(case, &setup, &Survey::default(), |_| mutates).await.0
    }

    /// Also gives a digest of each refusal.
    async fn judge(&self, case: &Case) -> (Observed, Vec<u64>) {
        let reason = |delivered: Delivered| match delivered.changed {
            Some(Err(Stop::Refused(refused))) => Some(refused.reason),
            _ => None,
        };
        let due: Vec<Option<String>> = self.on_library(case, true).await.into_iter().map(reason).collect();
        let (mut seen, mut novelty) = (Observed::default(), Vec::new());
        if due.iter().all(Option::is_none) {
            return (seen, novelty);
        }
        let is_due = |index| matches!(due.get(index), Some(Some(_)));
        let (deliveries, ended) = play(case, self.setup, self.survey, is_due).await;
        for ((mutation, delivered), reason) in case.steps.iter().zip(deliveries).zip(&due) {
            let (Some(reason), Some(changed)) = (reason, delivered.changed) else { continue };
            novelty.push(digest((std::mem::discriminant(&mutation.message), reason, mutation.changes.len())));
            seen.candidates.extend(self.judge_changed(mutation, reason, changed, ended));
            seen.candidates
                .extend(delivered.original_again.and_then(|outcome| self.judge_original_again(mutation, outcome)));
        }
        (seen, novelty)
    }

    fn judge_changed(
        &self,
        mutation: &Mutation,
        reason: &str,
        outcome: Result<(), Stop>,
        ended: bool,
    ) -> Option<Candidate> {
        let (number, what) = (self.requirement(reason, &mutation.message), mutation.describe());
        let expected = format!("a refusal, such as {reason}");
        // A server may be configured to serve clients without AttestMCP.
        let verdict = if (number, self.role) == (501, Role::Server) { Verdict::Warn } else { Verdict::Fail };
        match outcome {
            Ok(()) => self.candidate(number, verdict, expected, format!("it accepted {what}")),
            Err(Stop::Refused(refused)) if is_incidental(&refused) => {
                self.candidate(number, verdict, expected, format!("it answered {what} with {}", refused.reason))
            }
            // Where a message has several flaws, a fair reading may meet another first.
            Err(Stop::Refused(refused)) => {
                *self.kept.borrow_mut().entry(number).or_default() |= refused.reason == reason;
                None
            }
            Err(Stop::Stuck(why)) => {
                let verdict = if ended { Verdict::Fail } else { Verdict::Warn };
                let number =
                    if matches!(mutation.message, Message::AnswerToHello(_) | Message::Response) { 902 } else { 901 };
                let candidate = self.candidate(number, verdict, expected, format!("given {what}, {why}"));
                candidate.map(|candidate| Candidate { unsure: true, ..candidate })
            }
            Err(Stop::Overtaken) => None,
        }
    }

    fn judge_original_again(&self, mutation: &Mutation, outcome: Result<(), Stop>) -> Option<Candidate> {
        match outcome {
            Err(Stop::Refused(refused)) if ["replayed", "below-window"].contains(&refused.reason.as_str()) => {
                let observed = format!("after {}, it refused the true one ({})", mutation.describe(), refused.reason);
                let expected = "only a message that was verified enters the window".into();
                self.candidate(self.requirement("replayed", &mutation.message), Verdict::Fail, expected, observed)
            }
            _ => None,
        }
    }

    fn candidate(&self, number: u16, verdict: Verdict, expected: String, observed: String) -> Option<Candidate> {
        self.kept.borrow_mut().entry(number).or_default();
        let (rule, revision, events) = (requirements::id(number), String::new(), Vec::new());
        let is_asked = self.only.reports(&rule);
        is_asked.then_some(Candidate {
            rule,
            revision,
            verdict,
            place: None,
            expected,
            observed,
            events,
            case: 0,
            unsure: false,
        })
    }

    /// The requirement under which `reason` is due, by the table in section 9 of the specification.
    fn requirement(&self, reason: &str, message: &Message) -> u16 {
        let is_hello = matches!(message, Message::Hello | Message::AnswerToHello(_));
        let at = |server, client| if self.role == Role::Server { server } else { client };
        match reason {
            "malformed-json" => 101,
            "malformed-message" => 301,
            "malformed-credentials" => 201,
            "unknown-issuer" => 202,
            "bad-certificate-signature" => 203,
            "not-yet-valid" | "certificate-expired" => 204,
            "outside-namespace" => 205,
            "revoked" => 206,
            "revocations-missing" | "revocations-stale" => 207,
            "endpoint-mismatch" => at(403, 407),
            "bad-hello-signature" => at(404, 406),
            "envelope-missing" => 501,
            "malformed-envelope" | "unknown-channel" => 502,
            "stale-timestamp" | "identity-mismatch" if !is_hello => 504,
            "replayed" if self.profile == Profile::Paper => 505,
            "replayed" | "below-window" => 506,
            "unexpected-response" => 508,
            "unsigned-server" => 701,
            _ if is_hello => at(402, 406),
            _ => 503,
        }
    }
}

impl Subject for Attacker<'_> {
    type Case = Case;
    type Lane = ();
    const KIND: &'static str = "attest";

    fn lane(&self, _: usize) {}

    async fn batch(&self, (): &mut (), inputs: &mut Inputs) -> Result<Batch<Case>, Error> {
        let input = inputs.draw().unwrap_or_default();
        let mut dice = Dice::new(&input);
        let (profile, role, gateway) = (self.profile, self.role, self.setup.gateway);
        let stateless = dice.pick(&self.eras) == Era::Stateless;
        let mut case = Case { profile, role, gateway, stateless, steps: Vec::new() }.draw(&mut dice);
        let unharmed = self.on_library(&case, false).await;
        for (mutation, delivered) in case.steps.iter_mut().zip(unharmed) {
            mutation.aim(&mut dice, &delivered.original, profile);
        }
        let (seen, novelty) = self.judge(&case).await;
        Ok(Batch { cases: vec![case], messages: novelty.len(), novelty: vec![novelty], seen })
    }

    async fn replay(&self, (): &mut (), case: &Case, _: bool) -> Result<Observed, Error> {
        Ok(self.judge(case).await.0)
    }

    fn simpler(&self, case: &Case) -> Vec<Case> {
        let with = |steps| Case { steps, ..case.clone() };
        let mut simpler: Vec<Case> =
            without_parts(&case.steps).into_iter().filter(|it| !it.is_empty()).map(with).collect();
        if let [only] = &case.steps[..] {
            let fewer = without_parts(&only.changes).into_iter();
            simpler.extend(fewer.map(|changes| with(vec![Mutation { changes, ..only.clone() }])));
        }
        simpler
    }

    fn steps(&self, case: &Case) -> usize {
        case.steps.len()
    }
}
