//! Small choices from an input's bytes, for the generators that play a server or an attacker.
//!
//! No text made here names a host, a path or a command.

use std::ops::RangeInclusive;

use arbitrary::Unstructured;
use jsonptr::{Pointer, Token};
use serde_json::{Value, json};

/// Each is spoiled by some way of trimming, decoding, splitting or parsing a string.
const SYLLABLES: [&str; 16] =
    ["a", "Z", " ", "007", "+", "%41", "==", "&", "é", "𝄞", "\u{2028}", "\u{85}", "\"", "\\", "null", "e\u{301}"];

pub struct Dice<'a>(Unstructured<'a>);

impl<'a> Dice<'a> {
    /// Once the bytes are used up, every choice is the first.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Unstructured::new(bytes))
    }

    pub fn within(&mut self, range: RangeInclusive<usize>) -> usize {
        self.0.int_in_range(range.clone()).unwrap_or(*range.start())
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.within(1..=odds) == 1
    }

    /// One of `items`, of which there must be some.
    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.within(0..=items.len() - 1)].clone()
    }

    pub fn several<T>(&mut self, count: RangeInclusive<usize>, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.within(count)).map(|_| make(self)).collect()
    }

    /// A size between two powers of two, small ones being as likely as large.
    pub fn size(&mut self, powers: RangeInclusive<usize>) -> usize {
        let power = 1 << self.within(powers);
        power + self.pick(&[0, 1, power / 3])
    }

    pub fn text(&mut self) -> String {
        self.several(1..=4, |dice| dice.pick(&SYLLABLES)).concat()
    }

    /// A name that no revision uses.
    pub fn name(&mut self) -> String {
        format!("x{}", self.within(0..=255))
    }

    /// Any JSON that every parser can hold.
    pub fn value(&mut self, depth: usize) -> Value {
        match self.within(0..=if depth == 0 { 4 } else { 6 }) {
            0 => Value::Null,
            1 => self.one_in(2).into(),
            2 => self.pick(&[json!(0), json!(7), json!(-1), json!(0.5), json!(1_u64 << 32), json!(1e300)]),
            3 => self.text().into(),
            4 => self.pick(&[json!(""), json!([]), json!({})]),
            5 => self.several(1..=3, |dice| dice.value(depth - 1)).into(),
            _ => self.several(1..=3, |dice| (dice.name(), dice.value(depth - 1))).into_iter().collect(),
        }
    }

    /// The JSON pointer of some part of `value` below its top, if it has any.
    pub fn pointer(&mut self, value: &Value) -> Option<String> {
        let mut all = Vec::new();
        pointers(value, "", &mut all);
        (!all.is_empty()).then(|| self.pick(&all))
    }
}

fn pointers(value: &Value, own: &str, all: &mut Vec<String>) {
    let members = value.as_object().into_iter().flatten();
    let members = members.map(|(name, member)| (Token::new(name).encoded().to_owned(), member));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
    for (step, part) in members.chain(items) {
        let pointer = format!("{own}/{step}");
        pointers(part, &pointer, all);
        all.push(pointer);
    }
}

/// Takes the part at `pointer` out of its object or array.
pub fn remove_at(value: &mut Value, pointer: &str) {
    if let Some(pointer) = Pointer::parse(pointer).ok().filter(|it| !it.is_root() && it.resolve(value).is_ok()) {
        pointer.delete(value);
    }
}
