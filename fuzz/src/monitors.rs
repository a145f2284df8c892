//! The monitors of both roles judge any transcript without a panic, and their evidence points into it.
//!
//! The input is a profile on one line, then an event on each. An event's `bytes` may be JSON itself and not a string,
//! so that mutations reach inside messages.

use mcpassay_spec::PeerInfo;
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::monitors::{self, Finding};
use mcpassay_spec::shapes::Shapes;
use mcpassay_spec::transcript::Event;
use serde_json::Value;

pub fn check(bytes: &[u8]) -> bool {
    let mut lines = crate::lines(bytes);
    let Some(Ok(peer)) = lines.next().map(serde_json::from_slice::<PeerInfo>) else { return false };
    let mut conversation = Conversation::new(peer.role.other(), peer.transport);
    lines.filter_map(event).for_each(|event| conversation.push(event));
    let findings = monitors::judge(&peer, &conversation, &Shapes::default());
    for (id, evidence) in &findings.evidence {
        assert_eq!(evidence.requirement.role, peer.role, "{id} binds the other side");
        assert!(evidence.events.iter().all(|&at| at < conversation.events.len()), "{id} points past the transcript");
        assert!(evidence.finding <= Finding::Held || !evidence.expected.is_empty(), "{id} accuses without a word");
    }
    !findings.evidence.is_empty()
}

fn event(line: &[u8]) -> Option<Event> {
    let mut event: Value = serde_json::from_slice(line).ok()?;
    if let Some(message) = event.get_mut("bytes").filter(|bytes| !bytes.is_string() && bytes.get("base64").is_none()) {
        *message = message.to_string().into();
    }
    serde_json::from_value(event).ok().map(Event::migrated)
}
