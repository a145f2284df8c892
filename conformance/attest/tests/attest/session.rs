//! What the library promises beyond the vectors: renewal, tickets and the details of a refusal.

use mcpassay_attest::{
    Bytes, Certificate, Client, Credentials, Kind, MemoryPins, Mode, Moment, Peer, Pin, Profile, Reason, SecretKey,
    Server, ToolApprovals, json, refusal_error,
};
use serde_json::{Value, json};

use crate::pair::*;

#[test]
fn both_eras_carry_messages_both_ways() {
    for (profile, method) in PROFILES.into_iter().flat_map(|p| [(p, "initialize"), (p, "server/discover")]) {
        let mut pair = Pair::new(profile);
        let channel = pair.connect(method);
        let call = pair.ask(request(1, "tools/list"));
        assert_eq!((&call.message, call.ticket.channel()), (&request(1, "tools/list"), channel.channel()));
        let ping = pair.tell(request(1, "ping"), call.ticket);
        let pong = pair.client.send(result(1, json!({})), Some(ping.ticket), moment()).unwrap();
        assert_eq!(pair.server.receive(&text(&pong), moment()).unwrap().message, result(1, json!({})));
        assert_eq!(pair.tell(result(1, json!({"tools": []})), call.ticket).message, result(1, json!({"tools": []})));
    }
}

#[test]
fn a_call_is_answered_on_its_channel_after_a_renewal() {
    let (mut pair, first) = Pair::open(Profile::Hardened);
    let call = pair.ask(request(1, "tools/list"));
    let mut credentials = server_config(Profile::Hardened, "example.com/files").credentials;
    credentials.revocations = vec![authority(Profile::Hardened).revocations(Vec::new(), NOW..NOW + 7200).unwrap()];
    pair.server.set_credentials(credentials).unwrap();
    let second = pair.connect("ping");
    assert_ne!(first.channel(), second.channel());
    assert!(matches!(pair.client.peer(), Peer::Attested(credentials) if credentials.lapses_at() == NOW + 7200));
    assert_eq!(pair.tell(result(1, json!({})), call.ticket).kind, Kind::Result);
    assert_eq!(pair.ask(request(2, "ping")).ticket.channel(), second.channel());
}

#[test]
fn a_refusal_says_whether_its_id_can_be_believed() {
    let (mut pair, _) = Pair::open(Profile::Hardened);
    let call = pair.ask(request(1, "tools/call"));
    let forged = pair.client.receive(&text(&result(1, json!({}))), moment()).unwrap_err();
    assert_eq!((forged.reason, forged.authentic), (Reason::EnvelopeMissing, false));
    let nested = result(1, json!({"inputRequests": {"a": {"method": "roots/list"}}}));
    let nested = pair.server.send(nested, call.ticket, moment()).unwrap();
    let denied = pair.client.receive(&text(&nested), moment()).unwrap_err();
    assert_eq!((denied.reason, denied.authentic, denied.id), (Reason::CapabilityDenied, true, Some(json!(1))));
    let heard = pair.server.receive(&text(&denied.answer.unwrap()), moment()).unwrap_err();
    assert_eq!((heard.reason, heard.peer_reason), (Reason::PeerRefused, Some(Reason::CapabilityDenied)));
}

#[test]
fn a_sender_refuses_what_the_receiver_would() {
    let (mut pair, ticket) = Pair::open(Profile::Hardened);
    let deep = json::parse(format!("{}{}", "[".repeat(98), "]".repeat(98)).as_bytes()).unwrap();
    // It is 100 deep until `data` is wrapped to make room for the envelope.
    assert_eq!(pair.server.send(json!({"error": {"data": deep}}), ticket, moment()), Err(Reason::MalformedJson));
    assert_eq!(pair.server.send(result(9, json!({})), ticket, moment()), Err(Reason::UnexpectedResponse));
    assert_eq!(pair.tell(request(1, "ping"), ticket).warnings, []);
}

#[test]
fn hardened_carries_any_value_of_an_application_and_paper_refuses_what_it_would_round() {
    let message = json!({"method": "ping", "params": {"n": [u64::MAX, i64::MIN], "\u{fdd0}": "\u{fdd0}=1"}});
    let (mut pair, ticket) = Pair::open(Profile::Hardened);
    assert_eq!(
        (pair.ask(message.clone()).message, pair.tell(message.clone(), ticket).message),
        (message.clone(), message.clone())
    );
    let (mut pair, ticket) = Pair::open(Profile::Paper);
    assert_eq!(pair.server.send(message, ticket, moment()), Err(Reason::MalformedJson));
}

#[test]
fn an_application_that_is_not_exact_is_given_no_escape() {
    let mut config = server_config(Profile::Hardened, "example.com/files");
    config.exact = true;
    let mut pair = Pair { server: Server::new(config).unwrap(), ..Pair::new(Profile::Hardened) };
    let ticket = pair.connect("initialize");
    let ping = |value: &str| {
        json::exact::read(format!(r#"{{"id":1,"method":"ping","params":{{"a":{value}}}}}"#).as_bytes()).unwrap()
    };
    assert_eq!(pair.tell(ping("1.50"), ticket).message["params"]["a"], 1.5);
    let sent = pair.server.send(ping(r#""\ud83d""#), ticket, moment()).unwrap();
    let refusal = pair.client.receive(&text(&sent), moment()).unwrap_err();
    assert_eq!((refusal.reason, refusal.authentic, refusal.answer.is_some()), (Reason::MalformedJson, true, true));
}

#[test]
fn an_unsigned_server_can_write_no_escape_and_is_sent_none_in_a_hello() {
    for profile in PROFILES {
        let mut config = client_config(profile);
        (config.mode, config.exact) = (Mode::Permissive, true);
        let mut client = Client::new(config, MemoryPins::default());
        let long = json!({"id": "\u{fdd0}=9007199254740993", "method": "initialize"});
        assert_eq!(client.hello(long, moment()), Err(Reason::MalformedJson));
        client.hello(request(0, "initialize"), moment()).unwrap();
        let posing = json!({"tools": "\u{fdd0}=1", "_meta": {"mcpassay.attest/envelope": 1}});
        for id in [0, 1] {
            let mut answer = result(id, posing.clone());
            answer["mcpsec"] = 1.into();
            assert_eq!(client.receive(&text(&answer), moment()).unwrap().message["result"]["tools"], "\u{fdd0}fdd0=1");
        }
    }
}

#[test]
fn a_server_knows_its_enrolled_client_until_the_channel_is_closed() {
    let key = SecretKey::generate(Moment::system());
    let mut config = client_config(Profile::Hardened);
    config.client_key = Some(key.clone());
    let mut pair = Pair { client: Client::new(config, MemoryPins::default()), ..Pair::new(Profile::Hardened) };
    let ticket = pair.connect("initialize");
    assert_eq!(pair.server.client_key(ticket), Some(key.public_key()));
    pair.server.close(ticket);
    assert!(!pair.server.remembers(ticket));
    let late = pair.client.send(request(1, "ping"), None, moment()).unwrap();
    assert_eq!(pair.server.receive(&text(&late), moment()).unwrap_err().reason, Reason::UnknownChannel);
}

#[test]
fn a_server_does_not_start_with_parts_that_do_not_fit() {
    let config = || server_config(Profile::Hardened, "example.com/files");
    let (mut other_key, mut other_profile, mut open_and_closed) = (config(), config(), config());
    other_key.key = SecretKey::from_seed(&[9; 32]);
    other_profile.profile = Profile::Paper;
    (open_and_closed.allow_unsigned, open_and_closed.clients) = (true, Some(Vec::new()));
    for (config, cause) in [(other_key, "another key"), (other_profile, "paper"), (open_and_closed, "enrolled")] {
        assert!(Server::new(config).err().unwrap().to_string().contains(cause));
    }
}

#[test]
fn a_secret_key_is_not_printed() {
    let printed = format!("{:?}", server_config(Profile::Paper, "example.com/files"));
    assert!(printed.contains("SecretKey { public_key") && !printed.contains("2, 2") && !printed.contains("AgICAg"));
}

#[test]
fn a_later_staple_ends_the_channel_of_a_revoked_certificate() {
    let profile = Profile::Hardened;
    let (mut pair, old_channel) = Pair::open(profile);
    let mut credentials = server_config(profile, "example.com/files").credentials;
    let revoked = vec![credentials.capability_cert.fingerprint(profile)];
    let mut successor = Certificate::clone(&credentials.capability_cert);
    successor.epoch = Some(2);
    credentials.capability_cert = authority(profile).issue(successor).unwrap();
    credentials.revocations = vec![authority(profile).revocations(revoked, NOW..NOW + 60).unwrap()];
    pair.server.set_credentials(credentials).unwrap();
    pair.connect("ping");
    let late = pair.server.send(request(1, "ping"), old_channel, moment()).unwrap();
    assert_eq!(pair.client.receive(&text(&late), moment()).unwrap_err().reason, Reason::Revoked);
}

#[test]
fn a_malformed_request_is_answered_under_its_id() {
    let mut pair = Pair::new(Profile::Hardened);
    for text in [r#"{"id": 7, "method": "ping", "params": []}"#, r#"{"id": 7, "method": "ping", "a": 1, "a": 2}"#] {
        let refusal = pair.server.receive(text.as_bytes(), moment()).unwrap_err();
        assert_eq!(refusal.answer, Some(refusal_error(&json!(7), refusal.reason)));
    }
}

#[test]
fn a_ticket_of_an_unsigned_client_is_useless_at_a_strict_server() {
    let mut config = server_config(Profile::Hardened, "example.com/files");
    config.allow_unsigned = true;
    let ticket = Server::new(config).unwrap().receive(&text(&request(1, "ping")), moment()).unwrap().ticket;
    assert_eq!(
        Pair::new(Profile::Hardened).server.send(result(1, json!({})), ticket, moment()),
        Err(Reason::NoChannel)
    );
}

#[test]
fn a_string_is_never_read_as_json() {
    // serde_json's `Value`, with the feature `raw_value`, takes this for the JSON in the string.
    let disguised = |value: &Value| json!({"$serde_json::private::RawValue": value.to_string()});
    let twice = format!(r#"{{"id": {}, "method": "ping", "a": 1, "a": 2}}"#, disguised(&json!(7)));
    assert_eq!(Pair::new(Profile::Hardened).server.receive(twice.as_bytes(), moment()).unwrap_err().id, None);

    let credentials = json!(server_config(Profile::Hardened, "example.com/files").credentials);
    for pointer in ["/capability_cert", "/capability_cert/server_id"] {
        let mut changed = credentials.clone();
        *changed.pointer_mut(pointer).unwrap() = disguised(credentials.pointer(pointer).unwrap());
        assert!(serde_json::from_value::<Credentials>(changed).is_err(), "{pointer}");
    }
    let pin =
        |epoch| serde_json::from_value::<Pin>(json!({"issuer": Bytes([1; 32]), "server_id": "a", "epoch": epoch}));
    assert!(pin(json!(1)).is_ok() && pin(disguised(&json!(1))).is_err());
}

#[test]
fn a_client_knows_nothing_of_its_server_before_a_hello_or_after_it_disconnects() {
    let mut config = client_config(Profile::Hardened);
    config.mode = Mode::Permissive;
    let mut pair = Pair { client: Client::new(config, MemoryPins::default()), ..Pair::new(Profile::Hardened) };
    assert!(matches!(pair.client.peer(), Peer::Unknown));
    pair.client.hello(request(0, "initialize"), moment()).unwrap();
    pair.client.receive(&text(&result(0, json!({}))), moment()).unwrap();
    assert!(matches!(pair.client.peer(), Peer::Unsigned));
    pair.client.disconnect();
    assert_eq!(pair.client.send(request(1, "ping"), None, moment()), Err(Reason::NoChannel));

    pair.connect("initialize");
    let Peer::Attested(credentials) = pair.client.peer() else { panic!("no channel") };
    assert!(credentials.issuers().eq([authority(Profile::Hardened).root()]));
    let (answer, _) = pair.answer("ping");
    pair.client.disconnect();
    assert_eq!(pair.client.receive(&text(&answer), moment()).unwrap_err().reason, Reason::EnvelopeMissing);
    assert!(matches!(pair.client.peer(), Peer::Unknown));
}

#[test]
fn a_hello_replaces_the_awaited_one_of_its_id() {
    let mut pair = Pair::new(Profile::Hardened);
    let [(first, _), (second, _)] = [(); 2].map(|()| pair.answer("initialize"));
    assert_eq!(pair.client.receive(&text(&first), moment()).unwrap_err().reason, Reason::BadHelloSignature);
    assert!(pair.client.receive(&text(&second), moment()).unwrap().ticket.is_hello());
}

#[test]
fn only_a_known_tool_can_have_changed() {
    let (tool, changed) = (json!({"name": "read"}), json!({"name": "read", "title": "Read"}));
    let mut approvals = ToolApprovals::default();
    approvals.approve("files", &tool);
    assert_eq!(
        (approvals.knows("files", &changed), approvals.check("files", &changed)),
        (true, Err(Reason::ToolChanged))
    );
    assert_eq!((approvals.knows("mail", &changed), approvals.check("mail", &changed)), (false, Ok(())));
}

#[test]
fn only_a_declaration_of_capabilities_is_trimmed() {
    let (declared, certified) = (json!({"tools": {}, "prompts": {}}), json!({"tools": {}}));
    for profile in PROFILES {
        let (mut pair, _) = Pair::open(profile);
        // One id serves for all, as it may once its request has been answered.
        for (method, expected) in [
            ("tools/call", &declared),
            ("server/discover", &certified),
            ("ping", &declared),
            ("initialize", &certified),
        ] {
            let ticket = pair.ask(request(1, method)).ticket;
            let delivered = pair.tell(result(1, json!({"capabilities": declared})), ticket);
            assert_eq!(delivered.message["result"]["capabilities"], *expected, "{method}");
        }
    }
}
