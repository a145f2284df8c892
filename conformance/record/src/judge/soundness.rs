//! Keeps the findings that watching alone can prove.

use mcpassay_spec::catalogue::{self, Basis, Requirement};
use mcpassay_spec::conversation::{Conversation, Exchange};
use mcpassay_spec::monitors::{Evidence, Finding, Findings, judge_in_full};
use mcpassay_spec::shapes::Shapes;
use mcpassay_spec::{PeerInfo, Role};

use super::results::Results;
use super::window::Window;

/// How much of a session a window stands for.
pub struct Coverage<'a> {
    pub window: &'a Window,
    pub is_stateless: bool,
    /// Whether the session is all of one client's traffic, and no more.
    pub is_whole: bool,
    pub garbled: &'a [Role],
    pub has_declaration: bool,
    /// The events of the server's requests that break a rule. The server is judged first.
    pub faulty_requests: Vec<usize>,
}

impl Coverage<'_> {
    pub fn findings(&mut self, peer: &PeerInfo, conversation: &Conversation, results: &mut Results) -> Findings {
        let mut findings = judge_in_full(peer, conversation, &Shapes::Table);
        let can_judge = |rule: &Requirement| match rule.basis {
            Basis::Messages => true,
            Basis::WholeSession => self.is_whole && !self.garbled.contains(&peer.role.other()),
            Basis::Declaration => self.has_declaration,
            Basis::Provocation | Basis::Control | Basis::Secret => false,
        };
        let mut keeps = |evidence: &mut Evidence| match evidence.finding {
            _ if !can_judge(evidence.requirement) => false,
            // A real client may ask for what is not there.
            Finding::Unserved => false,
            Finding::Moot | Finding::Held => true,
            Finding::Doubt | Finding::Broke => {
                let entries = || evidence.events.iter().filter_map(|&at| self.window.entries.get(at));
                if evidence.requirement.basis == Basis::WholeSession && entries().any(|it| it.continues_elsewhere) {
                    return false;
                } else if entries().any(|entry| entry.is_redacted) {
                    results.limit("what looked wrong in a message in which a secret was hidden");
                    return false;
                }
                let line = entries().rfind(|entry| entry.from() == peer.role).or_else(|| entries().next_back());
                evidence.observed.extend(line.map(|entry| format!(" (line {} of the recording)", entry.line)));
                !evidence.events.iter().any(|&at| self.excuses(peer.role, at))
            }
        };
        findings.evidence.retain(|_, evidence| keeps(evidence));
        findings.places.retain(|_, evidence| keeps(evidence));
        for occasions in [&mut findings.allowed, &mut findings.restricted] {
            let mut last = ("", false);
            // They are sorted by rule, and the catalogue is slow to search.
            occasions.retain(|occasion| {
                if last.0 != occasion.rule {
                    last = (occasion.rule, catalogue::find(occasion.rule).is_some_and(can_judge));
                }
                last.1
            });
        }
        findings.causes.clear();
        let events = findings.places.values().flat_map(|evidence| &evidence.events);
        let is_request = |at: &&usize| self.window.entries.get(**at).is_some_and(|it| it.is_request_from(Role::Server));
        self.faulty_requests.extend(events.filter(is_request));
        findings
    }

    /// Whether the other end's doing could explain what `role` did about the event `at`.
    fn excuses(&self, role: Role, at: usize) -> bool {
        let Some(entry) = self.window.entries.get(at) else { return false };
        let mut names = entry.names.given.iter().chain(&entry.names.used);
        let is_ambiguous = names.any(|name| name.requester() == Some(role.other()) && self.window.count(*name) > 1);
        // A session may have ended, or been named wrongly, in ways that the recording does not show.
        let is_turned_away = || {
            let is_in = |exchange: &&Exchange| {
                exchange.at == at
                    || exchange.body_at == Some(at)
                    || exchange.head.as_ref().is_some_and(|head| head.at == at)
            };
            let status = self.window.conversation.exchanges.iter().find(is_in).and_then(|exchange| exchange.status());
            !self.is_stateless && matches!(status, Some(400..500))
        };
        is_ambiguous || if role == Role::Server { is_turned_away() } else { self.faulty_requests.contains(&at) }
    }
}
