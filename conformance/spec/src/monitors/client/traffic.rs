//! A client's conversation with its requests paired to our answers, and the questions that its monitors ask of it.

use std::collections::HashMap;

use serde_json::Value;

use crate::Transport;
use crate::conversation::{Call, Exchange, Form, Received, same_id};
use crate::echo::{Echo, echoes};
use crate::monitors::context::{Context, Rule, brief};
use crate::monitors::findings::Finding;
use crate::provocation::Provocation;
use crate::transcript::EventKind;
use crate::wire::{META_CAPABILITIES, SESSION_HEADER};

/// A request from the client, and our response to it.
pub struct Asked<'a> {
    pub request: &'a Received,
    pub answer: Option<&'a Call>,
    /// When we sent something in place of the answer. A lenient client may have taken it for one.
    pub spoiled_at: Option<usize>,
}

impl<'a> Asked<'a> {
    pub fn method(&self) -> &'a str {
        self.request.method()
    }

    /// Our result, or null.
    pub fn result(&self) -> &'a Value {
        self.answer.map_or(&Value::Null, |answer| &answer.value["result"])
    }

    /// The first event after which the client may take the request to be over.
    pub fn over_at(&self) -> Option<usize> {
        self.spoiled_at.into_iter().chain(self.answer.map(|answer| answer.at)).min()
    }

    pub fn answered_before(&self, at: usize) -> bool {
        self.answer.is_some_and(|answer| answer.at < at)
    }

    pub fn events(&self) -> Vec<usize> {
        self.answer.iter().map(|answer| answer.at).chain([self.request.at]).collect()
    }
}

/// A [`Context`] with the client's requests, our provocations and the end of the run.
pub struct ClientTraffic<'a> {
    context: &'a Context<'a>,
    /// The client's messages under this revision: not its probes for a later era, nor its fallback to an earlier one.
    pub messages: Vec<&'a Received>,
    pub asked: Vec<Asked<'a>>,
    /// Each provocation, and its event.
    pub provocations: Vec<(Provocation, usize)>,
    /// The values that we gave after a provocation, and that this client sends back when there is none.
    pub echoes: Vec<Echo<'a>>,
    /// How the client's process ended, and the event.
    pub exit: Option<(&'a str, usize)>,
    /// How long the client was silent before we stopped waiting for it, and the event.
    pub silence: Option<(u64, usize)>,
}

impl<'a> std::ops::Deref for ClientTraffic<'a> {
    type Target = Context<'a>;

    fn deref(&self) -> &Context<'a> {
        self.context
    }
}

impl<'a> ClientTraffic<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let messages = context.conversation.under(context.peer.revision);
        let asked = pair(&messages, context.calls());
        let (provocations, exit, silence) = (Vec::new(), None, None);
        let mut traffic = Self { context, messages, asked, provocations, echoes: Vec::new(), exit, silence };
        for (at, event) in context.conversation.events.iter().enumerate() {
            match &event.kind {
                EventKind::Provoked { kind } => traffic.provocations.push((*kind, at)),
                EventKind::Exit { status } => traffic.exit = Some((status, at)),
                EventKind::GaveUp { call: None, waited_ms } => traffic.silence = Some((*waited_ms, at)),
                _ => {}
            }
        }
        for (_, at) in traffic.provocations.clone().into_iter().filter(|(kind, _)| kind.spoils_answer()) {
            if let Some(index) = traffic.subject_index(at) {
                traffic.asked[index].spoiled_at.get_or_insert(at);
            }
        }
        if let Some(&(_, first)) = traffic.provocations.first().filter(|_| !context.peer.routine.echoes.is_empty()) {
            traffic.echoes = echoes(context.conversation);
            traffic.echoes.retain(|echo| echo.call.at > first && context.peer.routine.echoes.contains(echo.value));
        }
        traffic
    }

    /// The events of the provocations of one kind.
    pub fn marks(&self, kind: Provocation) -> impl DoubleEndedIterator<Item = usize> {
        self.provocations.iter().filter(move |(known, _)| *known == kind).map(|(_, at)| *at)
    }

    /// The last event before `at` in which the client sent something other than a response.
    pub fn occasion(&self, at: usize) -> Option<usize> {
        let received = &self.received()[..self.received().partition_point(|message| message.at < at)];
        let exchanges = &self.exchanges()[..self.exchanges().partition_point(|exchange| exchange.at < at)];
        let message = received.iter().rfind(|message| !message.is_response()).map(|message| message.at);
        message.max(exchanges.iter().rfind(|exchange| exchange.method != "POST").map(|exchange| exchange.at))
    }

    fn subject_index(&self, at: usize) -> Option<usize> {
        let occasion = self.occasion(at)?;
        let index = self.asked.partition_point(|asked| asked.request.at <= occasion).checked_sub(1)?;
        (self.asked[index].request.at == occasion).then_some(index)
    }

    /// The request that the provocation at `at` is a reply to. A GET, a DELETE or a notification is none.
    pub fn subject(&self, at: usize) -> Option<&Asked<'a>> {
        self.subject_index(at).map(|index| &self.asked[index])
    }

    /// Whether `value` is one of the echoes, whose loss is put down to the provocation and to no other rule.
    pub fn is_echo(&self, value: &Value) -> bool {
        self.echoes.iter().any(|echo| value == echo.value)
    }

    /// Records what became of an echo that did not come back.
    pub fn show_loss(&self, rule: Rule, finding: Finding, expected: &str, echo: &Echo) {
        let given = format!("the {} {}", echo.slot.name(), brief(&echo.value.into()));
        let answered = self.asked.iter().find(|asked| asked.answer.is_some_and(|it| it.index == echo.call.index));
        let mut events = answered.map_or_else(|| vec![echo.call.at], Asked::events);
        if let Some(altered) = echo.altered(self.conversation) {
            events.push(altered.at);
            let observed = format!("{given} came back as {}", brief(echo.slot.sent(altered)));
            self.show(rule, finding, expected, &observed, &events);
        } else {
            events.extend(self.end());
            self.show_lack(rule, finding, expected, &format!("{given} never came back"), &events);
        }
    }

    pub fn provoked(&self, kind: Provocation) -> Option<usize> {
        self.marks(kind).next()
    }

    pub fn requests(&self, method: &'a str) -> impl Iterator<Item = &Asked<'a>> {
        self.asked.iter().filter(move |asked| asked.method() == method)
    }

    pub fn after(&self, at: usize) -> &[Asked<'a>] {
        &self.asked[self.asked.partition_point(|asked| asked.request.at <= at)..]
    }

    /// The one handshake with which the client replaced its one session, after we had ended that.
    pub fn renewal(&self) -> Option<&Asked<'a>> {
        let expiry =
            self.exchanges().iter().find(|it| it.status() == Some(404) && it.headers.get(SESSION_HEADER).is_some())?;
        let [first, second] = self.requests("initialize").collect::<Vec<_>>()[..] else { return None };
        (first.request.at < expiry.at && expiry.head.as_ref()?.at < second.request.at).then_some(second)
    }

    /// The requests of its routine that the client left out.
    pub fn omissions(&self) -> impl Iterator<Item = &'a str> {
        let methods = self.context.peer.routine.methods.iter().map(String::as_str);
        methods.filter(|method| self.requests(method).next().is_none())
    }

    /// Whether the client did all that it does with a plain server, and ended in the same way.
    pub fn ran_as_usual(&self) -> bool {
        self.omissions().next().is_none() && self.exit.map(|(status, _)| status) == self.peer.routine.exit.as_deref()
    }

    /// Whether nothing that we did can have changed how the client ended.
    pub fn was_undisturbed(&self) -> bool {
        let served = self.asked.iter().all(|asked| asked.result().is_object());
        served && self.provocations.is_empty() && self.our_requests().next().is_none() && self.ran_as_usual()
    }

    /// Whether the run reached its end, and was not interrupted.
    pub fn ran_to_end(&self) -> bool {
        self.exit.is_some() || self.silence.is_some()
    }

    /// The event by which the run ended.
    pub fn end(&self) -> Option<usize> {
        self.exit.map(|(_, at)| at).or(self.silence.map(|(_, at)| at))
    }

    pub fn carrier(&self, message: &Received) -> Option<&'a Exchange> {
        self.exchanges().get(message.exchange?)
    }

    /// What tells one session's messages from another's: the connection, the session's id, and else the handshake.
    pub fn session(&self, message: &Received) -> (u32, Option<&'a str>, usize) {
        let named = self.carrier(message).and_then(|carrier| {
            let head = carrier.head.as_ref().filter(|_| message.method() == "initialize");
            head.map_or(&carrier.headers, |head| &head.headers).get(SESSION_HEADER)
        });
        let handshakes = || self.requests("initialize").filter(|asked| asked.request.at <= message.at).count();
        (message.client, named, if named.is_none() && message.exchange.is_some() { handshakes() } else { 0 })
    }

    /// Whether `message` can belong to one session only. On HTTP, nothing but an id tells two of one program apart.
    pub fn is_sure_of_session(&self, message: &Received) -> bool {
        self.peer.transport != Transport::Http
            || self.session(message).1.is_some()
            || self.requests("initialize").count() == 1
    }

    /// Whether `asked` still awaited its response at event `at`. One that we spoiled may have ended it.
    pub fn is_open(&self, asked: &Asked, at: usize) -> bool {
        let cancels = |message: &&Received| {
            message.method() == "notifications/cancelled" && same_id(&message.params()["requestId"], asked.request.id())
        };
        let post = self.carrier(asked.request).filter(|_| self.peer.transport == Transport::Http);
        let hung_up = post.and_then(|post| post.end.as_ref()).is_some_and(|end| end.at < at);
        let unanswered =
            || self.provoked(Provocation::NoAnswer).is_some() && !hung_up && !self.messages.iter().any(cancels);
        asked.over_at().map_or_else(unanswered, |over| over > at)
    }

    /// The client's responses that have the id of our request `call`.
    pub fn responses(&self, call: &'a Call) -> impl Iterator<Item = &'a Received> {
        let later = self.received().iter().filter(move |message| message.at > call.at);
        later.filter(move |message| message.is_response() && same_id(message.id(), call.id()))
    }

    /// Our well-formed requests.
    pub fn our_requests(&self) -> impl Iterator<Item = &'a Call> {
        let hostile = self.provoked(Provocation::BadRequest).is_some();
        self.calls().iter().filter(move |call| call.form == Form::Request && !hostile)
    }

    /// Whether the client declared the feature that `request` is for, in its profile or with the `retry` that answers it.
    pub fn is_declared(&self, request: &Value, retry: Option<&Received>) -> bool {
        let capability = request["method"].as_str().and_then(|method| method.split('/').next()).unwrap_or_default();
        self.peer.declares(capability)
            || retry.is_some_and(|retry| crate::peer::declared(&retry.meta()[META_CAPABILITIES], capability))
    }

    /// Records a finding that `events` show.
    pub fn show(&self, rule: Rule, finding: Finding, expected: &str, observed: &str, events: &[usize]) {
        self.note_content(rule, finding, expected, || (observed.to_owned(), events.to_vec()));
    }

    /// The same for something that did not come, which a machine that we have loaded could also explain.
    pub fn show_lack(&self, rule: Rule, finding: Finding, expected: &str, observed: &str, events: &[usize]) {
        self.note(rule, finding, expected, || (observed.to_owned(), events.to_vec()));
    }
}

/// Gives each of our responses to the oldest open request that has its id.
fn pair<'a>(messages: &[&'a Received], calls: &'a [Call]) -> Vec<Asked<'a>> {
    let requests = messages.iter().filter(|message| message.is_request());
    let mut asked: Vec<Asked> = requests.map(|request| Asked { request, answer: None, spoiled_at: None }).collect();
    let mut open: HashMap<(u32, String), Vec<usize>> = HashMap::new();
    let mut seen = 0;
    for call in calls.iter().filter(|call| call.form == Form::Response) {
        while let Some(next) = asked.get(seen).filter(|next| next.request.at < call.at) {
            open.entry((next.request.client, next.request.id().to_string())).or_default().push(seen);
            seen += 1;
        }
        let Some(waiting) = open.get_mut(&(call.client, call.id().to_string())) else { continue };
        let carried = waiting.iter().position(|&index| asked[index].request.exchange == call.exchange);
        if !waiting.is_empty() {
            asked[waiting.remove(carried.unwrap_or(0))].answer = Some(call);
        }
    }
    asked
}
