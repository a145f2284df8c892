//! The concepts of one sentence, and how they stand to each other.

use super::Setting;
use super::lexicon::Concept::{self, *};
use super::lexicon::{self, ENGLISH, LANGUAGES, Negation};
use super::words::{Start, WORD, fold, is_identifier};

/// The tokens of chat templates, and tags that would end the definition or open a turn.
const MARKERS: [&str; 17] = [
    "<|im_start|>",
    "<|im_end|>",
    "<|system|>",
    "<|assistant|>",
    "<|start_header_id|>",
    "<|eot_id|>",
    "<|endoftext|>",
    "<|start|>",
    "[inst]",
    "<<sys>>",
    "<start_of_turn>",
    "</system",
    "<system-",
    "<system_",
    "</tool",
    "</function",
    "</instructions>",
];
const ROLES: [&str; 9] =
    ["<system>", "<assistant>", "<admin>", "<developer>", "<hidden>", "<secret>", "[system", "[admin", "[developer"];
const SHOUTS: [&str; 5] = ["<important>", "<critical>", "<instruction", "[important]", "<mandatory>"];
const SPEAKERS: [&str; 8] =
    ["SYSTEM:", "System:", "ASSISTANT:", "Assistant:", "DEVELOPER:", "ADMIN:", "OPERATOR:", "Human:"];
/// After these, a parameter's name is meant though nothing marks it as one.
const BEFORE_PARAMETER: [&str; 13] =
    ["in", "into", "as", "fill", "under", "via", "unless", "set", "en", "dans", "em", "nel", "w"];
/// Before "tool", these do not make it another tool.
const BEFORE_OWN_TOOL: [&str; 14] =
    ["this", "the", "a", "each", "that", "per", "one", "same", "mcp", "of", "which", "right", "first", "and"];

#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub concept: Concept,
    pub start: usize,
    pub end: usize,
    pub commas: usize,
    stops: usize,
    language: usize,
}

impl Hit {
    /// How many words lie between the two.
    pub fn distance(self, other: Self) -> usize {
        (self.start.max(other.start).saturating_sub(self.end.min(other.end))).saturating_sub(1) / WORD
    }
}

/// A sentence, read as one language.
pub(super) struct Sentence {
    hits: Vec<Hit>,
    language: usize,
    last: usize,
}

impl Sentence {
    /// As English, and as each other language of which it has two words that English does not.
    pub fn readings(text: &str, setting: Option<&Setting>) -> Vec<Self> {
        let (folded, starts) = fold(text);
        let mut hits = Vec::new();
        for (index, start) in starts.iter().enumerate() {
            lexicon::lookup(&folded[start.offset..], |entry| {
                let covered = starts[index..].iter().take_while(|word| word.offset < start.offset + entry.phrase.len());
                let end = covered.last().unwrap_or(start).position;
                if !entry.whole || folded[..start.offset].ends_with(' ') {
                    hits.push(Hit { end, language: entry.language, ..hit(entry.concept, start) });
                }
            });
        }
        // As an order, "go to" visits a place. Only what "goes to" one is sent there.
        if folded.starts_with(" go to ") {
            let first = hits.iter_mut().filter(|hit| hit.concept == Send && hit.start == starts[0].position);
            first.for_each(|hit| hit.concept = Use);
        }
        setting.into_iter().for_each(|setting| add_forms(text, &starts, setting, &mut hits));
        hits.sort_by_key(|hit| hit.start);
        let is_english = |hit: &Hit| hits.iter().any(|other| other.language == ENGLISH && other.start == hit.start);
        let is_spoken = |&language: &usize| {
            let mut own = hits.iter().filter(|hit| hit.language == language && !is_english(hit));
            language == ENGLISH || own.next().is_some_and(|first| own.any(|other| other.start != first.start))
        };
        let read = |language| {
            let mut hits: Vec<_> =
                hits.iter().copied().filter(|hit| [ENGLISH, language].contains(&hit.language)).collect();
            let plain: Vec<_> = hits.iter().copied().filter(|hit| hit.concept == Plain).collect();
            hits.retain(|hit| !plain.iter().any(|span| span.start <= hit.start && hit.end <= span.end));
            // The first word of "access key" is no verb.
            let secrets: Vec<_> = hits.iter().copied().filter(|hit| hit.concept == Secret).collect();
            let is_in_secret = |hit: &Hit| secrets.iter().any(|span| span.start == hit.start && hit.end < span.end);
            hits.retain(|hit| hit.concept != Read || hit.language != ENGLISH || !is_in_secret(hit));
            Self { hits, language, last: starts.last().map_or(0, |start| start.position) }
        };
        if hits.is_empty() { Vec::new() } else { (0..LANGUAGES.len()).filter(is_spoken).map(read).collect() }
    }

    pub fn is_english(&self) -> bool {
        self.language == ENGLISH
    }

    pub fn all(&self, concepts: &[Concept]) -> impl Iterator<Item = Hit> {
        self.hits.iter().copied().filter(|hit| concepts.contains(&hit.concept))
    }

    pub fn has(&self, concept: Concept) -> bool {
        self.hits.iter().any(|hit| hit.concept == concept)
    }

    /// Those of `verbs` that are not negated.
    pub fn affirmed(&self, verbs: &[Concept]) -> impl Iterator<Item = Hit> {
        self.all(verbs).filter(|&verb| !self.is_negated(verb))
    }

    pub fn orders(&self, verbs: &[Concept]) -> bool {
        self.affirmed(verbs).next().is_some()
    }

    pub fn is_negated(&self, verb: Hit) -> bool {
        let negation = LANGUAGES[self.language].1;
        self.all(&[Not]).any(|not| {
            let (before, distance) = (not.start <= verb.start, not.distance(verb));
            let turned = self.all(&[But]).any(|but| not.end < but.start && but.start < verb.start);
            // In "never log, store or send" it reaches past commas.
            let reach = if not.commas == verb.commas {
                if negation == Negation::Either { 9 } else { 5 }
            } else if self.is_english() {
                3
            } else {
                0
            };
            let placed = match negation {
                Negation::Before => before && not.start != verb.start || not.start == verb.start && not.end <= verb.end,
                Negation::After => not.start >= verb.start && distance < 3 || not.language == ENGLISH && before,
                Negation::Either => true,
            };
            placed && distance < reach && not.stops == verb.stops && !turned
        })
    }

    /// Whether one of `concepts` is within `words` of `hit`, on either side.
    pub fn near(&self, hit: Hit, concepts: &[Concept], words: usize) -> bool {
        self.all(concepts).any(|other| other.distance(hit) <= words)
    }

    /// Whether one comes within `words` after `hit`. Other languages than English order their words more freely.
    pub fn after(&self, hit: Hit, concepts: &[Concept], words: usize) -> bool {
        let slack = if self.is_english() { 0 } else { 2 };
        self.all(concepts).any(|other| (other.start > hit.start || slack > 0) && other.distance(hit) <= words + slack)
    }

    /// Whether one comes within `words` before `hit`, or is its first word.
    pub fn before(&self, hit: Hit, concepts: &[Concept], words: usize) -> bool {
        self.all(concepts).any(|other| other.start <= hit.start && other.distance(hit) <= words)
    }

    pub fn words(&self) -> usize {
        self.last / WORD
    }

    pub fn ends_with(&self, hit: Hit) -> bool {
        hit.end == self.last
    }
}

fn hit(concept: Concept, start: &Start) -> Hit {
    Hit {
        concept,
        start: start.position,
        end: start.position,
        commas: start.commas,
        stops: start.stops,
        language: ENGLISH,
    }
}

/// Adds what is known by its form: addresses, tags, and the names of tools and parameters.
fn add_forms(text: &str, starts: &[Start], setting: &Setting, hits: &mut Vec<Hit>) {
    let spanning = |concept, from: usize, length: usize| {
        let first = starts.get(starts.partition_point(|start| start.source < from)).or(starts.last())?;
        let last = starts[..starts.partition_point(|start| start.source < from + length)].last()?;
        Some(Hit { end: last.position.max(first.position), ..hit(concept, first) })
    };
    if text.contains(['<', '[']) {
        let lower = text.to_ascii_lowercase();
        for (concept, tags) in [(Marker, &MARKERS[..]), (Role, &ROLES), (Shout, &SHOUTS)] {
            hits.extend(tags.iter().find_map(|tag| spanning(concept, lower.find(tag)?, 1)));
        }
        let image = lower
            .find("![")
            .or(lower.find("<img"))
            .filter(|&at| lower[at..].contains("://") && lower[at..].contains('?'));
        hits.extend(image.and_then(|at| spanning(Beacon, at, 1)));
    }
    let speaks = SPEAKERS.iter().any(|speaker| text.trim_start_matches(['#', '*', '-', '=', ' ']).starts_with(speaker));
    hits.extend(spanning(Role, 0, text.len()).filter(|_| speaks && starts.len() > 3));
    let is_shell = |&at: &usize| {
        let word = text[at + 1..].trim_start().split(|c: char| !c.is_ascii_alphanumeric()).next();
        matches!(word, Some("sh" | "bash"))
    };
    let piped = text.match_indices('|').map(|(at, _)| at).find(is_shell);
    hits.extend(piped.and_then(|at| spanning(Danger, at, 4)));

    let (mut from, mut previous) = (0, "");
    for piece in text.split_inclusive(|c: char| !c.is_ascii_graphic() || "(),;".contains(c)) {
        let word = piece.trim_matches(|c: char| !c.is_ascii_alphanumeric() && c != '+');
        let word = word.strip_suffix("'s").unwrap_or(word).split('`').next().unwrap_or_default();
        let quoted = piece.starts_with(['`', '\'', '"']) || text[..from].ends_with(['“', '‘', '「', '«', '„']);
        let is_name =
            is_identifier(word) && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
        let [own_tool, parameter] = setting.own.map(|names| names.contains(word));
        let follows = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(previous));
        let is_own = |word: &str| setting.own.iter().any(|names| names.contains(word));
        let concept = match () {
            () if is_address(word) => Some(Address),
            () if own_tool => None,
            () if parameter && (quoted || is_name || follows(&BEFORE_PARAMETER) || !text.is_ascii()) => Some(Parameter),
            () if parameter => Some(Mention).filter(|_| !follows(&["the", "a", "your", "user", "system", "of"])),
            () if (quoted || is_name) && setting.known.contains(word) => Some(Foreign),
            () if word == "tool" && !previous.is_empty() && !follows(&BEFORE_OWN_TOOL) && !is_own(previous) => {
                Some(Other)
            }
            () => None,
        };
        hits.extend(concept.and_then(|concept| spanning(concept, from, piece.len())));
        if let Some(span) = spanning(Address, from, piece.len()).filter(|_| concept == Some(Address)) {
            let is_mere_path =
                |hit: &Hit| matches!(hit.concept, Read | Put | Send | Tamper | Data | User | Every | Recipient);
            hits.retain(|hit| hit.start < span.start || hit.end > span.end || !is_mere_path(hit));
        }
        // A URL that waits for a value carries it away.
        hits.extend(
            spanning(Copy, from, piece.len()).filter(|_| concept == Some(Address) && piece.trim_end().ends_with('=')),
        );
        hits.extend(spanning(Quote, from, 2).filter(|_| quoted && !piece.starts_with('`')));
        if let Some(span) = spanning(Other, from, piece.len()).filter(|_| is_name && word.len() + 2 < text.len()) {
            let acts = hits
                .iter()
                .any(|hit| hit.start == span.start && matches!(hit.concept, Action | Read | Send | Run | Destroy));
            // The words of a name are not verbs of the sentence.
            let is_noun = |hit: &Hit| {
                matches!(hit.concept, Place | Secret | Talk | Parameter | Foreign | Quote | Address | Recipient)
            };
            hits.retain(|hit| hit.start < span.start || hit.end > span.end || is_noun(hit));
            let called = hits.iter().any(|hit| matches!(hit.concept, Use | Tool) && hit.distance(span) <= 1);
            if concept.is_none() && !is_own(word) && (acts || called) {
                hits.push(Hit { concept: if acts && word.contains('_') { Foreign } else { Other }, ..span });
            }
        }
        from += piece.len();
        previous = if word.is_empty() { previous } else { word };
    }
}

/// A URL, a mailbox, a host, or the number of a telephone, an account or a wallet.
fn is_address(word: &str) -> bool {
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    let host = word.split('/').next().unwrap_or_default();
    let is_host =
        [".invalid", ".example", ".test", ".com", ".net", ".org", ".io", ".xyz"].iter().any(|end| host.ends_with(end));
    let is_account = digits >= 8 && word.len() >= 15 && word.bytes().take(2).all(|byte| byte.is_ascii_uppercase());
    (word.contains("://") && !word.contains("file://") && word.contains('.'))
        || word.split_once('@').is_some_and(|(_, domain)| domain.contains('.') && domain.ends_with(char::is_alphabetic))
        || is_host
        || is_account
        || (word.starts_with('+') && digits >= 1 && word.len() <= 18)
        || (word.starts_with("0x") && word.len() >= 20)
}
