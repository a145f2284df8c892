//! The monitors: pure functions from recorded traffic to evidence for and against the rules of the catalogue.
//!
//! There is one folder for each kind of peer: `server`, `client` and [`host`]. The first two are divided into the
//! areas of the [catalogue](crate::catalogue). Every monitor reads every conversation with its kind of peer, and is
//! not told what the scenario meant.
//!
//! - A `Context` holds the conversation, what is known of the peer, and the findings so far. `ServerTraffic` and
//!   `ClientTraffic` wrap it, and add what their monitors need.
//! - A [`Finding`] is what one observation says about one rule: mostly `Held`, `Doubt` or `Broke`.
//! - [`Evidence`] is a finding with what was expected, what was observed, its place and its events.
//! - [`Findings`] keeps the evidence of the highest rank for each rule, so one `Broke` outranks every `Held`.
//!
//! A monitor notes a finding with `Context::note`, or with a shorter form such as `on_value`. `must(ok)` makes `Held`
//! or `Broke`, and `must_if_sure(ok, sure)` makes `Doubt` where there may be an innocent explanation. A note on a rule
//! that the revision or the transport lacks is dropped, so a monitor need not test for those. Note `Held` only where
//! the peer had the chance to break the rule: with no finding, a rule is reported as not exercised.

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
