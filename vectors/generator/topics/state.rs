//! `requestState` in multi round-trip requests.

use serde_json::{Value, json};

use crate::parts::*;
use crate::script::*;
use crate::topic::Class::*;
use crate::topic::Topic;

const REFUSED: &str = "bad-request-state";

fn offer(s: &mut Script) {
    let asked = s.passes(call(1).with("params _meta progressToken", 1));
    s.replies(asked, result(1, json!({"resultType": "input_required", "requestState": "opaque"})));
}

fn retry() -> Value {
    call(2).with("params requestState", "opaque").with("params inputResponses a action", "accept")
}

pub fn topic() -> Topic {
    let mut topic = Topic::new("state");
    topic.on_channel(HARDENED_SERVER, ("used-once", 607, Replay, "Each offer allows one retry."), |s| {
        offer(s);
        offer(s);
        s.passes(retry());
        s.passes(retry());
        s.denies(retry(), REFUSED);
    });
    topic.on_channel(HARDENED_SERVER, ("never-offered", 607, Forgery, "The client made it up."), |s| {
        s.denies(retry(), REFUSED);
        s.denies(retry().with("params requestState", Value::Null), REFUSED);
    });
    topic.script(HARDENED_SERVER, ("offered-with-hello", 607, Forgery, "The answer to a hello offers nothing."), |s| {
        s.exchange(request(0, "server/discover"), result(0, json!({"requestState": "opaque"})));
        s.denies(request(1, "server/discover").with("params requestState", "opaque"), REFUSED);
    });
    topic.on_channel(PAPER_SERVER, ("not-checked", 607, FalseRefusal, "The paper predates requestState."), |s| {
        s.passes(retry());
    });
    for (name, path, value) in [
        ("changed", "params requestState", "other"),
        ("other-tool", "params name", "delete"),
        ("other-arguments", "params arguments path", "keys.txt"),
        ("other-method", "method", "tools/list"),
    ] {
        topic.on_channel(
            HARDENED_SERVER,
            (name, 607, Tampering, "It fits one request, and is not used up by another."),
            |s| {
                offer(s);
                s.denies(retry().with(path, value), REFUSED);
                s.passes(retry());
            },
        );
    }
    for (name, first, second, comment) in [
        ("other-channel", None, None, "Without a key, a client is its channel."),
        ("other-client", Some("client"), Some("attacker"), "Another key copied it."),
        ("same-client", Some("client"), Some("client"), "With a key, it outlasts a new hello."),
    ] {
        topic.script(HARDENED_SERVER, (name, 607, IdentitySubstitution, comment), |s| {
            s.client_key = first;
            s.open();
            offer(s);
            s.client_key = second;
            s.exchange(request(0, "ping"), result(0, json!({})));
            if name == "same-client" {
                s.passes(retry());
            }
            s.denies(retry(), REFUSED);
        });
    }
    topic
}
