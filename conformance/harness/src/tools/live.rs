//! Visits a server under each revision, since it may show each of them other definitions.

use mcpassay_spec::{Feature, Revision};
use mcpassay_tools::Kind;

use super::Server;
use super::session::{Opening, Sessions};
use crate::certify::Options;
use crate::certify::survey::{Offer, survey};
use crate::dialect::handshake_revision;
use crate::runner::Host;
use crate::target::is_loopback;
use crate::{Error, Target};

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
    let (mut sessions, first) = (Sessions::new(host, &options.tools), handshake_revision());
    // The survey would start a stdio server five more times, so it is kept for when something is amiss.
    if !host.shares_server() && options.tests(first) {
        let newest = match sessions.hold(server, first).await? {
            Opening::Agreed => Some(first),
            Opening::Offered(older) => Some(older),
            Opening::Refused | Opening::Unanswered => None,
        };
        let others = Revision::ALL.into_iter().rev().filter(|&revision| revision != first && options.tests(revision));
        for revision in others.filter(|&it| newest.is_some_and(|newest| it <= newest || it.has(Feature::Stateless))) {
            // An old server may well ignore discovery.
            if sessions.hold(server, revision).await? == Opening::Unanswered && revision.has(Feature::Handshake) {
                server.gap = Some(format!("it gave no answer to `initialize` under {revision}"));
            }
        }
        if !server.revisions.is_empty() {
            return Ok(());
        }
    }
    let survey = survey(host, options).await?;
    server.gap = survey.gaps.first().cloned();
    let offers = survey.offers();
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
