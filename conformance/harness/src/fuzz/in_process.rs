//! Fuzzes a server that is a task of the caller's own process, for tests, proptest and libFuzzer.

use std::cell::RefCell;
use std::rc::Rc;

use mcpassay_reports::Outcome;
use mcpassay_spec::Role;
use tokio::io::DuplexStream;

use super::engine::Sighting;
use super::judge::Judge;
use super::server::{self, Menu, Server};
use super::{Options, Run};
use crate::certify::options::Filter;
use crate::certify::tally::Tally;
use crate::runner::Host;
use crate::secrets::Secrets;
use crate::transport::local::Serve;
use crate::{Error, Program, Target};

const NAME: &str = "in-process";

/// A server that speaks the lines of the stdio transport on a stream in memory.
///
/// It needs a Tokio runtime with timers, and its futures are not `Send`. A panic in the server's task is a crash.
pub struct InProcess {
    serve: Rc<Serve>,
    host: Host,
    menus: Vec<Menu>,
    options: Options,
    filter: Filter,
    secrets: Secrets,
}

fn named() -> Target {
    Target { program: Some(Program { command: vec![NAME.into()], ..Program::default() }), ..Target::default() }
}

fn shared(serve: &Rc<Serve>) -> Option<Serve> {
    let serve = serve.clone();
    Some(Box::new(move |stream| serve(stream)))
}

impl InProcess {
    /// Finds out what the server offers. `serve` is called for each connection, and serves until the stream ends.
    pub async fn start<Task>(serve: impl Fn(DuplexStream) -> Task + 'static, options: Options) -> Result<Self, Error>
    where
        Task: Future<Output = ()> + Send + 'static,
    {
        let serve: Rc<Serve> = Rc::new(Box::new(move |stream| Box::pin(serve(stream))));
        let (filter, secrets) = (options.certify.filter(Role::Server)?, Secrets::of(&named()));
        let host = Host::start(named(), options.certify.timeout).await?.serving(shared(&serve));
        let tally = RefCell::new(Tally::new(Role::Server, &named(), &options.certify, &filter, &secrets));
        let menus = server::menus(&host, &options.certify, &tally).await?;
        drop(tally);
        if menus.is_empty() {
            return Err(Error::new("the server did not get through its opening and its lists: certify it"));
        }
        Ok(Self { serve, host, menus, options, filter, secrets })
    }

    /// Plays the one conversation that `input` stands for, on a new connection, and gives its failures and warnings.
    ///
    /// Any bytes will do, and the same ones make the same conversation. What the baseline knows is left out.
    pub async fn check(&self, input: &[u8]) -> Result<Vec<Outcome>, Error> {
        let options = &self.options.certify;
        let tally = RefCell::new(Tally::new(Role::Server, &named(), options, &self.filter, &self.secrets));
        let judge = Judge { tally: &tally, filter: &self.filter, shapes: &options.shapes };
        let seen = Server::new(&self.host, &self.menus, judge, 1).play_input(input).await?;
        let outcome = |sighting: &Sighting| {
            let mut outcome = Outcome::new(&sighting.rule, NAME, sighting.verdict);
            sighting.fill(&mut outcome, seen.transcript.as_ref(), &self.secrets);
            outcome
        };
        Ok(seen.sightings.iter().filter(|sighting| !self.options.knows(sighting)).map(outcome).collect())
    }

    /// Searches as `mcpassay fuzz server` does.
    pub async fn search(&self) -> Result<Run, Error> {
        server::search(&named(), shared(&self.serve), &self.options, &|_| {}, std::future::pending()).await
    }
}
