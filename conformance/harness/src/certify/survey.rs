//! Finds out which transport and revisions a server speaks, and what it offers under each.

use std::cell::RefCell;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use mcpassay_spec::conversation::{Conversation, Exchange, Reply};
use mcpassay_spec::transcript::What;
use mcpassay_spec::wire::{LISTS, METHOD_NOT_FOUND, items};
use mcpassay_spec::{Feature, Profile, Revision, Role, Transport};
use serde_json::Value;

use super::Options;
use super::tally::Tally;
use crate::Error;
use crate::dialect::all_capabilities;
use crate::runner::{Connection, Ending, Host, Stop, with_tail};
use crate::scenario::{Message, Scenario, Start, Step};

/// The revision that is tried first: the one that the most servers speak, and that none is harmed by.
const FIRST: Revision = Revision::V2025_11_25;

/// What a server offers under one revision.
pub(crate) struct Offer {
    pub profile: Profile,
    pub resources: Vec<Value>,
    pub templates: Vec<Value>,
}

/// One attempt to open a session under a revision.
struct Visit {
    offer: Offer,
    /// Whether the server agreed to the revision.
    agreed: bool,
    /// Whether it was still healthy at the end.
    usable: bool,
    ending: Ending,
}

impl Visit {
    fn first_reply(&self) -> Reply<'_> {
        self.ending.talk.calls.first().map_or(Reply::Unknown, |call| self.ending.talk.reply(call))
    }

    fn status(&self) -> Option<u16> {
        self.ending.talk.exchanges.first().and_then(Exchange::status)
    }

    /// Whether the server plainly said which revision it would rather speak, or that it does not speak this one.
    fn declined(&self) -> bool {
        match self.first_reply() {
            Reply::Result(_) => !self.agreed,
            Reply::Error(error) => {
                error.to_string().to_lowercase().contains("version")
                    || self.first_reply().code() == Some(METHOD_NOT_FOUND)
            }
            _ => false,
        }
    }
}

pub(crate) async fn survey(host: &Host, options: &Options, tally: &RefCell<Tally<'_>>) -> Result<Vec<Offer>, Error> {
    let first = first_contact(host, options).await?;
    let talk = &first.ending.talk;
    host.start_time.set(Duration::from_millis(talk.received.first().map_or(0, |answer| talk.events[answer.at].ms)));
    let speaks_json_rpc =
        first.first_reply().is_response() || first.ending.talk.received.iter().any(|message| message.is_response());
    let mut rest: Vec<Revision> = Revision::ALL.into_iter().filter(|&revision| revision != FIRST).collect();
    // One that is deaf to `initialize` can still be a server without a handshake.
    let deaf = !first.agreed && !speaks_json_rpc && first.status().is_none();
    rest.retain(|revision| !deaf || (revision.has(Feature::Stateless) && first.ending.talk.overflow_at.is_none()));

    let jobs = if host.transport.get() == Transport::Stdio { options.jobs.unwrap_or(4) } else { 1 };
    let others: Vec<_> =
        stream::iter(rest).map(|revision| visit(host, revision, options, deaf)).buffered(jobs).collect().await;
    let mut visits = vec![first];
    for other in others {
        let other = other?;
        // Some servers take one client at a time, and the modern probe may stop an old one.
        let revision = other.offer.profile.revision;
        let seat_taken = visits[0].first_reply().result().is_some() && revision.has(Feature::Handshake);
        let locked_out =
            speaks_json_rpc && other.ending.talk.down_at.is_some() && other.ending.talk.received.is_empty();
        let unsure = !other.agreed && !other.declined() && (seat_taken || locked_out);
        visits.push(if unsure { revisit(host, revision, options).await? } else { other });
    }
    let spoken: Vec<Revision> = Revision::ALL
        .into_iter()
        .filter(|&revision| visits.iter().any(|visit| visit.agreed && visit.offer.profile.revision == revision))
        .collect();
    if spoken.is_empty() {
        return Err(Error::new(with_tail(why_not(host, &visits[0]), &visits[0].ending.tail)));
    }
    visits.sort_by_key(|visit| std::cmp::Reverse(visit.offer.profile.revision));
    let mut offers = Vec::new();
    for mut visit in visits {
        let revision = visit.offer.profile.revision;
        visit.offer.profile.spoken.clone_from(&spoken);
        let mut tally = tally.borrow_mut();
        if visit.agreed {
            tally.meet(&visit.offer.profile, introduction(&visit.ending.talk));
        }
        if !options.tests(revision) {
            continue;
        } else if visit.agreed {
            tally.judge(&visit.offer.profile, &visit.ending.talk, 0);
        } else if revision.has(Feature::Handshake)
            && !visit.first_reply().is_response()
            && spoken.iter().any(|other| other.has(Feature::Handshake))
        {
            tally.cut_short(&format!("the server gave no answer to `initialize` under {revision}"));
        }
        if visit.usable {
            offers.push(visit.offer);
        } else if visit.agreed {
            tally.cut_short(&format!("the server did not get through its opening and its lists under {revision}"));
        }
    }
    Ok(offers)
}

/// The first visit, which also settles the transport and whether an `Origin` must be sent.
async fn first_contact(host: &Host, options: &Options) -> Result<Visit, Error> {
    let first = visit(host, FIRST, options, false).await?;
    let Some(url) = host.url().filter(|_| !first.agreed && first.status().is_some()) else { return Ok(first) };
    if first.status() == Some(403) {
        let port = url.port_or_known_default().unwrap_or_default();
        let local = host.is_loopback().then(|| format!("{}://localhost:{port}", url.scheme()));
        for origin in [url.origin().ascii_serialization()].into_iter().chain(local) {
            host.origin.replace(Some(origin));
            let again = visit(host, FIRST, options, false).await?;
            if again.status() != Some(403) {
                return Ok(again);
            }
        }
        host.origin.take();
    } else if !first.first_reply().is_response() || matches!(first.status(), Some(404 | 405)) {
        host.transport.set(Transport::Sse);
        let old = visit(host, FIRST, options, false).await?;
        if !old.ending.talk.calls.is_empty() {
            return Ok(old);
        }
        host.transport.set(Transport::Http);
    }
    Ok(first)
}

async fn revisit(host: &Host, revision: Revision, options: &Options) -> Result<Visit, Error> {
    host.end_sessions().await;
    let again = visit(host, revision, options, false).await?;
    if again.agreed || again.declined() || host.url().is_none() || !host.can_restart() {
        return Ok(again);
    }
    host.restart().await?;
    visit(host, revision, options, false).await
}

async fn visit(host: &Host, revision: Revision, options: &Options, briefly: bool) -> Result<Visit, Error> {
    let mut profile = Profile::new(Role::Server, revision, host.transport.get());
    profile.loopback = host.is_loopback();
    let scenario = |name: &str, steps: Vec<Step>| {
        Scenario::new(name, &[], steps).start(Start::Cold).declaring(all_capabilities(revision))
    };
    let mut connection = Connection::new(host, &profile)?;
    if briefly {
        connection.hurry();
    }
    let mut usable = false;
    let mut agreed = false;
    if !(profile.stateless() && profile.transport == Transport::Sse) {
        let opened = connection.play(&scenario("opening", vec![Step::Open])).await;
        agreed = has_agreed(&connection.talk, revision);
        let first = connection.talk.calls.first().map(|call| connection.talk.reply(call));
        if profile.stateless()
            && !agreed
            && first.is_some_and(|reply| reply.result().is_some() || reply.code() == Some(METHOD_NOT_FOUND))
        {
            // Discovery may be all that is broken.
            let _ = connection.play(&scenario("opening", vec![Step::Ask(Message::request("tools/list"))])).await;
            agreed = has_agreed(&connection.talk, revision);
        }
        if agreed && opened.is_ok() && options.tests(revision) {
            let lists = LISTS.iter().map(|list| Step::Pages(list.method.into()));
            let listed = connection.play(&scenario("lists", lists.chain([Step::Healthy]).collect())).await;
            usable = matches!(listed, Ok(()) | Err(Stop::Full)) && connection.talk.overflow_at.is_none();
        }
    }
    let ending = connection.close().await.lightened();
    let talk = &ending.talk;
    let listed = |method: &str, member: &str| -> Vec<Value> {
        let pages =
            talk.calls.iter().filter(|call| call.method() == method).filter_map(|call| talk.reply(call).result());
        let mut seen = std::collections::BTreeSet::new();
        pages
            .flat_map(|page| items(&page[member]))
            .filter(|item| seen.insert([&item["name"], &item["uri"]].map(Value::to_string)))
            .cloned()
            .collect()
    };
    let [tools, resources, templates, prompts] = LISTS.map(|list| listed(list.method, list.member));
    let capabilities = introduction(talk)["capabilities"].clone();
    let offer = Offer { profile: Profile { capabilities, tools, prompts, ..profile }, resources, templates };
    Ok(Visit { offer, agreed, usable, ending })
}

/// The result in which the server says what it is.
fn introduction(talk: &Conversation) -> &Value {
    talk.calls.first().and_then(|call| talk.reply(call).result()).unwrap_or(&Value::Null)
}

fn has_agreed(talk: &Conversation, revision: Revision) -> bool {
    if revision.has(Feature::Handshake) {
        return introduction(talk)["protocolVersion"] == revision.name();
    }
    let listed = items(&introduction(talk)["supportedVersions"]).iter().any(|version| version == revision.name());
    listed
        || talk.received.iter().any(|message| {
            message.value["result"]["tools"].is_array() && message.value["result"]["resultType"].is_string()
        })
}

/// Why a program that agreed to no revision cannot be certified.
fn why_not(host: &Host, first: &Visit) -> String {
    let talk = &first.ending.talk;
    let shown = |text: &str| mcpassay_reports::text::shortened(text, 200);
    let found = |pick: fn(&What) -> Option<&String>| talk.events.iter().find_map(|event| pick(&event.what));
    let exit = found(|what| if let What::Exit { status } = what { Some(status) } else { None });
    let limit = found(|what| if let What::Overflow { limit } = what { Some(limit) } else { None });
    let failure = talk.exchanges.first().and_then(|exchange| exchange.end.as_ref()?.error.as_ref());
    let noise = talk.frames.first().filter(|_| !first.first_reply().is_response());
    let noise = noise.map(|frame| format!("; it wrote: {}", shown(&frame.bytes.text()))).unwrap_or_default();
    let url = host.target.url.as_deref().unwrap_or_default();
    match (first.status(), first.first_reply()) {
        (Some(status @ (401 | 403)), _) => {
            format!(
                "the server demands credentials (status {status}): pass them with --header 'Authorization: Bearer TOKEN'"
            )
        }
        (Some(status @ 300..=399), _) => {
            format!("{url} redirects elsewhere (status {status}), and we do not follow: give the final address")
        }
        (_, Reply::Error(error)) => format!(
            "the program agreed to no revision of MCP; it answered `initialize` with the error {}",
            shown(&error.to_string())
        ),
        (_, Reply::Result(result)) => format!(
            "the program agreed to no revision of MCP; it answered `initialize` with {}",
            shown(&result.to_string())
        ),
        (Some(status), Reply::Status(_)) => {
            format!("{url} is not an MCP endpoint: it answered `initialize` with the status {status}")
        }
        _ => match (limit, exit, failure) {
            (Some(limit), ..) => format!("the program is not an MCP server: it sent {limit} and no response{noise}"),
            (_, Some(status), _) => format!(
                "the program ended ({status}) without answering, so it is not an MCP server or could not start{noise}"
            ),
            (.., Some(failure)) => format!("cannot connect to {url}: {failure}"),
            _ => format!(
                "the program gave no answer, so it is not an MCP server, or it needs a longer --timeout to start{noise}"
            ),
        },
    }
}
