//! The library against the vectors, and against the published pairs for RFC 8785.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use mcpassay_attest::internal::vector_output;
use mcpassay_attest::{Reason, json};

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

#[test]
fn the_published_canonical_forms_come_out() {
    let Some(data) = std::env::var_os("MCPASSAY_SHARED_DATA") else {
        return eprintln!("skipped: MCPASSAY_SHARED_DATA is not set");
    };
    let folder = Path::new(&data).join("jcs");
    let inputs: Vec<_> = fs::read_dir(folder.join("input")).unwrap().map(Result::unwrap).collect();
    assert!(inputs.len() >= 6);
    for input in inputs {
        let value = json::parse(&fs::read(input.path()).unwrap()).unwrap();
        let expected = fs::read(folder.join("output").join(input.file_name())).unwrap();
        assert_eq!(json::canonical(&value), expected, "{}", input.path().display());
    }
}
