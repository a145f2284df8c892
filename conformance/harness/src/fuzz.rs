//! Fuzzes a server that is a task of the caller's own process, for tests, proptest and libFuzzer.

use std::cell::RefCell;
use std::rc::Rc;

use mcpassay_reports::Outcome;
use mcpassay_spec::Role;
use tokio::io::DuplexStream;

use crate::net::pipe::Serve;
use crate::run::filter::Filter;
use crate::run::judge::Judge;
use crate::search::Candidate;
use crate::search::monitors::Monitors;
pub use crate::search::{Corpus, Options, Progress, Run};
use crate::secrets::Secrets;
use crate::server::fuzz;
use crate::server::fuzz::{RequestPool, ServerSubject};
use crate::server::runner::ServerUnderTest;
use crate::{Error, Program, Target};

const NAME: &str = "in-process";

/// A server that speaks the lines of the stdio transport on a stream in memory.
///
/// It needs a Tokio runtime with timers, and its futures are not `Send`. A panic in the server's task is a crash.
///
/// ```
/// use mcpassay_harness::fuzz::{InProcess, Options};
/// use serde_json::{Value, json};
/// use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
///
/// // It takes every line for JSON, and so panics on the first that is not.
/// async fn serve(stream: DuplexStream) {
///     let mut lines = BufReader::new(stream).lines();
///     while let Ok(Some(line)) = lines.next_line().await {
///         let request: Value = serde_json::from_str(&line).unwrap();
///         let Some(id) = request.get("id") else { continue };
///         let info = json!({"name": "tiny", "version": "1"});
///         let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": info});
///         let result = if request["method"] == "initialize" { hello } else { json!({}) };
///         let response = json!({"jsonrpc": "2.0", "id": id, "result": result});
///         let _ = lines.get_mut().write_all(format!("{response}\n").as_bytes()).await;
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), mcpassay_harness::Error> {
/// let mut options = Options::default();
/// options.only("survives.*").max_findings = Some(1);
/// let run = InProcess::start(serve, options).await?.search().await?;
/// assert_eq!(run.report.exit_code(), 1);
/// # Ok(())
/// # }
/// ```
pub struct InProcess {
    serve: Rc<Serve>,
    server: ServerUnderTest,
    pools: Vec<RequestPool>,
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
        let server = ServerUnderTest::start(named(), options.certify.timeout).await?.serving(shared(&serve));
        let judge = RefCell::new(Judge::new(Role::Server, &named(), &options.certify, &filter, &secrets));
        let pools = fuzz::pools(&server, &options.certify, &judge).await?;
        drop(judge);
        if pools.is_empty() {
            return Err(Error::new("the server did not get through its opening and its lists: certify it"));
        }
        Ok(Self { serve, server, pools, options, filter, secrets })
    }

    /// Plays the one conversation that `input` stands for, on a new connection, and gives its failures and warnings.
    ///
    /// Any bytes will do, and the same ones make the same conversation. What the baseline knows is left out.
    pub async fn check(&self, input: &[u8]) -> Result<Vec<Outcome>, Error> {
        let options = &self.options.certify;
        let judge = RefCell::new(Judge::new(Role::Server, &named(), options, &self.filter, &self.secrets));
        let monitors = Monitors { judge: &judge, filter: &self.filter, shapes: &options.shapes };
        let seen = ServerSubject::new(&self.server, &self.pools, monitors, 1).play_input(input).await?;
        let outcome = |candidate: &Candidate| {
            let mut outcome = Outcome::new(&candidate.rule, NAME, candidate.verdict);
            candidate.fill(&mut outcome, seen.transcript.as_ref(), &self.secrets);
            outcome
        };
        Ok(seen
            .candidates
            .iter()
            .filter(|it| self.filter.reports(&it.rule) && !self.options.knows(it, ""))
            .map(outcome)
            .collect())
    }

    /// Searches as `mcpassay fuzz server` does.
    pub async fn search(&self) -> Result<Run, Error> {
        fuzz::search_serving(&named(), shared(&self.serve), &self.options, &|_| {}, std::future::pending()).await
    }
}
