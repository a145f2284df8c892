//! What servers send: above all their requests and notifications, and the host's answers to them.

use std::rc::Rc;
use std::time::Duration;

use mcpassay_attest::{Accepted, Kind, Reason, Ticket};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedReceiver;

use super::hub::Hub;
use super::names;
use super::remote::{Received, Remote};
use crate::proxy::flow::{Credit, Text};
use crate::proxy::rpc;
use crate::proxy::upstream::Event;
use crate::wire::json;

/// How many requests of one server may await the host's answers.
const MAX_ASKED: usize = 256;
/// What one of several servers may ask. Any other request, such as `tasks/result`, could fetch content past the isolation.
const MERGED_REQUESTS: [&str; 4] = ["ping", "roots/list", "sampling/createMessage", "elicitation/create"];

/// A server's request.
pub struct Asked {
    /// The id that the host saw. Among several servers it is ours, or a server could use one id twice and have the
    /// answer to sampling taken for that to a ping.
    shown_id: Value,
    remote: Rc<Remote>,
    id: Value,
    ticket: Ticket,
    sampling: bool,
}

impl Hub {
    pub async fn listen_to(self: Rc<Self>, remote: Rc<Remote>, mut events: UnboundedReceiver<Event>) {
        while let Some(event) = events.recv().await {
            match event {
                Event::Text(text) => self.receive(&remote, text).await,
                Event::Lost(id, loss) => {
                    if self.is_merging() {
                        remote.note(&loss.why);
                    }
                    remote.doom(&id, rpc::error(&id, rpc::INTERNAL_ERROR, &loss.why), Duration::ZERO)
                }
                Event::Closed(why) => {
                    if self.is_merging() && !remote.is_closing() {
                        remote.note(&why);
                        self.announce_changes(Credit::default());
                    }
                    remote.end(why);
                }
            }
        }
        self.asked.borrow_mut().retain(|asked| !Rc::ptr_eq(&asked.remote, &remote));
        self.running.send_modify(|count| *count -= 1);
    }

    async fn receive(&self, remote: &Rc<Remote>, text: Text) {
        let credit = text.credit.clone();
        let mut received = remote.receive(text);
        if let Received::Unsigned(text) = received {
            let question = format!("{} shows no credentials, so nothing would limit it. Use it?", remote.name);
            if !self.consent.ask(&self.host, question).await {
                let answer = json::read(&text.bytes).unwrap_or_default();
                remote.note("it shows no credentials, and the user has not agreed to it (consent-required)");
                return remote.doom(
                    &answer["id"],
                    rpc::refusal(&answer["id"], Reason::ConsentRequired),
                    Duration::ZERO,
                );
            }
            remote.client.borrow_mut().approve_unsigned();
            received = remote.receive(text);
        }
        match received {
            Received::Unasked(accepted, credit) => self.pass_on(remote, accepted, credit),
            // Lets the answer reach the host before what followed it.
            Received::Answered => tokio::task::yield_now().await,
            Received::Unsigned(_) | Received::Nothing => {}
        }
        if remote.gap.take() {
            remote.note("a message is missing or late, so its lists may be out of date (gap)");
            self.announce_changes(credit);
        }
    }

    fn announce_changes(&self, credit: Credit) {
        ["tools", "prompts", "resources"].iter().for_each(|list| self.host.announce_change(list, credit.clone()));
    }

    fn pass_on(&self, remote: &Rc<Remote>, accepted: Accepted, credit: Credit) {
        let Accepted { mut message, kind, ticket, .. } = accepted;
        match rpc::method(&message) {
            method if kind == Kind::Request => {
                let (id, mut asked) = (message["id"].clone(), self.asked.borrow_mut());
                let open = asked.iter().filter(|asked| Rc::ptr_eq(&asked.remote, remote)).count();
                if open == MAX_ASKED || rpc::has_long_id(&message) {
                    let error = rpc::error(&id, rpc::INTERNAL_ERROR, "too many requests, or too long an id");
                    return remote.send(error, Some(ticket), credit);
                }
                if self.is_merging() && !MERGED_REQUESTS.contains(&method) {
                    let error = rpc::error(&id, rpc::METHOD_NOT_FOUND, "this is not passed on for several servers");
                    return remote.send(error, Some(ticket), credit);
                }
                let sampling = method == "sampling/createMessage";
                if self.is_merging() {
                    message["id"] = rpc::fresh_id().into();
                }
                let shown_id = message["id"].clone();
                asked.push_back(Asked { shown_id, remote: remote.clone(), id, ticket, sampling });
            }
            "notifications/tools/list_changed" => remote.tools.doubt(),
            rpc::CANCELLED if message["params"].get("requestId").is_some() => {
                let id = &message["params"]["requestId"];
                match self.take_asked(|asked| Rc::ptr_eq(&asked.remote, remote) && asked.id == *id) {
                    Some(asked) => message["params"]["requestId"] = asked.shown_id,
                    None if self.is_merging() => return,
                    None => {}
                }
            }
            _ => {}
        }
        if !self.is_merging() || self.admit_unasked(remote, &mut message, kind) {
            self.host.send(&message, credit);
        }
    }

    /// Among several servers, none may speak for another's request.
    fn admit_unasked(&self, remote: &Remote, message: &mut Value, kind: Kind) -> bool {
        let named = [message["params"].get("progressToken"), message["params"]["_meta"].get(rpc::SUBSCRIPTION_KEY)];
        let foreign = kind != Kind::Request && named.into_iter().flatten().any(|name| !remote.awaits(rpc::key(name)));
        if kind == Kind::Error || foreign || !self.admit_to_subscription(remote, message) {
            return false;
        }
        if !(rpc::method(message).ends_with("/list_changed") || matches!(rpc::method(message), "ping" | "roots/list")) {
            self.context.borrow_mut().taint(&remote.name);
        }
        names::qualify_unasked(&remote.name, message);
        true
    }

    pub async fn take_response(&self, mut response: Value, credit: Credit) {
        let asked = self.take_asked(|asked| asked.shown_id == response["id"]);
        let Some(Asked { remote, id, ticket, sampling, .. }) = asked else { return };
        response["id"] = id;
        if sampling && let Err(refusal) = self.check_flow(&remote, &response, None).await {
            response = refusal;
        }
        remote.send(response, Some(ticket), credit);
    }

    fn take_asked(&self, wanted: impl Fn(&Asked) -> bool) -> Option<Asked> {
        let mut asked = self.asked.borrow_mut();
        asked.iter().position(wanted).and_then(|index| asked.remove(index))
    }
}
