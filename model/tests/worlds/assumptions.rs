//! A pass rests on nothing that the same design breaks, and is not withheld for what it does not rest on.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use mcpassay_model::internal::judge_alone;
use mcpassay_model::{Breach, Budget, Conclusion, Property, Set, check, report};
use mcpassay_reports::Verdict;

use super::design;

const HARDENED: &str = "attestmcp-hardened";
const NAMES_ITS_REQUEST: &str = "mac.covers = ['content', 'id', 'freshness', 'request']";

/// The false assumptions of a property that has no breach of its own.
#[track_caller]
fn unmet(base: &str, changes: &str, property: Property) -> String {
    let checked = check(&design(base, changes), Set::of(property), &Budget::default());
    let (_, judgement) = &checked.judgements[0];
    assert_eq!(judgement.conclusion, Conclusion::Holds);
    assert_eq!(judgement.verdict() == Verdict::Pass, judgement.unmet.is_empty());
    let unmet = judgement.unmet.to_string();
    assert_eq!(report(&[checked]).exit_code(), if unmet.is_empty() { 0 } else { 3 });
    unmet
}

#[test]
fn sound_envelopes_and_windows_prove_nothing_where_an_impostor_holds_the_keys() {
    let windows = "replay = { kept-by = ['client', 'server'], when-full = 'refuse' }\nclient.era = 'handshake'";
    for property in [Property::MessageIntegrity, Property::ReplayResistance] {
        assert_eq!(unmet("attestmcp", windows, property), "impostor");
    }
}

#[test]
fn the_assumptions_of_an_assumption_count() {
    for property in [Property::ReplayResistance, Property::ToolIntegrity, Property::MessageIntegrity] {
        assert_eq!(unmet(HARDENED, "mac.key-per-direction = false", property), "reflected");
    }
    assert_eq!(unmet(HARDENED, "mac.key-per-direction = false", Property::Isolation), "");
}

#[test]
fn a_leaking_window_matters_only_to_what_relies_on_it() {
    let leaking = |changes, property| unmet(HARDENED, &format!("replay.floor = false\n{changes}"), property);
    assert_eq!(leaking("", Property::MessageIntegrity), "repeated-at-host, repeated-at-server");
    assert_eq!(leaking("", Property::OriginAuthenticity), "");
    for changes in ["client.era = 'handshake'", NAMES_ITS_REQUEST] {
        assert_eq!(leaking(changes, Property::MessageIntegrity), "");
    }
}

/// The envelope world has perfect windows or none. What it holds without assuming them must hold with none.
#[test]
fn what_assumes_no_window_needs_none() {
    let envelopes = [Breach::Misattributed, Breach::Reflected, Breach::Altered, Breach::WrongAnswer];
    for changes in ["", "client.era = 'handshake'", NAMES_ITS_REQUEST] {
        let whole = design(HARDENED, &format!("bounds.connections = 2\n{changes}"));
        let free = envelopes.into_iter().filter(|breach| !breach.assumptions(&whole).has(Breach::HostRepeated));
        let windowless = whole.changed("replay.policy = 'none'").unwrap();
        assert_eq!(judge_alone(&windowless, &[free.collect()], &Budget::default())[0].conclusion, Conclusion::Holds);
    }
}

#[test]
fn a_host_that_trusts_a_server_to_ask_only_when_offered_relies_on_its_answers() {
    let trusting = "sampling.offer = 'unchecked'\nattacker.compromised-server = false";
    assert_eq!(unmet(HARDENED, trusting, Property::LeastPrivilege), "");
    let repeating = format!("{trusting}\nreplay.policy = 'none'");
    assert_eq!(unmet(HARDENED, &repeating, Property::LeastPrivilege), "wrong-answer");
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
