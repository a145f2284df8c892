//! Finds out which transport and revisions a server speaks, and what it offers under each.

mod refusal;

use std::time::Duration;

use futures_util::{StreamExt, stream};
use mcpassay_spec::conversation::{Conversation, Exchange, Reply};
use mcpassay_spec::wire::{LISTS, METHOD_NOT_FOUND, items};
use mcpassay_spec::{Feature, Profile, Revision, Role, Transport};
use serde_json::Value;

use super::Options;
use super::options::{distrust, writers};
use super::tally::Tally;
use crate::Error;
use crate::dialect::{all_capabilities, handshake_revision};
use crate::runner::{Connection, Ending, Host, Stop, introduction, with_tail};
use crate::scenario::{Scenario, Start, Step};
use crate::secrets::credentials;

/// The names under which the survey's own traffic is played.
pub(super) const SCENARIOS: [&str; 2] = ["opening", "lists"];

pub(crate) struct Survey {
    /// Those in which the server agreed, the newest revision first.
    visits: Vec<Visit>,
    /// Why a revision that the server may speak cannot be tested.
    pub gaps: Vec<String>,
}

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

pub(crate) async fn survey(host: &Host, options: &Options) -> Result<Survey, Error> {
    let first = first_contact(host, options).await?;
    let talk = &first.ending.talk;
    host.start_time.set(Duration::from_millis(talk.received.first().map_or(0, |answer| talk.events[answer.at].ms)));
    let speaks_json_rpc =
        first.first_reply().is_response() || first.ending.talk.received.iter().any(|message| message.is_response());
    let mut rest: Vec<Revision> =
        Revision::ALL.into_iter().filter(|&revision| revision != handshake_revision()).collect();
    // One that is deaf to `initialize` can still be a server without a handshake.
    let deaf = !first.agreed && !speaks_json_rpc && first.status().is_none();
    rest.retain(|revision| !deaf || (revision.has(Feature::Stateless) && first.ending.talk.overflow_at.is_none()));

    let jobs = if host.shares_server() { 1 } else { options.jobs.unwrap_or(4) };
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
        return Err(Error::new(with_tail(refusal::why_not(host, &visits[0]), &visits[0].ending.tail)));
    }
    visits.sort_by_key(|visit| std::cmp::Reverse(visit.offer.profile.revision));
    let mut gaps = Vec::new();
    let writers = writers(visits.iter().flat_map(|visit| listed(&visit.ending.talk, "tools/list", "tools")));
    for visit in &mut visits {
        visit.offer.profile.tools.iter_mut().for_each(|tool| distrust(tool, &writers));
        let revision = visit.offer.profile.revision;
        visit.offer.profile.spoken.clone_from(&spoken);
        let was_ignored = revision.has(Feature::Handshake)
            && !visit.first_reply().is_response()
            && spoken.iter().any(|other| other.has(Feature::Handshake));
        if options.tests(revision) && !visit.usable && (visit.agreed || was_ignored) {
            let what = if visit.agreed {
                "did not get through its opening and its lists"
            } else {
                "gave no answer to `initialize`"
            };
            let why = host.turned_away(&visit.ending.talk).map(|why| format!(": {why}")).unwrap_or_default();
            gaps.push(format!("the server {what} under {revision}{why}"));
        }
    }
    if !spoken.iter().any(|&revision| options.tests(revision)) {
        let names: Vec<_> = spoken.iter().map(|revision| revision.name()).collect();
        gaps.push(format!("the server speaks only {}, and no revision that was asked for", names.join(", ")));
    }
    visits.retain(|visit| visit.agreed);
    Ok(Survey { visits, gaps })
}

impl Survey {
    /// What the server offers under each revision that was asked for and can be tested, the newest first.
    pub fn offers(self) -> Vec<Offer> {
        self.visits.into_iter().filter(|visit| visit.usable).map(|visit| visit.offer).collect()
    }

    /// Tells `tally` who the server is, what its answers show so far, and what could not be seen.
    pub fn enter(&self, tally: &mut Tally, options: &Options) {
        for Visit { offer: Offer { profile, .. }, ending, .. } in &self.visits {
            tally.meet(profile, introduction(&ending.talk));
            if options.tests(profile.revision) {
                tally.judge_ending(profile, ending, 0);
            }
        }
        self.gaps.iter().for_each(|gap| tally.cut_short(gap));
    }
}

/// The first visit, which also settles the transport and whether an `Origin` must be sent.
async fn first_contact(host: &Host, options: &Options) -> Result<Visit, Error> {
    let first = visit(host, handshake_revision(), options, false).await?;
    let Some(url) = host.url().filter(|_| !first.agreed && first.status().is_some()) else { return Ok(first) };
    if first.status() == Some(403) {
        let port = url.port_or_known_default().unwrap_or_default();
        let local = host.is_loopback().then(|| format!("{}://localhost:{port}", url.scheme()));
        for origin in [url.origin().ascii_serialization()].into_iter().chain(local) {
            host.origin.replace(Some(origin));
            let again = visit(host, handshake_revision(), options, false).await?;
            if again.status() != Some(403) {
                return Ok(again);
            }
        }
        host.origin.take();
    } else if !first.first_reply().is_response() || matches!(first.status(), Some(404 | 405)) {
        host.transport.set(Transport::Sse);
        let old = visit(host, handshake_revision(), options, false).await?;
        if !old.ending.talk.calls.is_empty() {
            return Ok(old);
        }
        host.transport.set(Transport::Http);
    }
    Ok(first)
}

/// Makes the visit under one revision again.
pub(super) async fn again(host: &Host, revision: Revision, options: &Options) -> Result<Ending, Error> {
    Ok(visit(host, revision, options, false).await?.ending)
}

async fn revisit(host: &Host, revision: Revision, options: &Options) -> Result<Visit, Error> {
    host.end_sessions().await;
    let again = visit(host, revision, options, false).await?;
    if again.agreed || again.declined() || !host.shares_server() || !host.can_restart() {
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
    if profile.transport.carries(revision) {
        let opened;
        (agreed, opened) = connection.propose().await;
        if agreed && opened.is_ok() && options.tests(revision) {
            let lists = LISTS.iter().map(|list| Step::Pages(list.method.into()));
            let listed = connection.play(&scenario("lists", lists.chain([Step::Healthy]).collect())).await;
            usable = matches!(listed, Ok(()) | Err(Stop::Full)) && connection.talk.overflow_at.is_none();
        }
    }
    let ending = connection.close().await.lightened();
    let talk = &ending.talk;
    let [tools, resources, templates, prompts] = LISTS.map(|list| {
        let mut seen = std::collections::BTreeSet::new();
        let is_new =
            |item: &&Value| seen.insert([&item["name"], &item["uri"], &item["uriTemplate"]].map(Value::to_string));
        listed(talk, list.method, list.member).filter(is_new).cloned().collect()
    });
    let capabilities = introduction(talk)["capabilities"].clone();
    let credentials = credentials::given_to(&host.target);
    (profile.capabilities, profile.tools, profile.prompts, profile.credentials) =
        (capabilities, tools, prompts, credentials);
    let offer = Offer { profile, resources, templates };
    Ok(Visit { offer, agreed, usable, ending })
}

/// The items on all the pages of a list.
fn listed<'t>(talk: &'t Conversation, method: &'t str, member: &'t str) -> impl Iterator<Item = &'t Value> {
    let pages =
        talk.calls.iter().filter(move |call| call.method() == method).filter_map(|call| talk.reply(call).result());
    pages.flat_map(move |page| items(&page[member]))
}
