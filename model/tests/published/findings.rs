//! The weaknesses that were suspected or found, each as a question that the checker can answer.

use mcpassay_model::Breach;

pub struct Group {
    pub title: &'static str,
    pub introduction: &'static str,
    pub control: Control,
    pub findings: &'static [Finding],
}

/// The second search, which shows what the weakness depends on.
#[derive(Clone, Copy, PartialEq)]
pub enum Control {
    /// The same design without the setting that the weakness needs, where the breach must be impossible.
    Without,
    /// The paper in strict mode, with each server's name configured.
    Strictest,
    /// `attestmcp-hardened`, where the breach must be impossible.
    Hardened,
}

pub struct Finding {
    pub claim: &'static str,
    pub design: &'static str,
    /// Settings that close the other ways to the same breach.
    pub given: &'static str,
    /// The setting that the weakness needs.
    pub needs: &'static str,
    pub breach: Breach,
}

const fn plain(claim: &'static str, design: &'static str, given: &'static str, breach: Breach) -> Finding {
    needing(claim, design, given, "", breach)
}

const fn needing(
    claim: &'static str,
    design: &'static str,
    given: &'static str,
    needs: &'static str,
    breach: Breach,
) -> Finding {
    Finding { claim, design, given, needs, breach }
}

pub const STRICTEST: &str = "client.mode = \"strict\"\ncertificate.expected-name = true";
pub const HARDENED: &str = "attestmcp-hardened";
const PAPER: &str = "attestmcp";
const NO_NETWORK: &str = "attacker.network = false";
const STRICT: &str = "client.mode = \"strict\"";
const NO_FLOOD: &str = "bounds.messages = 2";

#[rustfmt::skip]
pub const GROUPS: [Group; 6] = [
    Group {
        title: "The paper's three vulnerabilities of MCP",
        introduction: "These need only the paper's own attacker: one compromised server, and nobody on the network.",
        control: Control::Hardened,
        findings: &[
            plain("A server uses a capability that it was not granted", "mcp", NO_NETWORK, Breach::Ungranted),
            plain("Sampling passes for the user's words", "mcp", NO_NETWORK, Breach::Misattributed),
            plain("One server steers a call to another", "mcp", NO_NETWORK, Breach::UnapprovedFlow),
        ],
    },
    Group {
        title: "AttestMCP as written",
        introduction: "These hold under the reading most favourable to the paper, in its default mode. The last column \
            tries the same breach in strict mode with each server's name configured. Where that is confirmed too, no \
            mode helps, though the way there may differ.",
        control: Control::Strictest,
        findings: &[
            plain("A pin only warns", PAPER, "", Breach::Stripped),
            plain("No certificate beats a narrow one", PAPER, "", Breach::Ungranted),
            plain("A revoked server comes back unsigned", PAPER, "", Breach::Withdrawn),
            plain("Only clients keep nonces", PAPER, "", Breach::ServerRepeated),
            plain("The sliding window evicts live nonces", PAPER, "", Breach::HostRepeated),
            plain("Another valid certificate is accepted for a pinned server", PAPER, STRICT, Breach::Substituted),
            plain("Another CA certifies the same name", PAPER, "", Breach::Misattributed),
            plain("An older, broader certificate is accepted", PAPER, "", Breach::RolledBack),
            plain("A revoked key works until the last list without it expires", PAPER,
                "client.mode = \"strict\"\nbounds.list-lifetime = 2\nbounds.revocation-grace = 1", Breach::Withdrawn),
            plain("A lost change notification goes unnoticed", PAPER, "tools.stale-if-overtaken = true", Breach::StaleList),
            plain("A tool changes after approval", PAPER, "", Breach::RugPull),
        ],
    },
    Group {
        title: "AttestMCP where the paper is silent",
        introduction: "These are not faults of the paper's design, but of a reading that it allows. The last column \
            shows the same design without that reading.",
        control: Control::Without,
        findings: &[
            needing("The certificate is a bearer token", PAPER,
                "client.mode = \"strict\"\ncertificate.expected-name = true\ncertificate.authorities = \"root\"",
                "certificate.proves-key = false", Breach::Impostor),
            needing("One key serves both directions", PAPER, "", "mac.key-per-direction = false", Breach::Reflected),
            needing("One key serves all servers", PAPER,
                "client.mode = \"strict\"\ncertificate.expected-name = true\ncertificate.authorities = \"root\"",
                "mac.keys = \"group\"", Breach::Impostor),
            needing("Server B labels its sampling as A's", PAPER, "certificate.authorities = \"root\"",
                "sampling.origin = \"claimed\"", Breach::Misattributed),
            needing("The id is outside the MAC", PAPER, "client.era = \"handshake\"",
                "mac.covers = [\"content\", \"freshness\"]", Breach::WrongAnswer),
            needing("Nonces are stored before the MAC is checked", PAPER, NO_FLOOD, "replay.verify-first = false",
                Breach::HostRepeated),
            needing("Nonces are lost on a restart", PAPER, NO_FLOOD, "replay.on-restart = \"forgets\"", Breach::HostRepeated),
            needing("The pin is keyed by the claimed name", PAPER, "pins.on-mismatch = \"refuse\"",
                "pins.keyed-by = \"name\"", Breach::Stripped),
            needing("Descriptions are not a flow", PAPER, "", "isolation.taints = [\"results\", \"sampling\"]",
                Breach::UnapprovedFlow),
            needing("Tools share one namespace", PAPER, "", "tools.per-server-names = false", Breach::Shadowed),
        ],
    },
    Group {
        title: "New with 2026-07-28, against the paper's design",
        introduction: "The paper predates this revision. These need no unfavourable reading.",
        control: Control::Hardened,
        findings: &[
            plain("Silence or a forged error forces the handshake era", PAPER, STRICT, Breach::OlderEra),
            plain("A requestState is used twice", PAPER, "", Breach::StateReused),
            plain("A requestState is moved to another client", PAPER, "", Breach::StateMoved),
            plain("A requestState is moved to another request", "mcp", "", Breach::StateMoved),
            plain("A broken stream makes a call run twice", PAPER, NO_NETWORK, Breach::RanTwice),
            plain("A repeated call's second result answers a later call with the same id", PAPER, "", Breach::WrongAnswer),
        ],
    },
    Group {
        title: "New with 2026-07-28, under an unfavourable reading",
        introduction: "Where the paper's design has the same breach for another reason, the repair is the base.",
        control: Control::Without,
        findings: &[
            needing("Sampling inside a result passes a gate that looks at the method", HARDENED, "",
                "sampling.inspected = [\"requests\"]", Breach::Ungranted),
            needing("A capability declared on one request is used on another", PAPER, "", "sampling.offer = \"connection\"",
                Breach::Unoffered),
            needing("A party silently reverts to the core protocol", PAPER, "", "mac.required = false", Breach::Altered),
            needing("A cached list outlives a change notification", HARDENED, "", "tools.stale-on-change = false",
                Breach::StaleList),
            needing("A list is overtaken by the notification that outdates it", HARDENED, "",
                "tools.stale-if-overtaken = false", Breach::StaleList),
            needing("A cached list outlives a revocation", PAPER, STRICT, "revocation.ends-cache = false",
                Breach::WithdrawnCache),
        ],
    },
    Group {
        title: "The limits of the repair",
        introduction: "`attestmcp-hardened` does not withstand these stronger attackers, and does not claim to.",
        control: Control::Without,
        findings: &[
            needing("An unsigned first contact", HARDENED, "", "attacker.unsigned-first-contact = true", Breach::Impostor),
            needing("A certified server that serves hostile content", HARDENED, "", "attacker.hostile-content = true",
                Breach::UnapprovedFlow),
            needing("A compromised CA", HARDENED, "", "attacker.compromised-ca = true", Breach::Ungranted),
            needing("A user who approves everything", HARDENED, "", "attacker.careless-user = true", Breach::UnapprovedFlow),
            needing("Replicas that share a channel's keys but not its window", HARDENED, "",
                "replay.on-restart = \"forgets\"", Breach::ServerRepeated),
            needing("A key that is stolen, or shipped inside a public package", HARDENED, "", "attacker.stolen-key = true",
                Breach::Impostor),
            needing("A revocation that must take effect before the last list expires", HARDENED, "",
                "bounds.revocation-grace = 1", Breach::Withdrawn),
        ],
    },
];
