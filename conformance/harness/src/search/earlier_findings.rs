//! Keeps an earlier run's finding when a new one needs its file's name.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::saved::{Saved, transcript_path};
use crate::{Error, text};

/// Renames each stored scenario that a different one of `files` would replace, and its transcript with it.
///
/// Gives the old and the new path of each.
pub fn move_aside(files: &[(PathBuf, String)]) -> Result<Vec<(PathBuf, PathBuf)>, Error> {
    let mut moved = Vec::new();
    for (path, new) in files.iter().filter(|(path, _)| path.is_file()) {
        let Some(new) = case_of(new) else { continue };
        let earlier = stored_case(path);
        if earlier.as_ref() == Some(&new) {
            continue;
        }
        let is_free = |name: &Path| !name.exists() && !transcript_path(name).exists();
        let mut names = (1..).map(|number: u64| path.with_extension(format!("earlier-{number}.json")));
        // Runs that find two cases in turn must not fill the folder with copies.
        let Some(kept) = names.find(|name| is_free(name) || (earlier.is_some() && stored_case(name) == earlier)) else {
            continue;
        };
        for (from, to) in [(path.clone(), kept.clone()), (transcript_path(path), transcript_path(&kept))] {
            if from.is_file() {
                let failed = |cause| Error::new(format!("cannot keep {} as {}: {cause}", from.display(), to.display()));
                fs::rename(&from, &to).map_err(failed)?;
            }
        }
        moved.push((path.clone(), kept));
    }
    Ok(moved)
}

fn stored_case(path: &Path) -> Option<Value> {
    case_of(&text::read_stored(path).ok()?)
}

/// The steps of a saved scenario, without the count of its replays.
fn case_of(text: &str) -> Option<Value> {
    Saved::from_json(text)?.ok().filter(|saved| !saved.is_transcript())?.case().ok()
}
