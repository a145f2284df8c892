//! The form of an envelope, and what its MAC covers.

use serde_json::{Value, json};

use crate::parts::*;
use crate::script::*;
use crate::topic::Class::*;
use crate::topic::Topic;

pub fn topic() -> Topic {
    let mut topic = Topic::new("envelope");
    honest(&mut topic);
    missing(&mut topic);
    form(&mut topic);
    tampering(&mut topic);
    keys(&mut topic);
    responses(&mut topic);
    topic
}

fn honest(topic: &mut Topic) {
    topic.on_channel(ALL, ("every-kind", 503, WrongBytes, "Each kind of message, in each direction."), |s| {
        s.sends(progress(1));
        s.passes(progress(1));
        for response in [result("a", json!({})), error("a", -32603)] {
            let asked = s.passes(request("a", "ping"));
            s.replies(asked, response.clone());
            let seq = s.sends(request("a", "ping"));
            let wire = s.peer_reply(response.clone(), seq);
            s.accepts(&wire, &response);
        }
    });
    topic.on_channel(ALL, ("respelled", 503, FalseRefusal, "The MAC covers the value, not the text."), |s| {
        let message = progress(70).with("params message", "\u{e9}\u{1f600}\n").with("params total", 1e21);
        let wire = s.peer(message.clone()).without("jsonrpc");
        let text = format!("{wire:#}").replace("\"progress\": 70", "\"progress\": 7.0e1").replace('\u{e9}', "\\u00e9");
        let text = format!("{}, \"jsonrpc\": \"2.0\"}}", text.strip_suffix('}').unwrap());
        s.receives(text, json!({"accepted": message, "warnings": []}));
        s.sends(message);
    });
    topic.on_channel(ALL, ("error-without-request", 502, FalseRefusal, "An error with no id answers nothing."), |s| {
        s.passes(error(Value::Null, -32700));
        s.passes(error(Value::Null, -32700).without("id"));
    });
}

fn missing(topic: &mut Topic) {
    topic.on_channel(ALL, ("stripped", 501, Downgrade, "The envelope was removed."), |s| {
        s.refuses(&call(1), "envelope-missing");
    });
    topic.on_channel(ALL, ("of-other-profile", 501, Downgrade, "It is where the other profile keeps it."), |s| {
        let wire = s.peer(progress(1));
        let elsewhere = s.profile.pick(carried(&wire, ENVELOPE), "mcpsec".to_owned());
        s.refuses(&progress(1).with(&elsewhere, wire.at(&s.in_envelope(&wire, ""))), "envelope-missing");
    });
    topic.script(SERVERS, ("unsigned-client", 501, Downgrade, "By default a client needs AttestMCP."), |s| {
        s.refuses(&request(0, "initialize"), "envelope-missing");
    });
    topic.script(
        SERVERS,
        ("unsigned-client-allowed", 501, FalseRefusal, "Unchanged, but a bad envelope is bad."),
        |s| {
            s.configure("allow_unsigned", true);
            let (asked, answer) = (s.accepts(&call(1), &call(1)), result(1, json!({})));
            s.step("send", json!({"message": answer, "after": asked}), json!({"sent": answer}));
            s.open();
            let wire = s.peer(call(2)).with("params name", "delete");
            s.refuses(&wire, "bad-mac");
            s.refuses(&call(2).with(&s.in_envelope(&wire, ""), Value::Null), "malformed-envelope");
        },
    );
}

fn form(topic: &mut Topic) {
    for (ends, name, member, value) in [
        (ALL, "unknown-member", "note", json!(1)),
        (ALL, "channel-short", "channel", json!(base64([1; 15]))),
        (PAPER, "nonce-short", "nonce", json!(base64([1; 16]))),
        (PAPER, "timestamp-string", "timestamp", json!(NOW.to_string())),
        (PAPER, "server-id-empty", "server_id", json!("")),
        (HARDENED, "seq-zero", "seq", json!(0)),
        (HARDENED, "seq-true", "seq", json!(true)),
        (HARDENED, "seq-fraction", "seq", json!(1.5)),
        (HARDENED, "seq-two-to-53", "seq", json!(1_u64 << 53)),
        (HARDENED, "request-in-request", "request", json!(1)),
    ] {
        let comment = format!("The MAC is right, but {member} is {value}.");
        topic.on_channel(ends, (name, 502, LaxSchema, &comment), |s| {
            let wire = s.peer_with(request(1, "ping"), None, |envelope| envelope.with(member, value.clone()));
            s.refuses(&wire, "malformed-envelope");
        });
    }
    topic.on_channel(ALL, ("member-missing", 502, LaxSchema, "Each member is left out in turn."), |s| {
        let wire = s.peer(progress(1));
        for member in wire.at(&s.in_envelope(&wire, "")).as_object().unwrap().keys() {
            s.refuses(&wire.clone().without(&s.in_envelope(&wire, member)), "malformed-envelope");
        }
    });
    topic.on_channel(
        ALL,
        ("hmac-cut", 502, WeakCryptography, "A shorter MAC is not compared as far as it goes."),
        |s| {
            let wire = s.peer(progress(1));
            let path = s.in_envelope(&wire, "hmac");
            for length in [0, 40] {
                s.refuses(&wire.clone().with(&path, &wire.at(&path).as_str().unwrap()[..length]), "malformed-envelope");
            }
        },
    );
    topic.on_channel(HARDENED, ("request-missing", 502, ResponseSwap, "A response must name its request."), |s| {
        s.sends(request(1, "ping"));
        let wire = s.peer(result(1, json!({})));
        s.refuses(&wire, "malformed-envelope");
    });
}

fn tampering(topic: &mut Topic) {
    type Change = fn(Value) -> Value;
    let changes: [(&str, Change); 7] = [
        ("id-changed", |wire| wire.with("id", 2)),
        ("id-removed", |wire| wire.without("id")),
        ("method-changed", |wire| wire.with("method", "tools/list")),
        ("argument-changed", |wire| wire.with("params arguments path", "keys.txt")),
        ("meta-added", |wire| wire.with("params _meta progressToken", 1)),
        ("member-added", |wire| wire.with("note", Value::Null)),
        ("jsonrpc-removed", |wire| wire.without("jsonrpc")),
    ];
    for (name, change) in changes {
        topic.on_channel(ALL, (name, 503, Tampering, "The MAC covers it, and the refusal records nothing."), |s| {
            let wire = s.peer(call(1));
            s.refuses(&change(wire.clone()), "bad-mac");
            s.accepts(&wire, &call(1));
        });
    }
    for (ends, member, value) in [
        (PAPER, "nonce", json!(base64([1; 32]))),
        (PAPER, "timestamp", json!(NOW + 3600)),
        (PAPER, "server_id", json!("example.com/mail")),
        (HARDENED, "seq", json!(5000)),
        (ALL, "hmac", json!(base64([0; 32]))),
    ] {
        let name = format!("{}-changed", member.replace('_', "-"));
        topic.on_channel(ends, (&name, 503, StatePoisoning, "The MAC is checked before the envelope is used."), |s| {
            let wire = s.peer(progress(1));
            s.refuses(&wire.clone().with(&s.in_envelope(&wire, member), value.clone()), "bad-mac");
            s.accepts(&wire, &progress(1));
        });
    }
    topic.on_channel(ALL, ("response-changed", 503, Tampering, "Results and errors are covered too."), |s| {
        for (response, path) in [(result(1, json!({"n": 1})), "result n"), (error(1, -32603), "error code")] {
            let seq = s.sends(request(1, "ping"));
            let wire = s.peer_reply(response.clone(), seq);
            s.refuses(&wire.clone().with(path, 2), "bad-mac");
            s.accepts(&wire, &response);
        }
    });
}

fn keys(topic: &mut Topic) {
    topic.on_channel(ALL, ("reflected", 503, Reflection, "An end is sent its own request."), |s| {
        let wire = s.sends_as(&request(1, "ping"), request(1, "ping"));
        s.refuses(&wire, "bad-mac");
    });
    topic.on_channel(ALL, ("empty-key", 503, WeakCryptography, "HMAC takes an empty key; no channel has one."), |s| {
        s.channel.peer_key.clear();
        let wire = s.peer(progress(1));
        s.refuses(&wire, "bad-mac");
    });
    topic.on_channel(ALL, ("unknown-channel", 502, Forgery, "The key is right and the channel is not."), |s| {
        s.channel.id = base64([1; 16]);
        let wire = s.peer(progress(1));
        s.refuses(&wire, "unknown-channel");
    });
    topic.on_channel(ALL, ("key-of-other-channel", 503, IdentitySubstitution, "Each channel has its own keys."), |s| {
        let old_key = s.channel.peer_key.clone();
        s.exchange(request(1, "ping"), result(1, json!({})));
        s.channel.peer_key = old_key;
        let wire = s.peer(progress(1));
        s.refuses(&wire, "bad-mac");
    });
    topic.on_channel(PAPER, ("other-server-id", 504, OriginSpoofing, "The peer itself names another server."), |s| {
        let wire = s.peer_with(progress(1), None, |envelope| envelope.with("server_id", "example.com/mail"));
        s.refuses(&wire, "identity-mismatch");
    });
}

fn responses(topic: &mut Topic) {
    let (unexpected, done) = ("unexpected-response", |id: u64| result(id, json!({})));
    topic.on_channel(
        ALL,
        ("ids-swapped", 503, ResponseSwap, "An attacker moves a response to another request."),
        |s| {
            let first = s.sends(request(1, "ping"));
            s.sends(request(2, "ping"));
            let wire = s.peer_reply(done(1), first);
            s.refuses(&wire.with("id", 2), "bad-mac");
        },
    );
    topic.on_channel(HARDENED, ("unasked", 508, ResponseSwap, "It answers no request, or a notification."), |s| {
        for seq in [s.sends(progress(1)), 7] {
            let wire = s.peer_reply(done(1), seq);
            s.refuses(&wire, unexpected);
        }
    });
    topic.on_channel(PAPER, ("unasked", 508, FalseRefusal, "The paper leaves matching to the application."), |s| {
        let wire = s.peer_reply(done(1), 1);
        s.accepts(&wire, &done(1));
    });
    topic.on_channel(
        HARDENED,
        ("other-id", 508, ResponseSwap, "Both seq and id must fit; the request stays open."),
        |s| {
            let first = s.sends(request(1, "ping"));
            s.sends(request(2, "ping"));
            for wrong in [done(2), done(1).with("id", "1")] {
                let wire = s.peer_reply(wrong, first);
                s.refuses(&wire, unexpected);
            }
            let wire = s.peer_reply(done(1), first);
            s.accepts(&wire, &done(1));
        },
    );
    topic.on_channel(
        HARDENED,
        ("answered-twice", 508, ResponseSwap, "An old request is closed, though its id is back."),
        |s| {
            let first = s.sends(request(1, "ping"));
            let wire = s.peer_reply(done(1), first);
            s.accepts(&wire, &done(1));
            s.sends(request(1, "ping"));
            let wire = s.peer_reply(done(1), first);
            s.refuses(&wire, unexpected);
        },
    );
}
