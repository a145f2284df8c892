//! Any change to an authenticated part is refused; and the parts that we wrote agree with plainer ones.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use mcpassay_attest::internal::SequenceWindow;
use mcpassay_attest::{Authority, Client, Credentials, MemoryPins, Profile, Reason, SecretKey, Server, json};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::pair::*;

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "(?s).{0,6}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("(?s).{0,3}", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

#[derive(Clone, Debug)]
enum Edit {
    Replace(Value),
    Remove,
    Insert(String, Value),
    /// The smallest change that keeps the type, and keeps base64 and names well formed.
    Nudge(Index),
}

/// An edit, and which of a value's parts it is made to.
#[derive(Clone, Debug)]
struct Change(Index, Edit);

fn any_change() -> impl Strategy<Value = Change> {
    let name = select(&["id", "_meta", "mcpsec", "signature", "hmac", "mcpassay.attest/data", "tools", "x"][..]);
    let edit = prop_oneof![
        1 => any_json().prop_map(Edit::Replace),
        1 => Just(Edit::Remove),
        1 => (name, any_json()).prop_map(|(name, value)| Edit::Insert(name.into(), value)),
        3 => any::<Index>().prop_map(Edit::Nudge),
    ];
    (any::<Index>(), edit).prop_map(|(part, edit)| Change(part, edit))
}

fn pointers(value: &Value, own: String, all: &mut Vec<String>) {
    for (name, member) in value.as_object().into_iter().flatten() {
        pointers(member, format!("{own}/{}", jsonptr::Token::new(name).encoded()), all);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        pointers(item, format!("{own}/{index}"), all);
    }
    all.push(own);
}

impl Change {
    /// The changed value, which always differs from `original` in its canonical form.
    fn apply(&self, original: &Value) -> Value {
        let (mut changed, mut all) = (original.clone(), Vec::new());
        pointers(original, String::new(), &mut all);
        let pointer = self.0.get(&all);
        match (&self.1, changed.pointer_mut(pointer).unwrap()) {
            (Edit::Replace(value), part) => *part = value.clone(),
            (Edit::Remove, Value::Object(members)) => drop(members.keys().next().cloned().map(|n| members.remove(&n))),
            (Edit::Remove, Value::Array(items)) => drop(items.pop()),
            (Edit::Insert(name, value), Value::Object(members)) => drop(members.insert(name.clone(), value.clone())),
            (Edit::Insert(_, value), Value::Array(items)) => items.push(value.clone()),
            (Edit::Nudge(index), Value::String(text)) if !text.is_empty() => {
                let (start, old) = text.char_indices().nth(index.index(text.chars().count())).unwrap();
                text.replace_range(start..start + old.len_utf8(), if old == 'g' { "w" } else { "g" });
            }
            (_, Value::Number(number)) => *number = (number.as_i64().unwrap_or(0) + 1).into(),
            _ => {}
        }
        if json::canonical(&changed) == json::canonical(original) {
            let part = changed.pointer_mut(pointer).unwrap();
            *part = json!([part.take()]);
        }
        changed
    }
}

/// A message in flight, of any kind and in either direction, that holds `content`.
struct Flight {
    pair: Pair,
    to_client: bool,
    message: Value,
    wire: Value,
}

impl Flight {
    fn new(profile: Profile, to_client: bool, kind: usize, content: Value) -> Self {
        let (mut pair, channel) = Pair::open(profile);
        let message = match kind {
            0 => json!({"jsonrpc": "2.0", "id": 2, "method": "ping", "params": {"a": content}}),
            1 => json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": {"_meta": {"a": content}}}),
            2 => result(1, json!({"a": content})),
            _ => json!({"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": "", "data": [content]}}),
        };
        let wire = if to_client {
            let asked = pair.ask(request(1, "ping"));
            pair.server.send(message.clone(), asked.ticket, moment())
        } else {
            let asked = pair.tell(request(1, "ping"), channel);
            pair.client.send(message.clone(), Some(asked.ticket), moment())
        };
        Self { pair, to_client, message, wire: wire.unwrap() }
    }

    /// The canonical form of what is delivered.
    fn deliver(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        let Pair { client, server } = &mut self.pair;
        let outcome = if self.to_client { client.receive(text, moment()) } else { server.receive(text, moment()) };
        outcome.ok().map(|accepted| json::canonical(&accepted.message))
    }
}

/// Credentials with one of each signed object, of which none is spare.
fn federated(profile: Profile) -> (Authority, Value) {
    let root = Authority::new(profile, "root".parse().unwrap(), None, SecretKey::from_seed(&[3; 32]));
    let mut credentials = server_config(profile, "example.com/files").credentials;
    credentials.chain.push(root.cross_sign(authority(profile).root(), NOW..NOW + 60).unwrap());
    credentials.revocations.push(root.revocations(vec![mcpassay_attest::Bytes([9; 32])], NOW..NOW + 60).unwrap());
    (root, serde_json::to_value(credentials).unwrap())
}

proptest! {
    // PROPTEST_CASES asks for a longer run.
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_changed_message_is_refused_and_the_true_one_still_passes(
        profile in select(&PROFILES[..]),
        (to_client, kind) in (any::<bool>(), 0..4_usize),
        content in any_json(),
        changes in prop::collection::vec(any_change(), 8),
    ) {
        let mut flight = Flight::new(profile, to_client, kind, content);
        for change in changes {
            prop_assert_eq!(flight.deliver(&text(&change.apply(&flight.wire))), None);
        }
        prop_assert_eq!(flight.deliver(&text(&flight.wire)), Some(json::canonical(&flight.message)));
    }

    #[test]
    fn a_changed_byte_is_refused_unless_it_spells_the_same_value(
        profile in select(&PROFILES[..]),
        (to_client, kind) in (any::<bool>(), 0..4_usize),
        content in any_json(),
        flips in prop::collection::vec((any::<Index>(), 0..8_u8), 16),
    ) {
        let mut flight = Flight::new(profile, to_client, kind, content);
        for (position, bit) in flips {
            let mut bytes = text(&flight.wire);
            *position.get_mut(&mut bytes) ^= 1 << bit;
            if flight.deliver(&bytes).is_some() {
                let read: Value = serde_json::from_slice(&bytes).unwrap();
                prop_assert_eq!(serde_json_canonicalizer::to_vec(&read).unwrap(), json::canonical(&flight.wire));
            }
        }
    }

    #[test]
    fn a_changed_answer_to_a_hello_is_refused(
        profile in select(&PROFILES[..]),
        changes in prop::collection::vec(any_change(), 4),
    ) {
        let mut pair = Pair::new(profile);
        let (answer, _) = pair.answer("server/discover");
        for change in changes {
            prop_assert!(pair.client.receive(&text(&change.apply(&answer)), moment()).is_err());
        }
        prop_assert!(pair.client.receive(&text(&answer), moment()).is_ok());
    }

    #[test]
    fn a_changed_hello_opens_no_channel(profile in select(&PROFILES[..]), enrolled: bool, change in any_change()) {
        let (mut client, mut server) = (client_config(profile), server_config(profile, "example.com/files"));
        client.client_key = enrolled.then(|| SecretKey::from_seed(&[4; 32]));
        server.clients = client.client_key.as_ref().map(|key| vec![key.public_key()]);
        let (mut client, mut server) = (Client::new(client, MemoryPins::default()), Server::new(server).unwrap());
        let hello = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}});
        let hello = client.hello(hello, moment()).unwrap();
        if let Ok(taken) = server.receive(&text(&change.apply(&hello)), moment()) {
            prop_assert!(!enrolled);
            let answer = server.send(result(0, json!({})), taken.ticket, moment()).unwrap();
            prop_assert_eq!(client.receive(&text(&answer), moment()).unwrap_err().reason, Reason::BadHelloSignature);
        }
    }

    #[test]
    fn changed_credentials_are_refused(
        profile in select(&PROFILES[..]),
        changes in prop::collection::vec(any_change(), 4),
    ) {
        let (root, credentials) = federated(profile);
        let is_valid = |value: Value| {
            let credentials = serde_json::from_value::<Credentials>(value);
            credentials.is_ok_and(|credentials| credentials.validate(profile, &[root.root().clone()], &[], NOW).is_ok())
        };
        for change in changes {
            prop_assert!(!is_valid(change.apply(&credentials)));
        }
        prop_assert!(is_valid(credentials));
    }

    #[test]
    fn whatever_a_peer_may_send_is_judged_without_a_panic(change in any_change(), nested: bool) {
        let (mut pair, channel) = Pair::open(Profile::Paper);
        let params = json!({"systemPrompt": "a", "_meta": {}, "name": "a", "requestState": "a"});
        let sampling = json!({"id": 1, "method": "sampling/createMessage", "params": params});
        let message = if nested { json!({"method": "ping", "params": {"inputRequests": {"a": sampling}}}) } else { sampling };
        let message = change.apply(&message);

        let mut config = client_config(Profile::Paper);
        config.mode = mcpassay_attest::Mode::Permissive;
        let mut lenient = Client::new(config, MemoryPins::default());
        lenient.hello(request(0, "initialize"), moment()).unwrap();
        lenient.receive(&text(&result(0, json!({}))), moment()).unwrap();
        let mut delivered = vec![lenient.receive(&text(&message), moment())];
        delivered.extend(pair.server.send(message, channel, moment()).map(|sent| pair.client.receive(&text(&sent), moment())));
        for accepted in delivered.into_iter().flatten() {
            let shown = accepted.message.to_string();
            let samples = accepted.message["method"] == "sampling/createMessage"
                || accepted.message["params"]["inputRequests"]["a"]["method"] == "sampling/createMessage";
            prop_assert!(!samples || shown.contains("[Sent by an unverified MCP server"), "{}", shown);
        }
    }

    #[test]
    fn the_canonical_form_is_that_of_another_implementation(value in any_json()) {
        let canonical = json::canonical(&value);
        prop_assert_eq!(&canonical, &serde_json_canonicalizer::to_vec(&value).unwrap());
        prop_assert_eq!(json::parse(&canonical), json::parse(format!("{value:#}").as_bytes()));
        prop_assert_eq!(json::canonical(&json::parse(&canonical).unwrap()), canonical);
    }

    #[test]
    fn the_ring_decides_as_a_set_of_all_numbers_would(
        size in select(&[1_u32, 2, 63, 64, 65, 130][..]),
        steps in prop::collection::vec(-140..70_i64, 1..200),
    ) {
        let (mut window, mut seen) = (SequenceWindow::new(NonZeroU32::new(size).unwrap()), BTreeSet::new());
        for step in steps {
            let high: u64 = seen.last().copied().unwrap_or(0);
            let seq = high.saturating_add_signed(step).max(1);
            let expected = if seq + u64::from(size) <= high {
                Err(Reason::BelowWindow)
            } else if seen.insert(seq) {
                Ok(seq > high + 1)
            } else {
                Err(Reason::Replayed)
            };
            prop_assert_eq!(window.record(seq), expected);
        }
    }
}
