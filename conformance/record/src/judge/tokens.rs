//! The progress tokens of cancelled requests. Their sender may use them again while their progress still comes.

use std::collections::HashMap;

use super::entry::Entry;
use super::names::{Kind, Name};
use super::window::Window;

const MAX_TOKENS: usize = 1024;

/// For each such token, the id of its request and the line of the cancellation.
#[derive(Default)]
pub struct CancelledTokens(HashMap<Name, (Name, u64)>);

impl CancelledTokens {
    /// Takes `entry`, which comes after all of `window`.
    pub fn take(&mut self, entry: &Entry, window: &Window) {
        match (entry.method(), &entry.names.used[..]) {
            ("", answered) => self.0.retain(|_, (id, _)| !answered.contains(id)),
            ("notifications/cancelled", &[id, ..]) => {
                let answers = |it: &Entry| it.method().is_empty() && it.names.used.contains(&id);
                // If that is a response, the request is over and has left no token.
                let last = window.entries.iter().rfind(|it| it.names.given.contains(&id) || answers(it));
                let names = last.into_iter().flat_map(|request| &request.names.given);
                self.0.extend(names.filter(|it| matches!(it.kind, Kind::Token(_))).map(|it| (*it, (id, entry.line))));
                while self.0.len() > MAX_TOKENS {
                    let oldest = self.0.values().map(|(_, line)| *line).min();
                    self.0.retain(|_, (_, line)| Some(*line) != oldest);
                }
            }
            _ => {}
        }
    }

    pub fn has_token_of(&self, entry: &Entry) -> bool {
        entry.names.given.iter().chain(&entry.names.used).any(|name| self.0.contains_key(name))
    }
}
