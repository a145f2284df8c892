//! The library against the published pairs for RFC 8785.

use std::fs;
use std::path::Path;

use mcpassay_attest::json;

#[test]
#[ignore = "needs the published pairs in MCPASSAY_SHARED_DATA"]
fn the_published_canonical_forms_come_out() {
    let data = std::env::var_os("MCPASSAY_SHARED_DATA").expect("MCPASSAY_SHARED_DATA is not set");
    let folder = Path::new(&data).join("jcs");
    let inputs: Vec<_> = fs::read_dir(folder.join("input")).unwrap().map(Result::unwrap).collect();
    assert!(inputs.len() >= 6);
    for input in inputs {
        let value = json::parse(&fs::read(input.path()).unwrap()).unwrap();
        let expected = fs::read(folder.join("output").join(input.file_name())).unwrap();
        assert_eq!(json::canonical(&value), expected, "{}", input.path().display());
    }
}
