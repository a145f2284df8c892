//! Verdicts that the published results do not show.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use mcpassay_model::internal::worlds::WorldName;
use mcpassay_model::{Breach, Budget, Choice, Conclusion, Property, Set, check, diff, report};
use mcpassay_reports::Verdict;

use crate::design;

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
fn a_diff_tells_which_attacks_a_change_closes() {
    let (old, new) = (design("attestmcp", ""), design("attestmcp", "replay.kept-by = ['client', 'server']"));
    let properties = Set::of(Property::ReplayResistance).with(Property::MessageIntegrity);
    let forwards = diff(&old, &new, properties, &Budget::default());
    assert_eq!(
        forwards.changes.iter().map(|change| change.verdict()).collect::<Vec<_>>(),
        [Verdict::Warn, Verdict::Inconclusive]
    );
    assert_eq!(diff(&new, &old, properties, &Budget::default()).report().exit_code(), 1);

    let roomy = new.changed("replay.when-full = 'refuse'").unwrap();
    let closed = &diff(&old, &roomy, properties, &Budget::default()).changes[0].closed;
    assert_eq!(closed, &[Breach::HostRepeated, Breach::ServerRepeated]);
}

#[test]
fn a_property_does_not_pass_on_a_false_assumption() {
    let leaky = design("attestmcp", "replay.kept-by = ['client', 'server']");
    let sound = leaky.changed("replay.when-full = 'refuse'").unwrap();
    let asked = Set::of(Property::MessageIntegrity);
    let checks = [&leaky, &sound].map(|design| check(design, asked, &Budget::default()));
    assert!(checks[0].judgements[0].1.unmet.has(Breach::ServerRepeated));
    let report = report(&checks);
    let verdicts: Vec<_> = report.results.iter().map(|outcome| outcome.verdict).collect();
    assert_eq!((verdicts, report.exit_code()), (vec![Verdict::Inconclusive, Verdict::Pass], 3));
    assert!(diff(&sound, &leaky, asked, &Budget::default()).report().cut_short.is_some());
}

#[test]
fn a_property_does_not_pass_if_the_search_for_its_assumption_is_cut_short() {
    let mut budget = Budget::default();
    let interrupt = Arc::clone(&budget.interrupt);
    budget.progress = Some(Arc::new(move |about, _| interrupt.store(!about.ends_with("flow"), Ordering::Relaxed)));
    let report = report(&[check(&design("attestmcp-hardened", ""), Set::of(Property::Isolation), &budget)]);
    assert_eq!(report.results[0].verdict, Verdict::Inconclusive);
    assert_eq!(report.cut_short.as_deref(), Some("the search was interrupted"));
}

#[test]
fn a_diff_says_when_the_change_only_outgrows_the_bounds() {
    let old = design("attestmcp", "");
    for (change, word) in [("replay.window = 4", "flooded"), ("replay.validity = 8", "grows old")] {
        let report = diff(&old, &old.changed(change).unwrap(), Set::EMPTY, &Budget::default()).report();
        assert!(report.subjects[0].facts["caution"].contains(word), "{change}");
    }
}

#[test]
fn every_breach_has_a_world() {
    for &breach in Breach::ALL {
        assert!(WorldName::showing(Set::of(breach)).next().is_some(), "{breach}");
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
