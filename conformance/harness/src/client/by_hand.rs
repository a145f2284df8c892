//! A client that we cannot start: a person connects it again for each scenario.

use std::cell::RefCell;
use std::sync::Arc;

use mcpassay_spec::transcript::Endpoint;
use mcpassay_spec::{Revision, Transport};
use tokio::sync::Semaphore;

use super::run::ClientRun;
use super::script::Script;
use super::survey::Negotiation;
use super::{Approach, scenarios, survey};
use crate::Error;
use crate::net::listener::Address;
use crate::run::judge::Judge;
use crate::run::{Jobs, Options};

pub(super) async fn play_all(
    port: u16,
    approach: &Approach,
    options: &Options,
    judge: &RefCell<Judge<'_>>,
    jobs: &Jobs<'_>,
    tell: &dyn Fn(&str),
) -> Result<(), Error> {
    if options.revisions.len() > 1 {
        return Err(Error::new("a run by hand is of one revision: give --revision at most once"));
    }
    let transport = approach.transport;
    let address = Address::bind(Endpoint::MCP, transport, port, &approach.relay)?;
    let play = async |script: &Script, revision: Option<Revision>| {
        let (timeout, large_permit) = (options.timeout, Arc::new(Semaphore::new(1)));
        let (address, routine, process, processor) = (&address, None, None, None);
        ClientRun { address, transport, revision, script, routine, timeout, process, processor, large_permit, jobs }
            .play()
            .await
    };
    let kind = if transport == Transport::Stdio { "command" } else { "URL" };
    tell(&format!("Give your host an MCP server with this {kind}: {}", address.for_client()));
    tell("Connect it, and have it call a tool. Ctrl-C ends the run at any time, with a report.");
    let (conversation, revision) = play(&Script::new(scenarios::CLEAN), options.revisions.first().copied()).await;
    if conversation.frames.is_empty() && jobs.is_interrupted() {
        return Ok(());
    } else if conversation.frames.is_empty() {
        return Err(Error::new("no client sent our server a message"));
    } else if survey::negotiation(&conversation, revision) == Negotiation::Declined {
        judge.borrow_mut().tally.cut_short(&format!("the client does not speak {revision}"));
        return Ok(());
    }
    let (mut peer, introduction) = survey::peer(&conversation, revision, transport, true);
    peer.spoken = vec![revision];
    judge.borrow_mut().meet(&peer, &introduction);
    judge.borrow_mut().judge(&peer, &conversation, 0);
    let peers = [peer];
    let chosen = scenarios::chosen(&peers, options)?;
    for (index, (peer, script)) in chosen.iter().enumerate().take_while(|_| !jobs.is_interrupted()) {
        tell(&format!("Scenario {} of {}, {}: connect again, and do the same.", index + 1, chosen.len(), script.name));
        let (conversation, _) = play(script, Some(revision)).await;
        judge.borrow_mut().judge(peer, &conversation, index + 1);
    }
    Ok(())
}
