//! What an earlier release stored still opens, also as an editor saves it. What cannot be opened says why.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::program::Folder;

pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/format-1");
pub const PUBLIC_KEY: &str = "2Ig4I8bfR+yI++Z4FX0ocO5oAWPmiHAyYZmkelSPY1E=";
const SERVE: &str = "mcpassay attest serve --credentials {credentials} --key {key} --allow-unsigned -- {server}";

/// A file, a command that opens it, and the exit code and the words that show it to have been understood.
struct Stored(&'static str, String, i32, &'static str);

/// Those whose command starts no program.
fn documents() -> Vec<Stored> {
    let inspected = |file, words| Stored(file, format!("attest inspect {file}"), 0, words);
    let verify = format!("report verify certificate.json --report report.json --public-key {PUBLIC_KEY}");
    let check = format!("tools check --file tools.json --lock tools.lock --publisher {PUBLIC_KEY}");
    // With no budget, the model is never reached.
    let resume = "amplify --scenario 2 --condition mcp --no-sweep --servers stand-ins --llm-url http://127.0.0.1:0/v1 \
                  --llm-model small --llm-budget 0 --resume replies.json";
    vec![
        Stored("replies.json", resume.into(), 3, "the user is told: This reply was stored."),
        Stored("report.json", "report render report.json".into(), 0, "the error -32602"),
        Stored("baseline.json", "report render report.json --baseline baseline.json".into(), 0, "Baselined: 1"),
        Stored("certificate.json", verify, 1, "The signature is valid"),
        Stored("design.toml", "model show design.toml".into(), 0, "\nwindow = 1 "),
        Stored("tools.lock", check, 0, "HAS     csa.signing"),
        Stored("transcript.json", "replay transcript.json".into(), 1, "FAIL client.message.version"),
        Stored("pins.json", "attest pins list --pins pins.json".into(), 0, "example.com/git"),
        inspected("key.json", PUBLIC_KEY),
        inspected("roots.json", "FqDqEQzlkgr2+O7Z/es31EpWhP1qr0ntO5C0BhzN9Js="),
        inspected("credentials.json", "uiFrY6DZs+An2+pRaUvhoQ00JftUL53x4sJD5vfAzc0="),
        inspected("cross-certificate.json", "6JV/JcSVF1ziRHnrPgfXGFF+wEtgKCPb5jbpMdRTD4I="),
        inspected("revocations.json", "2026-12-25T14:38:35Z to 2026-12-26T14:38:35Z"),
    ]
}

fn scenarios() -> Vec<Stored> {
    let replayed =
        |file, target, code, words| Stored(file, format!("replay {file} --timeout 60 {target}"), code, words);
    let fuzz = "fuzz server --seed 2 --cases 3 --jobs 1 --revision 2025-11-25 --corpus corpus.json";
    let server = "-- mcpassay reference server --fault unknown-method-is-bad-params";
    let client = "-- mcpassay reference client --fault omits-jsonrpc";
    vec![
        replayed("scenario.json", "--attest paper", 1, "FAIL attestmcp/stripped"),
        replayed("server-finding.json", server, 1, "FAIL jsonrpc.method.not-found"),
        replayed("client-finding.json", client, 1, "FAIL client.message.version"),
        Stored("attest-finding.json", format!("replay attest-finding.json --timeout 60 -- {SERVE}"), 0, "WARN AT-501"),
        Stored("corpus.json", format!("{fuzz} -- mcpassay reference server"), 0, "played 3 "),
    ]
}

fn with_copies() -> Folder {
    let folder = Folder::new();
    for entry in std::fs::read_dir(FOLDER).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
        let copy = folder.file(entry.file_name().to_str().unwrap());
        std::fs::copy(entry.path(), &copy).unwrap();
        std::fs::set_permissions(copy, Permissions::from_mode(0o600)).unwrap();
    }
    folder
}

#[test]
fn each_opens() {
    let folder = with_copies();
    for Stored(_, line, code, words) in documents().into_iter().chain(scenarios()) {
        folder.says(&line, code, words);
    }
}

#[test]
fn a_report_loses_nothing() {
    let folder = with_copies();
    folder.exits("report render report.json --json again.json", 0);
    let [before, after] = ["report.json", "again.json"].map(|name| serde_json::from_str(&folder.read(name)).unwrap());
    assert!(holds(&after, &before), "{after:#}");
}

/// Whether `whole` has all of `part`. A later release may add members.
pub fn holds(whole: &serde_json::Value, part: &serde_json::Value) -> bool {
    match part {
        serde_json::Value::Object(members) => members.iter().all(|(name, member)| holds(&whole[name], member)),
        serde_json::Value::Array(items) => items.iter().enumerate().all(|(index, item)| holds(&whole[index], item)),
        _ => whole == part,
    }
}

#[test]
fn each_opens_with_a_byte_order_mark_crlf_and_no_final_newline() {
    let folder = with_copies();
    for Stored(file, line, code, words) in documents().into_iter().chain(scenarios()) {
        folder.write(file, format!("\u{feff}{}", folder.read(file).trim_end().replace('\n', "\r\n")));
        folder.says(&line, code, words);
    }
}

/// Spoils each file in turn. Its command must stop, name the file and one of the `causes`, and leave the file alone.
fn each_is_refused(spoil: impl Fn(&Folder, &str), causes: &[&str]) {
    let mut wrong = Vec::new();
    for Stored(file, line, ..) in documents().into_iter().chain(scenarios()) {
        let folder = with_copies();
        spoil(&folder, file);
        let length = || folder.file(file).metadata().unwrap().len();
        let (before, run) = (length(), folder.run(&line));
        let (code, said) = (run.code, run.output());
        let is_clear = said.contains(file) && causes.iter().any(|cause| said.contains(cause));
        wrong.extend((code != Some(2) || !is_clear || length() != before).then(|| format!("{file}: {code:?}: {said}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.concat());
}

#[test]
fn one_that_is_cut_off_is_refused() {
    let cut = |folder: &Folder, file: &str| {
        let text = folder.read(file);
        folder.write(file, &text[..text.find("attestmcp\"").unwrap_or(text.len() / 2)]);
    };
    each_is_refused(cut, &["EOF while parsing", "not TOML"]);
}

#[test]
fn one_from_a_newer_release_is_refused() {
    let renumber = |folder: &Folder, file: &str| {
        let text = folder.read(file).replacen("\"format\": 1", "\"format\": 99, \"more\": 1", 1);
        folder.write(file, text.replacen("format = 1", "format = 99\nmore = 1", 1));
    };
    each_is_refused(renumber, &["format 99"]);
}

#[test]
fn one_that_is_too_large_is_refused() {
    let grow = |folder: &Folder, file: &str| File::create(folder.file(file)).unwrap().set_len(1 << 32).unwrap();
    each_is_refused(grow, &["is larger than"]);
}
