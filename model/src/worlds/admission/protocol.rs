//! How the host judges an answer to its hello, and what it lets an admitted server do.

use super::messages::{Answer, Certificate, Hello, Issuer, Name, Subject, Traffic};
use crate::choice::Choice;
use crate::design::{Authorities, CertificateField, Eras, Mismatch, Mode, Offer, PinKey, Pinned, Settings};
use crate::vocabulary::{Era, Party, Refusal, refuse_if};
use crate::worlds::common::inspects_sampling;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Host {
    /// By name, or all in the first place if keyed by target.
    pins: [Option<Pin>; 3],
    pub connections: u8,
    pub awaiting: Option<Hello>,
    /// A signed error has shown that this server does not speak 2026-07-28.
    may_fall_back: bool,
    pub channel: Option<Channel>,
    /// When the channel from which a list was cached lapses.
    pub cache: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Pin {
    identity: Option<(Name, Issuer)>,
    epoch: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Channel {
    pub era: Era,
    pub certificate: Option<Certificate>,
    /// By the host's clock.
    lapses: u8,
    /// It has declared sampling on this connection, if it keeps track of that.
    offered: bool,
}

/// What the host knows apart from the message in hand.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub settings: &'a Settings,
    pub target: Party,
    /// Its own clock, which may be wrong.
    pub now: u8,
}

/// An accepted answer.
pub(super) struct Admitted {
    /// It contradicted a pin, and the user was only warned.
    pub despite_pin: bool,
}

const NEVER: u8 = u8::MAX;

impl Host {
    pub fn connect(&mut self, settings: &Settings) -> Hello {
        let era = if settings.client.era == Eras::Handshake { Era::Handshake } else { Era::Stateless };
        let hello = Hello { connection: self.connections + 1, era };
        *self = Self { pins: self.pins, connections: hello.connection, awaiting: Some(hello), ..Self::default() };
        hello
    }

    pub fn restart(&mut self, settings: &Settings) {
        let pins = if settings.pins.persist { self.pins } else { Default::default() };
        *self = Self { pins, connections: self.connections, ..Self::default() };
    }

    pub fn can_fall_back(&self, settings: &Settings) -> bool {
        settings.client.era == Eras::Both && self.awaiting.is_some_and(|hello| hello.era == Era::Stateless)
    }

    /// Gives up on `server/discover`, and tries `initialize` if it speaks that.
    pub fn fall_back(&mut self, settings: &Settings) -> Option<Hello> {
        let hello = Hello { connection: self.connections, era: Era::Handshake };
        self.awaiting = self.can_fall_back(settings).then_some(hello);
        self.awaiting
    }

    pub fn admit(&mut self, context: Context, answer: Answer) -> Result<Admitted, Refusal> {
        let settings = context.settings;
        let slot = if settings.pins.keyed_by == PinKey::Name { answer.name.index() } else { 0 };
        let lapses = answer.certificate.map_or(Ok(NEVER), |certificate| validate(context, certificate, answer))?;
        refuse_if(self.awaiting != Some(answer.hello), Refusal::BadHelloSignature)?;
        if let Some(certificate) = answer.certificate {
            good_at(settings, certificate, context.target)?;
            let expected = if context.target == Party::A { Name::A } else { Name::B };
            refuse_if(settings.certificate.expected_name && certificate.name != expected, Refusal::IdentityMismatch)?;
            let fell_back = settings.client.era == Eras::Both && answer.hello.era == Era::Handshake;
            refuse_if(settings.client.signed_fallback && fell_back && !self.may_fall_back, Refusal::VersionDowngrade)?;
        }
        let conflict = self.pins[slot].map_or(Ok(()), |pin| pin.allows(settings, answer.certificate));
        if settings.pins.on_mismatch == Mismatch::Refuse {
            conflict?;
        }
        match answer.certificate {
            Some(certificate) => self.pin(settings, slot, certificate),
            None if settings.certificate.enabled => unsigned(settings)?,
            None => {}
        }
        if answer.error {
            self.may_fall_back = answer.certificate.is_some();
        } else {
            self.channel =
                Some(Channel { era: answer.hello.era, certificate: answer.certificate, lapses, offered: false });
            (self.awaiting, self.may_fall_back) = (None, false);
        }
        Ok(Admitted { despite_pin: conflict.is_err() })
    }

    fn pin(&mut self, settings: &Settings, slot: usize, certificate: Certificate) {
        let holds = settings.pins.holds;
        let identity = holds.has(Pinned::Identity).then_some((certificate.name, certificate.issuer));
        let pin = self.pins[slot].get_or_insert(Pin { identity, epoch: 0 });
        if holds.has(Pinned::Epoch) && settings.certificate.covers.has(CertificateField::Epoch) {
            pin.epoch = pin.epoch.max(certificate.epoch);
        }
    }

    pub fn receive(&mut self, context: Context, channel: Channel, traffic: Traffic) -> Result<(), Refusal> {
        let settings = context.settings;
        refuse_if(settings.revocation.ends_channel && context.now >= channel.lapses, Refusal::ChannelExpired)?;
        let offered = traffic.offered || channel.offered;
        if settings.sampling.offer == Offer::Connection && channel.era == Era::Stateless {
            self.channel = Some(Channel { offered, ..channel });
        }
        if traffic.sampling {
            let denied = channel.certificate.is_some_and(|certificate| !certificate.sampling);
            refuse_if(denied && inspects_sampling(settings, channel.era), Refusal::CapabilityDenied)?;
            refuse_if(settings.sampling.offer != Offer::Unchecked && !offered, Refusal::NotOffered)?;
        } else if channel.era == Era::Stateless {
            self.cache = Some(channel.lapses);
        }
        Ok(())
    }

    pub fn can_use_cache(&self, context: Context) -> bool {
        self.cache.is_some_and(|lapses| !context.settings.revocation.ends_cache || context.now < lapses)
    }
}

impl Pin {
    fn allows(self, settings: &Settings, certificate: Option<Certificate>) -> Result<(), Refusal> {
        let Some(certificate) = certificate else {
            return refuse_if(settings.pins.holds.has(Pinned::Credentials), Refusal::PinDowngrade);
        };
        let other = self.identity.is_some_and(|identity| identity != (certificate.name, certificate.issuer));
        refuse_if(other, Refusal::PinMismatch)?;
        refuse_if(certificate.epoch < self.epoch, Refusal::PinRollback)
    }
}

fn unsigned(settings: &Settings) -> Result<(), Refusal> {
    match settings.client.mode {
        Mode::Permissive => Ok(()),
        // Every server here has a certificate, so a user who reads the prompt says no.
        Mode::Prompt => refuse_if(!settings.attacker.careless_user, Refusal::ConsentRequired),
        Mode::Strict => Err(Refusal::UnsignedServer),
    }
}

/// Checks the credentials, and says when they lapse.
fn validate(context: Context, certificate: Certificate, answer: Answer) -> Result<u8, Refusal> {
    let Settings { certificate: rules, revocation, bounds, .. } = context.settings;
    let trusted = match certificate.issuer {
        Issuer::Root => true,
        Issuer::Partner => rules.authorities != Authorities::Root,
        Issuer::Rogue => rules.authorities == Authorities::Any,
    };
    refuse_if(!trusted, Refusal::UnknownIssuer)?;
    let mut lapses = if rules.expires { *bounds.certificate_lifetime } else { NEVER };
    refuse_if(context.now >= lapses, Refusal::CertificateExpired)?;
    let crossed = certificate.issuer == Issuer::Partner;
    refuse_if(rules.namespaces && crossed && certificate.name != Name::Alias, Refusal::OutsideNamespace)?;
    match answer.list {
        _ if !revocation.checked => {}
        None => refuse_if(revocation.staple_required, Refusal::RevocationsMissing)?,
        Some(list) => {
            let chain_revoked = revocation.whole_chain && crossed && list.revoked == Some(Subject::Partner);
            refuse_if(list.revoked == Some(certificate.holder()) || chain_revoked, Refusal::Revoked)?;
            if revocation.staple_fresh {
                lapses = lapses.min(list.issued_at + *bounds.list_lifetime);
                refuse_if(context.now >= lapses, Refusal::RevocationsStale)?;
            }
        }
    }
    Ok(lapses)
}

/// Both ends hold a certificate to the address that the host means to reach.
pub(super) fn good_at(settings: &Settings, certificate: Certificate, target: Party) -> Result<(), Refusal> {
    let bound = settings.certificate.enabled && settings.certificate.covers.has(CertificateField::Endpoint);
    refuse_if(bound && certificate.endpoint != target, Refusal::EndpointMismatch)
}
