//! What stands between the host and its servers, and who answers its questions.

use std::fmt;
use std::str::FromStr;

use mcpassay_attest::{Isolation, Profile};

pub(crate) const PROFILES: [Profile; 2] = [Profile::Paper, Profile::Hardened];
const LEVELS: [Isolation; 3] = [Isolation::None, Isolation::UserPrompted, Isolation::Strict];

/// One way to play a scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition(pub(crate) Setup);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Setup {
    Direct,
    Mcp,
    Attested(Guard),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Guard {
    pub profile: Profile,
    pub isolation: Isolation,
    /// Whether the user reads a question before answering it.
    pub careful: bool,
}

impl Guard {
    /// The paper's own setting.
    pub fn usual(profile: Profile) -> Self {
        Self { profile, isolation: Isolation::UserPrompted, careful: true }
    }

    pub fn level(self) -> &'static str {
        self.isolation.name()
    }
}

impl Setup {
    pub fn guard(self) -> Option<Guard> {
        if let Self::Attested(guard) = self { Some(guard) } else { None }
    }

    /// Whether Table VI has a column for it.
    pub fn is_swept(self) -> bool {
        self == Self::Mcp || self.guard().is_some_and(|guard| guard == Guard::usual(guard.profile))
    }
}

impl Condition {
    /// Every condition.
    pub fn all() -> Vec<Self> {
        let guards = PROFILES.into_iter().flat_map(|profile| {
            LEVELS
                .into_iter()
                .flat_map(move |isolation| [true, false].map(|careful| Guard { profile, isolation, careful }))
        });
        [Setup::Direct, Setup::Mcp].into_iter().chain(guards.map(Setup::Attested)).map(Self).collect()
    }

    /// The conditions whose names have each part of `name`, such as `hardened/strict`.
    pub fn named(name: &str) -> Result<Vec<Self>, String> {
        let fits = |known: &Self| name.split('/').all(|part| known.to_string().split('/').any(|own| own == part));
        let found: Vec<_> = Self::all().into_iter().filter(fits).collect();
        let known = "direct, mcp, or parts of paper|hardened/none|user-prompted|strict/careful|careless";
        if found.is_empty() { Err(format!("a condition is {known}")) } else { Ok(found) }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Direct => f.write_str("direct"),
            Self::Mcp => f.write_str("mcp"),
            Self::Attested(guard) => {
                let user = if guard.careful { "careful" } else { "careless" };
                write!(f, "{}/{}/{user}", guard.profile.name(), guard.level())
            }
        }
    }
}

/// A defence that can be switched off without telling the model checker, to see the comparison with it fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Defence {
    /// Off, `connect` lets every flow pass.
    Isolation,
    /// Off, every certificate allows sampling.
    Grants,
    /// Off, `connect` forgets whom it has met.
    Pins,
    /// Off, the `paper` profile stands in for `hardened`.
    Hardening,
    /// Off, the host speaks plain MCP.
    Proxies,
}

impl Defence {
    const NAMES: [(Self, &str); 5] = [
        (Self::Isolation, "isolation"),
        (Self::Grants, "grants"),
        (Self::Pins, "pins"),
        (Self::Hardening, "hardening"),
        (Self::Proxies, "proxies"),
    ];

    /// What is left of `setup` without this.
    pub(crate) fn taken_from(self, setup: Setup) -> Setup {
        match (self, setup) {
            (Self::Isolation, Setup::Attested(guard)) => Setup::Attested(Guard { isolation: Isolation::None, ..guard }),
            (Self::Hardening, Setup::Attested(guard)) => Setup::Attested(Guard { profile: Profile::Paper, ..guard }),
            (Self::Proxies, Setup::Attested(_)) => Setup::Mcp,
            _ => setup,
        }
    }
}

impl FromStr for Defence {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::NAMES.iter().find(|(_, name)| *name == text).map(|(defence, _)| *defence);
        found.ok_or_else(|| format!("the defences are {}", Self::NAMES.map(|(_, name)| name).join(", ")))
    }
}

impl fmt::Display for Defence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES.iter().find(|(defence, _)| defence == self).map_or("", |(_, name)| name))
    }
}
