//! The built-in protocols, which are the files under `protocols/`.

/// One built-in protocol or design.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// `mcp` or `classics`.
    pub group: &'static str,
    /// The name by which commands and `extends` know it.
    pub name: &'static str,
    /// Its file.
    pub text: &'static str,
}

impl Entry {
    /// What it is, in a line: its file's first.
    pub fn summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches(['#', ' '])
    }
}

macro_rules! entries {
    ($($group:literal: [$($name:literal),* $(,)?]),* $(,)?) => {
        &[$($(Entry {
            group: $group,
            name: $name,
            text: include_str!(concat!("../../protocols/", $group, "/", $name, ".protocol")),
        }),*),*]
    };
}

const ENTRIES: &[Entry] = entries! {
    "mcp": [
        "oauth-code", "sep-2468", "sep-2468-without-iss", "bearer-tokens", "rfc-8707", "token-passthrough",
        "no-passthrough", "oauth-proxy", "per-client-consent", "http-sessions", "bound-sessions", "session-state",
        "sep-2567-bearer", "sep-2567", "tasks", "sep-2663", "form-elicitation", "url-elicitation", "sep-1036",
        "shared-cache", "sep-2549", "header-routing", "sep-2243", "sse-streams", "sep-1699", "server-requests",
        "sep-2260", "request-state", "sep-2322", "sep-2322-single-use", "handshake-capabilities", "sep-2575",
        "cancellation", "cancellation-unique-ids",
    ],
    "classics": [
        "needham-schroeder", "needham-schroeder-lowe", "needham-schroeder-symmetric", "needham-schroeder-amended",
        "denning-sacco", "denning-sacco-named", "woo-lam", "woo-lam-named", "yahalom", "yahalom-ban", "otway-rees",
        "andrew-rpc", "andrew-rpc-lowe", "wide-mouthed-frog", "wide-mouthed-frog-tagged", "diffie-hellman",
        "station-to-station", "station-to-station-named", "forward-secrecy", "iso-9798-2", "iso-9798-2-named",
        "iso-9798-3-draft", "iso-9798-3", "counter-token", "counter-token-durable", "single-sign-on",
        "single-sign-on-audience",
    ],
};

/// Every built-in protocol, each before the designs that extend it. A later release may add some.
pub fn library() -> impl Iterator<Item = Entry> + Clone {
    ENTRIES.iter().copied()
}
