//! Finds the flaws of a message that we sent. They are read from the bytes, so generated traffic is judged alike.

use serde_json::Value;

use crate::conversation::{Call, Exchange, Form, Received, same_id, similar_id};
use crate::monitors::context::Context;
use crate::shapes::{Kind, METHODS};
use crate::wire::*;
use crate::{Feature, Role, Transport, mirror, schema};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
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
    pub fn may_change_era(self) -> bool {
        self.may_change_revision() && self != Self::Batch
    }

    /// Whether a server that serves the message may fairly do so under another revision.
    pub fn may_change_revision(self) -> bool {
        use Flaw::*;
        let unsettled = matches!(self, OtherRevision | BeforeInitialize | SecondInitialize | Version | MissingMeta);
        unsettled || self.is_about_session() || matches!(self, VersionHeader | MirrorVersion | Batch)
    }
}

pub fn of_call(context: &Context, call: &Call) -> Vec<Flaw> {
    let mut flaws = context.exchange(call).map(|exchange| of_exchange(context, exchange)).unwrap_or_default();
    if call.in_batch && !context.peer.revision.has(Feature::Batches) {
        flaws.push(Flaw::Batch);
        return flaws;
    }
    flaws.extend(match call.form {
        Form::NotJson => Some(Flaw::NotJson),
        Form::NotUtf8 => Some(Flaw::NotUtf8),
        Form::Invalid => Some(Flaw::Envelope),
        Form::NullId => Some(Flaw::NullId),
        Form::EmptyBatch if context.peer.revision.has(Feature::Batches) => Some(Flaw::EmptyBatch),
        Form::EmptyBatch => Some(Flaw::Envelope),
        Form::Response => {
            let asks = |message: &Received| message.is_request() && message.at < call.at && message.id() == call.id();
            (!context.received().iter().any(asks)).then_some(Flaw::Stray)
        }
        Form::Notification => {
            let params = call.value.get("params");
            let shape = context.shapes.notification(context.peer.revision, Role::Client, call.method(), params);
            shape.is_none_or(|mismatches| !mismatches.is_empty()).then_some(Flaw::Stray)
        }
        Form::Request => {
            of_negotiation(context, call).or_else(|| of_method(context, call)).or_else(|| of_meaning(context, call))
        }
    });
    if call.form == Form::Request {
        let took_id =
            |other: &Call| other.index < call.index && other.client == call.client && same_id(other.id(), call.id());
        flaws.extend(with_like_id(context, call).any(took_id).then_some(Flaw::DuplicateId));
        if !flaws.contains(&Flaw::OtherRevision) {
            flaws.extend(of_mirror(context, call));
        }
    }
    flaws
}

/// The requests that have a like id and were open together with `call`, or came from another client.
pub fn with_like_id<'a>(context: &Context<'a>, call: &'a Call) -> impl Iterator<Item = &'a Call> {
    let conversation = context.conversation;
    let nearby = &conversation.calls[call.index.saturating_sub(8)..conversation.calls.len().min(call.index + 9)];
    let closed_at = |call: &Call| conversation.response(call).map_or(usize::MAX, |response| response.at);
    nearby.iter().filter(move |other| {
        let together = other.client != call.client || (other.at < closed_at(call) && call.at < closed_at(other));
        let requests = call.form == Form::Request && other.form == Form::Request;
        other.index != call.index && requests && similar_id(other.id(), call.id()) && together && is_small(call.id())
    })
}

/// Large ids that differ may look alike once rounded, and are never sent to be confused.
fn is_small(id: &Value) -> bool {
    id.as_f64().or_else(|| id.as_str()?.parse().ok()).is_some_and(|number| number.abs() < 1e15)
}

pub fn opening<'a>(context: &Context<'a>, client: u32, at: usize) -> Option<&'a Call> {
    context.calls().iter().take_while(|call| call.at < at).find(|call| {
        call.client == client && call.method() == "initialize" && context.conversation.reply(call).result().is_some()
    })
}

/// Whether the request comes under the version, and in the order, that the revision lays down.
fn of_negotiation(context: &Context, call: &Call) -> Option<Flaw> {
    let revision = context.peer.revision;
    if context.peer.stateless() {
        return match (&call.meta()[META_VERSION], &call.meta()[META_CAPABILITIES]) {
            _ if call.method() == "initialize" => Some(Flaw::OtherRevision),
            (Value::Null, _) | (_, Value::Null) => Some(Flaw::MissingMeta),
            (Value::String(version), _) if version != revision.name() => Some(Flaw::Version),
            _ => None,
        };
    }
    match (call.method(), opening(context, call.client, call.at)) {
        ("initialize", Some(_)) => Some(Flaw::SecondInitialize),
        ("initialize", None) => {
            call.params()["protocolVersion"].as_str().filter(|asked| *asked != revision.name()).map(|_| Flaw::Version)
        }
        (_, None) => Some(Flaw::BeforeInitialize),
        _ => None,
    }
}

fn of_method(context: &Context, call: &Call) -> Option<Flaw> {
    let params = call.value.get("params");
    let Some(mismatches) = context.shapes.request(context.peer.revision, Role::Client, call.method(), params) else {
        let exists = METHODS.iter().any(|method| method.name == call.method() && method.kind == Kind::Request);
        return Some(if exists { Flaw::OtherRevision } else { Flaw::UnknownMethod });
    };
    let capability = capability_for(call.method(), context.peer.revision);
    let level =
        if call.method() == "logging/setLevel" { &call.params()["level"] } else { &call.meta()[META_LOG_LEVEL] };
    if capability.is_some_and(|capability| !context.peer.declares(capability)) {
        Some(Flaw::Undeclared)
    } else if level.as_str().is_some_and(|level| !LOG_LEVELS.contains(&level)) {
        Some(Flaw::LogLevel)
    } else {
        (!mismatches.is_empty()).then_some(Flaw::Params)
    }
}

/// Flaws in a request that has the right shape.
fn of_meaning(context: &Context, call: &Call) -> Option<Flaw> {
    let params = call.params();
    let earlier = || context.received().iter().take_while(|message| message.at < call.at);
    let names = [&params["name"], &params["uri"], &params["ref"]["name"]];
    if names.iter().any(|name| name.as_str().is_some_and(|name| name.contains(ABSENT))) {
        return Some(Flaw::Absent);
    }
    if params["cursor"].is_string() && !earlier().any(|page| page.value["result"]["nextCursor"] == params["cursor"]) {
        return Some(Flaw::Cursor);
    }
    if let Some(state) = params.get("requestState") {
        let issuers = earlier().filter(|message| message.value["result"].get("requestState") == Some(state));
        let issuers: Vec<&Call> = issuers.filter_map(|message| Some(&context.calls()[message.answers?])).collect();
        if issuers.is_empty() {
            return Some(Flaw::AlteredState);
        } else if !issuers.iter().any(|issuer| asks_the_same(issuer, call)) {
            return Some(Flaw::MovedState);
        }
    }
    match call.method() {
        "tools/call" => {
            let schema = &context.peer.tool(&params["name"])?["inputSchema"];
            let none = Value::Object(serde_json::Map::new());
            schema::misfit(schema, params.get("arguments").unwrap_or(&none))?.map(|_| Flaw::Arguments)
        }
        "prompts/get" => {
            let prompt = context.peer.prompts.iter().find(|prompt| prompt["name"] == params["name"])?;
            let required = items(&prompt["arguments"]).iter().filter(|argument| argument["required"] == true);
            let mut names = required.filter_map(|argument| argument["name"].as_str());
            names.any(|name| params["arguments"].get(name).is_none()).then_some(Flaw::Arguments)
        }
        "resources/read" => {
            // A real client may fill a template with anything.
            let is_made_up = |uri: &str| context.conversation.is_recorded && fluent_uri::Uri::parse(uri).is_err();
            params["uri"]
                .as_str()
                .filter(|uri| (!uri.contains(':') && uri.contains(' ')) || is_made_up(uri))
                .map(|_| Flaw::Uri)
        }
        _ => None,
    }
}

/// Whether `call` runs the server's own code, which may take any time.
pub fn asks_for_work(call: &Call) -> bool {
    matches!(call.method(), "tools/call" | "resources/read" | "prompts/get")
}

/// Whether two requests differ only in their metadata and in what they carry over from an earlier round.
pub fn asks_the_same(a: &Call, b: &Call) -> bool {
    let has_no_arguments = |call: &Call| call.params()["arguments"].as_object().is_none_or(serde_json::Map::is_empty);
    let same = |key: &str| a.params()[key] == b.params()[key];
    let same_arguments = same("arguments") || (has_no_arguments(a) && has_no_arguments(b));
    a.method() == b.method() && same("name") && same("uri") && same_arguments
}

/// The session id that the server gave `client` before event `at`.
pub fn session<'a>(context: &Context<'a>, client: u32, at: usize) -> Option<&'a str> {
    context.exchange(opening(context, client, at)?)?.head.as_ref()?.headers.get(SESSION_HEADER)
}

pub fn of_exchange(context: &Context, exchange: &Exchange) -> Vec<Flaw> {
    let headers = &exchange.headers;
    let posts = exchange.method == "POST";
    let streamable = context.peer.transport == Transport::Http;
    let accepts = |kind| headers.get("Accept").is_some_and(|list| list.contains(kind) || list.contains("*/*"));
    let mut flaws = Vec::new();
    flaws.extend(
        headers.get("Origin").filter(|origin| origin.contains(".invalid") || *origin == "null").map(|_| Flaw::Origin),
    );
    flaws.extend(headers.get("Host").map(|_| Flaw::Host));
    flaws.extend((posts && !headers.has_type(JSON_TYPE)).then_some(Flaw::ContentType));
    flaws.extend((posts && streamable && !(accepts(JSON_TYPE) && accepts(STREAM_TYPE))).then_some(Flaw::Accept));
    if context.peer.stateless() || !streamable {
        return flaws;
    }
    let deletes = |id| {
        let mut earlier = context.exchanges().iter().take_while(|other| other.at < exchange.at);
        earlier.any(|other| {
            other.method == "DELETE" && other.headers.get(SESSION_HEADER) == Some(id) && other.status() < Some(400)
        })
    };
    flaws.extend(match (headers.get(SESSION_HEADER), session(context, exchange.client, exchange.at)) {
        (None, Some(_)) => Some(Flaw::SessionMissing),
        (Some(sent), given) if Some(sent) != given => Some(Flaw::SessionUnknown),
        (Some(sent), _) if deletes(sent) => Some(Flaw::SessionEnded),
        _ => None,
    });
    flaws.extend(
        headers.get(VERSION_HEADER).filter(|name| *name != context.peer.revision.name()).map(|_| Flaw::VersionHeader),
    );
    flaws
}

fn of_mirror(context: &Context, call: &Call) -> Vec<Flaw> {
    let Some(exchange) = context.exchange(call).filter(|_| context.peer.stateless()) else { return Vec::new() };
    let header = |name: &str| exchange.headers.get(name);
    let differs = |name: &str, wanted: &str| header(name).and_then(mirror::decode).as_deref() != Some(wanted);
    let wrong_argument =
        |(name, text): &(String, Option<String>)| text.as_ref().is_some_and(|text| differs(name, text));
    let version = call.meta()[META_VERSION].as_str();
    let found = [
        (version.is_some() && header(VERSION_HEADER) != version, Flaw::MirrorVersion),
        (header(METHOD_HEADER) != Some(call.method()), Flaw::MirrorMethod),
        (mirror::name(&call.value).is_some_and(|name| differs(NAME_HEADER, name)), Flaw::MirrorName),
        (mirror::parameters(context.peer, &call.value).iter().any(wrong_argument), Flaw::MirrorParameter),
    ];
    found.into_iter().filter_map(|(flawed, flaw)| flawed.then_some(flaw)).collect()
}
