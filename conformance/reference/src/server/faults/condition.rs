//! Conditions that narrow a fault to some of the traffic, as in `--fault omits-jsonrpc@method=tools/call`.

use std::str::FromStr;

use mcpassay_peer::wire::json;
use serde_json::Value;

const IDS: [&str; 5] = ["string", "zero", "negative", "large", "ordinary"];
const OUTCOMES: [&str; 3] = ["result", "error", "is-error"];

/// A dimension of the traffic, and the value that it must have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition(Dimension, String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dimension {
    Method,
    /// The name of a tool or prompt, or the URI of a resource.
    Name,
    Id,
    Page,
    Verb,
    Outcome,
}

impl FromStr for Condition {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (dimension, value) = text.split_once('=').ok_or(())?;
        let dimension = match dimension {
            "method" => Dimension::Method,
            "name" => Dimension::Name,
            "verb" => Dimension::Verb,
            "id" if IDS.contains(&value) => Dimension::Id,
            "page" if ["first", "later"].contains(&value) => Dimension::Page,
            "outcome" if OUTCOMES.contains(&value) => Dimension::Outcome,
            _ => return Err(()),
        };
        Ok(Self(dimension, value.to_owned()))
    }
}

/// What the server is handling. It follows the work from task to task, so that no handler has to pass it on.
#[derive(Clone, Default)]
pub struct Traffic {
    verb: String,
    message: std::sync::Arc<Value>,
}

tokio::task_local! {
    static TRAFFIC: Traffic;
}

impl Traffic {
    pub fn new(verb: &str, bytes: &[u8]) -> Self {
        Self { verb: verb.into(), message: json::read(bytes).unwrap_or_default().into() }
    }

    pub fn current() -> Self {
        TRAFFIC.try_with(Self::clone).unwrap_or_default()
    }

    pub fn handle<T>(self, work: impl FnOnce() -> T) -> T {
        TRAFFIC.sync_scope(self, work)
    }

    pub fn handle_later<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        TRAFFIC.scope(self, work)
    }
}

fn kind_of_id(id: &Value) -> Option<&'static str> {
    Some(match (id.is_string(), id.as_f64()) {
        (true, _) => "string",
        (_, Some(0.0)) => "zero",
        (_, Some(..0.0)) => "negative",
        (_, Some(number)) if number > f64::from(i32::MAX) => "large",
        (_, number) => number.map(|_| "ordinary")?,
    })
}

impl Condition {
    /// Whether it holds for what is being handled. An outcome is known only once there is a `response`.
    pub fn holds(&self, response: Option<&Value>) -> bool {
        let Traffic { verb, message } = Traffic::current();
        let (params, is_list) =
            (&message["params"], message["method"].as_str().is_some_and(|it| it.ends_with("/list")));
        let outcome = |response: &Value| match (response.get("result"), response.get("error")) {
            (Some(result), _) => Some(if result["isError"] == true { "is-error" } else { "result" }),
            (_, error) => error.map(|_| "error"),
        };
        let value = match self.0 {
            Dimension::Method => message["method"].as_str(),
            Dimension::Name => params["name"].as_str().or(params["uri"].as_str()),
            Dimension::Id => kind_of_id(&message["id"]),
            Dimension::Page => is_list.then(|| if params["cursor"].is_string() { "later" } else { "first" }),
            Dimension::Verb => Some(verb.as_str()),
            Dimension::Outcome => response.and_then(outcome),
        };
        value == Some(&self.1)
    }
}
