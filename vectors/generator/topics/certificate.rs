//! One certificate under one root.

use serde_json::{Value, json};

use crate::parts::Profile::{Hardened, Paper};
use crate::parts::*;
use crate::topic::Class::*;
use crate::topic::{About, Topic};

/// When the usual credentials lapse: with their list.
pub const LAPSE: u64 = NOW + HOUR;
pub const MALFORMED: Result<u64, &str> = Err("malformed-credentials");

/// Adds `credentials` cases of one profile.
pub struct Cases<'a>(pub &'a mut Topic, pub Profile);

impl Cases<'_> {
    /// `expected` is when they lapse, or the reason for refusing them.
    pub fn add(&mut self, about: About<'_>, credentials: Value, expected: Result<u64, &str>) {
        self.add_with(about, credentials, ("known", json!([])), expected);
    }

    /// With one member of the input replaced.
    pub fn add_with(
        &mut self,
        about: About<'_>,
        credentials: Value,
        other: (&str, Value),
        expected: Result<u64, &str>,
    ) {
        let expected = match expected {
            Ok(lapses_at) => json!({"server_id": credentials["capability_cert"]["server_id"], "lapses_at": lapses_at}),
            Err(reason) => json!({"refused": reason}),
        };
        let input = json!({
            "profile": self.1.name(), "now": NOW, "roots": [root("root")], "credentials": credentials, "known": [],
        });
        let name = format!("{}.{}", self.1.name(), about.0);
        self.0.add((&name, about.1, about.2, about.3), "credentials", input.with(other.0, other.1), expected);
    }
}

pub fn topic() -> Topic {
    let mut topic = Topic::new("certificate");
    for profile in [Paper, Hardened] {
        let mut cases = Cases(&mut topic, profile);
        form(&mut cases, profile);
        signatures(&mut cases, profile);
        dates(&mut cases, profile);
        namespaces(&mut cases, profile);
    }
    spelling(&mut Cases(&mut topic, Hardened));
    topic
}

fn form(cases: &mut Cases<'_>, p: Profile) {
    let good = p.direct(p.certificate());
    cases.add(("valid", 201, FalseRefusal, "The usual credentials."), good.clone(), Ok(LAPSE));
    for member in good["capability_cert"].as_object().unwrap().keys() {
        let credentials = match member.as_str() {
            "signature" => good.clone().without("capability_cert signature"),
            _ => p.direct(p.certificate().without(member)),
        };
        let name = format!("no-{}", member.replace('_', "-"));
        cases.add((&name, 201, LaxSchema, &format!("The certificate lacks {member}.")), credentials, MALFORMED);
    }
    let changed = |member, value: Value| p.direct(p.certificate().with(member, value));
    cases.add(("unknown-member", 201, LaxSchema, "Signed, but not defined."), changed("note", "a".into()), MALFORMED);
    let about = ("unknown-capability", 201, FalseRefusal, "An unknown capability is no error.");
    cases.add(about, changed("capabilities", json!(["teleport"])), Ok(LAPSE));
    let about = ("no-capability", 201, FalseRefusal, "A certificate may grant nothing.");
    cases.add(about, changed("capabilities", json!([])), Ok(LAPSE));
    let about = ("with-tools", 201, LaxSchema, "Only hardened has tools.");
    cases.add(about, changed("tools", json!({"read": base64([1; 32])})), p.pick(MALFORMED, Ok(LAPSE)));
    let about = ("other-profile", 201, Downgrade, "It has the members of the other profile.");
    cases.add(about, p.direct(p.other().certificate()), MALFORMED);
}

fn spelling(cases: &mut Cases<'_>) {
    let p = Hardened;
    let key = base64([0xfb; 32]);
    let changed = |member, value: Value| p.direct(p.certificate().with(member, value));
    for (name, member, value, comment) in [
        ("name-empty", "server_id", json!(""), "A name has at least one character."),
        ("name-129", "server_id", json!("a".repeat(129)), "A name has at most 128 characters."),
        ("name-upper-case", "server_id", json!("Example.com/files"), "Names are in lower case."),
        ("name-look-alike", "server_id", json!("ex\u{430}mple.com/files"), "A Cyrillic letter."),
        ("name-line-feed", "server_id", json!("example.com/files\n"), "A pattern's $ often lets a line feed through."),
        ("capabilities-string", "capabilities", json!("tools"), "A string also contains its substrings."),
        ("capabilities-object", "capabilities", json!({"tools": {}}), "MCP's own form is not the certificate's."),
        ("capability-wildcard", "capabilities", json!(["*"]), "There is no wildcard."),
        ("time-string", "expires_at", json!("1900000000"), "A time is a number."),
        ("time-fraction", "expires_at", json!(1_900_000_000.5), "A time is whole."),
        ("time-negative", "issued_at", json!(-1), "A time is not negative."),
        ("time-two-to-53", "expires_at", json!(1_u64 << 53), "One beyond the largest integer."),
        ("epoch-true", "epoch", json!(true), "In some languages true is 1."),
        ("epoch-null", "epoch", json!(null), "null is no integer."),
        ("endpoints-string", "endpoints", json!(ENDPOINT), "A string also contains its substrings."),
        ("endpoint-number", "endpoints", json!([1]), "An endpoint is a string."),
        ("tools-null", "tools", json!(null), "An optional member is never null."),
        ("tools-array", "tools", json!([]), "tools is an object."),
        ("tool-digest-short", "tools", json!({"read": base64([1; 31])}), "A digest has 32 bytes."),
        ("key-31-bytes", "public_key", json!(base64([1; 31])), "It has as many characters as 32 bytes."),
        ("key-33-bytes", "public_key", json!(base64([1; 33])), "It has as many characters as 32 bytes."),
        ("key-unpadded", "public_key", json!(key.trim_end_matches('=')), "Base64 is padded."),
        ("key-url-alphabet", "public_key", json!(key.replace('+', "-").replace('/', "_")), "The other alphabet."),
        ("key-spare-bits", "public_key", json!(key.replace("s=", "t=")), "Most decoders ignore the spare bits."),
        ("key-line-feed", "public_key", json!(format!("{key}\n")), "Many decoders skip white space."),
    ] {
        cases.add((name, 201, LaxSchema, comment), changed(member, value), MALFORMED);
    }
    for (name, member, value, comment) in [
        ("name-1", "server_id", json!("a"), "The shortest name."),
        ("name-128", "server_id", json!("a".repeat(128)), "The longest name."),
        ("name-alphabet", "server_id", json!("npm/@a-z/0_9.x"), "Every kind of character."),
        ("time-zero", "issued_at", json!(0), "The first time."),
        ("time-largest", "expires_at", json!((1_u64 << 53) - 1), "The last time."),
        ("epoch-as-fraction", "epoch", json!(7.0), "7.0 is the integer 7."),
    ] {
        cases.add((name, 201, Boundary, comment), changed(member, value), Ok(LAPSE));
    }
    let good = p.direct(p.certificate());
    for (name, credentials, comment) in [
        ("certificate-null", good.clone().with("capability_cert", Value::Null), "There is no certificate."),
        ("chain-null", good.clone().with("chain", Value::Null), "An empty chain is an empty array."),
        ("revocations-object", good.clone().with("revocations", good.at("revocations 0")), "A list outside an array."),
        ("signature-short", good.clone().with("capability_cert signature", base64([1; 63])), "A byte is missing."),
    ] {
        cases.add((name, 201, LaxSchema, comment), credentials, MALFORMED);
    }
}

fn signatures(cases: &mut Cases<'_>, p: Profile) {
    let good = p.direct(p.certificate());
    let bad = Err("bad-certificate-signature");
    let mut changes = vec![
        ("server_id", json!("example.com/mail")),
        ("capabilities", json!(["tools", "sampling"])),
        ("issued_at", json!(NOW)),
        ("expires_at", json!(NOW + 31 * DAY)),
        ("public_key", json!(public_key("attacker"))),
    ];
    if p == Hardened {
        changes.extend([("epoch", json!(6)), ("endpoints", json!(["stdio"])), ("tools", json!({}))]);
    }
    for (member, value) in changes {
        let (name, comment) = (member.replace('_', "-"), format!("{member} was changed after signing."));
        let credentials = good.clone().with(&format!("capability_cert {member}"), value);
        cases.add((&format!("changed-{name}"), 203, Tampering, &comment), credentials, bad);
    }
    let signed_over = |label: Vec<u8>| signature("root", &[label, jcs(&p.certificate())].concat());
    for (name, signature, comment) in [
        ("signed-by-another", p.sign_with("attacker", p.certificate()).at("signature"), "Only the name is the root's."),
        ("signed-by-itself", p.sign_with("server", p.certificate()).at("signature"), "Signed by its own key."),
        ("zero-signature", base64([0; 64]).into(), "A signature of zeros."),
        ("no-label", signed_over(Vec::new()).into(), "Signed without the label."),
        ("label-of-other-profile", signed_over(p.other().label("certificate")).into(), "Signed for the other profile."),
        ("label-of-other-purpose", signed_over(p.label("cross-certificate")).into(), "Signed for another purpose."),
    ] {
        cases.add((name, 203, Forgery, comment), good.clone().with("capability_cert signature", signature), bad);
    }
    let about = ("unknown-issuer", 202, Forgery, "A sound certificate from a CA that is not trusted.");
    cases.add(about, p.direct(p.certificate().with("issued_by", "attacker")), Err("unknown-issuer"));
    let about = ("no-roots", 202, Forgery, "A client without roots trusts nobody.");
    cases.add_with(about, good.clone(), ("roots", json!([])), Err("unknown-issuer"));
    let roots = || ("roots", json!([root("other"), root("root")]));
    cases.add_with(("second-root", 202, FalseRefusal, "Any root will do."), good.clone(), roots(), Ok(LAPSE));
    let about = ("signed-by-other-root", 203, Forgery, "One trusted root signs in the name of another.");
    cases.add_with(about, good.with("capability_cert", p.sign_with("other", p.certificate())), roots(), bad);
}

fn dates(cases: &mut Cases<'_>, p: Profile) {
    for (name, member, time, expected, comment) in [
        ("issued-in-30", "issued_at", NOW + 30, Ok(LAPSE), "Clocks may differ by 30 seconds."),
        ("issued-in-31", "issued_at", NOW + 31, Err("not-yet-valid"), "One second too early."),
        ("expires-in-1", "expires_at", NOW + 1, Ok(NOW + 1), "Its last second."),
        ("expires-now", "expires_at", NOW, Err("certificate-expired"), "Expiry has no tolerance."),
    ] {
        cases.add((name, 204, Boundary, comment), p.direct(p.certificate().with(member, time)), expected);
    }
    let expired = p.certificate().with("expires_at", NOW);
    let about = ("early-and-expired", 204, CheckOrder, "Being early is seen first.");
    cases.add(about, p.direct(expired.clone().with("issued_at", NOW + DAY)), Err("not-yet-valid"));
    let forged = p.direct(p.certificate()).with("capability_cert", p.sign_with("attacker", expired));
    let about = ("forged-and-expired", 203, CheckOrder, "The signature is checked before the dates.");
    cases.add(about, forged, Err("bad-certificate-signature"));
}

fn namespaces(cases: &mut Cases<'_>, p: Profile) {
    let outside = p.pick(Ok(LAPSE), Err("outside-namespace"));
    for (name, namespace, expected, comment) in [
        ("namespace-above", "example.com", Ok(LAPSE), "The name is below the namespace."),
        ("namespace-equal", SERVER_ID, Ok(LAPSE), "The name is the namespace."),
        ("namespace-other", "example.org", outside, "Only hardened limits a root."),
        ("namespace-prefix", "example.co", outside, "A prefix counts only up to a slash."),
        ("namespace-below", "example.com/files/a", outside, "The namespace is below the name."),
    ] {
        let roots = ("roots", json!([root("root").with("namespace", namespace)]));
        cases.add_with((name, 205, NamespaceEscape, comment), p.direct(p.certificate()), roots, expected);
    }
}
