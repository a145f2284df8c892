//! Pure functions from a conversation to evidence for and against requirements.

mod case;
mod client;
mod findings;
mod server;
mod trace_context;

pub use findings::{Evidence, Finding, Findings};

use crate::conversation::Conversation;
use crate::shapes::Shapes;
use crate::{Profile, Role};

/// Judges all that the peer did in `conversation`.
pub fn judge(profile: &Profile, conversation: &Conversation, shapes: &Shapes) -> Findings {
    let case = case::Case::new(profile, conversation, shapes);
    match profile.role {
        Role::Server => server::judge(&case),
        Role::Client => client::judge(&case),
    }
    case.into_findings()
}
