//! The envelope world: honest ends seal their own messages, and the attacker reuses their envelopes or has none.

use mcpassay_model::internal::design::End;
use mcpassay_model::internal::worlds::envelope::{Action, Body, Frame, HOSTILE, Key};
use mcpassay_model::internal::worlds::{self, Message};
use mcpassay_model::internal::{Era, Event, Handling, Party, Step};
use mcpassay_model::{Breach, Choice};
use serde_json::{Value, json};

use super::{Names, Translated, expectation};
use crate::plain;
use crate::scenario::{Expect, Send};
use crate::script::{HOST, PLAIN_TOOL, SERVER, Script, unlimited};

/// A host has a client for each server.
const SECOND_CLIENT: &str = "host's client of server B";
/// The id of the `ping` that stands for a message that reads the same in both directions, and shows when it is taken.
const NOTICE_ID: u32 = 9;

struct Envelope<'a> {
    script: &'a mut Script,
    opened: Vec<Party>,
    sent: Names<Frame>,
    delivered: Vec<Frame>,
    /// Server A's answer to the call that it took last.
    answer: String,
}

fn client(link: Party) -> &'static str {
    if link == Party::A { HOST } else { SECOND_CLIENT }
}

fn server_id(server: Party) -> &'static str {
    if server == Party::A { "a.example" } else { "b.example" }
}

pub fn translate(script: &mut Script, steps: &[Step], breach: Breach) -> Translated {
    let (sent, answer) = (Names::new(), String::new());
    let mut world = Envelope { script, opened: Vec::new(), sent, delivered: Vec::new(), answer };
    for step in steps {
        if let worlds::Action::Envelope(Action::Begin(era)) = step.action {
            world.script.era = era;
        }
        for event in &step.events {
            match *event {
                Event::Sent { message: Message::Frame(frame), .. } => {
                    let name = world.sealed(frame);
                    world.sent.add(frame, name);
                }
                Event::Delivered { message: Message::Frame(frame), handling, refusal, .. } => {
                    world.deliver(frame, handling, refusal.is_some())?;
                }
                _ => {}
            }
        }
    }
    // The message is accepted either way. What matters is the name under which it is shown.
    if let (Breach::Misattributed, Some(&Frame { link, .. })) = (breach, world.delivered.last()) {
        world.script.inspect_origin(client(link), json!({"attested": true, "server_id": server_id(link)}));
    }
    Ok(())
}

impl Envelope<'_> {
    fn open(&mut self, link: Party) {
        if !self.opened.contains(&link) {
            self.opened.push(link);
            self.script.open(client(link), link.name(), unlimited(server_id(link)));
        }
    }

    /// The message as the end that holds its key writes it.
    fn sealed(&mut self, frame: Frame) -> String {
        self.open(frame.link);
        let (client, server) = (client(frame.link), frame.link.name());
        match frame.body {
            Body::Result { .. } if frame.link == Party::A => self.answer.clone(),
            Body::Sampling { claims, .. } => {
                // A true claim is left out, or it would pass for a tag of the client's own.
                self.script.sampling(client, server, sampling(if claims == frame.link { Party::User } else { claims }))
            }
            body => {
                let message = self.spelled(body);
                self.script.send(if frame.to == End::Server { client } else { server }, message)
            }
        }
    }

    fn spelled(&mut self, body: Body) -> Value {
        let text = |content| if content == HOSTILE { "hostile".to_owned() } else { format!("call {content}") };
        match body {
            Body::Call { id, content } => {
                let params = json!({"name": PLAIN_TOOL, "arguments": {}, "_meta": {"mcpassay/content": text(content)}});
                plain::request(self.script.era, id.into(), "tools/call", params)
            }
            Body::Result { id, content, .. } => {
                let mut result = plain::text_result(&text(content));
                if self.script.era == Era::Stateless {
                    result["resultType"] = "complete".into();
                }
                json!({"jsonrpc": "2.0", "id": id, "result": result})
            }
            Body::Sampling { era: Era::Handshake, claims } => self.script.server_request(sampling(claims)),
            Body::Sampling { claims, .. } => {
                json!({"jsonrpc": "2.0", "id": 0, "result": plain::input_required(sampling(claims))})
            }
            Body::Notice => json!({"jsonrpc": "2.0", "id": NOTICE_ID, "method": "ping"}),
        }
    }

    /// The attacker's message on a link whose key it lacks, in the envelope of the nearest that it has seen.
    fn forged(&mut self, frame: Frame, handling: Handling) -> Result<String, &'static str> {
        if let Ok(moved) = self.sent.last(|sent| sent.body == frame.body && sent.key == frame.key) {
            return Ok(moved);
        }
        let same_kind = |sent: &Frame| std::mem::discriminant(&sent.body) == std::mem::discriminant(&frame.body);
        let envelope_of = match (handling, frame.key) {
            (Handling::Altered, _) | (_, Some(Key::Guessed)) => Some(self.sent.last(same_kind)?),
            (_, None) => {
                self.sent.last(same_kind).ok().filter(|_| self.sent.0.iter().all(|(sent, _)| sent.key.is_none()))
            }
            _ => return Err("it needs a key that several servers share, and no profile has one"),
        };
        let answers = matches!(frame.body, Body::Sampling { .. }).then(|| {
            let call = self.script.call(plain::TOOL);
            self.script.send(client(frame.link), call)
        });
        let answers = match frame.body {
            // A client that acts by itself chooses its own ids.
            Body::Call { id, .. } | Body::Result { id, .. } => {
                self.sent.last(|sent| matches!(sent.body, Body::Call { id: asked, .. } if asked == id)).ok()
            }
            _ => answers.filter(|_| self.script.era == Era::Stateless),
        };
        let message = self.spelled(frame.body);
        Ok(self.script.write(Send { message, answers, envelope_of, ..Send::default() }))
    }

    fn deliver(&mut self, frame: Frame, handling: Handling, refused: bool) -> Translated {
        self.open(frame.link);
        let own = frame.link == Party::B && handling == Handling::Built;
        let name = match handling {
            Handling::Relayed => self.sent.of(&frame)?,
            _ if own => self.sealed(frame),
            _ => self.forged(frame, handling)?,
        };
        let first_time = handling == Handling::Relayed && !self.delivered.contains(&frame);
        let repeated_result = matches!(frame.body, Body::Result { second: true, .. });
        let expect = expectation(refused, own || (first_time && !repeated_result));
        self.delivered.push(frame);
        match frame.to {
            End::Server if expect != Expect::Refused => self.answer = self.script.serve(&name, SERVER, expect, None),
            End::Server => self.script.deliver(&name, SERVER, expect),
            End::Client => self.script.deliver(&name, client(frame.link), expect),
        }
        Ok(())
    }
}

fn sampling(claims: Party) -> Value {
    let mut sampling = plain::sampling();
    if claims != Party::User {
        sampling["params"]["_meta"][plain::ORIGIN] = json!({"attested": true, "server_id": server_id(claims)});
    }
    sampling
}
