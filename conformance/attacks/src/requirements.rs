//! The requirements of `docs/attestmcp.md`, each in one line.

use mcpassay_attest::Profile::{self, Hardened, Paper};
use mcpassay_harness::Error;
use mcpassay_harness::run::filter::Filter;
use mcpassay_reports::Outcome;
use mcpassay_spec::{Role, Transport};

#[derive(Clone, Copy, PartialEq)]
enum Binds {
    Client,
    Server,
    Both,
    /// A host or a CA.
    Neither,
}
use Binds::{Both, Client, Neither, Server};

pub struct Requirement {
    pub number: u16,
    binds: Binds,
    profile: Option<Profile>,
    pub rule: &'static str,
}

const fn row(number: u16, binds: Binds, profile: Option<Profile>, rule: &'static str) -> Requirement {
    Requirement { number, binds, profile, rule }
}

pub fn id(number: u16) -> String {
    format!("AT-{number}")
}

/// The requirements that the globs of `--only` choose.
pub fn filter(only: &[String]) -> Result<Filter, Error> {
    Filter::new(only, ALL.iter().map(|row| id(row.number)), "requirement of AttestMCP, such as AT-503")
}

impl Requirement {
    pub fn describe(&self, outcome: &mut Outcome) {
        (outcome.level, outcome.rule, outcome.link) = ("MUST".into(), self.rule.into(), "docs/attestmcp.md".into());
    }

    pub fn binds(&self, role: Role, profile: Profile) -> bool {
        let own = if role == Role::Client { Client } else { Server };
        [own, Both].contains(&self.binds) && self.profile.is_none_or(|only| only == profile)
    }

    pub fn applies_over(&self, transport: Transport) -> bool {
        transport == Transport::Http || !matches!(self.number, 510 | 904)
    }

    /// What a run that had no check for it lacked.
    pub fn needs(&self, role: Role) -> &'static str {
        match (self.number, role) {
            (302 | 303, Role::Server) => "a command that starts {server} as the plain server behind it",
            (408, _) => "a command that takes {server_id}",
            (409, _) => "--gateway, and a client of both eras",
            (602, _) => "a client of the handshake era",
            (603, _) => "a client of 2026-07-28",
            (901 | 902 | 904, _) => "a refusal, and the program gave none",
            (_, Role::Client) => "--gateway",
            (_, Role::Server) => "a run that is not cut short",
        }
    }
}

const HARDENED: Option<Profile> = Some(Hardened);

pub const ALL: &[Requirement] = &[
    row(101, Both, None, "Text that is not strict JSON is refused."),
    row(102, Both, None, "An integer that a double cannot hold is refused."),
    row(103, Both, None, "Signatures are verified strictly."),
    row(104, Both, None, "MACs are compared in constant time, and secrets are random and kept."),
    row(105, Both, HARDENED, "Values travel in the escaped form, and a malformed escape is refused."),
    row(201, Client, None, "Malformed credentials are refused."),
    row(202, Client, None, "A certificate needs a path to a root."),
    row(203, Client, None, "Every certificate on the path must verify."),
    row(204, Client, None, "An early or expired certificate is refused."),
    row(205, Client, HARDENED, "An issuer certifies only names in its namespace."),
    row(206, Client, None, "A revoked certificate is refused."),
    row(207, Client, None, "Each issuer needs a current revocation list."),
    row(208, Neither, None, "A CA establishes who owns a name."),
    row(209, Neither, None, "A CA publishes short-lived lists."),
    row(301, Both, None, "A value that is no message is refused."),
    row(302, Both, None, "A sender removes reserved members before it adds its own."),
    row(303, Both, None, "A message is delivered without its hello or envelope."),
    row(304, Both, None, "Nothing depends on the entry among the extensions."),
    row(401, Client, None, "A client begins with a hello, and seals what follows."),
    row(402, Server, None, "A malformed or weak hello is refused."),
    row(403, Server, HARDENED, "A hello for another endpoint is refused."),
    row(404, Server, None, "A hello whose signature does not verify is refused."),
    row(405, Server, None, "A server answers a hello with its own, and seals what follows."),
    row(406, Client, None, "The server's hello must be well formed, and signed with the certificate's key."),
    row(407, Client, HARDENED, "A certificate for another endpoint is refused."),
    row(408, Client, None, "A configured name must be the certificate's."),
    row(409, Client, HARDENED, "Only a signed error allows the fall back to the handshake era."),
    row(410, Client, None, "A refused answer changes nothing."),
    row(411, Both, None, "A channel does not outlive its process."),
    row(412, Client, None, "A channel ends when its credentials lapse."),
    row(413, Client, HARDENED, "A first contact on a shared endpoint needs a name to expect."),
    row(414, Client, HARDENED, "The newest certificate limits older channels too."),
    row(501, Both, None, "A message without an envelope is refused."),
    row(502, Both, None, "A malformed envelope, or one of an unknown channel, is refused."),
    row(503, Both, None, "A message whose MAC is wrong is refused."),
    row(504, Both, Some(Paper), "A timestamp is good for 30 seconds either way."),
    row(505, Client, Some(Paper), "The last 1,000 nonces are refused."),
    row(506, Both, HARDENED, "Each sequence number is taken once, in any order within the window."),
    row(507, Both, HARDENED, "The application is warned of a gap."),
    row(508, Both, HARDENED, "A response must answer a request that is still unanswered."),
    row(509, Client, HARDENED, "A request is not sent again because its answer was lost."),
    row(510, Server, None, "A server acts on the body, not on HTTP headers."),
    row(511, Client, HARDENED, "A new channel begins with the warning of a gap."),
    row(601, Both, None, "A client's request needs the capability in the certificate."),
    row(602, Client, None, "A server's request needs the capability in the certificate."),
    row(603, Client, None, "So does a request that is nested in a result."),
    row(604, Both, HARDENED, "Only the tools in the certificate are listed and called."),
    row(605, Client, None, "Capabilities that the certificate lacks are hidden from the application."),
    row(606, Client, None, "Sampling is tagged with the server's name."),
    row(607, Server, HARDENED, "A requestState is good once, for the client and request that it was given for."),
    row(608, Server, HARDENED, "A call runs only if its tool is still the one that was approved."),
    row(609, Client, HARDENED, "A call names the approved form of its tool, which no later certificate changes."),
    row(701, Client, None, "The mode and the pin decide on a server without credentials."),
    row(702, Client, None, "An unsigned server's sampling is tagged as unverified."),
    row(703, Client, None, "Pins are recorded, and survive a restart."),
    row(704, Client, HARDENED, "A pinned server keeps its identity, and its epoch does not fall."),
    row(705, Client, None, "A damaged store of pins is never an empty one."),
    row(801, Neither, None, "A host stops flows as its isolation level says."),
    row(802, Neither, None, "A consent lets one message pass."),
    row(803, Neither, None, "A host shows whose sampling it is."),
    row(804, Neither, HARDENED, "A host has a changed tool approved again."),
    row(805, Neither, None, "A host finds a tool by its server and its name."),
    row(806, Neither, HARDENED, "A host treats an overtaken list as stale."),
    row(807, Neither, None, "A host runs only the nested requests that its own request declared."),
    row(808, Neither, HARDENED, "A host asks before sampling runs on another server's text."),
    row(901, Both, None, "A refused request gets the refusal error, sealed only if the request was authentic."),
    row(902, Both, None, "Any other refused message gets the notice."),
    row(903, Both, None, "A peer's refusal is not answered, and changes nothing."),
    row(904, Both, None, "Over HTTP, a refusal has the status 400."),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_that_of_the_specification() {
        let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/attestmcp.md")).unwrap();
        let listed: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("- **AT-")).collect();
        assert_eq!(listed.len(), ALL.len());
        for (line, row) in listed.iter().zip(ALL) {
            let (number, rest) = line.split_once("** (").unwrap();
            let words: Vec<_> = rest.split([',', ';', ')']).map(str::trim).collect();
            let binds = [("client", Client), ("server", Server), ("both", Both)]
                .into_iter()
                .find(|(word, _)| *word == words[0]);
            // The one requirement of clients that also has a sentence for servers.
            let binds = if number == "604" { Both } else { binds.map_or(Neither, |(_, binds)| binds) };
            assert!(
                number == row.number.to_string() && binds == row.binds && words[1].parse().ok() == row.profile,
                "{line}"
            );
        }
    }
}
