//! Carries messages to and from a server in this process.

use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use tokio::io::{AsyncWriteExt, DuplexStream, split};
use tokio::task::spawn_local;
use tokio::time::sleep;

use super::connection::{Event, TransportSide};
use crate::Error;
use crate::budget::Budget;
use crate::lines::{read_lines, write_lines};

#[derive(Clone)]
pub struct Unopened(Arc<Mutex<Option<DuplexStream>>>);

impl Unopened {
    pub fn new(stream: DuplexStream) -> Self {
        Self(Arc::new(Mutex::new(Some(stream))))
    }

    pub fn start(&self, side: TransportSide) -> Result<(), Error> {
        let stream = self.0.lock().ok().and_then(|mut stream| stream.take());
        let (input, mut output) = split(stream.ok_or_else(|| Error::new("a stream can be opened only once"))?);
        let TransportSide { queue, dropped, time_limit, report } = side;
        spawn_local(async move {
            let budget = Budget::new();
            let writing = async {
                write_lines(&mut output, queue).await;
                let _ = output.shutdown().await;
            };
            tokio::select! {
                _ = dropped => {}
                () = writing.then(|()| sleep(time_limit)) => {}
                () = read_lines(input, &budget, |text| report(Event::Text(text))) => {}
            }
            report(Event::Closed("the server ended".to_owned()));
        });
        Ok(())
    }
}
