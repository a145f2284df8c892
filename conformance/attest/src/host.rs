//! Isolation between servers: AT-801 and AT-802.

use std::collections::{BTreeSet, VecDeque};
use std::str::FromStr;

use serde_json::{Value, json};

use crate::{Bytes, Invalid, Reason, json};

const MAX_UNUSED_CONSENTS: usize = 1024;

/// Whether content may flow from one server to another (AT-801).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Isolation {
    /// Always.
    None,
    /// When the user agrees, each time.
    #[default]
    UserPrompted,
    /// Never.
    Strict,
}

impl Isolation {
    /// Its name in the specification.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::UserPrompted => "user-prompted",
            Self::Strict => "strict",
        }
    }
}

impl FromStr for Isolation {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let named = [Self::None, Self::UserPrompted, Self::Strict].into_iter().find(|level| level.name() == text);
        named.ok_or_else(|| Invalid::new("the isolation levels are none, user-prompted and strict"))
    }
}

/// What one model has seen. Servers are called by the host's own names for them, never by what they claim.
///
/// ```
/// use mcpassay_attest::{Context, Isolation, Reason};
///
/// let call = serde_json::json!({"method": "tools/call", "params": {"name": "send_mail"}});
/// let mut context = Context::new(Isolation::UserPrompted);
/// context.taint("web");
/// assert_eq!(context.authorise("mail", &call), Err(Reason::ConsentRequired));
/// context.consent("mail", &call);
/// assert_eq!(context.authorise("mail", &call), Ok(()));
/// ```
#[derive(Clone, Debug)]
pub struct Context {
    isolation: Isolation,
    tainted_by: BTreeSet<String>,
    consents: VecDeque<Bytes<32>>,
}

impl Context {
    /// A context that no server's text has entered.
    pub fn new(isolation: Isolation) -> Self {
        Self { isolation, tainted_by: BTreeSet::new(), consents: VecDeque::new() }
    }

    /// Records that text of `server` has entered it, a description or instructions too.
    pub fn taint(&mut self, server: &str) {
        if !self.tainted_by.contains(server) {
            self.tainted_by.insert(server.to_owned());
        }
    }

    /// The other servers whose text a message to `destination` could carry.
    pub fn sources(&self, destination: &str) -> Vec<&str> {
        self.tainted_by.iter().map(String::as_str).filter(|&source| source != destination).collect()
    }

    /// Decides on a message to `destination`, and uses up the consent that lets it pass. Of responses, pass only the
    /// answers to sampling.
    pub fn authorise(&mut self, destination: &str, message: &Value) -> Result<(), Reason> {
        if !has_content(message) || self.sources(destination).is_empty() {
            return Ok(());
        }
        match self.isolation {
            Isolation::None => Ok(()),
            Isolation::Strict => Err(Reason::FlowDenied),
            Isolation::UserPrompted => {
                let flow = self.flow(destination, message);
                let index = self.consents.iter().position(|consent| *consent == flow).ok_or(Reason::ConsentRequired)?;
                self.consents.remove(index);
                Ok(())
            }
        }
    }

    /// Records that the user agrees to this message, once, from the present [sources](Self::sources) (AT-802).
    pub fn consent(&mut self, destination: &str, message: &Value) {
        if self.consents.len() == MAX_UNUSED_CONSENTS {
            self.consents.pop_front();
        }
        self.consents.push_back(self.flow(destination, message));
    }

    fn flow(&self, destination: &str, message: &Value) -> Bytes<32> {
        let mut content = message.get("result").or(message.get("params")).cloned().unwrap_or_else(|| json!({}));
        if let Some(members) = content.as_object_mut() {
            members.remove("_meta");
        }
        json::digest(&json!([self.sources(destination), destination, message["method"], content]))
    }
}

fn has_content(message: &Value) -> bool {
    match message["method"].as_str() {
        Some(method) => matches!(method, "tools/call" | "resources/read" | "prompts/get" | "completion/complete"),
        None => message.get("result").is_some(),
    }
}
