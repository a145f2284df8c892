//! Answers that hold values for the client to send back, written in a plain form or in an unusual one.

use crate::client::scenarios::prelude::*;

/// The scenario in which the form is plain.
pub(crate) const CONTROL: &str = "echoes";
/// How long the control waits for the answer to a ping. A client that takes longer is just not pinged again.
const PING_MS: u64 = 2000;
const PAGES: usize = 3;

/// One message of ours.
pub(crate) struct Message<'a> {
    /// The client's request, or [`ANY`].
    pub method: &'a str,
    /// Its place among the script's messages.
    pub number: usize,
    /// The path of an object that may have any members.
    pub room: &'static [&'static str],
    /// Whether it holds a value that has a character of several bytes.
    pub has_echo: bool,
}

impl Message<'_> {
    /// Adds a member under a prefix that nobody knows.
    pub fn noting(&self, value: impl Into<Value>) -> Edit {
        Edit::Set(self.room.iter().chain(&["com.example/note"]).map(|key| (*key).into()).collect(), value.into())
    }

    pub fn is_result(&self) -> bool {
        self.room == RESULT
    }
}

const RESULT: &[&str] = &["result", "_meta"];

/// How a script writes its messages, and what it must do without.
#[derive(Clone, Copy)]
pub(crate) struct Form {
    pub kind: Option<Provocation>,
    pub style: Style,
    /// What comes before each answer.
    pub lead: fn(&Plan, &Message) -> Vec<Act>,
    pub edits: fn(&Plan, &Message) -> Vec<Edit>,
    /// A ping needs a stream.
    pub pings: bool,
    pub round_trips: bool,
    /// Whether its session may expire, and the client be pinged on its own stream.
    pub sessions: bool,
}

pub(crate) const PLAIN: Form = Form {
    kind: None,
    style: Style::Plain,
    lead: |_, _| Vec::new(),
    edits: |_, _| Vec::new(),
    pings: true,
    round_trips: true,
    sessions: true,
};

struct Writer<'a> {
    plan: &'a Plan<'a>,
    form: Form,
    /// Whether every value is given, and not only those that the client is known to send back.
    gives_all: bool,
    script: Script,
    written: usize,
}

pub(crate) fn control(plan: &Plan, all: bool) -> Script {
    write(plan, CONTROL, PLAIN, all)
}

/// The same answers as in the control, in `form`.
pub(crate) fn script(plan: &Plan, name: &str, form: Form) -> Script {
    write(plan, name, form, false)
}

/// The edits that put values in a page of `list`, counted from 1. The first has all that the plain list has.
pub(crate) fn page(list: &List, number: usize, value: impl Fn(Slot, &str) -> Option<String>) -> Vec<Edit> {
    let mut edits = Vec::new();
    if number > 1 {
        edits.push(set(
            &format!("result.{}", list.member),
            json!([answers::item(list.method, &format!("page{number}"))]),
        ));
    } else if let Some(first) = value(Slot::Tool, FIRST_TOOL).filter(|_| list.method == "tools/list") {
        let tools: Value = [first.as_str()].into_iter().chain(answers::TOOLS).map(answers::tool).collect();
        edits.push(set("result.tools", tools));
    }
    let cursor = value(Slot::Cursor, &format!("{} {number}", list.method)).filter(|_| number < PAGES);
    edits.extend(cursor.map(|cursor| set("result.nextCursor", cursor)));
    edits
}

/// Every value that a list may hold.
pub(crate) fn list_values() -> impl Iterator<Item = String> {
    let places = LISTS.into_iter().flat_map(|list| (1..PAGES).map(move |number| format!("{} {number}", list.method)));
    places.map(|place| Slot::Cursor.value(&place)).chain([Slot::Tool.value(FIRST_TOOL)])
}

/// The first page of `list`, with the values that this client sends back.
pub(crate) fn first_page(plan: &Plan, list: &List) -> Vec<Edit> {
    known_page(plan, list, 1)
}

pub(crate) fn known_page(plan: &Plan, list: &List, number: usize) -> Vec<Edit> {
    page(list, number, |slot, place| plan.echoes(slot, place).then(|| slot.value(place)))
}

fn write(plan: &Plan, name: &str, form: Form, gives_all: bool) -> Script {
    let mut writer = Writer { plan, form, gives_all, script: Script::new(name).styled(form.style), written: 0 };
    for method in &plan.peer.routine.methods {
        writer.answer(method);
    }
    let rest = writer.turn(ANY, false, RESULT, false, Vec::new());
    writer.script.always(ANY, rest)
}

impl Writer<'_> {
    fn value(&self, slot: Slot, place: &str) -> Option<String> {
        (self.gives_all || self.plan.echoes(slot, place)).then(|| slot.value(place))
    }

    fn answer(&mut self, method: &str) {
        let (plan, routine) = (self.plan, &self.plan.peer.routine);
        let has_setbacks = (self.gives_all || routine.takes_setbacks) && plan.survives_error(plan.work);
        let is_last = plan.later.last() == Some(&method);
        if has_setbacks && is_last && routine.renews && self.form.sessions {
            self.cue(method, vec![Expire]);
        }
        let mut answers: Vec<(&[&str], bool, Vec<Edit>)> = Vec::new();
        let retries = plan.peer.stateless()
            && self.form.round_trips
            && crate::client::scenarios::patterns::RETRIED.contains(&method);
        if let Some(state) = self.value(Slot::State, method).filter(|_| retries) {
            answers.push((
                RESULT,
                true,
                vec![set("result", json!({"resultType": "input_required", "requestState": state}))],
            ));
        }
        match LISTS.iter().find(|list| list.method == method) {
            Some(list) => {
                for number in 1..=PAGES {
                    let goes_on = number < PAGES && self.value(Slot::Cursor, &format!("{method} {number}")).is_some();
                    answers.push((RESULT, goes_on, page(list, number, |slot, place| self.value(slot, place))));
                    if !goes_on {
                        break;
                    }
                }
            }
            None if has_setbacks && is_last => {
                let refusal = set("error", json!({"code": -32603, "message": "Refused by mcpassay"}));
                answers.push((&["error", "data"], false, vec![remove("result"), refusal]));
            }
            None if has_setbacks && method == "tools/call" => {
                answers.push((RESULT, false, vec![set("result.isError", true)]))
            }
            None => answers.push((RESULT, false, Vec::new())),
        }
        for (index, (room, has_echo, edits)) in answers.into_iter().enumerate() {
            let acts = self.turn(method, index == 0, room, has_echo, edits);
            self.cue(method, acts);
        }
    }

    fn cue(&mut self, method: &str, acts: Vec<Act>) {
        self.script = std::mem::take(&mut self.script).once(method, acts);
    }

    fn message<'m>(&mut self, method: &'m str, room: &'static [&'static str], has_echo: bool) -> Message<'m> {
        self.written += 1;
        Message { method, number: self.written - 1, room, has_echo }
    }

    fn turn(
        &mut self,
        method: &str,
        pings: bool,
        room: &'static [&'static str],
        has_echo: bool,
        edits: Vec<Edit>,
    ) -> Vec<Act> {
        let (plan, form) = (self.plan, self.form);
        let message = self.message(method, room, has_echo);
        let mut acts: Vec<Act> = form.kind.map(Note).into_iter().chain((form.lead)(plan, &message)).collect();
        if pings && form.pings && !plan.peer.stateless() && plan.later.contains(&method) {
            let listens = plan.peer.routine.listens && form.sessions && method == plan.later[0];
            for (place, aside) in [(method, false)].into_iter().chain(listens.then_some((LISTEN, true))) {
                if let Some(id) = self.value(Slot::Id, place) {
                    let edits = (form.edits)(plan, &self.message(method, &["params", "_meta"], true));
                    acts.push(SendEdited { message: request(id, "ping", Value::Null), edits, aside });
                }
            }
            acts.push(if self.gives_all { AwaitFor(PING_MS) } else { Await });
        }
        acts.push(Answer([edits, (form.edits)(plan, &message)].concat()));
        acts
    }
}
