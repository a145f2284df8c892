//! What is said of files that are wrong.

use mcpassay_model::protocol::{MAX_BYTES, Protocol, library};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const GOOD: &str = "protocol p
agent alice: Client
message call(id: Nonce)
role Client {
  rule go {
    fresh nonce
    store Seen(nonce)
    send tls to alice: call(nonce)  @sent
    event Done(nonce)
  }
}
secret hidden: nonce when Done(nonce)
";

fn problem(text: &str) -> String {
    let error = Protocol::from_text("p", text).unwrap_err();
    format!("{}: {}", error.line, error.problem)
}

#[test]
fn a_mistake_gets_its_line_its_cause_and_a_suggestion() {
    let changes = [
        ("fresh", "frehs"),
        ("agent alice", "agnet alice"),
        (": Client", ": Clinet"),
        ("id: Nonce", "id: Nonse"),
        ("tls", "tsl"),
        ("call(nonce)", "cal(nonce)"),
        ("call(nonce)", "call(nonse)"),
        ("call(nonce)", "call(nonce, nonce)"),
        ("call(nonce)", "call(alice)"),
        ("call(nonce)", "sha256(nonce)"),
        ("call(nonce)", "sign(pk(self), nonce)"),
        ("call(nonce)", "300"),
        ("to alice", ""),
        ("send tls to alice: call(nonce)", "recv network: hash(x)"),
        ("send tls to alice", "recv network from alice"),
        ("send tls to alice:", "reply"),
        ("event Done(nonce)", "read Sen(nonce); event Done(nonce)"),
        ("event Done(nonce)", "require not Seen(other); event Done(nonce)"),
        ("when Done(nonce)", "when Dne(nonce)"),
        ("when Done(nonce)", "when Done(nonce, _)"),
        ("when Done(nonce)", "when Done(nonce) unless Done(nonse)"),
        ("secret hidden: nonce when Done(nonce)", ""),
        ("secret", "drop @snet\nsecret"),
        ("secret", "set fast = true\nsecret"),
        ("secret", "bounds rnus 3\nsecret"),
        ("secret", "expect hiden fails\nsecret"),
        ("protocol p", "design p extends oauth-cod"),
        ("fresh nonce", "fresh\u{a0}nonce"),
        ("call(nonce)", ""),
        ("call(nonce)", "\u{201c}text\u{201d}"),
        ("fresh nonce", "// fresh nonce"),
        ("  }\n}", "  }"),
    ];
    let said = changes.map(|(old, new)| format!("{new:?}\n    {}", problem(&GOOD.replacen(old, new, 1))));
    let shown = Protocol::from_text("p.protocol", &GOOD.replace("call(nonce)", "cal(nonce) # \u{1b}[2J")).unwrap_err();
    insta::assert_snapshot!(format!("{shown}\n\n{}", said.join("\n")));
}

#[test]
fn a_file_reads_alike_however_it_was_saved() {
    for text in
        [format!("\u{feff}{GOOD}"), GOOD.replace('\n', "\r\n"), GOOD.replace('\n', "\r"), GOOD.replace(' ', "\t")]
    {
        assert_eq!(super::verdicts(&super::checked(&super::read(&text))), "pass");
    }
}

#[test]
fn what_is_too_large_is_refused() {
    let within = |statements: String| GOOD.replace("fresh nonce", &format!("fresh nonce; {statements}"));
    let doubling = (0..40).map(|n| format!("let x{} = (x{n}, x{n}); ", n + 1)).collect::<String>();
    for (text, cause) in [
        (GOOD.to_owned() + &"#".repeat(MAX_BYTES), "larger than 256 KiB"),
        (within(format!("leak {}", "(".repeat(100_000))), "nest more than"),
        (within(format!("let x0 = nonce; {doubling}leak x0")), "parts"),
        (within("if Seen(_) { leak nonce }; ".repeat(40) + "leak nonce"), "ways through"),
        (within("leak nonce; ".repeat(5000) + "leak nonce"), "statements"),
        (within("leak f(nonce)".into()) + "define f(x) = f(x)", "use itself"),
    ] {
        assert!(problem(&text).contains(cause), "{cause}: {}", problem(&text));
    }
}

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(23), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_file_is_read_or_refused_at_one_of_its_lines(entry: prop::sample::Index, from: prop::sample::Index, to: prop::sample::Index) {
        let text = library().nth(entry.index(library().count())).unwrap().text;
        let mut words: Vec<_> = text.split_inclusive([' ', '\n', '(', ',']).collect();
        let (from, to) = (from.index(words.len()), to.index(words.len()));
        words[to] = words[from];
        match Protocol::from_text("damaged", &words.concat()) {
            Ok(protocol) => drop(protocol.to_proverif()),
            Err(error) => prop_assert!(error.file != "damaged" || error.line <= text.lines().count() + 1),
        }
    }
}

#[test]
fn a_misspelt_constant_does_not_become_a_variable() {
    for (old, new) in
        [("when Done(nonce)", "when Done(nonce)\nwitness w: Done(alcie)"), ("fresh", "recv tls from alise: _; fresh")]
    {
        assert!(problem(&GOOD.replacen(old, new, 1)).contains("did you mean `alice`?"), "{new}");
    }
    for meant in ["Done(alice2)", "Done(anyone)", "Done(alike) where alike != alice"] {
        super::read(&format!("{GOOD}witness w: {meant}"));
    }
}
