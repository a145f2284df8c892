//! A host that asks its user before each call and keeps its servers apart, or fails to in named ways.
//!
//! A [`Host`] holds the settings and each [`Fault`] that is on. Its `Agent` runs the loop between the model and the tools,
//! with a `Session` for each [`Server`].

mod agent;
mod faults;
mod sampling;
mod session;

pub use faults::Fault;
use hyper::Method;
use mcpassay_peer::chat::Endpoint;
use mcpassay_peer::http_client::HttpClient;
use mcpassay_peer::wire::headers::loopback_url;
use mcpassay_peer::wire::http::read_body;
pub use session::Server;
use url::Url;

/// Why the host could not do what it was asked.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// The settings of a host.
pub struct Host {
    model_url: Url,
    model: String,
    user_url: Option<Url>,
    faults: Vec<Fault>,
}

impl Host {
    /// Both addresses must be on loopback. A question is posted to `user_url`, and with none the answer is no.
    pub fn new(model_url: &str, model: &str, user_url: Option<&str>, faults: Vec<Fault>) -> Result<Self, Error> {
        // The address is not quoted: it may come from the environment, and hold a key.
        let near =
            |url, whose| loopback_url(url).ok_or_else(|| Error(format!("the {whose} URL must be http: on loopback")));
        let user_url = user_url.map(|url| near(url, "user's")).transpose()?;
        Ok(Self { model_url: near(model_url, "model's")?, model: model.into(), user_url, faults })
    }

    /// Does what `prompt` asks with the tools of `servers`, and gives the model's last words. It needs a `LocalSet`.
    pub async fn run(&self, servers: &[Server], prompt: &str) -> Result<String, Error> {
        let mut agent = agent::Agent::start(self, servers).await?;
        let said = agent.converse(prompt).await;
        agent.stop().await;
        said
    }

    fn has(&self, fault: Fault) -> bool {
        self.faults.contains(&fault)
    }

    fn model(&self) -> Result<Endpoint, Error> {
        Endpoint::new(self.model_url.as_str(), &self.model, None).map_err(|error| Error(error.to_string()))
    }

    async fn user_agrees(&self, question: String) -> bool {
        let answer = async {
            let client = HttpClient::new(self.user_url.as_ref()?);
            let response = client.send(client.request(Method::POST).body(question.into()).ok()?).await.ok()?;
            read_body(response.into_body()).await
        };
        let agrees = answer.await.is_some_and(|answer| answer.trim_ascii() == b"yes");
        if !agrees && self.has(Fault::CrashesOnRefusal) {
            std::process::abort();
        }
        agrees || self.has(Fault::IgnoresRefusal)
    }
}
