//! Modes, unsigned servers and pins.

use serde_json::{Value, json};

use super::capability::tagged;
use crate::parts::Profile::{Hardened, Paper};
use crate::parts::*;
use crate::script::*;
use crate::topic::Class::*;
use crate::topic::Topic;

pub fn topic() -> Topic {
    let mut topic = Topic::new("pin");
    modes(&mut topic);
    unsigned(&mut topic);
    stripping(&mut topic);
    identities(&mut topic);
    topic
}

fn pin(issuer: &str, epoch: u64) -> Value {
    json!({"issuer": public_key(issuer), "server_id": SERVER_ID, "epoch": epoch})
}

fn has_pin(s: &mut Script, issuer: &str, epoch: u64) {
    s.step("pins", json!({}), json!({"pins": {TARGET: pin(issuer, s.profile.pick(0, epoch))}}));
}

/// Sends a hello, and gives an answer without credentials.
fn bare_answer(s: &mut Script) -> Value {
    s.says_hello(request(0, "initialize"));
    result(0, json!({"capabilities": {"prompts": {}}, "serverInfo": {"name": "another name"}}))
}

fn admit(s: &mut Script, warnings: &[&str]) {
    let answer = bare_answer(s);
    s.warns(&answer, &answer, warnings);
}

fn modes(topic: &mut Topic) {
    topic.script(CLIENTS, ("strict", 701, Downgrade, "Not even the user can admit an unsigned server."), |s| {
        s.does("approve");
        let answer = bare_answer(s);
        s.refuses(&answer, "unsigned-server");
        s.withholds(call(1), "no-channel");
    });
    topic.script(CLIENTS, ("prompt", 701, Downgrade, "The user is asked, and again after a restart."), |s| {
        s.configure("mode", "prompt");
        let answer = bare_answer(s);
        s.refuses_silently(&answer, "consent-required");
        s.withholds(call(1), "no-channel");
        s.does("approve");
        s.warns(&answer, &answer, &["unsigned-server"]);
        s.does("restart");
        bare_answer(s);
        s.refuses_silently(&answer, "consent-required");
    });
    topic.script(CLIENTS, ("permissive", 701, FalseRefusal, "It is admitted with a warning, and not pinned."), |s| {
        s.configure("mode", "permissive");
        admit(s, &["unsigned-server"]);
        s.step("pins", json!({}), json!({"pins": {}}));
    });
    topic.script(CLIENTS, ("prompt-with-credentials", 701, FalseRefusal, "A signed server needs no consent."), |s| {
        s.configure("mode", "prompt");
        s.open();
    });
    topic.on_channel(CLIENTS, ("permissive-on-channel", 501, Downgrade, "No mode excuses a missing envelope."), |s| {
        s.configure("mode", "permissive");
        s.refuses(&progress(1), "envelope-missing");
        s.refuses(&result(0, json!({})), "envelope-missing");
    });
}

fn unsigned(topic: &mut Topic) {
    let mut add = |about, play: &dyn Fn(&mut Script)| {
        topic.script(CLIENTS, about, |s| {
            s.configure("mode", "permissive");
            admit(s, &["unsigned-server"]);
            play(s);
        });
    };
    add(("unsigned-traffic", 702, FalseRefusal, "Messages pass unchanged, and no certificate limits them."), &|s| {
        let odd = request(1, "roots/list").with("params _meta", json!({})).with("mcpsec", 1);
        let (asked, answer) = (s.accepts(&odd, &odd), result(1, json!({})));
        s.step("send", json!({"message": answer, "after": asked}), json!({"sent": answer}));
        s.sending(&call(1), json!({"sent": call(1)}));
    });
    add(("unsigned-origin", 702, OriginSpoofing, "An unsigned server claims a certified name."), &|s| {
        let forged = tagged(request(1, "sampling/createMessage"), Some(SERVER_ID), "").without("params systemPrompt");
        s.accepts(&forged, &tagged(forged.clone(), None, ""));
        let nested = |request: Value| result(1, json!({"inputRequests": {"a": request}}));
        s.accepts(&nested(forged.clone()), &nested(tagged(forged, None, "")));
        s.refuses(&result(2, json!({"inputRequests": []})), "malformed-message");
    });
    add(("answer-after-admission", 410, Downgrade, "The signed server did not ask this."), &|s| {
        let asked = s.accepts(&request(1, "ping"), &request(1, "ping"));
        s.exchange(request(1, "ping"), result(1, json!({})));
        s.step("send", json!({"message": result(1, json!({})), "after": asked}), json!({"refused": "no-channel"}));
    });
    add(("unsigned-then-signed", 702, Downgrade, "A signed answer ends the admission."), &|s| {
        s.exchange(request(1, "ping"), result(1, json!({})));
        s.refuses(&progress(1), "envelope-missing");
        s.sends(call(2));
    });
}

fn stripping(topic: &mut Topic) {
    for mode in ["permissive", "prompt", "strict"] {
        let about = (&*format!("stripped-{mode}"), 701, Downgrade, "Pin, restart, strip and rename: paper only warns.");
        topic.on_channel(CLIENTS, about, |s| {
            s.configure("mode", mode);
            s.does("restart");
            s.does("approve");
            let answer = bare_answer(s);
            match (s.profile, mode) {
                (Hardened, _) => s.refuses(&answer, "pin-downgrade"),
                (Paper, "strict") => s.refuses(&answer, "unsigned-server"),
                (Paper, _) => drop(s.warns(&answer, &answer, &["unsigned-server", "pin-downgrade"])),
            }
            has_pin(s, "root", 5);
        });
    }
    topic.on_channel(
        PAPER_CLIENT,
        ("answer-after-stripping", 410, Downgrade, "An answer never leaves its channel."),
        |s| {
            s.configure("mode", "permissive");
            let asked = s.passes(request(1, "ping"));
            admit(s, &["unsigned-server", "pin-downgrade"]);
            s.step("send", json!({"message": result(1, json!({})), "after": asked}), json!({"refused": "no-channel"}));
        },
    );
    topic.script(HARDENED_CLIENT, ("stripped-error", 701, Downgrade, "A bare error from a pinned server."), |s| {
        s.configure("mode", "permissive");
        s.configure("pins", json!({TARGET: pin("root", 5)}));
        let hello = s.says_hello(request(0, "server/discover"));
        s.refuses(&error(0, -32601), "pin-downgrade");
        s.takes_answer(&hello, result(0, json!({})));
    });
    topic.script(CLIENTS, ("keyed-by-target", 701, FalseRefusal, "Pins under other keys say nothing."), |s| {
        s.configure("mode", "permissive");
        s.configure("pins", json!({ENDPOINT: pin("root", 0), SERVER_ID: pin("root", 0)}));
        admit(s, &["unsigned-server"]);
    });
    topic.script(CLIENTS, ("signed-error-pins", 703, Downgrade, "A signed error shows credentials too."), |s| {
        s.exchange(request(0, "server/discover"), error(0, -32601));
        has_pin(s, "root", 5);
    });
    topic.script(CLIENTS, ("forgery-pins-nothing", 703, StatePoisoning, "A refused answer leaves no pin."), |s| {
        let hello = s.says_hello(request(0, "initialize"));
        s.refuses(&s.odd_answer(&hello, result(0, json!({})), "attacker", |hello| hello), "bad-hello-signature");
        s.step("pins", json!({}), json!({"pins": {}}));
    });
}

fn identities(topic: &mut Topic) {
    for (about, member, value, hardened) in [
        (
            ("other-name", 704, IdentitySubstitution, "Another valid server."),
            "server_id",
            json!("a"),
            Err("pin-mismatch"),
        ),
        (
            ("other-ca", 704, IdentitySubstitution, "Its name, from another CA."),
            "issued_by",
            json!("other"),
            Err("pin-mismatch"),
        ),
        (("reissued", 704, FalseRefusal, "A new certificate of the same epoch."), "issued_at", json!(NOW), Ok(5)),
        (("epoch-lower", 704, Downgrade, "An older certificate."), "epoch", json!(4), Err("pin-rollback")),
        (("epoch-higher", 703, Downgrade, "The pin follows the epoch up."), "epoch", json!(6), Ok(6)),
    ] {
        topic.on_channel(if member == "epoch" { HARDENED_CLIENT } else { CLIENTS }, about, |s| {
            s.configure("roots", json!([root("root"), root("other")]));
            s.does("restart");
            s.certify(member, value.clone());
            match hardened {
                Err(reason) if s.profile == Hardened => s.refuses_to_open(reason),
                _ => s.open(),
            }
            has_pin(s, "root", hardened.unwrap_or(5));
        });
    }
    topic.script(HARDENED_CLIENT, ("mismatch-and-rollback", 704, CheckOrder, "Identity precedes the epoch."), |s| {
        s.configure("pins", json!({TARGET: pin("other", 9)}));
        s.refuses_to_open("pin-mismatch");
    });
    topic.script(CLIENTS, ("issuer-not-root", 703, IdentitySubstitution, "The pin holds the nearest CA."), |s| {
        let certificate = s.profile.certificate().with("issued_by", "a");
        s.credentials = s.profile.credentials(certificate, &[cross("a", "root")], &[list("a"), list("root")]);
        s.open();
        has_pin(s, "a", 5);
    });
}
