//! AttestMCP's strict JSON and the judge's lenient JSON agree with serde_json, with a second RFC 8785, and with each other.

use mcpassay_attest::json::{canonical, exact, parse};
use mcpassay_spec::conversation::{Conversation, Unreadable, weight};
use mcpassay_spec::transcript::{Endpoint, Event, EventKind};
use mcpassay_spec::{Role, Transport, mirror};
use serde::de::IgnoredAny;
use serde_json::Value;

pub fn check(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let mut conversation = Conversation::new(Role::Client, Transport::Stdio);
    conversation.push(Event {
        ms: 0,
        client: 0,
        endpoint: Endpoint::MCP,
        kind: EventKind::Line { from: Role::Server, bytes: bytes.to_vec().into(), pieces: 1 },
    });
    let frame = &conversation.frames[0];
    // serde_json misreads its own reserved keys, so the judge leaves such a text unread and it is no oracle for one.
    let has_reserved_key = matches!(&frame.unreadable, Some(Unreadable::Beyond(why)) if why.contains("$serde_json::"));

    let strict = parse(bytes);
    check_exact(bytes, strict.is_ok());
    if let Ok(value) = &strict {
        let form = canonical(value);
        assert_eq!(parse(&form).as_ref(), Ok(value), "one canonical form has two values");
        if has_reserved_key {
            assert!(String::from_utf8_lossy(&form).contains("\"$serde_json::private"), "no key is reserved");
            return true;
        }
        let plain: Value = serde_json::from_slice(bytes).expect("what the strict reader takes is JSON");
        assert_eq!(form, serde_json_canonicalizer::to_vec(&plain).unwrap(), "the canonical forms differ");
    }

    let is_malformed = matches!(frame.unreadable, Some(Unreadable::Malformed(_)));
    assert_eq!(is_malformed, serde_json::from_str::<IgnoredAny>(&text).is_err(), "{:?}", frame.unreadable);
    match &strict {
        Ok(_) => assert_eq!((&frame.unreadable, &frame.repeated_key), (&None, &None)),
        Err(why) if why.to_string().contains("two members have one name") && frame.unreadable.is_none() => {
            assert!(frame.repeated_key.is_some(), "the judge misses a repeated key");
        }
        Err(_) => {}
    }
    assert!(weight(bytes) >= 2 * bytes.len());

    assert_eq!(mirror::decode(&mirror::encode(&text)).as_deref(), Some(&*text), "a header value is changed");
    mirror::decode(&text);
    strict.is_ok()
}

/// The escaped form holds all that the strict reader takes, fits the wire, and is written back as one line.
fn check_exact(bytes: &[u8], is_strict: bool) {
    let Ok(escaped) = exact::read(bytes) else { return assert!(!is_strict, "a strict text has no escaped form") };
    assert_eq!(parse(escaped.to_string().as_bytes()).as_ref(), Ok(&escaped), "it does not survive the wire");
    let text = exact::write(&escaped);
    assert!(!text.contains(&b'\n'), "a line is broken");
    assert_eq!(exact::read(&text).as_ref(), Ok(&escaped), "its text has another value");
    // Whatever a peer has passed off as an escape, what is written is JSON.
    if let Ok(mut hostile) = parse(bytes) {
        assert!(serde_json::from_slice::<IgnoredAny>(&exact::write(&hostile)).is_ok());
        exact::to_plain(&mut hostile);
    }
}
