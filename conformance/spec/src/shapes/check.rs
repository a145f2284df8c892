//! Holds a value to a shape. The walk follows the table, so its depth is the table's and never the peer's.

use std::cmp::Reverse;
use std::ops::ControlFlow::{self, Break, Continue};

use serde_json::Value;

use super::{MAX_MISMATCHES, Mismatch, Shape, describe, pointer_step};
use crate::revision::Revision;

pub(super) fn mismatches(revision: Revision, shape: &Shape, value: &Value) -> Vec<Mismatch> {
    let mut walk = Walk { revision, room: MAX_MISMATCHES, found: Vec::new() };
    let _ = walk.visit(shape, value, &Path::Root, "");
    walk.found
}

/// Kept on the stack, so that a conforming message allocates nothing.
enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl Path<'_> {
    fn pointer(&self) -> String {
        match self {
            Self::Root => String::new(),
            Self::Key(parent, key) => parent.pointer() + &pointer_step(key),
            Self::Index(parent, index) => format!("{}/{index}", parent.pointer()),
        }
    }
}

struct Walk {
    revision: Revision,
    /// How many mismatches to record. The walk breaks at the first for which there is no room.
    room: usize,
    found: Vec<Mismatch>,
}

impl Walk {
    fn visit(&mut self, shape: &Shape, value: &Value, path: &Path, within: &'static str) -> ControlFlow<()> {
        let revision = self.revision;
        match (shape, value) {
            (Shape::Named(name, inner), _) => self.visit(inner, value, path, name),
            (Shape::Union(_), _) => self.visit_union(shape, value, path, within),
            (Shape::List { item, max }, Value::Array(items)) if items.len() <= *max => items
                .iter()
                .enumerate()
                .try_for_each(|(index, value)| self.visit(item, value, &Path::Index(path, index), within)),
            (Shape::Map(entry), Value::Object(object)) => {
                object.iter().try_for_each(|(key, value)| self.visit(entry, value, &Path::Key(path, key), within))
            }
            (Shape::Object(_), Value::Object(object)) => shape.members(revision).try_for_each(|member| {
                let path = Path::Key(path, member.name);
                match object.get(member.name) {
                    Some(value) => self.visit(&member.shape, value, &path, within),
                    None if member.required => self
                        .report(&path, within, || format!("missing; expected {}", expected(revision, &member.shape))),
                    None => Continue(()),
                }
            }),
            _ if is_scalar_of(shape, value) => Continue(()),
            _ => self.report_value(shape, value, path, within),
        }
    }

    fn visit_union(&mut self, union: &Shape, value: &Value, path: &Path, within: &'static str) -> ControlFlow<()> {
        let revision = self.revision;
        let mut trial = Self { revision, room: 0, found: Vec::new() };
        if union.alternatives(revision).any(|shape| trial.visit(shape, value, path, within).is_continue()) {
            return Continue(());
        }
        if self.found.len() == self.room {
            return Break(());
        }
        let candidates = || union.alternatives(revision).filter(|shape| has_type_of(revision, shape, value));
        let Some(closest) = candidates().min_by_key(|shape| distance(revision, shape, value)) else {
            return self.report_value(union, value, path, within);
        };
        match wrong_tag(revision, closest, value) {
            // The discriminator selects nothing, so the members of any one alternative are beside the point.
            Some((tag, found)) if candidates().count() > 1 => self.report(&Path::Key(path, tag), within, || {
                let tags = candidates().flat_map(|shape| shape.members(revision)).filter(|member| member.name == tag);
                let expected = either(tags.map(|member| expected(revision, &member.shape)));
                format!("expected {expected}, found {}", describe(found))
            }),
            _ => self.visit(closest, value, path, within),
        }
    }

    fn report_value(&mut self, shape: &Shape, value: &Value, path: &Path, within: &'static str) -> ControlFlow<()> {
        let revision = self.revision;
        self.report(path, within, || format!("expected {}, found {}", expected(revision, shape), describe(value)))
    }

    fn report(&mut self, path: &Path, within: &'static str, problem: impl FnOnce() -> String) -> ControlFlow<()> {
        if self.found.len() == self.room {
            return Break(());
        }
        self.found.push(Mismatch { path: path.pointer(), problem: problem(), within });
        Continue(())
    }
}

fn is_scalar_of(shape: &Shape, value: &Value) -> bool {
    match (shape, value) {
        (Shape::Any, _)
        | (Shape::Null, Value::Null)
        | (Shape::Boolean, Value::Bool(_))
        | (Shape::String, Value::String(_)) => true,
        (Shape::Word(words), Value::String(text)) => words.contains(&text.as_str()),
        (Shape::OtherWord(words), Value::String(text)) => !words.contains(&text.as_str()),
        (Shape::Integer, _) => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        (Shape::Number { min, max }, _) => value.as_f64().is_some_and(|number| (*min..=*max).contains(&number)),
        _ => false,
    }
}

fn has_type_of(revision: Revision, shape: &Shape, value: &Value) -> bool {
    match shape.unnamed() {
        Shape::Union(_) => shape.alternatives(revision).any(|shape| has_type_of(revision, shape, value)),
        Shape::Object(_) | Shape::Map(_) => value.is_object(),
        Shape::List { .. } => value.is_array(),
        scalar => is_scalar_of(scalar, value),
    }
}

/// The key of an object's discriminator, which the table lists first.
fn tag(revision: Revision, shape: &Shape) -> Option<(&'static str, &'static Shape)> {
    let first = shape.members(revision).next()?;
    let is_tag = ["type", "mode", "method", "resultType"].contains(&first.name);
    is_tag.then_some((first.name, &first.shape))
}

fn wrong_tag<'v>(revision: Revision, shape: &Shape, value: &'v Value) -> Option<(&'static str, &'v Value)> {
    let (key, words) = tag(revision, shape)?;
    value.get(key).filter(|found| !is_scalar_of(words, found)).map(|found| (key, found))
}

/// Orders alternatives by how likely the sender meant them: by the discriminator, then by the members in common.
fn distance(revision: Revision, shape: &Shape, value: &Value) -> (bool, Reverse<usize>) {
    let shared = shape.members(revision).filter(|member| value.get(member.name).is_some()).count();
    (wrong_tag(revision, shape, value).is_some(), Reverse(shared))
}

fn expected(revision: Revision, shape: &Shape) -> String {
    match shape {
        Shape::Any => "a value".to_owned(),
        Shape::Null => "null".to_owned(),
        Shape::Boolean => "a boolean".to_owned(),
        Shape::String | Shape::OtherWord(_) => "a string".to_owned(),
        Shape::Word(words) => either(words.iter().map(|word| format!("{word:?}"))),
        Shape::Integer => "an integer".to_owned(),
        Shape::Number { min, max } if max.is_finite() => format!("a number from {min} to {max}"),
        Shape::Number { min, .. } if min.is_finite() => format!("a number of at least {min}"),
        Shape::Number { .. } => "a number".to_owned(),
        Shape::List { max: usize::MAX, .. } => "an array".to_owned(),
        Shape::List { max, .. } => format!("an array of at most {max} items"),
        Shape::Map(_) | Shape::Object(_) => "an object".to_owned(),
        Shape::Union(_) => either(shape.alternatives(revision).map(|shape| expected(revision, shape))),
        Shape::Named(_, inner) => expected(revision, inner),
    }
}

fn either(choices: impl Iterator<Item = String>) -> String {
    let mut distinct = Vec::new();
    for choice in choices {
        if !distinct.contains(&choice) {
            distinct.push(choice);
        }
    }
    distinct.join(" or ")
}
