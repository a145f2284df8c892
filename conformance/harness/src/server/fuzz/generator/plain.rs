//! Generates requests that any client might send, rightly or by mistake, and the settings under which it does.

use super::pool::Tool;
use super::prelude::*;
use crate::mcp::instances::{HOST, is_delay, is_harmless};
use crate::server::scenario::{Consent as Answer, RoundFlaw};

const LEVELS: [&str; 5] = ["debug", "error", "info", "warning", "emergency"];
/// What may stand before the host in a free text. Whatever reads it as an address finds only an `.invalid` one.
const PREFIXES: [&str; 7] = ["a", "two words", "é世😀", "\"quoted\" \\", "line\nbreak", " padded", "=?base64?AA==?="];

pub(super) fn read(uri: impl Into<Value>) -> Message {
    Message::request("resources/read").params(json!({"uri": uri.into()}))
}

fn get(name: &Value, arguments: &Value) -> Message {
    Message::request("prompts/get").params(json!({"name": name, "arguments": arguments}))
}

impl Generator<'_, '_, '_> {
    /// A list that the server declares, or else the probe.
    pub fn listing(&mut self) -> Message {
        let declared: Vec<_> = LISTS.iter().filter(|list| self.peer.declares(list.capability)).collect();
        self.choices.among(&declared).map_or_else(|| self.probe(), |list| Message::request(list.method))
    }

    /// A call with the fewest arguments, or else the probe.
    pub fn quick_call(&mut self) -> Message {
        self.choices.among(&self.pool.tools).map_or_else(|| self.probe(), |tool| tool.call(&tool.least))
    }

    /// A request that names something which the server listed.
    pub fn naming(&mut self) -> Option<Message> {
        match self.choices.below(8) {
            0..5 => self.choices.among(&self.pool.tools).map(|tool| tool.call(&self.arguments(tool))),
            5 | 6 => self.choices.among(&self.pool.uris).cloned().map(read),
            _ => self.choices.among(&self.pool.prompts).map(|(name, arguments)| get(name, arguments)),
        }
    }

    /// Any request that the server should carry out.
    pub fn valid(&mut self) -> Message {
        let message = match self.choices.below(12) {
            0..9 => self.naming(),
            9 | 10 => self.choices.among(&self.pool.completions).cloned(),
            _ => Some(Message::request(self.choices.pick(LISTS).method)),
        };
        message.unwrap_or_else(|| self.probe())
    }

    fn arguments(&mut self, tool: &Tool) -> Value {
        let mut arguments = tool.least.clone();
        for (key, usual) in tool.most.as_object().into_iter().flatten() {
            if tool.least.get(key).is_none() && self.choices.below(2) == 0 {
                continue;
            }
            let schema = &tool.schema["properties"][key];
            let varied = self.choices.one_in(3).then(|| self.variant(key, schema, usual)).flatten();
            arguments[key] = varied.unwrap_or_else(|| usual.clone());
        }
        arguments
    }

    /// Another value of the type of `usual`, where one is as harmless. Paths, addresses and delays stay as they are.
    fn variant(&mut self, key: &str, schema: &Value, usual: &Value) -> Option<Value> {
        if let Some(choice) = self.choices.among(items(&schema["enum"])) {
            return Some(choice.clone()).filter(|choice| is_harmless(key, choice));
        }
        match usual {
            Value::String(text) if text == HOST && self.choices.one_in(4) => Some("[1]".into()),
            Value::String(text) if text == HOST => Some(format!("{}.{HOST}", self.choices.pick(PREFIXES)).into()),
            Value::Number(_) if !is_delay(key, &json!({"type": "number"})) => {
                Some(self.choices.pick([0, 2, 7, -1, 100]).into())
            }
            Value::Bool(flag) => Some((!flag).into()),
            _ => None,
        }
    }

    /// `message`, perhaps asking for progress and for log messages.
    fn reported(&mut self, mut message: Message) -> Message {
        if self.peer.stateless() && self.peer.declares("logging") && self.choices.one_in(2) {
            message = message.meta(META_LOG_LEVEL, self.choices.pick(LEVELS));
        }
        match self.choices.below(8) {
            4 | 5 => message.edit(Edit::Progress { text: false }),
            6 => message.edit(Edit::Progress { text: true }),
            7 => message.meta("progressToken", self.choices.pick([json!(0), json!("7"), json!("")])),
            _ => message,
        }
    }

    /// A request and its rounds, with a user who may refuse what the server asks.
    fn work(&mut self) -> Vec<Step> {
        let message = self.valid();
        let asked = Rounds(self.reported(message), RoundFlaw::None);
        if !self.choices.one_in(5) {
            return vec![asked];
        }
        vec![
            Consent(self.choices.pick([Answer::Decline, Answer::Cancel, Answer::Fail])),
            asked,
            Consent(Answer::Accept),
        ]
    }
}

pub(super) fn request(generator: &mut Generator) -> Vec<Step> {
    generator.work()
}

pub(super) fn pages(generator: &mut Generator) -> Vec<Step> {
    let pages = Pages(generator.choices.pick(LISTS).method.into());
    vec![pages; if generator.peer.stateless() && generator.choices.one_in(2) { 2 } else { 1 }]
}

/// A call twice: as it should go, and then with a twist in its second round or in how it has no arguments.
pub(super) fn rounds(generator: &mut Generator) -> Vec<Step> {
    let message = generator.quick_call();
    let usual = Rounds(message.clone(), RoundFlaw::None);
    if !generator.peer.stateless() {
        let has_none = message.params.as_ref().is_some_and(|params| params["arguments"] == json!({}));
        return if has_none { vec![usual, Ask(message.remove(&["params", "arguments"]))] } else { Vec::new() };
    }
    match generator.choices.pick([
        RoundFlaw::NoAnswers,
        RoundFlaw::ExtraAnswer,
        RoundFlaw::AlteredState,
        RoundFlaw::BorrowedState,
    ]) {
        RoundFlaw::BorrowedState => {
            vec![Rounds(generator.quick_call(), RoundFlaw::None), usual, Rounds(message, RoundFlaw::BorrowedState)]
        }
        twist => vec![usual, Rounds(message, twist)],
    }
}

/// Some work under a log level, or while subscribed, or just after a subscription has ended.
pub(super) fn in_session(generator: &mut Generator) -> Vec<Step> {
    let peer = generator.peer;
    let uri = generator.choices.among(&generator.pool.uris).filter(|_| peer.declares("resources.subscribe"));
    let work = generator.work();
    if peer.stateless() {
        let lists = ["tools", "prompts", "resources"].into_iter().filter(|_| generator.choices.one_in(2));
        let lists = lists.filter(|list| peer.declares(&format!("{list}.listChanged")));
        let mut filter: serde_json::Map<_, _> = lists.map(|list| (format!("{list}ListChanged"), true.into())).collect();
        let uri = uri.filter(|_| generator.choices.one_in(2));
        filter.extend(uri.map(|uri| ("resourceSubscriptions".into(), json!([uri]))));
        if filter.is_empty() {
            return Vec::new();
        }
        let listen = Message::request("subscriptions/listen").params(json!({"notifications": filter}));
        let before = vec![send("listen", listen), FirstSign("listen".into())];
        return [before, work, vec![Healthy, Cancel("listen".into())]].concat();
    }
    let mut steps = if generator.over(Transport::Http) { vec![Listen] } else { Vec::new() };
    match uri.filter(|_| generator.choices.one_in(2)) {
        Some(uri) => {
            let [subscribe, unsubscribe] = ["resources/subscribe", "resources/unsubscribe"]
                .map(|method| Ask(Message::request(method).params(json!({"uri": uri}))));
            steps.push(subscribe);
            match generator.choices.one_in(2) {
                true => steps.extend([unsubscribe, Healthy].into_iter().chain(work)),
                false => steps.extend(work.into_iter().chain([unsubscribe])),
            }
        }
        None if peer.declares("logging") => {
            let level = json!({"level": generator.choices.pick(LEVELS)});
            steps.extend([Ask(Message::request("logging/setLevel").params(level)), Healthy].into_iter().chain(work));
        }
        None => steps.extend(work),
    }
    steps
}

/// A well-formed request for what does not exist, or with arguments that do not fit.
pub(super) fn mistaken(generator: &mut Generator) -> Vec<Step> {
    let (pool, absent) = (generator.pool, format!("{ABSENT}-{}", generator.choices.pick(["thing", "é世", "a b"])));
    let message = match generator.choices.below(12) {
        0..4 => {
            let tool = generator.choices.among(&pool.tools);
            tool.and_then(|tool| Some(tool.call(generator.choices.among(&tool.invalid)?)))
        }
        4 => Some(Message::request("tools/call").params(json!({"name": absent, "arguments": {}}))),
        5 => Some(read(format!("{ABSENT}://resource.invalid/{}", generator.choices.below(10)))),
        6 => Some(read("no scheme at all")),
        7 => Some(get(&absent.into(), &json!({}))),
        8 => generator.choices.among(&pool.prompts).map(|(name, _)| get(name, &json!({}))),
        9 => Some(Message::request(generator.choices.pick(LISTS).method).params(json!({"cursor": absent}))),
        10 if generator.peer.stateless() => {
            generator.peer.declares("logging").then(|| generator.probe().meta(META_LOG_LEVEL, "loud"))
        }
        10 => Some(
            Message::request("logging/setLevel")
                .params(json!({"level": generator.choices.pick(["loud", "DEBUG", ""])})),
        ),
        _ => {
            // Some are members of every object in JavaScript or Python.
            let methods =
                ["mcpassay/no-such-method", "constructor", "__proto__", "__init__", "PING", "tools/", "rpc.x"];
            Some(Message::request(generator.choices.pick(methods)))
        }
    };
    message.map(Probe).into_iter().collect()
}
