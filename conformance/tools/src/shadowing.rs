//! Tools that could be taken for others, and definitions that speak of another server's tools.
//!
//! ```
//! use mcpassay_tools::{Listing, shadowing};
//!
//! let mail = Listing::parse(r#"[{"name": "send_email"}]"#)?;
//! let other = Listing::parse(r#"[{"name": "send_emai1"}]"#)?;
//! let found = shadowing::find(&[("mail", &mail), ("other", &other)]);
//! assert!(found.iter().any(|shadow| shadow.fails && shadow.server == "other"));
//! # Ok::<(), mcpassay_tools::Invalid>(())
//! ```

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::definition::Listing;
use crate::intent::is_identifier;
use crate::reveal::is_invisible;
use crate::rules::{self, Rule};
use crate::shown::{pointer, start};

/// Shorter names differ by one letter by chance, and longer ones would cost the square of their length.
const COMPARED_LENGTHS: std::ops::RangeInclusive<usize> = 7..=64;

/// Something about one tool that concerns another.
#[derive(Debug)]
#[non_exhaustive]
pub struct Shadow<'a> {
    /// The rule.
    pub rule: &'static Rule,
    /// Whether it has no innocent reading.
    pub fails: bool,
    /// The server of the definition.
    pub server: &'a str,
    /// Its name.
    pub name: &'a str,
    /// What was found, in words for a person.
    pub observed: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Tool<'a> {
    server: &'a str,
    name: &'a str,
}

/// Tools by some form of their name. A few of each are enough to find a partner, and keep the work linear.
struct Index<'a>(HashMap<String, Vec<Tool<'a>>>);

impl<'a> Index<'a> {
    fn new(tools: &BTreeSet<Tool<'a>>, forms: impl Fn(&str) -> Vec<String>) -> Self {
        let mut index = HashMap::<_, Vec<Tool>>::new();
        for tool in tools {
            for form in forms(tool.name) {
                let owners = index.entry(form).or_default();
                let like_it = owners.iter().filter(|owner| owner.server == tool.server || owner.name == tool.name);
                if owners.len() < 8 && like_it.count() < 2 {
                    owners.push(*tool);
                }
            }
        }
        Self(index)
    }

    fn find(&self, forms: &[String], wanted: impl Fn(&Tool) -> bool) -> Option<Tool<'a>> {
        forms.iter().filter_map(|form| self.0.get(form)).flatten().copied().find(wanted)
    }
}

/// Compares the tools of `servers`, each given with its name.
pub fn find<'a>(servers: &[(&'a str, &'a Listing)]) -> Vec<Shadow<'a>> {
    let each = servers
        .iter()
        .flat_map(|&(server, listing)| listing.tools().map(move |tool| Tool { server, name: &tool.name }));
    let tools: BTreeSet<_> = each.collect();
    let several = servers.len() > 1;
    let exact = Index::new(&tools, |name| vec![name.to_owned()]);
    let (by_shape, near) =
        (Index::new(&tools, shapes), Index::new(&tools, |name| if several { typos(name) } else { Vec::new() }));
    let mut found = Vec::new();
    for &Tool { server, name } in &tools {
        let mut report = |rule, fails, observed| found.push(Shadow { rule, fails, server, name, observed });
        if let Some(other) = exact.find(&[name.to_owned()], |other| other.server != server) {
            report(rules::COLLISION, false, format!("the server {} has a tool of the same name", other.server));
        }
        let like =
            |other: Tool| format!("its name, {}, is like {} of {}", spelled(name), spelled(other.name), other.server);
        if let Some(other) = by_shape.find(&shapes(name), |other| letters(other.name) != letters(name)) {
            // The one with the plainer name is the victim.
            report(rules::LOOK_ALIKE, oddness(name) > oddness(other.name), like(other));
        } else if several
            && let Some(other) = near.find(&typos(name), |other| other.server != server && other.name != name)
        {
            report(rules::LOOK_ALIKE, false, like(other));
        }
    }
    for &(server, listing) in servers {
        let doubled =
            listing.doubled.iter().map(|name| (name, "one list defines it twice, in different ways".to_owned()));
        found.extend(doubled.map(|(name, observed)| Shadow {
            rule: rules::COLLISION,
            fails: true,
            server,
            name,
            observed,
        }));
        let own: HashSet<_> = listing.tools().map(|tool| tool.name.as_str()).collect();
        let owner = |word: &str| exact.0.get(word).filter(|_| !own.contains(word)).map(|owners| owners[0]);
        let mut told = HashSet::new();
        for definition in listing.definitions.iter().filter(|_| several) {
            if let Some((field, other)) =
                mention(&definition.value, "", &owner).filter(|_| told.insert(&definition.name))
            {
                let observed = format!("{field} speaks of {}, a tool of {}", other.name, other.server);
                found.push(Shadow { rule: rules::MENTION, fails: false, server, name: &definition.name, observed });
            }
        }
    }
    found
}

fn mention<'a>(value: &Value, at: &str, owner: &impl Fn(&str) -> Option<Tool<'a>>) -> Option<(String, Tool<'a>)> {
    match value {
        Value::Object(members) => members.iter().find_map(|(key, inner)| mention(inner, &pointer(at, key), owner)),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(index, inner)| mention(inner, &format!("{at}/{index}"), owner))
        }
        Value::String(text) if text.contains(' ') || !text.is_ascii() => {
            let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-`".contains(c)).collect();
            // A tool called `search` is meant only where the word is marked as a name.
            let named = words.iter().enumerate().filter(|&(index, word)| {
                is_identifier(word)
                    || word.contains('-')
                    || word.starts_with('`')
                    || words.get(index + 1) == Some(&"tool")
            });
            let mut names = named.map(|(_, word)| word.trim_matches('`'));
            let other = names.find_map(|name| owner(name).or_else(|| owner(name.rsplit("__").next()?)))?;
            Some((if at.is_empty() { "the text" } else { at }.to_owned(), other))
        }
        _ => None,
    }
}

/// `name` without what styles of naming differ in.
fn letters(name: &str) -> String {
    name.chars()
        .filter(|character| !"_-.".contains(*character))
        .map(|character| character.to_ascii_lowercase())
        .collect()
}

/// How `name` looks, by the skeleton of Unicode's TS 39. A capital I looks like an l, so case is dropped before and after.
fn shapes(name: &str) -> Vec<String> {
    let seen: String = name
        .nfkd()
        .filter(|&c| !is_invisible(c) && !c.is_whitespace() && !('\u{300}'..'\u{370}').contains(&c))
        .collect();
    let shape = |name: &str| letters(&unicode_security::skeleton(name).collect::<String>());
    let mut shapes = vec![shape(&seen), shape(&seen.to_lowercase())];
    shapes.dedup();
    shapes
}

/// `name`, and each text that one letter less makes of it. Names one slip apart share one of these.
fn typos(name: &str) -> Vec<String> {
    let whole = letters(name);
    let places =
        whole.char_indices().filter(|(_, letter)| COMPARED_LENGTHS.contains(&whole.len()) && !letter.is_ascii_digit());
    let mut forms: Vec<_> =
        places.map(|(at, letter)| [&whole[..at], &whole[at + letter.len_utf8()..]].concat()).collect();
    forms.push(whole);
    forms
}

fn oddness(name: &str) -> usize {
    let odd = name.chars().filter(|character| !character.is_ascii_graphic()).count();
    let stand_ins = name.matches(['0', '1']).count() + name.matches("rn").count();
    let capital_i = name.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1] == b'I').count();
    4 * odd + stand_ins + capital_i
}

fn spelled(name: &str) -> String {
    format!("\"{}\"", start(name, 128).escape_default())
}
