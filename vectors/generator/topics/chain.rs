//! Paths through cross certificates.

use serde_json::{Value, json};

use super::certificate::{Cases, LAPSE, MALFORMED};
use crate::parts::Profile::{Hardened, Paper};
use crate::parts::*;
use crate::topic::Class::*;
use crate::topic::Topic;

const UNKNOWN: Result<u64, &str> = Err("unknown-issuer");
const FORGED: Result<u64, &str> = Err("bad-certificate-signature");

pub fn topic() -> Topic {
    let mut topic = Topic::new("chain");
    for profile in [Paper, Hardened] {
        let mut cases = Cases(&mut topic, profile);
        building(&mut cases, profile);
        links(&mut cases, profile);
    }
    topic
}

/// Credentials from the CA `a`, with a list of each CA that the chain names.
fn via(p: Profile, chain: &[Value]) -> Value {
    let mut issuers: Vec<_> = chain.iter().filter_map(|cross| cross["issued_by"].as_str()).chain(["a"]).collect();
    issuers.sort_unstable();
    issuers.dedup();
    let lists: Vec<_> = issuers.into_iter().map(list).collect();
    p.credentials(p.certificate().with("issued_by", "a"), chain, &lists)
}

fn building(cases: &mut Cases<'_>, p: Profile) {
    let mut add = |name, pairs: &[(&str, &str)], expected, comment| {
        let chain: Vec<_> = pairs.iter().map(|&(ca, issuer)| cross(ca, issuer)).collect();
        cases.add((name, 202, PathBuilding, comment), via(p, &chain), expected);
    };
    add("one", &[("a", "root")], Ok(LAPSE), "A root vouches for the issuer.");
    add("three", &[("a", "b"), ("b", "c"), ("c", "root")], Ok(LAPSE), "The longest path.");
    add("four", &[("a", "b"), ("b", "c"), ("c", "d"), ("d", "root")], UNKNOWN, "One link too many.");
    add("any-order", &[("b", "root"), ("a", "b")], Ok(LAPSE), "The chain need not be in order.");
    add("link-missing", &[("a", "b"), ("c", "root")], UNKNOWN, "Nobody vouches for b.");
    add("self-signed", &[("a", "a")], UNKNOWN, "A CA vouches for itself.");
    add("cycle", &[("a", "b"), ("b", "a")], UNKNOWN, "Two CAs vouch for each other.");
    add("backwards", &[("root", "a")], UNKNOWN, "The issuer vouches for the root.");
    add("prefers-a-root", &[("a", "stranger"), ("a", "root")], Ok(LAPSE), "The link to a root is taken.");
    add("no-backtracking", &[("a", "stranger"), ("a", "b"), ("b", "root")], UNKNOWN, "The first link leads nowhere.");

    let padded = |count| via(p, &[vec![cross("a", "root")], vec![cross("x", "root"); count]].concat());
    cases.add(("eight", 201, Boundary, "The most cross certificates."), padded(7), Ok(LAPSE));
    cases.add(("nine", 201, Boundary, "One too many."), padded(8), MALFORMED);
    let spare = |body: Value| via(p, &[cross("a", "root"), body]);
    let about = ("spare-expired", 202, FalseRefusal, "What is not on the path is not judged.");
    cases.add(about, spare(cross("x", "root").with("expires_at", NOW)), Ok(LAPSE));
    let about = ("spare-malformed", 201, LaxSchema, "But it must be well formed.");
    cases.add(about, spare(cross("x", "root").without("namespace")), MALFORMED);

    let shadow = cross("root", "root").with("public_key", public_key("attacker"));
    let credentials = p.credentials(p.certificate(), &[shadow], &[list("root")]);
    let credentials = credentials.with("capability_cert", p.sign_with("attacker", p.certificate()));
    cases.add(("shadows-a-root", 202, Forgery, "A root's name means the root's own key."), credentials, FORGED);
    let credentials = via(p, &[]).with("chain", json!([p.sign(p.certificate().with("server_id", "a"))]));
    cases.add(("server-as-ca", 201, Forgery, "A server's certificate stands in the chain."), credentials, MALFORMED);
}

fn links(cases: &mut Cases<'_>, p: Profile) {
    let link = || cross("a", "root");
    let good = via(p, &[link()]);
    let about = ("link-forged", 203, Forgery, "The root did not sign the link.");
    cases.add(about, good.clone().with("chain 0", p.sign_with("a", link())), FORGED);
    let about = ("link-for-another-key", 203, Forgery, "The link has the issuer's name and another key.");
    cases.add(about, via(p, &[link().with("public_key", public_key("b"))]), FORGED);
    let narrow = via(p, &[link().with("namespace", "example.org")]);
    let about = ("link-widened", 203, Tampering, "The namespace was removed after signing.");
    cases.add(about, narrow.clone().with("chain 0 namespace", ""), FORGED);
    let about = ("middle-forged", 203, Forgery, "Every link is verified, not only the ends.");
    let long = via(p, &[cross("a", "b"), cross("b", "c"), cross("c", "root")]);
    cases.add(about, long.with("chain 1", p.sign_with("b", cross("b", "c"))), FORGED);

    for (name, member, time, expected) in [
        ("link-issued-in-30", "issued_at", NOW + 30, Ok(LAPSE)),
        ("link-issued-in-31", "issued_at", NOW + 31, Err("not-yet-valid")),
        ("link-expires-in-1", "expires_at", NOW + 1, Ok(NOW + 1)),
        ("link-expires-now", "expires_at", NOW, Err("certificate-expired")),
    ] {
        cases.add((name, 204, Boundary, "A link's dates count too."), via(p, &[link().with(member, time)]), expected);
    }
    let expired = p.sign(p.certificate().with("issued_by", "a").with("expires_at", NOW));
    let credentials = via(p, &[link().with("issued_at", NOW + DAY)]).with("capability_cert", expired.clone());
    let about = ("expired-under-early-link", 204, CheckOrder, "Dates are checked from the server's certificate up.");
    cases.add(about, credentials, Err("certificate-expired"));
    let credentials = good.clone().with("capability_cert", expired).with("chain 0", p.sign_with("a", link()));
    let about = ("expired-under-forged-link", 203, CheckOrder, "All signatures come before any date.");
    cases.add(about, credentials, FORGED);

    let outside = p.pick(Ok(LAPSE), Err("outside-namespace"));
    cases.add(("link-namespace", 205, NamespaceEscape, "The link limits the issuer."), narrow, outside);
    let about = ("link-wider-than-root", 205, NamespaceEscape, "A root cannot pass on more than it has.");
    cases.add_with(about, good, ("roots", json!([root("root").with("namespace", "example.org")])), outside);
    let about = ("middle-namespace", 205, NamespaceEscape, "Nor can a CA in the middle.");
    cases.add(about, via(p, &[cross("a", "b"), cross("b", "root").with("namespace", "example.org")]), outside);
    let about = ("link-namespace-malformed", 201, LaxSchema, "A namespace is a name or empty.");
    cases.add(about, via(p, &[link().with("namespace", "*")]), MALFORMED);
}
