//! Hides secrets before they are written: the target's own, and those that the traffic shows.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use mcpassay_harness::net::recorder::Recorder;
use mcpassay_harness::secrets::{MASK, Secrets, sounds_secret};
use mcpassay_harness::{Target, shown_word};
use mcpassay_spec::Role;
use mcpassay_spec::conversation::read;
use mcpassay_spec::transcript::{Bytes, EventKind, Headers};
use mcpassay_spec::wire::SESSION_HEADER;
use serde_json::Value;
use tokio::sync::Semaphore;

use super::framing::gap;

/// The headers that are recorded, beside MCP's own. Any other could hold a credential that we do not recognise.
const RECORDED: &str = "accept content-type content-encoding host origin last-event-id retry-after user-agent \
    www-authenticate x-accel-buffering";
/// The starts of the names of other headers that hold none.
const PLAIN: &str = "accept- content- sec- mcp- cache-control connection referer transfer-encoding traceparent \
    tracestate baggage x-request-id x-correlation-id";
/// So many of the latest credentials are hidden at the least, and of the values that only may be one.
const CREDENTIALS: usize = 256;
const SUSPECTS: usize = 32;
/// What ties a message to others.
const NAMES: [&str; 5] =
    ["/id", "/method", "/params/requestId", "/params/progressToken", "/params/_meta/progressToken"];

pub struct Redactor {
    given: Secrets,
    credentials: Learnt,
    /// Apart from the credentials, since every request may have a URL of its own.
    urls: Learnt,
    suspects: Learnt,
    event_ids: RandomState,
    labels: Arc<Recorder>,
}

/// The secrets that were seen last. The older half goes when the newer is full, so a value that is in use stays.
#[derive(Default)]
struct Learnt {
    halves: [Secrets; 2],
    in_newer: HashSet<String>,
}

impl Learnt {
    fn add(&mut self, value: &str, capacity: usize, seen: impl FnOnce() -> Target) {
        if self.in_newer.contains(value) {
            return;
        }
        // A value that holds no secret must not take the place of one.
        let (seen, mut own) = (seen(), Secrets::default());
        own.learn(&seen);
        if own.hide(value) == value {
            return;
        } else if self.in_newer.len() == capacity {
            self.halves[1] = std::mem::take(&mut self.halves[0]);
            self.in_newer.clear();
        }
        self.in_newer.insert(value.into());
        self.halves[0].learn(&seen);
    }
}

fn is_recorded(name: &str) -> bool {
    name.starts_with("mcp-") || RECORDED.split_whitespace().any(|recorded| recorded == name)
}

/// Whoever has the id of a session can use it.
fn is_session(name: &str) -> bool {
    name.eq_ignore_ascii_case(SESSION_HEADER)
}

impl Redactor {
    pub fn new(target: &Target) -> Self {
        let (labels, _) = Recorder::new(Arc::new(Semaphore::new(0)));
        let (credentials, urls, suspects, event_ids) = Default::default();
        Self { given: Secrets::of(target), credentials, urls, suspects, event_ids, labels }
    }

    pub fn learn(&mut self, from: Role, headers: &Headers) {
        for (name, value) in &headers.0 {
            let seen =
                |name: &str, value: &str| Target { headers: vec![(name.into(), value.into())], ..Target::default() };
            if name.ends_with("cookie") {
                // What follows the first pair of `Set-Cookie` is its attributes.
                for pair in value.split(';').take(if from == Role::Client { usize::MAX } else { 1 }) {
                    let value = pair.split_once('=').map_or(pair, |(_, value)| value);
                    self.credentials.add(value, CREDENTIALS, || seen("cookie", value));
                }
            } else if sounds_secret(name) {
                self.credentials.add(value, CREDENTIALS, || seen(name, value));
            } else if is_session(name) {
                self.credentials.add(value, CREDENTIALS, || seen("token", value));
            } else if from == Role::Client
                && !is_recorded(name)
                && !PLAIN.split_whitespace().any(|start| name.starts_with(start))
            {
                self.suspects.add(value, SUSPECTS, || seen(name, value));
            }
        }
    }

    pub fn learn_url(&mut self, url: &str) {
        self.urls.add(url, CREDENTIALS, || Target { url: Some(url.into()), ..Target::default() });
    }

    /// `kind` fit to be written, and whether that changed anything which the monitors read.
    pub fn redact(&self, mut kind: EventKind) -> (EventKind, bool) {
        let mut changed = false;
        let mut hide = |text: &mut String| {
            let hidden = self.hide(text);
            changed |= hidden != *text;
            *text = hidden;
        };
        match &mut kind {
            EventKind::Request { url, headers, credentials, .. } => {
                *url = self.hide(&shown_word(url));
                let secret = headers.0.iter().filter(|(name, _)| sounds_secret(name) && !is_recorded(name));
                *credentials = self.labels.labelled(&Headers(secret.cloned().collect()));
                self.redact_headers(headers, &mut hide);
            }
            EventKind::Status { headers, .. } => self.redact_headers(headers, &mut hide),
            EventKind::Sse { name, id, .. } => {
                name.iter_mut().for_each(&mut hide);
                id.iter_mut().for_each(|id| self.hide_event_id(id));
            }
            EventKind::End { error, .. } => error.iter_mut().for_each(&mut hide),
            _ => {}
        }
        if let EventKind::Line { bytes, .. }
        | EventKind::Request { bytes, .. }
        | EventKind::Body { bytes, .. }
        | EventKind::Sse { bytes, .. } = &mut kind
            && let Some(hidden) = self.hide_bytes(bytes)
        {
            // Text that was no JSON is none either way.
            if let Some(before) = read(bytes.text().as_bytes()) {
                if !read(hidden.text().as_bytes()).is_some_and(|after| keeps_meaning(&before, &after)) {
                    return (gap("hiding a secret would have changed what a message means"), false);
                }
                changed = true;
            }
            *bytes = hidden;
        }
        (kind, changed)
    }

    fn redact_headers(&self, headers: &mut Headers, hide: &mut impl FnMut(&mut String)) {
        let sessions = Headers(headers.0.extract_if(.., |(name, _)| is_session(name)).collect());
        headers.0.retain(|(name, _)| is_recorded(name));
        for (name, value) in &mut headers.0 {
            if name == "last-event-id" { self.hide_event_id(value) } else { hide(value) }
        }
        headers.0.extend(self.labels.labelled(&sessions).0);
    }

    /// The monitors only compare these ids, so one that holds a secret gets a label that compares as it did.
    fn hide_event_id(&self, id: &mut String) {
        if self.hide(id) != *id {
            *id = format!("{MASK}{:016x}", self.event_ids.hash_one(&*id));
        }
    }

    fn hide(&self, text: &str) -> String {
        let learnt = [&self.credentials, &self.urls, &self.suspects].into_iter().flat_map(|learnt| &learnt.halves);
        learnt.fold(self.given.hide(text), |text, secrets| secrets.hide(&text))
    }

    /// `bytes` without their secrets, if they have any.
    fn hide_bytes(&self, bytes: &Bytes) -> Option<Bytes> {
        let mut hidden = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            hidden.extend_from_slice(self.hide(chunk.valid()).as_bytes());
            hidden.extend_from_slice(chunk.invalid());
        }
        (hidden != **bytes).then(|| hidden.into())
    }
}

/// Whether a message still has its names and its members. Then only findings that quote it can be wrong.
fn keeps_meaning(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (Value::Array(before), Value::Array(after)) => before.iter().zip(after).all(|(a, b)| keeps_meaning(a, b)),
        _ => NAMES.iter().all(|name| before.pointer(name) == after.pointer(name)) && has_same_keys(before, after),
    }
}

fn has_same_keys(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (Value::Array(before), Value::Array(after)) => before.iter().zip(after).all(|(a, b)| has_same_keys(a, b)),
        (Value::Object(before), _) => before.iter().all(|(key, before)| {
            let is_data = ["arguments", "structuredContent", "data"].contains(&key.as_str());
            after.get(key).is_some_and(|after| is_data || has_same_keys(before, after))
        }),
        _ => true,
    }
}
