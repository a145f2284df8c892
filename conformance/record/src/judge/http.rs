//! Sorts the exchanges of one port into sessions. Any number of clients may share it.

use std::collections::{BTreeMap, HashMap};

use mcpassay_spec::transcript::EventKind;
use mcpassay_spec::wire::{META_CLIENT, SESSION_HEADER, VERSION_HEADER};
use mcpassay_spec::{Feature, Revision, Role, Transport};
use serde_json::Value;

use super::entry::Entry;
use super::results::Results;
use super::session::Session;
use super::stream::{UNKNOWN_REVISION, stateless_revision};

/// How many sessions are followed at once. Those that are over go first, and then the idlest.
const MAX_SESSIONS: usize = 256;
/// How many exchanges are followed at once. The end of one may have been lost.
const MAX_EXCHANGES: usize = 1 << 14;
/// How many events of a stream are held, while it may yet turn out to be one of HTTP+SSE.
const MAX_UNSORTED: usize = 8;
const NO_OPENING: &str = "requests of a session whose opening is not in the recording, or that was idle too long";

/// What leads to a session.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Id(String),
    /// The number of a client of HTTP+SSE.
    Stream(u32),
    /// The latest handshake of this [`agent`].
    Agent(String),
    /// All that tells apart the clients that have no handshake.
    Stateless(Revision, String),
}

enum Route {
    Session(u64),
    /// A GET that names no session.
    Unsorted(String, Vec<Entry>),
    Nowhere,
}

struct Followed {
    session: Session,
    last_line: u64,
    is_over: bool,
    /// Whether the same program has also agreed on another revision.
    has_rival: bool,
}

pub struct Sessions {
    server: String,
    /// By the line at which each began.
    sessions: BTreeMap<u64, Followed>,
    keys: HashMap<Key, u64>,
    /// By exchange, with the [`agent`] of one that holds `initialize`.
    routes: BTreeMap<usize, (Route, Option<String>)>,
}

/// The program that sent `request`, and the endpoint that it went to. One port may have several.
fn agent(request: &Entry) -> String {
    let EventKind::Request { url, headers, .. } = &request.event.kind else { return String::new() };
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    format!("{} {}?{query}", headers.get("User-Agent").unwrap_or_default(), path.trim_end_matches('/'))
}

impl Sessions {
    pub fn new(server: String) -> Self {
        Self { server, sessions: BTreeMap::new(), keys: HashMap::new(), routes: BTreeMap::new() }
    }

    pub fn take(&mut self, entry: Entry, results: &mut Results) {
        let Some(exchange) = entry.exchange() else { return };
        let (mut route, opener) = match entry.request_headers() {
            Some(_) => {
                let opens = entry.method() == "initialize" && entry.event.client == 0;
                (self.route(&entry, results), opens.then(|| agent(&entry)))
            }
            None => match self.routes.remove(&exchange) {
                Some(known) => known,
                // Its request was lost, so it may be of any session.
                None => return self.gap(results),
            },
        };
        let is_last = matches!(entry.event.kind, EventKind::End { .. });
        if let (Route::Session(id), Some(agent), EventKind::Status { status: 200..300, headers, .. }) =
            (&route, &opener, &entry.event.kind)
        {
            self.open(*id, agent, headers.get(SESSION_HEADER));
        }
        match &mut route {
            Route::Session(id) => self.give(*id, entry, results),
            Route::Unsorted(_, earlier) if entry.is_endpoint() => {
                let id = self.begin(Transport::Sse, None, entry.line, results);
                self.keys.insert(Key::Stream(entry.event.client), id);
                earlier.drain(..).chain([entry]).for_each(|entry| self.give(id, entry, results));
                route = Route::Session(id);
            }
            Route::Unsorted(agent, earlier) => {
                let latest = self.keys.get(&Key::Agent(agent.clone())).and_then(|id| self.sessions.get_mut(id));
                latest.into_iter().for_each(|latest| latest.session.notice(&entry, results));
                results.leave_out_by("messages that came on a stream that names no session", entry.messages().len());
                earlier.extend((earlier.len() < MAX_UNSORTED).then_some(entry));
            }
            Route::Nowhere => {}
        }
        self.routes.extend((!is_last).then_some((exchange, (route, opener))));
        if self.routes.len() > MAX_EXCHANGES {
            self.routes.pop_first();
        }
    }

    fn route(&mut self, entry: &Entry, results: &mut Results) -> Route {
        let EventKind::Request { method, headers, credentials, .. } = &entry.event.kind else { return Route::Nowhere };
        let (posts, version) = (method == "POST", headers.get(VERSION_HEADER));
        let in_header = version.and_then(|name| name.parse().ok()).filter(|it: &Revision| it.has(Feature::Stateless));
        let found = match headers.get(SESSION_HEADER) {
            _ if posts && entry.event.client > 0 => self.keys.get(&Key::Stream(entry.event.client)).copied(),
            None if entry.method() == "initialize" => Some(self.begin(Transport::Http, None, entry.line, results)),
            id if posts && (entry.is_stateless() || (in_header.is_some() && id.is_none())) => {
                let Some(revision) = (if entry.is_stateless() { stateless_revision(entry) } else { in_header }) else {
                    results.leave_out(UNKNOWN_REVISION);
                    return Route::Nowhere;
                };
                let name = &entry.message()["params"]["_meta"][META_CLIENT]["name"];
                let who = format!("{} {name} {:?}", agent(entry), credentials.get("Authorization"));
                let key = Key::Stateless(revision, who);
                let id = self.keys.get(&key).copied();
                let id = id.unwrap_or_else(|| self.begin(Transport::Http, Some(revision), entry.line, results));
                self.keys.insert(key, id);
                Some(id)
            }
            Some(id) => self.keys.get(&Key::Id(id.into())).copied(),
            None => {
                let is_its_own = |id: &u64| {
                    self.sessions.get(id).is_some_and(|Followed { session, has_rival, .. }| match version {
                        Some(version) => session.terms.agreed.as_ref().and_then(Value::as_str) == Some(version),
                        None => posts && !has_rival,
                    })
                };
                self.keys.get(&Key::Agent(agent(entry))).copied().filter(is_its_own)
            }
        };
        match found.and_then(|id| Some((id, self.sessions.get_mut(&id)?))) {
            Some((id, followed)) => {
                followed.is_over = method == "DELETE";
                Route::Session(id)
            }
            None if method == "GET" && headers.get(SESSION_HEADER).is_none() => {
                Route::Unsorted(agent(entry), Vec::new())
            }
            None => {
                results.leave_out_by(NO_OPENING, usize::from(entry.is_request_from(Role::Client)));
                Route::Nowhere
            }
        }
    }

    /// The server has taken the `initialize` of the session `id`, and may have given it a name.
    fn open(&mut self, id: u64, agent: &str, name: Option<&str>) {
        let asked = |id| self.sessions.get(&id).map(|it: &Followed| (it.session.terms.asked.clone(), it.has_rival));
        let earlier = self.keys.get(&Key::Agent(agent.into())).and_then(|earlier| asked(*earlier));
        let has_rival = earlier.zip(asked(id)).is_some_and(|(earlier, own)| earlier.1 || earlier.0 != own.0);
        let replaced =
            self.keys.insert(Key::Agent(agent.into()), id).and_then(|earlier| self.sessions.get_mut(&earlier));
        replaced.into_iter().for_each(|earlier| earlier.is_over |= earlier.session.is_anonymous);
        let Some(followed) = self.sessions.get_mut(&id) else { return };
        // A server that gives every client the same id tells none apart.
        let is_shared = name.is_some_and(|name| self.keys.insert(Key::Id(name.into()), id).is_some_and(|it| it != id));
        (followed.has_rival, followed.session.is_anonymous) = (has_rival, name.is_none() || is_shared);
    }

    fn begin(&mut self, transport: Transport, stateless: Option<Revision>, line: u64, results: &mut Results) -> u64 {
        let idlest = self.sessions.iter().min_by_key(|(_, it)| (!it.is_over, it.last_line)).map(|(id, _)| *id);
        if let Some((id, followed)) =
            idlest.filter(|_| self.sessions.len() >= MAX_SESSIONS).and_then(|id| self.sessions.remove_entry(&id))
        {
            self.keys.retain(|_, session| *session != id);
            followed.session.finish(results);
        }
        let mut session = Session::new(transport, stateless, &self.server, results);
        session.is_anonymous = stateless.is_some();
        self.sessions.insert(line, Followed { session, last_line: line, is_over: false, has_rival: false });
        line
    }

    fn give(&mut self, id: u64, entry: Entry, results: &mut Results) {
        if let Some(followed) = self.sessions.get_mut(&id) {
            followed.last_line = entry.line;
            followed.session.take(entry, results);
        }
    }

    pub fn gap(&mut self, results: &mut Results) {
        self.sessions.values_mut().for_each(|followed| followed.session.gap(results));
    }

    pub fn finish(self, results: &mut Results) {
        self.sessions.into_values().for_each(|followed| followed.session.finish(results));
    }
}
