//! Keeps credentials out of all that we write, even when a peer echoes them.
//!
//! [`Secrets`] holds those of one run, and hides them in any text.
//! `sources` gathers the secrets of a target, and `matcher` finds them in a text. The target's own command is shown by
//! `command`, which needs neither. `credentials` has the few values that a server can be blamed for sending.

pub mod command;
pub mod credentials;
mod matcher;
mod shape;
mod sources;
#[cfg(test)]
mod tests;

use std::ops::Range;

use serde_json::Value;
pub use shape::sounds_secret;
pub use sources::basic_credentials;
pub(crate) use sources::is_one_word;

use crate::{Error, Program, Target};
pub use command::MASK;
use matcher::Matcher;

#[derive(Default)]
pub struct Secrets {
    certain: Matcher,
    suspected: Matcher,
}

impl Secrets {
    pub fn of(target: &Target) -> Self {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        Self::gather(target, std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value))))
    }

    fn gather(target: &Target, inherited: impl Iterator<Item = (String, String)>) -> Self {
        let (found, mut secrets) = (sources::in_target(target, inherited), Self::default());
        found.certain.iter().for_each(|secret| secrets.certain.add(secret));
        found.suspected.iter().for_each(|secret| secrets.suspected.add(secret));
        secrets
    }

    /// Adds the secrets of a request or a response that was seen during a run.
    pub fn learn(&mut self, seen: &Target) {
        let found = sources::in_target(seen, std::iter::empty());
        found.certain.iter().for_each(|secret| self.certain.add(secret));
        found.suspected.iter().for_each(|secret| self.suspected.add(secret));
    }

    /// All that any of `parts` holds.
    pub fn joined<'s>(parts: impl IntoIterator<Item = &'s Self>) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.certain.add_all(&part.certain);
            all.suspected.add_all(&part.suspected);
        }
        all
    }

    /// `error`, fit to be shown.
    pub fn hide_error(&self, error: Error) -> Error {
        Error::new(self.hide(&error.0))
    }

    /// `text` without anything that may be a secret, for people to read.
    pub fn hide(&self, text: &str) -> String {
        masked(text, [self.certain.find(text), self.suspected.find(text)].concat())
    }

    /// `text` without what is surely a secret, for names and files that are compared or played again later. Hiding on
    /// suspicion would make them depend on the environment.
    pub fn hide_certain(&self, text: &str) -> String {
        masked(text, self.certain.find(text))
    }

    /// The same for the strings and keys of `value`.
    pub fn hide_in(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.hide_certain(text).into(),
            Value::Array(items) => items.iter().map(|item| self.hide_in(item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, inner)| (self.hide_certain(key), self.hide_in(inner))).collect()
            }
            _ => value.clone(),
        }
    }

    /// A command line of ours, as one would type it to run it again.
    pub fn command_line<'w>(&self, words: impl IntoIterator<Item = &'w str>) -> String {
        self.hide_certain(&command::usable(&words.into_iter().map(str::to_owned).collect::<Vec<_>>()))
    }
}

impl Program {
    /// The command as one would type it, less what may be secret.
    pub fn shown(&self) -> String {
        command::shown(&self.command)
    }
}

impl Target {
    /// The name under which its results are reported.
    pub fn name(&self) -> String {
        let url = || self.url.as_deref().map(command::shown_word);
        self.program.as_ref().map(Program::shown).or_else(url).unwrap_or_default()
    }
}

fn masked(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);
    let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
    for (count, range) in ranges.into_iter().enumerate() {
        if range.start > done || count == 0 {
            masked.extend([&text[done..range.start], MASK]);
        }
        done = done.max(range.end);
    }
    masked + &text[done..]
}
