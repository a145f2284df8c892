//! Finds out which transport and revisions a server speaks, and what it offers under each.

mod refusal;

use std::time::Duration;

use futures_util::{StreamExt, stream};
use mcpassay_spec::conversation::{Conversation, Exchange, Reply};
use mcpassay_spec::wire::{LISTS, METHOD_NOT_FOUND, items};
use mcpassay_spec::{Feature, PeerInfo, Revision, Role, Transport};
use serde_json::Value;

use super::runner::{Connection, Ending, ServerUnderTest, Stop, introduction, with_tail};
use super::scenario::{Scenario, Start, Step};
use crate::Error;
use crate::mcp::dialect::{all_capabilities, handshake_revision};
use crate::run::Options;
use crate::run::judge::Judge;
use crate::secrets::credentials;

/// The names under which the survey's own traffic is played.
pub(super) const SCENARIOS: [&str; 2] = ["opening", "lists"];

pub(crate) struct Survey {
    /// Those in which the server agreed, the newest revision first.
    visits: Vec<Attempt>,
    /// Every tool that any attempt listed, on any page.
    listed_tools: Vec<Value>,
    /// Why a revision that the server may speak cannot be tested.
    pub gaps: Vec<String>,
}

/// What a server offers under one revision.
pub(crate) struct Offer {
    pub peer: PeerInfo,
    pub resources: Vec<Value>,
    pub templates: Vec<Value>,
}

/// One attempt to open a session under a revision.
struct Attempt {
    offer: Offer,
    /// Whether the server agreed to the revision.
    agreed: bool,
    /// Whether it was still healthy at the end.
    usable: bool,
    ending: Ending,
}

impl Attempt {
    fn first_reply(&self) -> Reply<'_> {
        self.ending.conversation.calls.first().map_or(Reply::Unknown, |call| self.ending.conversation.reply(call))
    }

    fn status(&self) -> Option<u16> {
        self.ending.conversation.exchanges.first().and_then(Exchange::status)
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

pub(crate) async fn survey(server: &ServerUnderTest, options: &Options) -> Result<Survey, Error> {
    let first = first_contact(server, options).await?;
    let conversation = &first.ending.conversation;
    server.start_time.set(Duration::from_millis(
        conversation.received.first().map_or(0, |answer| conversation.events[answer.at].ms),
    ));
    let speaks_json_rpc = first.first_reply().is_response()
        || first.ending.conversation.received.iter().any(|message| message.is_response());
    let mut rest: Vec<Revision> =
        Revision::ALL.into_iter().filter(|&revision| revision != handshake_revision()).collect();
    // One that is deaf to `initialize` can still be a server without a handshake.
    let deaf = !first.agreed && !speaks_json_rpc && first.status().is_none();
    rest.retain(|revision| {
        !deaf || (revision.has(Feature::Stateless) && first.ending.conversation.overflow_at.is_none())
    });

    let jobs = if server.shares_server() { 1 } else { options.jobs.unwrap_or(4) };
    let others: Vec<_> =
        stream::iter(rest).map(|revision| visit(server, revision, options, deaf)).buffered(jobs).collect().await;
    let mut visits = vec![first];
    for other in others {
        let other = other?;
        // Some servers take one client at a time, and the modern probe may stop an old one.
        let revision = other.offer.peer.revision;
        let seat_taken = visits[0].first_reply().result().is_some() && revision.has(Feature::Handshake);
        let locked_out = speaks_json_rpc
            && other.ending.conversation.down_at.is_some()
            && other.ending.conversation.received.is_empty();
        let unsure = !other.agreed && !other.declined() && (seat_taken || locked_out);
        visits.push(if unsure { revisit(server, revision, options).await? } else { other });
    }
    let spoken: Vec<Revision> = Revision::ALL
        .into_iter()
        .filter(|&revision| visits.iter().any(|visit| visit.agreed && visit.offer.peer.revision == revision))
        .collect();
    if spoken.is_empty() {
        return Err(Error::new(with_tail(refusal::why_not(server, &visits[0]), &visits[0].ending.tail)));
    }
    visits.sort_by_key(|visit| std::cmp::Reverse(visit.offer.peer.revision));
    let mut gaps = Vec::new();
    let tools = visits.iter().flat_map(|visit| listed(&visit.ending.conversation, "tools/list", "tools"));
    let listed_tools = tools.cloned().collect();
    for visit in &mut visits {
        let revision = visit.offer.peer.revision;
        visit.offer.peer.spoken.clone_from(&spoken);
        let was_ignored = revision.has(Feature::Handshake)
            && !visit.first_reply().is_response()
            && spoken.iter().any(|other| other.has(Feature::Handshake));
        if options.tests(revision) && !visit.usable && (visit.agreed || was_ignored) {
            let what = if visit.agreed {
                "did not get through its opening and its lists"
            } else {
                "gave no answer to `initialize`"
            };
            let why = server.turned_away(&visit.ending.conversation).map(|why| format!(": {why}")).unwrap_or_default();
            gaps.push(format!("the server {what} under {revision}{why}"));
        }
    }
    if !spoken.iter().any(|&revision| options.tests(revision)) {
        let names: Vec<_> = spoken.iter().map(|revision| revision.name()).collect();
        gaps.push(format!("the server speaks only {}, and no revision that was asked for", names.join(", ")));
    }
    visits.retain(|visit| visit.agreed);
    Ok(Survey { visits, listed_tools, gaps })
}

impl Survey {
    /// What the server offers under each revision that was asked for and can be tested, the newest first.
    pub fn offers(self) -> Vec<Offer> {
        self.visits.into_iter().filter(|visit| visit.usable).map(|visit| visit.offer).collect()
    }

    /// Tells `judge` who the server is, what its answers show so far, and what could not be seen.
    pub fn enter(&self, judge: &mut Judge, options: &Options) {
        judge.cautions.note(self.listed_tools.iter());
        for Attempt { offer: Offer { peer, .. }, ending, .. } in &self.visits {
            judge.meet(peer, introduction(&ending.conversation));
            if options.tests(peer.revision) {
                ending.submit(judge, peer, 0);
            }
        }
        self.gaps.iter().for_each(|gap| judge.tally.cut_short(gap));
    }
}

/// The first visit, which also settles the transport and whether an `Origin` must be sent.
async fn first_contact(server: &ServerUnderTest, options: &Options) -> Result<Attempt, Error> {
    let first = visit(server, handshake_revision(), options, false).await?;
    let Some(url) = server.url().filter(|_| !first.agreed && first.status().is_some()) else { return Ok(first) };
    if first.status() == Some(403) {
        let port = url.port_or_known_default().unwrap_or_default();
        let local = server.is_loopback().then(|| format!("{}://localhost:{port}", url.scheme()));
        for origin in [url.origin().ascii_serialization()].into_iter().chain(local) {
            server.origin.replace(Some(origin));
            let again = visit(server, handshake_revision(), options, false).await?;
            if again.status() != Some(403) {
                return Ok(again);
            }
        }
        server.origin.take();
    } else if !first.first_reply().is_response() || matches!(first.status(), Some(404 | 405)) {
        server.transport.set(Transport::Sse);
        let old = visit(server, handshake_revision(), options, false).await?;
        if !old.ending.conversation.calls.is_empty() {
            return Ok(old);
        }
        server.transport.set(Transport::Http);
    }
    Ok(first)
}

/// Makes the visit under one revision again.
pub(super) async fn again(server: &ServerUnderTest, revision: Revision, options: &Options) -> Result<Ending, Error> {
    Ok(visit(server, revision, options, false).await?.ending)
}

async fn revisit(server: &ServerUnderTest, revision: Revision, options: &Options) -> Result<Attempt, Error> {
    server.end_sessions().await;
    let again = visit(server, revision, options, false).await?;
    if again.agreed || again.declined() || !server.shares_server() || !server.can_restart() {
        return Ok(again);
    }
    server.restart().await?;
    visit(server, revision, options, false).await
}

async fn visit(
    server: &ServerUnderTest,
    revision: Revision,
    options: &Options,
    briefly: bool,
) -> Result<Attempt, Error> {
    let mut peer = PeerInfo::new(Role::Server, revision, server.transport.get());
    peer.loopback = server.is_loopback();
    let scenario = |name: &str, steps: Vec<Step>| {
        Scenario::new(name, &[], steps).start(Start::Cold).declaring(all_capabilities(revision))
    };
    let mut connection = Connection::new(server, &peer)?;
    if briefly {
        connection.shorten_timeout();
    }
    let mut usable = false;
    let mut agreed = false;
    if peer.transport.carries(revision) {
        let opened;
        (agreed, opened) = connection.propose().await;
        if agreed && opened.is_ok() && options.tests(revision) {
            let lists = LISTS.iter().map(|list| Step::Pages(list.method.into()));
            let listed = connection.play(&scenario("lists", lists.chain([Step::Healthy]).collect())).await;
            usable = matches!(listed, Ok(()) | Err(Stop::Full)) && connection.conversation.overflow_at.is_none();
        }
    }
    let ending = connection.close().await.release_permit();
    let conversation = &ending.conversation;
    let [tools, resources, templates, prompts] = LISTS.map(|list| {
        let mut seen = std::collections::BTreeSet::new();
        let is_new =
            |item: &&Value| seen.insert([&item["name"], &item["uri"], &item["uriTemplate"]].map(Value::to_string));
        listed(conversation, list.method, list.member).filter(is_new).cloned().collect()
    });
    let capabilities = introduction(conversation)["capabilities"].clone();
    let credentials = credentials::given_to(&server.target);
    (peer.capabilities, peer.tools, peer.prompts, peer.credentials) = (capabilities, tools, prompts, credentials);
    let offer = Offer { peer, resources, templates };
    Ok(Attempt { offer, agreed, usable, ending })
}

/// The items on all the pages of a list.
fn listed<'t>(conversation: &'t Conversation, method: &'t str, member: &'t str) -> impl Iterator<Item = &'t Value> {
    let pages = conversation
        .calls
        .iter()
        .filter(move |call| call.method() == method)
        .filter_map(|call| conversation.reply(call).result());
    pages.flat_map(move |page| items(&page[member]))
}
