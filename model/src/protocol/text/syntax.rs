//! A file as it was written.

use super::source::Span;

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct File {
    pub name: Name,
    pub base: Option<Base>,
    pub items: Vec<Item>,
}

/// What a design extends.
#[derive(Clone, Debug)]
pub(crate) enum Base {
    BuiltIn(Name),
    Path(Name),
}

#[derive(Clone, Debug)]
pub(crate) enum Item {
    Declare(Vec<(Name, Declaration)>),
    Role(Name, Vec<Rule>),
    Property(Box<Property>),
    Storage(Storage, Vec<Name>),
    Bounds(Vec<(Name, Expr)>),
    Set(Name, Expr),
    Expect(Vec<Name>, bool),
    Patch(Patch, Name, Vec<Statement>),
    DropRule(Name),
    DropProperty(Name),
}

/// What a name stands for, throughout the protocol.
#[derive(Clone, Debug)]
pub(crate) enum Declaration {
    Agent {
        roles: Vec<Name>,
        traits: Vec<Trait>,
    },
    /// With no values, a type of fresh values.
    Type(Vec<Name>),
    Constant,
    Option(Expr),
    Message(Vec<Field>),
    Key(Vec<Name>),
    Define(Vec<Name>, Expr),
    Channel(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trait {
    Compromised,
    Compromisable,
    Restarts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Durable,
    Shared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Patch {
    Replace,
    Before,
    After,
}

/// A field of a message, a parameter of a rule, or a fresh value.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: Name,
    pub of_type: Option<Name>,
    pub optional: bool,
}

/// The name of the rule that sets an agent up.
pub(crate) const INIT: &str = "init";

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub name: Name,
    pub replaces: bool,
    pub parameters: Vec<Field>,
    pub body: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub action: Action,
    pub label: Option<Name>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Fresh(Vec<Field>),
    Let(Expr, Expr),
    Receive {
        channel: Name,
        from: Option<Expr>,
        message: Expr,
    },
    ReceiveReply(Expr),
    Send {
        channel: Name,
        to: Option<Expr>,
        message: Expr,
    },
    Reply(Expr),
    Leak(Expr),
    Require(Condition),
    Store(Fact),
    Read(Fact),
    Take(Fact),
    Remove(Fact),
    Event(Fact),
    /// Each condition with its block, and the block of `else`.
    If(Vec<(Condition, Vec<Statement>)>, Vec<Statement>),
    /// What a patch has put in one statement's place.
    Block(Vec<Statement>),
}

impl Statement {
    pub fn blocks(&self) -> Vec<&Vec<Statement>> {
        match &self.action {
            Action::If(arms, otherwise) => arms.iter().map(|(_, block)| block).chain([otherwise]).collect(),
            Action::Block(block) => vec![block],
            _ => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Vec<Statement>> {
        match &mut self.action {
            Action::If(arms, otherwise) => arms.iter_mut().map(|(_, block)| block).chain([otherwise]).collect(),
            Action::Block(block) => vec![block],
            _ => Vec::new(),
        }
    }
}

/// Every statement of `block`, however deep.
pub(crate) fn statements(block: &[Statement]) -> Vec<&Statement> {
    let with_inner = |statement| {
        [statement].into_iter().chain(Statement::blocks(statement).into_iter().flat_map(|block| statements(block)))
    };
    block.iter().flat_map(with_inner).collect()
}

/// A row of a table, or an event.
#[derive(Clone, Debug)]
pub(crate) struct Fact {
    pub name: Name,
    pub arguments: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub form: Logic,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Logic {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    Equal(Expr, Expr),
    /// Both are numbers, and whether the first is less is as given.
    Less(Expr, Expr, bool),
    Is(Expr, Expr),
    Honest(Expr),
    Row(Fact),
    True(Expr),
}

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub form: Form,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Form {
    Name(String),
    Typed(Name, Name),
    Wildcard,
    Number(i32),
    Text(String),
    Call(Name, Vec<Expr>),
    Tuple(Vec<Expr>),
    /// The first operand, and each further one with whether it is subtracted.
    Sum(Box<Expr>, Vec<(bool, Expr)>),
    /// The value if the option is on, and `none` otherwise.
    Optional(Box<Expr>, Name),
}

#[derive(Clone, Debug)]
pub(crate) struct Property {
    pub name: Name,
    pub description: Option<String>,
    pub claim: Claim,
    pub events: Vec<Fact>,
    /// Whether `events` are joined by `then`.
    pub ordered: bool,
    pub condition: Option<Condition>,
    pub unless: Vec<Fact>,
    /// What follows the colon.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Claim {
    Secret(Expr),
    Agreement { after: Vec<Fact>, injective: bool },
    Invariant,
    Witness,
}
