//! A generated attack: authentic messages, each changed on its way to the program under test.

use base64::prelude::*;
use mcpassay_attest::Profile;
use mcpassay_harness::search::dice::{Dice, remove_at};
use mcpassay_model::internal::Era;
use mcpassay_spec::Role;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::plain;
use crate::scenario::Expect::{Attack, Honest};
use crate::scenario::{AttackScenario, Identity, Issuer, Mode, Revoked, Staple};
use crate::script::{HOST, INTRUDER, SERVER, Script, unlimited};

const NAME: &str = "a.example";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Case {
    pub profile: Profile,
    /// That of the program under test.
    pub role: Role,
    pub gateway: bool,
    pub stateless: bool,
    pub steps: Vec<Mutation>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Mutation {
    pub message: Message,
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Message {
    /// To a server.
    Hello,
    /// To a client, from a server with these credentials. No other message can follow.
    AnswerToHello(Box<Identity>),
    /// The true one follows it, and must still be taken.
    Request,
    /// The true one came before it.
    RepeatedRequest,
    /// To a client.
    Response,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Change {
    pointer: String,
    how: Operation,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Operation {
    Set(Value),
    Remove,
    /// Adds to a number.
    Add(i64),
    /// Flips one bit of the bytes that a text stands for in Base64, or else changes one of its letters.
    Flip(usize),
    /// Cuts those bytes to this length, or pads them with zeros.
    Resize(usize),
    /// Adds a member to an object, or an item to an array.
    Insert(String, Value),
}

/// Where a mutation is among the steps of its scenario.
pub(super) struct Position {
    /// The step that stands for the changed copy. The next delivers it.
    pub copy: usize,
    /// The step that delivers the true message afterwards.
    pub original_again: Option<usize>,
}

impl Case {
    /// Chooses the messages. Their changes are chosen once it is known what they hold.
    pub fn draw(self, dice: &mut Dice) -> Self {
        let kinds: &[Message] = match self.role {
            Role::Server => &[Message::Request, Message::Request, Message::RepeatedRequest, Message::Hello],
            Role::Client if self.stateless => &[Message::Response],
            Role::Client => &[Message::Response, Message::Request, Message::RepeatedRequest],
        };
        let messages = match self.role {
            Role::Client if dice.one_in(2) => vec![Message::AnswerToHello(Box::new(credentials(dice)))],
            // One that acts by itself may stop at the first refusal.
            Role::Client if !self.gateway => vec![dice.pick(kinds)],
            _ => dice.several(4..=10, |dice| dice.pick(kinds)),
        };
        Self { steps: messages.into_iter().map(|message| Mutation { message, changes: Vec::new() }).collect(), ..self }
    }

    pub fn scenario(&self) -> (AttackScenario, Vec<Position>) {
        let mut script = Script::new(if self.stateless { Era::Stateless } else { Era::Handshake });
        let (sender, victim) = if self.role == Role::Server { (HOST, SERVER) } else { (SERVER, HOST) };
        let mut positions = Vec::new();
        for Mutation { message, .. } in &self.steps {
            if script.steps.is_empty() && !matches!(message, Message::AnswerToHello(_)) {
                script.open(HOST, SERVER, unlimited(NAME));
            }
            let original = self.write(&mut script, message, sender);
            if matches!(message, Message::RepeatedRequest) {
                script.deliver(&original, victim, Honest);
            }
            let (copy, changed) = (script.steps.len(), script.edit(&original, &[], 0));
            script.deliver(&changed, victim, Attack);
            let original_again = matches!(message, Message::Request).then_some(script.steps.len());
            original_again.inspect(|_| script.deliver(&original, victim, Attack));
            positions.push(Position { copy, original_again });
        }
        (AttackScenario::new("generated", Mode::Strict, script.steps), positions)
    }

    fn write(&self, script: &mut Script, message: &Message, sender: &str) -> String {
        match message {
            Message::Hello => {
                script.start(INTRUDER);
                script.hello(INTRUDER)
            }
            Message::AnswerToHello(credentials) => {
                script.start(HOST);
                let hello = script.hello(HOST);
                script.listen(SERVER, &credentials.server_id, Some(Identity::clone(credentials)));
                script.serve(&hello, SERVER, Honest, None)
            }
            Message::Response => {
                let list = script.request("tools/list", json!({}));
                script.ask(HOST, SERVER, list, None)
            }
            Message::Request | Message::RepeatedRequest => {
                // An answer that is held back keeps a client that acts by itself from leaving.
                if self.role == Role::Client && !self.gateway {
                    self.write(script, &Message::Response, sender);
                }
                let request = script.request(if self.stateless { "tools/list" } else { "ping" }, json!({}));
                script.send(sender, request)
            }
        }
    }
}

fn sound(issuer: Issuer) -> Identity {
    match issuer {
        Issuer::Partner => Identity { issuer, ..unlimited("partner.example/a") },
        Issuer::Root | Issuer::Rogue => unlimited(NAME),
    }
}

/// Most have one flaw, since a second can hide it.
fn credentials(dice: &mut Dice) -> Identity {
    let (issuer, flaws) = (dice.pick(&[Issuer::Root, Issuer::Partner]), dice.pick(&[0, 0, 1, 1, 1, 1, 2]));
    dice.several(flaws..=flaws, |dice| dice.within(0..=8)).into_iter().fold(sound(issuer), |it, flaw| {
        let stapled = |expires, revokes| Some(Staple { expires, revokes });
        match flaw {
            0 => Identity { forged: true, ..it },
            1 => Identity { borrowed: true, ..it },
            2 => Identity { expires: Some(-1), ..it },
            3 => Identity { not_yet_valid: true, ..it },
            4 => Identity { issuer: Issuer::Rogue, ..it },
            5 => Identity { server_id: dice.pick(&[NAME, "partner.example.invalid", "partner.exampl"]).into(), ..it },
            6 => Identity { staple: dice.pick(&[None, stapled(Some(-1), None)]), ..it },
            7 => Identity { staple: stapled(None, Some(Revoked::Certificate)), ..it },
            _ => Identity { staple: stapled(None, Some(Revoked::CrossCertificate)), ..it },
        }
    })
}

impl Mutation {
    /// Chooses changes to `original`, most of them inside its hello or its envelope.
    pub fn aim(&mut self, dice: &mut Dice, original: &Value, profile: Profile) {
        let is_flawed_as_it_is = match &self.message {
            // A change would be refused by itself, and so hide a missing check of the credentials.
            Message::AnswerToHello(credentials) => **credentials != sound(credentials.issuer),
            Message::RepeatedRequest => dice.one_in(2),
            _ => false,
        };
        let places = [plain::hello_pointer(original), plain::envelope_pointer(original, Some(profile))];
        let guarded = places.into_iter().find(|place| original.pointer(place).is_some()).unwrap_or_default();
        for _ in 0..if is_flawed_as_it_is { 0 } else { dice.pick(&[1, 1, 1, 2]) } {
            let top = if dice.one_in(3) { "" } else { &guarded };
            let below = original.pointer(top).and_then(|part| dice.pointer(part)).filter(|_| !dice.one_in(8));
            let pointer = top.to_owned() + &below.unwrap_or_default();
            let how = match (dice.within(0..=5), original.pointer(&pointer).unwrap_or(original)) {
                (0..=2, Value::String(_)) => Operation::Flip(dice.within(0..=511)),
                (3, Value::String(_)) => Operation::Resize(dice.pick(&[0, 1, 8, 15, 16, 17, 31, 33, 63, 65])),
                (0..=3, Value::Number(_)) => {
                    Operation::Add(dice.pick(&[1, -1, 29, -31, 1000, 86_400, 1 << 32, 1 << 52]))
                }
                (0..=3, Value::Object(_) | Value::Array(_)) => Operation::Insert(dice.name(), dice.value(1)),
                _ if pointer.is_empty() => Operation::Insert(dice.pick(&["result", "error"]).into(), json!({})),
                (4, _) => Operation::Remove,
                _ => Operation::Set(dice.value(1)),
            };
            self.changes.push(Change { pointer, how });
        }
    }

    pub fn applied_to(&self, original: &Value) -> Value {
        let mut message = original.clone();
        self.changes.iter().for_each(|change| change.apply(&mut message));
        message
    }

    /// As a noun phrase.
    pub fn describe(&self) -> String {
        let what = match &self.message {
            Message::Hello => "a hello",
            Message::AnswerToHello(_) => "the answer to its hello",
            Message::Request => "a request",
            Message::RepeatedRequest => "a request for the second time",
            Message::Response => "a response",
        };
        let changes = self.changes.iter().map(|change| format!(", with {} at {:?}", json!(change.how), change.pointer));
        what.to_owned() + &changes.collect::<String>()
    }
}

impl Change {
    /// A change that does not fit what is at its pointer does nothing.
    fn apply(&self, message: &mut Value) {
        let Some(part) = message.pointer_mut(&self.pointer) else { return };
        let bytes = part.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok()).filter(|bytes| bytes.len() >= 16);
        match (&self.how, part, bytes) {
            (Operation::Set(value), part, _) => part.clone_from(value),
            (Operation::Remove, ..) => remove_at(message, &self.pointer),
            (Operation::Add(more), Value::Number(number), _) => {
                *number = number.as_i64().unwrap_or_default().saturating_add(*more).into();
            }
            (Operation::Flip(bit), part, Some(mut bytes)) => {
                let at = bit / 8 % bytes.len();
                bytes[at] ^= 1 << (bit % 8);
                *part = BASE64_STANDARD.encode(bytes).into();
            }
            (Operation::Resize(length), part, Some(mut bytes)) => {
                bytes.resize((*length).min(1024), 0);
                *part = BASE64_STANDARD.encode(bytes).into();
            }
            (Operation::Flip(at), Value::String(text), _) => {
                let at = at % text.chars().count().max(1);
                let other = |(index, old)| {
                    if index != at {
                        old
                    } else if old == 'q' {
                        'z'
                    } else {
                        'q'
                    }
                };
                *text = text.chars().enumerate().map(other).collect();
            }
            (Operation::Resize(length), Value::String(text), _) => *text = text.chars().take(*length).collect(),
            (Operation::Insert(name, value), Value::Object(members), _) => {
                drop(members.insert(name.clone(), value.clone()))
            }
            (Operation::Insert(_, value), Value::Array(items), _) => items.push(value.clone()),
            _ => {}
        }
    }
}
