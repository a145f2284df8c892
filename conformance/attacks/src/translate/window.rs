//! The replay world, scaled up: the model's window is 1,000 messages, and its validity 30 seconds.

use mcpassay_attest::internal::WINDOW;
use mcpassay_model::Choice;
use mcpassay_model::internal::design::{End, Settings};
use mcpassay_model::internal::worlds::replay::{Action, Numbered};
use mcpassay_model::internal::worlds::{self, Message};
use mcpassay_model::internal::{Era, Event, Handling, Party, Step};
use serde_json::json;

use super::{Names, Translated, expectation};
use crate::scenario::Send;
use crate::script::{HEAD_START, HOST, PLAIN_TOOL, RANDOM, SERVER, Script, unlimited};
use crate::{plain, scenario};

const VALIDITY_SECONDS: i64 = 30;

pub fn translate(script: &mut Script, settings: &Settings, steps: &[Step]) -> Translated {
    let events = || steps.iter().flat_map(|step| &step.events);
    let arrivals: Vec<Numbered> = events()
        .filter_map(|event| match *event {
            Event::Delivered { message: Message::Numbered(message), .. } => Some(message),
            _ => None,
        })
        .collect();
    // Links share no window, so only the one that is attacked matters, and any honest server can be at its end.
    let Some(&Numbered { link, to: victim, .. }) = arrivals.last() else { return Err("it delivers nothing") };
    let window = u32::from(*settings.replay.window);
    // Each message stands for its share of the real window. That changes nothing where the window never fills.
    let fills =
        arrivals.iter().filter(|message| (message.link, message.to) == (link, victim)).count() as u32 > window + 1;
    let padding = |to| if fills && to == victim { WINDOW.get().div_ceil(window) - 1 } else { 0 };
    let (mut sent, mut delivered, mut skew) = (Names::new(), Vec::new(), 0);
    let tick = 2 * VALIDITY_SECONDS / (2 * i64::from(*settings.replay.validity) + 1);
    script.open(HOST, SERVER, unlimited("a.example"));
    for step in steps {
        match step.action {
            worlds::Action::Replay(Action::Begin { skew: ticks }) => skew = i64::from(ticks) * tick,
            worlds::Action::Replay(Action::Tick) => script.steps.push(scenario::Step::Sleep { seconds: tick }),
            worlds::Action::Replay(Action::Reconnect(party) | Action::Restart(party))
                if party == link || party == Party::Host =>
            {
                // A stdio server does not outlive its client, nor a channel either of them.
                script.open(HOST, SERVER, unlimited("a.example"));
            }
            _ => {}
        }
        for event in &step.events {
            match *event {
                Event::Sent { message: Message::Numbered(message), .. } if message.link == link => {
                    let (from, skew, text) = match (message.to, script.era) {
                        (End::Server, _) => (HOST, skew, script.call(PLAIN_TOOL)),
                        // Any client shows that it took a ping, by answering.
                        (End::Client, Era::Handshake) => {
                            (SERVER, -skew, script.server_request(json!({"method": "ping"})))
                        }
                        (End::Client, Era::Stateless) => {
                            (SERVER, -skew, plain::notification("notifications/tools/list_changed"))
                        }
                    };
                    let timeless = !steps.iter().any(|step| step.action == worlds::Action::Replay(Action::Tick));
                    let skew = if fills && timeless && skew == 0 && from == SERVER { HEAD_START } else { skew };
                    let (from, padding) = (Some(from.into()), padding(message.to));
                    sent.add(message, script.write(Send { from, message: text, padding, skew, ..Send::default() }));
                }
                Event::Delivered { message: Message::Numbered(message), handling, refusal, .. }
                    if message.link == link =>
                {
                    let name = match handling {
                        Handling::Relayed => sent.of(&message)?,
                        _ => {
                            let original = sent
                                .last(|sent| sent.to == message.to && [0, sent.content].contains(&message.content))?;
                            let padding = if message.content == 0 { padding(message.to) } else { 0 };
                            let fresh =
                                [("/envelope/nonce", RANDOM.into()), ("/envelope/seq", (2 * WINDOW.get()).into())];
                            script.edit(&original, &fresh, padding)
                        }
                    };
                    let harmless = handling == Handling::Relayed && !delivered.contains(&message);
                    let to = if message.to == End::Server { Party::A.name() } else { HOST };
                    script.deliver(&name, to, expectation(refusal.is_some(), harmless));
                    delivered.push(message);
                }
                _ => {}
            }
        }
    }
    Ok(())
}
