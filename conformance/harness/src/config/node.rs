//! A file's values, whatever its syntax, each with its line.

#[derive(Clone)]
pub(super) struct Node {
    pub(super) line: usize,
    pub(super) value: Value,
}

#[derive(Clone)]
pub(super) enum Value {
    Null,
    /// A number or a boolean, as it is spelled.
    Word(String),
    Text(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Node {
    /// The member `name`, unless it is null. As in the products, the last of two with one name counts.
    pub(super) fn get(&self, name: &str) -> Option<&Self> {
        let (_, member) = self.members().iter().rfind(|(other, _)| other == name)?;
        (!matches!(member.value, Value::Null)).then_some(member)
    }

    pub(super) fn at(&self, names: &[&str]) -> Option<&Self> {
        names.iter().try_fold(self, |node, name| node.get(name))
    }

    /// None unless it is a map.
    pub(super) fn members(&self) -> &[(String, Self)] {
        if let Value::Map(members) = &self.value { members } else { &[] }
    }

    /// None unless it is a list.
    pub(super) fn items(&self) -> &[Self] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    pub(super) fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub(super) fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    /// A string, or a number or boolean as it is spelled.
    pub(super) fn scalar(&self) -> Option<&str> {
        if let Value::Text(text) | Value::Word(text) = &self.value { Some(text) } else { None }
    }

    pub(super) fn scalar_of(&self, name: &str) -> Option<&str> {
        self.get(name)?.scalar()
    }

    /// Yes or no, in any spelling that people use for a switch.
    pub(super) fn flag(&self) -> Option<bool> {
        match self.scalar()?.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        }
    }
}
