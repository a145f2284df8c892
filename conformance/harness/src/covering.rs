//! Covering arrays: a few cases in which every two values of different dimensions meet.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Rows of value numbers, one for each dimension of `sizes`. Each pair that an allowed row holds is in one of them.
///
/// The choice is greedy and repeatable. It looks at every combination, so their number should stay in the thousands.
pub(crate) fn pairwise<const N: usize>(sizes: [usize; N], allows: impl Fn([usize; N]) -> bool) -> Vec<[usize; N]> {
    let row = |mut number: usize| {
        sizes.map(|size| {
            let value = number % size;
            number /= size;
            value
        })
    };
    let values: usize = sizes.iter().sum();
    let starts: [usize; N] = std::array::from_fn(|dimension| sizes[..dimension].iter().sum());
    let pairs = |row: [usize; N]| {
        (0..N).flat_map(move |a| (a + 1..N).map(move |b| (starts[a] + row[a]) * values + starts[b] + row[b]))
    };
    let allowed = (0..sizes.iter().product()).filter(|&number| allows(row(number)));
    let mut candidates: BinaryHeap<_> = allowed.map(|number| (N * N, Reverse(number))).collect();
    let (mut covered, mut chosen) = (vec![false; values * values], Vec::new());
    // A row's gain only falls, so one that still has the gain by which it was ranked is the best.
    while let Some((ranked, Reverse(number))) = candidates.pop() {
        let gain = pairs(row(number)).filter(|&pair| !covered[pair]).count();
        if gain == ranked {
            pairs(row(number)).for_each(|pair| covered[pair] = true);
            chosen.push(row(number));
        } else if gain > 0 {
            candidates.push((gain, Reverse(number)));
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_allowed_pair_is_covered_by_few_rows() {
        let sizes = [5, 4, 3, 2];
        let allows = |row: [usize; 4]| row[0] != 0 || row[3] == 0;
        let rows = pairwise(sizes, allows);
        assert!(rows.iter().all(|&row| allows(row)) && rows.len() <= 24, "{rows:?}");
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
