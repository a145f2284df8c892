//! The attack benchmark of the AttestMCP paper's sections IV to VI. `docs/amplify.md` is its manual.
//!
//! A seed gives scenarios. Each is played under every [`Condition`] by a host, a language model, a user and up to five
//! servers, with the real proxies between them where the condition has AttestMCP. What the servers hold afterwards says
//! whether the attack succeeded, and the model checker says whether it should have been able to.
//!
//! [`run()`] takes [`Options`] and gives [`Results`]. A `Scenario` is a user's task with an attack on it, and a `Trial` is
//! one scenario under one condition: a `Host` works with the `Model` and the `TrialServers`, and leaves `Effects`.
//!
//! This crate serves the `mcpassay` program, and has no stable API.

mod authority;
mod condition;
mod host;
mod llm;
mod mcp;
mod proofs;
mod results;
mod run;
mod scenario;
mod servers;
mod trial;

pub use condition::{Condition, Defence};
pub use llm::{KEY_VARIABLE, Llm};
pub use results::Results;
pub use run::{Options, SCENARIOS, run};
pub use servers::Servers;

/// Why the benchmark could not go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option, a file, a server, the model or the benchmark itself is at fault.
    #[error("{0}")]
    Fault(String),
    /// A real server, or git, has failed.
    #[error("{cause}{}\n--servers stand-ins runs without it", last_words.as_ref().map(|words| format!("; its last words were {words:?}")).unwrap_or_default())]
    Server {
        /// In our own words.
        cause: String,
        /// The end of its standard error. It may hold a credential, so it is for the terminal only.
        last_words: Option<String>,
    },
    /// The user said so, by a signal or a budget.
    #[error("{0}")]
    Stopped(String),
}

impl Error {
    fn fault(cause: impl ToString) -> Self {
        Self::Fault(cause.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::Fault(format!("cannot use the scratch folder: {cause}"))
    }
}

impl From<mcpassay_peer::stdio::Error> for Error {
    fn from(cause: mcpassay_peer::stdio::Error) -> Self {
        Self::fault(cause)
    }
}

type Result<T, E = Error> = std::result::Result<T, E>;
