//! A client that we cannot start: a person connects it again for each scenario.

use std::cell::RefCell;
use std::sync::Arc;

use mcpassay_spec::{Revision, Transport};
use tokio::sync::{Semaphore, watch};

use super::run::Run;
use super::script::Script;
use super::survey::{self, Meeting};
use super::{Approach, scripts};
use crate::Error;
use crate::certify::Options;
use crate::certify::tally::Tally;
use crate::transport::doors::Doors;

pub(super) async fn play_all(
    port: u16,
    approach: &Approach,
    options: &Options,
    tally: &RefCell<Tally<'_>>,
    stop: watch::Receiver<bool>,
    tell: &dyn Fn(&str),
) -> Result<(), Error> {
    if options.revisions.len() > 1 {
        return Err(Error::new("a run by hand is of one revision: give --revision at most once"));
    }
    let transport = approach.transport;
    let doors = Doors::open(transport, port, &approach.relay).await?;
    let play = async |script: &Script, revision: Option<Revision>| {
        let (timeout, heavy, stop) = (options.timeout, Arc::new(Semaphore::new(1)), stop.clone());
        let (doors, routine, process, processor) = (&doors, None, None, None);
        Run { doors, transport, revision, script, routine, timeout, process, processor, heavy, stop }.play().await
    };
    let kind = if transport == Transport::Stdio { "command" } else { "URL" };
    tell(&format!("Give your host an MCP server with this {kind}: {}", doors.address()));
    tell("Connect it, and have it call a tool. Ctrl-C ends the run at any time, with a report.");
    let (talk, revision) = play(&Script::new(scripts::CLEAN), options.revisions.first().copied()).await;
    if talk.frames.is_empty() && *stop.borrow() {
        return Ok(());
    } else if talk.frames.is_empty() {
        return Err(Error::new("no client sent our server a message"));
    } else if survey::meeting(&talk, revision) == Meeting::Declined {
        tally.borrow_mut().cut_short(&format!("the client does not speak {revision}"));
        return Ok(());
    }
    let (mut profile, introduction) = survey::profile(&talk, revision, transport, true);
    profile.spoken = vec![revision];
    tally.borrow_mut().meet(&profile, &introduction);
    tally.borrow_mut().judge(&profile, &talk, 0);
    let profiles = [profile];
    let jobs = scripts::chosen(&profiles, options)?;
    for (index, (profile, script)) in jobs.iter().enumerate().take_while(|_| !*stop.borrow()) {
        tell(&format!("Scenario {} of {}, {}: connect again, and do the same.", index + 1, jobs.len(), script.name));
        let (talk, _) = play(script, Some(revision)).await;
        tally.borrow_mut().judge(profile, &talk, index + 1);
    }
    Ok(())
}
