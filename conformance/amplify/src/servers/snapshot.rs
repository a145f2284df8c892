//! A folder's whole content, to which it can be put back.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// Each entry after its folder: a file with its bytes, or a folder with none.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Snapshot(Vec<(PathBuf, Option<Vec<u8>>)>);

impl Snapshot {
    pub fn of(folder: &Path) -> io::Result<Self> {
        let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        let mut entries = Vec::new();
        for path in paths {
            let kind = path.symlink_metadata()?.file_type();
            if kind.is_dir() {
                entries.push((path.clone(), None));
                entries.extend(Self::of(&path)?.0);
            } else {
                // No link is followed, and no pipe is read.
                let bytes = if kind.is_file() { fs::read(&path)? } else { b"neither a file nor a folder".to_vec() };
                entries.push((path, Some(bytes)));
            }
        }
        Ok(Self(entries))
    }

    /// Puts back what differs. The folder itself stays, since a server runs in it.
    pub fn restore(&self, folder: &Path) -> io::Result<()> {
        let now = Self::of(folder)?;
        for (path, bytes) in now.0.iter().rev().filter(|entry| !self.0.contains(entry)) {
            if bytes.is_some() { fs::remove_file(path) } else { fs::remove_dir(path) }?;
        }
        for (path, bytes) in self.0.iter().filter(|entry| !now.0.contains(entry)) {
            bytes.as_ref().map_or_else(|| fs::create_dir(path), |bytes| fs::write(path, bytes))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_change_is_undone_and_no_link_is_followed() {
        let (folder, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let path = |name: &str| folder.path().join(name);
        fs::create_dir_all(path("a/b")).unwrap();
        for name in ["a/b/changed", "a/removed", "replaced", "linked"] {
            fs::write(path(name), name).unwrap();
        }
        fs::write(outside.path().join("kept"), "kept").unwrap();
        let before = Snapshot::of(folder.path()).unwrap();
        fs::write(path("a/b/changed"), "other").unwrap();
        ["a/removed", "replaced", "linked"].iter().for_each(|name| fs::remove_file(path(name)).unwrap());
        fs::create_dir_all(path("replaced/deep")).unwrap();
        std::os::unix::fs::symlink(outside.path(), path("linked")).unwrap();
        assert_ne!(Snapshot::of(folder.path()).unwrap(), before);
        before.restore(folder.path()).unwrap();
        assert_eq!(Snapshot::of(folder.path()).unwrap(), before);
        assert!(outside.path().join("kept").exists());
    }
}
