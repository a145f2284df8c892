//! Requests that depend on the answer to the one before: rounds of input, and pages.

use mcpassay_spec::conversation::Call;
use mcpassay_spec::wire::MAX_PAGES;
use serde_json::{Value, json};

use super::{Connection, Stop};
use crate::mcp::message::Message;
use crate::server::scenario::{Consent, RoundFlaw};

const MAX_ROUNDS: usize = 6;

impl Connection<'_> {
    /// The result of `call`, if it asks for more input.
    fn wants_input(&self, call: &Call) -> Option<&Value> {
        self.conversation.reply(call).result().filter(|result| result["resultType"] == "input_required")
    }

    pub(super) async fn rounds(&mut self, message: &Message, twist: RoundFlaw) -> Result<(), Stop> {
        let params = message.params.clone().unwrap_or_default();
        let is_same = |call: &&Call| ["name", "uri", "arguments"].iter().all(|key| call.params()[key] == params[key]);
        if twist != RoundFlaw::None
            && !self.conversation.calls.iter().filter(is_same).any(|call| self.wants_input(call).is_some())
        {
            return Ok(());
        }
        let mut call = self.ask(message).await?;
        for round in 1..MAX_ROUNDS {
            let Some(result) = self.wants_input(&self.conversation.calls[call]) else { break };
            let requests = result["inputRequests"].as_object().into_iter().flatten();
            let mut answers: serde_json::Map<_, _> =
                requests.filter_map(|(key, request)| Some((key.clone(), self.answer(request)?))).collect();
            let mut state = result["requestState"].as_str().map(str::to_owned);
            match twist {
                RoundFlaw::None => {}
                RoundFlaw::NoAnswers => answers.clear(),
                RoundFlaw::ExtraAnswer => drop(answers.insert("mcpassay-unasked".into(), json!({"action": "decline"}))),
                RoundFlaw::AlteredState => state = state.as_deref().map(altered),
                RoundFlaw::BorrowedState => {
                    let mut others =
                        self.conversation.calls.iter().filter(|call| call.params()["name"] != params["name"]);
                    state = others.find_map(|call| self.wants_input(call)?["requestState"].as_str()).map(str::to_owned);
                }
            }
            if state.is_none() && matches!(twist, RoundFlaw::AlteredState | RoundFlaw::BorrowedState) {
                break;
            }
            let mut retry = message.clone();
            if result.get("inputRequests").is_some() {
                retry = retry.set(&["params", "inputResponses"], answers);
            }
            if let Some(state) = state {
                retry = retry.set(&["params", "requestState"], state);
            }
            call = self.ask(&retry).await?;
            if twist != RoundFlaw::None {
                break;
            } else if round + 1 == MAX_ROUNDS
                && self.consent == Consent::Accept
                && self.wants_input(&self.conversation.calls[call]).is_some()
            {
                let note =
                    format!("a `{}` still wanted input after {MAX_ROUNDS} rounds, and got no more", message.method);
                self.omitted.notes.insert(note);
            }
        }
        Ok(())
    }

    pub(super) async fn pages(&mut self, first: &Message) -> Result<(), Stop> {
        let page = |cursor: &str| first.clone().params(json!({"cursor": cursor}));
        let (method, mut call) = (&first.method, self.ask(first).await?);
        let mut second_page = None;
        let began = tokio::time::Instant::now();
        for count in 1.. {
            let Some(cursor) = self.reply(call).result().and_then(|result| result["nextCursor"].as_str()) else {
                break;
            };
            if count == MAX_PAGES || began.elapsed() > 3 * self.server.timeout {
                let limit = format!("the rest of `{method}`: a list is read for {MAX_PAGES} pages, or three timeouts");
                self.omitted.limits.insert(limit);
                break;
            }
            let next = page(cursor);
            call = self.ask(&next).await?;
            second_page.get_or_insert(next);
        }
        if let Some(again) = second_page {
            self.ask(&again).await?;
        }
        Ok(())
    }
}

/// `state` with one character in its middle changed, and still in the alphabets that states are written in.
fn altered(state: &str) -> String {
    let mut characters: Vec<char> = state.chars().collect();
    let middle = characters.len() / 2;
    match characters.iter_mut().skip(middle).find(|character| character.is_ascii_alphanumeric()) {
        Some(character) => *character = if *character == '1' { '2' } else { '1' },
        None => characters.push('1'),
    }
    characters.into_iter().collect()
}
