//! Applies a message's edits: to its JSON, then to its bytes and headers.

use mcpassay_spec::mirror;
use mcpassay_spec::transcript::Headers;
use serde_json::{Value, json};

use crate::scenario::Edit;

pub(crate) fn json(mut value: Value, edits: &[Edit]) -> Value {
    for edit in edits {
        match edit {
            Edit::Set(path, new) => *member(&mut value, path) = new.clone(),
            Edit::Remove(path) => {
                let Some((key, above)) = path.split_last() else { continue };
                let parent = above.iter().try_fold(&mut value, |value, key| value.get_mut(key));
                parent.and_then(Value::as_object_mut).map(|parent| parent.remove(key));
            }
            Edit::Progress { text } => {
                let token = if *text { json!(format!("progress-{}", value["id"])) } else { value["id"].clone() };
                *member(&mut value, &["params", "_meta", "progressToken"]) = token;
            }
            _ => {}
        }
    }
    value
}

fn member<'a>(value: &'a mut Value, path: &[impl AsRef<str>]) -> &'a mut Value {
    path.iter().fold(value, |value, key| {
        if !value.is_object() {
            *value = json!({});
        }
        &mut value[key.as_ref()]
    })
}

/// The bytes of `value`, in the pieces in which they are to be written.
pub(crate) fn pieces(value: &Value, edits: &[Edit]) -> Vec<Vec<u8>> {
    let mut bytes = value.to_string().into_bytes();
    for edit in edits {
        match edit {
            Edit::Raw(raw) => bytes = raw.to_vec(),
            Edit::Append(more) => bytes.extend(more.iter()),
            Edit::Truncate(count) => bytes.truncate(bytes.len().saturating_sub(*count)),
            Edit::Spaced => bytes = format!(" \t{value:#} ").replace('\n', "\t").into_bytes(),
            Edit::Replace(text, new) => {
                if let Some(start) = bytes.windows(text.len().max(1)).position(|window| window == text.as_bytes()) {
                    bytes.splice(start..start + text.len(), new.iter().copied());
                }
            }
            _ => {}
        }
    }
    if !edits.iter().any(|edit| matches!(edit, Edit::Split)) || bytes.len() < 3 {
        return vec![bytes];
    }
    let inside_character = bytes.iter().position(|byte| !byte.is_ascii()).map(|first| first + 1);
    let cut = inside_character.unwrap_or(bytes.len() / 2).clamp(2, bytes.len() - 1);
    vec![bytes[..1].to_vec(), bytes[1..cut].to_vec(), bytes[cut..].to_vec()]
}

pub(crate) fn headers(mut headers: Headers, edits: &[Edit]) -> Headers {
    for edit in edits {
        match edit {
            Edit::Header(name, value) => headers.set(name, value.as_deref()),
            Edit::WrapHeader(name) => {
                let wrapped = headers.get(name).and_then(mirror::decode).map(|text| mirror::wrap(&text));
                headers.set(name, wrapped.as_deref());
            }
            Edit::LowerCaseHeaders => headers.0.iter_mut().for_each(|(name, _)| name.make_ascii_lowercase()),
            _ => {}
        }
    }
    headers
}
