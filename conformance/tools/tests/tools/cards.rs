//! Agent cards, against the vectors.

use mcpassay_tools::card::{Card, Keys};
use serde_json::Value;

#[test]
fn every_vector() {
    let file: Value = serde_json::from_str(mcpassay_vectors::AGENT_CARDS).unwrap();
    let cases = file["cases"].as_array().unwrap();
    assert!(cases.len() > 30);
    for case in cases {
        let key = &file["keys"][case["key"].as_str().unwrap()];
        let keys = Keys::parse(&key.as_str().map_or_else(|| key.to_string(), str::to_owned));
        let result = match (Card::parse(case["card"].as_str().unwrap()), keys) {
            (Err(_), _) => "bad-card",
            (_, Err(_)) => "bad-key",
            (Ok(card), Ok(keys)) => card.verify(&keys).map_or_else(|why| why.code(), |_| "valid"),
        };
        assert_eq!(result, case["result"], "{}", case["id"]);
    }
}
