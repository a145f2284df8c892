//! Carries messages to and from a stdio server, which ends when its connection does.

use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use mcpassay_peer::child::{self, Daemons, Program};
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};

use super::connection::{Event, TransportSide};
use crate::Error;
use crate::budget::Budget;
use crate::lines::{read_lines, write_lines};

/// How long the output of a child that has ended is still read: a grandchild may hold it open.
const OUTPUT_GRACE: Duration = Duration::from_secs(1);

pub fn start(program: &Program, side: TransportSide) -> Result<(), Error> {
    let (mut child, stdin, stdout) = child::start(&mut program.command(), Daemons::Keep).map_err(Error::new)?;
    let TransportSide { queue, dropped, time_limit, report } = side;
    spawn_local(async move {
        let budget = Budget::new();
        let mut reading = pin!(read_lines(stdout, &budget, |text| report(Event::Text(text))).shared());
        tokio::select! {
            _ = child.wait() => {}
            _ = dropped => {}
            () = write_lines(stdin, queue).then(|()| sleep(time_limit)) => {}
            () = reading.clone().then(|()| sleep(OUTPUT_GRACE)) => {}
        }
        // In proportion, so that `serve` has ended its own child before `connect` ends `serve`.
        let status = child.terminate(time_limit / 4).await;
        let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
        // While the budget is in use, it is the reader of our own output who is slow.
        while timeout(OUTPUT_GRACE, &mut reading).await.is_err() && budget.try_take(usize::MAX).is_none() {}
        report(Event::Closed(format!("the server ended ({status})")));
    });
    Ok(())
}
