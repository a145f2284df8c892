//! A client of the OpenAI chat-completions API, for any endpoint that is compatible with it.

#[cfg(test)]
mod tests;

use std::time::Duration;

use http_body_util::Full;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use hyper::{Method, StatusCode};
use serde_json::{Map, Value, json};
use tokio::time::{sleep, timeout};
use url::Url;

use crate::http_client::HttpClient;
use crate::wire::headers::{JSON, header, is_loopback};
use crate::wire::http::read_body;
use crate::wire::json;

const PATH: &str = "/chat/completions";
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// What a reasoning model puts beside its calls and must get back: the members of Gemini, OpenRouter and DeepSeek.
const THOUGHTS: [&str; 3] = ["extra_content", "reasoning_details", "reasoning_content"];
const MAX_QUOTED: usize = 300;
/// A shorter key is a dummy for an endpoint that wants none, and hiding it would garble what the model says.
const SHORTEST_SECRET: usize = 8;

/// Why there is no reply. It never quotes the key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The URL, the key or the model is wrong, so that no request will do.
    #[error("{0}")]
    Unusable(String),
    /// This request was refused, for its length say. Another may be served.
    #[error("{0}")]
    Refused(String),
    /// Every try met the status 500, which may be about this request or about all.
    #[error("{0}")]
    Failed(String),
    /// Every try failed in a way that may pass.
    #[error("{0}")]
    Unavailable(String),
}

/// What the model said.
#[derive(Debug)]
#[non_exhaustive]
pub struct Reply {
    /// The assistant's message, fit to send back: its `role`, its `content` and any `tool_calls`, each with an id.
    pub message: Value,
    /// The tokens of the request and the reply, if the endpoint counts them.
    pub tokens: Option<u64>,
    /// Whether a limit on tokens or a filter ended it.
    pub is_cut: bool,
}

/// One model at one endpoint.
pub struct Endpoint {
    /// How often a request is sent again after a failure that may pass.
    pub retries: u32,
    /// The pause before the first of those. It doubles, unless the endpoint names one.
    pub(crate) pause: Duration,
    /// How long one try may take.
    pub timeout: Duration,
    /// Members for every request, such as `temperature`.
    pub extra: Map<String, Value>,
    url: Url,
    model: String,
    key: Option<(String, HeaderValue)>,
    client: HttpClient,
}

impl Endpoint {
    /// `url` is the API's base, such as `http://127.0.0.1:8080/v1`, with or without `/chat/completions`.
    pub fn new(url: &str, model: &str, key: Option<String>) -> Result<Self, Error> {
        let unusable = |why: &str| Error::Unusable(why.into());
        let mut url = Url::parse(url).map_err(|why| unusable(&format!("the model's URL is not valid: {why}")))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(unusable("the model's URL must start with http:// or https://"));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(unusable("give the model's key in the environment, not in its URL"));
        }
        let key = key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        let has_key = key.is_some() || url.query_pairs().any(|(_, value)| value.len() >= SHORTEST_SECRET);
        if has_key && url.scheme() == "http" && !is_loopback(url.as_str()) {
            return Err(unusable("a key, or a query that may hold one, is sent only over https, or to this machine"));
        }
        let key = key.map(|key| HeaderValue::try_from(format!("Bearer {key}")).map(|bearer| (key, bearer)));
        let key = key.transpose().map_err(|_| unusable("the key has a character that no header can hold"))?;
        url.set_path(&format!("{}{PATH}", url.path().trim_end_matches('/').trim_end_matches(PATH)));
        let client = HttpClient::new(&url);
        let (pause, timeout) = (Duration::from_secs(1), Duration::from_secs(300));
        Ok(Self { retries: 4, pause, timeout, extra: Map::new(), url, model: model.into(), key, client })
    }

    /// The assistant's next message. `messages` and `tools` have the shapes of the API.
    pub async fn complete(&self, messages: &[Value], tools: &[Value]) -> Result<Reply, Error> {
        let mut request = self.extra.clone();
        request.extend([("model".into(), json!(self.model)), ("messages".into(), json!(messages))]);
        // An empty list is an error to some endpoints.
        request.extend((!tools.is_empty()).then(|| ("tools".into(), json!(tools))));
        let (body, mut pause, mut tries) = (Value::Object(request).to_string(), self.pause, 0);
        loop {
            tries += 1;
            let (error, wanted) = match timeout(self.timeout, self.post(body.clone())).await {
                Ok(Ok((status, wanted, body))) => match self.read(status, &body, messages.len()) {
                    Err(error @ (Error::Failed(_) | Error::Unavailable(_))) => (error, wanted),
                    outcome => return outcome,
                },
                Ok(Err(why)) => (Error::Unavailable(why), None),
                Err(_) => (Error::Unavailable(format!("the model did not answer within {:?}", self.timeout)), None),
            };
            if tries > self.retries {
                return Err(error);
            }
            sleep(wanted.unwrap_or(pause).min(LONGEST_PAUSE)).await;
            pause = pause.saturating_mul(2);
        }
    }

    /// The status, the pause that the endpoint asks for, and the body.
    async fn post(&self, body: String) -> Result<(StatusCode, Option<Duration>, String), String> {
        let mut request = self.client.request(Method::POST).header(CONTENT_TYPE, JSON);
        if let Some((_, bearer)) = &self.key {
            request = request.header(AUTHORIZATION, bearer);
        }
        let request = request.body(Full::from(body)).map_err(|error| error.to_string())?;
        let (head, body) = self.client.send(request).await?.into_parts();
        let body = read_body(body).await.ok_or("the model's answer broke off, or is longer than 32 MiB")?;
        let wanted = header(&head.headers, "retry-after").and_then(|seconds| seconds.parse().ok());
        Ok((head.status, wanted.map(Duration::from_secs), String::from_utf8_lossy(&body).into_owned()))
    }

    fn read(&self, status: StatusCode, body: &str, turn: usize) -> Result<Reply, Error> {
        let parsed = json::read(body).unwrap_or_default();
        let message = &parsed["choices"][0]["message"];
        if status.is_success() && message.is_object() {
            return Ok(Reply {
                message: self.tidied(message, turn),
                tokens: parsed["usage"]["total_tokens"].as_u64(),
                is_cut: matches!(parsed["choices"][0]["finish_reason"].as_str(), Some("length" | "content_filter")),
            });
        }
        // Written again, a JSON text has no needless escape that could hide the key.
        let said = match (parsed["error"]["message"].as_str(), &parsed) {
            (Some(said), _) => said.to_owned(),
            (None, Value::Null) => body.to_owned(),
            (None, other) => other.to_string(),
        };
        let said: String = self.without_key(&said).chars().take(MAX_QUOTED).collect();
        let lack = if status.is_success() { " with no message" } else { "" };
        let why = format!("the model's endpoint answered {status}{lack}: {said:?}");
        Err(match status.as_u16() {
            400 | 413 | 422 => Error::Refused(why),
            500 => Error::Failed(why),
            200..300 | 408 | 409 | 429 | 501.. => Error::Unavailable(why),
            _ => Error::Unusable(why),
        })
    }

    /// Endpoints differ: some give no ids, some give arguments as an object, and some add members that they refuse back.
    fn tidied(&self, message: &Value, turn: usize) -> Value {
        let text = |value: &Value| match value {
            Value::String(text) => self.without_key(text),
            Value::Null => String::new(),
            Value::Array(parts) => {
                self.without_key(&parts.iter().filter_map(|part| part["text"].as_str()).collect::<String>())
            }
            other => self.without_key(&other.to_string()),
        };
        let calls = message["tool_calls"].as_array().into_iter().flatten().enumerate().map(|(index, call)| {
            let id = Some(text(&call["id"])).filter(|id| !id.is_empty()).unwrap_or(format!("call_{turn}_{index}"));
            let (name, arguments) = (text(&call["function"]["name"]), text(&call["function"]["arguments"]));
            let tidied = json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
            self.with_thoughts(tidied, call)
        });
        let mut tidied = json!({"role": "assistant", "content": text(&message["content"])});
        if let calls @ [_, ..] = &calls.collect::<Vec<_>>()[..] {
            tidied["tool_calls"] = calls.into();
            tidied = self.with_thoughts(tidied, message);
        }
        tidied
    }

    fn with_thoughts(&self, mut tidied: Value, original: &Value) -> Value {
        for name in THOUGHTS.into_iter().filter(|&name| !original[name].is_null()) {
            tidied[name] = json::read(self.without_key(&original[name].to_string())).unwrap_or_default();
        }
        tidied
    }

    /// The URL's query may hold a key too.
    fn without_key(&self, text: &str) -> String {
        let spelled = self.url.query().unwrap_or_default().split(['&', '=']).map(str::to_owned);
        let decoded = self.url.query_pairs().map(|(_, value)| value.into_owned());
        let secrets = self.key.iter().map(|(key, _)| key.clone()).chain(spelled).chain(decoded);
        let secrets = secrets.filter(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.fold(text.to_owned(), |text, secret| text.replace(&secret, "[key]"))
    }
}
