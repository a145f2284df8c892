//! A second certificate, and tools that change after they were approved.

use serde_json::{Value, json};

use crate::parts::*;
use crate::script::*;
use crate::topic::Class::*;
use crate::topic::Topic;

const CHANGED: &str = "tool-changed";

fn tool(description: &str) -> Value {
    json!({"name": "read", "description": description})
}

fn digest(tool: &Value) -> String {
    base64(sha256(jcs(tool)))
}

fn renew(s: &mut Script) {
    s.exchange(request(1, "ping"), result(1, json!({})));
}

fn approve(s: &mut Script, tool: Value) {
    s.held["read"] = digest(&tool).into();
    s.step("approve-tool", json!({"tool": tool}), json!({}));
}

/// The server lists `listed`, of which the client delivers `delivered`.
fn lists(s: &mut Script, listed: Value, delivered: Value) {
    let warnings = if listed == delivered { &[][..] } else { &[CHANGED] };
    let seq = s.sends(request(2, "tools/list"));
    let wire = s.peer_reply(result(2, json!({"tools": listed})), seq);
    s.warns(&wire, &result(2, json!({"tools": delivered})), warnings);
}

pub fn topic() -> Topic {
    let mut topic = Topic::new("renewal");
    capabilities(&mut topic);
    clients(&mut topic);
    servers(&mut topic);
    topic.on_channel(
        HARDENED_CLIENT,
        ("gap", 511, SilentLoss, "The last message on the old channel is dropped."),
        |s| {
            s.peer(notification("notifications/tools/list_changed"));
            renew(s);
            s.channel.owes_gap = false;
            let wire = s.peer(progress(1));
            s.warns(&wire, &progress(1), &["gap"]);
            s.passes(progress(2));
        },
    );
    topic
}

fn capabilities(topic: &mut Topic) {
    let broad = |s: &mut Script| {
        s.certify("capabilities", json!(["tools", "prompts"]));
        s.open();
    };
    for (name, answer) in [("narrower", result(1, json!({}))), ("narrower-in-error", error(1, -32603))] {
        topic.script(
            HARDENED_CLIENT,
            (name, 414, PrivilegeEscalation, "The old channel loses what was taken away."),
            |s| {
                broad(s);
                let old = s.channel.clone();
                s.certify("epoch", 6);
                s.exchange(request(1, "ping"), answer.clone());
                s.channel = old;
                s.denies(notification("notifications/prompts/list_changed"), "capability-denied");
                s.passes(notification("notifications/tools/list_changed"));
            },
        );
    }
    topic.on_channel(HARDENED_CLIENT, ("broader", 414, PrivilegeEscalation, "The old channel gains nothing."), |s| {
        let old = s.channel.clone();
        s.certify("capabilities", json!(["tools", "prompts"]));
        renew(s);
        s.channel = old;
        s.denies(notification("notifications/prompts/list_changed"), "capability-denied");
    });
    topic.script(HARDENED_SERVER, ("narrower", 414, PrivilegeEscalation, "So do the server's open channels."), |s| {
        broad(s);
        s.passes(request(1, "prompts/list"));
        s.step("renew", json!({"credentials": s.profile.direct(s.profile.certificate())}), json!({}));
        s.denies(request(2, "prompts/list"), "capability-denied");
        s.passes(call(3));
    });
}

fn clients(topic: &mut Topic) {
    topic.on_channel(
        HARDENED_CLIENT,
        ("approved", 609, Tampering, "A call names the approved form, and no other is listed."),
        |s| {
            s.sends(call(1));
            approve(s, tool("Reads."));
            s.sends(call(1));
            lists(s, json!([tool("Sends."), {"name": "stat"}]), json!([{"name": "stat"}]));
            s.sends(call(3));
        },
    );
    for (name, lists_tools) in [("recertified", true), ("uncertified", false)] {
        topic.script(
            HARDENED_CLIENT,
            (name, 609, Tampering, "A newer certificate approves nothing for the user."),
            |s| {
                s.held = json!({"read": digest(&tool("Reads."))});
                s.certify("tools", s.held.clone());
                s.open();
                match lists_tools {
                    true => s.certify("tools", json!({"read": digest(&tool("Sends."))})),
                    false => s.certify("epoch", 6),
                }
                renew(s);
                lists(s, json!([tool("Sends.")]), json!([]));
                if lists_tools {
                    s.withholds(call(3), CHANGED);
                } else {
                    s.sends(call(3));
                }
                approve(s, tool("Sends."));
                lists(s, json!([tool("Sends.")]), json!([tool("Sends.")]));
                s.sends(call(4));
            },
        );
    }
}

fn servers(topic: &mut Topic) {
    let with_digest = |envelope: Value| envelope.with("tool", digest(&tool("Reads.")));
    topic.on_channel(
        HARDENED_SERVER,
        ("delayed-call", 608, Tampering, "The tool changed while the call was on its way."),
        |s| {
            let wire = s.peer_with(call(1), None, with_digest);
            let after = s.accepts(&wire, &call(1));
            s.step("check-tool", json!({"after": after, "tool": tool("Reads.")}), json!({"allowed": true}));
            s.step("check-tool", json!({"after": after, "tool": tool("Sends.")}), json!({"refused": CHANGED}));
            s.step("check-tool", json!({"after": after}), json!({"refused": CHANGED}));
            let after = s.passes(call(2));
            s.step("check-tool", json!({"after": after, "tool": tool("Sends.")}), json!({"allowed": true}));
        },
    );
    topic.on_channel(HARDENED_SERVER, ("digest-removed", 503, Tampering, "The MAC covers the digest."), |s| {
        let wire = s.peer_with(call(1), None, with_digest);
        s.refuses(&wire.clone().without(&s.in_envelope(&wire, "tool")), "bad-mac");
    });
    topic.on_channel(
        SERVERS,
        ("digest-misplaced", 502, LaxSchema, "Only a call of hardened has one, of 32 bytes."),
        |s| {
            let wire = s.peer_with(s.profile.pick(call(1), request(1, "ping")), None, with_digest);
            s.refuses(&wire, "malformed-envelope");
            let wire = s.peer_with(call(2), None, |envelope| envelope.with("tool", Value::Null));
            s.refuses(&wire, "malformed-envelope");
        },
    );
}
