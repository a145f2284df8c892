//! Which runs the rules on hosts rest on.

use mcpassay_spec::catalogue;
use mcpassay_spec::hosting::Scenario;
use mcpassay_spec::monitors::host;

#[test]
fn every_attack_is_played_for_some_rule_and_every_rule_has_one() {
    assert!(catalogue::of_hosts().all(|row| !host::scenarios(row).is_empty()));
    let is_played = |scenario| catalogue::of_hosts().any(|row| host::scenarios(row).contains(&scenario));
    assert_eq!(Vec::from_iter(Scenario::ALL.into_iter().filter(|&it| !is_played(it))), [Scenario::Plain]);
}
