//! A signed statement of what one run found, and of what it left out.
//!
//! ```
//! use mcpassay_reports::Standing;
//! use mcpassay_reports::certificate::Statement;
//!
//! let report = r#"{"format": 1, "results": [{"id": "a", "subject": "server", "verdict": "pass"}]}"#;
//! // The seed and the public key are those of `mcpassay attest key`. Never use this one.
//! let certificate = Statement::about(report, None, 1_800_000_000)?.sign(&[0; 32]);
//! let statement = Statement::verified(&certificate, "O2onvM62pC1io6jQKm8Nc2UyFXcd4kOmOsBIoYtZ2ik=")?;
//! assert_eq!(statement.standing, Standing::Passed);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::stored::{self, ReadError};
use crate::{Report, Standing, Subject, Verdict};

const FORMAT: u32 = 1;
/// Keeps a signature from being taken for one of another kind that the same key made.
const CONTEXT: &[u8] = b"mcpassay report certificate v1\0";

/// What a certificate says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statement {
    /// What the run comes to. Only a full run has passed.
    pub standing: Standing,
    /// Each way in which it is less than a full run, and what it could not show.
    pub caveats: Vec<String>,
    /// The version of the suite.
    pub mcpassay: String,
    /// The command that was run.
    pub command: String,
    /// The targets, with what they said of themselves.
    pub subjects: Vec<Subject>,
    /// The SHA-256 of a file that the signer names as the target, such as its package.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub artifact_sha256: Option<String>,
    /// The revisions under which something was exercised.
    pub revisions: BTreeSet<String>,
    /// How many results have each verdict.
    pub counts: BTreeMap<Verdict, usize>,
    /// The rules that failed, accepted by a baseline or not.
    pub failed: Rules,
    /// The rules that apply and were not exercised.
    pub not_exercised: Rules,
    /// Whether a program has each security property: `has`, `lacks` or `unknown`.
    pub properties: BTreeMap<String, String>,
    /// The SHA-256 of the whole report, in the canonical form of RFC 8785.
    pub report_sha256: String,
    /// When it was signed, by the signer's clock, in seconds since 1970.
    pub signed_at: u64,
}

/// Ids of rules, each with the revisions that are meant.
pub type Rules = BTreeMap<String, BTreeSet<String>>;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Certificate<S> {
    format: u32,
    statement: S,
    public_key: String,
    signature: String,
}

/// Why a certificate is not to be believed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Invalid {
    /// It cannot be read.
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    /// The key that it was to be checked with is none.
    #[error("a public key is 32 bytes in Base64, as `mcpassay attest key` prints it")]
    BadKey,
    /// It names another key than the trusted one.
    #[error("it was signed with another key")]
    OtherSigner,
    /// It was changed after it was signed.
    #[error("its signature does not match its contents")]
    BadSignature,
}

impl Statement {
    /// The statement about the stored `report`. It is worked out from the results, so nothing can be left unsaid.
    pub fn about(report: &str, artifact_sha256: Option<String>, signed_at: u64) -> Result<Self, ReadError> {
        let report_sha256 = report_digest(report)?;
        let report = Report::from_json(report)?;
        let exercised = report.results.iter().filter(|outcome| outcome.verdict.is_exercised());
        let revisions = exercised.map(|outcome| outcome.revision.clone());
        Ok(Self {
            standing: report.standing(),
            caveats: report.caveats(),
            artifact_sha256,
            revisions: revisions.filter(|revision| !revision.is_empty()).collect(),
            counts: Verdict::ALL.map(|verdict| (verdict, report.count(verdict))).into(),
            failed: rules(&report, Verdict::Fail),
            not_exercised: rules(&report, Verdict::Inconclusive),
            properties: report.properties.iter().map(|it| (it.id.clone(), it.possession().into())).collect(),
            report_sha256,
            signed_at,
            mcpassay: report.mcpassay,
            command: report.command,
            subjects: report.subjects,
        })
    }

    /// The certificate, as it is stored, under the Ed25519 key with this seed.
    pub fn sign(&self, seed: &[u8; 32]) -> String {
        let key = SigningKey::from_bytes(seed);
        stored::write(&Certificate {
            format: FORMAT,
            statement: self,
            public_key: BASE64_STANDARD.encode(key.verifying_key()),
            signature: BASE64_STANDARD.encode(key.sign(&signed_bytes(self)).to_bytes()),
        })
    }

    /// The statement in `certificate`, if the owner of `public_key`, which is in Base64, signed it.
    pub fn verified(certificate: &str, public_key: &str) -> Result<Self, Invalid> {
        let key =
            decoded(public_key.trim()).and_then(|key| VerifyingKey::from_bytes(&key).ok()).ok_or(Invalid::BadKey)?;
        // The signature covers members that this release does not know, and the typed reading refuses repeated ones.
        let raw: Certificate<Value> = stored::read("certificate", FORMAT, certificate)?;
        if decoded(&raw.public_key) != Some(key.to_bytes()) {
            return Err(Invalid::OtherSigner);
        }
        let signature = Signature::from_bytes(&decoded(&raw.signature).ok_or(Invalid::BadSignature)?);
        key.verify_strict(&signed_bytes(&raw.statement), &signature).map_err(|_| Invalid::BadSignature)?;
        Ok(stored::read::<Certificate<Self>>("certificate", FORMAT, certificate)?.statement)
    }
}

/// The digest by which a statement names the stored `report`. Its layout plays no part.
pub fn report_digest(report: &str) -> Result<String, ReadError> {
    Report::from_json(report)?;
    let report: Value = stored::read("report", crate::FORMAT, report)?;
    Ok(hex(&Sha256::digest(canonical(&report))))
}

/// The digest by which a statement names an artifact.
pub fn artifact_digest(mut artifact: impl std::io::Read) -> std::io::Result<String> {
    let (mut hasher, mut block) = (Sha256::new(), vec![0; 1 << 16]);
    loop {
        match artifact.read(&mut block)? {
            0 => return Ok(hex(&hasher.finalize())),
            length => hasher.update(&block[..length]),
        }
    }
}

fn rules(report: &Report, verdict: Verdict) -> Rules {
    let mut rules = Rules::new();
    for outcome in report.results.iter().filter(|outcome| outcome.verdict == verdict) {
        rules.entry(outcome.id.clone()).or_default().extend(Some(outcome.revision.clone()).filter(|it| !it.is_empty()));
    }
    rules
}

fn canonical(value: &impl Serialize) -> Vec<u8> {
    serde_json_canonicalizer::to_vec(value).expect("every key is a string, and every number finite")
}

fn signed_bytes(statement: &impl Serialize) -> Vec<u8> {
    [CONTEXT, &canonical(statement)].concat()
}

fn decoded<const N: usize>(text: &str) -> Option<[u8; N]> {
    BASE64_STANDARD.decode(text).ok()?.try_into().ok()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
