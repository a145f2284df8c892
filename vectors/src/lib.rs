//! Language-neutral test vectors for AttestMCP. `docs/vectors.md` says what each kind of case means.
//!
//! ```
//! use serde_json::{Value, json};
//!
//! // An implementation that refuses every text passes some of the cases, and not all.
//! let run = |_input: &Value| json!({"refused": "malformed-json"});
//! let cases = mcpassay_vectors::cases().into_iter().filter(|case| case.kind == "canonical");
//! let (passed, failed): (Vec<_>, Vec<_>) = cases.partition(|case| case.difference(&run(&case.input)).is_none());
//! assert!(!passed.is_empty() && !failed.is_empty());
//! ```

#![warn(missing_docs)]

use serde::Deserialize;
use serde_json::Value;

/// The JSON Schema of a file of cases.
pub const SCHEMA: &str = include_str!("../schema.json");

/// Signed A2A agent cards, with their keys. `docs/agent-cards.md` gives the format.
pub const AGENT_CARDS: &str = include_str!("../cards/agent-cards.json");

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../cases/", $name)))),*] };
}

/// The name and the text of each file of cases.
pub const FILES: &[(&str, &str)] = files![
    "json.json",
    "exact.json",
    "primitive.json",
    "certificate.json",
    "chain.json",
    "revocation.json",
    "message.json",
    "hello.json",
    "envelope.json",
    "replay.json",
    "capability.json",
    "state.json",
    "renewal.json",
    "pin.json",
    "host.json"
];

/// One test.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Case {
    /// Its stable name.
    pub id: String,
    /// What it shows.
    pub comment: String,
    /// The kind of bug that it catches.
    pub class: String,
    /// The requirement, such as `AT-204`.
    pub requirement: String,
    /// What to do with `input`.
    pub kind: String,
    /// Everything that the implementation is given.
    pub input: Value,
    /// What must come out.
    pub expected: Value,
}

/// Where an output first departs from what was expected.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference<'a> {
    /// The names and indexes that lead there.
    pub path: Vec<String>,
    /// What should be there, if anything.
    pub expected: Option<&'a Value>,
    /// What is there, if anything.
    pub found: Option<&'a Value>,
}

impl Case {
    /// How `output` fails this case, if it does. Numbers are compared as doubles.
    pub fn difference<'a>(&'a self, output: &'a Value) -> Option<Difference<'a>> {
        difference(Some(&self.expected), Some(output))
    }
}

fn difference<'a>(expected: Option<&'a Value>, found: Option<&'a Value>) -> Option<Difference<'a>> {
    let below = |name: String, mut inner: Difference<'a>| {
        inner.path.insert(0, name);
        inner
    };
    match (expected, found) {
        (Some(Value::Object(a)), Some(Value::Object(b)))
            if a.len() == b.len() && a.keys().all(|k| b.contains_key(k)) =>
        {
            a.iter().find_map(|(name, member)| Some(below(name.clone(), difference(Some(member), b.get(name))?)))
        }
        (Some(Value::Array(a)), Some(Value::Array(b))) => (0..a.len().max(b.len()))
            .find_map(|index| Some(below(index.to_string(), difference(a.get(index), b.get(index))?))),
        (Some(Value::Number(a)), Some(Value::Number(b))) if a.as_f64() == b.as_f64() => None,
        _ => (expected != found).then_some(Difference { path: Vec::new(), expected, found }),
    }
}

/// Every case, in the order of the files.
pub fn cases() -> Vec<Case> {
    #[derive(Deserialize)]
    struct File {
        cases: Vec<Case>,
    }
    let read = |text| serde_json::from_str::<File>(text).expect("the embedded files follow the schema").cases;
    FILES.iter().flat_map(|(_, text)| read(text)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_spelling_of_numbers_may_differ() {
        let expected = json!({"steps": [{"n": 1, "answer": null}]});
        let path = |found: Value| difference(Some(&expected), Some(&found)).map(|found| found.path.join("/"));
        assert_eq!(path(json!({"steps": [{"n": 1.0, "answer": null}]})), None);
        assert_eq!(path(json!({"steps": [{"n": true, "answer": null}]})).unwrap(), "steps/0/n");
        assert_eq!(path(json!({"steps": [{"n": 1}]})).unwrap(), "steps/0");
        assert_eq!(path(json!({"steps": [{"n": 1, "answer": null, "more": 1}]})).unwrap(), "steps/0");
        assert_eq!(path(json!({"steps": [{"n": 1, "answer": null}, {}]})).unwrap(), "steps/1");
        assert_eq!(path(json!({"steps": []})).unwrap(), "steps/0");
    }
}
