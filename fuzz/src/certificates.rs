//! No forged certificate is accepted, even from a forger who holds the keys of two lesser authorities.
//!
//! The input is a file of credentials. Whatever in it is issued by `partner` or `rogue` is signed afresh with that
//! key. The root has vouched for `partner` within one namespace, and has revoked its word for `rogue`.

use std::ops::Range;
use std::sync::LazyLock;

use mcpassay_attest::files::Document;
use mcpassay_attest::{Authority, Certificate, Credentials, Profile, RevocationList, SecretKey, Signable, Signed};
use serde_json::json;

pub(crate) const NOW: u64 = 1_800_000_000;
pub(crate) const PROFILES: [Profile; 2] = [Profile::Paper, Profile::Hardened];
const TODAY: Range<u64> = NOW - 100..NOW + 3600;
const CLOCK_SKEW: u64 = 30;
const PARTNERS: &str = "partner.example";
const AUTHORITIES: [(&str, Option<&str>); 3] = [("root", None), ("partner", Some(PARTNERS)), ("rogue", None)];

static KEYS: LazyLock<[SecretKey; 3]> = LazyLock::new(|| [1, 2, 3].map(|byte| SecretKey::from_seed(&[byte; 32])));
static WORLDS: LazyLock<[World; 2]> = LazyLock::new(|| PROFILES.map(World::new));

/// All that was honestly issued under one profile.
pub(crate) struct World {
    pub root: Authority,
    pub genuine: Credentials,
    partnered: Credentials,
    /// Once good, and now revoked or expired.
    void: Vec<Credentials>,
}

pub(crate) fn world(profile: Profile) -> &'static World {
    &WORLDS[usize::from(profile == Profile::Hardened)]
}

pub(crate) fn server_key() -> SecretKey {
    SecretKey::from_seed(&[9; 32])
}

impl World {
    fn new(profile: Profile) -> Self {
        let [root, partner, rogue] = [0, 1, 2].map(|index| {
            let (name, namespace) = AUTHORITIES[index];
            Authority::new(profile, name.parse().unwrap(), namespace.map(|it| it.parse().unwrap()), KEYS[index].clone())
        });
        let issue = |by: &Authority, name: &str, period: Range<u64>| {
            let (key, issuer) = (server_key().public_key(), by.root().ca.clone());
            let mut certificate = Certificate::new(profile, name.parse().unwrap(), key, issuer, period);
            certificate.capabilities.push("tools".parse().unwrap());
            by.issue(certificate).unwrap()
        };
        let [to_partner, to_rogue] = [&partner, &rogue].map(|other| root.cross_sign(other.root(), TODAY).unwrap());
        let revoked = issue(&root, "example.com/revoked", TODAY);
        let list = root.revocations(vec![revoked.fingerprint(profile), to_rogue.fingerprint(profile)], TODAY).unwrap();
        let stale = root.revocations(Vec::new(), NOW - 100..NOW - 1).unwrap();
        let direct = |capability_cert, list: &Signed<RevocationList>| {
            Credentials::new(capability_cert, Vec::new(), vec![list.clone()])
        };
        let through = |other: &Authority, cross| {
            let staple = vec![list.clone(), other.revocations(Vec::new(), TODAY).unwrap()];
            Credentials::new(issue(other, "partner.example/files", TODAY), vec![cross], staple)
        };
        let void = vec![
            direct(revoked.clone(), &list),
            direct(revoked, &stale),
            direct(issue(&root, "example.com/expired", NOW - 100..NOW), &list),
            through(&rogue, to_rogue),
        ];
        let genuine = direct(issue(&root, "example.com/files", TODAY), &list);
        Self { partnered: through(&partner, to_partner), root, genuine, void }
    }
}

fn resign<T: Signable + Clone>(signed: &mut Signed<T>, issuer: impl Fn(&T) -> String, profile: Profile) {
    if let Some(index) = (1..AUTHORITIES.len()).find(|&index| AUTHORITIES[index].0 == issuer(signed)) {
        *signed = Signed::new(T::clone(signed), profile, &KEYS[index]);
    }
}

pub fn check(bytes: &[u8]) -> bool {
    let Ok(Document::Credentials(profile, mut shown)) = Document::parse(bytes) else { return false };
    resign(&mut shown.capability_cert, |it| it.issued_by.to_string(), profile);
    shown.chain.iter_mut().for_each(|cross| resign(cross, |it| it.issued_by.to_string(), profile));
    shown.revocations.iter_mut().for_each(|list| resign(list, |it| it.issued_by.to_string(), profile));
    let World { root, genuine, partnered, .. } = world(profile);
    let Ok(validated) = shown.validate(profile, std::slice::from_ref(root.root()), &[], NOW) else { return false };

    let certificate = validated.certificate();
    assert!(shown.revocations.contains(&genuine.revocations[0]), "accepted without the root's fresh list");
    if shown.capability_cert != genuine.capability_cert {
        assert!(shown.chain.contains(&partnered.chain[0]), "accepted, though the root never vouched for its issuer");
        assert_ne!(certificate.issued_by, root.root().ca, "forged in the root's name");
        // Only `hardened` confines an authority to its namespace.
        let name = certificate.server_id.to_string();
        assert!(profile == Profile::Paper || name.split('/').next() == Some(PARTNERS), "{name} is not the partner's");
        assert!(certificate.issued_at <= NOW + CLOCK_SKEW && NOW < certificate.expires_at, "accepted out of its time");
    }
    true
}

/// The seeds: everything that was honestly issued, as files.
pub fn seeds() -> Vec<(String, Vec<u8>)> {
    let of_profile = |profile: Profile| {
        let World { genuine, partnered, void, .. } = world(profile);
        let names = ["genuine", "partnered", "revoked", "stale-list", "expired", "revoked-issuer"];
        names.into_iter().zip([genuine, partnered].into_iter().chain(void)).map(move |(name, credentials)| {
            let mut file = json!(credentials);
            (file["format"], file["kind"], file["profile"]) = (json!(1), json!("credentials"), json!(profile));
            (format!("{profile}-{name}"), file.to_string().into_bytes())
        })
    };
    PROFILES.into_iter().flat_map(of_profile).collect()
}
