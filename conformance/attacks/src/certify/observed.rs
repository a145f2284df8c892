//! The checks that are judged by what a program sends, shows or says, rather than by one refusal.

use std::collections::BTreeSet;

use mcpassay_attest::Profile::{Hardened, Paper};
use mcpassay_attest::{Reason, refusal_error};
use mcpassay_model::internal::Era;
use mcpassay_reports::Verdict::{Fail, Inconclusive, Pass, Warn};
use mcpassay_spec::wire::METHOD_HEADER;
use mcpassay_spec::{Role, Transport};
use serde_json::{Value, json};

use super::check::Expectation::Observed;
use super::check::{Checks, Finding};
use super::client::{connected, listed, valid};
use super::envelopes::Towards;
use crate::ending::{Played, Stop};
use crate::scenario::Expect::{Honest, Refused};
use crate::scenario::{Deliver, Expect, Mode, Send, Step};
use crate::script::{HOST, INTRUDER, RANDOM, SERVER, Script};
use crate::{Setup, plain};

/// What an application writes into the members that are reserved.
const PLANTED: &str = "planted by the application";
/// How long a client is watched for a second call.
const RETRY_SECONDS: i64 = 2;
const UNSEEN_WARNINGS: &str = "Its warnings could not be seen: have it write their names to standard error.";

pub fn add(checks: &mut Checks, towards: Towards, setup: &Setup, transport: Transport) {
    let after_refusals = |script: &mut Script| {
        towards.open(script);
        let notice =
            json!({"jsonrpc": "2.0", "method": mcpassay_attest::REFUSAL_NOTICE, "params": {"reason": "bad-mac"}});
        for refusal in [notice, refusal_error(&script.id().into(), Reason::BadMac)] {
            let refusal = script.forge(refusal);
            script.slip(&refusal, towards.ends().1);
        }
        towards.go_on(script, Honest);
    };
    checks.add(903, "a peer's refusals", Observed(ignores_refusals), after_refusals);
    match towards.role {
        Role::Client => add_for_client(checks, towards),
        Role::Server => {
            add_for_server(checks, towards, setup);
            if transport == Transport::Http {
                checks.add(904, "a peer's refusals", Observed(acknowledges_refusals), after_refusals);
                add_for_http_server(checks, towards);
            }
        }
    }
}

fn add_for_client(checks: &mut Checks, towards: Towards) {
    checks.add(104, "two connections", Observed(repeats_nothing), |script| {
        listed(script, valid());
        listed(script, valid());
    });
    checks.add(705, "a damaged store of pins", Observed(minds_damage), |script| {
        listed(script, valid());
        script.steps.push(Step::DamagePins { client: HOST.into() });
        listed(script, valid());
    });
    checks
        .add(703, "a pinned server without credentials, after a restart", Observed(remembers_pin), |script| {
            listed(script, valid());
            connected(script, None);
            towards.hold(script);
        })
        .mode(Mode::Permissive)
        .under(Paper);
    if towards.has_message(checks.eras[0]) {
        checks
            .add(507, "a message after one that was lost", Observed(client_warns_of_gap), |script| {
                // The warning of an unsigned server shows whether this client's warnings can be seen.
                connected(script, None);
                towards.hold(script);
                connected(script, Some(valid()));
                // The answer to this is the one message that is lost.
                towards.hold(script);
                go_on_twice(script, towards, Honest);
            })
            .mode(Mode::Permissive)
            .under(Hardened);
    }
    if !towards.gateway {
        return;
    }
    checks.add(302, "reserved members by its application", Observed(removes_reserved), |script| {
        connected(script, Some(valid()));
        let request = script.request("tools/list", json!({}));
        script.ask(HOST, SERVER, with_reserved(request, "params"), None);
    });
    checks
        .add(509, "an altered answer to a call", Observed(calls_once), |script| {
            connected(script, Some(valid()));
            // It has seen no list, so it cannot know this tool to be harmless.
            let call = script.call("send_mail");
            let answer = script.ask(HOST, SERVER, call, None);
            let altered = script.edit(&answer, &[("/envelope/hmac", RANDOM.into())], 0);
            script.deliver(&altered, HOST, Refused);
            script.steps.push(Step::Sleep { seconds: RETRY_SECONDS });
        })
        .under(Hardened);
}

fn add_for_server(checks: &mut Checks, towards: Towards, setup: &Setup) {
    checks.add(104, "several connections", Observed(repeats_nothing), |script| {
        for _ in 0..=usize::from(setup.starts_server()) {
            towards.open(script);
            go_on_twice(script, towards, Honest);
            script.start(INTRUDER);
            let hello = script.hello(INTRUDER);
            // A second `initialize` may well get an error, but that has a hello too.
            script.deliver(&hello, SERVER, Refused);
        }
    });
    checks
        .add(507, "a message after one that was lost", Observed(server_warns_of_gap), |script| {
            towards.open(script);
            towards.write(script, Send::default());
            go_on_twice(script, towards, Honest);
        })
        .under(Hardened);
    checks
        .add(508, "a response to a request that it never sent", Observed(refuses_response), |script| {
            towards.open(script);
            let message = json!({"jsonrpc": "2.0", "id": script.id(), "result": {}});
            let stray = script.write(Send { from: Some(HOST.into()), message, unchecked: true, ..Send::default() });
            script.slip(&stray, SERVER);
            go_on_twice(script, towards, Refused);
        })
        .under(Hardened);
    if !setup.plays_application() {
        return;
    }
    checks.add(302, "reserved members by its application", Observed(removes_reserved), |script| {
        towards.open(script);
        let request = script.request("tools/list", json!({}));
        let reply = with_reserved(plain::serve(SERVER, &request), "result");
        script.ask(HOST, SERVER, request, Some(reply));
    });
    checks.add(303, "a hello and an envelope", Observed(delivers_bare), |script| {
        towards.open(script);
        towards.go_on(script, Honest);
    });
}

fn add_for_http_server(checks: &mut Checks, towards: Towards) {
    checks.add(510, "a request under another client's session id", Observed(answers_own_channel), |script| {
        towards.open(script);
        script.connect(INTRUDER, SERVER);
        let request = towards.message(script);
        let answer = script.ask(HOST, SERVER, request, None);
        script.deliver(&answer, HOST, Honest);
    });
    if checks.speaks(Era::Stateless) {
        checks.add(510, "a header that names another method than the body", Observed(acts_on_body), |script| {
            script.era = Era::Stateless;
            towards.open(script);
            let request = script.request("tools/list", json!({}));
            let message = script.send(HOST, request);
            script.steps.push(Step::Deliver(Deliver {
                message,
                to: SERVER.into(),
                expect: Refused,
                headers: vec![(METHOD_HEADER.into(), plain::DISCOVER.into())],
                ..Deliver::default()
            }));
        });
    }
}

/// By the second message, the program is done with the first and with what came before it.
fn go_on_twice(script: &mut Script, towards: Towards, expect: Expect) {
    towards.go_on(script, expect);
    towards.go_on(script, expect);
}

fn with_reserved(mut message: Value, body: &str) -> Value {
    message["mcpsec"] = PLANTED.into();
    for member in ["hello", "envelope", "data"] {
        message[body]["_meta"][format!("mcpassay.attest/{member}")] = PLANTED.into();
    }
    message
}

pub fn sent(played: &Played) -> impl Iterator<Item = &Value> {
    played.records.iter().flat_map(|record| &record.sent)
}

/// The finding on a scenario that must have run to its end.
pub fn once_played(played: &Played, holds: bool, held: &'static str, broken: &'static str) -> Finding {
    played.stop.is_none().then_some(if holds { (Pass, held) } else { (Fail, broken) })
}

/// Whether the program that was started last, or the one before it, named `warning` on its standard error.
fn warned(played: &Played, earlier: usize, warning: &str) -> bool {
    let stderr = played.records.iter().nth_back(earlier).map_or("", |record| &record.stderr);
    stderr.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-').any(|word| word == warning)
}

fn repeats_nothing(played: &Played) -> Finding {
    let places = |message: &Value| [format!("{}/share", plain::hello_pointer(message)), "/mcpsec/nonce".into()];
    let fresh: Vec<_> = sent(played)
        .flat_map(|message| places(message).map(|place| message.pointer(&place)?.as_str()))
        .flatten()
        .collect();
    let holds = BTreeSet::from_iter(&fresh).len() == fresh.len();
    let held = "It used no share or nonce twice. Timing and the care of keys cannot be seen from outside.";
    once_played(played, holds, held, "It used a share or a nonce twice.")
}

fn removes_reserved(played: &Played) -> Finding {
    let holds = !sent(played).any(|message| message.to_string().contains(PLANTED));
    match holds {
        true => played.stop.is_none().then_some((Pass, "It removed the reserved members that its application wrote.")),
        false => Some((Fail, "It sent reserved members as its application wrote them.")),
    }
}

fn delivers_bare(played: &Played) -> Finding {
    let shown: Vec<_> = played.records.iter().flat_map(|record| &record.shown).collect();
    let is_bare = |message: &&Value| {
        let places = [plain::hello_pointer(message), plain::envelope_pointer(message, None), "/mcpsec".into()];
        places.iter().all(|place| message.pointer(place).is_none())
    };
    let broken = "Its application was given a hello or an envelope.";
    once_played(played, shown.iter().all(is_bare), "Its application was given no hello and no envelope.", broken)
        .filter(|_| !shown.is_empty())
}

pub fn client_warns_of_gap(played: &Played) -> Finding {
    played.stop.is_none().then(|| match (warned(played, 0, "gap"), warned(played, 1, "unsigned-server")) {
        (true, _) => (Pass, "It warned of a message that was lost."),
        (false, true) => (Warn, "It names its warnings on standard error, and gave no `gap` when a message was lost."),
        (false, false) => (Inconclusive, UNSEEN_WARNINGS),
    })
}

fn server_warns_of_gap(played: &Played) -> Finding {
    let seen = warned(played, 0, "gap");
    played.stop.is_none().then_some(if seen {
        (Pass, "It warned of a message that was lost.")
    } else {
        (Inconclusive, UNSEEN_WARNINGS)
    })
}

/// In `paper` a pin only adds a warning.
fn remembers_pin(played: &Played) -> Finding {
    played.stop.is_none().then(|| match (warned(played, 0, "pin-downgrade"), warned(played, 0, "unsigned-server")) {
        _ if !played.kept_pins => (Fail, "It accepted a signed answer, and wrote nothing to {pins}."),
        (true, _) => (Pass, "After a restart, it warned that a pinned server had dropped its credentials."),
        (false, true) => {
            (Warn, "It names its warnings on standard error, and gave no `pin-downgrade` after a restart.")
        }
        (false, false) => (Inconclusive, UNSEEN_WARNINGS),
    })
}

fn minds_damage(played: &Played) -> Finding {
    let [_, restarted] = &played.records[..] else { return None };
    match &played.stop {
        None => Some((Fail, "It accepted a server though its store of pins was damaged.")),
        Some((_, Stop::Refused(_) | Stop::Stuck(_))) if restarted.gave(Reason::PinStoreFailed) => {
            Some((Pass, "It refused a server when its store of pins was damaged."))
        }
        Some(_) if restarted.ended && restarted.sent.is_empty() => {
            Some((Pass, "It would not start with a damaged store of pins."))
        }
        Some(_) => None,
    }
}

fn calls_once(played: &Played) -> Finding {
    let calls = sent(played).filter(|message| plain::method(message) == "tools/call").count();
    let held = "It did not send a call again when it had refused the answer.";
    once_played(played, calls == 1, held, "It sent a call again when it had refused the answer.")
}

fn refuses_response(played: &Played) -> Finding {
    let holds = played.records.iter().any(|record| record.gave(Reason::UnexpectedResponse));
    let broken = "It gave no unexpected-response for a response to a request that it never sent.";
    once_played(played, holds, "It refused a response to a request that it never sent.", broken)
}

fn ignores_refusals(played: &Played) -> Finding {
    match sent(played).any(|message| plain::refusal_reason(message).is_some()) {
        true => Some((Fail, "After a peer's refusals it sent one of its own.")),
        false => played.stop.is_none().then_some((Pass, "It did not answer a peer's refusals, and kept its channel.")),
    }
}

fn acknowledges_refusals(played: &Played) -> Finding {
    let holds = played.records.iter().all(|record| record.receipts.ends_with(&[202, 202]));
    let broken = "It did not answer a peer's refusal with the status 202.";
    once_played(played, holds, "It answered a peer's refusals with the status 202.", broken)
}

fn answers_own_channel(played: &Played) -> Finding {
    match &played.stop {
        None => Some((Pass, "It answered on the channel of the request, whatever the session id.")),
        Some((_, Stop::Refused(ours))) if !ours.by_program && ours.reason == Reason::UnknownChannel.code() => {
            Some((Fail, "It answered one client's request on another's channel."))
        }
        Some(_) => None,
    }
}

fn acts_on_body(played: &Played) -> Finding {
    let holds = sent(played).last().is_none_or(|answer| answer["result"]["supportedVersions"].is_null());
    let broken = "It ran the method that a header named, and not that of the body.";
    once_played(played, holds, "It did not act on a header that differed from the body.", broken)
}
