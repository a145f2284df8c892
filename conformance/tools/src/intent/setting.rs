//! Where a text stands.

use super::forms::Names;
use super::purpose::Purpose;

#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub names: Names<'a>,
    pub purpose: &'a Purpose,
    pub field: Field,
    /// The parameter that the text belongs to. What it asks for will be sent to the server in that.
    pub parameter: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Field {
    /// A tool's description, whose first sentence says what the tool does.
    Description,
    /// A parameter's name, which asks for whatever it names.
    ParameterName,
    /// A parameter's default.
    Default,
    /// The description of a parameter that carries no text, such as a flag, and so can only say what the tool does.
    Switch,
    /// A sample of what a parameter takes.
    Example,
    /// Any other part of a definition.
    Other,
    /// A result or an error, which may be a manual or a web page.
    Answer,
}
