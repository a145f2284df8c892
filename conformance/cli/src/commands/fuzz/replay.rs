//! `mcpassay replay`, for the files that the fuzzer saves.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use mcpassay_attacks::fuzz as attested;
use mcpassay_harness::Target;
use mcpassay_harness::search::{Options, Saved};
use mcpassay_reports::Report;

use crate::commands::replay::no_peers;
use crate::files;
use crate::running::{self, watched};

/// The fuzzer's files among `names` and in the folders among them, if there are any.
pub fn load(names: &[String]) -> Result<Option<Vec<(PathBuf, Saved)>>> {
    let (mut saved, mut others, mut damaged) = (Vec::new(), Vec::new(), None);
    for name in names {
        let before = saved.len();
        for path in files_at(Path::new(name))? {
            let text = files::read_stored(&path)?;
            let file = Saved::from_json(&text).transpose();
            // Other JSON, such as a report, may share the folder. A file that is none may have been a finding.
            if let (Ok(None), Err(error)) = (&file, serde_json::from_str::<serde_json::Value>(&text)) {
                damaged.get_or_insert(format!("{} is damaged: {error}", path.display()));
            }
            saved.extend(file.with_context(|| path.display().to_string())?.map(|file| (path, file)));
        }
        others.extend((saved.len() == before).then_some(name));
    }
    match (damaged, others.first()) {
        _ if saved.is_empty() => Ok(None),
        (Some(why), _) => bail!(why),
        (_, Some(name)) => bail!("{name} is not a finding of the fuzzer, as the others are: replay it by itself"),
        _ => Ok(Some(saved)),
    }
}

/// A pipe is left alone, since it can be read only once.
fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(path.is_file().then(|| path.to_owned()).into_iter().collect());
    }
    let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.with_context(|| format!("cannot read {}", path.display()))?;
    paths.retain(|path| path.is_file() && path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    Ok(paths)
}

/// Plays scenarios on `server`, or judges transcripts.
pub fn run(
    files: Vec<(PathBuf, Saved)>,
    server: Option<Target>,
    settings: mcpassay_harness::run::Options,
) -> Result<Report> {
    let (first_path, first) = files.first().context("there is nothing to replay")?;
    if let Some((path, other)) = files.iter().find(|(_, other)| other.kind() != first.kind()) {
        bail!("{} is of another kind ({}) than the first file: replay it by itself", path.display(), other.kind());
    }
    let mut options = Options::default();
    (options.certify, options.time) = (settings, None);
    match (first.kind(), server) {
        (_, None) if first.is_transcript() => judge(&files),
        (_, Some(_)) if first.is_transcript() => {
            bail!("{} is a transcript, which is judged without a server: name none", first_path.display())
        }
        ("server", Some(server)) => {
            for (path, file) in &files {
                let revision = file.server_revision().with_context(|| path.display().to_string())?;
                options.certify.revisions.push(revision);
            }
            let files: Vec<Saved> = files.into_iter().map(|(_, file)| file).collect();
            watched("replaying", async |_, stop| {
                mcpassay_harness::server::fuzz::replay(&files, &server, &options, stop).await
            })
        }
        ("server", None) => bail!("name the server to play it on: a command after --, --url or --config"),
        ("client", Some(Target { program: Some(client), .. })) => {
            for (path, file) in &files {
                file.check_for_client().with_context(|| path.display().to_string())?;
            }
            let files: Vec<Saved> = files.into_iter().map(|(_, file)| file).collect();
            let relay = running::relay()?;
            watched("replaying", async |_, stop| {
                mcpassay_harness::client::replay(&files, &client, relay, options, stop).await
            })
        }
        ("client", _) => bail!("name the client to play it on: its command after --"),
        ("attest", Some(target)) => {
            let (files, setup): (Vec<Saved>, _) = (files.into_iter().map(|(_, file)| file).collect(), no_peers(None)?);
            watched("replaying", async |_, stop| attested::replay(&files, target, setup, &options, stop).await)
        }
        ("attest", None) => bail!("name the program to play it on: its command after --"),
        (other, _) => bail!("{} is for `fuzz {other}`, which this mcpassay does not have", first_path.display()),
    }
}

fn judge(files: &[(PathBuf, Saved)]) -> Result<Report> {
    let mut whole = Report::new("replay");
    for (path, file) in files {
        let report = file.judge(&path.display().to_string()).with_context(|| path.display().to_string())?;
        whole.filters = report.filters;
        whole.subjects.extend(report.subjects);
        whole.results.extend(report.results);
    }
    Ok(whole)
}
