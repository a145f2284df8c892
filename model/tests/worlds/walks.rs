//! Random walks at the largest bounds, where no search could finish.

use mcpassay_model::internal::Walk;
use mcpassay_model::internal::worlds::WorldName;
use mcpassay_model::{BUILT_IN, Choice};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::design;

const LARGEST: &str = "replay = { window = 4, validity = 8 }\n\
    bounds = { messages = 6, calls = 4, connections = 6, restarts = 4, ticks = 24, skew = 4, \
    certificate-lifetime = 12, list-lifetime = 4, revocation-grace = 8 }";

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_world_shows_only_the_breaches_that_it_declares_and_the_repair_none(
        name in select(BUILT_IN),
        world in select(WorldName::ALL),
        choices in proptest::collection::vec(any::<Index>(), 200),
    ) {
        let mut walk = Walk::new(&design(name, LARGEST), world);
        for choice in choices {
            let actions = walk.actions();
            if actions.is_empty() {
                break;
            }
            let (_, breaches) = walk.take(*choice.get(&actions)).unwrap();
            prop_assert!(world.breaches().includes(breaches));
            prop_assert!(breaches.is_empty() || name != "attestmcp-hardened");
        }
    }
}
