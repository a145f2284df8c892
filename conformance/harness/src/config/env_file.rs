//! Reads the file that `envFile` names.
//!
//! The editors leave `$` alone in these files, where the dotenv crates substitute and so would corrupt a password.

use super::error::ConfigError;
use super::source::Source;

pub(super) fn parse(source: &Source) -> Result<Vec<(String, String)>, ConfigError> {
    let mut pairs = Vec::new();
    let mut rest = source.text.trim_start();
    while !rest.is_empty() {
        let error = |cause| {
            let before = &source.text[..source.text.len() - rest.len()];
            source.error_on_line(1 + before.matches('\n').count(), cause)
        };
        if rest.starts_with('#') {
            rest = split_line(rest).1.trim_start();
            continue;
        }
        let (name, after) = name(rest).ok_or_else(|| error("expected NAME=value"))?;
        let (value, after) = value(after).map_err(error)?;
        pairs.push((name.to_owned(), value));
        rest = after.trim_start();
    }
    Ok(pairs)
}

fn name(text: &str) -> Option<(&str, &str)> {
    let (name, after) = text.strip_prefix("export ").unwrap_or(text).split_once('=')?;
    let name = name.trim_matches([' ', '\t']);
    let is_plain = name.chars().all(|character| character.is_alphanumeric() || "_.-".contains(character));
    (is_plain && !name.is_empty()).then_some((name, after))
}

/// The value at the start of `text`, and the lines after it. A quoted value may span lines.
fn value(text: &str) -> Result<(String, &str), &'static str> {
    let mut characters = text.trim_start_matches([' ', '\t']).chars();
    let Some(quote @ ('"' | '\'' | '`')) = characters.next() else {
        let (line, after) = split_line(text);
        let end = [" #", "\t#"].into_iter().filter_map(|comment| line.find(comment)).min().unwrap_or(line.len());
        return Ok((line[..end].trim().to_owned(), after));
    };
    let mut value = String::new();
    loop {
        match characters.next().ok_or("the quote is never closed")? {
            character if character == quote => break,
            '\\' if quote == '"' => match characters.next() {
                Some('n') => value.push('\n'),
                Some('r') => value.push('\r'),
                Some(escaped @ ('"' | '\\')) => value.push(escaped),
                other => value.extend(['\\'].into_iter().chain(other)),
            },
            character => value.push(character),
        }
    }
    let (tail, after) = split_line(characters.as_str());
    match tail.trim_start().chars().next() {
        None | Some('#') => Ok((value, after)),
        Some(_) => Err("text follows the closing quote"),
    }
}

fn split_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}
