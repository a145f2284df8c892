//! The library against the vectors.

use std::collections::BTreeSet;

use mcpassay_attest::Reason;
use mcpassay_attest::internal::vector_output;

#[test]
fn every_vector_passes() {
    let failures: Vec<_> = mcpassay_vectors::cases()
        .iter()
        .filter_map(|case| {
            let output = vector_output(&case.kind, &case.input).expect(&case.id);
            case.difference(&output).map(|difference| format!("{}: {difference:?}", case.id))
        })
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_reason_has_a_vector() {
    let expected: BTreeSet<_> = mcpassay_vectors::cases().iter().map(|case| case.expected.to_string()).collect();
    let is_expected = |reason: &&Reason| expected.iter().any(|text| text.contains(&format!(r#""refused":"{reason}""#)));
    let without: Vec<_> = Reason::ALL.iter().filter(|reason| !is_expected(reason)).collect();
    // The line protocol has no disk to break.
    assert_eq!(without, [&Reason::PinStoreFailed]);
}
