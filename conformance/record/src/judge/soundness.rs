//! Keeps the findings that watching alone can prove.

use mcpassay_spec::catalogue::{self, Basis, Requirement};
use mcpassay_spec::conversation::{Conversation, Exchange};
use mcpassay_spec::monitors::{Evidence, Finding, Findings, judge_in_full};
use mcpassay_spec::shapes::Shapes;
use mcpassay_spec::{PeerInfo, Role};

use super::entry::Entry;
use super::names::{Kind, Name};
use super::results::Results;
use super::window::Window;

/// The rules that a message keeps or breaks by itself, whatever it answers and whatever the revision.
const FORM: [&str; 21] = [
    "stdio.stdout.only-messages",
    "stdio.stdout.one-line",
    "jsonrpc.message.utf8",
    "jsonrpc.message.json",
    "jsonrpc.message.unique-keys",
    "jsonrpc.message.version",
    "jsonrpc.message.kind",
    "jsonrpc.message.params-object",
    "jsonrpc.response.result-or-error",
    "jsonrpc.result.object",
    "jsonrpc.error.code",
    "jsonrpc.error.message",
    "jsonrpc.notification.no-id",
    "client.message.utf8",
    "client.message.json",
    "client.message.one-line",
    "client.message.version",
    "client.message.kind",
    "client.message.unique-keys",
    "client.response.result-or-error",
    "client.response.error-shape",
];
/// The rules that rest on which request a progress notification is about.
const PROGRESS: [&str; 4] = ["progress.increases", "progress.stops", "http.stream.related", "client.progress.sent"];

/// How much of a session a window stands for.
pub struct Coverage<'a> {
    pub window: &'a Window,
    /// Whether only the rules on the form of a message can be judged.
    pub is_form_only: bool,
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
            _ if self.is_form_only => FORM.contains(&rule.id),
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
                let needs_all = evidence.requirement.basis == Basis::WholeSession;
                if entries().any(|it| (needs_all && it.continues_elsewhere) || self.explains(it, peer.role, evidence)) {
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
        if self.is_form_only {
            (findings.tools, findings.claims, findings.limits) = Default::default();
        }
        let events = findings.places.values().flat_map(|evidence| &evidence.events);
        let is_request = |at: &&usize| self.window.entries.get(**at).is_some_and(|it| it.is_request_from(Role::Server));
        self.faulty_requests.extend(events.filter(is_request));
        findings
    }

    /// Whether `entry`, which is among the `evidence` against `role`, shows that this one finding is not its fault.
    fn explains(&self, entry: &Entry, role: Role, evidence: &Evidence) -> bool {
        let (rule, message) = (evidence.requirement.id, entry.message());
        if PROGRESS.contains(&rule) {
            return entry.has_cancelled_token;
        } else if rule == "client.capabilities.respected" || rule.ends_with(".only-if-declared") {
            // A faulty declaration says nothing of what its sender has.
            let body = message.get("result").unwrap_or(&message["params"]);
            return entry.from() != role && body.get("protocolVersion").is_some() && !body["capabilities"].is_object();
        }
        // A finding on a shape begins with the member. These must go back as they came, whatever their type.
        let echoed = match evidence.observed.split(':').next().unwrap_or_default() {
            "/progressToken" => Kind::Token(role.other()),
            "/cursor" => Kind::Cursor,
            "/requestState" => Kind::State,
            member if member.starts_with("/_meta/") && member.ends_with("subscriptionId") => Kind::Id(role.other()),
            _ => return false,
        };
        let was_given = |name: &Name| self.window.count(*name) > 0 || entry.continues_elsewhere;
        entry.from() == role && entry.names.used.iter().any(|name| name.kind == echoed && was_given(name))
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
            (self.is_form_only || !self.is_stateless) && matches!(status, Some(400..500))
        };
        is_ambiguous || if role == Role::Server { is_turned_away() } else { self.faulty_requests.contains(&at) }
    }
}

#[cfg(test)]
mod tests {
    use mcpassay_spec::Revision;

    use super::*;

    #[test]
    fn the_named_rules_exist_and_those_on_a_servers_form_do_in_every_revision() {
        for id in FORM.iter().chain(&PROGRESS) {
            let rule = catalogue::find(id).unwrap_or_else(|| panic!("{id}"));
            let is_everywhere = rule.revisions().eq(Revision::ALL);
            assert!(is_everywhere || rule.role == Role::Client || !FORM.contains(id), "{id}");
        }
    }
}
