//! Reads `table.txt` and `shortcuts.txt`.

use mcpassay_spec::{Revision, Transport};

use super::run::Setting;

pub struct Row {
    pub requirement: &'static str,
    pub fault: &'static str,
    pub setting: Setting,
}

pub fn rows() -> Vec<Row> {
    include_str!("table.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(row).collect()
}

fn row(line: &'static str) -> Row {
    let words: Vec<_> = line.split_whitespace().collect();
    let ([requirement, fault, revision, transport] | [requirement, fault, revision, transport, "alone"]) = words[..]
    else {
        panic!("not a row: {line}")
    };
    let revision: Revision = revision.parse().unwrap();
    let transports = [Transport::Stdio, Transport::Http, Transport::Sse];
    let transport = transports.into_iter().find(|known| known.name() == transport).expect(line);
    Row { requirement, fault, setting: Setting { revision, transport, alone: words.len() == 5 } }
}

/// A scenario that is known to show `fault`.
pub fn shortcut(fault: &str) -> Option<&'static str> {
    let lines = include_str!("shortcuts.txt").lines().filter(|line| !line.starts_with('#'));
    let mut lines = lines.filter_map(|line| line.split_once(": "));
    lines.find(|(_, faults)| faults.split(' ').any(|named| named == fault)).map(|(scenario, _)| scenario)
}
