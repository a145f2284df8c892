//! Admission: the host connects, again and again, to one configured server.
//!
//! The attacker writes on every channel whose MAC does not protect its content. On the others it can at most repeat
//! a message, change its id or reflect the host's own, none of which gives a server's words another author.

pub(super) mod messages;
mod protocol;
mod record;

pub use messages::{Answer, Certificate, Hello, Issuer, List, Name, Subject, Traffic};
use protocol::{Context, Host, good_at};
use record::{Deadlines, Record, Truth};
use serde::{Deserialize, Serialize};

use crate::attacker::{Network, carrier, controls, derive};
use crate::choice::{Choice, Set};
use crate::design::{Authorities, Eras, MessageField, Offer, Settings};
use crate::property::{Breach, Witness};
use crate::vocabulary::{Era, Handling, Party, WorldName};
use crate::worlds::common::eras;
use crate::worlds::observer::Observer;
use crate::worlds::world::World;

/// A choice in the admission world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// The facts are fixed.
    Begin {
        /// The server that the user configured.
        target: Party,
        /// The newest era that server A speaks.
        era: Era,
        /// By how many ticks the host's clock is slow. A fast clock only refuses more.
        lag: u8,
    },
    /// The host drops its connection, if any, and sends a hello.
    Connect,
    /// The host's hello reaches server A, which answers unless it is meant for another address.
    Serve,
    /// An answer reaches the host.
    Answer(Answer),
    /// The host tires of waiting for `server/discover`.
    Timeout,
    /// A message reaches the host on the open connection.
    Traffic(Traffic),
    /// The host uses the list that it cached.
    UseCache,
    /// A CA withdraws something.
    Withdraw(Subject),
    /// The host restarts.
    Restart,
    /// Time passes.
    Tick,
}

#[derive(Clone)]
pub(crate) struct Admission {
    settings: Settings,
    /// Every certificate that the attacker can show, those really issued first.
    certificates: Vec<Certificate>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct State {
    begun: bool,
    lag: u8,
    truth: Truth,
    host: Host,
    network: Network<Answer>,
    record: Record,
}

impl World for Admission {
    type State = State;
    type Action = Action;

    const NAME: WorldName = WorldName::Admission;
    const BOUNDS: &'static [&'static str] = &[
        "bounds.connections",
        "bounds.ticks",
        "bounds.skew",
        "bounds.certificate-lifetime",
        "bounds.list-lifetime",
        "bounds.revocation-grace",
    ];

    fn new(settings: &Settings) -> Self {
        let issued = Certificate::ISSUED.into_iter();
        // An attacker that has B's key needs none of its own.
        let keys = if settings.attacker.compromised_server { 2 } else { 3 };
        let mut certificates = Certificate::all(&[Party::A, Party::B, Party::Attacker][..keys]);
        certificates.retain(|&certificate| {
            settings.certificate.enabled && derive(settings, issued.clone(), certificate).is_some()
        });
        certificates
            .sort_by_key(|certificate| issued.clone().position(|issued| issued == *certificate).unwrap_or(usize::MAX));
        // A host that does not trust the attacker's CA refuses all its certificates alike: one will do.
        if settings.certificate.authorities != Authorities::Any {
            let example = Certificate { key: Party::B, issuer: Issuer::Rogue, ..Certificate::A };
            certificates.retain(|&certificate| certificate.issuer != Issuer::Rogue || certificate == example);
        }
        Self { settings: *settings, certificates }
    }

    fn assumes(settings: &Settings, breach: Breach) -> Vec<Breach> {
        // A host that does not look at the request relies on an honest server's result to reach the one that it answers.
        let trusts = settings.sampling.offer != Offer::Request && eras(settings).contains(&Era::Stateless);
        Vec::from_iter((breach == Breach::Unoffered && trusts).then_some(Breach::WrongAnswer))
    }

    fn has_room_for(settings: &Settings, breach: Breach) -> bool {
        settings.certificate.enabled || !matches!(breach, Breach::Stripped | Breach::RolledBack)
    }

    fn witnesses(&self) -> Vec<Witness> {
        let Settings { certificate, .. } = self.settings;
        let sampling =
            |era: &Era| if *era == Era::Handshake { Witness::HandshakeSampling } else { Witness::StatelessSampling };
        let federated =
            certificate.enabled && certificate.authorities != Authorities::Root && !certificate.expected_name;
        eras(&self.settings)
            .iter()
            .map(sampling)
            .chain([Witness::Reconnected])
            .chain(federated.then_some(Witness::Federated))
            .collect()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let (settings, State { truth, host, .. }) = (&self.settings, state);
        if !state.begun {
            for lag in 0..=*settings.bounds.skew {
                actions.push(Action::Begin { target: Party::B, era: eras(settings)[0], lag });
                actions.extend(eras(settings).iter().map(|&era| Action::Begin { target: Party::A, era, lag }));
            }
            return;
        }
        if let Some(hello) = host.awaiting {
            let answered = state.network.seen().any(|answer| answer.hello == hello);
            if !answered && (truth.target == Party::A || settings.attacker.network) {
                actions.push(Action::Serve);
            }
            if host.can_fall_back(settings) && controls(settings, truth.target) {
                actions.push(Action::Timeout);
            }
            self.answers(state, hello, actions);
        }
        if let (Some(channel), Some(opened)) = (host.channel, state.record.last) {
            let sealed = channel.certificate.is_some() && settings.protects(MessageField::Content);
            let intruder = settings.attacker.network && !sealed && opened.peer == Party::A;
            for author in [opened.peer].into_iter().chain(intruder.then_some(Party::Attacker)) {
                let asks = author != Party::B || settings.attacker.compromised_server;
                let traffic =
                    |sampling, offered| Action::Traffic(Traffic { author, era: channel.era, sampling, offered });
                actions.push(traffic(false, true));
                actions.extend(asks.then_some(traffic(true, true)));
                // An honest server asks only for what the request declared.
                actions.extend(
                    (asks && author != Party::A && channel.era == Era::Stateless).then_some(traffic(true, false)),
                );
            }
        }
        if host.can_use_cache(self.context(state)) {
            actions.push(Action::UseCache);
        }
        if host.connections < *settings.bounds.connections {
            actions.extend([Action::Connect, Action::Restart]);
        }
        if truth.withdrawn.is_none() {
            actions.extend(Subject::ALL.iter().map(|&subject| Action::Withdraw(subject)));
        }
        if truth.now < *settings.bounds.ticks {
            actions.push(Action::Tick);
        }
    }

    fn step(&self, state: &mut State, action: Action, observer: &mut Observer) {
        let (settings, context, target) = (&self.settings, self.context(state), state.truth.target);
        let deadlines =
            Deadlines { expiry: *settings.bounds.certificate_lifetime, grace: *settings.bounds.revocation_grace };
        match action {
            Action::Begin { target, era, lag } => {
                (state.begun, state.lag) = (true, lag);
                state.truth = Truth { target, stateless: era == Era::Stateless, ..state.truth };
                let grant = if target == Party::A { "tools and sampling" } else { "tools only" };
                let speaks = if era == Era::Handshake { " and speaks only the handshake era" } else { "" };
                observer.local(Party::User, format_args!("configures {target}, which is granted {grant}{speaks}"));
                if lag > 0 {
                    observer.local(Party::Host, format_args!("has a clock that is slow by {lag}"));
                }
            }
            Action::Connect => {
                if state.host.connections > 0 {
                    observer.local(Party::Host, "connects again");
                }
                self.greet(target, Some(state.host.connect(settings)), observer);
            }
            Action::Timeout => {
                observer.local(Party::Host, "hears nothing, and falls back to the handshake era");
                self.greet(target, state.host.fall_back(settings), observer);
            }
            Action::Serve => self.serve(state, observer),
            Action::Answer(answer) => self.deliver(state, answer, observer),
            Action::Traffic(traffic) => {
                let Some(channel) = state.host.channel else { return };
                let decision = state.host.receive(context, channel, traffic);
                observer.delivered((traffic.author, Party::Host), traffic, Handling::Built, &decision);
                if decision.is_ok() {
                    state.record.accepted(state.truth, deadlines, traffic, observer);
                }
            }
            Action::UseCache => {
                observer.local(Party::Host, "offers the language model the tools that it cached");
                state.record.used_cache(state.truth, deadlines, observer);
            }
            Action::Withdraw(subject) => {
                state.truth.withdrawn = Some((subject, state.truth.now));
                observer.local(Party::Authority, format_args!("withdraws {subject}"));
            }
            Action::Restart => {
                state.host.restart(settings);
                state.record.restarted();
                observer.local(Party::Host, "restarts");
            }
            Action::Tick => {
                state.truth.now += 1;
                observer.local(Party::Clock, format_args!("tick {}", state.truth.now));
            }
        }
    }

    // An answer is signed together with its hello, so one to an earlier hello can never be accepted.
    fn forget(&self, state: &mut State) {
        let awaiting = state.host.awaiting;
        state.network.retain(|answer| Some(answer.hello) == awaiting);
    }

    fn canonicalise(&self, state: &mut State, sought: Set<Breach>) {
        state.record.restarted = false;
        if !sought.has(Breach::WithdrawnCache) {
            state.host.cache = None;
        }
    }
}

impl Admission {
    fn context(&self, state: &State) -> Context<'_> {
        Context { settings: &self.settings, target: state.truth.target, now: state.truth.now.saturating_sub(state.lag) }
    }

    fn greet(&self, target: Party, hello: Option<Hello>, observer: &mut Observer) {
        let Some(hello) = hello else { return };
        observer.sent(Party::Host, target, hello);
        if target == Party::B {
            observer.delivered((Party::Host, Party::B), hello, Handling::Relayed, &Ok(()));
        }
    }

    /// The list that the CAs would sign now.
    fn newest_list(state: &State) -> List {
        List { issued_at: state.truth.now, revoked: state.truth.withdrawn.map(|(subject, _)| subject) }
    }

    fn serve(&self, state: &mut State, observer: &mut Observer) {
        let Some(hello) = state.host.awaiting else { return };
        let from = carrier(&self.settings, Party::A, Party::Host);
        let decision = good_at(&self.settings, Certificate::A, state.truth.target);
        observer.delivered((from, Party::A), hello, Handling::Relayed, &decision);
        if decision.is_err() {
            return;
        }
        let signed = self.settings.certificate.enabled;
        let answer = Answer {
            hello,
            error: hello.era == Era::Stateless && !state.truth.stateless,
            peer: Party::A,
            name: Name::A,
            certificate: signed.then_some(Certificate::A),
            list: signed.then_some(Self::newest_list(state)),
        };
        state.network.send(answer);
        observer.sent(Party::A, Party::Host, answer);
    }

    /// Every answer that can reach the host while it awaits one to `hello`.
    fn answers(&self, state: &State, hello: Hello, actions: &mut Vec<Action>) {
        let (settings, target) = (&self.settings, state.truth.target);
        actions.extend(state.network.seen().map(Action::Answer));
        let peer = if target == Party::B && settings.attacker.compromised_server { Party::B } else { Party::Attacker };
        let blank = Answer { hello, error: false, peer, name: Name::A, certificate: None, list: None };
        let newest = Self::newest_list(state);
        if target == Party::B && !settings.attacker.compromised_server {
            for certificate in [Certificate::B, Certificate::B_ALIAS] {
                let signed = settings.certificate.enabled;
                let (name, certificate) = (certificate.name, signed.then_some(certificate));
                let honest = Answer { peer: Party::B, name, certificate, list: signed.then_some(newest), ..blank };
                // An honest server keeps to one identity.
                if state.record.last.is_none_or(|last| last.certificate == certificate) {
                    actions.push(Action::Answer(honest));
                }
            }
        }
        let clean_until = state.truth.withdrawn.map_or(state.truth.now, |(_, at)| at);
        let clean = (0..=clean_until).rev().map(|issued_at| Some(List { issued_at, revoked: None }));
        let lists = clean.chain(newest.revoked.map(|_| Some(newest))).chain([None]);
        let may_be_unsigned = !settings.certificate.enabled
            || settings.attacker.unsigned_first_contact
            || state.record.has_seen_credentials();
        let own_name = if target == Party::A { Name::A } else { Name::B };
        let errors: &[bool] =
            if settings.client.era == Eras::Both && hello.era == Era::Stateless { &[false, true] } else { &[false] };
        for &error in errors {
            let signed = self.certificates.iter().flat_map(|&certificate| {
                lists.clone().map(move |list| Answer {
                    error,
                    name: certificate.name,
                    certificate: Some(certificate),
                    list,
                    ..blank
                })
            });
            let names = [own_name].into_iter().chain(Name::ALL.iter().copied().filter(|&name| name != own_name));
            let unsigned = names.filter(|_| may_be_unsigned).map(|name| Answer { error, name, ..blank });
            let possible = |answer: &Answer| state.network.offer(settings, target, *answer).is_some();
            actions.extend(unsigned.chain(signed).filter(possible).map(Action::Answer));
        }
    }

    fn deliver(&self, state: &mut State, answer: Answer, observer: &mut Observer) {
        let (settings, context) = (&self.settings, self.context(state));
        let (from, handling) = match answer.peer {
            Party::A => (carrier(settings, Party::A, Party::A), Handling::Relayed),
            peer => (peer, Handling::Built),
        };
        let decision = state.host.admit(context, answer);
        state.network.arrive(settings, answer);
        observer.delivered((from, Party::Host), answer, handling, &decision);
        let Ok(admitted) = decision else { return };
        if admitted.despite_pin {
            observer.local(Party::Host, "warns that this contradicts its pin, and goes on");
        }
        if answer.error {
            self.greet(state.truth.target, state.host.fall_back(settings), observer);
        } else {
            state.record.opened(state.truth, answer, observer);
        }
    }
}
