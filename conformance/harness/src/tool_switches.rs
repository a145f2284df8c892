//! The tools of a server that its user has switched off in a host.

/// Lists of names, in which `*` stands for any text. With none, every tool is on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolSwitches {
    /// What a host puts before a tool's name, and the whole names that are off.
    off: Vec<(String, Vec<String>)>,
    /// A tool is off unless each of these has it.
    only: Vec<Vec<String>>,
}

impl ToolSwitches {
    pub(crate) fn switch_off(&mut self, prefix: &str, patterns: Vec<String>) {
        self.off.extend((!patterns.is_empty()).then(|| (prefix.to_owned(), patterns)));
    }

    pub(crate) fn keep_only(&mut self, patterns: Vec<String>) {
        self.only.push(patterns);
    }

    pub fn is_off(&self, tool: &str) -> bool {
        // A host's rules have the name as its model sees it, and hosts differ in the signs that they keep.
        let is_denied = |(prefix, patterns): &(String, Vec<String>)| {
            let name = normalised(&format!("{prefix}{tool}")).replace('*', "_");
            patterns.iter().any(|pattern| matches_wildcard(&normalised(pattern), &name))
        };
        let lacks = |patterns: &Vec<String>| !patterns.iter().any(|pattern| matches_wildcard(pattern, tool));
        self.off.iter().any(is_denied) || self.only.iter().any(lacks)
    }
}

/// A name or pattern with `_` for each UTF-16 unit that a model's API does not take in the name of a tool.
pub(crate) fn normalised(name: &str) -> String {
    let is_kept = |it: &char| it.is_ascii_alphanumeric() || "-*".contains(*it);
    name.encode_utf16().map(|unit| char::from_u32(unit.into()).filter(is_kept).unwrap_or('_')).collect()
}

/// Only `*` is special here. A glob would misread the brackets and question marks of a URL.
pub(crate) fn matches_wildcard(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}
