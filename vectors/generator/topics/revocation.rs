//! Revocation lists, stapled and learnt, and the end of a channel.

use serde_json::{Value, json};

use super::certificate::{Cases, LAPSE, MALFORMED};
use crate::parts::Profile::{Hardened, Paper};
use crate::parts::*;
use crate::script::{CLIENTS, Script};
use crate::topic::Class::*;
use crate::topic::Topic;

const REVOKED: Result<u64, &str> = Err("revoked");
const MISSING: Result<u64, &str> = Err("revocations-missing");
const STALE: Result<u64, &str> = Err("revocations-stale");

pub fn topic() -> Topic {
    let mut topic = Topic::new("revocation");
    for profile in [Paper, Hardened] {
        let mut cases = Cases(&mut topic, profile);
        staples(&mut cases, profile);
        chains(&mut cases, profile);
    }
    channels(&mut topic);
    topic
}

fn staples(cases: &mut Cases<'_>, p: Profile) {
    let stapled = |lists: &[Value]| p.credentials(p.certificate(), &[], lists);
    let (fresh, revoking) = (|| list("root"), || p.revoking("root", &p.certificate()));
    let (old, early) = (|list: Value| list.with("expires_at", NOW), |list: Value| list.with("issued_at", NOW + 31));
    let longer = || fresh().with("expires_at", NOW + DAY);
    let sibling = p.revoking("root", &p.certificate().with("issued_at", NOW));
    for (about, lists, expected) in [
        (("revoked", 206, RevocationBypass, "The stapled list names it."), vec![revoking()], REVOKED),
        (
            ("another-revoked", 206, FalseRefusal, "Another certificate of this server is named."),
            vec![sibling],
            Ok(LAPSE),
        ),
        (("on-second-list", 206, RevocationBypass, "Every list counts."), vec![fresh(), revoking()], REVOKED),
        (("on-expired-list", 206, RevocationBypass, "Revocation never ends."), vec![fresh(), old(revoking())], REVOKED),
        (("on-early-list", 206, CheckOrder, "Revocation comes before staleness."), vec![early(revoking())], REVOKED),
        (("no-list", 207, RevocationBypass, "The staple was left out."), vec![], MISSING),
        (("list-of-another-ca", 207, RevocationBypass, "Not the issuer's list."), vec![list("other")], MISSING),
        (("expires-in-1", 207, Boundary, "Its last second."), vec![fresh().with("expires_at", NOW + 1)], Ok(NOW + 1)),
        (("expires-now", 207, Boundary, "It has just expired."), vec![old(fresh())], STALE),
        (
            ("issued-in-30", 207, Boundary, "Within the tolerance."),
            vec![fresh().with("issued_at", NOW + 30)],
            Ok(LAPSE),
        ),
        (("issued-in-31", 207, Boundary, "One second too early."), vec![early(fresh())], STALE),
        (
            ("latest-counts", 207, FalseRefusal, "One fresh list is enough."),
            vec![old(fresh()), longer()],
            Ok(NOW + DAY),
        ),
        (
            ("early-adds-nothing", 207, RevocationBypass, "It lapses with the other."),
            vec![early(longer()), fresh()],
            Ok(LAPSE),
        ),
        (("early-and-expired", 207, RevocationBypass, "Neither is fresh."), vec![early(fresh()), old(fresh())], STALE),
        (("eight", 201, Boundary, "The most lists."), vec![fresh(); 8], Ok(LAPSE)),
        (("nine", 201, Boundary, "One too many."), vec![fresh(); 9], MALFORMED),
        (
            ("entry-malformed", 201, LaxSchema, "Not a fingerprint."),
            vec![fresh().with("revoked", json!(["a"]))],
            MALFORMED,
        ),
        (("unknown-member", 201, LaxSchema, "Signed, but not defined."), vec![fresh().with("serial", 1)], MALFORMED),
    ] {
        cases.add(about, stapled(&lists), expected);
    }

    let about = ("entry-removed", 207, Tampering, "The server cleared the list that names it.");
    cases.add(about, stapled(&[revoking()]).with("revocations 0 revoked", json!([])), MISSING);
    let about = ("life-extended", 207, Tampering, "The server changed the date of an old list.");
    cases.add(about, stapled(&[old(fresh())]).with("revocations 0 expires_at", NOW + DAY), MISSING);
    let about = ("signed-by-server", 207, Forgery, "The server made its own list.");
    cases.add(about, stapled(&[fresh()]).with("revocations 0", p.sign_with("server", fresh())), MISSING);
    let about = ("issuer-misnamed", 207, Forgery, "The issuer's key signed it under another name.");
    cases.add(about, stapled(&[fresh()]).with("revocations 0", p.sign_with("root", list("other"))), MISSING);

    let known = |list: Value| ("known", json!([list]));
    let about = ("known", 206, RevocationBypass, "The server staples the last list without it.");
    cases.add_with(about, stapled(&[fresh()]), known(p.sign(revoking())), REVOKED);
    let about = ("known-forged", 206, Forgery, "A forged list revokes nobody.");
    cases.add_with(about, stapled(&[fresh()]), known(p.sign_with("attacker", revoking())), Ok(LAPSE));
    let about = ("known-is-no-staple", 207, RevocationBypass, "The staple is needed even so.");
    cases.add_with(about, stapled(&[]), known(p.sign(fresh())), MISSING);
    let about = ("known-adds-no-time", 207, RevocationBypass, "Only stapled lists say when credentials lapse.");
    cases.add_with(about, stapled(&[fresh()]), known(p.sign(longer())), Ok(LAPSE));
}

fn chains(cases: &mut Cases<'_>, p: Profile) {
    let (certificate, link) = (p.certificate().with("issued_by", "a"), cross("a", "root"));
    let until = |ca, time: u64| list(ca).with("expires_at", time);
    for (about, lists, expected) in [
        (
            ("link-revoked", 206, RevocationBypass, "The root withdrew the CA."),
            [list("a"), p.revoking("root", &link)],
            REVOKED,
        ),
        (
            ("under-link", 206, RevocationBypass, "The CA withdrew it."),
            [p.revoking("a", &certificate), list("root")],
            REVOKED,
        ),
        (
            ("not-by-issuer", 206, FalseRefusal, "Only its issuer can."),
            [list("a"), p.revoking("root", &certificate)],
            Ok(LAPSE),
        ),
        (("root-list-missing", 207, RevocationBypass, "The link has no list."), [list("a"), list("b")], MISSING),
        (
            ("ca-list-missing", 207, RevocationBypass, "The certificate has no list."),
            [list("b"), list("root")],
            MISSING,
        ),
        (("root-list-stale", 207, RevocationBypass, "The link's list is old."), [list("a"), until("root", NOW)], STALE),
        (
            ("earliest-issuer", 207, Boundary, "They lapse with the first list."),
            [list("a"), until("root", NOW + 9)],
            Ok(NOW + 9),
        ),
        (("stale-then-missing", 207, CheckOrder, "The path is checked in order."), [until("a", NOW), list("b")], STALE),
        (
            ("missing-and-revoked", 206, CheckOrder, "Revocation comes first."),
            [list("b"), p.revoking("root", &link)],
            REVOKED,
        ),
    ] {
        cases.add(about, p.credentials(certificate.clone(), std::slice::from_ref(&link), &lists), expected);
    }
}

fn learn_of_revocation(s: &mut Script, signer: &str) {
    let list = s.profile.sign_with(signer, s.profile.revoking("root", &s.profile.certificate()));
    s.step("learn", json!({"list": list}), json!({}));
}

fn is_ended(s: &mut Script, reason: &str) {
    let wire = s.peer(progress(9));
    s.refuses(&wire, reason);
    s.withholds(call(9), reason);
}

fn channels(topic: &mut Topic) {
    topic.on_channel(CLIENTS, ("channel-lapses", 412, Boundary, "A channel ends with its staple."), |s| {
        s.now = LAPSE - 1;
        s.passes(progress(1));
        s.sends(call(1));
        s.now = LAPSE;
        is_ended(s, "channel-expired");
    });
    topic.on_channel(CLIENTS, ("channel-replaced", 412, FalseRefusal, "A hello on ping brings a new staple."), |s| {
        s.now = LAPSE;
        s.credentials =
            s.profile.credentials(s.profile.certificate(), &[], &[list("root").with("expires_at", NOW + DAY)]);
        s.exchange(request(1, "ping"), result(1, json!({})));
        s.sends(call(2));
        s.passes(progress(1));
    });
    topic.on_channel(CLIENTS, ("channel-revoked", 412, RevocationBypass, "A list ends an open channel."), |s| {
        learn_of_revocation(s, "root");
        is_ended(s, "revoked");
        s.now = LAPSE;
        is_ended(s, "revoked");
    });
    topic.on_channel(CLIENTS, ("channel-outlives-forgery", 412, Forgery, "A forged list ends nothing."), |s| {
        learn_of_revocation(s, "attacker");
        s.passes(progress(1));
    });
    topic.script(CLIENTS, ("learnt-before-hello", 206, RevocationBypass, "A learnt list outlasts a restart."), |s| {
        learn_of_revocation(s, "root");
        s.refuses_to_open("revoked");
        s.does("restart");
        s.refuses_to_open("revoked");
    });
}
