//! One row of the catalogue, and the words in which rows are written.

use super::sections::Section;
use crate::{Revision, Role, Transport};

/// How strongly a requirement binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// A MUST under every fair reading. Only this level can fail.
    Must,
    /// A MUST that has another fair reading.
    Debatable,
    /// A SHOULD.
    Should,
    /// No rule forbids the behaviour, but it does harm.
    Practice,
}

impl Level {
    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Must => "MUST",
            Self::Debatable => "MUST, with another fair reading",
            Self::Should => "SHOULD",
            Self::Practice => "good practice",
        }
    }
}

/// Whether a monitor judges a requirement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// A monitor judges it.
    Checked,
    /// None does, for this reason.
    Excused(&'static str),
}

/// What a sound verdict on a requirement rests on. A recording can give the first three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// A message, with the request that it is about.
    Messages,
    /// All that one client sent and was sent, with nothing missing and nothing of another client's.
    WholeSession,
    /// The capabilities that the server declared.
    Declaration,
    /// Something wrong or unusual, which we send on purpose.
    Provocation,
    /// A control: the same again with one thing changed, a health check, or a wait of our own.
    Control,
    /// The value of a credential or of a session's id.
    Secret,
}

/// One thing that the specification asks of a server, a client or a host.
#[derive(Debug)]
#[non_exhaustive]
pub struct Requirement {
    /// The stable id, such as `jsonrpc.response.same-id`.
    pub id: &'static str,
    /// The side of the wire that it binds. A host is on its clients' side.
    pub role: Role,
    /// The rule in one line.
    pub text: &'static str,
    /// How to mend a failure.
    pub mend: &'static str,
    /// Whether it is checked.
    pub status: Status,
    /// What a verdict on it rests on.
    pub basis: Basis,
    /// The transports on which it binds.
    pub transports: &'static [Transport],
    /// What the peer must claim for the rule to apply: a capability's path, or an optional behaviour.
    pub needs: Option<&'static str>,
    /// What would let the rule be exercised when it was not.
    pub reach: &'static str,
    /// Whether it stands for a whole feature, so that a report must say if it could not be tried.
    pub is_feature: bool,
    /// A member of a tool. The rule passes only if every callable tool that has it has succeeded.
    pub each_tool_with: Option<&'static str>,
    pub(super) is_of_hosts: bool,
    /// Whether it forbids a crash or a hang, as no sentence of the specification does.
    pub is_unwritten: bool,
    level: Level,
    /// The level before some revision, where it differs.
    earlier: Option<(Revision, Level)>,
    first: Revision,
    last: Revision,
    section: Section,
}

impl PartialEq for Requirement {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Requirement {
    /// Whom it binds: `server`, `client` or `host`.
    pub fn party(&self) -> &'static str {
        if self.is_of_hosts { "host" } else { self.role.name() }
    }

    /// Whether `revision` has this requirement.
    pub fn exists_in(&self, revision: Revision) -> bool {
        (self.first..=self.last).contains(&revision)
    }

    /// The revisions that have it, oldest first.
    pub fn revisions(&self) -> impl Iterator<Item = Revision> {
        Revision::ALL.into_iter().filter(|&revision| self.exists_in(revision))
    }

    /// How strongly it binds in `revision`.
    pub fn level(&self, revision: Revision) -> Level {
        match self.earlier {
            Some((before, level)) if revision < before => level,
            _ => self.level,
        }
    }

    /// What reports call its level.
    pub fn label(&self, revision: Revision) -> &'static str {
        if self.is_unwritten { "no crash or hang" } else { self.level(revision).name() }
    }

    /// The address of the text that it restates.
    pub fn link(&self, revision: Revision) -> String {
        self.section.link(revision)
    }
}

/// A rule that every fair reading of `section` demands. Only such a rule can fail.
pub(super) const fn must(id: &'static str, section: Section) -> Requirement {
    Requirement {
        id,
        role: Role::Server,
        text: "",
        mend: "",
        status: Status::Checked,
        basis: Basis::Messages,
        transports: &Transport::ALL,
        needs: None,
        reach: "The peer never did what these rules govern.",
        is_feature: false,
        each_tool_with: None,
        is_of_hosts: false,
        is_unwritten: false,
        level: Level::Must,
        earlier: None,
        first: Revision::V2024_11_05,
        last: Revision::NEWEST,
        section,
    }
}

/// A MUST that a careful reader could take another way. It warns.
pub(super) const fn debatable(id: &'static str, section: Section) -> Requirement {
    Requirement { level: Level::Debatable, ..must(id, section) }
}

/// A SHOULD. It warns.
pub(super) const fn should(id: &'static str, section: Section) -> Requirement {
    Requirement { level: Level::Should, ..must(id, section) }
}

/// Behaviour that does harm, though no sentence forbids it. It warns.
pub(super) const fn practice(id: &'static str, section: Section) -> Requirement {
    Requirement { level: Level::Practice, ..must(id, section) }
}

impl Requirement {
    pub(super) const fn of_clients(self) -> Self {
        Self { role: Role::Client, ..self }
    }

    pub(super) const fn of_hosts(self) -> Self {
        Self { is_of_hosts: true, ..self.of_clients() }
    }

    /// A crash fails as a broken MUST does, though no sentence of the specification forbids one.
    pub(super) const fn unwritten(self) -> Self {
        Self { is_unwritten: true, ..self }
    }

    /// The rule, in our own words.
    pub(super) const fn says(self, text: &'static str) -> Self {
        Self { text, ..self }
    }

    /// How to fix a failure.
    pub(super) const fn mend(self, mend: &'static str) -> Self {
        Self { mend, ..self }
    }

    pub(super) const fn excused(self, reason: &'static str) -> Self {
        Self { status: Status::Excused(reason), ..self }
    }

    pub(super) const fn since(self, first: Revision) -> Self {
        Self { first, ..self }
    }

    pub(super) const fn until(self, last: Revision) -> Self {
        Self { last, ..self }
    }

    pub(super) const fn only_in(self, revision: Revision) -> Self {
        self.since(revision).until(revision)
    }

    /// Only in the revisions that open with `initialize`.
    pub(super) const fn handshake(self) -> Self {
        self.until(Revision::V2025_11_25)
    }

    /// Only in the revisions that have no handshake.
    pub(super) const fn stateless(self) -> Self {
        self.since(Revision::V2026_07_28)
    }

    pub(super) const fn before(self, revision: Revision, level: Level) -> Self {
        Self { earlier: Some((revision, level)), ..self }
    }

    pub(super) const fn on(self, transports: &'static [Transport]) -> Self {
        Self { transports, ..self }
    }

    pub(super) const fn stdio(self) -> Self {
        self.on(&[Transport::Stdio])
    }

    /// Only on Streamable HTTP, in the revisions that define it.
    pub(super) const fn http(self) -> Self {
        let first = if matches!(self.first, Revision::V2024_11_05) { Revision::V2025_03_26 } else { self.first };
        self.on(&[Transport::Http]).since(first)
    }

    pub(super) const fn sse(self) -> Self {
        self.on(&[Transport::Sse]).handshake()
    }

    /// It binds only a peer that declares this capability, or shows this optional behaviour.
    pub(super) const fn needs(self, claim: &'static str) -> Self {
        Self { needs: Some(claim), ..self }
    }

    /// What a verdict needs beyond the messages, which decides whether a recording is judged by it.
    pub(super) const fn rests_on(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }

    pub(super) const fn feature(self) -> Self {
        Self { is_feature: true, ..self }
    }

    pub(super) const fn each_tool_with(self, member: &'static str) -> Self {
        Self { each_tool_with: Some(member), ..self }
    }

    /// The advice for a run that never exercised it.
    pub(super) const fn reach(self, reach: &'static str) -> Self {
        Self { reach, ..self }
    }
}
