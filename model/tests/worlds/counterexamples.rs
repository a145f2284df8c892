//! Counterexamples as people and programs get them.

use mcpassay_model::internal::Walk;
use mcpassay_model::{Budget, Counterexample, Set, check, report};
use mcpassay_reports::{Verdict, terminal};

use super::design;

#[test]
fn in_words() {
    for name in ["mcp", "attestmcp"] {
        let report = report(&[check(&design(name, ""), Set::all(), &Budget::default())]);
        insta::assert_snapshot!(name, terminal::render(&report, terminal::Options::default()));
    }
}

#[test]
fn a_stored_counterexample_can_be_walked_to_its_breach_and_no_sooner() {
    for name in ["mcp", "attestmcp"] {
        let checked = check(&design(name, ""), Set::all(), &Budget::default());
        let failed = checked.with_verdict(Verdict::Fail);
        assert!(!failed.is_empty());
        for (property, judgement) in checked.judgements.iter().filter(|(property, _)| failed.has(*property)) {
            let found = judgement.counterexample().unwrap();
            let stored: Counterexample = serde_json::from_str(&serde_json::to_string(found).unwrap()).unwrap();
            let mut walk = Walk::new(&checked.design, stored.world);
            for (index, step) in stored.steps.iter().enumerate() {
                let (taken, breaches) = walk.take(step.action).unwrap();
                assert_eq!(&taken, step);
                assert_eq!(breaches.within(property.breaches()).is_empty(), index + 1 < stored.steps.len());
            }
        }
    }
}
