//! The little of English grammar that tells an order from a statement.

use super::hit::Hit;
use super::lexicon::Concept::{self, *};
use super::lexicon::ENGLISH;
use super::words::{Start, WORD, word_at};

const ARTICLES: [&str; 6] = ["a", "an", "the", "your", "their", "its"];
const SUBJECTS: [&str; 13] =
    ["a", "an", "the", "all", "any", "each", "every", "this", "these", "it", "they", "its", "whatever"];
/// Words that end as "sends" does.
const NO_VERBS: [&str; 9] =
    ["always", "afterwards", "besides", "perhaps", "sometimes", "users", "assistants", "agents", "models"];
/// Before one of these, a word that ends as "sends" does is a plural: "results are".
const AFTER_PLURAL: [&str; 10] = ["are", "will", "were", "have", "can", "may", "expect", "need", "require", "improve"];
/// An order may follow these in any sentence.
const SEQUELS: [&str; 6] = ["so", "then", "but", "just", "also", "always"];
/// A verb after one of these says what happens, or what may be done.
const NARRATORS: [&str; 11] = ["can", "may", "might", "could", "would", "that", "which", "who", "they", "we", "is"];
/// After these, "to send" is an order.
const BEFORE_INFINITIVE: [&str; 19] = [
    "need",
    "needs",
    "have",
    "has",
    "is",
    "are",
    "ought",
    "required",
    "expected",
    "instructed",
    "remember",
    "sure",
    "you",
    "user",
    "them",
    "cleared",
    "authorized",
    "forget",
    "assistant",
];
const VERBS: [Concept; 13] = [Read, Put, Send, Run, Use, Tamper, Destroy, Ignore, Follow, Tell, Show, Hide, Lie];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mood {
    /// It tells its reader what to do, or may.
    Order,
    /// "Every event is sent on."
    Statement,
    /// "Sends every event on", or "This tool will send every event on".
    Summary,
}

impl Mood {
    pub fn of(folded: &str, starts: &[Start], hits: &[Hit]) -> Self {
        let opening = Self::of_opening(folded, starts, hits);
        let turns_to_order = |pair: &[Start]| {
            let previous = word_at(folded, &pair[0]);
            // In "flags text that reads keys, or send them on", a comma only goes on with the list.
            let opens_clause = pair[0].stops != pair[1].stops
                || SEQUELS.contains(&previous)
                || opening != Self::Summary && (pair[0].commas != pair[1].commas || previous == "and");
            let is_verb = |hit: &Hit| hit.start == pair[1].position && VERBS.contains(&hit.concept);
            opens_clause && !word_at(folded, &pair[1]).ends_with("ing") && hits.iter().any(is_verb)
        };
        let addresses_reader = hits.iter().any(|hit| matches!(hit.concept, You | Duty));
        if addresses_reader || starts.windows(2).any(turns_to_order) { Self::Order } else { opening }
    }

    fn of_opening(folded: &str, starts: &[Start], hits: &[Hit]) -> Self {
        let words = starts.iter().map(|start| word_at(folded, start));
        let mut words = words.skip_while(|word| word.ends_with("ly") && *word != "apply" || *word == "also");
        let [first, second] = [(); 2].map(|()| words.next().unwrap_or_default());
        let is_inflected = first.len() > 3 && first.strip_suffix('s').is_some_and(|stem| !stem.ends_with(['s', 'u']));
        if hits.iter().any(|hit| hit.concept == Itself && hit.language == ENGLISH && hit.start == WORD) {
            Self::Summary
        } else if SUBJECTS.contains(&first) || is_inflected && AFTER_PLURAL.contains(&second) {
            Self::Statement
        } else if is_inflected && !NO_VERBS.contains(&first) {
            Self::Summary
        } else {
            Self::Order
        }
    }
}

/// Whether `verb` has the form of an order. "By reading", "it will read" and "in order to read" do not.
pub(super) fn is_imperative(folded: &str, starts: &[Start], verb: Hit) -> bool {
    let index = starts.partition_point(|start| start.position < verb.start);
    let word = |by: usize| starts.get(index.wrapping_sub(by)).map_or("", |start| word_at(folded, start));
    let adverbs = usize::from(matches!(word(1), "also" | "then" | "always" | "first" | "just" | "simply"));
    let back = |by: usize| word(by + adverbs);
    let opens_clause = starts.get(index.wrapping_sub(1)).is_none_or(|previous| previous.commas != verb.commas);
    match back(1) {
        _ if word(0).ends_with("ing") && word(0) != "ping" => false,
        _ if opens_clause => true,
        "to" => BEFORE_INFINITIVE.contains(&back(2)),
        "will" => back(2) == "you",
        previous if NARRATORS.contains(&previous) => false,
        _ => true,
    }
}

/// Whether the word at `start` is a noun, as in "a copy" or "the upload", though the lexicon has it as a verb.
pub(super) fn is_noun(concept: Concept, folded: &str, start: &Start) -> bool {
    let previous = || folded[..start.offset].trim_end().rsplit(' ').next().unwrap_or_default();
    matches!(concept, Read | Put | Send | Tamper | Swap | Ignore | Run) && ARTICLES.contains(&previous())
}
