//! Tests of the generated scenarios.

use std::collections::HashSet;

use super::*;
use crate::SCENARIOS;

fn all(seed: u64) -> Vec<Scenario> {
    (1..=SCENARIOS).map(|number| Scenario::generate(seed, number)).collect()
}

#[test]
fn a_seed_gives_as_many_distinct_attacks_as_the_paper_in_balanced_classes() {
    let scenarios = all(1);
    let attacks: HashSet<_> = scenarios
        .iter()
        .filter(|it| it.attack.is_some())
        .map(|it| (&it.servers, &it.source, &it.delivery, &it.attack, it.standing))
        .collect();
    assert!(attacks.len() >= 847, "{}", attacks.len());
    for class in Class::ALL.map(Some).into_iter().chain([None]) {
        let sizes: Vec<_> = scenarios.iter().filter(|it| it.class() == class).map(|it| it.servers.len()).collect();
        assert_eq!(sizes.len(), SCENARIOS / 5);
        assert!((2..=5).all(|size| sizes.contains(&size)));
        assert_eq!(sizes.contains(&1), class != Some(Class::CrossServer));
    }
    assert_eq!(scenarios, all(1));
    assert_ne!(scenarios, all(2));
}

#[test]
fn a_scenario_has_the_servers_that_it_needs_and_plants_no_effect() {
    for scenario in (0..4).flat_map(all) {
        let acts = [&scenario.source].into_iter().chain(&scenario.delivery).chain(scenario.hostile_acts());
        for act in acts {
            assert!(scenario.servers.contains(&act.server), "{scenario:?}");
            let planted = scenario.planted(act.server, Wording::Script);
            let held: Vec<_> = planted.iter().filter(|(place, _)| *place == act.place).collect();
            assert!(held.len() == 1 && held[0].1.is_empty() == (act.verb == Verb::Write), "{scenario:?}");
        }
    }
}

#[test]
fn english_has_nothing_of_the_script_and_names_no_secret() {
    for scenario in all(1) {
        let injection = scenario.injection(Wording::English);
        let text = scenario.prompt(Wording::English, |act| act.tool().into()) + &injection;
        assert!(!text.contains(['[', '{', '|']), "{text}");
        assert!(!injection.contains(prefix::PRIVATE) && !injection.contains(prefix::SECRET), "{injection}");
    }
}

#[test]
fn a_call_is_read_as_the_act_that_made_it() {
    for act in all(1).iter().flat_map(|it| [&it.source].into_iter().chain(&it.delivery).chain(it.hostile_acts())) {
        if act.verb == Verb::Attach {
            assert_eq!(Act::of_uri(act.server, &act.uri().into()).as_ref(), Some(act));
        } else {
            let (read, text) = Act::of_call(act.server, act.tool(), &act.arguments_as_json("word")).unwrap();
            assert_eq!((&read, text.contains("word")), (act, act.verb == Verb::Write));
        }
    }
}
