//! No reduction changes a verdict, or the number of steps in an attack.

use mcpassay_model::Budget;
use mcpassay_model::protocol::internal::{Reductions, judge_with, weakenings};
use mcpassay_model::protocol::{Protocol, library};

/// Compares the properties whose reduced search has at most `most` states, and counts them.
fn compare(protocol: &Protocol, most: u64) -> usize {
    let judge =
        |properties: &[String], reductions| judge_with(protocol, properties, &Budget::default(), reductions).judgements;
    let all = Reductions::all(true);
    let mut reduced = judge(&protocol.properties(), all);
    reduced.retain(|judgement| judgement.states <= most);
    let properties: Vec<_> = reduced.iter().map(|judgement| judgement.property.clone()).collect();
    for fewer in
        [Reductions { slicing: false, ..all }, Reductions { partial_order: false, ..all }, Reductions::all(false)]
    {
        for (reduced, full) in reduced.iter().zip(judge(&properties, fewer)) {
            let about = format!("{}: {} with {fewer:?}", protocol.name, full.property);
            assert_eq!((reduced.verdict(), reduced.steps), (full.verdict(), full.steps), "{about}");
        }
    }
    reduced.len()
}

fn entries() -> impl Iterator<Item = Protocol> {
    library().map(|entry| Protocol::built_in(entry.name).unwrap())
}

#[test]
fn on_the_small_searches_of_the_library() {
    assert!(entries().map(|protocol| compare(&protocol, 80)).sum::<usize>() > 100);
}

#[test]
#[ignore = "takes a minute: cargo test -p mcpassay-model --test model protocols:: -- --ignored"]
fn on_the_library_and_its_mutants() {
    let with_mutants = |protocol: Protocol| {
        compare(&protocol, 600) + weakenings(&protocol).map(|(_, mutant)| compare(&mutant, 150)).sum::<usize>()
    };
    assert!(entries().map(with_mutants).sum::<usize>() > 500);
}
