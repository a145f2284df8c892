//! What is wrong with a message that we sent. It is read from the bytes, so generated traffic is judged alike.

use super::prelude::*;
use crate::conversation::similar_id;
use crate::monitors::case::Case;
use crate::shapes::{Kind, METHODS};
use crate::{mirror, schema};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    NotJson,
    NotUtf8,
    Envelope,
    NullId,
    EmptyBatch,
    /// A batch, in a revision that has none.
    Batch,
    DuplicateId,
    UnknownMethod,
    /// A method that only other revisions have.
    OtherRevision,
    Params,
    LogLevel,
    /// An unknown or malformed notification, or a response to nothing.
    Stray,
    BeforeInitialize,
    SecondInitialize,
    /// A version other than the one under test.
    Version,
    MissingMeta,
    /// A method whose capability the server did not declare.
    Undeclared,
    /// A tool, prompt or resource that does not exist.
    Absent,
    Arguments,
    Uri,
    Cursor,
    AlteredState,
    MovedState,
    Origin,
    Host,
    ContentType,
    Accept,
    SessionMissing,
    SessionUnknown,
    SessionEnded,
    VersionHeader,
    MirrorVersion,
    MirrorMethod,
    MirrorName,
    MirrorParameter,
}

impl Flaw {
    pub fn is_about_session(self) -> bool {
        matches!(self, Self::SessionMissing | Self::SessionUnknown | Self::SessionEnded)
    }

    pub fn is_in_headers(self) -> bool {
        use Flaw::*;
        let mirrored = matches!(self, MirrorVersion | MirrorMethod | MirrorName | MirrorParameter);
        mirrored || self.is_about_session() || matches!(self, Origin | Host | ContentType | Accept | VersionHeader)
    }

    /// Whether a server with both eras may take the message as a choice of the other, and keep to that afterwards.
    pub fn may_change_the_era(self) -> bool {
        self.changes_the_terms() && self != Self::Batch
    }

    /// Whether a server that serves the message may fairly do so under another revision.
    pub fn changes_the_terms(self) -> bool {
        use Flaw::*;
        let unsettled = matches!(self, OtherRevision | BeforeInitialize | SecondInitialize | Version | MissingMeta);
        unsettled || self.is_about_session() || matches!(self, VersionHeader | MirrorVersion | Batch)
    }
}

pub(super) fn of_call(case: &Case, call: &Call) -> Vec<Flaw> {
    let mut flaws = case.exchange(call).map(|exchange| of_exchange(case, exchange)).unwrap_or_default();
    if call.in_batch && !case.peer.revision.has(Feature::Batches) {
        flaws.push(Flaw::Batch);
        return flaws;
    }
    flaws.extend(match call.form {
        Form::NotJson => Some(Flaw::NotJson),
        Form::NotUtf8 => Some(Flaw::NotUtf8),
        Form::Invalid => Some(Flaw::Envelope),
        Form::NullId => Some(Flaw::NullId),
        Form::EmptyBatch if case.peer.revision.has(Feature::Batches) => Some(Flaw::EmptyBatch),
        Form::EmptyBatch => Some(Flaw::Envelope),
        Form::Response => {
            let asks = |message: &Received| message.is_request() && message.at < call.at && message.id() == call.id();
            (!case.conversation.received.iter().any(asks)).then_some(Flaw::Stray)
        }
        Form::Notification => {
            let shape =
                case.shapes.notification(case.peer.revision, Role::Client, call.method(), call.value.get("params"));
            shape.is_none_or(|mismatches| !mismatches.is_empty()).then_some(Flaw::Stray)
        }
        Form::Request => of_terms(case, call).or_else(|| of_method(case, call)).or_else(|| of_meaning(case, call)),
    });
    if call.form == Form::Request {
        let took_id =
            |other: &Call| other.index < call.index && other.client == call.client && same_id(other.id(), call.id());
        flaws.extend(namesakes(case, call).any(took_id).then_some(Flaw::DuplicateId));
        if !flaws.contains(&Flaw::OtherRevision) {
            flaws.extend(of_mirror(case, call));
        }
    }
    flaws
}

/// The requests that have a like id and were open together with `call`, or came from another client.
pub(super) fn namesakes<'a>(case: &Case<'a>, call: &'a Call) -> impl Iterator<Item = &'a Call> {
    let conversation = case.conversation;
    let nearby = &conversation.calls[call.index.saturating_sub(8)..conversation.calls.len().min(call.index + 9)];
    let closed_at = |call: &Call| conversation.response(call).map_or(usize::MAX, |response| response.at);
    nearby.iter().filter(move |other| {
        let together = other.client != call.client || (other.at < closed_at(call) && call.at < closed_at(other));
        let requests = call.form == Form::Request && other.form == Form::Request;
        other.index != call.index && requests && similar_id(other.id(), call.id()) && together && is_small(call.id())
    })
}

/// Large ids that differ may look alike once rounded, and are never sent as namesakes.
fn is_small(id: &Value) -> bool {
    id.as_f64().or_else(|| id.as_str()?.parse().ok()).is_some_and(|number| number.abs() < 1e15)
}

pub(super) fn opening<'a>(case: &Case<'a>, client: u32, at: usize) -> Option<&'a Call> {
    case.conversation.calls.iter().take_while(|call| call.at < at).find(|call| {
        call.client == client && call.method() == "initialize" && case.conversation.reply(call).result().is_some()
    })
}

/// Whether the request comes under the version, and in the order, that the revision lays down.
fn of_terms(case: &Case, call: &Call) -> Option<Flaw> {
    let revision = case.peer.revision;
    if case.peer.stateless() {
        return match (&call.meta()[META_VERSION], &call.meta()[META_CAPABILITIES]) {
            _ if call.method() == "initialize" => Some(Flaw::OtherRevision),
            (Value::Null, _) | (_, Value::Null) => Some(Flaw::MissingMeta),
            (Value::String(version), _) if version != revision.name() => Some(Flaw::Version),
            _ => None,
        };
    }
    match (call.method(), opening(case, call.client, call.at)) {
        ("initialize", Some(_)) => Some(Flaw::SecondInitialize),
        ("initialize", None) => {
            call.params()["protocolVersion"].as_str().filter(|asked| *asked != revision.name()).map(|_| Flaw::Version)
        }
        (_, None) => Some(Flaw::BeforeInitialize),
        _ => None,
    }
}

fn of_method(case: &Case, call: &Call) -> Option<Flaw> {
    let Some(mismatches) =
        case.shapes.request(case.peer.revision, Role::Client, call.method(), call.value.get("params"))
    else {
        let exists = METHODS.iter().any(|method| method.name == call.method() && method.kind == Kind::Request);
        return Some(if exists { Flaw::OtherRevision } else { Flaw::UnknownMethod });
    };
    let capability = capability_for(call.method(), case.peer.revision);
    let level =
        if call.method() == "logging/setLevel" { &call.params()["level"] } else { &call.meta()[META_LOG_LEVEL] };
    if capability.is_some_and(|capability| !case.peer.declares(capability)) {
        Some(Flaw::Undeclared)
    } else if level.as_str().is_some_and(|level| !LOG_LEVELS.contains(&level)) {
        Some(Flaw::LogLevel)
    } else {
        (!mismatches.is_empty()).then_some(Flaw::Params)
    }
}

/// Flaws in a request that has the right shape.
fn of_meaning(case: &Case, call: &Call) -> Option<Flaw> {
    let params = call.params();
    let earlier = || case.conversation.received.iter().take_while(|message| message.at < call.at);
    if [&params["name"], &params["uri"], &params["ref"]["name"]]
        .iter()
        .any(|name| name.as_str().is_some_and(|name| name.contains(ABSENT)))
    {
        return Some(Flaw::Absent);
    }
    if params["cursor"].is_string() && !earlier().any(|page| page.value["result"]["nextCursor"] == params["cursor"]) {
        return Some(Flaw::Cursor);
    }
    if let Some(state) = params.get("requestState") {
        let issuers = earlier().filter(|message| message.value["result"].get("requestState") == Some(state));
        let issuers: Vec<&Call> =
            issuers.filter_map(|message| Some(&case.conversation.calls[message.answers?])).collect();
        if issuers.is_empty() {
            return Some(Flaw::AlteredState);
        } else if !issuers.iter().any(|issuer| asks_the_same(issuer, call)) {
            return Some(Flaw::MovedState);
        }
    }
    match call.method() {
        "tools/call" => {
            let schema = &case.peer.tool(&params["name"])?["inputSchema"];
            let none = Value::Object(serde_json::Map::new());
            schema::misfit(schema, params.get("arguments").unwrap_or(&none))?.map(|_| Flaw::Arguments)
        }
        "prompts/get" => {
            let prompt = case.peer.prompts.iter().find(|prompt| prompt["name"] == params["name"])?;
            let required = items(&prompt["arguments"]).iter().filter(|argument| argument["required"] == true);
            let mut names = required.filter_map(|argument| argument["name"].as_str());
            names.any(|name| params["arguments"].get(name).is_none()).then_some(Flaw::Arguments)
        }
        "resources/read" => {
            // A real client may fill a template with anything.
            let is_made_up = |uri: &str| case.conversation.is_recorded && fluent_uri::Uri::parse(uri).is_err();
            params["uri"]
                .as_str()
                .filter(|uri| (!uri.contains(':') && uri.contains(' ')) || is_made_up(uri))
                .map(|_| Flaw::Uri)
        }
        _ => None,
    }
}

/// Whether `call` runs the server's own code, which may take any time.
pub(super) fn asks_for_work(call: &Call) -> bool {
    matches!(call.method(), "tools/call" | "resources/read" | "prompts/get")
}

/// Whether two requests differ only in their metadata and in what they carry over from an earlier round.
pub(super) fn asks_the_same(a: &Call, b: &Call) -> bool {
    let has_no_arguments = |call: &Call| call.params()["arguments"].as_object().is_none_or(serde_json::Map::is_empty);
    let same = |key: &str| a.params()[key] == b.params()[key];
    let same_arguments = same("arguments") || (has_no_arguments(a) && has_no_arguments(b));
    a.method() == b.method() && same("name") && same("uri") && same_arguments
}

/// The session id that the server gave `client` before event `at`.
pub(super) fn session<'a>(case: &Case<'a>, client: u32, at: usize) -> Option<&'a str> {
    case.exchange(opening(case, client, at)?)?.head.as_ref()?.headers.get(SESSION_HEADER)
}

pub(super) fn of_exchange(case: &Case, exchange: &Exchange) -> Vec<Flaw> {
    let headers = &exchange.headers;
    let posts = exchange.method == "POST";
    let streamable = case.peer.transport == Transport::Http;
    let accepts = |kind| headers.get("Accept").is_some_and(|list| list.contains(kind) || list.contains("*/*"));
    let mut flaws = Vec::new();
    flaws.extend(
        headers.get("Origin").filter(|origin| origin.contains(".invalid") || *origin == "null").map(|_| Flaw::Origin),
    );
    flaws.extend(headers.get("Host").map(|_| Flaw::Host));
    flaws.extend((posts && !headers.has_type(JSON_TYPE)).then_some(Flaw::ContentType));
    flaws.extend((posts && streamable && !(accepts(JSON_TYPE) && accepts(STREAM_TYPE))).then_some(Flaw::Accept));
    if case.peer.stateless() || !streamable {
        return flaws;
    }
    let deletes = |id| {
        let mut earlier = case.conversation.exchanges.iter().take_while(|other| other.at < exchange.at);
        earlier.any(|other| {
            other.method == "DELETE" && other.headers.get(SESSION_HEADER) == Some(id) && other.status() < Some(400)
        })
    };
    flaws.extend(match (headers.get(SESSION_HEADER), session(case, exchange.client, exchange.at)) {
        (None, Some(_)) => Some(Flaw::SessionMissing),
        (Some(sent), given) if Some(sent) != given => Some(Flaw::SessionUnknown),
        (Some(sent), _) if deletes(sent) => Some(Flaw::SessionEnded),
        _ => None,
    });
    flaws.extend(
        headers.get(VERSION_HEADER).filter(|name| *name != case.peer.revision.name()).map(|_| Flaw::VersionHeader),
    );
    flaws
}

fn of_mirror(case: &Case, call: &Call) -> Vec<Flaw> {
    let Some(exchange) = case.exchange(call).filter(|_| case.peer.stateless()) else { return Vec::new() };
    let header = |name: &str| exchange.headers.get(name);
    let differs = |name: &str, wanted: &str| header(name).and_then(mirror::decode).as_deref() != Some(wanted);
    let wrong_argument =
        |(name, text): &(String, Option<String>)| text.as_ref().is_some_and(|text| differs(name, text));
    let version = call.meta()[META_VERSION].as_str();
    let found = [
        (version.is_some() && header(VERSION_HEADER) != version, Flaw::MirrorVersion),
        (header(METHOD_HEADER) != Some(call.method()), Flaw::MirrorMethod),
        (mirror::name(&call.value).is_some_and(|name| differs(NAME_HEADER, name)), Flaw::MirrorName),
        (mirror::parameters(case.peer, &call.value).iter().any(wrong_argument), Flaw::MirrorParameter),
    ];
    found.into_iter().filter_map(|(flawed, flaw)| flawed.then_some(flaw)).collect()
}
