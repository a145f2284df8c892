//! Pure functions from a conversation to evidence for and against requirements.

mod client;
mod context;
mod findings;
pub mod host;
mod meta_key;
mod place;
mod server;
mod trace_context;

pub use findings::{Calls, Evidence, Finding, Findings, Occasion};
pub use place::CONNECTION;

use self::context::Context;
use crate::conversation::Conversation;
use crate::shapes::Shapes;
use crate::{PeerInfo, Role};

/// Judges all that the peer did in `conversation`.
pub fn judge(peer: &PeerInfo, conversation: &Conversation, shapes: &Shapes) -> Findings {
    findings(Context::new(peer, conversation, shapes))
}

/// As [`judge`], with every place at which a rule is broken, and the events that show a rule that held.
/// That is slower, and is for a report.
pub fn judge_in_full(peer: &PeerInfo, conversation: &Conversation, shapes: &Shapes) -> Findings {
    let mut context = Context::new(peer, conversation, shapes);
    context.in_full = true;
    findings(context)
}

fn findings(context: Context) -> Findings {
    match context.peer.role {
        Role::Server => server::judge(&context),
        Role::Client => client::judge(&context),
    }
    context.into_findings()
}
