//! The table itself: one entry for a shape, with the revisions of each member where they differ.
//!
//! An object that is an alternative of a union lists its discriminator first.

/// An object with members in place, then any shared groups of members.
macro_rules! object {
    ([$($member:expr),* $(,)?] $(, $group:expr)* $(,)?) => { Shape::Object(&[&[$($member),*] $(, $group)*]) };
    ($name:literal, $($rest:tt)*) => { Shape::Named($name, &object!($($rest)*)) };
}

mod base;
mod client_features;
mod content;
mod methods;
mod server_features;

pub use methods::METHODS;
pub(super) use methods::error;

use super::{Member, Shape, Span};
use crate::revision::Revision::{
    self, V2025_03_26 as MAR_25, V2025_06_18 as JUN_25, V2025_11_25 as NOV_25, V2026_07_28 as JUL_26,
};

const ALWAYS: Span = Span::ALWAYS;

const ANY: Shape = Shape::Any;
const BOOLEAN: Shape = Shape::Boolean;
const STRING: Shape = Shape::String;
const STRINGS: Shape = list(&STRING);
const NUMBER: Shape = Shape::Number { min: f64::NEG_INFINITY, max: f64::INFINITY };
const FRACTION: Shape = Shape::Number { min: 0.0, max: 1.0 };
const OBJECT: Shape = Shape::Object(&[]);
const STRING_OR_NUMBER: Shape = Shape::Union(&[(ALWAYS, STRING), (ALWAYS, NUMBER)]);

const fn required(name: &'static str, shape: Shape) -> Member {
    Member { name, shape, required: true, span: ALWAYS }
}

const fn optional(name: &'static str, shape: Shape) -> Member {
    Member { name, shape, required: false, span: ALWAYS }
}

const fn list(item: &'static Shape) -> Shape {
    Shape::List { item, max: usize::MAX }
}

const fn word(words: &'static [&'static str]) -> Shape {
    Shape::Word(words)
}

const fn since(first: Revision) -> Span {
    ALWAYS.since(first)
}

const fn only(revision: Revision) -> Span {
    since(revision).until(revision)
}
