//! Writes `cases/`. It shares no code with the library: it builds each message from parts, and states what must
//! come out from what it built.

mod parts;
mod script;
mod topic;
mod topics;

use std::path::{Path, PathBuf};

fn path_of(topic: &topic::Topic) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("cases").join(topic.file_name())
}

fn main() -> std::io::Result<()> {
    topics::all().iter().try_for_each(|topic| std::fs::write(path_of(topic), topic.to_text()))
}

#[test]
fn the_embedded_files_are_fresh() {
    let generated: Vec<_> = topics::all().iter().map(|topic| (topic.file_name(), topic.to_text())).collect();
    let embedded: Vec<_> = mcpassay_vectors::FILES.iter().map(|&(name, text)| (name.into(), text.into())).collect();
    assert!(generated == embedded, "stale: run `cargo run -p mcpassay-vectors --example generator`");
}
