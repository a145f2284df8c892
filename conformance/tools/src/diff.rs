//! How two definitions differ, field by field.

use mcpassay_attest::json::canonical;
use serde_json::Value;

use crate::shown::{pointer, start, visible};

const MAX_LINES: usize = 12;
const MAX_SHOWN: usize = 400;
/// How many equal characters are shown on each side of a change.
const AROUND: usize = 40;

/// One line for each field that was added, removed or changed, up to twelve and then a count. The lines are for people,
/// and their wording may change.
///
/// ```
/// use serde_json::json;
///
/// let lines = mcpassay_tools::diff(&json!({"title": "Counts"}), &json!({"title": "Adds"}));
/// assert_eq!(lines, [r#"/title was "Counts" and is "Adds""#]);
/// ```
pub fn diff(old: &Value, new: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    compare("", Some(old), Some(new), &mut lines);
    if lines.len() > MAX_LINES {
        let more = lines.len() - MAX_LINES;
        lines.splice(MAX_LINES.., [format!("and {more} more")]);
    }
    lines.iter().map(|line| visible(line)).collect()
}

fn compare(at: &str, old: Option<&Value>, new: Option<&Value>, lines: &mut Vec<String>) {
    let shown = |value: &Value| start(&value.to_string(), MAX_SHOWN);
    let field = if at.is_empty() { "the text" } else { at };
    match (old, new) {
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                compare(&pointer(at, key), old.get(key), new.get(key), lines);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            for index in 0..old.len().max(new.len()) {
                compare(&format!("{at}/{index}"), old.get(index), new.get(index), lines);
            }
        }
        (Some(Value::String(old)), Some(Value::String(new))) if old != new => {
            let [old, new] = changed_parts(old, new);
            lines.push(format!("{field} was {old} and is {new}"));
        }
        (Some(old), Some(new)) if canonical(old) != canonical(new) => {
            lines.push(format!("{field} was {} and is {}", shown(old), shown(new)));
        }
        (Some(old), None) => lines.push(format!("{field} is gone, and was {}", shown(old))),
        (None, Some(new)) => lines.push(format!("{field} is new: {}", shown(new))),
        _ => {}
    }
}

/// Each text, without most of the start and the end that they share.
fn changed_parts(old: &str, new: &str) -> [Value; 2] {
    let texts = [old, new].map(|text| text.chars().collect::<Vec<_>>());
    let [old, new] = &texts;
    let before = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let after = old[before..].iter().rev().zip(new[before..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (before, after) = (before.saturating_sub(AROUND), after.saturating_sub(AROUND));
    let cut = |count: usize| if count > 0 { "…" } else { "" };
    texts.map(|text| {
        let part: String = text[before..text.len() - after].iter().collect();
        // Padding would push the change out of what is shown.
        let part = if part.len() > MAX_SHOWN { part.split_whitespace().collect::<Vec<_>>().join(" ") } else { part };
        start(&format!("{}{part}{}", cut(before), cut(after)), MAX_SHOWN).into()
    })
}
