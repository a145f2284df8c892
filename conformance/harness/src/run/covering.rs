//! Covering arrays: a few cases in which every two values of different dimensions meet.

use std::cmp::Reverse;
use std::collections::BTreeSet;

/// A dimension, and the number of one of its values.
type Choice = (usize, usize);

/// Rows of value numbers, one for each dimension of `sizes`. Each pair that an allowed row holds is in one of them.
///
/// The choice is greedy and repeatable: each row is built around a pair that no earlier row has.
pub fn pairwise<const N: usize>(sizes: [usize; N], allows: impl Fn([usize; N]) -> bool) -> Vec<[usize; N]> {
    let choices = || (0..N).flat_map(|dimension| (0..sizes[dimension]).map(move |value| (dimension, value)));
    let pairs = choices().flat_map(|a| choices().filter(move |b| a.0 < b.0).map(move |b| (a, b)));
    let (mut uncovered, mut rows): (BTreeSet<(Choice, Choice)>, _) = (pairs.collect(), Vec::new());
    while let Some((a, b)) = uncovered.pop_first() {
        let mut row = [None; N];
        (row[a.0], row[b.0]) = (Some(a.1), Some(b.1));
        if let Some(row) = complete(row, &sizes, &uncovered, &allows) {
            for (a, b) in (0..N).flat_map(|a| (a + 1..N).map(move |b| (a, b))) {
                uncovered.remove(&((a, row[a]), (b, row[b])));
            }
            rows.push(row);
        }
    }
    rows
}

/// An allowed row that agrees with `row`. For each open dimension, the value that covers the most is tried first.
fn complete<const N: usize>(
    mut row: [Option<usize>; N],
    sizes: &[usize; N],
    uncovered: &BTreeSet<(Choice, Choice)>,
    allows: &impl Fn([usize; N]) -> bool,
) -> Option<[usize; N]> {
    let Some(open) = row.iter().position(Option::is_none) else {
        return Some(row.map(Option::unwrap_or_default)).filter(|&row| allows(row));
    };
    let gain = |value: usize| {
        let fixed = row.iter().enumerate().filter_map(|(dimension, value)| Some((dimension, (*value)?)));
        fixed.filter(|&other| uncovered.contains(&(other.min((open, value)), other.max((open, value))))).count()
    };
    let mut values: Vec<usize> = (0..sizes[open]).collect();
    values.sort_by_cached_key(|&value| Reverse(gain(value)));
    values.into_iter().find_map(|value| {
        row[open] = Some(value);
        complete(row, sizes, uncovered, allows)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_allowed_pair_is_covered_by_few_rows() {
        let sizes = [5, 4, 3, 2];
        let allows = |row: [usize; 4]| row[0] != 0 || row[3] == 0;
        let rows = pairwise(sizes, allows);
        assert!(rows.iter().all(|&row| allows(row)) && rows.len() <= 26, "{rows:?}");
        for (a, b) in (0..4).flat_map(|a| (a + 1..4).map(move |b| (a, b))) {
            for (x, y) in (0..sizes[a]).flat_map(|x| (0..sizes[b]).map(move |y| (x, y))) {
                let is_forbidden = (a, x, b, y) == (0, 0, 3, 1);
                assert_eq!(rows.iter().any(|row| row[a] == x && row[b] == y), !is_forbidden);
            }
        }
    }

    #[test]
    fn a_dimension_with_no_value_gives_no_row() {
        assert!(pairwise([3, 0], |_| true).is_empty());
    }
}
