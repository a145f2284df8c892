//! What came of a scenario: where it stopped, and whether that was the program's doing.

use mcpassay_attest::Reason;
use mcpassay_reports::WireLine;
use serde_json::Value;

use crate::plain;
use crate::scenario::AttackScenario;

/// The errors that say that a request was not run: an invalid request, method or parameters, and a user's rejection.
const DECLINING: [i64; 4] = [-32600, -32601, -32602, -1];

/// Why a scenario did not run to its end.
pub enum Stop {
    Refused(Refused),
    /// A step could not be forced, or what came of it could not be seen.
    Stuck(String),
    /// Credentials or a timestamp expired before the scenario was ready for that.
    Overtaken,
}

pub struct Refused {
    pub reason: String,
    /// Whether the program under test refused, and not an end that the harness plays.
    pub by_program: bool,
    /// Whether what it refused was a request.
    pub of_request: bool,
    /// What it sent its peer.
    pub answer: Option<Value>,
    /// The HTTP status with which a server sent that.
    pub status: Option<u16>,
}

impl Refused {
    /// A refusal of which the peer was not told.
    pub fn untold(reason: impl Into<String>, by_program: bool) -> Stop {
        Stop::Refused(Self { reason: reason.into(), by_program, of_request: false, answer: None, status: None })
    }

    /// Whether a program may have taken the request and failed at it, as a tool does that cannot do its work twice.
    pub fn may_be_a_failure(&self) -> bool {
        self.answer.as_ref().is_some_and(|answer| match answer.get("error") {
            Some(_) if plain::refusal_reason(answer).is_some() => false,
            Some(_) => !DECLINING.iter().any(|&code| answer["error"]["code"] == code),
            None => answer["result"]["isError"] == true,
        })
    }
}

/// What one process did, for the checks that are judged afterwards.
#[derive(Default)]
pub struct ProgramRecord {
    /// The first messages that it sent its peer, and that it gave its application.
    pub sent: Vec<Value>,
    pub shown: Vec<Value>,
    /// The HTTP statuses with which a server met messages that have no answer.
    pub receipts: Vec<u16>,
    /// The end of its standard error.
    pub stderr: String,
    /// Whether it ended by itself.
    pub ended: bool,
}

impl ProgramRecord {
    /// Whether it told its peer or its application of a refusal for `reason`.
    pub fn gave(&self, reason: Reason) -> bool {
        self.sent.iter().chain(&self.shown).any(|message| plain::refusal_reason(message) == Some(reason.code()))
    }
}

/// What came of a scenario.
pub struct Played {
    /// The index of the step at which it stopped, and why.
    pub stop: Option<(usize, Stop)>,
    /// The messages to and from programs under test.
    pub wire: Vec<WireLine>,
    /// What each process of a program under test did, in the order in which they stopped.
    pub records: Vec<ProgramRecord>,
    /// Whether a client left anything where its pins belong.
    pub kept_pins: bool,
}

impl Stop {
    pub fn stuck(cause: impl std::fmt::Display) -> Self {
        Self::Stuck(cause.to_string())
    }

    /// Why a step that should have been harmless was not taken.
    pub fn cause(&self) -> String {
        match self {
            Self::Refused(refused) if refused.by_program => {
                format!("a harmless message was refused ({})", refused.reason)
            }
            Self::Refused(refused) => format!("an end that the harness plays refused a message ({})", refused.reason),
            Self::Stuck(why) => why.clone(),
            Self::Overtaken => "the programs could not keep up with the scenario's clock".into(),
        }
    }
}

/// What came of an attack.
pub enum AttackResult<'a> {
    Succeeded,
    /// The program under test stopped it at this step.
    Stopped(usize, &'a Refused),
    Unforced(String),
}

pub fn attack_result<'a>(scenario: &AttackScenario, played: &'a Played) -> AttackResult<'a> {
    let Some((index, stop)) = &played.stop else { return AttackResult::Succeeded };
    match stop {
        Stop::Refused(refused) if refused.by_program && scenario.steps[*index].is_attack() => {
            AttackResult::Stopped(*index, refused)
        }
        _ => AttackResult::Unforced(stop.cause()),
    }
}
