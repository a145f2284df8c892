//! The [`Context`] that all monitors of a conversation share, and the methods with which they note a finding.

use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::collections::BTreeSet;

use serde_json::Value;

use super::findings::{Evidence, Finding, Findings};
use super::place::Locator;
use crate::catalogue::Requirement;
use crate::conversation::{Call, Conversation, Exchange, Received, Reply};
use crate::shapes::Shapes;
use crate::transcript::EventKind;
use crate::{Feature, PeerInfo, Revision};

pub type Rule = &'static Requirement;

/// One conversation with a peer, and what has been found in it so far.
pub struct Context<'a> {
    pub peer: &'a PeerInfo,
    pub conversation: &'a Conversation,
    pub shapes: &'a Shapes,
    /// Whether every place is kept, and evidence for a rule keeps its events as evidence against one does.
    pub in_full: bool,
    /// For each of our messages, whether it is its form that is being tried.
    pub tries_form: OnceCell<Vec<bool>>,
    /// What the findings that are being noted have in common.
    place: RefCell<Option<String>>,
    advice: Cell<Option<&'static str>>,
    in_message: Cell<bool>,
    findings: RefCell<Findings>,
    /// The addresses of the rules that have held. Nearly every note says so again, and ids are slow to compare.
    have_held: RefCell<BTreeSet<usize>>,
}

/// `Held` if `ok`, and `Broke` otherwise.
pub fn must(ok: bool) -> Finding {
    if ok { Finding::Held } else { Finding::Broke }
}

/// `Held` if `ok`. Otherwise `Broke` if we are `sure`, and `Doubt` if not.
pub fn must_if_sure(ok: bool, sure: bool) -> Finding {
    if ok || sure { must(ok) } else { Finding::Doubt }
}

/// A value as JSON, cut to fit in a sentence.
pub fn brief(value: &Value) -> String {
    struct Start(Vec<u8>);
    impl std::io::Write for Start {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            let taken = bytes.len().min(480 - self.0.len());
            self.0.extend(&bytes[..taken]);
            Ok(taken)
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut start = Start(Vec::new());
    // The writer stops a long value early, which is the point.
    let _ = serde_json::to_writer(&mut start, value);
    let text = String::from_utf8_lossy(&start.0);
    text.char_indices().nth(100).map_or_else(|| text.to_string(), |(end, _)| format!("{}…", &text[..end]))
}

impl<'a> Context<'a> {
    pub fn new(peer: &'a PeerInfo, conversation: &'a Conversation, shapes: &'a Shapes) -> Self {
        let (in_full, tries_form, place, advice, in_message, findings, have_held) = Default::default();
        Self { peer, conversation, shapes, in_full, tries_form, place, advice, in_message, findings, have_held }
    }

    pub fn into_findings(self) -> Findings {
        self.findings.into_inner()
    }

    pub fn findings(&self) -> RefMut<'_, Findings> {
        self.findings.borrow_mut()
    }

    fn locator(&self) -> Locator<'_> {
        Locator { peer: self.peer, conversation: self.conversation, tries_form: self.tries_form.get() }
    }

    /// Where the evidence in `events` is.
    pub fn place_of(&self, events: &[usize]) -> String {
        self.locator().place_of(events)
    }

    /// What `judge` notes is at `place`, whatever its events show.
    pub fn at_place(&self, place: String, judge: impl FnOnce()) {
        let outer = self.place.replace(Some(place));
        judge();
        self.place.replace(outer);
    }

    /// What `judge` notes gets `advice`, if there is any, in place of its rule's.
    pub fn advising(&self, advice: Option<&'static str>, judge: impl FnOnce()) {
        let outer = self.advice.replace(advice);
        judge();
        self.advice.set(outer);
    }

    /// As [`Self::note`], for a finding that rests on what a message of the peer's holds.
    pub fn note_content(
        &self,
        rule: Rule,
        finding: Finding,
        expected: &str,
        shown: impl FnOnce() -> (String, Vec<usize>),
    ) {
        self.in_message.set(true);
        self.note(rule, finding, expected, shown);
        self.in_message.set(false);
    }

    pub fn claim(&self, behaviour: &'static str) {
        self.findings.borrow_mut().claims.insert(behaviour);
    }

    pub fn binds(&self, rule: Rule) -> bool {
        rule.exists_in(self.peer.revision) && rule.transports.contains(&self.peer.transport)
    }

    /// The newer revisions that a peer of this one could have agreed to, and whose content it may use by mistake.
    pub fn later_revisions(&self) -> impl Iterator<Item = Revision> {
        Revision::ALL.into_iter().filter(|&later| later > self.peer.revision && later.has(Feature::Handshake))
    }

    /// Judges a message's shape under `rule`, or under `too_new` if it would fit a later revision.
    ///
    /// `problem` gives what is wrong in a revision, and its outer `None` that the revision lacks the message.
    pub fn on_shape(
        &self,
        [rule, too_new]: [Rule; 2],
        events: &[usize],
        problem: impl Fn(Revision) -> Option<Option<String>>,
    ) {
        let Some(found) = problem(self.peer.revision) else { return };
        let fits_later = found.is_some() && self.later_revisions().any(|later| problem(later) == Some(None));
        let (rule, expected) = match fits_later {
            true => (too_new, format!("only what {} defines", self.peer.revision)),
            false => (rule, "the shape that the schema gives".into()),
        };
        self.note_content(rule, must(found.is_none()), &expected, || (found.unwrap_or_default(), events.to_vec()));
    }

    /// Records a finding, unless the rule does not bind here or there is already one of the same or a higher rank.
    pub fn note(&self, rule: Rule, finding: Finding, expected: &str, shown: impl FnOnce() -> (String, Vec<usize>)) {
        if finding == Finding::Held && !self.have_held.borrow_mut().insert(std::ptr::from_ref(rule).addr()) {
            return;
        }
        let ranks_highest = self.findings.borrow().evidence.get(rule.id).is_none_or(|known| known.finding < finding);
        let has_place = self.in_full && finding > Finding::Held;
        if !self.binds(rule) || !(ranks_highest || has_place) {
            return;
        }
        let (expected, (observed, mut events)) = match finding {
            Finding::Unserved | Finding::Doubt | Finding::Broke => (expected.to_owned(), shown()),
            Finding::Held if self.in_full => (String::new(), (String::new(), shown().1)),
            Finding::Held | Finding::Moot => Default::default(),
        };
        events.sort_unstable();
        events.dedup();
        // What a tool, resource or prompt gives is its own, whatever the form of the request.
        let is_content = self.in_message.get()
            && ["tools.", "resources.", "prompts.", "content."].iter().any(|it| rule.id.starts_with(it));
        let found = || if is_content { self.locator().place_of_content(&events) } else { self.place_of(&events) };
        let place = (finding > Finding::Held).then(|| self.place.borrow().clone().unwrap_or_else(found));
        let (place, advice, in_message) = (place.unwrap_or_default(), self.advice.get(), self.in_message.get());
        let evidence = Evidence { requirement: rule, finding, place, expected, observed, advice, in_message, events };
        let (mut findings, key) = (self.findings(), (rule.id, evidence.place.clone()));
        if has_place && findings.places.get(&key).is_none_or(|known| known.finding < finding) {
            findings.places.insert(key, evidence.clone());
        }
        if ranks_highest {
            findings.evidence.insert(rule.id, evidence);
        }
    }

    pub fn held(&self, rule: Rule) {
        self.note(rule, Finding::Held, "", Default::default);
    }

    pub fn moot(&self, rule: Rule) {
        self.note(rule, Finding::Moot, "", Default::default);
    }

    /// Judges the reply to `call`.
    pub fn note_reply(&self, rule: Rule, call: &Call, finding: Finding, expected: &str) {
        self.note(rule, finding, expected, || (self.describe(call), self.events_of(call)));
    }

    /// Judges a message from the peer, in which `problem` is what is wrong.
    pub fn on_message(&self, rule: Rule, message: &Received, problem: Option<String>, expected: &str) {
        let finding = must(problem.is_none());
        self.note_content(rule, finding, expected, || (problem.unwrap_or_default(), self.events_around(message)));
    }

    /// Judges one value in a message from the peer.
    pub fn on_value(&self, rule: Rule, message: &Received, value: &Value, ok: bool, expected: &str) {
        let observed = || if value.is_null() { "null, or no such member".into() } else { brief(value) };
        self.note_content(rule, must(ok), expected, || (observed(), self.events_around(message)));
    }

    /// Judges the head of an HTTP response.
    pub fn on_head(&self, rule: Rule, exchange: &Exchange, finding: Finding, expected: &str) {
        let Some(head) = &exchange.head else { return };
        self.note(rule, finding, expected, || {
            let media_type = head.headers.get("Content-Type").map(|name| format!(", as {name}")).unwrap_or_default();
            let events = [exchange.at, head.at].into_iter().chain(exchange.body_at);
            (format!("the status {}{media_type}", head.status), events.collect())
        });
    }

    /// Our messages.
    pub fn calls(&self) -> &'a [Call] {
        &self.conversation.calls
    }

    /// The peer's messages.
    pub fn received(&self) -> &'a [Received] {
        &self.conversation.received
    }

    pub fn exchanges(&self) -> &'a [Exchange] {
        &self.conversation.exchanges
    }

    pub fn response(&self, call: &Call) -> Option<&'a Received> {
        self.conversation.response(call)
    }

    pub fn exchange(&self, call: &Call) -> Option<&'a Exchange> {
        call.exchange.map(|exchange| &self.conversation.exchanges[exchange])
    }

    pub fn status(&self, call: &Call) -> Option<u16> {
        self.exchange(call)?.status()
    }

    pub fn ms(&self, at: usize) -> u64 {
        self.conversation.events[at].ms
    }

    /// The events of a call and of all that came of it.
    pub fn events_of(&self, call: &Call) -> Vec<usize> {
        let mut events = vec![call.at];
        events.extend(call.cancelled_at);
        events.extend(call.responses.iter().take(2).map(|&response| self.conversation.received[response].at));
        if let Some(exchange) = self.exchange(call) {
            events.extend(exchange.head.as_ref().map(|head| head.at).into_iter().chain(exchange.body_at));
        }
        events
    }

    pub fn events_around(&self, message: &Received) -> Vec<usize> {
        message.answers.map(|call| self.conversation.calls[call].at).into_iter().chain([message.at]).collect()
    }

    /// What came of `call`, in words.
    pub fn describe(&self, call: &Call) -> String {
        let status = self.status(call).filter(|status| *status >= 300);
        let status = status.map(|status| format!(", with the status {status}")).unwrap_or_default();
        match self.conversation.reply(call) {
            Reply::Result(result) if result["isError"] == true => format!("a result with isError{status}"),
            Reply::Result(result) => format!("the result {}{status}", brief(result)),
            Reply::Error(error) => format!("the error {} {}{status}", brief(&error["code"]), brief(&error["message"])),
            Reply::Status(status) => format!("the status {status}, and no response"),
            Reply::Silence
                if self.exchange(call).is_some_and(|exchange| exchange.streams() && exchange.end.is_some()) =>
            {
                "a stream that ended with no response".into()
            }
            Reply::Unknown
                if let Some(error) = self.conversation.response(call).and_then(|it| it.value.get("error")) =>
            {
                format!("the error {} {}{status}", brief(&error["code"]), brief(&error["message"]))
            }
            Reply::Unknown if let Some(status @ 300..) = self.status(call) => format!("the status {status}"),
            Reply::Silence | Reply::Unknown => "no response".into(),
            Reply::Down => self.describe_end(call),
        }
    }

    fn describe_end(&self, call: &Call) -> String {
        let exit = self.conversation.events.iter().find_map(|event| match &event.kind {
            EventKind::Exit { status } => Some(format!("the process ended ({status})")),
            _ => None,
        });
        let broken = || Some(format!("the connection failed: {}", self.exchange(call)?.end.as_ref()?.error.as_ref()?));
        exit.or_else(broken).unwrap_or_else(|| "the peer closed the connection".into())
    }
}
