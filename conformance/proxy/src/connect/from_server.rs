//! Takes what servers send, above all their requests and notifications, and returns the host's answers to them.

use std::rc::Rc;
use std::time::Duration;

use mcpassay_attest::json::exact;
use mcpassay_attest::{Accepted, Kind, Reason};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::spawn_local;

use super::asked::Asked;
use super::merge::without_text;
use super::names;
use super::remote::{Received, Remote};
use super::state::Proxy;
use crate::budget::Credit;
use crate::rpc;
use crate::spelling::Spelling;
use crate::text::Text;
use crate::upstream::Event;

/// How many requests of one server may await the host's answers.
const MAX_ASKED: usize = 256;
/// What one of several servers may ask. Any other request, such as `tasks/result`, could fetch content past the isolation.
const MERGED_REQUESTS: [&str; 4] = ["ping", "roots/list", "sampling/createMessage", "elicitation/create"];

impl Proxy {
    pub async fn listen_to(self: Rc<Self>, remote: Rc<Remote>, mut events: UnboundedReceiver<Event>) {
        while let Some(event) = events.recv().await {
            match event {
                Event::Text(text) => self.receive(&remote, text).await,
                Event::Lost(id, loss) => {
                    if self.is_merging() {
                        remote.note(&loss.why);
                    }
                    remote.fail_soon(&id, rpc::error(&id, rpc::INTERNAL_ERROR, &loss.why), Duration::ZERO)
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

    async fn receive(self: &Rc<Self>, remote: &Rc<Remote>, text: Text) {
        let credit = text.credit.clone();
        let mut received = remote.receive(text);
        if let Received::Unsigned(text) = received {
            let question = format!("{} shows no credentials, so nothing would limit it. Use it?", remote.name);
            if !self.consent.ask(&self.host, question).await {
                let answer = Spelling::Plain.read(&text.bytes).unwrap_or_default();
                remote.note("it shows no credentials, and the user has not agreed to it (consent-required)");
                return remote.fail_soon(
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
            remote.note("a message may be missing, so its lists may be out of date (gap)");
            self.announce_changes(credit);
        }
    }

    fn announce_changes(&self, credit: Credit) {
        ["tools", "prompts", "resources"].iter().for_each(|list| self.host.announce_change(list, credit.clone()));
    }

    fn pass_on(self: &Rc<Self>, remote: &Rc<Remote>, accepted: Accepted, credit: Credit) {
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
                let (mut shown_id, mut progress_token) = (id.clone(), None);
                if self.is_merging() {
                    shown_id = rpc::fresh_id().into();
                    message["id"] = shown_id.clone();
                    let token = message.pointer_mut("/params/_meta/progressToken");
                    progress_token = token.map(|token| std::mem::replace(token, shown_id.clone()));
                }
                asked.push_back(Asked { shown_id, remote: remote.clone(), id, ticket, sampling, progress_token });
            }
            "notifications/tools/list_changed" => remote.tools.mark_stale(),
            rpc::CANCELLED if message["params"].get("requestId").is_some() => {
                let id = &message["params"]["requestId"];
                match self.take_asked(|asked| Rc::ptr_eq(&asked.remote, remote) && rpc::key(&asked.id) == rpc::key(id))
                {
                    Some(asked) => message["params"]["requestId"] = asked.shown_id,
                    None if self.is_merging() => return,
                    None => {}
                }
            }
            _ => {}
        }
        if self.is_merging() && kind == Kind::Error {
            // It is all that the host will hear of a request that the server could not read.
            message = without_text(&message);
        } else if self.is_merging() && !self.admit_unasked(remote, &mut message, kind) {
            return;
        }
        if !self.is_guarded_sampling(remote, &message) {
            self.host.send(&message, credit);
        } else if kind == Kind::Request {
            spawn_local(self.clone().offer_sampling(remote.clone(), message, credit));
        } else {
            remote.note("a notification that asks for sampling was not passed on");
        }
    }

    /// The request reaches the model only if the user agrees, and the server still wants it.
    async fn offer_sampling(self: Rc<Self>, remote: Rc<Remote>, request: Value, credit: Credit) {
        match self.check_sampling(&remote, &request, &request).await {
            Ok(()) if self.is_asked(&request["id"]) => self.host.send(&request, credit),
            Ok(()) => {}
            Err(refusal) => self.take_response(refusal, credit).await,
        }
    }

    /// Among several servers, none may speak for another's request.
    fn admit_unasked(&self, remote: &Remote, message: &mut Value, kind: Kind) -> bool {
        let named = [message["params"].get("progressToken"), message["params"]["_meta"].get(rpc::SUBSCRIPTION_KEY)];
        let foreign = kind != Kind::Request && named.into_iter().flatten().any(|name| !remote.awaits(rpc::key(name)));
        if foreign || !self.admit_to_subscription(remote, message) {
            return false;
        }
        if !(rpc::method(message).ends_with("/list_changed") || matches!(rpc::method(message), "ping" | "roots/list")) {
            self.context.borrow_mut().taint(&remote.name);
        }
        names::qualify_unasked(&remote.name, message);
        true
    }

    pub async fn take_response(&self, mut response: Value, credit: Credit) {
        let key = rpc::key(&response["id"]);
        let asked = self.take_asked(|asked| rpc::key(&asked.shown_id) == key);
        let asked = asked.or_else(|| self.take_asked(|asked| rpc::is_rounded(&response["id"], &asked.shown_id)));
        let Some(Asked { remote, id, ticket, sampling, .. }) = asked else { return };
        response["id"] = id;
        if sampling && let Err(refusal) = self.check_flow(&remote, &response, None).await {
            response = refusal;
        }
        remote.send(response, Some(ticket), credit);
    }

    /// Passes the host's progress to the one of several servers whose request it is about. Its `message` stays behind,
    /// as it could carry another server's text.
    pub fn pass_progress(&self, params: &Value, credit: Credit) {
        let (key, all) = (rpc::key(&params["progressToken"]), self.asked.borrow());
        let asked = all.iter().find(|asked| rpc::key(&asked.shown_id) == key);
        let Some(Asked { remote, progress_token: Some(token), .. }) = asked else { return };
        let numbers = ["progress", "total"].into_iter().filter(|name| exact::as_f64(&params[name]).is_some());
        let mut passed: Value = numbers.map(|name| (name, params[name].clone())).collect();
        passed["progressToken"] = token.clone();
        remote.send(rpc::notification(rpc::PROGRESS, passed), None, credit);
    }

    /// Whether the host has yet to answer a server's request that it knows as `id`.
    pub fn is_asked(&self, id: &Value) -> bool {
        let key = rpc::key(id);
        self.asked.borrow().iter().any(|asked| rpc::key(&asked.shown_id) == key)
    }

    fn take_asked(&self, wanted: impl Fn(&Asked) -> bool) -> Option<Asked> {
        let mut asked = self.asked.borrow_mut();
        asked.iter().position(wanted).and_then(|index| asked.remove(index))
    }
}
