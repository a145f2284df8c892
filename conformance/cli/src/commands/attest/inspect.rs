//! `attest inspect`.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::Args;
use mcpassay_attest::files::{self, Document};
use mcpassay_attest::{Certificate, Credentials, CrossCertificate, Moment, Pin, Profile, RevocationList, Signed};
use time::UtcDateTime;

use super::say;

#[derive(Args)]
pub struct Inspect {
    /// Any file that `mcpassay attest` writes; a secret key is never shown
    file: PathBuf,
    /// Validate credentials client with these roots would, and exit with 1 if it would refuse them
    #[arg(long, value_name = "FILE")]
    roots: Option<PathBuf>,
    /// A revocation list that this client also has; repeat for several
    #[arg(long, value_name = "FILE", requires = "roots")]
    revocations: Vec<PathBuf>,
}

impl Inspect {
    pub fn run(self) -> Result<ExitCode> {
        let document = files::read(&self.file)?;
        let Some(roots) = &self.roots else {
            show(&document);
            say_if_unverified(&document);
            return Ok(ExitCode::SUCCESS);
        };
        let Document::Credentials(profile, credentials) = &document else {
            bail!("--roots validates credentials, and {} is of the kind \"{}\"", self.file.display(), document.kind());
        };
        let roots = files::read_roots(roots)?;
        let mut known = Vec::new();
        for path in &self.revocations {
            let (other, list) = files::read_revocations(path)?;
            ensure!(other == *profile, "{} is of the {other} profile, not {profile}", path.display());
            known.push(list);
        }
        show(&document);
        match credentials.validate(*profile, &roots, &known, Moment::system().now()) {
            Ok(valid) => {
                let issuers: Vec<_> = valid.issuers().map(|issuer| issuer.ca.as_str()).collect();
                say(format!("Valid under {} until {}.", issuers.join(" under "), time(valid.lapses_at())));
                Ok(ExitCode::SUCCESS)
            }
            Err(reason) => {
                say(format!("Refused: {} ({reason}).", reason.meaning()));
                Ok(ExitCode::FAILURE)
            }
        }
    }
}

fn show(document: &Document) {
    match document {
        Document::Roots(roots) => {
            for root in roots {
                say(format!("Root {}", root.ca));
                row("public key", root.public_key);
                row("namespace", namespace(&root.namespace));
            }
        }
        Document::Credentials(profile, credentials) => show_credentials(credentials, *profile),
        Document::Key(key) => {
            say("Key");
            row("public key", key.public_key());
        }
        Document::Revocations(profile, list) => show_list(list, *profile),
        Document::CrossCertificate(profile, cross) => show_cross(cross, *profile),
        Document::Pins(pins) => show_pins(pins),
        other => say(format!("A file of the kind \"{}\"", other.kind())),
    }
}

fn say_if_unverified(document: &Document) {
    match document {
        Document::Credentials(..) => say("No signature was checked: give --roots for that."),
        Document::Revocations(..) | Document::CrossCertificate(..) => say("Its signature was not checked."),
        _ => {}
    }
}

pub fn show_certificate(certificate: &Signed<Certificate>, profile: Profile) {
    say(format!("Certificate of {} ({profile})", certificate.server_id));
    row("capabilities", joined(&certificate.capabilities));
    row("issued by", &certificate.issued_by);
    row("valid", period(certificate.issued_at, certificate.expires_at));
    row("public key", certificate.public_key);
    if let (Some(epoch), Some(endpoints)) = (certificate.epoch, &certificate.endpoints) {
        row("epoch", epoch);
        row("endpoints", joined(endpoints));
        row("tools", certificate.tools.as_ref().map_or("any".to_owned(), |tools| joined(tools.keys())));
    }
    row("fingerprint", certificate.fingerprint(profile));
}

fn show_credentials(credentials: &Credentials, profile: Profile) {
    show_certificate(&credentials.capability_cert, profile);
    credentials.chain.iter().for_each(|cross| show_cross(cross, profile));
    credentials.revocations.iter().for_each(|list| show_list(list, profile));
}

fn show_cross(cross: &Signed<CrossCertificate>, profile: Profile) {
    say(format!("Cross certificate of {} ({profile})", cross.ca));
    row("namespace", namespace(&cross.namespace));
    row("issued by", &cross.issued_by);
    row("valid", period(cross.issued_at, cross.expires_at));
    row("public key", cross.public_key);
    row("fingerprint", cross.fingerprint(profile));
}

fn show_list(list: &RevocationList, profile: Profile) {
    say(format!("Revocation list of {} ({profile})", list.issued_by));
    row("current", period(list.issued_at, list.expires_at));
    if list.revoked.is_empty() {
        row("revoked", "none");
    }
    list.revoked.iter().for_each(|fingerprint| row("revoked", fingerprint));
}

pub fn show_pins(pins: &BTreeMap<String, Pin>) {
    for (target, pin) in pins {
        say(target);
        row("server", &pin.server_id);
        row("issuer's key", pin.issuer);
        row("epoch", pin.epoch);
    }
}

fn row(name: &str, value: impl Display) {
    say(format!("  {name:<14}{value}"));
}

fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "none".to_owned() } else { items.join(", ") }
}

fn namespace(namespace: &str) -> &str {
    if namespace.is_empty() { "every name" } else { namespace }
}

fn period(start: u64, end: u64) -> String {
    format!("{} to {}", time(start), time(end))
}

/// RFC 3339 in UTC. A file may hold a time beyond its last year.
pub fn time(seconds: u64) -> String {
    let Some(time) = seconds.try_into().ok().and_then(|seconds| UtcDateTime::from_unix_timestamp(seconds).ok()) else {
        return format!("{seconds} seconds after 1970");
    };
    format!("{}T{:02}:{:02}:{:02}Z", time.date(), time.hour(), time.minute(), time.second())
}

#[cfg(test)]
mod tests {
    use super::time;

    #[test]
    fn times_agree_with_the_calendar() {
        assert_eq!(time(0), "1970-01-01T00:00:00Z");
        assert_eq!(time(951_868_799), "2000-02-29T23:59:59Z");
        assert_eq!(time(1_800_000_000), "2027-01-15T08:00:00Z");
        assert_eq!(time(4_107_542_400), "2100-03-01T00:00:00Z");
        assert_eq!(time(1 << 52), "4503599627370496 seconds after 1970");
    }
}
