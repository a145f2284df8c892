//! The form of a message, its carrier, and refusals.

use serde_json::{Value, json};

use crate::parts::*;
use crate::script::*;
use crate::topic::Class::*;
use crate::topic::Topic;

pub fn topic() -> Topic {
    let mut topic = Topic::new("message");
    form(&mut topic);
    carriers(&mut topic);
    refusals(&mut topic);
    topic
}

fn form(topic: &mut Topic) {
    for (name, message, comment) in [
        ("batch", json!([progress(1)]), "A batch is sent as its separate messages."),
        ("empty", json!({}), "It has no method, result or error."),
        ("method-number", json!({"method": 1}), "A method is a string."),
        ("result-and-error", error(1, 1).with("result", json!({})), "Two readers could each take another half."),
        ("method-and-result", progress(1).with("result", Value::Null), "A member that is null is still there."),
        ("result-null", result(1, Value::Null), "A result is an object."),
        ("error-string", json!({"id": 1, "error": "no"}), "An error is an object."),
        ("result-without-id", json!({"result": {}}), "A result answers something."),
        ("result-with-null-id", result(Value::Null, json!({})), "Only an error may have the id null."),
        ("request-with-null-id", request(Value::Null, "ping"), "It is neither a request nor a notification."),
        ("id-object", error(json!({}), 1), "An id is a string or a number."),
        ("params-array", progress(1).with("params", json!([])), "It has no place for a carrier."),
        ("params-null", progress(1).with("params", Value::Null), "It has no place for a carrier."),
        ("meta-string", progress(1).with("params _meta", "a"), "The carrier is an object."),
        ("result-meta-null", result(1, json!({"_meta": null})), "The carrier is an object."),
    ] {
        topic.on_channel(HARDENED, (name, 301, ParserDifferential, comment), |s| {
            s.receives(&message, json!({"refused": "malformed-message", "answer": notice("malformed-message")}));
            s.withholds(message.clone(), "malformed-message");
        });
    }
    topic.on_channel(
        ALL,
        ("duplicate-member", 101, ParserDifferential, "The MAC fits the last of two members."),
        |s| {
            let text = s.peer(progress(1)).to_string().replacen("\"progress\":", "\"progress\":99,\"progress\":", 1);
            s.receives(text, json!({"refused": "malformed-json", "answer": notice("malformed-json")}));
        },
    );
    topic.on_channel(ALL, ("rounded-integer", 102, ParserDifferential, "The MAC fits the next integer too."), |s| {
        let wire = s.peer(progress(1 << 53));
        let text = wire.to_string().replace("9007199254740992", "9007199254740993");
        s.receives(text, json!({"refused": "malformed-json", "answer": notice("malformed-json")}));
        s.accepts(&wire, &progress(1 << 53));
    });
}

fn carriers(topic: &mut Topic) {
    topic.on_channel(HARDENED, ("too-deep-to-send", 102, Boundary, "Wrapping the data adds a level."), |s| {
        let failure = |arrays| error(Value::Null, 1).with("error data", (0..arrays).fold(json!(0), |a, _| json!([a])));
        let asked = s.passes(request(1, "ping"));
        s.step("send", json!({"message": failure(98), "after": asked}), json!({"refused": "malformed-json"}));
        s.replies(asked, failure(97));
    });
    for (name, data) in [
        ("error-data-string", json!("why")),
        ("error-data-null", Value::Null),
        ("error-data-array", json!([1])),
        ("error-data-object", json!({"why": 1})),
    ] {
        topic.on_channel(HARDENED, (name, 302, WrongBytes, "An error's data arrives as it was."), |s| {
            let failure = error(1, -32602).with("error data", data.clone());
            let asked = s.passes(request(1, "ping"));
            s.replies(asked, failure.clone());
            let seq = s.sends(request(1, "ping"));
            let wire = s.peer_reply(failure.clone(), seq);
            s.accepts(&wire, &failure);
        });
    }
    topic.on_channel(ALL, ("meta-kept", 303, WrongBytes, "The application's own _meta stays."), |s| {
        let message = request(1, "ping").with("params _meta progressToken", "a");
        s.passes(message.clone());
        s.sends(message);
    });
    topic.on_channel(ALL, ("empty-carrier", 303, WrongBytes, "What was empty arrives empty."), |s| {
        for (id, place) in [(1, "params _meta"), (2, "params")] {
            s.passes(request(id, "ping").with(place, json!({})));
            s.sends(request(id, "ping").with(place, json!({})));
        }
        for (seq, response) in [(1, result(1, json!({"_meta": {}}))), (2, error(2, 1).with("error data", json!({})))] {
            let wire = s.peer_reply(response.clone(), seq);
            s.accepts(&wire, &response);
        }
    });
    topic.on_channel(ALL, ("reserved-removed", 302, Forgery, "An application cannot supply reserved members."), |s| {
        let clean = progress(1).with("params _meta own", 1);
        let planted =
            [HELLO, ENVELOPE, WRAPPED, EMPTY].iter().fold(clean.clone().with("mcpsec", json!({"a": 1})), |m, name| {
                m.with(&format!("params _meta {name}"), json!({"hmac": "a"}))
            });
        s.sends_as(&planted, clean);
    });
    topic.script(CLIENTS, ("extension-entry", 304, Downgrade, "Listing the extension proves nothing."), |s| {
        s.says_hello(request(0, "server/discover"));
        let entry = format!("result capabilities extensions mcpassay.attest/{}", s.profile.name());
        s.refuses(&result(0, json!({})).with(&entry, json!({})), "unsigned-server");
    });
}

fn refusals(topic: &mut Topic) {
    topic.on_channel(
        ALL,
        ("notice-not-answered", 903, RefusalLoop, "Two ends must not refuse each other for ever."),
        |s| {
            s.refuses_silently(&notice("bad-mac"), "peer-refused");
            s.refuses_silently(&notice("bad-mac").with("id", 1), "peer-refused");
            s.passes(progress(1));
        },
    );
    topic.on_channel(
        ALL,
        ("forged-refusal", 903, StatePoisoning, "Anyone can forge it, so the request stays open."),
        |s| {
            let seq = s.sends(request(1, "ping"));
            s.refuses_silently(&refusal(&json!(1), "unknown-channel"), "peer-refused");
            let wire = s.peer_reply(result(1, json!({})), seq);
            s.accepts(&wire, &result(1, json!({})));
        },
    );
    topic.on_channel(ALL, ("authentic-refusal", 901, FalseRefusal, "With an envelope it is an ordinary error."), |s| {
        let (seq, denial) = (s.sends(request(1, "ping")), refusal(&json!(1), "capability-denied"));
        let wire = s.peer_reply(denial.clone(), seq);
        s.accepts(&wire, &denial);
    });
    topic.script(
        CLIENTS,
        ("refused-hello", 903, Downgrade, "A refusal does not make the server an unsigned one."),
        |s| {
            s.configure("mode", "permissive");
            let hello = s.says_hello(request(0, "initialize"));
            s.refuses_silently(&refusal(&json!(0), "profile-mismatch"), "peer-refused");
            s.withholds(call(1), "no-channel");
            s.takes_answer(&hello, result(0, json!({})));
        },
    );
    topic.on_channel(
        ALL,
        ("refusal-keeps-id", 902, WrongBytes, "A request gets an error; the rest get the notice."),
        |s| {
            for message in
                [request("a", "ping"), request(0, "ping"), progress(1), result(1, json!({})), error(1, -32603)]
            {
                s.refuses(&message, "envelope-missing");
            }
        },
    );
}
