//! A counterexample as a sequence diagram in text: a line for each party, and beside them each step in words.

use mcpassay_reports::TraceStep;
use mcpassay_reports::text::printable;

const WIDTH: usize = 100;
const LEAST_TEXT: usize = 30;

pub fn draw(trace: &[TraceStep]) -> String {
    let mut parties: Vec<&String> = Vec::new();
    for party in trace.iter().flat_map(|step| [Some(&step.from), step.to.as_ref()]).flatten() {
        if !parties.contains(&party) {
            parties.push(party);
        }
    }
    let lane = parties.iter().map(|party| party.chars().count()).max().unwrap_or_default() + 3;
    let column =
        |party: &String| parties.iter().position(|&known| known == party).unwrap_or_default() * lane + lane / 2;
    let mut bare = vec![' '; parties.len() * lane];
    parties.iter().for_each(|party| bare[column(party)] = '│');
    let mut rows = vec![parties.iter().map(|party| format!("{:^lane$}", printable(party))).collect::<String>()];
    for (index, step) in trace.iter().enumerate() {
        let (mut marked, from) = (bare.clone(), column(&step.from));
        match step.to.as_ref().map(column).filter(|&to| to != from) {
            Some(to) if from < to => {
                marked[from..to].fill('─');
                (marked[from], marked[to - 1]) = ('├', '▶');
            }
            Some(to) => {
                marked[to + 1..from].fill('─');
                (marked[from], marked[to + 1]) = ('┤', '◀');
            }
            None => marked[from] = '●',
        }
        let lines = wrapped(&printable(&step.text), WIDTH.saturating_sub(bare.len() + 4).max(LEAST_TEXT));
        rows.push(format!("{}{:>2}. {}", String::from_iter(marked), index + 1, lines[0]));
        rows.extend(lines[1..].iter().map(|line| format!("{}    {line}", String::from_iter(&bare))));
    }
    rows.iter().map(|row| format!("{}\n", row.trim_end())).collect()
}

/// At least one line.
fn wrapped(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < width => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_arrows_and_the_rest_are_marks() {
        let step = TraceStep::new;
        let drawn = draw(&[
            step("host", Some("peer"), "ping"),
            step("peer", None, "thinks"),
            step("peer", Some("host"), "pong"),
        ]);
        let rows = [" host   peer", "   ├─────▶│    1. ping", "   │      ●    2. thinks", "   │◀─────┤    3. pong"];
        assert_eq!(Vec::from_iter(drawn.lines()), rows);
    }
}
