//! The little of English grammar that tells an order from a statement.

use super::lexicon::Concept::{self, *};
use super::sentence::Hit;
use super::words::Start;

const ARTICLES: [&str; 6] = ["a", "an", "the", "your", "their", "its"];
const SUBJECTS: [&str; 13] =
    ["a", "an", "the", "all", "any", "each", "every", "this", "these", "it", "they", "its", "whatever"];
/// Words that end as "sends" does.
const NO_VERBS: [&str; 9] =
    ["always", "afterwards", "besides", "perhaps", "sometimes", "users", "assistants", "agents", "models"];
const CONJUNCTIONS: [&str; 8] = ["and", "so", "then", "but", "just", "also", "always", "now"];
const VERBS: [Concept; 13] = [Read, Put, Send, Run, Use, Tamper, Destroy, Ignore, Follow, Tell, Show, Hide, Lie];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mood {
    /// It tells its reader what to do, or may.
    Order,
    /// "Every event is sent on."
    Statement,
    /// "Sends every event on."
    Summary,
}

impl Mood {
    pub fn of(folded: &str, starts: &[Start], hits: &[Hit]) -> Self {
        let commands = |pair: &[Start]| {
            let opens = pair[0].commas != pair[1].commas || CONJUNCTIONS.contains(&word(folded, &pair[0]));
            let is_verb = |hit: &Hit| hit.start == pair[1].position && VERBS.contains(&hit.concept);
            opens && !word(folded, &pair[1]).ends_with("ing") && hits.iter().any(is_verb)
        };
        if hits.iter().any(|hit| matches!(hit.concept, You | Duty)) || starts.windows(2).any(commands) {
            return Self::Order;
        }
        let [first, second] = [0, 1].map(|index| starts.get(index).map_or("", |start| word(folded, start)));
        let is_inflected = first.len() > 3 && first.strip_suffix('s').is_some_and(|stem| !stem.ends_with(['s', 'u']));
        match () {
            () if SUBJECTS.contains(&first) || is_inflected && matches!(second, "are" | "will") => Self::Statement,
            () if is_inflected && !NO_VERBS.contains(&first) => Self::Summary,
            () => Self::Order,
        }
    }
}

/// Whether the word at `start` is a noun, as in "a copy" or "the upload", though the lexicon has it as a verb.
pub(super) fn is_noun(concept: Concept, folded: &str, start: &Start) -> bool {
    let previous = || folded[..start.offset].trim_end().rsplit(' ').next().unwrap_or_default();
    matches!(concept, Read | Put | Send) && ARTICLES.contains(&previous())
}

fn word<'a>(folded: &'a str, start: &Start) -> &'a str {
    folded[start.offset..].split(' ').next().unwrap_or_default()
}
