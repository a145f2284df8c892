//! The model's CAs, certificates and lists, with real keys.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use mcpassay_model::Choice;
use mcpassay_model::internal::Party;
use mcpassay_model::internal::design::Settings;
use mcpassay_model::internal::worlds::admission::{self, Issuer, List, Subject};
use mcpassay_model::internal::worlds::tools::Tool;

use super::plain::{self, START};
use crate::attest::{
    Certificate, Credentials, CrossCertificate, Name, Profile, RevocationList, Root, SecretKey, Signed, tool_digest,
};

const NEVER: u64 = START + 86_400;
const CA_NAMES: [&str; 3] = ["root.example", "ca.partner.example", "rogue.example"];
/// How early a signed object may be, in seconds.
const TOLERATED_SKEW: u64 = 30;

pub fn server_id(server: Party) -> Name {
    name(match server {
        Party::A => "a.example",
        Party::B => "b.example",
        _ => "c.example",
    })
}

pub fn endpoint(server: Party) -> String {
    format!("https://{}/mcp", server_id(server))
}

pub fn server_seed(server: Party) -> [u8; 32] {
    [server as u8; 32]
}

fn name(text: &str) -> Name {
    text.parse().expect("the model's names are valid")
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Issued {
    Lasting(Party),
    Modelled(admission::Certificate, Option<List>),
}

pub struct Issuers {
    profile: Profile,
    settings: Settings,
    ca_keys: [SecretKey; 3],
    server_keys: HashMap<Party, SecretKey>,
    issued: RefCell<HashMap<Issued, Rc<Credentials>>>,
}

impl Issuers {
    pub fn new(profile: Profile, settings: Settings) -> Self {
        let ca_keys = [100, 101, 102].map(|seed| SecretKey::from_seed(&[seed; 32]));
        let servers = [Party::A, Party::B, Party::C];
        let server_keys = servers.map(|server| (server, SecretKey::from_seed(&server_seed(server)))).into();
        Self { profile, settings, ca_keys, server_keys, issued: RefCell::default() }
    }

    pub fn server_key(&self, server: Party) -> &SecretKey {
        &self.server_keys[&server]
    }

    pub fn roots(&self) -> Vec<Root> {
        vec![Root::new(name(CA_NAMES[0]), self.ca_keys[0].public_key(), None)]
    }

    /// A tick of the admission world. The model's greatest skew is the greatest that the wire tolerates.
    pub fn time(&self, tick: u8) -> u64 {
        START + u64::from(tick) * (TOLERATED_SKEW / u64::from(*self.settings.bounds.skew).max(1))
    }

    /// Credentials that allow sampling and outlast a walk, for the worlds that take admission for granted.
    pub fn lasting(&self, server: Party) -> Rc<Credentials> {
        self.once(Issued::Lasting(server), || {
            let model = admission::Certificate { key: server, endpoint: server, ..admission::Certificate::A };
            let tool = plain::tool(Tool { named_after: server, changed: false });
            let digests = || [(tool["name"].as_str().unwrap_or_default().to_owned(), tool_digest(&tool))].into();
            let mut certificate = self.certificate(model, NEVER);
            certificate.server_id = server_id(server);
            certificate.tools = self.settings.tools.certified.then(digests);
            let list = RevocationList::new(Vec::new(), name(CA_NAMES[0]), START..NEVER);
            let staple = vec![Signed::new(list, self.profile, &self.ca_keys[0])];
            Credentials::new(Signed::new(certificate, self.profile, &self.ca_keys[0]), Vec::new(), staple)
        })
    }

    /// The model's one shared list becomes a list for each issuer on the path.
    pub fn credentials(&self, model: admission::Certificate, list: Option<List>) -> Rc<Credentials> {
        self.once(Issued::Modelled(model, list), || {
            let (profile, bounds) = (self.profile, self.settings.bounds);
            let certificate = self.certificate(model, self.time(*bounds.certificate_lifetime));
            let capability_cert = Signed::new(certificate, profile, &self.ca_keys[model.issuer.index()]);
            let holder = if model.key == Party::A { Subject::A } else { Subject::B };
            let mut path = vec![(model.issuer, holder, capability_cert.fingerprint(profile))];
            let chain: Vec<_> = (model.issuer == Issuer::Partner).then(|| self.cross()).into_iter().collect();
            path.extend(chain.iter().map(|cross| (Issuer::Root, Subject::Partner, cross.fingerprint(profile))));
            let staple = |(issuer, subject, fingerprint): (Issuer, Subject, _)| {
                let List { issued_at, revoked } = list?;
                let revoked = (revoked == Some(subject)).then_some(fingerprint).into_iter().collect();
                let period = self.time(issued_at)..self.time(issued_at + *bounds.list_lifetime);
                let list = RevocationList::new(revoked, name(CA_NAMES[issuer.index()]), period);
                Some(Signed::new(list, profile, &self.ca_keys[issuer.index()]))
            };
            Credentials::new(capability_cert, chain, path.into_iter().filter_map(staple).collect())
        })
    }

    fn once(&self, what: Issued, issue: impl FnOnce() -> Credentials) -> Rc<Credentials> {
        Rc::clone(self.issued.borrow_mut().entry(what).or_insert_with(|| Rc::new(issue())))
    }

    fn certificate(&self, model: admission::Certificate, expires_at: u64) -> Certificate {
        let (key, issuer) = (self.server_key(model.key).public_key(), name(CA_NAMES[model.issuer.index()]));
        let mut certificate = Certificate::new(self.profile, name(model.name.name()), key, issuer, START..expires_at);
        certificate.capabilities =
            ["tools"].into_iter().chain(model.sampling.then_some("sampling")).map(name).collect();
        if self.profile == Profile::Hardened {
            certificate.epoch = Some(model.epoch.into());
            certificate.endpoints = Some(vec![endpoint(model.endpoint)]);
        }
        certificate
    }

    fn cross(&self) -> Signed<CrossCertificate> {
        let partner = Root::new(name(CA_NAMES[1]), self.ca_keys[1].public_key(), Some(name("partner.example")));
        let cross = CrossCertificate::new(partner, name(CA_NAMES[0]), START..NEVER);
        Signed::new(cross, self.profile, &self.ca_keys[0])
    }
}
