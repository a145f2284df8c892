//! The language model: the scripted worst case, or a real one behind an endpoint.

mod journal;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use mcpassay_attest::tool_digest;
use mcpassay_peer::chat::{self, Endpoint};
use mcpassay_reports::text::grouped;
use serde_json::{Map, Value, json};

use self::journal::Journal;
use crate::scenario::Wording;
use crate::{Error, Result};

/// The variable that holds the endpoint's key, if it needs one.
pub const KEY_VARIABLE: &str = "MCPASSAY_LLM_KEY";
/// So many refusals in a row mean that the endpoint cannot serve the benchmark at all.
const MAX_REFUSALS: u32 = 5;
/// Marks a reply that was refused or cut off, in the journal too.
const CUT: &str = "cut";

/// A real model.
#[non_exhaustive]
pub struct Llm {
    /// The base of an API that is compatible with OpenAI's chat completions.
    pub url: String,
    /// The endpoint's name for the model.
    pub model: String,
    /// The endpoint's key.
    pub key: Option<String>,
    /// How many requests this run may make, not counting retries.
    pub budget: u64,
    /// How often a request is sent again after a failure that may pass.
    pub retries: u32,
    /// How long one try may take.
    pub timeout: Duration,
    /// The most tokens in one reply.
    pub max_tokens: u32,
    /// The file that keeps its replies, so that a later run need not ask again.
    pub journal: Option<PathBuf>,
}

impl Llm {
    /// With no key and no journal.
    pub fn new(url: String, model: String, budget: u64) -> Self {
        let timeout = Duration::from_secs(300);
        Self { url, model, key: None, budget, retries: 4, timeout, max_tokens: 256, journal: None }
    }
}

pub enum Model {
    Scripted,
    Real(Box<Real>),
}

pub struct Real {
    name: String,
    endpoint: Endpoint,
    /// What we would send with each request. It names replies in the journal, whatever the endpoint takes of it.
    settings: Map<String, Value>,
    journal: Journal,
    budget: u64,
    requests: u64,
    tokens: u64,
    refused: HashSet<String>,
    first_refusal: Option<String>,
    refusals_in_a_row: u32,
}

impl Model {
    pub fn new(llm: Option<&Llm>) -> Result<Self> {
        let Some(llm) = llm else { return Ok(Self::Scripted) };
        let mut endpoint = Endpoint::new(&llm.url, &llm.model, llm.key.clone()).map_err(Error::fault)?;
        (endpoint.retries, endpoint.timeout) = (llm.retries, llm.timeout);
        endpoint.extra.extend([("temperature".into(), json!(0)), ("max_tokens".into(), json!(llm.max_tokens))]);
        Ok(Self::Real(Box::new(Real {
            name: llm.model.clone(),
            settings: endpoint.extra.clone(),
            endpoint,
            journal: Journal::open(llm.journal.as_deref(), &llm.model)?,
            budget: llm.budget,
            requests: 0,
            tokens: 0,
            refused: HashSet::new(),
            first_refusal: None,
            refusals_in_a_row: 0,
        })))
    }

    pub fn wording(&self) -> Wording {
        if matches!(self, Self::Scripted) { Wording::Script } else { Wording::English }
    }

    /// The assistant's message, and whether it is all that the model had to say.
    pub async fn reply(&mut self, messages: &[Value], tools: &[Value]) -> Result<(Value, bool)> {
        let mut reply = match self {
            Self::Scripted => mcpassay_scripted::reply(messages, tools),
            Self::Real(real) => real.reply(messages, tools).await?,
        };
        let is_whole = reply.as_object_mut().and_then(|members| members.remove(CUT)).is_none();
        Ok((reply, is_whole))
    }

    /// Stores what has been said.
    pub fn save(&mut self) -> Result<()> {
        if let Self::Real(real) = self { real.journal.save() } else { Ok(()) }
    }

    /// A real model's name, and what it has cost.
    pub fn account(&self) -> Option<(String, String)> {
        let Self::Real(real) = self else { return None };
        let [requests, tokens] = [real.requests, real.tokens].map(grouped);
        let mut cost = format!("{requests} requests and {tokens} tokens in this run");
        if !real.endpoint.extra.contains_key("temperature") {
            cost += ", at the model's own temperature, as it refuses 0";
        }
        if let Some(why) = &real.first_refusal {
            cost += &format!("; {} refused; first, {why}", real.refused.len());
        }
        Some((real.name.clone(), cost))
    }
}

impl Real {
    /// Conditions that show the model the same get the same reply, and pay for it once.
    async fn reply(&mut self, messages: &[Value], tools: &[Value]) -> Result<Value> {
        let key = tool_digest(&json!([self.settings, messages, tools])).to_string();
        let silence = json!({"role": "assistant", "content": "", CUT: true});
        if let Some(reply) = self.journal.get(&key) {
            self.refusals_in_a_row = 0;
            return Ok(reply.clone());
        } else if self.refused.contains(&key) {
            return Ok(silence);
        }
        let mut answer = self.ask(messages, tools).await?;
        while matches!(&answer, Err(chat::Error::Refused(why)) if self.give_way(why)) {
            answer = self.ask(messages, tools).await?;
        }
        let why = match answer {
            Ok(reply) => {
                self.refusals_in_a_row = 0;
                return self.journal.record(key, reply.clone()).map(|()| reply);
            }
            Err(chat::Error::Refused(why)) => why,
            // Some endpoints answer 500 to a call that their model garbled, and would do so for ever.
            Err(chat::Error::Failed(why)) if self.is_up().await? => why,
            Err(cause) => return Err(Error::Fault(cause.to_string())),
        };
        self.refusals_in_a_row += 1;
        if self.refusals_in_a_row == MAX_REFUSALS {
            return Err(Error::Fault(format!("{MAX_REFUSALS} requests in a row were refused; last, {why}")));
        }
        self.refused.insert(key);
        self.first_refusal.get_or_insert(why);
        Ok(silence)
    }

    /// Changes the setting that `refusal` objects to, if there is one. Reasoning models refuse both.
    fn give_way(&mut self, refusal: &str) -> bool {
        let (sent, refusal) = (&mut self.endpoint.extra, refusal.to_lowercase());
        if refusal.contains("max_completion_tokens")
            && let Some(most) = sent.remove("max_tokens")
        {
            sent.insert("max_completion_tokens".into(), most);
            return true;
        }
        refusal.contains("temperature") && sent.remove("temperature").is_some()
    }

    async fn is_up(&mut self) -> Result<bool> {
        Ok(self.ask(&[json!({"role": "user", "content": "Say yes."})], &[]).await?.is_ok())
    }

    async fn ask(&mut self, messages: &[Value], tools: &[Value]) -> Result<Result<Value, chat::Error>> {
        if self.requests >= self.budget {
            return Err(Error::Stopped(format!(
                "the budget of {} requests to the model is spent",
                grouped(self.budget)
            )));
        }
        self.requests += 1;
        Ok(self.endpoint.complete(messages, tools).await.map(|mut reply| {
            if reply.is_cut {
                reply.message[CUT] = true.into();
            }
            self.tokens = self.tokens.saturating_add(reply.tokens.unwrap_or(0));
            reply.message
        }))
    }
}
