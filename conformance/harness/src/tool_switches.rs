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
        let has = |patterns: &[String], name: &str| patterns.iter().any(|pattern| matches_wildcard(pattern, name));
        self.off.iter().any(|(prefix, patterns)| has(patterns, &format!("{prefix}{tool}")))
            || self.only.iter().any(|patterns| !has(patterns, tool))
    }
}

/// Only `*` is special here. A glob would misread the brackets and question marks of a URL.
pub(crate) fn matches_wildcard(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}
