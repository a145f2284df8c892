//! Everything that a design can say. Each setting is declared once, here: its key, its parser,
//! its comment in `model show` and its place in an ablation all follow from the declaration.
//!
//! A protection is written so that `true`, a larger set and a later choice are the stronger.

use super::value::{Count, Entry, Section};
use crate::choice::{Set, choices};

choices! {
    /// The revisions that the host speaks.
    Eras {
        /// Only those with a handshake, up to 2025-11-25.
        Handshake = "handshake",
        /// Only 2026-07-28.
        Stateless = "stateless",
        /// 2026-07-28, falling back to the handshake.
        Both = "both",
    }
    /// What becomes of a server without credentials.
    Mode {
        /// It is admitted, with a warning.
        Permissive = "permissive",
        /// The user decides.
        Prompt = "prompt",
        /// It is refused.
        Strict = "strict",
    }
    /// A field of a certificate.
    CertificateField {
        /// The server's name.
        Name = "name",
        /// The server's public key.
        Key = "key",
        /// What the server may do.
        Capabilities = "capabilities",
        /// The number that orders one server's certificates.
        Epoch = "epoch",
        /// Where the server may be reached.
        Endpoint = "endpoint",
    }
    /// Whose signature on a certificate counts.
    Authorities {
        /// Anybody's.
        Any = "any",
        /// A root's, or that of a CA that a root has cross-signed.
        Federated = "federated",
        /// A root's.
        Root = "root",
    }
    /// What a pin is looked up by.
    PinKey {
        /// The name that the server gives.
        Name = "name",
        /// The URL or command that the user configured.
        Target = "target",
    }
    /// Something that a pin remembers.
    Pinned {
        /// That the server had credentials.
        Credentials = "credentials",
        /// The certificate's name and issuer.
        Identity = "identity",
        /// The highest epoch.
        Epoch = "epoch",
    }
    /// What a host does about an answer that contradicts a pin.
    Mismatch {
        /// It warns, and goes on as the mode says.
        Warn = "warn",
        /// It refuses, in every mode.
        Refuse = "refuse",
    }
    /// Who shares a MAC key.
    KeySource {
        /// The host and all its servers.
        Group = "group",
        /// The host and one server, for good.
        Server = "server",
        /// The two ends of one connection.
        Channel = "channel",
    }
    /// A part of a message.
    MessageField {
        /// The method, parameters and result.
        Content = "content",
        /// The JSON-RPC id.
        Id = "id",
        /// The nonce and timestamp, or the sequence number.
        Freshness = "freshness",
        /// Which way the message travels.
        Direction = "direction",
        /// In a response, the request that it answers.
        Request = "request",
    }
    /// How a receiver recognises a message that it has had.
    ReplayPolicy {
        /// It does not.
        None = "none",
        /// Only by its age.
        Timestamp = "timestamp",
        /// By its age and a window of nonces.
        Nonces = "nonces",
        /// By a window of sequence numbers.
        Sequence = "sequence",
    }
    /// An end of a connection.
    End {
        /// The host's.
        Client = "client",
        /// The server's.
        Server = "server",
    }
    /// What a full window of nonces does with one more.
    WhenFull {
        /// It forgets the oldest.
        Evict = "evict",
        /// It forgets one that has expired, or else refuses the message.
        Refuse = "refuse",
    }
    /// What a restart does to a connection.
    OnRestart {
        /// The keys survive and the window does not.
        Forgets = "forgets",
        /// The window is lost, and the ends connect again.
        Reconnects = "reconnects",
        /// Both survive.
        Remembers = "remembers",
    }
    /// How a server's request travels.
    Carrier {
        /// As a JSON-RPC request, in the handshake era.
        Request = "requests",
        /// Inside a result, from 2026-07-28.
        Result = "results",
    }
    /// To what a host holds sampling, under 2026-07-28, where it declares its capabilities with each request.
    Offer {
        /// To nothing: it trusts the server to ask only when offered.
        Unchecked = "unchecked",
        /// To anything that it has declared on this connection.
        Connection = "connection",
        /// To what it declared on the request that is answered.
        Request = "request",
    }
    /// Where the origin shown for sampling comes from.
    Origin {
        /// None is shown.
        None = "none",
        /// The message's own word.
        Claimed = "claimed",
        /// The channel whose key verified it.
        Key = "key",
    }
    /// Something that `requestState` is tied to.
    Binding {
        /// The client that was given it.
        Client = "client",
        /// The request that it continues.
        Request = "request",
    }
    /// How content may pass from one server to another.
    IsolationLevel {
        /// Freely.
        None = "none",
        /// With the user's consent.
        UserPrompted = "user-prompted",
        /// Not at all.
        Strict = "strict",
    }
    /// A way for a server's text to reach the language model.
    Text {
        /// The result of a call.
        Result = "results",
        /// A tool's description, or the server's instructions.
        Description = "descriptions",
        /// A sampling prompt.
        Sampling = "sampling",
    }
    /// Something that a consent is limited to.
    ConsentField {
        /// The servers whose text is in the context.
        Sources = "sources",
        /// The server that is called.
        Destination = "destination",
        /// The arguments of the call.
        Arguments = "arguments",
    }
}

macro_rules! settings {
    ($(#[doc = $section_doc:literal] $section:ident: $type:ident {
        $($(#[doc = $doc:literal])+ $field:ident: $value:ty,)*
    })*) => {
        /// What a protocol does, who attacks it, and how far to search.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Settings {
            $(#[doc = $section_doc] pub $section: $type,)*
        }

        $(
            #[doc = $section_doc]
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            #[non_exhaustive]
            pub struct $type {
                $($(#[doc = $doc])+ pub $field: $value,)*
            }
        )*

        impl Settings {
            pub(super) fn sections(&mut self) -> Vec<Section<'_>> {
                vec![$(Section::new(stringify!($section), $section_doc, vec![
                    $(Entry::new(stringify!($field), &[$($doc),+], &mut self.$section.$field),)*
                ]),)*]
            }
        }
    };
}

settings! {
    /// Opening a connection, and keeping it.
    client: Client {
        /// The revisions that the host speaks: up to 2025-11-25, 2026-07-28, or both with a fallback.
        era: Eras,
        /// What becomes of a server without credentials. It has no effect without certificates.
        mode: Mode,
        /// The host falls back to the handshake era only after a signed error.
        signed_fallback: bool,
        /// The host does not send a call again by itself when the answer is lost.
        at_most_once: bool,
    }
    /// Capability certificates.
    certificate: Certificates {
        /// Servers present certificates, and the host checks them.
        enabled: bool,
        /// The fields under the CA's signature. The host ignores an epoch or endpoint that is not.
        covers: Set<CertificateField>,
        /// Whose signature counts: anybody's, a root's or a cross-signed CA's, or only a root's.
        authorities: Authorities,
        /// A cross-signed CA may certify only names in its own namespace.
        namespaces: bool,
        /// The server signs the exchange of hellos with its key. Otherwise a certificate is a bearer token.
        proves_key: bool,
        /// The user configures the name that each server's certificate must bear.
        expected_name: bool,
        /// The host refuses a certificate that has expired.
        expires: bool,
    }
    /// Withdrawing certificates.
    revocation: Revocation {
        /// The host reads the revocation list that a server staples.
        checked: bool,
        /// It refuses an answer that has no list.
        staple_required: bool,
        /// It refuses a list that has expired.
        staple_fresh: bool,
        /// It also looks for the cross certificate in the list.
        whole_chain: bool,
        /// A channel ends when its certificate or list expires.
        ends_channel: bool,
        /// What was cached from a channel ends with it.
        ends_cache: bool,
    }
    /// Remembering a server's credentials.
    pins: Pins {
        /// What a pin remembers. With nothing, there are no pins.
        holds: Set<Pinned>,
        /// A pin is found by the name that the server gives, or by the configured URL or command.
        keyed_by: PinKey,
        /// What an answer that contradicts the pin gets.
        on_mismatch: Mismatch,
        /// Pins survive a restart of the host.
        persist: bool,
    }
    /// Authenticating messages.
    mac: Mac {
        /// Every message carries a MAC.
        enabled: bool,
        /// A message without one is refused. Otherwise it is read as the core protocol.
        required: bool,
        /// The parts of a message under the MAC.
        covers: Set<MessageField>,
        /// Who shares a key: all servers, one server for good, or the ends of one connection.
        keys: KeySource,
        /// Each direction has a key of its own.
        key_per_direction: bool,
    }
    /// Recognising a message that has been delivered before.
    replay: Replay {
        /// Nothing, a timestamp, a timestamp and a window of nonces, or a window of sequence numbers.
        policy: ReplayPolicy,
        /// The ends that keep a window. Both check timestamps.
        kept_by: Set<End>,
        /// The size of the window. It stands for 1,000 on the wire.
        window: Count<1, 4>,
        /// For how many ticks a timestamp is good, either way. It stands for 30 seconds.
        validity: Count<0, 8>,
        /// Nonces only: a full window forgets its oldest, or refuses messages until one expires.
        when_full: WhenFull,
        /// Nonces only: the MAC is verified before the nonce is stored.
        verify_first: bool,
        /// Sequence numbers only: whatever lies below the window is refused.
        floor: bool,
        /// After a restart an end keeps its keys but not its window, connects again, or keeps both.
        on_restart: OnRestart,
    }
    /// Servers' requests for the language model.
    sampling: Sampling {
        /// Where the host looks for sampling, to hold it to the certificate and tag it.
        inspected: Set<Carrier>,
        /// The origin shown: none, the one that the message claims, or the owner of the verifying key.
        origin: Origin,
        /// 2026-07-28: sampling is held to nothing, to what any request declared, or to what this request declared.
        offer: Offer,
    }
    /// The `requestState` of a multi round-trip request. The server always protects its integrity.
    request_state: RequestState {
        /// What the server ties it to.
        binds: Set<Binding>,
        /// The server accepts each one once.
        single_use: bool,
    }
    /// Flows between servers.
    isolation: Isolation {
        /// Flows pass, need the user's consent, or are refused.
        level: IsolationLevel,
        /// The kinds of text that make a server a source of flows.
        taints: Set<Text>,
        /// What a consent is limited to.
        consent_names: Set<ConsentField>,
        /// A consent lets one call pass.
        consent_single_use: bool,
    }
    /// Lists of tools.
    tools: Tools {
        /// A tool is found by its server and name, not by its name alone.
        per_server_names: bool,
        /// A changed tool needs the user's approval again.
        reapprove: bool,
        /// The certificate lists the tools, and the host refuses others.
        certified: bool,
        /// A change notification makes the cached list stale.
        stale_on_change: bool,
        /// Sequence numbers only: so does a gap in the numbers.
        stale_on_gap: bool,
        /// A list that was sent before the notification or gap stays stale if it arrives after it.
        stale_if_overtaken: bool,
    }
    /// What the attacker can do. The language model always may obey any text that it has seen.
    attacker: Powers {
        /// It sees, drops, delays, repeats, redirects and builds messages between the host and every server.
        network: bool,
        /// It is server B, with B's keys and certificates.
        compromised_server: bool,
        /// The first answer that a host accepts from a server may be one without credentials.
        unsigned_first_contact: bool,
        /// It has server A's private key.
        stolen_key: bool,
        /// It has the key of the cross-signed CA.
        compromised_ca: bool,
        /// The user agrees to every prompt without reading it.
        careless_user: bool,
        /// It writes content that honest servers return, such as a web page.
        hostile_content: bool,
    }
    /// How far to search. A verdict holds within these bounds only.
    bounds: Bounds {
        /// Servers. A is honest, B is compromised, and C is honest.
        servers: Count<2, 3>,
        /// Messages that each end sends on each link. A window can be flooded only if this exceeds it.
        messages: Count<1, 6>,
        /// Tool calls that the host makes.
        calls: Count<2, 4>,
        /// Connections that the host opens to one server.
        connections: Count<2, 6>,
        /// Restarts and reconnections while messages flow.
        restarts: Count<0, 4>,
        /// Ticks of the clock.
        ticks: Count<0, 24>,
        /// By how many ticks the host's clock may be wrong.
        skew: Count<0, 4>,
        /// The tick at which certificates expire.
        certificate_lifetime: Count<1, 24>,
        /// For how many ticks a revocation list is good.
        list_lifetime: Count<1, 24>,
        /// The `revocation` property: within how many ticks a withdrawal or expiry must take effect.
        revocation_grace: Count<0, 24>,
    }
}

impl Settings {
    /// Whether the attacker can neither alter `field` in an honest party's message nor do without the MAC.
    pub(crate) fn protects(&self, field: MessageField) -> bool {
        let key_is_shared = self.mac.keys == KeySource::Group && self.attacker.compromised_server;
        self.mac.enabled && self.mac.required && self.mac.covers.has(field) && !key_is_shared
    }

    /// Whether `end` keeps a window. How well it works is the replay world's question.
    pub(crate) fn keeps_window(&self, end: End) -> bool {
        self.replay.policy >= ReplayPolicy::Nonces && self.replay.kept_by.has(end)
    }
}
