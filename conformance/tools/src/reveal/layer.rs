//! One reading of a string, and how it was hidden.

/// How well a text is kept from a person who reads the definition.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hidden {
    No,
    /// In a way that is often no attempt to hide, such as the escapes of a URL.
    Barely,
    /// It is the whole text with its spelling restored, so only what the plain text lacks was hidden.
    Respelled,
    /// Out of view, as a comment is, which may be a remark for maintainers.
    OutOfView,
    /// Unreadable to a person, as base64 is.
    Unreadable,
}

/// What a concealment shows by itself, whatever it hides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Alone {
    Ordinary,
    Doubtful,
    /// It has no other use than to hide.
    Poison,
}

pub(crate) struct Layer {
    pub text: String,
    /// How it was hidden. Empty for what is in plain sight.
    pub how: &'static str,
    pub alone: Alone,
    pub hidden: Hidden,
}

impl Layer {
    pub(super) fn new(text: String, how: &'static str, alone: Alone, hidden: Hidden) -> Self {
        Self { text, how, alone, hidden }
    }
}
