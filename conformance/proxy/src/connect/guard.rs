//! Sends a request to one server, and holds back the calls of tools that have changed (AT-804 to AT-807).

use std::pin::pin;
use std::rc::Rc;

use futures_util::FutureExt;
use mcpassay_attest::{Profile, REFUSAL_CODE, Reason};
use mcpassay_peer::wire::MAX_MESSAGE;
use mcpassay_tools::Kind;
use serde_json::{Value, json};
use tokio::task::spawn_local;

use super::consent::{PriorAnswer, Question, Verdict};
use super::host::{Answer, Call};
use super::integrity;
use super::remote::Remote;
use super::state::Proxy;
use super::tools::Change;
use crate::budget::Credit;
use crate::rpc;

/// How often a list is fetched for one call, if it keeps changing meanwhile.
const MAX_REFRESHES: usize = 8;

impl Proxy {
    /// Sends a request to one server, if it may go there.
    pub async fn call(
        self: &Rc<Self>,
        remote: &Rc<Remote>,
        request: Value,
        prior: Option<PriorAnswer>,
        mut call: Call,
    ) -> Option<Answer> {
        let room = self.waiting.try_take(call.size);
        if room.is_none() && remote.is_listing() && rpc::method(&request) != "ping" {
            return Some(Answer::own(rpc::error(&request["id"], rpc::INTERNAL_ERROR, rpc::TOO_MANY), call.credit));
        }
        let mut allowed = {
            let mut admission = pin!(self.admit(remote, &request, prior));
            if let Some(allowed) = admission.as_mut().now_or_never() {
                drop(room);
                allowed
            } else {
                call.credit = room.unwrap_or(call.credit);
                admission.await
            }
        };
        let (is_call, mut has_listed) = (rpc::method(&request) == "tools/call", false);
        loop {
            if let Err(response) = allowed {
                return Some(Answer::own(response, call.credit));
            }
            let name = &request["params"]["name"];
            let approved = remote.tools.approved(name).filter(|_| is_call);
            let may_lack_headers = is_call && rpc::version(&request).is_some() && !has_listed;
            match name.as_str().zip(approved) {
                Some((text, digest)) => remote.client.borrow_mut().approve_tool(text, digest),
                None if may_lack_headers => {}
                None => return self.fetch(remote, request, call).await,
            }
            let attempt = Call { credit: std::mem::take(&mut call.credit), ..call.clone() };
            let mut answer = self.fetch(remote, request.clone(), attempt).await?;
            let error = &answer.message["error"];
            if may_lack_headers && error["code"] == rpc::HEADER_MISMATCH {
                // The call has not run. Only its tool's definition says which arguments go into headers.
                answer.credit = Credit::default();
                if self.list(remote, rpc::list_for(&request), "tools", call.clone()).await.is_err() {
                    return Some(answer);
                }
                has_listed = true;
                allowed = self.check_tool(remote, &request, prior).await;
            } else if approved.is_some()
                && error["code"] == REFUSAL_CODE
                && error["data"]["reason"] == integrity::CHANGED
            {
                // The call has not run (AT-608). It goes again only for a definition that has been approved since.
                drop(answer);
                remote.tools.mark_stale();
                allowed = self.check_tool(remote, &request, prior).await;
                if allowed.is_ok() && remote.tools.approved(name) == approved {
                    allowed = Err(rpc::refusal(&request["id"], Reason::ToolChanged));
                }
            } else {
                return Some(answer);
            }
        }
    }

    /// Whether a request may go to `remote`, for its tool and as a flow. The error is a response.
    async fn admit(
        self: &Rc<Self>,
        remote: &Rc<Remote>,
        request: &Value,
        prior: Option<PriorAnswer>,
    ) -> Result<(), Value> {
        self.check_tool(remote, request, prior).await?;
        let is_flow = self.objection(remote).is_some();
        self.check_flow(remote, request, prior).await?;
        // The user may have taken minutes to agree.
        if is_flow && self.is_unbound(remote) { self.check_tool(remote, request, prior).await } else { Ok(()) }
    }

    fn watches_tools(&self) -> bool {
        self.options.profile == Profile::Hardened || self.options.integrity.is_on()
    }

    /// Sends a request, and keeps changed tools and unwanted requests out of its answer.
    async fn fetch(self: &Rc<Self>, remote: &Rc<Remote>, request: Value, call: Call) -> Option<Answer> {
        let method = rpc::method(&request).to_owned();
        let watched = method == "tools/list" && self.watches_tools();
        let (first, asked_at) = (request["params"].get("cursor").is_none(), remote.tools.staleness());
        let undeclared = undeclared(&request);
        let mut answer = remote.request(request, call).await?;
        let mut nested = answer.message["result"]["inputRequests"].as_object().into_iter().flat_map(|all| all.values());
        if nested.any(|request| {
            undeclared.iter().any(|capability| rpc::method(request).split('/').next() == Some(capability))
        }) {
            remote.note("it asked for something that the host did not declare on that request (capability-denied)");
            answer.message = rpc::refusal(&answer.message["id"], Reason::CapabilityDenied);
        }
        self.screen_response(remote, &method, &mut answer.message);
        if watched {
            let judge = |screen: &_, tool: &_| self.judge(remote, screen, Kind::Tool, tool);
            for change in remote.tools.review(&mut answer.message, self.options.integrity.lock.is_some(), judge) {
                remote.note(&format!(
                    "a tool is withheld until the user approves it ({}): {}",
                    change.reason, change.label
                ));
                if remote.tools.called.get() != Some(change.name) {
                    spawn_local(self.clone().offer_change(remote.clone(), change));
                }
            }
            if first && answer.message.get("result").is_some_and(|result| !result["nextCursor"].is_string()) {
                remote.tools.listed(asked_at);
            }
        }
        Some(answer)
    }

    /// Every page of a list, whose items are the result's `member`. The error is a response.
    pub async fn list(
        self: &Rc<Self>,
        remote: &Rc<Remote>,
        mut request: Value,
        member: &str,
        mut call: Call,
    ) -> Result<Vec<Value>, Value> {
        let (mut items, mut size, asked_at) = (Vec::new(), 0, remote.tools.staleness());
        for _ in 0..rpc::MAX_PAGES {
            request["id"] = rpc::fresh_id().into();
            let page = Call { credit: std::mem::take(&mut call.credit), ..call.clone() };
            let Some(mut answer) = self.fetch(remote, request.clone(), page).await else { break };
            let Some(result) = answer.message.get_mut("result") else { return Err(answer.message) };
            items.append(result[member].as_array_mut().unwrap_or(&mut Vec::new()));
            size += answer.size;
            match result["nextCursor"].take() {
                _ if size > MAX_MESSAGE => break,
                cursor @ Value::String(_) => request["params"]["cursor"] = cursor,
                _ => {
                    if member == "tools" {
                        remote.tools.listed(asked_at);
                    }
                    return Ok(items);
                }
            }
        }
        Err(rpc::error(&Value::Null, rpc::INTERNAL_ERROR, "the server's list does not end"))
    }

    /// Whether the server cannot be told which definition was approved, and so may change it without a word.
    fn is_unbound(&self, remote: &Remote) -> bool {
        self.watches_tools() && (self.options.profile == Profile::Paper || remote.is_unsigned())
    }

    /// AT-804 to AT-806.
    async fn check_tool(
        self: &Rc<Self>,
        remote: &Rc<Remote>,
        request: &Value,
        prior: Option<PriorAnswer>,
    ) -> Result<(), Value> {
        // What the host sent after a call must not overtake it while its tool is being listed.
        let turn = if rpc::method(request) == "ping" { None } else { Some(remote.listing.lock().await) };
        self.refresh_tools(remote, request).await?;
        drop(turn);
        self.check_approval(remote, request, prior).await
    }

    /// A host may call from a list that it should have dropped, or has kept from an earlier run, so we fetch our own.
    async fn refresh_tools(self: &Rc<Self>, remote: &Rc<Remote>, request: &Value) -> Result<(), Value> {
        if rpc::method(request) != "tools/call" {
            return Ok(());
        }
        let (id, name) = (&request["id"], &request["params"]["name"]);
        let must_list = if remote.tools.knows(name) { self.is_unbound(remote) } else { self.options.integrity.is_on() };
        // Only without a handshake may a host keep a list between runs. A server need not list a tool to serve it.
        let is_cached = self.watches_tools() && rpc::version(request).is_some() && !remote.tools.knows(name);
        if is_cached && !must_list && !remote.tools.was_listed.replace(true) {
            // The call follows at once: the list says what later calls are held to.
            let (proxy, remote, list) = (self.clone(), remote.clone(), rpc::list_for(request));
            let mut listing = Box::pin(async move { drop(proxy.list(&remote, list, "tools", Call::default()).await) });
            if (&mut listing).now_or_never().is_none() {
                spawn_local(listing);
            }
        }
        for _ in (0..MAX_REFRESHES).take_while(|&round| remote.tools.is_stale(name) || (round == 0 && must_list)) {
            remote.tools.called.set(Some(rpc::key(name)));
            let listed = self.list(remote, rpc::list_for(request), "tools", Call::default()).await;
            remote.tools.called.set(None);
            listed.map_err(|error| rpc::addressed(error, id))?;
        }
        if remote.tools.is_stale(name) { Err(rpc::refusal(id, Reason::ToolChanged)) } else { Ok(()) }
    }

    async fn check_approval(
        self: &Rc<Self>,
        remote: &Rc<Remote>,
        request: &Value,
        prior: Option<PriorAnswer>,
    ) -> Result<(), Value> {
        if rpc::method(request) != "tools/call" {
            return Ok(());
        }
        let (id, name) = (&request["id"], &request["params"]["name"]);
        // Under a lock or the screen, a tool must be seen before it is called.
        if self.options.integrity.is_on() && !remote.tools.knows(name) {
            return Err(integrity::refusal(id, integrity::NOT_PINNED));
        }
        while let Some(change) = remote.tools.change(name) {
            match self.consent.ask_about(&self.host, about_change(remote, &change), request, prior).await {
                Verdict::Yes => self.approve(remote, &change),
                Verdict::No => return Err(integrity::refusal(id, change.reason)),
                Verdict::Later(response) => return Err(response),
            }
        }
        self.check_arguments(remote, request)
    }

    /// A tool that is withheld may never be called, so the user is asked without waiting for that.
    async fn offer_change(self: Rc<Self>, remote: Rc<Remote>, change: Change) {
        if self.consent.ask(&self.host, about_change(&remote, &change).text).await {
            self.approve(&remote, &change);
        }
    }

    fn approve(&self, remote: &Remote, change: &Change) {
        remote.tools.approve(change);
        self.host.announce_change("tools", Credit::default());
    }
}

/// What may not be nested in the answer to `request` (AT-807).
fn undeclared(request: &Value) -> Vec<&'static str> {
    let declared = rpc::meta(request, rpc::CAPABILITIES_KEY);
    rpc::CLIENT_FEATURES.into_iter().filter(|capability| declared.get(capability).is_none()).collect()
}

fn about_change(remote: &Remote, change: &Change) -> Question {
    let what = if change.reason == integrity::CHANGED { "has changed" } else { "is withheld" };
    let text = format!("A tool of {} {what}. Use it as it is now?\n{}", remote.name, change.shown);
    Question { text, subject: rpc::key(&json!([remote.name, change.digest])), held: None }
}
