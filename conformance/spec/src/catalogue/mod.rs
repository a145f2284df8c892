//! The requirements of MCP, each in our own words, with a link and a stable id.

/// Declares each row as a constant, and `ROWS` as the list of them.
macro_rules! rows {
    ($($name:ident = $row:expr;)*) => {
        $(pub(crate) const $name: &$crate::catalogue::Requirement = &$row;)*
        pub(in crate::catalogue) const ROWS: &[&$crate::catalogue::Requirement] = &[$($name),*];
    };
}

pub(crate) mod client;
mod excused;
pub(crate) mod host;
mod requirement;
mod sections;
pub(crate) mod server;

pub use requirement::{Basis, Level, Requirement, Status};

/// Every requirement, checked or excused.
pub fn all() -> impl Iterator<Item = &'static Requirement> {
    server::AREAS
        .iter()
        .chain(client::AREAS)
        .flat_map(|area| area.iter().copied())
        .chain(of_hosts())
        .chain(excused::AREAS.iter().copied().flatten())
}

/// The requirements that monitors judge on the wire.
pub fn checked() -> impl Iterator<Item = &'static Requirement> {
    all().filter(|requirement| requirement.status == Status::Checked && !requirement.is_of_hosts)
}

/// The requirements that are judged by what a host shows its model and its user.
pub fn of_hosts() -> impl Iterator<Item = &'static Requirement> {
    host::ROWS.iter().copied()
}

/// The requirement with this id.
pub fn find(id: &str) -> Option<&'static Requirement> {
    all().find(|requirement| requirement.id == id)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn ids_are_unique_and_plain() {
        let mut seen = BTreeSet::new();
        for row in all() {
            assert!(seen.insert(row.id), "{} is there twice", row.id);
            assert!(row.id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-')), "{}", row.id);
        }
    }

    #[test]
    fn every_row_is_in_some_revision_and_links_to_no_later_one() {
        for row in all() {
            assert!(row.revisions().next().is_some(), "{}", row.id);
            for revision in row.revisions() {
                let link = row.link(revision);
                let mut later = crate::Revision::ALL.into_iter().filter(|&other| other > revision);
                assert!(!later.any(|other| link.contains(other.name())), "{} in {revision}: {link}", row.id);
            }
        }
    }

    #[test]
    fn checked_rows_say_how_to_mend() {
        for row in all() {
            assert!(row.text.ends_with('.'), "{}", row.id);
            assert!(row.status != Status::Checked || row.mend.ends_with('.'), "{}", row.id);
        }
    }
}
