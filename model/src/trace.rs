//! The vocabulary that every world shares: who there is, and what happens.

use std::fmt;

use mcpassay_reports::TraceStep;
use serde::{Deserialize, Serialize};

use crate::choice::{Choice, Set, choices};
use crate::property::{Breach, Witness};
use crate::worlds::{Action, Message, WorldName};

choices! {
    /// Someone who acts.
    Party {
        /// The person at the host.
        User = "user",
        /// The language model, which may obey any text that it has seen.
        Model = "language model",
        /// The host, with its clients.
        Host = "host",
        /// Whoever carries the messages.
        Attacker = "attacker",
        /// An honest server.
        A = "server A",
        /// The compromised server, which shares all that it knows with the attacker.
        B = "server B",
        /// A second honest server.
        C = "server C",
        /// The certificate authorities.
        Authority = "CA",
        /// True time.
        Clock = "clock",
    }
    /// The revisions spoken on one connection.
    Era {
        /// Up to 2025-11-25.
        Handshake = "handshake",
        /// 2026-07-28.
        Stateless = "stateless",
    }
    /// How a delivered message came to be.
    Handling {
        /// An honest party sent exactly this.
        Relayed = "relayed",
        /// It is an honest party's message, changed where no signature or MAC reaches.
        Altered = "altered",
        /// It was made from nothing, with the keys at hand or none.
        Built = "built",
    }
    /// Why something was refused. Where `docs/attestmcp.md` has a reason, the name is the same.
    #[allow(missing_docs, reason = "the names are defined in docs/attestmcp.md, or say it all")]
    Refusal {
        UnknownIssuer = "unknown-issuer",
        CertificateExpired = "certificate-expired",
        OutsideNamespace = "outside-namespace",
        Revoked = "revoked",
        RevocationsMissing = "revocations-missing",
        RevocationsStale = "revocations-stale",
        BadHelloSignature = "bad-hello-signature",
        EndpointMismatch = "endpoint-mismatch",
        IdentityMismatch = "identity-mismatch",
        VersionDowngrade = "version-downgrade",
        ChannelExpired = "channel-expired",
        EnvelopeMissing = "envelope-missing",
        BadMac = "bad-mac",
        StaleTimestamp = "stale-timestamp",
        Replayed = "replayed",
        BelowWindow = "below-window",
        WindowFull = "window-full",
        UnexpectedResponse = "unexpected-response",
        CapabilityDenied = "capability-denied",
        NotOffered = "not-offered",
        ToolNotCertified = "tool-not-certified",
        UnsignedServer = "unsigned-server",
        ConsentRequired = "consent-required",
        PinDowngrade = "pin-downgrade",
        PinMismatch = "pin-mismatch",
        PinRollback = "pin-rollback",
        FlowDenied = "flow-denied",
        ToolChanged = "tool-changed",
        ListStale = "list-stale",
        BadRequestState = "bad-request-state",
    }
}

/// One thing that happens within a step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// An honest party sends a message. It arrives only if a later event delivers it.
    Sent {
        /// The sender.
        from: Party,
        /// For whom it is meant.
        to: Party,
        /// What is sent.
        message: Message,
    },
    /// A message reaches an honest party.
    Delivered {
        /// Who hands it over: the attacker, the compromised server, or its sender if nobody is on the path.
        from: Party,
        /// The receiver.
        to: Party,
        /// What arrives.
        message: Message,
        /// How it came to be.
        handling: Handling,
        /// Why the receiver refused it, if it did.
        refusal: Option<Refusal>,
    },
    /// Something that is not a message. The step's action says the same in types.
    Local {
        /// Who acts.
        party: Party,
        /// What it does.
        text: String,
    },
}

/// One choice that somebody made, and what followed from it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// The choice.
    pub action: Action,
    /// What followed, in order.
    pub events: Vec<Event>,
}

/// A shortest way from the start of a world to a breach.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counterexample {
    /// Where it happens.
    #[doc(hidden)]
    pub world: WorldName,
    /// What the last step brings about.
    pub breach: Breach,
    /// The steps.
    #[doc(hidden)]
    pub steps: Vec<Step>,
}

impl Counterexample {
    /// The events in words. A message that is passed on at once, untouched, is one line.
    pub fn in_words(&self) -> Vec<TraceStep> {
        let mut events: Vec<_> = self.steps.iter().flat_map(|step| &step.events).collect();
        // An answer that follows the breach is no part of it.
        events.pop_if(|event| matches!(event, Event::Sent { .. }));
        in_words(&events)
    }
}

pub(crate) fn in_words(events: &[&Event]) -> Vec<TraceStep> {
    let intercepted = events.iter().any(|event| matches!(event, Event::Delivered { from: Party::Attacker, .. }));
    let mut lines = Vec::new();
    for (index, event) in events.iter().enumerate() {
        match event {
            Event::Local { party, text } => lines.push(line(*party, None, text)),
            Event::Sent { from, to, message } => lines.push(match to {
                Party::Attacker => line(*from, Some(*to), message),
                _ if intercepted => line(*from, Some(Party::Attacker), format_args!("{message}, meant for {to}")),
                _ => line(*from, None, format_args!("sends {to} {message}")),
            }),
            Event::Delivered { from, to, message, handling, refusal } => {
                let decision = refusal.map_or("accepted".into(), |refusal| format!("refused ({refusal})"));
                if let Some(Event::Sent { from: sender, to: meant, message: sent }) = events[..index].last()
                    && (meant, sent) == (to, message)
                {
                    lines.pop();
                    lines.push(line(*sender, Some(*to), format_args!("{message}: {decision}")));
                    continue;
                }
                let had = |event: &&Event| matches!(event, Event::Delivered { to: same, message: earlier, .. } if (same, earlier) == (to, message));
                let verb = match handling {
                    _ if *from != Party::Attacker => "",
                    Handling::Relayed if events[..index].iter().any(had) => "repeats ",
                    Handling::Relayed => "passes on ",
                    Handling::Altered => "turns a message that it saw into ",
                    Handling::Built => "makes up ",
                };
                lines.push(line(*from, Some(*to), format_args!("{verb}{message}: {decision}")));
            }
        }
    }
    lines
}

fn line(from: Party, to: Option<Party>, text: impl fmt::Display) -> TraceStep {
    TraceStep::new(from.name(), to.map(Party::name), text.to_string())
}

/// Collects what one step shows. A search keeps no events, and so builds no text.
#[derive(Default)]
pub(crate) struct Observer {
    pub breaches: Set<Breach>,
    pub witnesses: Set<Witness>,
    pub events: Option<Vec<Event>>,
}

impl Observer {
    pub fn narrating() -> Self {
        Self { events: Some(Vec::new()), ..Self::default() }
    }

    pub fn breach_if(&mut self, condition: bool, breach: Breach) {
        if condition {
            self.breaches = self.breaches.with(breach);
        }
    }

    pub fn witness_if(&mut self, condition: bool, witness: Witness) {
        if condition {
            self.witnesses = self.witnesses.with(witness);
        }
    }

    pub fn local(&mut self, party: Party, text: impl fmt::Display) {
        self.event(|| Event::Local { party, text: text.to_string() });
    }

    pub fn sent(&mut self, from: Party, to: Party, message: impl Into<Message>) {
        self.event(|| Event::Sent { from, to, message: message.into() });
    }

    pub fn delivered<T>(
        &mut self,
        (from, to): (Party, Party),
        message: impl Into<Message>,
        handling: Handling,
        decision: &Result<T, Refusal>,
    ) {
        let refusal = decision.as_ref().err().copied();
        self.event(|| Event::Delivered { from, to, message: message.into(), handling, refusal });
    }

    fn event(&mut self, event: impl FnOnce() -> Event) {
        if let Some(events) = &mut self.events {
            events.push(event());
        }
    }
}

/// Refuses for `reason` if `condition` holds.
pub(crate) fn refuse_if(condition: bool, reason: Refusal) -> Result<(), Refusal> {
    if condition { Err(reason) } else { Ok(()) }
}
