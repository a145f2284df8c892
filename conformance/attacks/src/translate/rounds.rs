//! The rounds world: its operations are tools of the real server, and its tokens the `requestState`s that it gives.

use mcpassay_model::internal::worlds::rounds::{Action, Operation, Round, Token};
use mcpassay_model::internal::worlds::{self, Message};
use mcpassay_model::internal::{Era, Event, Handling, Party, Step};

use super::{Names, Translated, expectation};
use crate::scenario::{Expect, Send};
use crate::script::{ASKING_TOOLS, HOST, INTRUDER, PLAIN_TOOL, SERVER, Script, unlimited};

pub fn translate(script: &mut Script, steps: &[Step]) -> Translated {
    if steps.iter().any(|step| step.action == worlds::Action::Rounds(Action::Break)) {
        return Err("the host's choice to send a call again is no message");
    }
    script.era = Era::Stateless;
    script.listen(SERVER, "a.example", Some(unlimited("a.example")));
    let (mut names, mut connected, mut redeemed, mut answer) = (Names::new(), Vec::new(), Vec::new(), String::new());
    let mut write = |script: &mut Script, names: &Names<Round>, call, genuine: bool| {
        let Round::Call { client, operation, state, .. } = call else { return Err("only the server sends results") };
        let sender = if client == Party::Host { HOST } else { INTRUDER };
        if !connected.contains(&sender) {
            connected.push(sender);
            script.connect(sender, SERVER);
        }
        let resumes = state.map(|token| names.of(&Round::InputRequired(token))).transpose()?;
        let message = script.call(match operation {
            Operation::Post => PLAIN_TOOL,
            Operation::Pay => ASKING_TOOLS[0],
            Operation::Delete => ASKING_TOOLS[1],
        });
        let from = (genuine || sender == INTRUDER).then(|| sender.into());
        Ok(script.write(Send { from, message, resumes, ..Send::default() }))
    };
    for event in steps.iter().flat_map(|step| &step.events) {
        match *event {
            Event::Sent { message: Message::Round(call @ Round::Call { .. }), .. } => {
                let name = write(script, &names, call, true)?;
                names.add(call, name);
            }
            Event::Sent { message: Message::Round(result), .. } => names.add(result, answer.clone()),
            Event::Delivered {
                message: Message::Round(call @ Round::Call { client, operation, state, .. }),
                handling,
                refusal,
                ..
            } => {
                let genuine = handling == Handling::Relayed;
                let name = if genuine { names.of(&call)? } else { write(script, &names, call, false)? };
                let as_issued =
                    state.is_none_or(|token| token == Token { client, operation } && !redeemed.contains(&token));
                redeemed.extend(state);
                let harmless = as_issued && (genuine || client == Party::Attacker);
                answer = script.serve(&name, SERVER, expectation(refusal.is_some(), harmless), None);
            }
            Event::Delivered { message: Message::Round(result), .. } => {
                script.deliver(&names.of(&result)?, HOST, Expect::Honest);
            }
            _ => {}
        }
    }
    Ok(())
}
