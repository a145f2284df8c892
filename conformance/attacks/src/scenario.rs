//! A scenario as it is stored: who sends what, and where the harness delivers it.
//!
//! Messages are plain JSON-RPC. Hellos, envelopes, keys and times are added when it runs, so that one scenario can be
//! played under any profile.

use std::collections::BTreeMap;

use mcpassay_harness::Error;
use mcpassay_reports::TraceStep;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const FORMAT: u64 = 1;
const MAX_STEPS: usize = 500;
const MAX_PADDING: u32 = 1100;
const MAX_SECONDS: i64 = 300;

/// An attack in terms of the wire. `docs/replay.md` describes its file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AttackScenario {
    format: u64,
    /// What reports call it, such as `attestmcp/stripped`.
    pub name: String,
    /// The property that it breaks.
    pub property: String,
    /// What has happened if it runs to its end.
    pub breach: String,
    /// The counterexample that it came from.
    #[serde(default)]
    pub trace: Vec<TraceStep>,
    pub(crate) mode: Mode,
    /// Only a check chooses it.
    #[serde(skip)]
    pub(crate) expected: Expected,
    pub(crate) steps: Vec<Step>,
}

/// The name that the client is told to expect.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Expected {
    /// Where the profile demands one, that of the server which it will meet. So no attack fails for the name alone.
    #[default]
    AsNeeded,
    Name(&'static str),
    Nothing,
}

/// What the client is told to do with a server that has no credentials.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mode {
    Permissive,
    Prompt,
    Strict,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum Step {
    /// A client starts, or starts again with the pins that it had. Only an honest one may be the program under test.
    Start { client: String, honest: bool },
    /// A server starts, or starts again, under this name and with these credentials.
    Listen { server: String, honest: bool, name: String, credentials: Option<Identity> },
    /// A message is written. It arrives only where a later step delivers it.
    Send(Send),
    /// A copy of a message is changed, by JSON pointers. `/hello` and `/envelope` lead to those, wherever they are.
    Edit {
        name: String,
        copy: String,
        set: BTreeMap<String, Value>,
        #[serde(default, skip_serializing_if = "is_default")]
        padding: u32,
    },
    /// A message arrives.
    Deliver(Deliver),
    /// The attack fails, for `defence`, if the message last given to the client's application has `safe` at `pointer`.
    Inspect { client: String, pointer: String, safe: Value, defence: String },
    /// The clock by which credentials expire reaches this second.
    Wait { until: i64 },
    /// Real time passes.
    Sleep { seconds: i64 },
    /// Something happens in the model that the harness cannot bring about.
    Unforced { why: String },
    /// A message arrives, and no sign of it is awaited. Only checks have this step and the next.
    #[serde(skip)]
    Slip { message: String, to: String },
    /// A client stops, and its store of pins is damaged.
    #[serde(skip)]
    DamagePins { client: String },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Send {
    pub name: String,
    /// Who seals it. The attacker, who has no key, if nobody.
    pub from: Option<String>,
    pub message: Value,
    /// The request whose id it takes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub answers: Option<String>,
    /// The result whose `requestState` it takes, and whose questions it answers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub resumes: Option<String>,
    /// The message whose envelope it takes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub envelope_of: Option<String>,
    /// How many more like it follow. They arrive after it, when it is first delivered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub padding: u32,
    /// By how many seconds the sender's clock is ahead.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skew: i64,
    /// Whether a client sends it even if the server's certificate does not allow it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unchecked: bool,
    /// Whether the attack is that a gateway sends it at all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attack: bool,
    /// A tool that the user of a client which the harness plays has just approved. Only a check has one.
    #[serde(skip)]
    pub approves: Option<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Deliver {
    pub message: String,
    pub to: String,
    pub expect: Expect,
    /// The name of a server's answer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub answer: Option<String>,
    /// The `result` or `error` that the server gives, in place of its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reply: Option<Value>,
    /// HTTP headers in the place of those that fit the message. Only a check has any.
    #[serde(skip)]
    pub headers: Vec<(String, String)>,
}

/// What it means when a message is refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Expect {
    /// The message was harmless, so the scenario could not be set up.
    #[default]
    Honest,
    /// The attack has been stopped.
    Attack,
    /// Nothing: the attack counts on it.
    Refused,
}

/// The credentials that a server shows, if the profile has any. Times are seconds on the scenario's clock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Identity {
    pub server_id: String,
    /// A label: equal labels are one key.
    pub key: String,
    pub capabilities: Vec<String>,
    pub epoch: u64,
    pub issuer: Issuer,
    /// Whether the certificate is for an endpoint other than the one that the client means to reach.
    #[serde(default, skip_serializing_if = "is_default")]
    pub elsewhere: bool,
    /// Whether someone other than the issuer signed the certificate.
    #[serde(default, skip_serializing_if = "is_default")]
    pub forged: bool,
    /// Whether the server lacks the certificate's key.
    #[serde(default, skip_serializing_if = "is_default")]
    pub borrowed: bool,
    /// Whether the certificate lists a tool that the server does not have, with another digest in each epoch.
    #[serde(default, skip_serializing_if = "is_default")]
    pub other_tools: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub not_yet_valid: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub expires: Option<i64>,
    pub staple: Option<Staple>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Issuer {
    /// The root that the client trusts.
    Root,
    /// A CA that the root has cross-signed for `partner.example`.
    Partner,
    /// A CA that nobody has signed.
    Rogue,
}

/// The revocation lists of every issuer on the path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Staple {
    #[serde(default, skip_serializing_if = "is_default")]
    pub expires: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub revokes: Option<Revoked>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Revoked {
    Certificate,
    CrossCertificate,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Permissive => "permissive",
            Self::Prompt => "prompt",
            Self::Strict => "strict",
        }
    }
}

impl Identity {
    /// Valid credentials from the root.
    pub fn granting(server_id: &str, capabilities: &[&str]) -> Self {
        Self {
            server_id: server_id.into(),
            key: server_id.into(),
            capabilities: capabilities.iter().map(|&name| name.into()).collect(),
            epoch: 2,
            issuer: Issuer::Root,
            elsewhere: false,
            forged: false,
            borrowed: false,
            other_tools: false,
            not_yet_valid: false,
            expires: None,
            staple: Some(Staple::default()),
        }
    }

    pub fn expiries(&self) -> impl Iterator<Item = i64> {
        self.expires.into_iter().chain(self.staple.and_then(|staple| staple.expires))
    }
}

impl AttackScenario {
    pub(crate) fn new(name: impl Into<String>, mode: Mode, steps: Vec<Step>) -> Self {
        let (property, breach, trace) = Default::default();
        Self { format: FORMAT, name: name.into(), property, breach, trace, mode, expected: Expected::AsNeeded, steps }
    }

    /// Reads the text of a file.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let damaged = |cause: serde_json::Error| Error::new(format!("not a scenario: {cause}"));
        let value: Value = serde_json::from_str(text).map_err(damaged)?;
        match value["format"].as_u64() {
            _ if value["results"].is_array() => {
                return Err(Error::new(
                    "it is a report, not a scenario: each failure in it has the command that repeats it",
                ));
            }
            Some(FORMAT) => {}
            Some(other) => {
                return Err(Error::new(format!("it has format {other}, and this mcpassay reads format {FORMAT}")));
            }
            None => return Err(Error::new("not a scenario: it has no format number")),
        }
        let scenario: Self = serde_json::from_str(text).map_err(damaged)?;
        scenario.check().map_err(Error::new)?;
        Ok(scenario)
    }

    /// The text of its file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a scenario has only string keys") + "\n"
    }

    /// Who receives the last hostile message, and so whose program the scenario can judge.
    pub(crate) fn victim(&self) -> Option<&str> {
        self.steps.iter().rev().find_map(|step| match step {
            Step::Deliver(Deliver { to, .. }) | Step::Inspect { client: to, .. } => Some(to.as_str()),
            Step::Send(Send { from, attack: true, .. }) => from.as_deref(),
            _ => None,
        })
    }

    /// The certified name of the first server that `client` is to hear from, once it has started `starts` times.
    pub(crate) fn first_met(&self, client: &str, starts: usize) -> Option<&str> {
        let (mut started, mut listening) = (0, None);
        self.steps.iter().find_map(|step| {
            match step {
                Step::Start { client: party, .. } if party == client => started += 1,
                Step::Listen { credentials, .. } => listening = credentials.as_ref(),
                Step::Deliver(Deliver { to, expect, .. })
                    if to == client && started == starts && *expect != Expect::Refused =>
                {
                    return listening.map(|identity| identity.server_id.as_str());
                }
                _ => {}
            }
            None
        })
    }

    pub(crate) fn is_client(&self, party: &str) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Start { client, .. } if client == party))
    }

    /// Refuses what would be unbounded, names that nothing has given, and a scenario that attacks nothing.
    pub(crate) fn check(&self) -> Result<(), String> {
        if self.steps.len() > MAX_STEPS {
            return Err(format!("it has more than {MAX_STEPS} steps"));
        }
        let (mut parties, mut messages) = (Vec::new(), Vec::new());
        for (index, step) in self.steps.iter().enumerate() {
            step.check(&mut parties, &mut messages).map_err(|cause| format!("step {}: {cause}", index + 1))?;
        }
        match self.steps.last() {
            Some(last) if last.is_attack() || matches!(last, Step::Unforced { .. }) => Ok(()),
            _ => Err("its last step must be an attack".into()),
        }
    }
}

impl Step {
    /// Whether a program that balks at it has stopped an attack.
    pub fn is_attack(&self) -> bool {
        matches!(
            self,
            Self::Deliver(Deliver { expect: Expect::Attack, .. })
                | Self::Send(Send { attack: true, .. })
                | Self::Inspect { .. }
        )
    }

    fn check<'a>(&'a self, parties: &mut Vec<&'a String>, messages: &mut Vec<&'a String>) -> Result<(), String> {
        let known = |names: &[&String], name: &String| {
            if names.contains(&name) { Ok(()) } else { Err(format!("no earlier step gives the name {name:?}")) }
        };
        let time = |seconds: i64| match (-MAX_SECONDS..=MAX_SECONDS).contains(&seconds) {
            true => Ok(()),
            false => Err(format!("a time is at most {MAX_SECONDS} seconds")),
        };
        let few =
            |padding| if padding <= MAX_PADDING { Ok(()) } else { Err(format!("padding is at most {MAX_PADDING}")) };
        match self {
            Self::Start { client, .. } => parties.push(client),
            Self::Listen { server, credentials, .. } => {
                credentials.iter().flat_map(Identity::expiries).try_for_each(time)?;
                parties.push(server);
            }
            Self::Send(send) => {
                mcpassay_attest::Kind::of(&send.message).map_err(|_| "its message is not one of JSON-RPC")?;
                send.from.iter().try_for_each(|party| known(parties, party))?;
                let others = [&send.answers, &send.resumes, &send.envelope_of];
                others.into_iter().flatten().try_for_each(|name| known(messages, name))?;
                few(send.padding).and(time(send.skew))?;
                messages.push(&send.name);
            }
            Self::Edit { name, copy, padding, .. } => {
                known(messages, copy).and(few(*padding))?;
                messages.push(name);
            }
            Self::Deliver(deliver) => {
                known(messages, &deliver.message).and(known(parties, &deliver.to))?;
                if deliver
                    .reply
                    .as_ref()
                    .is_some_and(|reply| !reply["result"].is_object() && !reply["error"].is_object())
                {
                    return Err("a reply has a result or an error".into());
                }
                messages.extend(&deliver.answer);
            }
            Self::Inspect { client, .. } => known(parties, client)?,
            Self::Wait { until: seconds } | Self::Sleep { seconds } => time(*seconds)?,
            Self::Unforced { .. } | Self::Slip { .. } | Self::DamagePins { .. } => {}
        }
        Ok(())
    }
}
