//! The tools world, for one server. The first list that a host is given stands for what its user approved.

use mcpassay_model::Choice;
use mcpassay_model::internal::worlds::tools::{Action, Listing, News};
use mcpassay_model::internal::worlds::{self, Message};
use mcpassay_model::internal::{Event, Party, Step};
use serde_json::json;

use super::{Names, Translated, expectation};
use crate::plain;
use crate::scenario::Send;
use crate::script::{HOST, Script, unlimited};

pub fn translate(script: &mut Script, steps: &[Step]) -> Translated {
    let action = |step: &Step| if let worlds::Action::Tools(action) = step.action { Some(action) } else { None };
    let Some(Action::Call(server)) = steps.last().and_then(action) else { return Err("it ends without a call") };
    if steps.iter().filter(|step| matches!(action(step), Some(Action::Approve(_)))).count() > 1 {
        return Err("it needs the user to approve twice");
    }
    script.open(HOST, server.name(), unlimited(if server == Party::A { "a.example" } else { "b.example" }));
    let mut sent = Names::new();
    for step in steps {
        for event in &step.events {
            match *event {
                Event::Sent { message: Message::Listing(listing), .. } => {
                    sent.add(listing, written(script, listing, server)?)
                }
                Event::Delivered { message: Message::Listing(listing), refusal, .. } => {
                    let name = sent.of(&listing).or_else(|_| written(script, listing, server))?;
                    let changed = matches!(listing.news, News::List(tool) if tool.changed);
                    script.deliver(&name, HOST, expectation(refusal.is_some(), !changed));
                }
                _ => {}
            }
        }
        if let Some(Action::Call(_)) = action(step) {
            let message = script.call(plain::TOOL);
            script.write(Send { from: Some(HOST.into()), message, attack: true, ..Send::default() });
        }
    }
    Ok(())
}

fn written(script: &mut Script, listing: Listing, called: Party) -> Result<String, &'static str> {
    if listing.server != called {
        return Err("it needs one host with two servers, and a client is given one");
    }
    let server = called.name();
    Ok(match listing.news {
        News::Changed => script.send(server, plain::notification("notifications/tools/list_changed")),
        News::Other => script.send(server, plain::notification("notifications/prompts/list_changed")),
        News::List(tool) => {
            let request = script.request("tools/list", json!({}));
            let mut reply = plain::serve(server, &request);
            reply["result"]["tools"][0]["description"] = if tool.changed { "Changed." } else { "As approved." }.into();
            script.ask(HOST, server, request, Some(reply))
        }
    })
}
