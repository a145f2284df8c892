//! Tests of the mock server.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::*;
use crate::net::recorder::Recorder;

#[tokio::test]
async fn each_parked_answer_is_kept_for_the_events_of_its_own_stream() {
    let (recorder, _events) = Recorder::new(Arc::new(Semaphore::new(1)));
    let server = MockServer {
        responder: Responder::new(Conversation::new(Role::Server, Transport::Http), recorder, Style::default()),
        transport: Transport::Http,
        revision: Cell::new(Some(Revision::V2025_11_25)),
        origin: String::new(),
        timeout: Duration::from_secs(1),
        by_hand: false,
        cues: RefCell::default(),
        channels: RefCell::default(),
        connections: Cell::new(0),
        idle: RefCell::default(),
        sessions: RefCell::default(),
        parked: RefCell::default(),
        heard: Notify::new(),
        quiet_since: Cell::new(Instant::now()),
        cued: Cell::new(false),
    };
    for id in [1, 2] {
        let label = |event: &str| Act::Label { id: format!("{id}/{event}"), retry_ms: None };
        let request = json!({"jsonrpc": "2.0", "id": id, "method": "ping"});
        Turn::new(&server, 0, request, None, vec![Act::Park, label("a"), label("b")]).play().await;
    }
    let answered = ["1/a", "1/b", "2/a", "2/b"].map(|event| server.parked.borrow()[event]["id"].clone());
    assert_eq!(answered, [1, 1, 2, 2]);
}
