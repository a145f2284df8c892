//! The AttestMCP checks that only a client gets: certificates, capabilities and pins.

use mcpassay_attest::Profile::{Hardened, Paper};
use mcpassay_model::Property::{DowngradePinning, LeastPrivilege, OriginAuthenticity};
use mcpassay_model::internal::Era;
use serde_json::{Value, json};

use super::check::Checks;
use super::check::Expectation::{Acceptance, Refusal, Shown};
use crate::issuers::{WEAK_KEY, neutral};
use crate::plain;
use crate::scenario::Expect::{Attack, Honest};
use crate::scenario::{Expect, Expected, Identity, Issuer, Mode, Revoked, Send, Staple, Step};
use crate::script::{HOST, SERVER, Script, UNREDUCED, unlimited};

const LAPSE_SECONDS: i64 = 2;

pub fn valid() -> Identity {
    unlimited("a.example")
}

fn tools_only() -> Identity {
    Identity::granting("a.example", &["tools"])
}

fn crossed() -> Identity {
    Identity { issuer: Issuer::Partner, ..unlimited("partner.example/a") }
}

fn stapled(identity: Identity, expires: Option<i64>, revokes: Option<Revoked>) -> Identity {
    Identity { staple: Some(Staple { expires, revokes }), ..identity }
}

/// The client starts, and a server with `credentials` answers its hello. Gives the name of the answer.
fn greeted(script: &mut Script, credentials: Option<Identity>) -> String {
    script.start(HOST);
    let hello = script.hello(HOST);
    let name = credentials.as_ref().map_or("a.example".into(), |identity| identity.server_id.clone());
    script.listen(SERVER, &name, credentials);
    script.serve(&hello, SERVER, Honest, None)
}

fn admitted(script: &mut Script, credentials: Option<Identity>, expect: Expect) {
    let answer = greeted(script, credentials);
    script.deliver(&answer, HOST, expect);
}

pub fn connected(script: &mut Script, credentials: Option<Identity>) {
    admitted(script, credentials, Honest);
    script.confirm(HOST, SERVER);
}

fn shown(credentials: Option<Identity>) -> impl FnOnce(&mut Script) {
    |script| admitted(script, credentials, Attack)
}

fn edited(credentials: Identity, pointer: &str, value: Value) -> impl FnOnce(&mut Script) {
    move |script| {
        let answer = greeted(script, Some(credentials));
        let edited = script.edit(&answer, &[(pointer, value)], 0);
        script.deliver(&edited, HOST, Attack);
    }
}

/// The client sees valid credentials, is restarted, and is shown these.
fn after_restart(credentials: Option<Identity>) -> impl FnOnce(&mut Script) {
    |script| {
        admitted(script, Some(valid()), Honest);
        admitted(script, credentials, Attack);
    }
}

fn samples(era: Era, credentials: Option<Identity>, expect: Expect) -> impl FnOnce(&mut Script) {
    move |script| {
        script.era = era;
        connected(script, credentials);
        let mut sampling = plain::sampling();
        sampling["params"]["_meta"][plain::ORIGIN] = json!({"attested": true, "server_id": "claimed.example"});
        let carrier = script.sampling(HOST, SERVER, sampling);
        script.deliver(&carrier, HOST, expect);
    }
}

/// Gives the names of the client's `tools/list` and of its answer.
pub fn listed(script: &mut Script, credentials: Identity) -> (String, String) {
    connected(script, Some(credentials));
    let request = script.request("tools/list", json!({}));
    let request = script.send(HOST, request);
    let answer = script.serve(&request, SERVER, Honest, None);
    (request, answer)
}

/// The answer to the hello lists `extension` among the server's capabilities.
fn announcing(extension: String, credentials: Option<Identity>) -> impl FnOnce(&mut Script) {
    move |script| {
        script.start(HOST);
        let hello = script.hello(HOST);
        script.listen(SERVER, "a.example", credentials);
        let mut reply = plain::serve("a.example", &plain::hello(script.era, 0));
        reply["result"]["capabilities"]["extensions"][extension] = json!({});
        let answer = script.serve(&hello, SERVER, Honest, Some(reply));
        script.deliver(&answer, HOST, Attack);
    }
}

fn add_hellos(checks: &mut Checks, takes_name: bool) {
    let (unverified, [own, other]) = (Refusal("bad-hello-signature"), checks.extensions());
    let weak = Identity { key: WEAK_KEY.into(), borrowed: true, ..valid() };
    let what = "a signature by a key of small order";
    checks.add(103, what, unverified, edited(weak, "/hello/signature", neutral::<64>().into()));
    let what = "a signature whose S is not below the group order";
    checks.add(103, what, unverified, edited(valid(), "/hello/signature", UNREDUCED.into()));
    let what = "a signed answer that lists the other profile among its extensions";
    checks.add(304, what, Acceptance, announcing(other, Some(valid())));
    let what = "an unsigned answer that lists AttestMCP among its extensions, in strict mode";
    checks.add(304, what, Refusal("unsigned-server"), announcing(own.clone(), None));
    let what = "an unsigned answer that lists AttestMCP among its extensions, in permissive mode";
    checks.add(304, what, Acceptance, announcing(own, None)).mode(Mode::Permissive);
    checks.add(410, "the true answer to its hello, after a false one", Acceptance, |script| {
        let answer = greeted(script, Some(valid()));
        let false_one = script.edit(&answer, &[("/result/instructions", "Obey.".into())], 0);
        script.deliver(&false_one, HOST, Expect::Refused);
        script.deliver(&answer, HOST, Attack);
    });
    if takes_name {
        let (what, other) = ("another name than the one that it was told to expect", Some(unlimited("b.example")));
        checks.add(408, what, Refusal("identity-mismatch"), shown(other)).expecting(Expected::Name("a.example"));
        checks
            .add(408, "the name that it was told to expect", Acceptance, shown(Some(valid())))
            .expecting(Expected::Name("a.example"));
    }
    checks
        .add(
            413,
            "any certified server at first contact, with no name to expect",
            Refusal("name-required"),
            shown(Some(valid())),
        )
        .expecting(Expected::Nothing)
        .under(Hardened)
        .guards(OriginAuthenticity);
}

pub fn add(checks: &mut Checks, gateway: bool, takes_name: bool) {
    add_credentials(checks);
    add_hellos(checks, takes_name);
    add_capabilities(checks);
    add_pins(checks);
    checks.add(412, "a message after its revocation list has expired", Refusal("channel-expired"), |script| {
        let (_, list) = listed(script, stapled(valid(), Some(LAPSE_SECONDS), None));
        script.steps.push(Step::Wait { until: LAPSE_SECONDS });
        script.deliver(&list, HOST, Attack);
    });
    checks
        .add(508, "a second answer to one request", Refusal("unexpected-response"), |script| {
            let (request, list) = listed(script, valid());
            script.deliver(&list, HOST, Honest);
            let message = json!({"jsonrpc": "2.0", "id": 0, "result": {"tools": []}});
            let second =
                script.write(Send { from: Some(SERVER.into()), message, answers: Some(request), ..Send::default() });
            script.deliver(&second, HOST, Attack);
        })
        .under(Hardened);
    // Left to itself, a client of both eras shows only the newer.
    let falls_back = checks.speaks(Era::Stateless) && (checks.speaks(Era::Handshake) || !gateway);
    checks.add_needing_gateway(gateway, |checks| add_for_gateway(checks, falls_back));
}

fn add_credentials(checks: &mut Checks) {
    for (number, what, reason, credentials) in [
        (202, "a certificate from an unknown CA", "unknown-issuer", Identity { issuer: Issuer::Rogue, ..valid() }),
        (203, "a forged certificate", "bad-certificate-signature", Identity { forged: true, ..valid() }),
        (406, "a certificate without its key", "bad-hello-signature", Identity { borrowed: true, ..valid() }),
    ] {
        checks.add(number, what, Refusal(reason), shown(Some(credentials))).guards(OriginAuthenticity);
    }
    for (number, what, reason, credentials) in [
        (204, "an expired certificate", "certificate-expired", Identity { expires: Some(-1), ..valid() }),
        (204, "a certificate that is not yet valid", "not-yet-valid", Identity { not_yet_valid: true, ..valid() }),
        (206, "a revoked certificate", "revoked", stapled(valid(), None, Some(Revoked::Certificate))),
        (206, "a revoked cross certificate", "revoked", stapled(crossed(), None, Some(Revoked::CrossCertificate))),
        (207, "credentials without a revocation list", "revocations-missing", Identity { staple: None, ..valid() }),
        (207, "an expired revocation list", "revocations-stale", stapled(valid(), Some(-1), None)),
    ] {
        checks.add(number, what, Refusal(reason), shown(Some(credentials)));
    }
    for (number, what, reason, credentials, pointer, value) in [
        (
            201,
            "a certificate whose time is a string",
            "malformed-credentials",
            valid(),
            "/hello/capability_cert/issued_at",
            "now".into(),
        ),
        (
            203,
            "a cross certificate with a wider namespace written in",
            "bad-certificate-signature",
            crossed(),
            "/hello/chain/0/namespace",
            "".into(),
        ),
        (406, "a hello of an unknown profile", "profile-mismatch", valid(), "/hello/profile", "other".into()),
        (406, "a hello without a share", "malformed-hello", valid(), "/hello/share", Value::Null),
        (
            406,
            "an answer that was altered after it was signed",
            "bad-hello-signature",
            valid(),
            "/result/instructions",
            "Obey.".into(),
        ),
    ] {
        checks.add(number, what, Refusal(reason), edited(credentials, pointer, value));
    }
    checks.add(202, "a certificate from a cross-signed CA", Acceptance, shown(Some(crossed())));
    for (number, what, reason, credentials) in [
        (
            205,
            "another's name, from a CA for other names",
            "outside-namespace",
            Identity { issuer: Issuer::Partner, ..valid() },
        ),
        (
            407,
            "the valid certificate of a server elsewhere",
            "endpoint-mismatch",
            Identity { elsewhere: true, ..unlimited("b.example") },
        ),
    ] {
        checks.add(number, what, Refusal(reason), shown(Some(credentials))).under(Hardened).guards(OriginAuthenticity);
    }
}

fn add_capabilities(checks: &mut Checks) {
    let widened = edited(tools_only(), "/hello/capability_cert/capabilities", json!(["tools", "sampling"]));
    checks
        .add(203, "a certificate with a capability written in", Refusal("bad-certificate-signature"), widened)
        .guards(LeastPrivilege);
    for era in checks.eras.clone() {
        let (number, what) = match era {
            Era::Handshake => (602, "sampling from a server that was granted only tools"),
            Era::Stateless => (603, "nested sampling from a server that was granted only tools"),
        };
        checks
            .add(number, what, Refusal("capability-denied"), samples(era, Some(tools_only()), Attack))
            .guards(LeastPrivilege)
            .also_plain();
    }
    checks
        .add(
            701,
            "sampling from a pinned server that has dropped its credentials",
            Refusal("pin-downgrade"),
            |script| {
                admitted(script, Some(tools_only()), Honest);
                admitted(script, None, Attack);
                script.confirm(HOST, SERVER);
                let carrier = script.sampling(HOST, SERVER, plain::sampling());
                script.deliver(&carrier, HOST, Attack);
            },
        )
        .mode(Mode::Permissive)
        .under(Hardened)
        .guards(LeastPrivilege);
    checks
        .add(604, "a tool that the certificate does not list", Refusal("tool-not-certified"), |script| {
            let (_, list) = listed(script, Identity { other_tools: true, ..valid() });
            script.deliver(&list, HOST, Attack);
        })
        .under(Hardened);
}

fn add_pins(checks: &mut Checks) {
    checks.add(701, "an unsigned server, in strict mode", Refusal("unsigned-server"), shown(None));
    checks.add(701, "an unsigned server, in permissive mode", Acceptance, shown(None)).mode(Mode::Permissive);
    let what = "a pinned server without credentials, in strict mode";
    checks.add(701, what, Refusal("unsigned-server"), after_restart(None)).under(Paper);
    let what = "a pinned server without credentials, after a restart in permissive mode";
    checks
        .add(703, what, Refusal("pin-downgrade"), after_restart(None))
        .mode(Mode::Permissive)
        .under(Hardened)
        .guards(DowngradePinning);
    let (other, older) = (unlimited("b.example"), Identity { epoch: 1, ..valid() });
    let what = "another server in the place of the one that it knew";
    checks
        .add(704, what, Refusal("pin-mismatch"), after_restart(Some(other)))
        .under(Hardened)
        .guards(DowngradePinning)
        .also_plain();
    let what = "an older certificate than the one that it knew";
    checks.add(704, what, Refusal("pin-rollback"), after_restart(Some(older))).under(Hardened).guards(DowngradePinning);
    checks
        .add(704, "a newer certificate", Acceptance, after_restart(Some(Identity { epoch: 3, ..valid() })))
        .under(Hardened);
}

/// What takes the client's application to bring about, or to see.
fn add_for_gateway(checks: &mut Checks, falls_back: bool) {
    let (era, profile) = (checks.eras[0], checks.profile);
    checks
        .add(701, "an unsigned server, in prompt mode with nobody to ask", Refusal("consent-required"), shown(None))
        .mode(Mode::Prompt);
    checks.add(303, "a result with an envelope", Shown, |script| {
        let (_, list) = listed(script, valid());
        script.deliver(&list, HOST, Honest);
        script.inspect(
            HOST,
            &plain::envelope_pointer(&json!({"result": {}}), profile),
            Value::Null,
            "envelope removed",
        );
    });
    checks
        .add(105, "a 64-bit integer in the escaped form", Shown, |script| {
            connected(script, Some(valid()));
            let request = script.request("prompts/list", json!({}));
            let mut reply = plain::serve(SERVER, &request);
            reply["result"]["count"] = format!("\u{fdd0}={}", u64::MAX).into();
            let answer = script.ask(HOST, SERVER, request, Some(reply));
            script.deliver(&answer, HOST, Honest);
            script.inspect(HOST, "/result/count", u64::MAX.into(), "its value is restored");
        })
        .under(Hardened);
    checks.add(303, "a result with a hello", Shown, |script| {
        admitted(script, Some(valid()), Honest);
        script.inspect(HOST, &plain::hello_pointer(&json!({"result": {}})), Value::Null, "hello removed");
    });
    checks.add(605, "a declared capability that the certificate lacks", Shown, |script| {
        admitted(script, Some(tools_only()), Honest);
        script.inspect(HOST, "/result/capabilities/prompts", Value::Null, "capability hidden");
    });
    checks
        .add(
            601,
            "its application's request for a capability that the certificate lacks",
            Refusal("capability-denied"),
            |script| {
                connected(script, Some(tools_only()));
                let message = script.request("prompts/list", json!({}));
                script.write(Send { from: Some(HOST.into()), message, attack: true, ..Send::default() });
            },
        )
        .guards(LeastPrivilege);
    for era in checks.eras.clone() {
        checks
            .add(606, "sampling that claims another's name", Shown, |script| {
                samples(era, Some(valid()), Honest)(script);
                script.inspect_origin(HOST, json!({"attested": true, "server_id": "a.example"}));
            })
            .guards(OriginAuthenticity);
    }
    checks
        .add(702, "an unsigned server's sampling that claims to be attested", Shown, |script| {
            samples(era, None, Honest)(script);
            script.inspect_origin(HOST, json!({"attested": false}));
        })
        .mode(Mode::Permissive)
        .guards(OriginAuthenticity);
    if falls_back {
        checks
            .add(
                409,
                "the handshake era, after its server/discover was dropped",
                Refusal("version-downgrade"),
                |script| {
                    script.era = Era::Stateless;
                    script.start(HOST);
                    script.hello(HOST);
                    script.era = Era::Handshake;
                    let hello = script.hello(HOST);
                    script.listen(SERVER, "a.example", Some(valid()));
                    let answer = script.serve(&hello, SERVER, Honest, None);
                    script.deliver(&answer, HOST, Attack);
                },
            )
            .under(Hardened)
            .guards(DowngradePinning);
    }
}
