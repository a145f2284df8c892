//! Generates messages from the table of shapes: for any method, and with any one member wrong.

use mcpassay_spec::Role;
use mcpassay_spec::shapes::{Kind, Member, Method, Shape};

use super::prelude::*;

/// Methods that change the session, and so have moves of their own.
const LASTING: [&str; 4] = ["initialize", "notifications/initialized", "subscriptions/listen", "resources/subscribe"];
/// Members that say under which terms a request comes, or that it goes on from another.
const RESERVED: [&str; 6] = ["_meta", "task", "requestState", "inputResponses", META_VERSION, META_CAPABILITIES];

impl Generator<'_, '_, '_> {
    /// A value of `shape`, as the member `name`. Whatever it names does not exist.
    pub fn of_shape(&mut self, name: &str, shape: &Shape) -> Value {
        let revision = self.peer.revision;
        match *shape.unnamed() {
            Shape::Boolean => self.choices.one_in(2).into(),
            Shape::String | Shape::OtherWord(_) if ["uri", "src", "websiteUrl"].contains(&name) => {
                format!("https://{ABSENT}.invalid/").into()
            }
            Shape::String | Shape::OtherWord(_) => format!("{ABSENT}.invalid").into(),
            Shape::Word(words) => self.choices.among(words).copied().into(),
            Shape::Integer => self.choices.pick([0, 1, -1]).into(),
            Shape::Number { min, max } => (self.choices.pick([7.0_f64, 1.0, 60.0]).clamp(min, max) as i64).into(),
            Shape::List { item, max } => {
                (0..self.choices.below(3).min(max)).map(|_| self.of_shape(name, item)).collect()
            }
            Shape::Map(_) if self.choices.below(2) == 0 => json!({}),
            Shape::Map(item) => json!({"com.example/key": self.of_shape(name, item)}),
            Shape::Object(_) => {
                let mut members = serde_json::Map::new();
                for member in shape.members(revision).filter(|member| !RESERVED.contains(&member.name)) {
                    if member.required || self.choices.one_in(2) {
                        members.insert(member.name.into(), self.of_shape(member.name, &member.shape));
                    }
                }
                members.into()
            }
            Shape::Union(_) => {
                let alternatives: Vec<_> = shape.alternatives(revision).collect();
                self.choices.among(&alternatives).map_or(Value::Null, |shape| self.of_shape(name, shape))
            }
            _ => self.any_value(2),
        }
    }

    /// A value that `shape` does not have. It is a string only where no name or path belongs.
    fn misfit(&mut self, shape: &Shape) -> Value {
        match shape.unnamed() {
            Shape::Object(_) | Shape::Map(_) => self.choices.pick([json!(7), json!("text"), json!([]), json!(true)]),
            _ => self.choices.pick([json!({"mcpassay": true}), json!([[]]), Value::Null]),
        }
    }

    /// `message` with one member of its parameters missing or of the wrong type, at any depth.
    pub fn misshape(&mut self, message: Message) -> Option<Message> {
        let revision = self.peer.revision;
        let mut shape = Method::all(revision).find(|method| method.name == message.method)?.params;
        let (mut path, is_probe) = (vec!["params"], message.method == self.peer.health_method());
        // Metadata is the same in every request, and without a handshake it holds the terms.
        let open = |member: &&Member| !RESERVED.contains(&member.name) || (member.name == "_meta" && is_probe);
        loop {
            let members: Vec<&Member> = shape.members(revision).filter(open).collect();
            let member = *self.choices.among(&members)?;
            path.push(member.name);
            shape = &member.shape;
            let holds_terms = member.name == "_meta" && self.peer.stateless();
            if holds_terms || (shape.members(revision).any(|member| open(&member)) && self.choices.one_in(2)) {
                continue;
            }
            return Some(match member.required && self.choices.one_in(2) {
                true => message.remove(&path),
                false => message.set(&path, self.misfit(shape)),
            });
        }
    }

    fn any_message(&mut self) -> Option<Message> {
        let is_ours = |method: &&Method| method.senders.contains(&Role::Client) && !LASTING.contains(&method.name);
        let methods: Vec<&Method> = Method::all(self.peer.revision).filter(is_ours).collect();
        let method = self.choices.among(&methods)?;
        let id = if method.kind == Kind::Request { Id::Fresh } else { Id::None };
        Some(Message::request(method.name).id(id).params(self.of_shape("", method.params)))
    }
}

pub(super) fn any_method(generator: &mut Generator) -> Vec<Step> {
    generator.any_message().map(Probe).into_iter().collect()
}

pub(super) fn misshapen(generator: &mut Generator) -> Vec<Step> {
    let message = match generator.choices.below(4) {
        0 | 1 => Some(generator.valid()),
        2 => Some(generator.probe()),
        // A request that names nothing real would be wrong in two ways.
        _ => generator.any_message().filter(|message| {
            matches!(message.id, Id::None)
                || !message.params.as_ref().is_some_and(|params| params.to_string().contains(ABSENT))
        }),
    };
    message.and_then(|message| generator.misshape(message)).map(Probe).into_iter().collect()
}
