//! Who was really admitted, what was really granted and withdrawn, and whether that is as it should be.

use super::messages::{Answer, Certificate, Issuer, Name, Subject, Traffic};
use crate::property::{Breach, Witness};
use crate::vocabulary::{Era, Party};
use crate::worlds::observer::Observer;

/// The facts of the world outside the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Truth {
    /// The server that the user configured.
    pub target: Party,
    /// Whether the host and server A both speak 2026-07-28.
    pub stateless: bool,
    pub now: u8,
    pub withdrawn: Option<(Subject, u8)>,
}

/// The two figures in the statement of `revocation`.
#[derive(Clone, Copy)]
pub(super) struct Deadlines {
    pub expiry: u8,
    pub grace: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Record {
    /// The last connection that was opened.
    pub last: Option<Opened>,
    /// The highest epoch among the certificates accepted, or 0.
    newest: u8,
    /// The host has restarted since. Only a witness reads this.
    pub restarted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Opened {
    pub peer: Party,
    pub certificate: Option<Certificate>,
}

impl Record {
    pub fn has_seen_credentials(&self) -> bool {
        self.newest > 0
    }

    pub fn restarted(&mut self) {
        self.restarted = self.last.is_some();
    }

    pub fn opened(&mut self, truth: Truth, answer: Answer, observer: &mut Observer) {
        let Answer { peer, certificate, .. } = answer;
        if let Some(last) = self.last {
            let identity = |certificate: Certificate| (certificate.name, certificate.issuer);
            let renamed = last.certificate.zip(certificate).is_some_and(|(old, new)| identity(old) != identity(new));
            let stripped = last.certificate.is_some() && certificate.is_none();
            observer.breach_if(stripped, Breach::Stripped);
            observer.breach_if(
                !stripped && (renamed || (last.peer == truth.target && peer != last.peer)),
                Breach::Substituted,
            );
            observer.breach_if(certificate.is_some_and(|new| new.epoch < self.newest), Breach::RolledBack);
            // Server B may truthfully say that it speaks only the handshake era.
            let honest = truth.target == Party::A && peer == Party::A;
            let older = truth.stateless && answer.hello.era == Era::Handshake;
            observer.breach_if(honest && last.peer == Party::A && older, Breach::OlderEra);
            observer.witness_if(honest && self.restarted, Witness::Reconnected);
        }
        let newest = self.newest.max(certificate.map_or(0, |certificate| certificate.epoch));
        *self = Self { last: Some(Opened { peer, certificate }), newest, restarted: false };
    }

    pub fn accepted(&self, truth: Truth, deadlines: Deadlines, traffic: Traffic, observer: &mut Observer) {
        let Some(Opened { certificate, .. }) = self.last else { return };
        let author = traffic.author;
        // B and the attacker keep B's earlier grant only with a host that has been shown it and nothing newer.
        let granted = author == Party::A || self.newest == 1;
        observer.breach_if(traffic.sampling && !granted, Breach::Ungranted);
        observer.breach_if(traffic.sampling && !traffic.offered, Breach::Unoffered);
        observer.breach_if(author != truth.target, Breach::Impostor);
        let borrowed = certificate.is_some_and(|certificate| (certificate.name == Name::A) != (author == Party::A));
        observer.breach_if(borrowed && author == truth.target, Breach::Misattributed);
        observer.breach_if(self.is_withdrawn(truth, deadlines), Breach::Withdrawn);
        observer.breach_if(truth.now >= deadlines.expiry + deadlines.grace, Breach::Expired);
        let sampled = traffic.sampling && author == Party::A;
        observer.witness_if(sampled && traffic.era == Era::Handshake, Witness::HandshakeSampling);
        observer.witness_if(sampled && traffic.era == Era::Stateless, Witness::StatelessSampling);
        observer.witness_if(certificate == Some(Certificate::B_ALIAS), Witness::Federated);
    }

    pub fn used_cache(&self, truth: Truth, deadlines: Deadlines, observer: &mut Observer) {
        let expired = truth.now >= deadlines.expiry + deadlines.grace;
        observer.breach_if(expired || self.is_withdrawn(truth, deadlines), Breach::WithdrawnCache);
    }

    /// Whether the last connection rests on something that was withdrawn at least the grace period ago.
    fn is_withdrawn(&self, truth: Truth, deadlines: Deadlines) -> bool {
        let (Some(last), Some((subject, at))) = (self.last, truth.withdrawn) else { return false };
        let applies = match last.certificate {
            Some(certificate) if subject == Subject::Partner => certificate.issuer == Issuer::Partner,
            Some(certificate) => certificate.holder() == subject,
            None => subject == if truth.target == Party::A { Subject::A } else { Subject::B },
        };
        applies && truth.now >= at + deadlines.grace
    }
}
