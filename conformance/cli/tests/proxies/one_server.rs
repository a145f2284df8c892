//! One server behind both proxies.

use std::collections::HashMap;
use std::fs;

use mcpassay_attest::files::{self, Document};
use mcpassay_attest::{Authority, Moment, Profile};
use serde_json::{Value, json};

use super::support::*;

fn wrapped(options: &str) -> String {
    format!("{options} -- {}", serve("all", REFERENCE))
}

#[test]
fn calls_and_tagged_sampling_pass_on_every_transport_in_each_profile_and_era() {
    for profile in PROFILES {
        let world = World::new(profile);
        let (_bare, bare_url) = world.listen(&format!("{REFERENCE} --transport http"));
        let check = |rest: &str, server_id: &str| {
            for era in ERAS {
                let mut host = world.host(era, rest).opened();
                assert_eq!(text(&host.call("echo")), "hello");
                assert_eq!(text(&host.call("ask_model")), "The model said: teal", "{profile} {era:?} {rest}");
                let sampling = host.got("sampling/createMessage")[0];
                assert_eq!(
                    sampling["_meta"]["mcpassay.attest/origin"],
                    json!({"attested": true, "server_id": server_id})
                );
                assert!(sampling["systemPrompt"].as_str().unwrap().contains(server_id));
            }
        };
        check(&wrapped(""), "example.com/all");
        for behind in [format!("-- {REFERENCE}"), format!("--url {bare_url}")] {
            let (_proxy, url) = world.serve_http(&behind);
            check(&format!("--url {url}"), "example.com/web");
        }
    }
}

#[test]
fn a_wrapped_server_certifies_no_worse_than_bare() {
    let verdicts = |world: &World, target: &str| -> HashMap<String, Value> {
        let revisions = "--revision 2025-03-26 --revision 2026-07-28";
        world.run(&format!("mcpassay certify server {revisions} --timeout 60 --json report.json -- {target}"));
        let report: Value = serde_json::from_slice(&fs::read(world.path("report.json")).unwrap()).unwrap();
        let results = report["results"].as_array().unwrap().iter();
        results.map(|result| (format!("{} {}", result["id"], result["revision"]), result["verdict"].clone())).collect()
    };
    let worlds = PROFILES.map(World::new);
    let bare = verdicts(&worlds[0], REFERENCE);
    assert!(bare.values().filter(|verdict| *verdict == "pass").count() > 200);
    for world in &worlds {
        for (rule, verdict) in verdicts(world, &world.connect(&wrapped(""))) {
            assert!(verdict == "pass" || verdict == bare[&rule], "{rule}: {} bare, and {verdict} wrapped", bare[&rule]);
        }
    }
}

#[test]
fn the_certificate_limits_the_server() {
    for (profile, era) in PROFILES.into_iter().flat_map(|profile| ERAS.map(|era| (profile, era))) {
        let world = World::new(profile);
        world.issue("narrow", "tools");
        let mut host = world.host(era, &format!("-- {}", serve("narrow", REFERENCE)));
        let capabilities = host.open()["result"]["capabilities"].take();
        assert!(capabilities["tools"].is_object() && capabilities["prompts"].is_null(), "{capabilities}");
        assert_eq!(reason(&host.request("prompts/list", json!({}))), "capability-denied");
        assert!(!host.call("ask_model").to_string().contains("teal"));
        assert!(host.got("sampling/createMessage").is_empty());
        assert_eq!(text(&host.call("echo")), "hello");
    }
}

#[test]
fn a_nested_request_needs_the_hosts_declaration() {
    let world = World::new("paper");
    let mut host = world.host(Era::Stateless, &format!("{} --fault assumes-sampling", wrapped("")));
    host.capabilities = json!({});
    assert_eq!(reason(&host.call("ask_model")), "capability-denied");
}

#[test]
fn the_host_hears_why_a_server_was_refused() {
    let world = World::new("hardened");
    let refusal = |rest: &str| reason(&world.host(Era::Handshake, rest).open()).to_owned();
    world.run("mcpassay attest ca other.example --out other");
    world.run("mcpassay attest issue example.com/all --ca other --capabilities tools --out stranger");
    assert_eq!(refusal(&format!("-- {}", serve("stranger", REFERENCE))), "unknown-issuer");
    assert_eq!(refusal(&wrapped("--server-id example.com/else")), "identity-mismatch");
    assert_eq!(refusal(&format!("-- {REFERENCE}")), "unsigned-server");
    assert_eq!(refusal(&format!("--mode prompt -- {REFERENCE}")), "consent-required");
}

#[test]
fn a_first_contact_on_stdio_or_loopback_needs_a_name_and_a_pin_has_one() {
    let world = World::new("hardened");
    let (_proxy, url) = world.serve_http(&format!("-- {REFERENCE}"));
    for (name, rest) in [("all", wrapped("")), ("web", format!("--url {url}"))] {
        let nameless = world.connect(&rest).replace(&format!("--server-id example.com/{name}"), "");
        let refused = Host::start(world.command(&nameless), Era::Stateless).open();
        assert_eq!(reason(&refused), "name-required");
        assert!(refused["error"]["message"].as_str().unwrap().contains("--server-id"));
        world.host(Era::Stateless, &rest).opened();
        Host::start(world.command(&nameless), Era::Stateless).opened();
    }
}

#[test]
fn a_capability_that_a_reissue_takes_away_is_gone_from_the_open_channel() {
    let world = World::new("hardened");
    for era in ERAS {
        world.issue("all", EVERYTHING);
        let mut host = world.host(era, &wrapped("")).opened();
        world.issue("all", "tools");
        assert_eq!(reason(&host.request("prompts/list", json!({}))), "capability-denied");
        host.call("ask_model");
        assert!(host.got("sampling/createMessage").is_empty());
        assert_eq!(text(&host.call("echo")), "hello");
    }
}

#[test]
fn only_hardened_refuses_a_pinned_server_that_shows_no_credentials() {
    for profile in PROFILES {
        let world = World::new(profile);
        let start = |line: &str| {
            fs::write(world.path("server.sh"), words(line).join(" ")).unwrap();
            world.host(Era::Handshake, "--mode permissive -- sh server.sh --token=s3cret")
        };
        start(&serve("all", REFERENCE)).opened();
        let pins = fs::read_to_string(world.path("pins.json")).unwrap();
        assert!(pins.contains("example.com/all") && !pins.contains("s3cret"), "{pins}");
        let mut host = start(REFERENCE);
        let response = host.open();
        if profile == "hardened" {
            assert_eq!(reason(&response), "pin-downgrade");
        } else {
            host.call("ask_model");
            assert_eq!(host.got("sampling/createMessage")[0]["_meta"]["mcpassay.attest/origin"]["attested"], false);
        }
    }
}

#[test]
fn serve_admits_only_the_clients_that_it_is_told_to() {
    let world = World::new("hardened");
    world.run("mcpassay attest key --out client.json");
    let key = files::read_key(&world.path("client.json")).unwrap().public_key();
    let serve = |option: &str| serve("all", REFERENCE).replace("serve ", &format!("serve {option} "));
    let enrolling = serve(&format!("--client {key}"));
    assert_eq!(reason(&world.host(Era::Stateless, &format!("-- {enrolling}")).open()), "unknown-client");
    world.host(Era::Stateless, &format!("--key client.json -- {enrolling}")).opened();
    assert_eq!(reason(&Host::start(world.command(&serve("")), Era::Stateless).open()), "envelope-missing");
    Host::start(world.command(&serve("--allow-unsigned")), Era::Stateless).opened();
}

#[test]
fn a_host_may_fall_back_only_on_the_servers_signed_word() {
    let world = World::new("hardened");
    for (server, expected) in [("--revision 2025-11-25", Value::Null), ("", json!("version-downgrade"))] {
        let mut host = world.host(Era::Stateless, &format!("{} {server}", wrapped("")));
        host.open();
        host.change_era(Era::Handshake);
        let response = host.open();
        assert_eq!(
            (&response["error"]["data"]["reason"], response["result"].is_object()),
            (&expected, expected.is_null())
        );
    }
}

#[test]
fn a_server_that_ignores_discovery_is_told_from_one_that_starts_slowly() {
    let world = World::new("hardened");
    let start = |name: &str, prelude: &str| {
        fs::write(world.path(name), format!("{prelude}; exec {PROGRAM} reference server")).unwrap();
        let mut host = world.host(Era::Stateless, &format!("-- {}", serve("all", &format!("sh {name}"))));
        (host.begin("server/discover", json!({})), host)
    };
    let ((slow_id, mut slow), (deaf_id, mut deaf)) =
        (start("slow.sh", "sleep 12"), start("deaf.sh", "read -r dropped"));
    // This host does not wait for the answer.
    deaf.change_era(Era::Handshake);
    let client = json!({"name": "test", "version": "1"});
    let id =
        deaf.begin("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}));
    assert_eq!(deaf.finish(deaf_id)["error"]["code"], -32601);
    assert!(deaf.finish(id)["result"].is_object());
    assert!(slow.finish(slow_id)["result"].is_object());
}

#[test]
fn a_channel_is_replaced_before_its_staple_lapses_and_the_session_goes_on() {
    for era in ERAS {
        let world = World::new("hardened");
        let (_proxy, url) = world.serve_http("-- sh server.sh");
        fs::write(world.path("server.sh"), format!("echo >> starts; exec {PROGRAM} reference server")).unwrap();
        let key = files::read_key(&world.path("ca/key.json")).unwrap();
        let ca = Authority::new(Profile::Hardened, "ca.example".parse().unwrap(), None, key);
        let (path, lapse) = (world.path("web/credentials.json"), Moment::system().now() + 8);
        let (profile, mut credentials) = files::read_credentials(&path).unwrap();
        credentials.revocations = vec![ca.revocations(Vec::new(), lapse - 60..lapse).unwrap()];
        files::write(&path, &Document::Credentials(profile, Box::new(credentials))).unwrap();
        let mut host = world.host(era, &format!("--url {url}")).opened();
        world.run("mcpassay attest renew --ca ca web/credentials.json");
        while Moment::system().now() <= lapse {
            let params = json!({"name": "echo", "arguments": {"text": "still here", "delay_ms": 300}});
            assert_eq!(text(&host.request("tools/call", params)), "still here");
        }
        assert_eq!(text(&host.call("ask_model")), "The model said: teal");
        assert_eq!(fs::read_to_string(world.path("starts")).unwrap(), "\n");
    }
}

#[test]
fn a_revocation_ends_an_open_channel_even_if_another_list_is_damaged() {
    let world = World::new("paper");
    fs::copy(world.path("ca/revocations.json"), world.path("other.json")).unwrap();
    let lists = "--revocations other.json --revocations ca/revocations.json";
    let mut host = world.host(Era::Handshake, &wrapped(lists)).opened();
    fs::write(world.path("other.json"), "{").unwrap();
    world.run("mcpassay attest revoke all/credentials.json --ca ca");
    let refused = (0..100_000).map(|_| host.call("echo")).find(|response| response.get("error").is_some());
    assert_eq!(reason(&refused.unwrap()), "revoked");
}
