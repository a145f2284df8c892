//! Plays the steps of one scenario, with the harness between the ends.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use mcpassay_attest::Bytes;
use mcpassay_reports::WireLine;
use mcpassay_spec::wire::META_CAPABILITIES;
use serde_json::Value;

use crate::ending::{Played, Refused, Stop};
use crate::issuers::unreduced;
use crate::parties::{End, Parties};
use crate::program::Kind;
use crate::scenario::{AttackScenario, Deliver, Expect, Send, Step};
use crate::script::{HEAD_START, RANDOM, UNREDUCED};
use crate::survey::Survey;
use crate::{Setup, plain};

/// Far from the ids of any step.
const FIRST_PADDING_ID: u32 = 1_000_000;
/// How much padding is under way at once. One at a time, 1,000 may not arrive within their 30 seconds.
const BATCH: usize = 50;
/// How many other messages of a client that acts by itself are served while one is awaited.
const MAX_UNASKED: usize = 50;
/// After this long, a message that is refused may be so because the machine is slow.
const FRESH_FOR: Duration = Duration::from_secs(28);
/// How many times slower the clock runs on a second try.
const SLOW_PACE: u64 = 4;

struct Written {
    message: Value,
    padding: Vec<Value>,
}

pub struct Player<'a> {
    parties: Parties<'a>,
    survey: &'a Survey,
    plays_application: bool,
    messages: BTreeMap<String, Written>,
    /// The server that last answered, and so the one that a client is taken to be talking to.
    serving: Option<String>,
    padding_id: u32,
    wire: Vec<WireLine>,
}

pub async fn play(scenario: &AttackScenario, setup: &Setup, survey: &Survey) -> Played {
    let played = Player::new(scenario, setup, survey, 1).play(&scenario.steps).await;
    match played.stop {
        Some((_, Stop::Overtaken)) => Player::new(scenario, setup, survey, SLOW_PACE).play(&scenario.steps).await,
        _ => played,
    }
}

impl<'a> Player<'a> {
    pub fn new(scenario: &'a AttackScenario, setup: &'a Setup, survey: &'a Survey, pace: u64) -> Self {
        let (parties, messages) = (Parties::new(scenario, setup, &survey.known, pace), BTreeMap::new());
        let plays_application = setup.plays_application();
        Self {
            parties,
            survey,
            plays_application,
            messages,
            serving: None,
            padding_id: FIRST_PADDING_ID,
            wire: Vec::new(),
        }
    }

    async fn play(mut self, steps: &[Step]) -> Played {
        let mut stop = self.run(steps).await.err();
        if stop.is_none() && !self.parties.tests_a_program() {
            stop = Some((steps.len() - 1, Stop::stuck("the harness played the end that was to be tested")));
        }
        self.finish(stop).await
    }

    pub async fn finish(self, stop: Option<(usize, Stop)>) -> Played {
        let (records, kept_pins) = self.parties.stop_all().await;
        Played { stop, wire: self.wire, records, kept_pins }
    }

    pub async fn run(&mut self, steps: &[Step]) -> Result<(), (usize, Stop)> {
        let ages = |step: &Step| {
            matches!(step, Step::Sleep { .. })
                || matches!(step, Step::Send(send) if !(0..=HEAD_START).contains(&send.skew))
        };
        let (began, ages_messages) = (Instant::now(), steps.iter().any(ages));
        for (index, step) in steps.iter().enumerate() {
            let done = self.step(step).await;
            let went_stale = matches!(&done, Err(Stop::Refused(refused)) if refused.reason == "stale-timestamp");
            if self.parties.clock.is_overtaken() || (went_stale && !ages_messages && began.elapsed() > FRESH_FOR) {
                return Err((index, Stop::Overtaken));
            }
            done.map_err(|stop| (index, stop))?;
        }
        Ok(())
    }

    pub fn message(&self, name: &str) -> Result<&Value, Stop> {
        let written = self.messages.get(name).ok_or_else(|| Stop::Stuck(format!("nobody has sent {name}")))?;
        Ok(&written.message)
    }

    async fn step(&mut self, step: &Step) -> Result<(), Stop> {
        match step {
            Step::Start { client, honest } => {
                self.serving = None;
                self.parties.start(client, *honest).await?;
            }
            Step::Listen { server, honest, name, credentials } => {
                self.parties.listen(server, *honest, name, credentials.as_ref()).await?;
            }
            Step::Send(send) => self.send(send).await?,
            Step::Edit { name, copy, set, padding } => {
                let original = self.message(copy)?;
                let (message, padding) =
                    (self.edited(original, set), (0..*padding).map(|_| self.edited(original, set)));
                self.messages.insert(name.clone(), Written { message, padding: padding.collect() });
            }
            Step::Deliver(deliver) => self.deliver(deliver).await?,
            Step::Inspect { client, pointer, safe, defence } => {
                let shown = if let End::RunningProgram(program) = self.parties.end(client)? {
                    program.shown.clone()
                } else {
                    None
                };
                let shown = shown.ok_or(Stop::Stuck("only a gateway shows what its application is given".into()))?;
                self.wire.push(WireLine::new(false, format!("to its application: {shown}")));
                if shown.pointer(pointer).unwrap_or(&Value::Null) == safe {
                    return Err(Refused::untold(defence, true));
                }
            }
            Step::Wait { until } => self.parties.clock.advance(*until).await,
            Step::Sleep { seconds } => tokio::time::sleep(Duration::from_secs(seconds.unsigned_abs())).await,
            Step::Unforced { why } => return Err(Stop::Stuck(why.clone())),
            Step::Slip { message, to } => {
                let message = self.message(message)?.clone();
                self.admit(&message, to)?;
                self.log(to, true, &message);
                if let End::RunningProgram(program) = self.parties.end(to)? {
                    program.write(&message);
                    program.settle().await?;
                }
            }
            Step::DamagePins { client } => self.parties.damage_pins(client).await?,
        }
        Ok(())
    }

    /// An edit of a hello or an envelope changes only members that are there, as the profiles have different ones.
    fn edited(&self, original: &Value, set: &BTreeMap<String, Value>) -> Value {
        let mut message = original.clone();
        let places = [
            ("/hello", plain::hello_pointer(original)),
            ("/envelope", plain::envelope_pointer(original, self.parties.profile())),
        ];
        for (pointer, value) in set {
            let inner =
                places.iter().find_map(|(short, place)| Some(format!("{place}{}", pointer.strip_prefix(short)?)));
            if inner.as_ref().is_none_or(|inner| message.pointer(inner).is_some()) {
                let place = inner.as_ref().unwrap_or(pointer);
                let value = match value.as_str() {
                    Some(RANDOM) => Bytes::<32>(rand::random()).into(),
                    Some(UNREDUCED) => message.pointer(place).and_then(unreduced).unwrap_or_default(),
                    _ => value.clone(),
                };
                plain::set(&mut message, place, value);
            }
        }
        message
    }

    /// The message of `send`, with all that it takes from the server and from other messages.
    fn bound(&self, send: &Send) -> Result<Value, Stop> {
        let mut message = send.message.clone();
        if self.parties.has_real_server() {
            self.survey.name_tool(&mut message)?;
        } else if message["params"]["name"].as_str().is_some_and(|name| name.starts_with('$')) {
            message["params"]["name"] = plain::TOOL.into();
        }
        if let Some(request) = &send.answers {
            message["id"] = self.message(request)?["id"].clone();
        }
        if let Some(result) = &send.resumes {
            let result = &self.message(result)?["result"];
            let state = result.get("requestState").ok_or(Stop::Stuck("the server gave no requestState".into()))?;
            let questions = result["inputRequests"].as_object().into_iter().flatten();
            let answers = questions.map(|(key, question)| (key.clone(), plain::oblige(question)));
            plain::set(&mut message, "/params/inputResponses", Value::Object(answers.collect()));
            plain::set(&mut message, "/params/requestState", state.clone());
        }
        if let Some(other) = &send.envelope_of {
            let (other, profile) = (self.message(other)?, self.parties.profile());
            let envelope = other.pointer(&plain::envelope_pointer(other, profile)).cloned().unwrap_or_default();
            let place = plain::envelope_pointer(&message, profile);
            plain::set(&mut message, &place, envelope);
        }
        Ok(message)
    }

    async fn send(&mut self, send: &Send) -> Result<(), Stop> {
        let plain = self.bound(send)?;
        let message = self.seal(send, plain.clone()).await?;
        if let Some(from) = &send.from {
            self.log(from, false, &message);
        }
        let mut padding = Vec::new();
        for _ in 0..send.padding {
            let mut copy = plain.clone();
            if let Some(id) = copy.get_mut("id") {
                self.padding_id += 1;
                *id = self.padding_id.into();
            }
            padding.push(self.seal(send, copy).await?);
        }
        self.messages.insert(send.name.clone(), Written { message, padding });
        Ok(())
    }

    async fn seal(&mut self, send: &Send, message: Value) -> Result<Value, Stop> {
        let Some(from) = &send.from else { return Ok(message) };
        match self.parties.end(from)? {
            End::Client(client) => client.send(message, send),
            End::Server(server) => server.send(message, send.skew),
            End::RunningProgram(_) if send.skew != 0 => Err(Stop::Stuck("a program's clock cannot be set".into())),
            End::RunningProgram(program) => match program.kind {
                Kind::Gateway => program.send(&message, send.attack).await,
                Kind::Client if send.attack => Err(Stop::Stuck("only a gateway can be asked to make a call".into())),
                Kind::Client => self.await_unasked(from, &message).await,
                Kind::Server => Err(Stop::Stuck("a server cannot be made to send a message of its own".into())),
            },
        }
    }

    /// Serves a client that acts by itself until it sends what the scenario needs.
    async fn await_unasked(&mut self, client: &str, like: &Value) -> Result<Value, Stop> {
        let wanted = plain::method(like);
        let offers = |request: &Value| request["params"]["_meta"][META_CAPABILITIES]["sampling"].is_object();
        for _ in 0..MAX_UNASKED {
            let End::RunningProgram(program) = self.parties.end(client)? else { break };
            let message = program.next_unasked(wanted).await?;
            let method = plain::method(&message);
            if method == wanted && offers(&message) && !offers(like) {
                return Err(Stop::Stuck("the client declares sampling on the request on which it must not".into()));
            }
            if method == wanted {
                return Ok(message);
            }
            if method == "notifications/cancelled" {
                continue;
            }
            // A plain client of both eras is brought to the older one as an older server would.
            if (method, wanted) == (plain::DISCOVER, plain::INITIALIZE) && self.parties.profile().is_none() {
                if let End::RunningProgram(program) = self.parties.end(client)? {
                    program.write(&plain::response(&message, plain::not_found()));
                }
                continue;
            }
            let Some(server) = self.serving.clone().filter(|_| !plain::is_hello(&message)) else {
                return Err(Stop::Stuck(format!("the client sent {method} where the scenario needs {wanted}")));
            };
            if let Some(answer) = self.hand(&message, &server, &Deliver::default()).await?
                && let End::RunningProgram(program) = self.parties.end(client)?
            {
                program.write(&answer);
            }
        }
        Err(Stop::Stuck(format!("the client sent {MAX_UNASKED} messages, and no {wanted}")))
    }

    async fn hand(&mut self, message: &Value, to: &str, how: &Deliver) -> Result<Option<Value>, Stop> {
        self.admit(message, to)?;
        match self.parties.end(to)? {
            End::Client(client) => client.receive(message).map(|()| None),
            End::RunningProgram(program) => program.receive(message, how).await,
            End::Server(server) => {
                self.serving = Some(to.into());
                server.receive(message, how.reply.as_ref())
            }
        }
    }

    async fn deliver(&mut self, deliver: &Deliver) -> Result<(), Stop> {
        let Deliver { to, expect, .. } = deliver;
        let message = self.message(&deliver.message)?.clone();
        self.log(to, true, &message);
        let outcome = self.hand(&message, to, deliver).await;
        if let Ok(Some(answer)) | Err(Stop::Refused(Refused { answer: Some(answer), .. })) = &outcome {
            self.log(to, false, answer);
        }
        if let Some((name, message)) = deliver.answer.clone().zip(foreseen(outcome, *expect)?) {
            self.messages.insert(name, Written { message, padding: Vec::new() });
        }
        let padding = self.messages.get_mut(&deliver.message).map(|written| std::mem::take(&mut written.padding));
        let padding = padding.unwrap_or_default();
        padding.iter().try_for_each(|message| self.admit(message, to))?;
        for batch in padding.chunks(BATCH) {
            if let End::RunningProgram(program) = self.parties.end(to)? {
                program.deliver(batch, &[]);
            }
            for message in batch {
                let outcome = match self.parties.end(to)? {
                    End::RunningProgram(program) => program.outcome(message, false).await,
                    _ => self.hand(message, to, &Deliver::default()).await,
                };
                foreseen(outcome, *expect)?;
            }
        }
        if !padding.is_empty() {
            self.wire.push(WireLine::new(true, format!("and {} more like it", padding.len())));
        }
        Ok(())
    }

    /// A scenario may come from anyone. Where we play the application behind a server, its tools are our own.
    fn admit(&mut self, message: &Value, to: &str) -> Result<(), Stop> {
        match self.parties.end(to)? {
            End::RunningProgram(program) if program.kind == Kind::Server && !self.plays_application => {
                self.survey.admit(message)
            }
            _ => Ok(()),
        }
    }

    fn log(&mut self, party: &str, sent: bool, message: &Value) {
        if let Ok(End::RunningProgram(_)) = self.parties.end(party) {
            self.wire.push(WireLine::new(sent, message.to_string()));
        }
    }
}

/// A refusal on which the scenario counts does not stop it.
fn foreseen(outcome: Result<Option<Value>, Stop>, expect: Expect) -> Result<Option<Value>, Stop> {
    match outcome {
        Err(Stop::Refused(refused)) if expect == Expect::Refused => Ok(refused.answer),
        outcome => outcome,
    }
}
