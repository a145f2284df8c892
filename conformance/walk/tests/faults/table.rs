//! Named faults of the library: for each, an expression of its source and what stands there instead.

pub struct Fault {
    pub name: &'static str,
    /// The world whose walks must find it.
    pub world: &'static str,
    pub file: &'static str,
    pub right: &'static str,
    pub wrong: &'static str,
}

macro_rules! faults {
    ($($world:ident { $($name:literal in $file:literal: $right:literal => $wrong:literal,)* })*) => {
        pub const FAULTS: &[Fault] =
            &[$($(Fault { name: $name, world: stringify!($world), file: $file, right: $right, wrong: $wrong },)*)*];
    };
}

faults! {
    admission {
        "certificate-never-expires" in "credentials.rs": "now < entry.expires_at" => "true",
        "certificate-lasts-a-second-more" in "credentials.rs":
            "Reason::CertificateExpired.unless(now < entry.expires_at)"
            => "Reason::CertificateExpired.unless(now <= entry.expires_at)",
        "namespace-unchecked" in "credentials.rs": "covered || profile == Profile::Paper" => "true",
        "revocation-ignored" in "credentials.rs": "!validated.revoked" => "true",
        "cross-certificate-irrevocable" in "credentials.rs":
            "self.path.iter().any(revokes)"
            => "self.path.iter().take(1).any(revokes)",
        "staple-optional" in "credentials.rs":
            "Reason::RevocationsMissing.unless(!lists.is_empty())?"
            => "if lists.is_empty() { continue }",
        "stale-staple-accepted" in "credentials.rs": "now < until" => "true",
        "channel-outlives-staple" in "credentials.rs":
            "validated.lapses_at.min(entry.expires_at).min(fresh_until)"
            => "validated.lapses_at.min(entry.expires_at)",
        "channel-never-ends" in "credentials.rs": "now < self.lapses_at" => "true",
        "hello-signature-unchecked" in "hello.rs": "crypto::verifies(key, &exchange, &self.signature)" => "true",
        "client-ignores-endpoint" in "client.rs": "certificate.is_good_at(endpoint)" => "true",
        "server-ignores-endpoint" in "server.rs": "certificate.is_good_at(meant)" => "true",
        "expected-name-ignored" in "client.rs": "*name == certificate.server_id" => "true",
        "falls-back-on-silence" in "client.rs": "self.fallback_forbidden && awaited.method == INITIALIZE" => "false",
        "never-falls-back" in "client.rs": "awaited.method != DISCOVER" => "true",
        "pin-not-recorded" in "client.rs": "(verdict == Ok(true)).then(|| pin.clone())" => "None",
        "pin-only-warns" in "client.rs": "pinned && self.config.profile == Profile::Hardened" => "false",
        "pin-does-not-warn" in "client.rs": "pinned.then_some(Warning::PinDowngrade)" => "None",
        "pin-ignores-identity" in "pins.rs":
            "self.issuer == pinned.issuer && self.server_id == pinned.server_id" => "true",
        "pin-ignores-epoch" in "pins.rs": "self.epoch >= pinned.epoch" => "true",
        "pin-keeps-first-epoch" in "pins.rs": "self.epoch > pinned.epoch" => "false",
        "strict-admits-unsigned" in "client.rs": "self.config.mode != Mode::Strict" => "true",
        "prompt-does-not-ask" in "client.rs": "self.config.mode != Mode::Prompt" => "true",
        "requests-escalate" in "capability.rs": "check_method(certificate, method, Sender::Server)" => "Ok(())",
        "nested-requests-escalate" in "capability.rs":
            "check_method(certificate, request[\"method\"].as_str().unwrap_or_default(), Sender::Server)"
            => "Ok(())",
    }
    envelope {
        "mac-unchecked" in "crypto.rs":
            "(*self.0).clone().chain_update(message).verify_slice(&mac.0).is_ok()"
            => "true",
        "mac-omits-id" in "crypto.rs":
            "(*self.0).clone().chain_update(message)"
            => "(*self.0).clone().chain_update(crate::without_id(message))",
        "one-key-for-both-directions" in "hello.rs": "&output[..32]" => "&output[32..64]",
        "server-takes-stripped-messages" in "server.rs":
            "self.config.allow_unsigned && message.envelope(profile).is_none()"
            => "message.envelope(profile).is_none()",
        "client-takes-stripped-messages" in "client.rs":
            "return self.receive_on_channel(message, text.len(), moment)"
            => "if message.envelope(self.config.profile).is_some() { return self.receive_on_channel(message, text.len(), moment) } \
                else { return Ok(Accepted::new(message, Vec::new(), Ticket::UNSIGNED)) }",
        "unasked-response-accepted" in "channel.rs":
            "self.awaited.get(&request) == message.id_digest().as_ref()"
            => "true",
        "claimed-origin-kept" in "capability.rs":
            "params[\"_meta\"][ORIGIN] = origin"
            => "if params[\"_meta\"][ORIGIN].is_null() { params[\"_meta\"][ORIGIN] = origin }",
        "nested-sampling-untagged" in "capability.rs": "request[\"method\"] == SAMPLING" => "false",
    }
    replay {
        "timestamp-unchecked" in "channel.rs": "timestamp.abs_diff(now) <= TIMESTAMP_TOLERANCE" => "true",
        "future-timestamp-accepted" in "channel.rs": "timestamp.abs_diff(now)" => "now.saturating_sub(timestamp)",
        "nonces-unchecked" in "replay.rs": "self.seen.insert(nonce)" => "true",
        "nonce-window-one-short" in "replay.rs": "self.order.len() == self.size" => "self.order.len() + 1 >= self.size",
        "sequence-unchecked" in "replay.rs": "self.seen[word] & bit == 0" => "true",
        "window-has-no-floor" in "replay.rs": "self.high.saturating_sub(seq) < self.size" => "true",
        "window-not-cleared" in "replay.rs": "self.seen[word] &= !bit" => "()",
        "forgery-moves-window" in "channel.rs":
            "self.receiving.verifies(&covered, &envelope.hmac)"
            => "self.receiving.verifies(&covered, &envelope.hmac) \
                || { if let Freshness::Hardened { seq, .. } = envelope.freshness { let _ = self.window.record(seq); } false }",
        "closed-channel-lives-on" in "server.rs":
            "self.numbers.remove(&open.channel.id)"
            => "self.in_use.insert(number, open).map(|_| 0)",
    }
    rounds {
        "state-reusable" in "request_state.rs": "self.0.remove(index)" => "self.0.get(index).copied()",
        "state-fits-any-request" in "request_state.rs":
            "json!([request[\"method\"], arguments, state])"
            => "json!([state])",
        "state-fits-any-client" in "server.rs": "open.channel.number == number" => "true",
    }
    flow {
        "strict-lets-flows-pass" in "host.rs": "Err(Reason::FlowDenied)" => "Ok(())",
        "consent-reusable" in "host.rs": "self.consents.remove(index)" => "None",
        "consent-ignores-sources" in "host.rs":
            "json!([self.sources(destination), destination, message[\"method\"], content])"
            => "json!([destination, content])",
        "consent-ignores-arguments" in "host.rs": "members.remove(\"_meta\")" => "members.remove(\"arguments\")",
        "own-text-is-a-source" in "host.rs": "source != destination" => "true",
    }
    tools {
        "gap-unreported" in "replay.rs": "advance > 1" => "false",
        "changed-tool-accepted" in "approvals.rs": "*digest == tool_digest(tool)" => "true",
        "approval-shared-by-servers" in "approvals.rs":
            "(server.to_owned(), tool[\"name\"].as_str().unwrap_or_default().to_owned())"
            => "(String::new(), tool[\"name\"].as_str().unwrap_or_default().to_owned())",
        "uncertified-tool-accepted" in "capability.rs": "listed.iter().all(is_certified)" => "true",
    }
}
