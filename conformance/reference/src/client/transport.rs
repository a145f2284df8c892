//! The client's connection to a server: stdio, Streamable HTTP or HTTP+SSE.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use hyper::Method;
use mcpassay_peer::child::{self, Child, Daemons};
use mcpassay_peer::wire::MAX_MESSAGE;
use mcpassay_peer::wire::headers::loopback_url;
use mcpassay_peer::wire::lines::{Line, Lines};
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::process::{ChildStdin, Command};
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;
use tokio::time::timeout;

use super::conditions::{apart, during};
use super::events::Events;
use super::http::{Endpoint, Headers, altered};
use super::input::Input;
use super::{Address, Client, Failure, Fault};

/// How long a server has to end once its input is closed.
const GRACE: Duration = Duration::from_secs(2);

enum Kind {
    Stdio(Box<Child>, ChildStdin),
    Http(Arc<Endpoint>),
    Sse(Arc<Endpoint>),
}

pub(super) struct Transport {
    client: Arc<Client>,
    kind: Kind,
    inputs: mpsc::UnboundedReceiver<Input>,
}

impl Transport {
    pub async fn open(client: Arc<Client>, address: &Address) -> Result<Self, Failure> {
        let (sender, inputs) = mpsc::unbounded_channel();
        let endpoint =
            |url, inputs| Arc::new(Endpoint { client: client.clone(), url, terms: Default::default(), inputs });
        let near = |text: &str| {
            loopback_url(text).ok_or_else(|| Failure::Fatal(format!("{text} is not an http: address on loopback")))
        };
        let kind = match address {
            Address::Stdio(executable) => start(&client, executable, sender)?,
            Address::Http(url) => Kind::Http(endpoint(near(url)?, sender)),
            Address::Sse(url) => {
                let stream = endpoint(near(url)?, sender);
                let (base, (found, announced)) = (stream.url.clone(), oneshot::channel());
                tokio::spawn(async move {
                    let response = stream.call(Method::GET, Vec::new(), Vec::new()).await?;
                    let mut events = Events::new(&stream.client, response.into_body());
                    let _ = found.send(events.next().await?.filter(|event| event.name == "endpoint"));
                    stream.pass_on(&mut events, |_| {}).await
                });
                let event = timeout(client.timeout, announced).await.ok().and_then(Result::ok).flatten();
                let url = event.and_then(|event| base.join(&String::from_utf8_lossy(&event.data)).ok());
                let mut url =
                    url.filter(|url| url.origin() == base.origin()).ok_or(Failure::Unusable("no endpoint came"))?;
                if client.has(Fault::DropsQuery) {
                    url.set_query(None);
                }
                Kind::Sse(endpoint(url, mpsc::unbounded_channel().0))
            }
        };
        Ok(Self { client, kind, inputs })
    }

    /// The endpoint, on Streamable HTTP.
    pub fn endpoint(&self) -> Option<&Arc<Endpoint>> {
        if let Kind::Http(endpoint) = &self.kind { Some(endpoint) } else { None }
    }

    pub fn carries_stateless(&self) -> bool {
        !matches!(self.kind, Kind::Sse(_))
    }

    /// Sends a message that has no answer of its own.
    pub async fn tell(&mut self, bytes: Vec<u8>) -> Result<(), Failure> {
        let sent = async {
            match &mut self.kind {
                Kind::Stdio(_, input) => {
                    input.write_all(&[&bytes[..], b"\n"].concat()).await.map_err(|_| Failure::Gone)
                }
                Kind::Http(endpoint) | Kind::Sse(endpoint) => {
                    endpoint.call(Method::POST, Vec::new(), bytes).await.map(drop)
                }
            }
        };
        timeout(self.client.timeout, sent).await.unwrap_or(Err(Failure::Timeout))
    }

    /// Sends a request. On Streamable HTTP, the handle hangs up on it.
    pub async fn ask(&mut self, ticket: u64, headers: Headers, bytes: Vec<u8>) -> Result<Option<AbortHandle>, Failure> {
        let Some(endpoint) = self.endpoint().cloned() else { return self.tell(bytes).await.map(|()| None) };
        let task = tokio::spawn(apart(usize::MAX, async move {
            let why = endpoint.ask(headers, bytes).await.err().unwrap_or(Failure::Unanswered);
            let _ = endpoint.inputs.send(Input::Over(ticket, why));
        }));
        Ok(Some(task.abort_handle()))
    }

    pub async fn next(&mut self) -> Result<Input, Failure> {
        self.inputs.recv().await.ok_or(Failure::Gone)
    }

    pub async fn close(self) {
        match self.kind {
            Kind::Stdio(mut server, input) => {
                if self.client.has(Fault::KillsServer) {
                    let _ = server.kill().await;
                }
                drop(input);
                let _ = timeout(GRACE, server.wait()).await;
            }
            Kind::Http(endpoint) if endpoint.terms().session.is_some() && !self.client.has(Fault::AbandonsSession) => {
                let _verb = during("verb", Method::DELETE);
                if let Ok(Err(failure)) = timeout(GRACE, endpoint.call(Method::DELETE, Vec::new(), Vec::new())).await {
                    let _ = self.client.take(&failure, true).await;
                }
            }
            _ => {}
        }
    }
}

fn start(client: &Arc<Client>, executable: &str, inputs: mpsc::UnboundedSender<Input>) -> Result<Kind, Failure> {
    let errors = if client.has(Fault::NeverReadsStderr) { Stdio::piped() } else { Stdio::inherit() };
    let started = child::start(Command::new(executable).stderr(errors), Daemons::Keep);
    let (server, input, output) = started.map_err(|why| Failure::Fatal(why.to_string()))?;
    let output: Box<dyn AsyncRead + Unpin + Send> = if client.has(Fault::DecodesEachChunk) {
        let client = client.clone();
        Box::new(altered(output, move |chunk| client.decoded(chunk)))
    } else {
        Box::new(output)
    };
    tokio::spawn(async move {
        let mut lines = Lines::new(output, MAX_MESSAGE);
        while let Ok(Some(Line::Complete(line))) = lines.next().await {
            let _ = inputs.send(Input::Frame(line, None));
        }
    });
    Ok(Kind::Stdio(Box::new(server), input))
}
