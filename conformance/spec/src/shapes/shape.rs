//! The vocabulary in which the table is written.

use crate::revision::{Revision, Role};

/// A run of consecutive revisions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    first: Option<Revision>,
    last: Option<Revision>,
}

impl Span {
    pub(super) const ALWAYS: Self = Self { first: None, last: None };

    pub(super) const fn since(self, first: Revision) -> Self {
        Self { first: Some(first), ..self }
    }

    pub(super) const fn until(self, last: Revision) -> Self {
        Self { last: Some(last), ..self }
    }

    /// Whether the revision is in the run.
    pub fn contains(self, revision: Revision) -> bool {
        self.first.is_none_or(|first| first <= revision) && self.last.is_none_or(|last| revision <= last)
    }
}

/// A set of JSON values. No shape contains itself, so every walk ends.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Shape {
    /// Any value.
    Any,
    /// `null`.
    Null,
    /// `true` or `false`.
    Boolean,
    /// Any string.
    String,
    /// One of these strings.
    Word(&'static [&'static str]),
    /// Any string but these: the values that are left to extensions.
    OtherWord(&'static [&'static str]),
    /// A number with no fraction.
    Integer,
    /// A number within inclusive bounds, which may be infinite.
    Number {
        /// The least value.
        min: f64,
        /// The greatest value.
        max: f64,
    },
    /// An array.
    List {
        /// The shape of each item.
        item: &'static Shape,
        /// The greatest length.
        max: usize,
    },
    /// An object with any keys, whose values all have one shape.
    Map(&'static Shape),
    /// An object with these groups of members. Any other member is allowed too.
    Object(&'static [&'static [Member]]),
    /// Any of the alternatives that the revision has.
    Union(&'static [(Span, Shape)]),
    /// A shape with the name that the specification gives it.
    Named(&'static str, &'static Shape),
}

impl Shape {
    /// The name, if it has one.
    pub fn name(&self) -> Option<&'static str> {
        if let Self::Named(name, _) = self { Some(name) } else { None }
    }

    /// The shape under its names.
    pub fn unnamed(&self) -> &Self {
        if let Self::Named(_, inner) = self { inner.unnamed() } else { self }
    }

    /// The members that an object has in a revision. Other shapes have none.
    pub fn members(&self, revision: Revision) -> impl Iterator<Item = &'static Member> + use<> {
        let groups = if let Self::Object(groups) = self.unnamed() { *groups } else { &[] };
        groups.iter().copied().flatten().filter(move |member| member.span.contains(revision))
    }

    /// The alternatives that a union has in a revision. Other shapes have none.
    pub fn alternatives(&self, revision: Revision) -> impl Iterator<Item = &'static Self> + use<> {
        let all = if let Self::Union(all) = self.unnamed() { *all } else { &[] };
        all.iter().filter(move |(span, _)| span.contains(revision)).map(|(_, shape)| shape)
    }

    fn allows_empty_object(&self, revision: Revision) -> bool {
        match self.unnamed() {
            Self::Union(_) => self.alternatives(revision).any(|shape| shape.allows_empty_object(revision)),
            _ => self.members(revision).all(|member| !member.required),
        }
    }
}

/// A member of an object.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Member {
    /// Its key.
    pub name: &'static str,
    /// The shape of its value.
    pub shape: Shape,
    /// Whether it must be present.
    pub required: bool,
    /// The revisions that define it in this way.
    pub span: Span,
}

impl Member {
    pub(super) const fn since(self, first: Revision) -> Self {
        Self { span: self.span.since(first), ..self }
    }

    pub(super) const fn until(self, last: Revision) -> Self {
        Self { span: self.span.until(last), ..self }
    }
}

/// How a method travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// As a JSON-RPC request.
    Request,
    /// As a JSON-RPC notification.
    Notification,
    /// As an entry of `inputRequests`, inside a result.
    Input,
}

/// A method, as some revisions define it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Method {
    /// Its name on the wire.
    pub name: &'static str,
    /// How it travels.
    pub kind: Kind,
    /// Who may send it.
    pub senders: &'static [Role],
    /// The revisions that define it in this way.
    pub span: Span,
    /// The shape of its params.
    pub params: &'static Shape,
    /// The shape of its result. A notification has none.
    pub result: Option<&'static Shape>,
    pub(super) always_has_params: bool,
}

impl Method {
    /// Every method of a revision.
    pub fn all(revision: Revision) -> impl Iterator<Item = &'static Self> {
        super::METHODS.iter().filter(move |method| method.span.contains(revision))
    }

    /// Whether `params` must be present.
    pub(crate) fn needs_params(&self, revision: Revision) -> bool {
        self.always_has_params || !self.params.allows_empty_object(revision)
    }

    pub(super) const fn since(self, first: Revision) -> Self {
        Self { span: self.span.since(first), ..self }
    }

    pub(super) const fn until(self, last: Revision) -> Self {
        Self { span: self.span.until(last), ..self }
    }
}
