//! The AttestMCP checks on JSON, messages and envelopes, which are the same for clients and servers.

use mcpassay_attest::Profile::{self, Hardened, Paper};
use mcpassay_attest::internal::WINDOW;
use mcpassay_model::Property::{OriginAuthenticity, ReplayResistance};
use mcpassay_model::internal::Era;
use mcpassay_spec::Role;
use serde_json::{Value, json};

use super::check::Checks;
use super::check::Expectation::{Acceptance, Refusal, RefusalByDefault};
use crate::plain;
use crate::scenario::Expect::{Attack, Honest};
use crate::scenario::{Expect, Send};
use crate::script::{HEAD_START, HOST, RANDOM, SERVER, Script, unlimited};

const ANOTHER_CHANNEL: &str = "AAAAAAAAAAAAAAAAAAAAAA==";

/// The honest traffic towards the end under test.
#[derive(Clone, Copy)]
pub struct Towards {
    pub role: Role,
    /// Whether a client shows that it took a notification.
    pub gateway: bool,
}

impl Towards {
    pub fn ends(self) -> (&'static str, &'static str) {
        if self.role == Role::Server { (HOST, SERVER) } else { (SERVER, HOST) }
    }

    /// Opens a channel. A client's first request is left unanswered, so that it stays, unless its call is needed.
    pub fn open(self, script: &mut Script) -> Option<String> {
        script.open(HOST, SERVER, unlimited("a.example"));
        (self.role == Role::Client && self.has_message(script.era)).then(|| self.hold(script))
    }

    /// Takes a client's first request, and gives its name.
    pub fn hold(self, script: &mut Script) -> String {
        let list = script.request("tools/list", json!({}));
        let list = script.send(HOST, list);
        script.deliver(&list, SERVER, Honest);
        list
    }

    /// Delivers one more honest message.
    pub fn go_on(self, script: &mut Script, expect: Expect) {
        let message = self.write(script, Send::default());
        script.deliver(&message, self.ends().1, expect);
    }

    /// A harmless message that nothing has asked for, and whose arrival shows.
    pub fn message(self, script: &mut Script) -> Value {
        match (self.role, script.era) {
            (_, Era::Handshake) => script.request("ping", json!({})),
            (Role::Server, Era::Stateless) => script.request("tools/list", json!({})),
            (Role::Client, Era::Stateless) => plain::notification("notifications/tools/list_changed"),
        }
    }

    /// Whether there is such a message. If not, a result that asks for input has to do.
    pub fn has_message(self, era: Era) -> bool {
        self.role == Role::Server || self.gateway || era == Era::Handshake
    }

    pub fn write(self, script: &mut Script, send: Send) -> String {
        if !self.has_message(script.era) {
            return script.sampling(HOST, SERVER, plain::sampling());
        }
        let message = self.message(script);
        script.write(Send { from: Some(self.ends().0.into()), message, ..send })
    }

    /// Opens a channel, and delivers an honest message with these edits.
    fn edited(self, set: &[(&str, Value)]) -> impl FnOnce(&mut Script) {
        move |script| {
            self.open(script);
            let message = self.write(script, Send::default());
            let edited = script.edit(&message, set, 0);
            script.deliver(&edited, self.ends().1, Attack);
        }
    }

    /// Delivers a message, `between` others, and the first again.
    fn repeated(self, between: u32) -> impl FnOnce(&mut Script) {
        move |script| {
            self.open(script);
            let message = self.write(
                script,
                Send { padding: between, skew: if between > 0 { HEAD_START } else { 0 }, ..Send::default() },
            );
            script.deliver(&message, self.ends().1, Honest);
            script.deliver(&message, self.ends().1, Attack);
        }
    }

    fn skewed(self, skew: i64) -> impl FnOnce(&mut Script) {
        move |script| {
            self.open(script);
            let message = self.write(script, Send { skew, ..Send::default() });
            script.deliver(&message, self.ends().1, Attack);
        }
    }
}

pub fn add(checks: &mut Checks, towards: Towards) {
    let (role, victim) = (towards.role, towards.ends().1);
    let deep = (0..101).fold(json!([]), |inner, _| json!([inner]));
    for (number, what, reason, set) in [
        (101, "arrays nested over 100 deep", "malformed-json", vec![("/extra", deep)]),
        (
            102,
            "an integer that a double cannot hold",
            "malformed-json",
            vec![("/extra", json!(9_007_199_254_740_993_u64))],
        ),
        (
            301,
            "a message with both a method and a result",
            "malformed-message",
            vec![("/method", "ping".into()), ("/result", json!({}))],
        ),
        (502, "an envelope without a MAC", "malformed-envelope", vec![("/envelope/hmac", Value::Null)]),
        (
            502,
            "an envelope of an unknown channel",
            "unknown-channel",
            vec![("/envelope/channel", ANOTHER_CHANNEL.into())],
        ),
    ] {
        checks.add(number, what, Refusal(reason), towards.edited(&set));
    }
    let hidden = [("/extra", "\u{fdd0}={}".into())];
    checks
        .add(105, "an object that is hidden in a literal", Refusal("malformed-json"), towards.edited(&hidden))
        .under(Hardened);
    let missing = if role == Role::Server { RefusalByDefault("envelope-missing") } else { Refusal("envelope-missing") };
    let unsealed = [("/envelope", Value::Null)];
    checks
        .add(501, "a message that anyone could have written", missing, towards.edited(&unsealed))
        .guards(OriginAuthenticity)
        .also_plain();
    for (what, set) in [
        ("a message with a made-up MAC", ("/envelope/hmac", RANDOM.into())),
        ("a message that was altered on the way", ("/extra", "altered".into())),
        ("a message under another id", ("/id", "swapped".into())),
    ] {
        checks.add(503, what, Refusal("bad-mac"), towards.edited(&[set])).guards(OriginAuthenticity);
    }
    let reflect = |script: &mut Script| {
        let own = towards.open(script).unwrap_or_else(|| {
            if role == Role::Client {
                return towards.hold(script);
            }
            let request = towards.message(script);
            script.ask(HOST, SERVER, request, None)
        });
        script.deliver(&own, victim, Attack);
    };
    checks.add(503, "its own message, reflected", Refusal("bad-mac"), reflect).guards(OriginAuthenticity);
    let across_restart = |script: &mut Script| {
        towards.open(script);
        let old = towards.write(script, Send::default());
        script.deliver(&old, victim, Honest);
        towards.open(script);
        script.deliver(&old, victim, Attack);
    };
    checks
        .add(411, "a message from before a restart", Refusal("unknown-channel"), across_restart)
        .guards(ReplayResistance);
    add_windows(checks, towards);
}

fn add_windows(checks: &mut Checks, towards: Towards) {
    // In `paper` only a client keeps a window.
    let (number, under) =
        if towards.role == Role::Client && checks.profile == Some(Paper) { (505, Paper) } else { (506, Hardened) };
    if checks.profile.is_none() && !towards.has_message(checks.eras[0]) {
        // Only a result reaches such a client, and without an envelope its id can be changed to fit.
        let again = |script: &mut Script| {
            towards.open(script);
            towards.go_on(script, Honest);
            let (retry, result) =
                (script.call(plain::TOOL), json!({"result": plain::input_required(plain::sampling())}));
            let (message, answers) = (plain::response(&retry, result), Some(script.send(HOST, retry)));
            let copy = script.write(Send { message, answers, ..Send::default() });
            script.deliver(&copy, HOST, Attack);
        };
        let what = "a result for the second time, under the id of its next request";
        checks.add(number, what, Refusal("replayed"), again).guards(ReplayResistance).also_plain();
        return;
    }
    checks
        .add(number, "a message for the second time", Refusal("replayed"), towards.repeated(0))
        .under(under)
        .guards(ReplayResistance)
        .also_plain();
    let playable = towards.has_message(checks.eras[0]);
    checks.add_needing_gateway(playable, |checks| add_edges(checks, towards, number, under));
}

/// The limits of the window that the requirement `number` demands `under` a profile, and of timestamps.
fn add_edges(checks: &mut Checks, towards: Towards, number: u16, under: Profile) {
    let (window, victim) = (WINDOW.get(), towards.ends().1);
    checks
        .add(number, "a message again, after 999 others", Refusal("replayed"), towards.repeated(window - 1))
        .under(under);
    checks
        .add(506, "a message again, after 1,000 others", Refusal("below-window"), towards.repeated(window))
        .under(Hardened)
        .guards(ReplayResistance);
    checks
        .add(506, "two messages out of order", Acceptance, |script| {
            towards.open(script);
            let [first, second] = [(); 2].map(|()| towards.write(script, Send::default()));
            script.deliver(&second, victim, Attack);
            script.deliver(&first, victim, Attack);
        })
        .under(Hardened);
    checks.add(504, "a timestamp that is 35 seconds old", Refusal("stale-timestamp"), towards.skewed(-35)).under(Paper);
    checks.add(504, "a timestamp that is a minute ahead", Refusal("stale-timestamp"), towards.skewed(60)).under(Paper);
    checks.add(504, "a timestamp that is 25 seconds ahead", Acceptance, towards.skewed(25)).under(Paper);
}
