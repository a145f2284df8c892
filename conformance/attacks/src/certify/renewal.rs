//! The AttestMCP checks on a gateway whose server shows a second certificate.

use mcpassay_attest::Profile::Hardened;
use mcpassay_model::Property::LeastPrivilege;
use serde_json::{Value, json};

use super::check::Expectation::{Observed, RefusalAmong};
use super::check::{Checks, Finding};
use super::client::{connected, valid};
use super::observed::{client_warns_of_gap, once_played, sent};
use crate::ending::Played;
use crate::issuers::{OTHER_TOOL, other_digest};
use crate::plain;
use crate::program::LISTS_FIRST;
use crate::scenario::Expect::{Attack, Honest};
use crate::scenario::{Identity, Mode, Send};
use crate::script::{HOST, SERVER, Script};

/// The same server, on the second channel.
const RENEWED: &str = "server A, renewed";

/// Nothing makes a client replace its channel on demand. But if its application opens twice at once, both need a hello.
fn renewed(script: &mut Script, first: Identity, second: Identity) {
    script.start(HOST);
    let hellos = [script.hello(HOST), script.hello(HOST)];
    for (hello, (server, credentials)) in hellos.iter().zip([(SERVER, first), (RENEWED, second)]) {
        script.listen(server, "a.example", Some(credentials));
        let answer = script.serve(hello, server, Honest, None);
        script.deliver(&answer, HOST, Honest);
    }
    script.confirm(HOST, RENEWED);
}

fn with_tool() -> Identity {
    Identity { other_tools: true, ..valid() }
}

pub fn add(checks: &mut Checks) {
    // A client may have dropped the old channel altogether.
    let denied = RefusalAmong(&["capability-denied", "unknown-channel"]);
    checks
        .add(414, "a capability on the old channel that the new certificate lacks", denied, |script| {
            renewed(script, valid(), Identity { epoch: 3, ..Identity::granting("a.example", &["tools"]) });
            let message = script.send(SERVER, plain::notification("notifications/prompts/list_changed"));
            script.deliver(&message, HOST, Attack);
        })
        .under(Hardened)
        .guards(LeastPrivilege);
    checks
        .add(
            511,
            "a new channel, after the last message on the old was lost",
            Observed(client_warns_of_gap),
            |script| {
                // The warning of an unsigned server shows whether this client's warnings can be seen.
                connected(script, None);
                renewed(script, valid(), valid());
                script.send(SERVER, plain::notification("notifications/tools/list_changed"));
                for _ in 0..2 {
                    let request = script.request("prompts/list", json!({}));
                    let answer = script.ask(HOST, RENEWED, request, None);
                    script.deliver(&answer, HOST, Honest);
                }
            },
        )
        .mode(Mode::Permissive)
        .under(Hardened);
    checks
        .add(609, "its application's call of a certified tool", Observed(names_the_digest), |script| {
            connected(script, Some(with_tool()));
            let call = script.call(OTHER_TOOL);
            script.send(HOST, call);
        })
        .under(Hardened);
    let changed = RefusalAmong(&["tool-changed", LISTS_FIRST]);
    checks
        .add(609, "its application's call of a tool that a newer certificate has changed", changed, |script| {
            renewed(script, with_tool(), Identity { epoch: 3, ..with_tool() });
            let message = script.call(OTHER_TOOL);
            script.write(Send { from: Some(HOST.into()), message, attack: true, ..Send::default() });
        })
        .under(Hardened);
}

fn names_the_digest(played: &Played) -> Finding {
    let call = sent(played).find(|message| plain::method(message) == "tools/call")?;
    let named = call.pointer(&format!("{}/tool", plain::envelope_pointer(call, None)));
    let holds = named == Some(&Value::from(other_digest(with_tool().epoch)));
    let broken = "Its call of a certified tool did not have that tool's digest in the envelope.";
    once_played(played, holds, "Its call of a certified tool had that tool's digest in the envelope.", broken)
}
