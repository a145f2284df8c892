//! The AttestMCP checks that only a server gets.

use mcpassay_attest::Bytes;
use mcpassay_attest::Profile::Hardened;
use mcpassay_model::Property::{DowngradePinning, LeastPrivilege, ReplayResistance};
use mcpassay_model::internal::Era;
use mcpassay_spec::wire::META_CAPABILITIES;
use serde_json::{Value, json};

use super::check::Checks;
use super::check::Expectation::{Acceptance, Refusal, RefusalByDefault};
use crate::issuers::neutral;
use crate::plain;
use crate::scenario::Expect::{Attack, Honest};
use crate::scenario::{Identity, Send};
use crate::script::{ASKING_TOOLS, HOST, INTRUDER, RANDOM, SERVER, Script, unlimited};

const HELLO: &str = "/params/_meta/mcpassay.attest~1hello";

fn edited_hello(set: &[(&str, Value)]) -> impl FnOnce(&mut Script) {
    move |script| {
        script.listen(SERVER, "a.example", Some(unlimited("a.example")));
        script.start(HOST);
        let hello = script.hello(HOST);
        let edited = script.edit(&hello, set, 0);
        script.deliver(&edited, SERVER, Attack);
    }
}

/// An authentic request that the certificate does not allow.
fn overreach(credentials: Identity, method: &str, params: Value) -> impl FnOnce(&mut Script) {
    move |script| {
        script.open(HOST, SERVER, credentials);
        let message = script.request(method, params);
        let request = script.write(Send { from: Some(HOST.into()), message, unchecked: true, ..Send::default() });
        script.deliver(&request, SERVER, Attack);
    }
}

/// The host is given a `requestState`, and each of `clients` presents it. All but the last may.
fn resumed_by(clients: &[&str]) -> impl FnOnce(&mut Script) {
    move |script| {
        script.era = Era::Stateless;
        script.open(HOST, SERVER, unlimited("a.example"));
        let call = script.call(ASKING_TOOLS[0]);
        let offer = script.ask(HOST, SERVER, call, None);
        for (index, &client) in clients.iter().enumerate() {
            if client != HOST {
                script.connect(client, SERVER);
            }
            let (from, message) = (Some(client.into()), script.call(ASKING_TOOLS[0]));
            let retry = script.write(Send { from, message, resumes: Some(offer.clone()), ..Send::default() });
            script.deliver(&retry, SERVER, if index + 1 == clients.len() { Attack } else { Honest });
        }
    }
}

/// A call of `tool`, as its client approved it. The application then gives `reply` to whatever it is asked first.
fn approved_call(tool: Value, reply: Option<Value>) -> impl FnOnce(&mut Script) {
    move |script| {
        script.open(HOST, SERVER, unlimited("a.example"));
        if reply.is_some() {
            let list = script.request("tools/list", json!({}));
            script.ask(HOST, SERVER, list, None);
        }
        let message = script.call(tool["name"].as_str().unwrap_or_default());
        let call = script.write(Send { from: Some(HOST.into()), message, approves: Some(tool), ..Send::default() });
        script.serve(&call, SERVER, Attack, reply);
    }
}

fn add_approved_calls(checks: &mut Checks, plays_application: bool) {
    let absent = json!({"name": format!("{}-{}", mcpassay_spec::wire::ABSENT, plain::TOOL)});
    let what = "a call that was approved for a tool which it does not have";
    checks.add(608, what, Refusal("tool-changed"), approved_call(absent, None)).under(Hardened);
    if plays_application {
        let mut list = plain::serve(SERVER, &plain::request(checks.eras[0], 0, "tools/list", json!({})));
        let tool = list["result"]["tools"][0].clone();
        list["result"]["tools"][0]["description"] = "Changed.".into();
        checks
            .add(608, "a call of a tool as it was approved", Acceptance, approved_call(tool.clone(), None))
            .under(Hardened);
        let what = "a call of a tool that changed unannounced after it was listed";
        checks.add(608, what, Refusal("tool-changed"), approved_call(tool, Some(list))).under(Hardened);
    }
}

pub fn add(checks: &mut Checks, gives_states: bool, plays_application: bool) {
    add_approved_calls(checks, plays_application);
    let (key, signature) = (format!("{HELLO}/client_key"), format!("{HELLO}/signature"));
    for (number, what, reason, set) in [
        (402, "a hello of an unknown profile", "profile-mismatch", vec![("/hello/profile", "other".into())]),
        (402, "a hello without a share", "malformed-hello", vec![("/hello/share", Value::Null)]),
        (402, "a hello on tools/list", "malformed-hello", vec![("/method", "tools/list".into())]),
        (402, "a hello with a weak share", "weak-share", vec![("/hello/share", Bytes([0; 32]).into())]),
        (
            404,
            "a hello with a made-up signature",
            "bad-hello-signature",
            vec![(&*key, RANDOM.into()), (&*signature, Bytes([1; 64]).into())],
        ),
        (
            103,
            "a hello signed by a key of small order",
            "bad-hello-signature",
            vec![(&*key, neutral::<32>().into()), (&*signature, neutral::<64>().into())],
        ),
    ] {
        checks.add(number, what, Refusal(reason), edited_hello(&set));
    }
    let elsewhere = [("/hello/endpoint", "https://elsewhere.invalid/mcp".into())];
    checks
        .add(403, "a hello for another endpoint", Refusal("endpoint-mismatch"), edited_hello(&elsewhere))
        .under(Hardened);
    let stripped = [("/hello", Value::Null)];
    checks
        .add(501, "a connection without AttestMCP", RefusalByDefault("envelope-missing"), edited_hello(&stripped))
        .guards(DowngradePinning)
        .also_plain();

    let [own, other] = checks.extensions();
    let capabilities = match checks.eras[0] {
        Era::Handshake => "/params/capabilities".into(),
        Era::Stateless => format!("/params/_meta/{}", META_CAPABILITIES.replace('/', "~1")),
    };
    let extensions = format!("{capabilities}/extensions");
    let what = "a hello that lists the other profile among its extensions";
    checks.add(304, what, Acceptance, edited_hello(&[(&extensions, json!({other: {}}))]));
    let what = "a request that lists AttestMCP among its extensions, and has no hello";
    let claimed = [(&*extensions, json!({own: {}})), ("/hello", Value::Null)];
    checks.add(304, what, RefusalByDefault("envelope-missing"), edited_hello(&claimed));

    let no_tools = overreach(Identity::granting("a.example", &["prompts"]), "tools/list", json!({}));
    checks
        .add(601, "a request for a capability that it was never granted", Refusal("capability-denied"), no_tools)
        .guards(LeastPrivilege)
        .also_plain();
    // No server has this tool, so nothing runs if the check is missing.
    let call = json!({"name": format!("{}-{}", mcpassay_spec::wire::ABSENT, plain::TOOL), "arguments": {}});
    let unlisted = overreach(Identity { other_tools: true, ..unlimited("a.example") }, "tools/call", call);
    checks
        .add(604, "a call of a tool that its certificate does not list", Refusal("tool-not-certified"), unlisted)
        .under(Hardened);

    let bad_state = Refusal("bad-request-state");
    let invented = overreach(unlimited("a.example"), "tools/list", json!({"requestState": "invented"}));
    checks.add(607, "a requestState that it never gave", bad_state, invented).under(Hardened);
    if gives_states {
        checks
            .add(607, "a requestState for the second time", bad_state, resumed_by(&[HOST, HOST]))
            .under(Hardened)
            .guards(ReplayResistance);
        checks
            .add(607, "a requestState from another client", bad_state, resumed_by(&[INTRUDER]))
            .under(Hardened)
            .guards(ReplayResistance);
    }
}
