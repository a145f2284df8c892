//! Edits that spoil a message: its JSON, then its bytes and headers.

use mcpassay_spec::mirror;
use mcpassay_spec::transcript::{Bytes, Headers};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A change between the dialect and the transport.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Edit {
    /// Sets the member at a path, making objects on the way. The empty path is the whole message.
    Set(Vec<String>, Value),
    /// Removes the member at a path.
    Remove(Vec<String>),
    /// Asks for progress, under the request's id as a number or as text.
    Progress { text: bool },
    /// Sends these bytes instead.
    Raw(Bytes),
    /// Replaces the first occurrence of a text with bytes.
    Replace(String, Bytes),
    /// Drops this many bytes from the end.
    Truncate(usize),
    /// Adds bytes at the end.
    Append(Bytes),
    /// Puts white space around every token.
    Spaced,
    /// Writes the bytes in three pieces, cutting a character if one has several bytes.
    Split,
    /// Over HTTP, sends half of the body and never the rest.
    Unfinished,
    /// Sets or removes a header.
    Header(String, Option<String>),
    /// Writes a header's value in the Base64 form.
    WrapHeader(String),
    /// Spells the names of headers in lower case.
    LowerCaseHeaders,
}

pub fn json(mut value: Value, edits: &[Edit]) -> Value {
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
pub fn pieces(value: &Value, edits: &[Edit]) -> Vec<Vec<u8>> {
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

pub fn headers(mut headers: Headers, edits: &[Edit]) -> Headers {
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
