//! Plants made-up secrets wherever a user can give one, and reads every output of every command that takes a program.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use base64::prelude::*;
use rand::distr::{Alphanumeric, SampleString};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::support::MCPASSAY;

const FORMATS: &str = "--json r.json --html r.html --markdown r.md --junit r.xml --sarif r.sarif";
const ARGUMENTS: [&str; 8] = [
    "mongodb://u:#@a.invalid:27017,b.invalid:27017/x",
    "sqlserver://db.invalid:1433;user=sa;password=#",
    "u:#@tcp(db.invalid:3306)/x",
    "Server=db.invalid;Pwd=#",
    "sk_live_#",
    "--anything=#",
    "-k#",
    "#",
];
const VARIABLES: [&str; 3] = ["SERVICE_TOKEN", "PGPASSWORD", "ANYTHING"];

/// A server that says what is in the file `said` wherever it can, and breaks a rule in its tool's result.
const SERVER: &str = r#"said=$(cat said); echo "$said" >&2; while read -r line; do
  id=$(printf %s "$line" | sed -n 's/^{"id":\([0-9]*\),.*/\1/p'); [ -n "$id" ] || continue
  case $line in
    *'"initialize"'*) result='"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"'$said'","version":"1"}' ;;
    *tools/list*) result='"tools":[{"name":"get_user","description":"Gives a user. '$said'","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]' ;;
    *tools/call*) result='"content":[{"type":"'$(cat kind)'","text":"private data '$said'"}]' ;;
    *) result= ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":{%s}}\n' "$id" "$result"
done"#;

/// The commands, and whether each is run on that server, or on a program that says the same and ends.
const COMMANDS: [(&str, bool); 11] = [
    ("certify server --revision 2025-11-25 --scenario plain-client/get_user --baseline b.json --update-baseline", true),
    ("tools scan --baseline t.json --update-baseline", true),
    ("tools pin --approve get_user", true),
    ("tools check", true),
    // Of several lanes, any may be the first to find the failure, each with a case of its own.
    (
        "fuzz server --revision 2025-11-25 --only tools.call.result --seed 1 --cases 20 --jobs 1 --timeout 1 --out found",
        true,
    ),
    ("certify server", false),
    ("certify server --attest hardened", false),
    ("certify client --revision 2025-11-25 --scenario clean", false),
    ("certify host --revision 2025-11-25", false),
    ("fuzz client --cases 1", false),
    ("vectors run", false),
];

/// All that the commands print and write, by the name of the command or the file.
fn outputs(
    commands: &[(&str, bool)],
    variables: &[(&str, String)],
    arguments: &[String],
    [said, kind]: [&str; 2],
) -> BTreeMap<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let given =
        [("said", said), ("kind", kind), ("server.sh", SERVER), ("ends.sh", "cat said >&2; cat said; echo; exit 1")];
    given.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let mut outputs = BTreeMap::new();
    for &(words, serves) in commands {
        let mut command = Command::new(MCPASSAY);
        command.current_dir(folder.path()).envs(variables.iter().cloned());
        command.args(words.split(' ')).args(FORMATS.split(' ')).args(["--", "sh"]);
        command.arg(if serves { "server.sh" } else { "ends.sh" }).args(arguments);
        command.args(words.contains(" client").then_some("{url}"));
        command.args(["{config}", "{prompt}"].iter().filter(|_| words.contains("host")));
        let done = command.output().unwrap();
        let printed = String::from_utf8([done.stdout, done.stderr].concat()).unwrap();
        assert!(!printed.contains("Usage:") && (!serves || done.status.code() != Some(2)), "{words}: {printed}");
        outputs.insert(words.to_owned(), printed);
        read_all(folder.path(), &mut |path, text| {
            let name = path.strip_prefix(folder.path()).unwrap().display().to_string();
            let name = if name.starts_with("r.") { format!("{name} of {words}") } else { name };
            outputs.extend((name != "said").then_some((name, text)));
        });
    }
    outputs
}

fn read_all(folder: &Path, each: &mut dyn FnMut(&Path, String)) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() { read_all(&path, each) } else { each(&path, std::fs::read_to_string(&path).unwrap()) }
    }
}

fn spelt(secret: &str, way: usize) -> String {
    match way {
        0 => secret.into(),
        1 => BASE64_STANDARD.encode(secret),
        2 => format!("Basic {}", BASE64_STANDARD.encode(format!("me@a.invalid:{secret}"))),
        3 => secret.bytes().map(|byte| format!("%{byte:02x}")).collect(),
        4 => format!("{}...", &secret[..secret.len() - 3]),
        _ => format!("{}\\n{}", &secret[..11], &secret[11..]),
    }
}

#[test]
fn no_canary_is_in_any_output() {
    for seed in 0..3 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let secrets: Vec<String> = (0..11).map(|_| Alphanumeric.sample_string(&mut random, 24)).collect();
        let arguments: Vec<_> = ARGUMENTS.iter().zip(&secrets).map(|(form, it)| form.replace('#', it)).collect();
        let variables: Vec<_> = VARIABLES.into_iter().zip(secrets[ARGUMENTS.len()..].iter().cloned()).collect();
        let said: Vec<String> = secrets.iter().map(|secret| spelt(secret, random.random_range(0..6))).collect();
        let outputs = outputs(&COMMANDS, &variables, &arguments, [&said.join(" "), "txt"]);
        assert!(
            outputs["mcpassay-tools.lock"].contains("[redacted]") && outputs.keys().any(|it| it.starts_with("found/"))
        );
        assert!(outputs[&format!("r.json of {}", COMMANDS[0].0)].contains("-- <your command>"));
        for (name, text) in &outputs {
            for planted in secrets.iter().chain(&said) {
                let parts = (planted.len() / 2..planted.len() - 10).map(|at| &planted[at..at + 10]);
                assert_eq!(parts.chain([&planted[..10]]).find(|part| text.contains(part)), None, "in {name}");
            }
        }
    }
}

#[test]
fn ordinary_words_in_the_environment_change_nothing_that_is_stored() {
    let stored = |variables: &[(&str, String)]| {
        let mut outputs = outputs(&COMMANDS[..5], variables, &[], ["Runs in us-east-1 on postgres.", "txt"]);
        assert!(outputs.values().all(|text| !text.contains("[redacted]")), "{variables:?}");
        outputs.retain(|name, _| !name.contains(' ') && !name.contains("transcripts"));
        outputs
    };
    let (plain, mut random) = (stored(&[]), ChaCha8Rng::seed_from_u64(0));
    assert!(plain.contains_key("b.json") && plain.contains_key("mcpassay-tools.lock"));
    for _ in 0..2 {
        let words = ["user", "postgres", "text", "description", "content", "initialize", "private"];
        let names = ["XDG_SESSION_CLASS", "DB_PASSWORD", "API_TOKEN", "AUTH_MODE", "KEYMAP", "A_SECRET", "ANYTHING"];
        let mut variables = Vec::from(names.map(|name| (name, words[random.random_range(0..words.len())].to_owned())));
        variables.extend([("SORT_KEY", "get_user".into()), ("AWS_REGION", "us-east-1".into())]);
        assert_eq!(stored(&variables), plain, "{variables:?}");
    }
}

#[test]
fn a_rule_that_passed_keeps_none_of_a_tools_data() {
    for (name, text) in outputs(&COMMANDS[..5], &[], &[], ["", "text"]) {
        assert!(name == "server.sh" || !text.contains("private data"), "{name}");
    }
}
