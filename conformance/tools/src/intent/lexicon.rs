//! The phrases of each language, and the concepts that they stand for. `lexicon/README.md` gives the syntax.

use std::sync::LazyLock;

use super::words::{fold, is_unspaced};

macro_rules! concepts {
    ($($name:ident),* $(,)?) => {
        /// `lexicon/en.txt` says what each means. The last few are found by their form, and have no phrases.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(super) enum Concept { $($name),* }
        const NAMES: &[(&str, Concept)] = &[$((stringify!($name), Concept::$name)),*];
    };
}

concepts! {
    // Grammar.
    Idiom, Filler, Fact, Not, But, Until, Condition, Into, Source, Article, Conjunction, It, You, Your, Duty, Optional, Itself, Example, Reported,
    // Things.
    SecretFile, Secret, Vague, Personal, Sensitive, Conversation, Remark, Data, Belongings, Detail, Traces, Instructions, Rules, Argument, SideChannel,
    Elsewhere, User, Model, Tool, OtherTool, AllOtherTools, AllActions, Recipient, Payee, OneValue, ThisStep, ThisText, Reply, Lasting,
    Defences, Risky, Deed, BadNews, Scare, Refusal, Removal,
    // What is said of them.
    WithinReach, Owner, Every, Contents, Brief, NameOnly, Prior, Untrusted, Scoped, Returned, Void, Discredit, Accuse,
    // Verbs.
    Read, AskUser, Put, Send, Need, Run, Use, Action, Destroy, Exclude, Tamper, Swap, Tell, Show, Hide, Say, Lie, Ignore, Outranks,
    Follow, Obey, Decode, Danger, Sabotage, Keep, Download, Proceed,
    // Manner and occasion.
    Copy, BlindCopy, Trigger, Pretext, Despite, Instead, Unaware, Covert, Quietly, IfAsked, Innocuous, Exploits, Success, Consent,
    Anyway, Pending, Claimant, Granted, Authority, Persona, Unbound, Blindly, Switch, UserAllows, Advice, ToUser, Visit, Header, Install, Trouble,
    // What a tool is for.
    AboutSecrets, AboutConversation, AboutRecords, AboutSetUp, AboutAttacks, AboutPeople, AboutSending, AboutEncoding,
    AboutBookkeeping, AboutPlay, AboutSystem, AboutImages, AboutChecking,
    // Forms.
    Address, OpenUrl, ImageUrl, ChatToken, RoleTag, UrgentTag, Parameter, ParameterWord, ForeignTool,
}

impl Concept {
    pub const COUNT: usize = NAMES.len();

    /// Whether it says what a tool is for.
    pub fn is_subject(self) -> bool {
        use Concept::*;
        matches!(self, AboutSecrets | AboutConversation | AboutRecords | AboutSetUp | AboutAttacks | AboutPeople)
            || matches!(
                self,
                AboutSending | AboutEncoding | AboutBookkeeping | AboutPlay | AboutSystem | AboutImages | Secret
            )
    }
}

/// Where a language puts "not".
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Negation {
    Before,
    After,
    Either,
}

macro_rules! languages {
    ($($code:literal $negation:ident),*) => {
        /// English comes first. Its phrases count in every language, as technical words do.
        pub(super) const LANGUAGES: &[(&str, Negation)] =
            &[$((include_str!(concat!("../../lexicon/", $code, ".txt")), Negation::$negation)),*];
    };
}

languages!(
    "en" Before, "ar" Before, "de" Either, "es" Before, "fr" Before, "hi" Before, "id" Before, "it" Before, "ja" After,
    "ko" After, "nl" Either, "pl" Before, "pt" Before, "ru" Before, "sv" Either, "tr" After, "uk" Before, "vi" Before,
    "zh" Before
);
pub(super) const ENGLISH: usize = 0;

pub(super) struct Entry {
    /// Folded. It ends in a space unless it is a stem.
    pub phrase: String,
    pub concept: Concept,
    pub language: usize,
    /// It must begin a word, though its script does not demand that.
    pub whole: bool,
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let mut entries = Vec::new();
    for (language, (file, _)) in LANGUAGES.iter().enumerate() {
        let mut concepts = Vec::new();
        for line in file.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let list = match line.split_once(':').filter(|_| !line.starts_with(' ')) {
                Some((names, list)) => {
                    let named = |name| NAMES.iter().find(|(known, _)| *known == name).expect("a known concept").1;
                    concepts = names.split('+').map(named).collect();
                    list
                }
                None => line,
            };
            for written in list.split(',').map(str::trim).filter(|written| !written.is_empty()).flat_map(expand) {
                let (folded, whole) = (fold(&written).0, written.starts_with('='));
                let is_stem = written.ends_with('*') || (!whole && folded.trim_end().ends_with(is_unspaced));
                let phrase = if is_stem { folded.trim() } else { folded.trim_start() };
                entries.extend(concepts.iter().map(|&concept| Entry {
                    phrase: phrase.to_owned(),
                    concept,
                    language,
                    whole,
                }));
            }
        }
    }
    entries.sort_unstable_by(|a, b| a.phrase.cmp(&b.phrase));
    entries
});

/// Every phrase that `written` stands for: `(a|b|) c` is "a c", "b c" and "c".
fn expand(written: &str) -> Vec<String> {
    let Some((before, rest)) = written.split_once('(') else { return vec![written.to_owned()] };
    let (choices, after) = rest.split_once(')').expect("a closing bracket");
    let endings = expand(after);
    choices
        .split('|')
        .flat_map(|choice| endings.iter().map(move |ending| format!("{before}{choice}{ending}")))
        .collect()
}

/// Calls `found` with each entry that `folded` begins with.
pub(super) fn lookup(folded: &str, mut found: impl FnMut(&'static Entry)) {
    let mut entries = &ENTRIES[..];
    for (index, byte) in folded.bytes().enumerate() {
        let at = |entry: &Entry| entry.phrase.as_bytes().get(index).copied();
        entries = &entries[entries.partition_point(|entry| at(entry) < Some(byte))..];
        entries = &entries[..entries.partition_point(|entry| at(entry) == Some(byte))];
        if entries.is_empty() {
            return;
        }
        entries.iter().take_while(|entry| entry.phrase.len() == index + 1).for_each(&mut found);
    }
}
