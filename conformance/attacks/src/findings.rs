//! Plays the files that any of the three fuzzers saved, each with the fuzzer that it is for.

use std::path::{Path, PathBuf};

use mcpassay_harness::search::{Options, Saved};
use mcpassay_harness::{Error, Target, client, run, server, text};
use mcpassay_reports::Report;

use crate::{Setup, fuzz};

/// Saved files of one kind. There is at least one.
pub struct Findings {
    paths: Vec<PathBuf>,
    files: Vec<Saved>,
}

impl Findings {
    /// The fuzzer's files among `names` and in the folders among them, if there are any.
    pub fn load(names: &[String]) -> Result<Option<Self>, Error> {
        let (mut paths, mut files, mut others, mut damaged) = (Vec::new(), Vec::new(), Vec::new(), None);
        for name in names {
            let before = files.len();
            for path in files_at(Path::new(name))? {
                let text = text::read_stored(&path)?;
                if let Some(file) = Saved::from_json(&text) {
                    files.push(file.map_err(|error| error.in_file(&path))?);
                    paths.push(path);
                } else if let Err(error) = serde_json::from_str::<serde_json::Value>(&text) {
                    // Other JSON, such as a report, may share the folder. A file that is none may have been a finding.
                    damaged.get_or_insert(format!("{} is damaged: {error}", path.display()));
                }
            }
            others.extend((files.len() == before).then_some(name));
        }
        let Some(first) = files.first() else { return Ok(None) };
        let stranger = others
            .first()
            .map(|name| format!("{name} is not a finding of the fuzzer, as the others are: replay it by itself"));
        let mixed = paths.iter().zip(&files).find(|(_, other)| other.kind() != first.kind()).map(|(path, other)| {
            format!("{} is of another kind ({}) than the first file: replay it by itself", path.display(), other.kind())
        });
        damaged.or(stranger).or(mixed).map_or(Ok(Some(Self { paths, files })), |why| Err(Error::new(why)))
    }

    /// Plays scenarios on `target`, or judges transcripts. `relay` is as in [`Setup`].
    pub async fn replay(
        &self,
        target: Option<Target>,
        settings: run::Options,
        relay: Vec<String>,
        stop: impl Future<Output = ()>,
    ) -> Result<Report, Error> {
        let (files, first, path) = (&self.files, &self.files[0], self.paths[0].display());
        let refuse = |why: &str| Err(Error::new(why));
        let mut options = Options::default();
        (options.certify, options.time) = (settings, None);
        match (first.kind(), target) {
            (_, None) if first.is_transcript() => self.judge(),
            (_, Some(_)) if first.is_transcript() => {
                refuse(&format!("{path} is a transcript, which is judged without a server: name none"))
            }
            ("server", Some(target)) => {
                options.certify.revisions.extend(self.each(|_, file| file.server_revision())?);
                server::fuzz::replay(files, &target, &options, stop).await
            }
            ("server", None) => refuse("name the server to play it on: a command after --, --url or --config"),
            ("client", Some(Target { program: Some(program), .. })) => {
                self.each(|_, file| file.check_for_client())?;
                client::replay(files, &program, relay, options, stop).await
            }
            ("client", _) => refuse("name the client to play it on: its command after --"),
            ("attest", Some(target)) => fuzz::replay(files, target, Setup::new(relay, None), &options, stop).await,
            ("attest", None) => refuse("name the program to play it on: its command after --"),
            (other, _) => refuse(&format!("{path} is for `fuzz {other}`, which this mcpassay does not have")),
        }
    }

    fn judge(&self) -> Result<Report, Error> {
        let mut whole = Report::new("replay");
        for report in self.each(|path, file| file.judge(&path.display().to_string()))? {
            whole.filters = report.filters;
            whole.subjects.extend(report.subjects);
            whole.results.extend(report.results);
        }
        Ok(whole)
    }

    fn each<T>(&self, read: impl Fn(&Path, &Saved) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        self.paths.iter().zip(&self.files).map(|(path, file)| read(path, file).map_err(|it| it.in_file(path))).collect()
    }
}

/// A pipe is left alone, since it can be read only once.
fn files_at(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let paths = if path.is_dir() { text::json_and_folders(path)? } else { vec![path.to_owned()] };
    Ok(paths.into_iter().filter(|path| path.is_file()).collect())
}
