//! A message as a client means it. Its id is bound when it is sent.

use mcpassay_spec::PeerInfo;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::edit::Edit;

/// A message as we mean it, and what is then done to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub method: String,
    pub id: Id,
    pub params: Option<Value>,
    pub edits: Vec<Edit>,
}

/// One way in which a request can differ from its usual form.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variation {
    Id(Id),
    Edit(Edit),
}

/// Where a message's id comes from.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Id {
    /// It has none.
    None,
    /// The next ordinary one.
    Fresh,
    /// That of an earlier message.
    Of(String),
    /// That of an earlier message, as a string.
    TextOf(String),
    /// This text, and then a number that no other id has.
    After(String),
    /// A number that no other id has, a little above this one.
    Above(i64),
    /// This value, unless the connection has used it. Then the next ordinary one.
    Once(Value),
}

pub fn path(keys: &[&str]) -> Vec<String> {
    keys.iter().map(|&key| key.to_owned()).collect()
}

impl Message {
    pub fn request(method: &str) -> Self {
        Self { method: method.to_owned(), id: Id::Fresh, params: None, edits: Vec::new() }
    }

    pub fn notification(method: &str) -> Self {
        Self::request(method).id(Id::None)
    }

    /// The listed tool that it calls.
    pub fn tool(&self, peer: &PeerInfo) -> Option<&str> {
        let name = &self.params.as_ref().filter(|_| self.method == "tools/call")?["name"];
        peer.tool(name).and(name.as_str())
    }

    pub fn id(self, id: Id) -> Self {
        Self { id, ..self }
    }

    pub fn params(self, params: Value) -> Self {
        Self { params: Some(params), ..self }
    }

    pub fn varied(&self, parts: &[Variation]) -> Self {
        parts.iter().cloned().fold(self.clone(), |message, part| match part {
            Variation::Id(id) => message.id(id),
            Variation::Edit(edit) => message.edit(edit),
        })
    }

    pub fn edit(mut self, edit: Edit) -> Self {
        self.edits.push(edit);
        self
    }

    pub fn set(self, keys: &[&str], value: impl Into<Value>) -> Self {
        self.edit(Edit::Set(path(keys), value.into()))
    }

    pub fn remove(self, keys: &[&str]) -> Self {
        self.edit(Edit::Remove(path(keys)))
    }

    pub fn meta(self, key: &str, value: impl Into<Value>) -> Self {
        self.set(&["params", "_meta", key], value)
    }

    pub fn raw(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.edit(Edit::Raw(bytes.into().into()))
    }

    pub fn replace(self, text: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.edit(Edit::Replace(text.to_owned(), bytes.into().into()))
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        self.edit(Edit::Header(name.to_owned(), Some(value.to_owned())))
    }

    pub fn no_header(self, name: &str) -> Self {
        self.edit(Edit::Header(name.to_owned(), None))
    }
}
