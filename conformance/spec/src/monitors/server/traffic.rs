//! A server's conversation with each of our messages classified, and the questions that its monitors ask of it.

use std::cell::OnceCell;

use serde_json::Value;

use super::classify::controls::Controls;
use super::classify::flaws::{self, Flaw};
use super::classify::oddities;
use crate::catalogue::server::http::VERSION_ABSENT;
use crate::conversation::{Call, Exchange, Form, Received, Reply, same_id};
use crate::monitors::context::{Context, Rule, must};
use crate::monitors::findings::{Finding, Occasion};
use crate::monitors::place::{self, CONNECTION};
use crate::wire::*;

/// A [`Context`] with the flaws and oddities of each of our messages.
pub struct ServerTraffic<'a> {
    context: &'a Context<'a>,
    flaws: Vec<Vec<Flaw>>,
    oddities: Vec<Vec<Rule>>,
    /// Whether a response to the call might really belong to another with a like id.
    confusable: Vec<bool>,
    usual_replies: Vec<OnceCell<Option<Reply<'a>>>>,
    controls: Controls<'a>,
}

impl<'a> std::ops::Deref for ServerTraffic<'a> {
    type Target = Context<'a>;

    fn deref(&self) -> &Context<'a> {
        self.context
    }
}

impl<'a> ServerTraffic<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let calls = context.calls();
        let flaws: Vec<_> = calls.iter().map(|call| flaws::of_call(context, call)).collect();
        let oddities: Vec<_> = calls.iter().map(|call| oddities::of_call(context, call)).collect();
        let confusable = calls.iter().map(|call| flaws::with_like_id(context, call).next().is_some()).collect();
        let names_its_subject = |call: &Call| {
            call.form == Form::Request
                && matches!(flaws[call.index][..], [] | [Flaw::Arguments])
                && oddities[call.index].is_empty()
        };
        context.tries_form.get_or_init(|| calls.iter().map(|call| !names_its_subject(call)).collect());
        let controls = Controls::among(context, &flaws, &oddities);
        Self { context, flaws, oddities, confusable, usual_replies: vec![OnceCell::new(); calls.len()], controls }
    }

    pub fn flaws(&self, call: &Call) -> &[Flaw] {
        &self.flaws[call.index]
    }

    /// The rules by which this legal but unusual message must be served.
    pub fn oddities(&self, call: &Call) -> &[Rule] {
        &self.oddities[call.index]
    }

    pub fn is_confusable(&self, call: &Call) -> bool {
        self.confusable[call.index]
    }

    /// Whether `call` is a request that any client might send.
    pub fn is_plain(&self, call: &Call) -> bool {
        call.form == Form::Request
            && self.flaws(call).is_empty()
            && self.oddities(call).is_empty()
            && !self.is_confusable(call)
            && !call.in_batch
    }

    /// What came of `call`, allowing for a session that either side may end at any time.
    pub fn reply(&self, call: &Call) -> Reply<'a> {
        let reply = self.conversation.reply(call);
        let deleted = || {
            let later = self.exchanges().iter().skip(call.exchange.unwrap_or(usize::MAX));
            let answered_at = self.response(call).map_or(usize::MAX, |response| response.at);
            later.take_while(|it| it.at < answered_at).any(|it| it.method == "DELETE" && it.client == call.client)
        };
        let unsettled = reply.result().is_none() && call.waited_ms.is_none();
        if self.session_expired(call)
            || (unsettled && reply != Reply::Down && self.status(call) < Some(400) && deleted())
        {
            Reply::Unknown
        } else {
            reply
        }
    }

    /// Whether the server said that the session of this call, which we held to be open, is over.
    pub fn session_expired(&self, call: &Call) -> bool {
        let in_session = self.exchange(call).is_some_and(|exchange| exchange.headers.get(SESSION_HEADER).is_some());
        let has_right_id = !self.flaws(call).iter().any(|flaw| flaw.is_about_session());
        let names_method = self.conversation.reply(call).code() == Some(METHOD_NOT_FOUND);
        in_session && has_right_id && self.status(call) == Some(404) && !names_method && !self.peer.stateless()
    }

    /// Our messages whose one flaw is `flaw`, and whose reply shows how the server took it.
    pub fn flawed(&self, flaw: Flaw) -> impl Iterator<Item = (&'a Call, Reply<'a>)> {
        let calls = self.calls().iter().filter(move |call| self.flaws(call) == [flaw]);
        let calls = calls.filter(|call| !self.may_explain_refusal(call));
        calls.map(|call| (call, self.reply(call))).filter(|(_, reply)| reply.is_telling())
    }

    /// Our flawless requests for `method` that were answered.
    pub fn asked(&self, method: &'a str) -> impl Iterator<Item = (&'a Call, Reply<'a>)> {
        let calls = self.calls().iter().filter(move |call| call.method() == method && self.is_plain(call));
        calls.map(|call| (call, self.reply(call))).filter(|(_, reply)| reply.is_response())
    }

    /// Each result that surely belongs to its request, with that request.
    pub fn results(&self) -> impl Iterator<Item = (&'a Call, &'a Received, &'a Value)> {
        self.calls().iter().filter_map(|call| {
            let response = self.response(call)?;
            let result = self.conversation.reply(call).result()?;
            // With neither header, a server is to answer as under 2025-03-26.
            let is_anonymous = || self.exchange(call).is_some_and(|post| post.headers.get(SESSION_HEADER).is_none());
            let misleading = self.flaws(call).iter().any(|flaw| flaw.may_change_revision())
                || (self.oddities(call).contains(&VERSION_ABSENT) && is_anonymous());
            let sure = call.form == Form::Request && same_id(call.id(), response.id()) && !self.is_confusable(call);
            (sure && !misleading && result.is_object()).then_some((call, response, result))
        })
    }

    /// The results of `method` that are final, and not a request for more input.
    pub fn results_of(&self, method: &'a str) -> impl Iterator<Item = (&'a Call, &'a Received, &'a Value)> {
        self.results().filter(move |(call, _, result)| call.method() == method && self.is_complete(result))
    }

    pub fn is_complete(&self, result: &Value) -> bool {
        !self.peer.stateless() || result["resultType"].as_str().is_none_or(|kind| kind == "complete")
    }

    /// Whether `reply` says that the request was carried out.
    pub fn succeeded(&self, reply: Reply) -> bool {
        reply.result().is_some_and(|result| result["isError"] != true && self.is_complete(result))
    }

    /// Whether `call` was treated as the first plain request for its method was, or better.
    pub fn was_served(&self, call: &Call) -> bool {
        let reply = self.reply(call);
        let is_like = |other: &&Call| other.method() == call.method() && self.is_plain(other);
        let control = || self.calls().iter().filter(is_like).find(|other| self.reply(other) != Reply::Unknown);
        let as_usual = || control().is_some_and(|control| self.reply(control).code() == reply.code());
        reply.result().is_some() || (reply.code().is_some() && as_usual())
    }

    /// Whether the stream of `call` has ended for good, on a server that went on serving.
    pub fn has_lost_stream(&self, call: &Call) -> bool {
        let ended = self.exchange(call).filter(|stream| stream.has_ended_stream());
        // A server that pauses a stream has to let it be resumed.
        let is_refused = |id: &str| {
            let mut resumptions = self.exchanges().iter().filter(|it| it.headers.get("Last-Event-Id") == Some(id));
            resumptions.any(|resumption| resumption.telling_status().is_some_and(|status| status >= 400))
        };
        let ended =
            ended.filter(|stream| stream.last_event_id.as_deref().is_none_or(is_refused) || self.peer.stateless());
        ended.and_then(|stream| self.answered_after(stream.end.as_ref()?.at)).is_some()
    }

    /// Whether `call` may only be slow. No revision limits how long work takes, so only its like that ended can tell.
    pub fn may_be_running(&self, call: &Call) -> bool {
        let has_ended = |repeat: &Call| flaws::asks_the_same(repeat, call) && self.reply(repeat).result().is_some();
        flaws::asks_for_work(call) && self.reply(call) == Reply::Silence && !self.calls().iter().any(has_ended)
    }

    /// Whether the same question had been answered before `call` was sent.
    pub fn has_ended_before(&self, call: &Call) -> bool {
        let repeats = self.calls()[..call.index].iter().filter(|other| flaws::asks_the_same(other, call));
        repeats.filter_map(|repeat| self.response(repeat)).any(|response| response.at < call.at)
    }

    pub fn notifications(&self, method: &'a str) -> impl Iterator<Item = &'a Received> {
        self.received().iter().filter(move |message| message.method() == method)
    }

    /// The `initialize` that opened the session of `client` before event `at`.
    pub fn opening(&self, client: u32, at: usize) -> Option<&'a Call> {
        flaws::opening(self.context, client, at)
    }

    /// The capabilities that the server declared on this connection, or else when it was surveyed.
    pub fn declares(&self, path: &str) -> bool {
        let opened = self.results().filter(|(call, ..)| matches!(call.method(), "initialize" | "server/discover"));
        self.peer.declares(path) || { opened }.any(|(.., result)| crate::peer::declared(&result["capabilities"], path))
    }

    /// Whether the server surely sent `message` after `earlier`. Across streams, order of arrival is not enough.
    pub fn was_sent_after(&self, message: &Received, earlier: &Received) -> bool {
        let opened_later = message.exchange.is_some_and(|exchange| self.exchanges()[exchange].at > earlier.at);
        let long_after = self.ms(message.at) > self.ms(earlier.at) + OVERTAKING_MS;
        message.at > earlier.at && (message.exchange == earlier.exchange || opened_later || long_after)
    }

    /// Whether a request of ours that was sent after event `after` was answered, which shows that the server read on.
    pub fn answered_after(&self, after: usize) -> Option<&'a Received> {
        let later = &self.calls()[self.calls().partition_point(|call| call.at <= after)..];
        later.iter().filter(|call| call.form == Form::Request).find_map(|call| self.response(call))
    }

    /// Whether the flawed `call` may have been refused for an oddity, and so says nothing about its flaw.
    fn may_explain_refusal(&self, call: &Call) -> bool {
        let may_explain = |rule: &Rule| match oddities::is_about_id(rule) {
            true => !self.controls.has_served(rule),
            // The usual form is then judged for the flaw, and this one against it.
            false => self.usual_reply(call).is_some(),
        };
        !self.succeeded(self.reply(call)) && self.oddities(call).iter().any(may_explain)
    }

    /// Whether `call` is an unusual form of a request that was answered in its usual one.
    pub fn is_varied(&self, call: &Call) -> bool {
        !self.oddities(call).is_empty() && self.usual_reply(call).is_some()
    }

    /// Whether two requests are one but for their oddities.
    pub fn is_variant(&self, a: &Call, b: &Call) -> bool {
        flaws::asks_the_same(a, b) && a.params()["cursor"] == b.params()["cursor"] && self.flaws(a) == self.flaws(b)
    }

    /// The replies to the same request with no oddity.
    pub fn usual_forms(&self, call: &Call) -> impl Iterator<Item = Reply<'a>> {
        let is_usual =
            |other: &&Call| other.form == Form::Request && !other.in_batch && self.oddities(other).is_empty();
        let repeats = self.calls().iter().filter(move |other| self.is_variant(other, call)).filter(is_usual);
        repeats.map(|repeat| self.reply(repeat)).filter(|reply| reply.is_response())
    }

    /// The first of them. Several monitors ask for it, and each search reads the whole conversation.
    pub fn usual_reply(&self, call: &Call) -> Option<Reply<'a>> {
        *self.usual_replies[call.index].get_or_init(|| self.usual_forms(call).next())
    }

    /// Notes that the reply to `call` keeps `rule` or breaks it.
    pub fn on_reply(&self, rule: Rule, call: &Call, ok: bool, expected: &str) {
        self.note_reply(rule, call, must(ok), expected);
    }

    /// Notes a finding on the reply to `call`. The rule holds for a flawed call only beside a control.
    pub fn note_reply(&self, rule: Rule, call: &Call, finding: Finding, expected: &str) {
        if finding != Finding::Held || self.controls.cover(call, self.flaws(call)) {
            (**self).note_reply(rule, call, finding, expected);
        }
    }

    /// The same for the head of an HTTP response.
    pub fn on_head(&self, rule: Rule, exchange: &Exchange, finding: Finding, expected: &str) {
        let has_control = |&call: &usize| self.controls.cover(&self.calls()[call], &self.flaws[call]);
        if finding != Finding::Held || exchange.calls.iter().all(has_control) {
            (**self).on_head(rule, exchange, finding, expected);
        }
    }

    /// Judges a `message` that `rule` permits only on a condition. One that is allowed does not yet show the rule kept.
    pub fn on_restricted(
        &self,
        (rule, what): (Rule, &'static str),
        message: &Received,
        allowed: bool,
        expected: &str,
        shown: impl FnOnce() -> (String, Vec<usize>),
    ) {
        if !allowed {
            self.note_content(rule, Finding::Broke, expected, shown);
        } else if self.binds(rule) {
            let answered = message.answers.map(|call| &self.calls()[call]);
            let cause = answered.or_else(|| place::last_work_before(self.conversation, message));
            let place = cause.and_then(place::subject).unwrap_or_else(|| CONNECTION.into());
            self.findings().allowed.insert(Occasion { rule: rule.id, what, place });
        }
    }

    /// Notes that the server answered `call` while `rule` forbade it `what`.
    pub fn restricted(&self, (rule, what): (Rule, &'static str), call: &Call) {
        if self.binds(rule) && self.is_plain(call) && self.reply(call).is_response() {
            let place = place::subject(call).unwrap_or_else(|| CONNECTION.into());
            self.findings().restricted.insert(Occasion { rule: rule.id, what, place });
        }
    }
}
