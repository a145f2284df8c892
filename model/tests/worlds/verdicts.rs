//! Verdicts that the published results do not show.

use std::fs;
use std::time::Instant;

use mcpassay_model::internal::worlds::WorldName;
use mcpassay_model::{Budget, Choice, Conclusion, Property, Set, check, report};
use mcpassay_reports::{Standing, Verdict};

use super::design;

fn failing(base: &str, changes: &str) -> Set<Property> {
    let checked = check(&design(base, changes), Set::all(), &Budget::default());
    assert!(checked.judgements.iter().all(|(_, judgement)| !matches!(judgement.conclusion, Conclusion::CutShort(_))));
    checked.with_verdict(Verdict::Fail)
}

#[test]
fn the_repair_holds_in_each_era_mode_and_level() {
    for changes in [
        "client.era = 'handshake'",
        "client.era = 'stateless'",
        "client.mode = 'prompt'\nisolation.level = 'strict'",
        "client.mode = 'strict'\nattacker.unsigned-first-contact = true",
        // What the wire profile checks beyond the design.
        "mac.covers = ['content', 'id', 'freshness', 'request']\ntools.certified = true",
    ] {
        assert_eq!(failing("attestmcp-hardened", changes), Set::EMPTY, "{changes}");
    }
}

#[test]
fn the_prompt_mode_is_as_good_as_its_user() {
    let prompt = "client.mode = 'prompt'\nattacker.unsigned-first-contact = true";
    assert_eq!(failing("attestmcp-hardened", prompt), Set::EMPTY);
    let careless = failing("attestmcp-hardened", &format!("{prompt}\nattacker.careless-user = true"));
    assert!(careless.has(Property::OriginAuthenticity));
}

#[test]
fn another_mechanism_can_do_the_same_job() {
    for changes in [
        "mac = { key-per-direction = false, covers = ['content', 'id', 'freshness', 'direction'] }",
        "tools = { reapprove = false, per-server-names = false, certified = true }",
        "certificate = { namespaces = false, authorities = 'root' }",
    ] {
        assert_eq!(failing("attestmcp-hardened", changes), Set::EMPTY, "{changes}");
    }
}

#[test]
fn without_an_attacker_nothing_is_forged() {
    let failing = failing("mcp", "attacker = { network = false, compromised-server = false }");
    let unharmed = [Property::LeastPrivilege, Property::MessageIntegrity, Property::DowngradePinning];
    assert_eq!(failing.within(unharmed.into_iter().collect()), Set::EMPTY);
}

#[test]
fn a_search_that_is_cut_short_is_inconclusive() {
    let mut budget = Budget::default();
    budget.deadline = Some(Instant::now());
    let report = report(&[check(&design("attestmcp-hardened", ""), Set::all(), &budget)]);
    assert_eq!((report.count(Verdict::Inconclusive), report.exit_code()), (Property::ALL.len(), 3));
}

#[test]
fn a_search_below_the_usual_bounds_or_attacker_is_not_a_full_run() {
    for (changes, standing) in [
        ("bounds.messages = 5", Standing::Passed),
        ("bounds.connections = 2", Standing::Partial),
        ("attacker.network = false", Standing::Partial),
        ("replay.window = 4", Standing::Partial),
    ] {
        let checked = check(&design("attestmcp-hardened", changes), Set::of(Property::Isolation), &Budget::default());
        assert_eq!(report(&[checked]).standing(), standing, "{changes}");
    }
}

#[test]
fn protocol_code_cannot_see_the_record_nor_a_property_the_design() {
    for world in WorldName::ALL {
        let source =
            |file| fs::read_to_string(format!("{}/src/worlds/{world}/{file}.rs", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert!(!source("record").contains("Settings"), "{world}");
        assert!(["record::", "Observer", "Breach"].iter().all(|word| !source("protocol").contains(word)), "{world}");
    }
}
