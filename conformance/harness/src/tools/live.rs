//! Visits a server under each revision, since it may show each of them other definitions.

use mcpassay_spec::{Feature, Revision};
use mcpassay_tools::Kind;

use super::Server;
use super::session::{Opening, Sessions};
use crate::mcp::dialect::handshake_revision;
use crate::run::Options;
use crate::server::runner::ServerUnderTest;
use crate::server::survey::{Offer, survey};
use crate::target::is_loopback;
use crate::{Error, Target};

pub(super) async fn visit(server: &mut Server, target: &Target, options: &Options) -> Result<(), Error> {
    target.check(true)?;
    if let Some(url) = target.address(1)?.filter(|url| !is_loopback(url) && !options.allow_remote) {
        let host = url.host_str().unwrap_or_default();
        return Err(Error::new(format!("{host} is not a loopback address: add --allow-remote to connect to it")));
    }
    let under_test = ServerUnderTest::start(target.clone(), options.timeout).await?;
    let visited = each_revision(server, &under_test, options).await;
    under_test.stop().await;
    visited
}

async fn each_revision(server: &mut Server, under_test: &ServerUnderTest, options: &Options) -> Result<(), Error> {
    let (mut sessions, first) = (Sessions::new(under_test, &options.tools), handshake_revision());
    // The survey would start a stdio server five more times, so it is kept for when something is amiss.
    if !under_test.shares_server() && options.tests(first) {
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
    let survey = survey(under_test, options).await?;
    server.gap = survey.gaps.first().cloned();
    let offers = survey.offers();
    if offers.is_empty() {
        return Err(Error::new("the server did not list what it offers under any revision that was asked for"));
    }
    for offer in offers {
        let revision = offer.peer.revision;
        under_test.end_sessions().await;
        if sessions.hold(server, revision).await? == Opening::Agreed {
            continue;
        }
        under_test.restart().await?;
        if sessions.hold(server, revision).await? != Opening::Agreed {
            take_survey_lists(server, offer);
        }
    }
    Ok(())
}

/// Takes the survey's lists of a server that serves one session in its life.
fn take_survey_lists(server: &mut Server, Offer { peer, resources, templates }: Offer) {
    server.gap = Some(format!("it opened no second session under {}, so only its lists were read", peer.revision));
    for (kind, items) in [
        (Kind::Tool, peer.tools),
        (Kind::Prompt, peer.prompts),
        (Kind::Resource, resources),
        (Kind::Template, templates),
    ] {
        server.listing.add(kind, items);
    }
}
