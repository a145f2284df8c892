//! Sequences for the two replay windows.

use serde_json::Value;

use crate::parts::*;
use crate::script::*;
use crate::topic::Class::*;
use crate::topic::Topic;

pub fn topic() -> Topic {
    let mut topic = Topic::new("replay");
    timestamps(&mut topic);
    nonces(&mut topic);
    sequences(&mut topic);
    gaps(&mut topic);
    topic.on_channel(ALL, ("after-restart", 411, Replay, "A channel ends with its replay state."), |s| {
        let wire = s.peer(request(1, "ping"));
        s.accepts(&wire, &request(1, "ping"));
        s.does("restart");
        s.refuses(&wire, "unknown-channel");
        s.open();
        s.refuses(&wire, "unknown-channel");
    });
    topic.script(SERVERS, ("whole-session", 411, Replay, "A replayed hello leads to other keys."), |s| {
        let (opening, opened) = (request(0, "initialize"), result(0, serde_json::json!({})));
        let hello = s.peer_hello(opening.clone());
        let taken = s.accepts(&hello.request, &opening);
        s.gives_answer(taken, &hello, opened.clone());
        let wire = s.peer(call(1));
        s.accepts(&wire, &call(1));
        s.does("restart");
        let taken = s.accepts(&hello.request, &opening);
        s.gives_answer(taken, &hello, opened);
        s.refuses(&wire.clone().with(&s.in_envelope(&wire, "channel"), s.channel.id.clone()), "bad-mac");
    });
    topic
}

/// The peer's message with this `seq`, or with the nonce that belongs to it.
fn numbered(s: &mut Script, number: u64) -> Value {
    s.channel.peer_seq = number - 1;
    s.peer(progress(number))
}

/// Delivers each number in turn. An outcome is `ok`, `gap` or a reason.
fn deliver(s: &mut Script, outcomes: &[(u64, &str)]) {
    for &(number, outcome) in outcomes {
        let wire = numbered(s, number);
        match outcome {
            "ok" => drop(s.accepts(&wire, &progress(number))),
            "gap" => drop(s.warns(&wire, &progress(number), &["gap"])),
            reason => s.refuses(&wire, reason),
        }
    }
}

fn timestamps(topic: &mut Topic) {
    for (name, timestamp, fresh) in [
        ("30-seconds-old", NOW - 30, true),
        ("31-seconds-old", NOW - 31, false),
        ("30-seconds-ahead", NOW + 30, true),
        ("31-seconds-ahead", NOW + 31, false),
    ] {
        topic.on_channel(PAPER, (name, 504, Boundary, "A message is good for 30 seconds either way."), |s| {
            let wire = s.peer_with(progress(1), None, |envelope| envelope.with("timestamp", timestamp));
            if fresh {
                s.accepts(&wire, &progress(1));
            } else {
                s.refuses(&wire, "stale-timestamp");
            }
        });
    }
    topic.on_channel(
        PAPER_CLIENT,
        ("stale-records-nothing", 504, CheckOrder, "The timestamp precedes the nonce."),
        |s| {
            let wire = s.peer_with(progress(1), None, |envelope| envelope.with("timestamp", NOW + 31));
            s.refuses(&wire, "stale-timestamp");
            s.now += 1;
            s.accepts(&wire, &progress(1));
            s.now += 60;
            s.refuses(&wire, "replayed");
            s.now += 1;
            s.refuses(&wire, "stale-timestamp");
        },
    );
    topic.on_channel(HARDENED, ("no-clock", 506, FalseRefusal, "A late message is good once."), |s| {
        s.now += 600;
        deliver(s, &[(1, "ok"), (1, "replayed")]);
    });
}

fn nonces(topic: &mut Topic) {
    topic.on_channel(PAPER_CLIENT, ("twice", 505, Replay, "A nonce is good once, in any order."), |s| {
        deliver(s, &[(2, "ok"), (2, "replayed"), (1, "ok"), (2, "replayed"), (1, "replayed")]);
    });
    topic.on_channel(PAPER_SERVER, ("twice", 505, FalseRefusal, "The paper's weakness: a call runs twice."), |s| {
        let wire = s.peer(call(1));
        s.accepts(&wire, &call(1));
        s.accepts(&wire, &call(1));
    });
    for (name, outcomes, comment) in [
        ("window-full", &[(1, "ok"), (2, "ok"), (3, "ok"), (1, "replayed")][..], "The oldest is still kept."),
        ("window-overflows", &[(1, "ok"), (2, "ok"), (3, "ok"), (4, "ok"), (2, "replayed"), (1, "ok")], "It is not."),
        ("replay-renews-nothing", &[(1, "ok"), (2, "ok"), (3, "ok"), (1, "replayed"), (4, "ok"), (1, "ok")], "No LRU."),
    ] {
        topic.on_channel(PAPER_CLIENT, (name, 505, Boundary, &format!("A window of 3. {comment}")), |s| {
            s.configure("window", 3);
            deliver(s, outcomes);
        });
    }
    topic.on_channel(PAPER_CLIENT, ("forged-flood", 503, StatePoisoning, "Forgeries push out no nonce."), |s| {
        s.configure("window", 2);
        deliver(s, &[(1, "ok")]);
        for number in 2..=4 {
            let wire = numbered(s, number).with("params progress", 0);
            s.refuses(&wire, "bad-mac");
        }
        deliver(s, &[(1, "replayed")]);
    });
    topic.on_channel(PAPER_CLIENT, ("across-channels", 505, Replay, "Nonces are kept for the server."), |s| {
        let with_nonce = |envelope: Value| envelope.with("nonce", base64([1; 32]));
        let wire = s.peer_with(progress(1), None, with_nonce);
        s.accepts(&wire, &progress(1));
        s.exchange(request(1, "ping"), result(1, serde_json::json!({})));
        let wire = s.peer_with(progress(2), None, with_nonce);
        s.refuses(&wire, "replayed");
    });
}

fn sequences(topic: &mut Topic) {
    let (last, below) = ((1 << 53) - 1, "below-window");
    let mut add = |about, window: u32, outcomes: &[(u64, &str)]| {
        topic.on_channel(HARDENED, about, |s| {
            s.configure("window", window);
            deliver(s, outcomes);
        });
    };
    add(
        ("twice", 506, Replay, "A number is good once."),
        1000,
        &[(1, "ok"), (1, "replayed"), (2, "ok"), (1, "replayed")],
    );
    let outcomes = [(3, "gap"), (1, "ok"), (2, "ok"), (1, "replayed"), (3, "replayed"), (4, "ok")];
    add(("out-of-order", 506, Replay, "Late messages pass, once."), 1000, &outcomes);
    add(
        ("999-behind", 506, Boundary, "The last number in the window."),
        1000,
        &[(1000, "gap"), (1, "ok"), (1, "replayed")],
    );
    add(("1000-behind", 506, Boundary, "The first below it."), 1000, &[(1001, "gap"), (1, below), (2, "ok")]);
    let outcomes = [(1, "ok"), (1000, "gap"), (1, "replayed"), (1001, "ok"), (1, below)];
    add(("pushed-out", 506, Replay, "What leaves the window stays refused."), 1000, &outcomes);
    let outcomes =
        [(5, "gap"), (900, "gap"), (1006, "gap"), (1005, "ok"), (900, "replayed"), (4000, "gap"), (3900, "ok")];
    add(("slots-reused", 506, FalseRefusal, "A ring must be cleared as it turns."), 1000, &outcomes);
    let outcomes =
        [(1, "ok"), ((1 << 32) + 1, "gap"), (last, "gap"), (last, "replayed"), (last - 999, "ok"), (1, below)];
    add(("large", 506, Boundary, "Numbers go beyond 32 bits, and a jump takes no time."), 1000, &outcomes);
    let outcomes = [(1, "ok"), (2, "ok"), (1, "replayed"), (3, "ok"), (1, below), (2, "replayed")];
    add(("window-of-2", 506, Boundary, "The window that the model uses."), 2, &outcomes);
    add(
        ("window-of-1", 506, Boundary, "Only newer numbers pass."),
        1,
        &[(2, "gap"), (2, "replayed"), (1, below), (3, "ok")],
    );

    topic.on_channel(HARDENED, ("call-twice", 901, Replay, "The answer to a replay has no envelope."), |s| {
        let wire = s.peer(call(1));
        let asked = s.accepts(&wire, &call(1));
        s.refuses(&wire, "replayed");
        s.replies(asked, result(1, serde_json::json!({})));
    });
    topic.on_channel(HARDENED, ("denied-twice", 506, Replay, "A denied request stays recorded."), |s| {
        s.denies(request(1, "prompts/get"), "capability-denied");
        s.channel.peer_seq = 0;
        let wire = s.peer(request(1, "prompts/get"));
        s.refuses(&wire, "replayed");
    });
}

fn gaps(topic: &mut Topic) {
    topic.on_channel(HARDENED, ("gap", 507, SilentLoss, "One message is dropped; one warning is given."), |s| {
        deliver(s, &[(1, "ok"), (3, "gap"), (4, "ok")]);
    });
    topic.on_channel(
        HARDENED,
        ("gap-behind-refusal", 507, SilentLoss, "A refused message must not hide a loss."),
        |s| {
            s.channel.peer_seq = 1;
            s.denies(notification("notifications/message"), "capability-denied");
            deliver(s, &[(3, "gap"), (4, "ok")]);
        },
    );
    topic.on_channel(HARDENED, ("gap-after-tampering", 507, SilentLoss, "A spoilt message is a lost one."), |s| {
        let wire = numbered(s, 1).with("params progress", 0);
        s.refuses(&wire, "bad-mac");
        deliver(s, &[(2, "gap")]);
    });
}
