//! Visits a server under each revision, since it may show each of them other definitions.

use mcpassay_spec::{Feature, Revision};
use mcpassay_tools::Kind;

use super::inspected::InspectedServer;
use super::session::{Opening, Sessions};
use crate::config::Listed;
use crate::mcp::dialect::handshake_revision;
use crate::run::Options;
use crate::run::allowed_tools::Cautions;
use crate::secrets::Secrets;
use crate::server::runner::ServerUnderTest;
use crate::server::survey::{Offer, survey};
use crate::target::is_loopback;
use crate::{Error, Target};

impl InspectedServer {
    /// Lists a live server, calls what `options.tools` allows, and lists it again.
    pub async fn live(name: &str, target: &Target, options: &Options) -> Result<Self, Error> {
        let mut server = Self { name: name.to_owned(), secrets: Secrets::of(target), ..Self::default() };
        match visit(&mut server, target, options).await {
            Ok(()) => Ok(server),
            Err(error) => Err(server.secrets.hide_error(error)),
        }
    }

    /// The same for an entry of the configuration `file`. One that cannot be reached must not hide the others.
    async fn configured(listed: Listed, file: &str, options: &Options) -> Self {
        let Listed { name, entry, plain_secrets } = listed;
        let visited = match entry {
            Ok(entry) => Self::live(&name, &entry.into(), options).await,
            Err(error) => Err(Error::new(error.to_string())),
        };
        let server = visited.unwrap_or_else(|error| Self::unseen(&name, &error.0));
        Self { file: file.to_owned(), plain_secrets: Some(plain_secrets), ..server }
    }

    /// Each of `entries` in turn. Those that `stop` leaves no time for are unseen.
    pub async fn all_configured(
        entries: Vec<Listed>,
        file: &str,
        options: &Options,
        stop: impl Future<Output = ()>,
    ) -> Vec<Self> {
        let (mut servers, mut stop, mut stopped) = (Vec::new(), std::pin::pin!(stop), false);
        for listed in entries {
            let unseen = Self::interrupted(&listed.name);
            servers.push(tokio::select! {
                server = Self::configured(listed, file, options), if !stopped => server,
                () = &mut stop, if !stopped => {
                    stopped = true;
                    unseen
                }
                else => unseen,
            });
        }
        servers
    }

    /// A server that the user did not wait for.
    pub fn interrupted(name: &str) -> Self {
        Self::unseen(name, "the run was interrupted")
    }
}

async fn visit(server: &mut InspectedServer, target: &Target, options: &Options) -> Result<(), Error> {
    target.check(true)?;
    if let Some(url) = target.address(1)?.filter(|url| !is_loopback(url) && !options.allow_remote) {
        let host = url.host_str().unwrap_or_default();
        return Err(Error::new(format!("{host} is not a loopback address: add --allow-remote to connect to it")));
    }
    let under_test = ServerUnderTest::start(target.clone(), options.timeout).await?;
    let visited = each_revision(server, &under_test, Cautions::of(target), options).await;
    under_test.stop().await;
    visited
}

async fn each_revision(
    server: &mut InspectedServer,
    under_test: &ServerUnderTest,
    cautions: Cautions,
    options: &Options,
) -> Result<(), Error> {
    let (mut sessions, first) = (Sessions::new(under_test, &options.tools, cautions), handshake_revision());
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
fn take_survey_lists(server: &mut InspectedServer, Offer { peer, resources, templates }: Offer) {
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
