//! The kinds of value that a setting can have.

use std::ops::Deref;

use toml::de::DeValue;

use crate::choice::{Choice, Set};
use crate::suggest::unknown;

/// A whole number from `MIN` to `MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count<const MIN: u8, const MAX: u8>(u8);

impl<const MIN: u8, const MAX: u8> Default for Count<MIN, MAX> {
    fn default() -> Self {
        Self(MIN)
    }
}

impl<const MIN: u8, const MAX: u8> Deref for Count<MIN, MAX> {
    type Target = u8;

    fn deref(&self) -> &u8 {
        &self.0
    }
}

pub(super) trait Value {
    /// Takes the value from a file, or says what is wrong with it.
    fn read(&mut self, value: &DeValue) -> Result<(), String>;
    fn toml(&self) -> String;
    /// The values allowed, in words.
    fn allowed(&self) -> String;
    /// Each value that is one step weaker, as TOML, with a word on what was taken away.
    fn weaker(&self) -> Vec<(String, String)>;
}

impl Value for bool {
    fn read(&mut self, value: &DeValue) -> Result<(), String> {
        *self = value.as_bool().ok_or_else(|| wrong_type(self, value))?;
        Ok(())
    }

    fn toml(&self) -> String {
        self.to_string()
    }

    fn allowed(&self) -> String {
        "true or false".into()
    }

    fn weaker(&self) -> Vec<(String, String)> {
        if *self { vec![("false".into(), "= false".into())] } else { Vec::new() }
    }
}

impl<const MIN: u8, const MAX: u8> Value for Count<MIN, MAX> {
    fn read(&mut self, value: &DeValue) -> Result<(), String> {
        let integer = value.as_integer().ok_or_else(|| wrong_type(self, value))?;
        let count = u8::from_str_radix(integer.as_str(), integer.radix()).ok();
        self.0 = count.filter(|count| (MIN..=MAX).contains(count)).ok_or(format!("must be {}", self.allowed()))?;
        Ok(())
    }

    fn toml(&self) -> String {
        self.0.to_string()
    }

    fn allowed(&self) -> String {
        format!("a whole number from {MIN} to {MAX}")
    }

    fn weaker(&self) -> Vec<(String, String)> {
        Vec::new()
    }
}

impl<T: Choice> Value for T {
    fn read(&mut self, value: &DeValue) -> Result<(), String> {
        let name = value.as_str().ok_or_else(|| wrong_type(self, value))?;
        let problem = || format!("has no value {}", unknown(name, T::ALL.iter().map(|choice| choice.name())));
        *self = T::named(name).ok_or_else(problem)?;
        Ok(())
    }

    fn toml(&self) -> String {
        format!("{:?}", self.name())
    }

    fn allowed(&self) -> String {
        format!("one of {}", quoted(T::ALL.iter().copied()))
    }

    fn weaker(&self) -> Vec<(String, String)> {
        T::ALL[..self.index()]
            .last()
            .map(|weaker| (weaker.toml(), format!("= {}", weaker.toml())))
            .into_iter()
            .collect()
    }
}

impl<T: Choice> Value for Set<T> {
    fn read(&mut self, value: &DeValue) -> Result<(), String> {
        let members = value.as_array().ok_or_else(|| wrong_type(self, value))?;
        let read = |member: &toml::Spanned<DeValue>| {
            let mut choice = T::ALL[0];
            choice.read(member.get_ref()).map(|()| choice)
        };
        *self = members.iter().map(read).collect::<Result<_, _>>()?;
        Ok(())
    }

    fn toml(&self) -> String {
        format!("[{}]", quoted(self.iter()))
    }

    fn allowed(&self) -> String {
        format!("a list of any of {}", quoted(T::ALL.iter().copied()))
    }

    fn weaker(&self) -> Vec<(String, String)> {
        self.iter().map(|member| (self.without(member).toml(), format!("without {}", member.toml()))).collect()
    }
}

fn quoted<T: Choice>(choices: impl Iterator<Item = T>) -> String {
    choices.map(|choice| choice.toml()).collect::<Vec<_>>().join(", ")
}

fn wrong_type(setting: &dyn Value, value: &DeValue) -> String {
    let found = value.type_str();
    let article = if found.starts_with(['a', 'i']) { "an" } else { "a" };
    format!("must be {}, not {article} {found}", setting.allowed())
}

/// One table of a design file.
pub(super) struct Section<'a> {
    pub key: String,
    pub comment: &'static str,
    pub entries: Vec<Entry<'a>>,
}

impl<'a> Section<'a> {
    pub fn new(field: &str, comment: &'static str, entries: Vec<Entry<'a>>) -> Self {
        Self { key: field.replace('_', "-"), comment: comment.trim(), entries }
    }
}

/// One setting of a design file.
pub(super) struct Entry<'a> {
    pub key: String,
    pub comment: &'static [&'static str],
    pub value: &'a mut dyn Value,
}

impl<'a> Entry<'a> {
    pub fn new(field: &str, comment: &'static [&'static str], value: &'a mut dyn Value) -> Self {
        Self { key: field.replace('_', "-"), comment, value }
    }
}
