//! Copies the library's source for `tests/faults`, with each fault behind a switch. The library itself has none.

#[path = "tests/faults/table.rs"]
#[allow(dead_code, reason = "the test reads the rest")]
mod table;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const LIBRARY: &str = "../attest/src";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={LIBRARY}");
    copy(Path::new(LIBRARY), &PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it")))
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, target) = (entry.path(), to.join(entry.file_name()));
        if source.is_dir() {
            copy(&source, &target)?;
        } else if source.extension().is_some_and(|extension| extension == "rs") {
            fs::write(target, plant(&source, fs::read_to_string(&source)?))?;
        }
    }
    Ok(())
}

/// A fault whose expression is gone is not planted, and so fails its test.
fn plant(path: &Path, mut text: String) -> String {
    if path.ends_with("lib.rs") {
        // An included file can have no inner attributes.
        text = text
            .lines()
            .filter(|line| !line.starts_with("//!") && !line.starts_with("#!["))
            .collect::<Vec<_>>()
            .join("\n");
    }
    let mut faults: Vec<_> = table::FAULTS.iter().filter(|fault| path == Path::new(LIBRARY).join(fault.file)).collect();
    // One expression may lie within another.
    faults.sort_by_key(|fault| std::cmp::Reverse(fault.right.len()));
    for table::Fault { name, right, wrong, .. } in faults {
        text = text.replace(right, &format!("(if crate::is_planted({name:?}) {{ {wrong} }} else {{ {right} }})"));
    }
    text
}
