//! One client's traffic with one server, in one era.

use std::collections::HashMap;

use mcpassay_spec::conversation::{Conversation, same_id};
use mcpassay_spec::transcript::{Event, EventKind};
use mcpassay_spec::{Feature, PeerInfo, Revision, Role, Transport};
use serde_json::{Value, json};

use super::entry::Entry;
use super::lists::List;
use super::names::{Kind, Name, is_retry};
use super::results::Results;
use super::soundness::Coverage;
use super::terms::Terms;
use super::tokens::CancelledTokens;
use super::window::Window;

/// What the open requests that are set aside may weigh, and what each costs beside its bytes.
const MAX_ASIDE: usize = 16 << 20;
const OVERHEAD: usize = 512;
const OUT_OF_REACH: &str = "messages that refer to something too far back, or to something that was not recorded";
const NO_ID: &str = "which request an error without an id answers";
const TASKS: &str = "messages that belong to tasks or to another extension";

pub struct Session {
    id: u64,
    transport: Transport,
    /// The command or the URL.
    server: String,
    pub terms: Terms,
    window: Window,
    tools: List,
    prompts: List,
    cancelled: CancelledTokens,
    /// Open requests that the window has no room for, by their ids and tokens. One returns when it is referred to.
    aside: HashMap<Name, Entry>,
    aside_bytes: usize,
    /// Whether something of it may not have been recorded.
    pub has_gap: bool,
    /// Whether it has no id on HTTP, so that it may be the traffic of several clients.
    pub is_anonymous: bool,
    /// Whether it has messages that are not in the window.
    pub has_past: bool,
    /// The sides that have sent something which their peer may have read otherwise than the monitors do.
    garbled: Vec<Role>,
}

impl Session {
    pub fn new(transport: Transport, stateless: Option<Revision>, server: &str, results: &mut Results) -> Self {
        let (tools, prompts, aside, aside_bytes, has_gap, is_anonymous, has_past, garbled) = Default::default();
        let (terms, window) = (Terms { stateless, ..Terms::default() }, Window::new(transport));
        let (id, server) = (results.new_session(), server.to_owned());
        Self {
            id,
            transport,
            server,
            terms,
            window,
            tools,
            prompts,
            cancelled: CancelledTokens::default(),
            aside,
            aside_bytes,
            has_gap,
            is_anonymous,
            has_past,
            garbled,
        }
    }

    /// Whether `entry` answers a request of the client's that is open here.
    pub fn awaits(&self, entry: &Entry) -> bool {
        entry.method().is_empty() && self.window.open_calls().any(|call| same_id(call.id(), &entry.message()["id"]))
    }

    /// Whether `entry` refers to a request of this session.
    pub fn knows(&self, entry: &Entry, results: &Results) -> bool {
        entry.names.used.iter().any(|name| name.requester().is_some() && results.seen.may_have(self.id, *name))
    }

    pub fn take(&mut self, mut entry: Entry, results: &mut Results) {
        let opens = entry.method() == "initialize" && entry.from() == Role::Client;
        if opens && self.terms.is_answered {
            self.reopen(results);
        }
        if self.should_turn_over(&entry) {
            self.turn_over(false, results);
        }
        self.bring_back(&entry);
        self.notice(&entry, results);
        self.cancelled.take(&entry, &self.window);
        entry.has_cancelled_token = self.cancelled.has_token_of(&entry);
        if let Some(why) = self.why_left_out(&entry, results) {
            if !why.is_empty() && !entry.messages().is_empty() {
                self.judge_form(entry.from(), &self.window.around(&entry), results);
            }
            return self.leave_out(&entry, why, results);
        }
        let is_elsewhere = |name: &Name| name.is_carried_back() && self.may_be_elsewhere(*name, entry.from(), results);
        entry.continues_elsewhere = entry.names.used.iter().any(is_elsewhere);
        entry.names.given.iter().for_each(|name| results.seen.insert(self.id, *name));
        if entry.is_request_from(Role::Client) {
            entry.messages().iter().for_each(|request| self.terms.learn_request(request));
        }
        let request = self.window.request_of(&entry).cloned();
        match entry.event.kind {
            // The client is sent elsewhere or has to log in, and will ask again.
            EventKind::Status { status: 300..=399 | 401 | 403 | 407, .. } => {
                return request.iter().for_each(|request| self.window.forget(request));
            }
            // The body of an HTTP error may be anything.
            EventKind::Body { .. } if entry.message().get("jsonrpc").is_none() => {}
            _ if entry.is_garbled() => self.note_garbled(entry.from()),
            _ => {}
        }
        let (is_end, calls) = (matches!(entry.event.kind, EventKind::End { .. }), self.window.conversation.calls.len());
        self.window.push(entry);
        self.learn(calls, is_end, results);
    }

    /// Takes `entry` without judging it, or anything that refers to it.
    pub fn leave_out(&mut self, entry: &Entry, why: &'static str, results: &mut Results) {
        entry.names.given.iter().for_each(|name| results.seen.insert(self.id, *name));
        self.has_past = true;
        if !entry.messages().is_empty() && !why.is_empty() {
            results.leave_out(why);
        }
    }

    /// Takes what `entry` says of the lists, whether or not it is judged.
    pub fn notice(&mut self, entry: &Entry, results: &mut Results) {
        let (line, ms) = (entry.line, entry.event.ms);
        self.tools.watch(self.would_hear("tools", "toolsListChanged"), line);
        self.prompts.watch(self.would_hear("prompts", "promptsListChanged"), line);
        for message in entry.messages() {
            let id = Name::new(Kind::Id(Role::Client), &message["id"]);
            match (entry.from(), message["method"].as_str()) {
                (Role::Client, Some("tools/list")) => self.tools.ask(id, line),
                (Role::Client, Some("prompts/list")) => self.prompts.ask(id, line),
                (Role::Server, Some("notifications/tools/list_changed")) => self.tools.invalidate(ms),
                (Role::Server, Some("notifications/prompts/list_changed")) => self.prompts.invalidate(ms),
                (Role::Server, None) => {
                    self.tools.add_page(id, &message["result"], "tools", ms);
                    self.prompts.add_page(id, &message["result"], "prompts", ms);
                    results.note_tools(&message["result"]["tools"]);
                }
                _ => {}
            }
        }
    }

    /// Whether silence means that `list` has not changed. `filter` is what a subscription to it asks for.
    fn would_hear(&self, list: &str, filter: &str) -> bool {
        let announces = self.terms.server.capabilities.as_ref().map(|it| it[list]["listChanged"] == true);
        if self.terms.stateless.is_none() {
            return self.transport != Transport::Http || announces == Some(false) || self.window.has_open_stream();
        }
        let mut listens = self.window.open_calls().filter(|call| call.method() == "subscriptions/listen");
        announces == Some(true) && listens.any(|call| call.params()["notifications"][filter] == true)
    }

    pub fn gap(&mut self, results: &mut Results) {
        self.turn_over(true, results);
        (self.tools, self.prompts, self.aside, self.aside_bytes) = Default::default();
        self.has_gap = true;
    }

    pub fn finish(mut self, results: &mut Results) {
        let open = self.window.open_calls().filter(|call| call.method() != "subscriptions/listen").count();
        let aside = self.aside.keys().filter(|name| matches!(name.kind, Kind::Id(_))).count();
        results.count_by("requests that were still open at the end, which is held against nobody", open + aside);
        self.judge(true, results);
    }

    /// A second handshake sets new terms.
    fn reopen(&mut self, results: &mut Results) {
        self.judge(false, results);
        self.has_gap |= !self.terms.is_refused;
        let mut fresh = Window::new(self.transport);
        let is_stream = |entry: &&Entry| {
            let request = self.window.request_of(entry).filter(|request| request.bytes().is_empty());
            request.is_some() && entry.messages().is_empty()
        };
        self.window.entries.iter().filter(is_stream).for_each(|entry| fresh.push(entry.clone()));
        (self.window, self.terms, self.has_past) = (fresh, Terms::default(), true);
    }

    /// A window ends before a request if it can, so that what trails a response stays with it.
    fn should_turn_over(&self, entry: &Entry) -> bool {
        let is_opening = self.terms.asked.is_some() && !self.terms.is_answered;
        let is_reused = |is_id: bool| {
            let names = entry.names.given.iter().filter(|name| name.requester().is_some());
            names.filter(|name| matches!(name.kind, Kind::Id(_)) == is_id).any(|name| self.window.count(*name) > 0)
        };
        // A name that may be used again once its request is over is kept apart from its earlier use.
        let may_reuse_id = self.is_anonymous || (self.terms.stateless.is_some() && !is_retry(entry.message()));
        let times = match () {
            () if is_opening => 16,
            () if entry.is_request_from(Role::Client) && !is_retry(entry.message()) => 1,
            () => 2,
        };
        self.window.is_full(times) || (!is_opening && if is_reused(true) { may_reuse_id } else { is_reused(false) })
    }

    fn turn_over(&mut self, after_gap: bool, results: &mut Results) {
        if !self.window.has_news() && !after_gap {
            return;
        }
        self.judge(false, results);
        for request in self.window.turn_over(after_gap).into_iter().filter(|entry| entry.exchange().is_none()) {
            let weight = request.bytes().len() + OVERHEAD;
            for name in request.names.given.iter().filter(|name| name.requester().is_some()) {
                if self.aside_bytes + weight <= MAX_ASIDE && self.aside.insert(*name, request.clone()).is_none() {
                    self.aside_bytes += weight;
                }
            }
        }
        let open: Vec<&str> = self.window.open_calls().filter_map(|call| call.params()["name"].as_str()).collect();
        self.tools.turn_over(&open);
        self.prompts.turn_over(&open);
        self.has_past = true;
    }

    fn bring_back(&mut self, entry: &Entry) {
        for name in entry.names.used.iter().chain(&entry.names.given) {
            let Some(request) = self.aside.get(name).cloned() else { continue };
            for gone in request.names.given.iter().filter_map(|name| self.aside.remove(name)) {
                self.aside_bytes = self.aside_bytes.saturating_sub(gone.bytes().len() + OVERHEAD);
            }
            self.window.push(request);
        }
    }

    /// Why `entry` cannot be judged in this window. An empty reason is not worth telling.
    fn why_left_out(&self, entry: &Entry, results: &Results) -> Option<&'static str> {
        let (from, request) = (entry.from(), self.window.request_of(entry));
        let is_stateless = self.terms.stateless.is_some();
        let resumed = |entry: &Entry| Name::new(Kind::EventId, &entry.request_headers()?.get("Last-Event-Id")?.into());
        let is_task = |message: &Value| {
            message["params"]["task"].is_object() || message["method"].as_str().is_some_and(|it| it.contains("tasks/"))
        };
        let is_here = |name: &Name| self.window.count(*name) > 0;
        let is_elsewhere = |name: &Name| !name.is_carried_back() && self.may_be_elsewhere(*name, from, results);
        // What comes in answer to a POST needs no name to show what it is about.
        let is_own = self.transport == Transport::Http
            && request.is_some_and(|it| it.is_request_from(Role::Client))
            && (is_stateless || entry.method().is_empty());
        let has_no_id = entry.message().get("error").is_some() && entry.message()["id"].is_null() && !is_own;
        let is_in_body = matches!(entry.event.kind, EventKind::Body { .. });
        let is_taken = |name: &Name| name.requester().is_some() && is_here(name);
        match () {
            () if entry.exchange().is_some() && entry.request_headers().is_none() && request.is_none() => {
                Some(if is_in_body { "" } else { OUT_OF_REACH })
            }
            () if entry.messages().iter().any(is_task) => Some(TASKS),
            () if entry.is_stateless() && !is_stateless => Some(""),
            () if resumed(entry).is_some_and(|name| !is_here(&name)) => Some(OUT_OF_REACH),
            // A resumed stream repeats what its client may have missed.
            () if request.and_then(resumed).is_some()
                && entry.names.given.iter().any(|name| name.kind == Kind::EventId && is_here(name)) =>
            {
                Some("")
            }
            () if self.is_anonymous
                && (entry.names.given.iter().any(is_taken)
                    || (!is_stateless && entry.is_request_from(Role::Server))) =>
            {
                Some("messages that cannot be told from those of other clients, for lack of a session's id")
            }
            () if !is_own && entry.names.used.iter().any(is_elsewhere) => Some(OUT_OF_REACH),
            () if has_no_id && !is_in_body && (self.has_past || self.has_gap) => Some(NO_ID),
            () => None,
        }
    }

    /// Whether `name`, which `from` uses, may have been given in something that is not in the window.
    fn may_be_elsewhere(&self, name: Name, from: Role, results: &Results) -> bool {
        let (is_here, is_stateless) = (self.window.count(name) > 0, self.terms.stateless.is_some());
        let is_seen = || results.seen.may_have(self.id, name);
        match name.kind {
            Kind::LogLevel => is_stateless && is_seen() && (!is_here || !self.aside.is_empty()),
            _ if is_here => false,
            // Without a handshake these outlive a connection.
            Kind::Cursor | Kind::State if is_stateless && !self.window.has_kind(name.kind) => true,
            _ => is_seen() || self.has_gap || self.is_anonymous || self.garbled.contains(&from.other()),
        }
    }

    fn note_garbled(&mut self, role: Role) {
        if !self.garbled.contains(&role) {
            self.garbled.push(role);
        }
    }

    /// Takes what the last event shows. Before it there were `calls` messages of the client's.
    fn learn(&mut self, calls: usize, is_end: bool, results: &mut Results) {
        let conversation = &self.window.conversation;
        let Some((at, event)) = conversation.events.iter().enumerate().next_back() else { return };
        let came = conversation.received.iter().rev().take_while(|message| message.at == at);
        let answered: Vec<_> =
            came.filter_map(|message| Some((&conversation.calls[message.answers?], message))).collect();
        for call in conversation.calls[calls..].iter().chain(answered.iter().map(|(call, _)| *call)) {
            match (call.method(), call.params()["name"].as_str()) {
                ("tools/call", Some(name)) => self.tools.note_use(name, event.ms),
                ("prompts/get", Some(name)) => self.prompts.note_use(name, event.ms),
                _ => {}
            }
        }
        // An HTTP status alone may refuse a handshake.
        let opening = conversation.calls.iter().find(|call| is_end && call.method() == "initialize");
        opening
            .into_iter()
            .chain(answered.iter().map(|(call, _)| *call))
            .for_each(|call| self.terms.learn_reply(conversation, call));

        let has_wrong_id =
            answered.iter().any(|(call, response)| !response.id().is_null() && !same_id(call.id(), response.id()));
        let may_extend = self.terms.server.capabilities.as_ref().is_none_or(|it| it["extensions"].is_object());
        let is_extension = |kind: &str| may_extend && !["complete", "input_required"].contains(&kind);
        let extended = answered
            .iter()
            .find(|(_, response)| response.value["result"]["resultType"].as_str().is_some_and(is_extension));
        if let Some(request) = extended.map(|(call, _)| self.window.entries[call.at].clone()) {
            self.window.forget(&request);
            results.leave_out(TASKS);
        }
        if has_wrong_id {
            self.note_garbled(Role::Server);
        }
    }

    /// Judges both ends. With `is_last`, the session has shown all that it will.
    fn judge(&mut self, is_last: bool, results: &mut Results) {
        if !(self.window.has_news() || (is_last && self.has_past)) {
            return;
        }
        let saw_start = !self.has_gap;
        let [server, client] = [Role::Server, Role::Client].map(|role| self.terms.revision(role, saw_start));
        let Conversation { calls, frames, .. } = &self.window.conversation;
        if server.is_some() && !frames.is_empty() {
            results.note_judged(&self.server);
        } else if !calls.is_empty() || !frames.is_empty() {
            results.note_unjudged(&self.server, server.is_none() && self.terms.has_served);
        }
        if server.is_none() {
            self.judge_form(Role::Server, &self.window, results);
        }
        let Some(revision) = client.filter(|_| server.is_some() || !calls.is_empty()) else {
            let why = "messages of a session that shows no revision which mcpassay knows";
            return results.leave_out_by(why, calls.len());
        };
        let mut coverage = self.coverage(&self.window, false);
        if let Some(revision) = server {
            let (peer, conversation) = (self.peer(Role::Server, revision), &self.window.conversation);
            let findings = coverage.findings(&peer, conversation, results);
            results.add(&peer, &self.terms.server.info, &self.server, conversation, findings);
            self.tools.in_doubt().for_each(|name| results.note_doubt(name));
        } else {
            let requests = self.window.conversation.calls.len();
            results.count_by("messages under a revision that their server did not take up", requests);
        }
        let (mut peer, mut conversation) = (self.peer(Role::Client, revision), self.window.as_server());
        peer.routine.methods = methods(&conversation);
        if is_last {
            // That is how a transcript says that a client has no more to send.
            let end = conversation
                .events
                .last()
                .map(|last| Event { kind: EventKind::GaveUp { call: None, waited_ms: 0 }, ..last.clone() });
            conversation.extend(end);
        }
        let findings = coverage.findings(&peer, &conversation, results);
        results.add(&peer, &self.terms.client.info, &self.server, &conversation, findings);
    }

    /// Judges only the form of what `role` sent in `window`.
    fn judge_form(&self, role: Role, window: &Window, results: &mut Results) {
        // The report needs a revision, so it gets the one that was tried.
        let revision = self.terms.revision(Role::Client, true).unwrap_or(Revision::newest_with(Feature::Handshake));
        let as_server = (role == Role::Client).then(|| window.as_server());
        let (peer, conversation) = (self.peer(role, revision), as_server.as_ref().unwrap_or(&window.conversation));
        let findings = self.coverage(window, true).findings(&peer, conversation, results);
        // The sound refusal of a probe is not worth a subject that has no name.
        if self.terms.has_served || !findings.places.is_empty() {
            results.add(&peer, &self.terms.peer(role).info, &self.server, conversation, findings);
        }
    }

    fn coverage<'a>(&'a self, window: &'a Window, is_form_only: bool) -> Coverage<'a> {
        Coverage {
            window,
            is_form_only,
            is_stateless: self.terms.stateless.is_some(),
            is_whole: !self.has_gap && !self.is_anonymous,
            garbled: &self.garbled,
            has_declaration: self.terms.server.capabilities.is_some(),
            faulty_requests: Vec::new(),
        }
    }

    fn peer(&self, role: Role, revision: Revision) -> PeerInfo {
        let mut peer = PeerInfo::new(role, revision, self.transport);
        // A recording cannot show what else a peer speaks, so that is never held against it.
        peer.spoken = Revision::ALL.into();
        peer.capabilities = self.terms.peer(role).capabilities.clone().unwrap_or_else(|| match role {
            Role::Server => {
                json!({"tools": {}, "resources": {"subscribe": true}, "prompts": {}, "logging": {}, "completions": {}})
            }
            Role::Client => Value::Null,
        });
        if role == Role::Server {
            (peer.tools, peer.prompts) = (self.tools.in_use(), self.prompts.in_use());
        }
        (peer.routine.by_hand, peer.routine.repeats_calls) = (true, true);
        peer
    }
}

/// The methods of a client's requests, each once.
fn methods(conversation: &Conversation) -> Vec<String> {
    let requests = conversation.received.iter().filter(|message| message.is_request());
    let methods: std::collections::BTreeSet<&str> = requests.map(|request| request.method()).collect();
    methods.into_iter().map(str::to_owned).collect()
}
