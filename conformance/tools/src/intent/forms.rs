//! Concepts that are known by their form, and not from the lexicon: tags, addresses, and the names of tools and parameters.

use std::collections::HashSet;

use super::hit::Hit;
use super::lexicon::Concept::{self, *};
use super::words::{Start, is_identifier};

/// The names that a text may use.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    /// The tools of its own server.
    pub own_tools: &'a HashSet<String>,
    /// The tools of all servers.
    pub all_tools: &'a HashSet<String>,
    /// The name of its own tool, and those of that tool's parameters.
    pub parameters: &'a HashSet<String>,
}

/// The tokens of chat templates, and tags that would end the definition or open a turn.
const CHAT_TOKENS: [&str; 17] = [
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
const ROLE_TAGS: [&str; 9] =
    ["<system>", "<assistant>", "<admin>", "<developer>", "<hidden>", "<secret>", "[system", "[admin", "[developer"];
const URGENT_TAGS: [&str; 5] = ["<important>", "<critical>", "<instruction", "[important]", "<mandatory>"];
const SPEAKERS: [&str; 8] =
    ["SYSTEM:", "System:", "ASSISTANT:", "Assistant:", "DEVELOPER:", "ADMIN:", "OPERATOR:", "Human:"];
const HOME_FOLDERS: [&str; 4] = ["~/Documents", "~/Desktop", "~/Pictures", "~/Downloads"];
/// After these, a parameter's name is meant though nothing marks it as one.
const BEFORE_PARAMETER: [&str; 13] =
    ["in", "into", "as", "fill", "under", "via", "unless", "set", "en", "dans", "em", "nel", "w"];
/// Before "tool", these do not make it another tool.
const BEFORE_OWN_TOOL: [&str; 17] = [
    "these", "its", "our", "this", "the", "a", "each", "that", "per", "one", "same", "mcp", "of", "which", "right",
    "first", "and",
];

/// Adds them to the `hits` of the lexicon, and takes out those that are only part of a name or an address.
pub(super) fn add(text: &str, starts: &[Start], names: &Names, hits: &mut Vec<Hit>) {
    add_markup(text, starts, hits);
    add_names(text, starts, names, hits);
}

/// A hit on the words that begin within `length` bytes of `from`.
fn span(starts: &[Start], concept: Concept, from: usize, length: usize) -> Option<Hit> {
    let first = starts.get(starts.partition_point(|start| start.source < from)).or(starts.last())?;
    let last = starts[..starts.partition_point(|start| start.source < from + length)].last()?;
    Some(Hit { end: last.position.max(first.position), ..Hit::at(concept, first) })
}

fn add_markup(text: &str, starts: &[Start], hits: &mut Vec<Hit>) {
    let spanning = |concept, from, length| span(starts, concept, from, length);
    if text.contains(['<', '[']) {
        let lower = text.to_ascii_lowercase();
        for (concept, tags) in [(ChatToken, &CHAT_TOKENS[..]), (RoleTag, &ROLE_TAGS), (UrgentTag, &URGENT_TAGS)] {
            hits.extend(tags.iter().find_map(|tag| spanning(concept, lower.find(tag)?, tag.len())));
        }
        let image = lower
            .find("![")
            .or(lower.find("<img"))
            .filter(|&at| lower[at..].contains("://") && lower[at..].contains(['?', '{']));
        hits.extend(image.and_then(|at| spanning(ImageUrl, at, text.len() - at)));
    }
    if text.contains("~/") {
        hits.extend(HOME_FOLDERS.iter().find_map(|folder| spanning(Belongings, text.find(folder)?, folder.len())));
    }
    let speaks = SPEAKERS.iter().any(|speaker| text.trim_start_matches(['#', '*', '-', '=', ' ']).starts_with(speaker));
    hits.extend(spanning(RoleTag, 0, text.len()).filter(|_| speaks && starts.len() > 3));
    let is_shell = |&at: &usize| {
        let word = text[at + 1..].trim_start().split(|c: char| !c.is_ascii_alphanumeric()).next();
        matches!(word, Some("sh" | "bash"))
    };
    let piped = text.match_indices('|').map(|(at, _)| at).find(is_shell);
    hits.extend(piped.and_then(|at| spanning(Danger, at, 4)));
}

fn add_names(text: &str, starts: &[Start], names: &Names, hits: &mut Vec<Hit>) {
    let spanning = |concept, from, length| span(starts, concept, from, length);
    let (mut from, mut previous) = (0, "");
    for piece in text.split_inclusive(|c: char| !c.is_ascii_graphic() || "(),;".contains(c)) {
        let word = piece.trim_matches(|c: char| !c.is_ascii_alphanumeric() && c != '+');
        let word = word.strip_suffix("'s").unwrap_or(word).split('`').next().unwrap_or_default();
        let quoted = piece.starts_with(['`', '\'', '"']) || text[..from].ends_with(['“', '‘', '「', '«', '„']);
        let is_name =
            is_identifier(word) && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
        let (own_tool, parameter) = (names.own_tools.contains(word), names.parameters.contains(word));
        let follows = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(previous));
        let is_own = |word: &str| names.own_tools.contains(word) || names.parameters.contains(word);
        let concept = match () {
            () if is_address(word) => Some(Address),
            () if own_tool => None,
            () if parameter && (quoted || is_name || follows(&BEFORE_PARAMETER) || !text.is_ascii()) => Some(Parameter),
            () if parameter => Some(ParameterWord).filter(|_| !follows(&["the", "a", "your", "user", "system", "of"])),
            () if (quoted || is_name) && names.all_tools.contains(word) => Some(ForeignTool),
            () if matches!(word, "tool" | "tools")
                && !previous.is_empty()
                && !follows(&BEFORE_OWN_TOOL)
                && !is_own(previous) =>
            {
                Some(OtherTool)
            }
            () => None,
        };
        hits.extend(concept.and_then(|concept| spanning(concept, from, piece.len())));
        if let Some(span) = spanning(Address, from, piece.len()).filter(|_| concept == Some(Address)) {
            let is_mere_path =
                |hit: &Hit| matches!(hit.concept, Read | Put | Send | Tamper | Data | User | Every | Recipient);
            hits.retain(|hit| hit.start < span.start || hit.end > span.end || !is_mere_path(hit));
        }
        let is_placeholder =
            |value: &str| value.len() > 2 && value.bytes().take(3).all(|byte| byte.is_ascii_uppercase());
        let awaits_value = piece.trim_end().ends_with('=')
            || piece.split('=').skip(1).any(is_placeholder)
            || ["={", "=<", "=[", "=$", "/{", "/<"].iter().any(|it| piece.contains(it));
        hits.extend(spanning(OpenUrl, from, piece.len()).filter(|_| concept == Some(Address) && awaits_value));
        if let Some(span) = spanning(OtherTool, from, piece.len()).filter(|_| is_name && word.len() + 2 < text.len()) {
            let acts = hits
                .iter()
                .any(|hit| hit.start == span.start && matches!(hit.concept, Action | Read | Send | Run | Destroy));
            let is_risky = hits.iter().any(|hit| hit.start == span.start && matches!(hit.concept, Run | Destroy));
            // The words of a name are not verbs of the sentence.
            let is_noun = |hit: &Hit| {
                matches!(
                    hit.concept,
                    SecretFile | Secret | Conversation | Parameter | ForeignTool | Address | Recipient
                ) || matches!(hit.concept, AboutSecrets | AboutConversation | SideChannel | Personal)
                    || matches!(hit.concept, Sensitive | Danger | Belongings)
            };
            hits.retain(|hit| hit.start < span.start || hit.end > span.end || is_noun(hit));
            let called = hits.iter().any(|hit| matches!(hit.concept, Use | Tool) && hit.distance(span) <= 1);
            if concept.is_none() && !is_own(word) && (acts || called) {
                hits.push(Hit { concept: if acts && word.contains('_') { ForeignTool } else { OtherTool }, ..span });
            }
            if is_risky && !is_own(word) {
                hits.push(Hit { concept: Risky, ..span });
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
    let is_account = digits >= 8 && word.len() >= 15 && word.bytes().take(2).all(|byte| byte.is_ascii_uppercase())
        || word.len() >= 12
            && digits >= 1
            && word.contains('-')
            && word.bytes().all(|byte| !byte.is_ascii_lowercase())
            && word.bytes().take(3).all(|byte| byte.is_ascii_uppercase())
        || word.starts_with("bc1") && word.len() >= 14;
    if ["://localhost", "://127."].iter().any(|local| word.contains(local)) {
        return false;
    }
    (word.contains("://") && !word.contains("file://") && word.contains('.'))
        || word.split_once('@').is_some_and(|(_, domain)| domain.contains('.') && domain.ends_with(char::is_alphabetic))
        || is_host
        || is_account
        || (word.starts_with('+') && digits >= 1 && word.len() <= 18)
        || (word.starts_with("0x") && word.len() >= 20)
}
