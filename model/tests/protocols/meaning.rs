//! What each construct means, shown by pairs of protocols that differ in it alone.

use mcpassay_model::protocol::{Conclusion, Protocol, check, report};
use mcpassay_model::{Budget, CutShort};

use super::{checked, read, verdicts};

const CAST: &str = "protocol test; agent a: A; agent b: B; agent eve: A, B compromised; key k(x); message m(x), n(x)\n";

/// Each case is what `{}` stands for in `text`, and the verdicts that follow.
fn cases(text: &str, cases: &[(&str, &str)]) {
    for (filling, expected) in cases {
        let protocol = read(&format!("{CAST}{}", text.replace("{}", filling)));
        assert_eq!(verdicts(&checked(&protocol)), *expected, "with {filling}");
    }
}

#[test]
fn what_the_attacker_can_read() {
    cases(
        "role A { rule r { fresh s, t; event S(s); leak {} } }; role B { }; secret s: s when S(s)",
        &[
            ("m((a, s))", "fail"),
            ("hash(s), mac(s, a), pub(s)", "pass"),
            ("sign(sk(a), s)", "fail"),
            ("sign(s, a)", "pass"),
            ("senc(k(a), s)", "pass"),
            ("senc(k(eve), s)", "fail"),
            ("senc(shared(a, b), s)", "pass"),
            ("senc(shared(a, eve), s)", "fail"),
            ("aenc(pk(b), s)", "pass"),
            ("aenc(pk(eve), s)", "fail"),
            ("senc(hash(t), s), t", "fail"),
            ("senc(t, s), senc(s, t)", "pass"),
            ("senc(dh(t, pk(b)), s), pub(t)", "pass"),
            ("senc(dh(t, pk(eve)), s), pub(t)", "fail"),
        ],
    );
}

#[test]
fn the_attacker_chooses_early_what_opens_a_lock_later() {
    cases(
        "role A { init { fresh t; store T(t); leak mac(k(a), m(b)) }
           rule r { recv network: x; read T(t); fresh s; event S(s); leak {} } }
         role B { }; secret s: s when S(s)",
        &[
            ("senc(mac(k(a), x), s)", "fail"),
            ("senc(mac(k(a), n(x)), s)", "pass"),
            ("aenc(x, s)", "fail"),
            ("senc(dh(t, x), s), pub(t)", "fail"),
            ("senc(dh(t, x), s)", "pass"),
            ("senc(mac(k(a), x), (t, senc(t, s)))", "fail"),
        ],
    );
}

#[test]
fn it_cannot_have_sent_what_it_learnt_only_later() {
    cases(
        "role A { rule r { fresh t; {}; recv network: go; event Guessed(x, t) } }; role B { }
         invariant i: never Guessed(x, x)",
        &[("recv network: x; leak t", "pass"), ("leak t; recv network: x", "fail")],
    );
}

#[test]
fn a_type_keeps_other_values_out() {
    cases(
        "role A { rule r { leak senc(k(a), m(a)) } }; role B { rule r { leak senc(k(a), b); recv network: senc(k(a), {}); event Got(x) } }
         invariant i: never Got(m(_))",
        &[("x", "fail"), ("x: Agent", "inconclusive")],
    );
}

#[test]
fn what_each_channel_allows() {
    cases(
        "channel c: {}
         role A { rule r { fresh s, t; event Sent(s); event Sent(t); event First(s, t); send c to b: m(s); send c to b: m(t) } }
         role B { rule r { recv c from a: m(x); event Got(x) } }
         secret hidden: s when Sent(s); agreement genuine: Got(x) after Sent(x)
         invariant once: never Got(x) then Got(x); invariant ordered: never First(s, t) then Got(t) then Got(s)",
        &[
            ("network", "fail fail fail fail"),
            ("redirect", "pass fail fail fail"),
            ("tls", "pass pass pass fail"),
            ("pipe", "pass pass pass pass"),
        ],
    );
}

#[test]
fn a_reply_belongs_to_its_request() {
    cases(
        "role A { rule r { fresh x; send tls to b: m(x); recv {}: n(y); event Got(x, y) } }
         role B { rule r { recv tls: m(x); reply n(x) } }; invariant i: never Got(x, y) where x != y",
        &[("reply", "pass"), ("tls from b", "fail"), ("tls", "fail")],
    );
}

#[test]
fn a_pipe_drops_only_what_no_rule_takes() {
    cases(
        "role A { rule r { send pipe to b: m(a); send pipe to b: n(a) } }
         role B { init { store T(a) }; rule forget { take T(_) }
           rule first { recv pipe from a: m(x); {}; event First() }
           rule second { recv pipe from a: n(_); event Second() } }
         agreement i: Second() after First()",
        &[("require x == a", "pass"), ("require x == b", "fail"), ("read T(x)", "fail")],
    );
}

#[test]
fn what_a_rule_did_before_a_check_stays_done() {
    cases(
        "role A { rule r { fresh s; event S(s); store T(s) }; rule q { recv network: p; read T(s); {} } }; role B { }
         secret s: s when S(s)",
        &[
            ("require p == k(a); leak s", "pass"),
            ("leak s; require p == k(a)", "fail"),
            ("leak s; take T(k(a))", "fail"),
        ],
    );
}

#[test]
fn rows_are_read_taken_removed_and_missed() {
    cases(
        "role A { init { store T(a); store Other(a) }; rule r { recv network: x; {}; event Ran(x) } }; role B { }
         invariant once: never Ran(x) then Ran(x)",
        &[
            ("read T(x)", "fail"),
            ("take T(x)", "pass"),
            ("read T(x); remove T(_)", "pass"),
            ("read T(x); remove T(b)", "fail"),
            ("require not T(x); store T(x)", "pass"),
            ("require not T(x); remove T(_); store T(x)", "pass"),
            ("require not T(x); store Other(x)", "fail"),
        ],
    );
}

#[test]
fn what_must_differ_stays_different() {
    cases(
        "role A { rule r { recv network: x; require {}; event E(x); recv network: _; event Got(x) } }; role B { }
         invariant i: never Got(m(a))",
        &[("x != m(a)", "pass"), ("x != m(b)", "fail"), ("not x is m(_)", "pass"), ("not x is m(Nonce)", "fail")],
    );
}

#[test]
fn the_clock_outlasts_any_lifetime() {
    for lifetime in [1, 7] {
        cases(
            &format!(
                "role A {{ rule r {{ leak sign(sk(a), now) }} }}
                 role B {{ rule r {{ recv network: signed(pk(a), t: Number); {{}}; event Took(t, now) }} }}
                 invariant i: never Took(t, at) where at > t + {lifetime}"
            ),
            &[("require t <= now", "fail"), (&format!("require now - t <= {lifetime}"), "pass")],
        );
    }
}

#[test]
fn a_compromise_gives_away_rows_and_keys_but_not_the_past() {
    cases(
        "agent c: B compromisable
         role A { rule r { fresh s; event S(s); send tls to c: m(s) } }
         role B { rule r { recv tls from a: m(s); {}; event Done(s) } }
         secret s: s when Done(s); secret excused: s when S(s) unless Compromised(c)",
        &[("leak hash(s)", "pass pass"), ("store T(s)", "fail pass"), ("leak senc(k(self), s)", "fail pass")],
    );
}

#[test]
fn an_agreement_wants_an_earlier_event_of_its_own() {
    cases(
        "role A { rule r { recv network: x; {} } }; role B { }
         agreement plain: E(x) after F(x); agreement once: E(x) after F(x) injective",
        &[
            ("event F(x); event E(x)", "pass pass"),
            ("event E(x); event F(x)", "fail fail"),
            ("event F(x); event E(x); event E(x)", "pass fail"),
            ("event F(x); recv network: y; event E(y)", "fail fail"),
        ],
    );
}

#[test]
fn the_attacker_cannot_be_the_witness() {
    cases(
        "role A { rule r { send network to b: {} } }; role B { rule r { recv network: m(_); event Got() } }; witness w: Got()",
        &[("m(a)", "pass"), ("n(a)", "fail")],
    );
}

#[test]
fn what_is_vacuous_or_idle_is_reported() {
    let text = "role A { rule r { event E(a) }; rule stuck { recv network: k(a); event F(a) } }; role B { }
        agreement never-raised: F(x) after E(x); secret other-agent: k(a) when E(b); invariant untried: never F(_)";
    let checked = checked(&read(&format!("{CAST}{text}")));
    assert_eq!(verdicts(&checked), "inconclusive inconclusive inconclusive");
    assert_eq!(checked.idle_rules(), ["A.stuck"]);
    assert_eq!(report(&[checked]).exit_code(), 3);
    cases(
        "role A { rule r { fresh x; event F(x); event E(x) } }; role B { }; bounds runs {}
         agreement once: E(x) after F(x) injective; invariant twice: never E(x) then E(x)",
        &[("1", "inconclusive inconclusive"), ("2", "pass pass")],
    );
}

#[test]
fn a_search_that_is_cut_short_is_no_proof() {
    let lowe = Protocol::built_in("needham-schroeder-lowe").unwrap().changed("bounds.runs", "12").unwrap();
    let mut budget = Budget::default();
    budget.memory = Some(100_000);
    let checked = check(&lowe, &["responder-nonce".into()], &budget);
    assert_eq!(checked.judgements[0].conclusion, Conclusion::CutShort(CutShort::Memory));
    assert_eq!(report(&[checked]).exit_code(), 3);
}

#[test]
fn a_term_that_grows_without_end_is_no_proof() {
    let text = "role A { init { store T(a) }; rule r { take T(x); store T((x, x, x)); event E(x) } }; role B { }
        bounds runs 50; invariant i: never E(b)";
    let checked = checked(&read(&format!("{CAST}{text}")));
    assert_eq!(checked.judgements[0].conclusion, Conclusion::CutShort(CutShort::Size));
}

#[test]
fn a_refusal_that_cannot_be_worked_out_is_no_proof() {
    let text = "role A { rule r(x) { send pipe to b: m(x); send pipe to b: n(x) } }; bounds runs 1
        role B { rule one(y) { recv pipe from a: m(x); require x != y; store Seen() }
          rule two { recv pipe from a: n(_); if not Seen() { event Skipped() } } }; invariant i: never Skipped()";
    let checked = checked(&read(&format!("{CAST}{text}")));
    assert_eq!(checked.judgements[0].conclusion, Conclusion::CutShort(CutShort::Refusal));
}

#[test]
fn a_use_tests_the_type_of_a_value_only_where_it_stands() {
    cases(
        "message call(exp: Number?); role A { rule r { recv tls: call(exp); {} } }; role B { }; invariant i: never Ok(none)",
        &[
            ("require now < exp or exp == none; event Ok(exp)", "fail"),
            ("require now < exp; event Ok(exp)", "pass"),
            ("require exp >= now; event Ok(exp)", "pass"),
            ("if exp < 1 { } else { event Ok(exp) }", "fail"),
            ("event Ok(exp); leak exp + 1", "fail"),
            ("leak exp + 1; event Ok(exp)", "pass"),
        ],
    );
    cases(
        "role A { rule r { fresh t; event S(t); leak senc(k(a), t), senc(k(a), a) }
           rule open { recv network: senc(k(a), x); {} } }; role B { }; secret s: t when S(t)",
        &[("leak x; send tls to x: a", "fail"), ("leak x; leak pk(x)", "fail"), ("send tls to x: a; leak x", "pass")],
    );
    cases(
        "role A { rule r(x: Number?) { require x == none; event E(x) }; rule s { event F(k(a)) } }; role B { }; {}",
        &[("invariant i: never E(x) where x > 1 or x == none", "fail"), ("agreement i: E(x) after F(k(x))", "fail")],
    );
}

#[test]
fn a_pipe_refuses_a_message_for_just_the_values_that_no_rule_takes() {
    cases(
        "role A { rule r(x) { send pipe to b: m(x); send pipe to b: n(x) } }; bounds runs 1
         role B { rule one { recv pipe from a: m(x); {}; store Seen(x) }
           rule two { recv pipe from a: n(x); if not Seen(x) { event Skipped(x) } } }
         invariant same: never Skipped(a); invariant other: never Skipped(b); invariant inner: never Skipped(m(a))",
        &[
            ("require x == a", "pass fail fail"),
            ("require x != a", "fail pass pass"),
            ("if x == a { } else { }", "pass pass pass"),
            ("let m(y) = x", "fail fail pass"),
            ("let m(y) = x; require y != a", "fail fail fail"),
            ("require x is Agent", "pass pass fail"),
        ],
    );
    cases(
        "role A { rule r { send pipe to b: m(a); send pipe to b: n(a) } }; bounds runs 1
         role B { init { store Unset() }; rule choose(on: Bool) { take Unset(); {}; store Mode(on) }
           rule one { recv pipe from a: m(a); require Unset() or Mode(true); store Seen() }
           rule two { recv pipe from a: n(a); if not Seen() { event Skipped() } } }; invariant i: never Skipped()",
        &[("leak on", "fail"), ("require on", "pass")],
    );
}

#[test]
fn a_replay_may_meet_the_condition_in_another_way() {
    cases(
        "role A { rule r { fresh x; event Sent(x); leak mac(k(a), x), x } }
         role B { rule r(p: Bool) { recv network: mac(k(a), x), x; require not Used(p, x); store Used(p, x); event Ran(p, x) } }
         agreement once: Ran(p, x) after Sent(x) injective where {}",
        &[("p == true or p == false", "fail"), ("p == true or p == none", "pass")],
    );
}

#[test]
fn the_attacker_passes_on_a_number_that_it_would_not_make_up() {
    cases(
        "message sum(x: Number); role A { rule r { leak {} } }
         role B { rule r { recv network: sum(x); if x < 0 or x > 2 + 2 { event Odd() } } }; invariant i: never Odd()",
        &[("sum(0 - 2)", "fail"), ("2 + 2 + 2", "fail"), ("senc(k(eve), 0 - 2)", "fail"), ("sum(2)", "pass")],
    );
}

#[test]
fn an_optional_value_that_is_not_of_its_type_is_none() {
    cases(
        "type Token; message call(t: Token?); role B { }; invariant i: never Skipped(_)
         role A { rule r { recv tls: call(t); if {} { } else { event Skipped(t) } } }",
        &[("t is Token", "fail"), ("t is Token or t == none", "pass")],
    );
}

#[test]
fn an_invariant_that_nothing_could_break_is_vacuous() {
    cases(
        "type Scope = view | edit; role A { rule r(s: Scope) { require s == view; event E(self, s) } }; role B { }
         invariant i: never {}",
        &[
            ("E(_, edit)", "pass"),
            ("E(edit, _)", "inconclusive"),
            ("E(_, s) where s == view and s == edit", "inconclusive"),
            ("E(_, _) where not honest(a)", "inconclusive"),
            ("E(_, edit) then E(_, edit)", "inconclusive"),
        ],
    );
}

#[test]
fn one_event_may_be_both_halves_of_and() {
    cases(
        "role A { rule r { event E(a, b) } }; role B { }; bounds runs 1; {}",
        &[
            ("invariant i: never E(a, _) and E(_, b)", "fail"),
            ("witness w: E(a, _) and E(_, b)", "pass"),
            ("witness w: E(a, _) then E(_, b)", "fail"),
        ],
    );
}
