//! `report sign` and `report verify`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use clap::Args;
use mcpassay_reports::certificate::{Invalid, Rules, Statement, artifact_digest, report_digest};
use mcpassay_reports::text::printable;
use mcpassay_reports::{Report, Standing, badge};

use crate::commands::attest::time;
use crate::{files, output};

#[derive(Args)]
#[command(after_help = "Examples:
  mcpassay attest key --out signer.json
  mcpassay report sign report.json --key signer.json --out certificate.json --badge badge.svg")]
pub struct Sign {
    /// A JSON report
    report: PathBuf,
    /// The Ed25519 key, from `mcpassay attest key`
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// The file for the certificate
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Bind the result to this file too, such as the package that was tested
    #[arg(long, value_name = "FILE")]
    artifact: Option<PathBuf>,
    /// Write the badge, as SVG
    #[arg(long, value_name = "FILE")]
    badge: Option<PathBuf>,
}

#[derive(Args)]
#[command(
    after_help = "Exit codes: 0 a full run passed; 1 the certificate is invalid, or the run failed; 3 the run was \
filtered, cut short or baselined.

Examples:
  mcpassay report verify certificate.json --public-key BASE64
  mcpassay report verify certificate.json --public-key BASE64 --report report.json --artifact server.tgz"
)]
pub struct Verify {
    /// A certificate, from `mcpassay report sign`
    certificate: PathBuf,
    /// The key of a signer whom you trust. The one in the certificate proves nothing
    #[arg(long, value_name = "BASE64")]
    public_key: String,
    /// Require that it is about this report
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Require that it is about this file
    #[arg(long, value_name = "FILE")]
    artifact: Option<PathBuf>,
}

impl Sign {
    pub fn run(self) -> Result<ExitCode> {
        let mut taken: Vec<_> = [&self.report, &self.key].into_iter().chain(&self.artifact).collect();
        for path in [&self.out].into_iter().chain(&self.badge) {
            if taken.iter().any(|other| files::are_one(path, other)) {
                bail!("{} is named twice, and would be replaced", path.display());
            }
            files::check_writable(path)?;
            taken.push(path);
        }
        let (text, key) = (files::read_stored(&self.report)?, mcpassay_attest::files::read_key(&self.key)?);
        let artifact = self.artifact.as_deref().map(digest).transpose()?;
        let now = SystemTime::UNIX_EPOCH.elapsed().context("the clock is set before 1970")?.as_secs();
        let statement = Statement::about(&text, artifact, now).with_context(|| self.report.display().to_string())?;
        files::write(&self.out, statement.sign(key.seed()).as_bytes())?;
        if let Some(path) = &self.badge {
            files::write(path, badge::render(&Report::from_json(&text)?).as_bytes())?;
        }
        show(&format!("Signed, as {}, with the key {}", self.out.display(), key.public_key()), &statement);
        Ok(ExitCode::SUCCESS)
    }
}

impl Verify {
    pub fn run(self) -> Result<ExitCode> {
        let refuse = |why: &str| {
            output::print(&format!("INVALID: {why}\n"));
            Ok(ExitCode::FAILURE)
        };
        let statement = match Statement::verified(&files::read_text(&self.certificate)?, &self.public_key) {
            Ok(statement) => statement,
            Err(error @ Invalid::BadKey) => bail!("--public-key: {error}"),
            Err(error @ Invalid::Unreadable(_)) => bail!("{}: {error}", self.certificate.display()),
            Err(error) => return refuse(&error.to_string()),
        };
        if let Some(path) = &self.report
            && report_digest(&files::read_stored(path)?).with_context(|| path.display().to_string())?
                != statement.report_sha256
        {
            return refuse("it is about another report");
        }
        if let Some(path) = &self.artifact
            && Some(digest(path)?) != statement.artifact_sha256
        {
            return refuse("it is not about that artifact");
        }
        show("The signature is valid.", &statement);
        Ok(ExitCode::from(match statement.standing {
            Standing::Passed => 0,
            Standing::Failed => 1,
            _ => 3,
        }))
    }
}

fn digest(path: &Path) -> Result<String> {
    File::open(path).and_then(artifact_digest).with_context(|| format!("cannot read {}", path.display()))
}

fn show(heading: &str, statement: &Statement) {
    let standing = match statement.standing {
        Standing::Passed => "passed, in a full run".into(),
        Standing::Failed => "FAILED".into(),
        standing => format!("{}: NOT A FULL RUN", standing.name()),
    };
    let listed = |rules: &Rules| {
        let more = if rules.len() > 5 { format!(" and {} more", rules.len() - 5) } else { String::new() };
        rules.keys().take(5).cloned().collect::<Vec<_>>().join(", ") + &more
    };
    let counts: Vec<_> = statement.counts.iter().map(|(verdict, count)| format!("{count} {verdict}")).collect();
    let mut lines = vec![("result", standing)];
    lines.extend(statement.caveats.iter().map(|caveat| ("caveat", caveat.clone())));
    lines.push(("suite", format!("mcpassay {}, {}", statement.mcpassay, statement.command)));
    for subject in &statement.subjects {
        lines.push(("target", subject.name.clone()));
        lines.extend(subject.facts.iter().map(|(name, fact)| ("", format!("{name}: {fact}"))));
    }
    lines.extend([
        ("artifact", statement.artifact_sha256.clone().unwrap_or_default()),
        ("revisions", Vec::from_iter(statement.revisions.iter().cloned()).join(", ")),
        ("verdicts", counts.join(", ")),
        ("failed", listed(&statement.failed)),
        ("not exercised", listed(&statement.not_exercised)),
    ]);
    lines.extend(statement.properties.iter().map(|(name, word)| (word.as_str(), name.clone())));
    lines.push(("signed", time(statement.signed_at)));
    output::print(&(printable(heading) + "\n"));
    for (name, text) in lines.iter().filter(|(_, text)| !text.is_empty()) {
        output::print(&(printable(&format!("  {name:<14}{text}")) + "\n"));
    }
}
