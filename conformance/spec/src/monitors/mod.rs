//! Pure functions from a conversation to evidence for and against requirements.

mod case;
mod findings;
mod server;

pub use findings::{Evidence, Finding, Findings};

use crate::Profile;
use crate::conversation::Conversation;
use crate::shapes::Shapes;

/// Judges all that the peer did in `conversation`.
pub fn judge(profile: &Profile, conversation: &Conversation, shapes: &Shapes) -> Findings {
    let case = case::Case::new(profile, conversation, shapes);
    server::judge(&case);
    case.into_findings()
}
