//! Files in the protocol language: the parser, and then whatever takes what it accepts.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use mcpassay_model::protocol::internal::weakenings;
use mcpassay_model::protocol::{self, Conclusion, Protocol, Source};
use mcpassay_model::{Budget, CutShort};

pub fn check(bytes: &[u8]) -> bool {
    let Ok(text) = std::str::from_utf8(bytes) else { return false };
    let protocol = match Protocol::from_text("input", text) {
        Ok(protocol) => protocol,
        Err(error) => {
            let lines = Source::new("input", text).text.lines().count();
            assert!(error.file != "input" || (1..=lines + 1).contains(&error.line), "{error}");
            assert!(!error.to_string().contains(|character: char| character.is_control() && character != '\n'));
            return false;
        }
    };
    drop((protocol.to_proverif(), weakenings(&protocol).next()));
    let mut budget = Budget::default();
    (budget.threads, budget.deadline) = (NonZeroUsize::MIN, Some(Instant::now() + Duration::from_millis(50)));
    let checked = protocol::check(&protocol, &protocol.properties(), &budget);
    assert!(checked.judgements.iter().all(|judgement| judgement.conclusion != Conclusion::CutShort(CutShort::Bug)));
    drop(protocol::report(&[checked]));
    true
}
