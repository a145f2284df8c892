//! Every variant and member of the stored types is still read. The examples are in `tests/stored/format-1`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::stored::{FOLDER, PUBLIC_KEY, holds};
use crate::program::{Folder, Run, check_each};

const SERVE: &str = "mcpassay attest serve --credentials {credentials} --key {key} -- {server}";
const CONNECT: &str = "mcpassay attest connect --profile {profile} --roots {roots} --pins {pins} --mode {mode} \
                       --server-id {server_id} --ask nobody -- {server}";
const ON_HTTP: &str = "--url http://127.0.0.1:{port}/mcp -- mcpassay reference server --transport http --port {port}";

/// A stored file, named by its folder and its stem.
struct Example {
    name: String,
    content: Value,
}

fn examples() -> Vec<Example> {
    let read = |folder: &'static str| {
        std::fs::read_dir(format!("{FOLDER}/{folder}")).unwrap().map(Result::unwrap).map(move |entry| Example {
            name: format!("{folder}/{}", entry.path().file_stem().unwrap().display()),
            content: serde_json::from_slice(&std::fs::read(entry.path()).unwrap()).unwrap(),
        })
    };
    ["variants", "later-variants"].into_iter().flat_map(read).collect()
}

impl Example {
    fn kind(&self) -> &str {
        self.name.split_once('/').unwrap().1.split('-').next().unwrap()
    }

    /// Gives `content` to the command that reads this kind of file.
    fn open(&self, content: &Value) -> Run {
        let folder = Folder::new();
        folder.write("file.json", content);
        let replay = |target: &str| folder.judge(&format!("replay file.json --timeout 60 {target}"));
        match self.kind() {
            "server" if self.name.ends_with("http-steps") => replay(ON_HTTP),
            "server" => replay("-- mcpassay reference server"),
            "client" => replay("-- mcpassay reference client --timeout 20"),
            "attest" if self.content["case"]["role"] == "server" => replay(&format!("-- {SERVE}")),
            "attest" => replay(&format!("-- {CONNECT}")),
            "attack" => replay("--attest hardened"),
            "transcript" => replay(""),
            "report" => folder.judge("report render file.json"),
            "baseline" => folder.judge(&format!("report render '{FOLDER}/report.json' --baseline file.json")),
            "certificate" => folder.run(&format!("report verify file.json --public-key {PUBLIC_KEY}")),
            "credentials" => folder.run("attest inspect file.json"),
            "lock" => folder.judge(&format!("tools check --file '{FOLDER}/tools.json' --lock file.json")),
            other => panic!("no command reads a {other}"),
        }
    }

    fn open_with(&self, pointer: &str, value: Value) -> Run {
        let mut content = self.content.clone();
        *content.pointer_mut(pointer).unwrap() = value;
        self.open(&content)
    }
}

#[test]
fn each_example_is_read() {
    check_each(&examples(), 4, |example| {
        let run = example.open(&example.content);
        let is_read = match example.kind() {
            // They are parsed, and then turned down.
            _ if example.name.ends_with("refused-steps") => run.stderr.contains("cannot have the steps `vary`"),
            "report" => holds(&serde_json::from_str(&run.json).unwrap_or_default(), &example.content),
            "certificate" => run.output().contains("The signature is valid"),
            "credentials" => run.code == Some(0) && run.stdout.contains("b.example/files"),
            _ => matches!(run.code, Some(0 | 1 | 3)) && !run.json.is_empty(),
        };
        (!is_read).then(|| format!("{}: {run:?}", example.name))
    });
}

/// The error on an unknown variant lists the known ones, so a new one cannot go without an example.
#[test]
fn each_variant_has_an_example() {
    let places = [
        ("server-steps", "/case/start"),
        ("server-steps", "/case/steps/0"),
        ("server-consents", "/case/steps/0/consent"),
        ("server-twists", "/case/steps/0/rounds/1"),
        ("server-edits", "/case/steps/0/probe/id"),
        ("server-edits", "/case/steps/0/probe/edits/0"),
        ("client-styles", "/case/transport"),
        ("client-styles", "/case/steps/0/do"),
        ("client-styles", "/case/steps/0/do/style"),
        ("client-parts", "/case/steps/0/do/before"),
        ("attest-server", "/case/profile"),
        ("attest-server", "/case/steps/0/message"),
        ("attest-server", "/case/steps/0/changes/0/how"),
        ("attack-steps", "/mode"),
        ("attack-steps", "/steps/0/do"),
        ("attack-steps", "/steps/3/expect"),
        ("attack-credentials", "/steps/2/credentials/issuer"),
        ("attack-credentials", "/steps/2/credentials/staple/revokes"),
        ("transcript-stdio", "/case/profile/role"),
        ("transcript-stdio", "/case/events/0/what"),
        ("transcript-provocations", "/case/events/4/kind"),
        ("report-members", "/results/0/verdict"),
    ];
    let all = examples();
    check_each(&places, 2, |(name, pointer)| {
        let example = all.iter().find(|example| example.name == format!("variants/{name}")).unwrap();
        let error = example.open_with(pointer, json!("unheard-of")).stderr;
        let (_, listed) = error.split_once("`unheard-of`, expected").unwrap_or_else(|| panic!("{name}: {error}"));
        let alike = all.iter().filter(|other| other.kind() == example.kind());
        let text: String = alike.map(|other| other.content.to_string()).collect();
        let variants = listed.split('`').skip(1).step_by(2);
        let missing: Vec<_> = variants.filter(|variant| !text.contains(&format!("\"{variant}\""))).collect();
        (!missing.is_empty()).then(|| format!("{name} {pointer}: put {missing:?} in a new file of later-variants"))
    });
}

/// A transcript may have unknown members, so one that was renamed would be dropped unseen. One that is read has a type.
#[test]
fn each_member_of_a_transcript_is_read() {
    const ANY_JSON: [&str; 2] = ["capabilities", "call"];
    const MIGRATED: [&str; 3] = ["outlives_errors", "reads_four_pages", "ignores_answers"];
    let (all, mut seen, mut members) = (examples(), BTreeSet::new(), Vec::new());
    for example in all.iter().filter(|example| example.kind() == "transcript") {
        let events = 0..example.content["case"]["events"].as_array().unwrap().len();
        let objects = events.map(|index| format!("/case/events/{index}"));
        for pointer in objects.chain(["/case/profile".into(), "/case/profile/routine".into()]) {
            let Some(object) = example.content.pointer(&pointer) else { continue };
            for key in object.as_object().unwrap().keys() {
                let is_typed = !ANY_JSON.contains(&key.as_str()) && !MIGRATED.contains(&key.as_str());
                if is_typed && seen.insert((object["what"].as_str(), key)) {
                    members.push((example, format!("{pointer}/{key}")));
                }
            }
        }
    }
    assert!(members.len() > 80, "{}", members.len());
    check_each(&members, 2, |(example, pointer)| {
        (example.open_with(pointer, json!(-0.5)).code != Some(2)).then(|| format!("{} {pointer}", example.name))
    });
}
