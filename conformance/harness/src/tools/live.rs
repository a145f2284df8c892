//! Visits a server under each revision, since it may show each of them other definitions.

use std::cell::RefCell;

use mcpassay_spec::{Feature, Revision, Role};
use mcpassay_tools::Kind;

use super::Server;
use super::session::{Opening, Sessions};
use crate::certify::Options;
use crate::certify::survey::{Offer, survey};
use crate::certify::tally::Tally;
use crate::runner::Host;
use crate::target::is_loopback;
use crate::{Error, Target};

/// No server is harmed by being asked for it, and an older one answers with its own.
const FIRST: Revision = Revision::V2025_11_25;

pub(super) async fn visit(server: &mut Server, target: &Target, options: &Options) -> Result<(), Error> {
    target.check(true)?;
    if let Some(url) = target.address(1)?.filter(|url| !is_loopback(url) && !options.allow_remote) {
        let host = url.host_str().unwrap_or_default();
        return Err(Error::new(format!("{host} is not a loopback address: add --allow-remote to connect to it")));
    }
    let host = Host::start(target.clone(), options.timeout).await?;
    let visited = each_revision(server, &host, options).await;
    host.stop().await;
    visited
}

async fn each_revision(server: &mut Server, host: &Host, options: &Options) -> Result<(), Error> {
    let wanted = |revision: &Revision| options.revisions.is_empty() || options.revisions.contains(revision);
    let mut sessions = Sessions::new(host, &options.tools);
    // The survey would start a stdio server five more times, so it is kept for when something is amiss.
    if host.url().is_none() && wanted(&FIRST) {
        let newest = match sessions.hold(server, FIRST).await? {
            Opening::Agreed => Some(FIRST),
            Opening::Offered(older) => Some(older),
            Opening::Failed => None,
        };
        for revision in Revision::ALL.into_iter().rev().filter(wanted).filter(|revision| *revision != FIRST) {
            if newest.is_some_and(|newest| revision <= newest || revision.has(Feature::Stateless)) {
                sessions.hold(server, revision).await?;
            }
        }
        if !server.revisions.is_empty() {
            return Ok(());
        }
    }
    let filter = options.filter(Role::Server)?;
    let tally = RefCell::new(Tally::new(Role::Server, &host.target, options, &filter, &server.secrets));
    let offers = survey(host, options, &tally).await?;
    if offers.is_empty() {
        return Err(Error::new("the server did not list what it offers under any revision that was asked for"));
    }
    for offer in offers {
        let revision = offer.profile.revision;
        host.end_sessions().await;
        if sessions.hold(server, revision).await? == Opening::Agreed {
            continue;
        }
        host.restart().await?;
        if sessions.hold(server, revision).await? != Opening::Agreed {
            make_do(server, offer);
        }
    }
    Ok(())
}

/// Takes the survey's lists of a server that serves one session in its life.
fn make_do(server: &mut Server, Offer { profile, resources, templates }: Offer) {
    server.gap = Some(format!("it opened no second session under {}, so only its lists were read", profile.revision));
    for (kind, items) in [
        (Kind::Tool, profile.tools),
        (Kind::Prompt, profile.prompts),
        (Kind::Resource, resources),
        (Kind::Template, templates),
    ] {
        server.listing.add(kind, items);
    }
}
