//! The files that a report can be written as.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{ArgMatches, Args, Command, Id};
use mcpassay_reports::{Report, badge, html, junit, markdown, sarif};

use crate::files;

#[derive(Args, Default)]
#[command(next_help_heading = "Output")]
pub(super) struct Formats {
    /// Write the report as JSON, from which `mcpassay report render` makes every other format
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write it as one HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write it as Markdown, for a pull request
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write it as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write it as SARIF 2.1.0
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Write its badge, as SVG
    #[arg(long, value_name = "FILE")]
    badge: Option<PathBuf>,
}

type Renderer = fn(&[Report]) -> String;

impl Formats {
    fn chosen(&self) -> impl Iterator<Item = (&'static str, &Path, Renderer)> {
        let all: [(_, _, Renderer); 6] = [
            ("--json", &self.json, |reports| reports[0].to_json()),
            ("--html", &self.html, html::render),
            ("--markdown", &self.markdown, markdown::render),
            ("--junit", &self.junit, junit::render),
            ("--sarif", &self.sarif, |reports| sarif::render(reports, &source_file)),
            ("--badge", &self.badge, |reports| badge::render(&reports[0])),
        ];
        all.into_iter().filter_map(|(flag, path, render)| Some((flag, path.as_deref()?, render)))
    }

    /// Refuses what cannot be written, and two formats or a format and the file `kept` in one place. `own` are more,
    /// by their flags.
    pub fn check(&self, kept: Option<&Path>, own: &[(&str, &Path)]) -> Result<()> {
        let mut taken: Vec<_> = kept.map(|path| ("--baseline", path)).into_iter().collect();
        for (flag, path) in own.iter().copied().chain(self.chosen().map(|(flag, path, _)| (flag, path))) {
            if path.is_dir() {
                bail!("{flag} {}: that is a folder", path.display());
            } else if let Some((other, _)) = taken.iter().find(|(_, other)| files::are_one(path, other)) {
                bail!("{flag} and {other} both name {}", path.display());
            }
            files::check_writable(path).context(flag.to_owned())?;
            taken.push((flag, path));
        }
        Ok(())
    }

    /// Refuses a rendering over the stored report at `source`.
    pub fn spare(&self, source: &Path) -> Result<()> {
        match self.chosen().find(|(flag, path, _)| *flag != "--json" && files::are_one(path, source)) {
            Some((flag, ..)) => bail!("{flag} would replace the report {}", source.display()),
            None => Ok(()),
        }
    }

    /// Whether a format is chosen that holds only one report.
    pub fn need_one(&self) -> bool {
        self.json.is_some() || self.badge.is_some()
    }

    /// Writes every file that it can, so that one bad path does not cost a long run its report.
    pub fn write(&self, reports: &[Report]) -> Result<()> {
        let written = self.chosen().map(|(_, path, render)| files::write(path, render(reports).as_bytes()));
        written.collect::<Vec<_>>().into_iter().collect()
    }
}

/// Refuses a format over a file that another argument of the command names: a design, a key, a server's script.
pub fn spare_inputs(matches: &ArgMatches) -> Result<()> {
    if let Some((_, inner)) = matches.subcommand() {
        return spare_inputs(inner);
    }
    let definition = Formats::augment_args(Command::new("formats"));
    let is_format = |id: &&str| definition.get_arguments().any(|argument| argument.get_id() == id);
    // Groups of arguments are named for their structs. `report` may rewrite what it reads, and sees to that itself.
    let is_spared = |id: &&str| !id.starts_with(char::is_uppercase) && !["reports", "shards", "baseline"].contains(id);
    let (formats, others): (Vec<_>, Vec<_>) = matches.ids().map(Id::as_str).filter(is_spared).partition(is_format);
    let values = |id| matches.get_raw(id).into_iter().flatten().map(Path::new);
    for id in others {
        let is_path = matches.try_get_many::<PathBuf>(id).is_ok();
        for other in values(id).filter(|other| is_path || other.is_file()) {
            if let Some(flag) = formats.iter().find(|flag| values(flag).any(|path| files::are_one(path, other))) {
                bail!("--{flag} would replace {}, which the command uses for something else", other.display());
            }
        }
    }
    Ok(())
}

/// The file of this folder that a subject's name mentions, such as the script in `python server.py`.
fn source_file(subject: &str) -> Option<String> {
    let is_ours = |word: &String| {
        let path = Path::new(word);
        path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) && path.is_file()
    };
    let mut words = shlex::split(subject)?;
    // The first word is mostly an interpreter.
    let first = usize::from(!words.is_empty());
    words.rotate_left(first);
    words.into_iter().find(is_ours)
}
