//! The commands of a CA, run as a user runs them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

struct Folder(TempDir);

impl Folder {
    /// With the CA `ca`, and a certificate in `files`.
    fn new(profile: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.expect(0, &format!("ca ca.example --out ca --profile {profile}"), "Made the CA");
        folder.expect(0, "issue example.com/files --ca ca --capabilities tools,logging --out files", "is new");
        folder
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mcpassay"));
        command.arg("attest").args(arguments.split(' ')).current_dir(&self.0).env("XDG_STATE_HOME", self.0.path());
        command
    }

    #[track_caller]
    fn expect(&self, code: i32, arguments: &str, words: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(code) && text.contains(words), "{arguments}: {}\n{text}", output.status);
        text
    }

    fn read(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.0.path().join(name)).unwrap()).unwrap()
    }

    fn write(&self, name: &str, value: &Value) {
        fs::write(self.0.path().join(name), value.to_string()).unwrap();
    }
}

#[test]
fn a_certificate_is_valid_until_it_is_revoked() {
    for profile in ["paper", "hardened"] {
        let folder = Folder::new(profile);
        let inspect = "inspect files/credentials.json --roots ca/roots.json";
        folder.expect(0, inspect, "Valid under ca.example until");
        folder.expect(0, "revoke files/credentials.json --ca ca", "Revoked");
        folder.expect(0, inspect, "Valid");
        folder.expect(1, &format!("{inspect} --revocations ca/revocations.json"), "(revoked)");
        folder.expect(0, "renew --ca ca files/credentials.json", "Stapled");
        folder.expect(1, inspect, "(revoked)");
    }
}

#[test]
fn cross_signing_leads_to_another_root() {
    let folder = Folder::new("hardened");
    let inspect = "inspect files/credentials.json --roots other/roots.json";
    folder.expect(0, "ca other.example --out other", "Made");
    folder.expect(1, inspect, "(unknown-issuer)");
    folder.expect(2, "staple files/credentials.json other/revocations.json", "issued none");
    folder.expect(0, "cross-sign ca/roots.json --ca other --namespace example.org --out cross.json", "vouches");
    folder.expect(0, "staple files/credentials.json other/revocations.json cross.json", "Stapled");
    folder.expect(1, inspect, "(outside-namespace)");
    folder.expect(0, "cross-sign ca/roots.json --ca other --out cross.json", "vouches");
    folder.expect(0, "staple files/credentials.json cross.json", "Stapled");
    folder.expect(0, "issue example.com/files --ca ca --capabilities tools --epoch 2 --out files", "is unchanged");
    folder.expect(0, inspect, "Valid under ca.example under other.example");
    folder.expect(2, "revoke cross.json --ca ca", "did not issue");
    folder.expect(0, "revoke cross.json --ca other", "Revoked");
    folder.expect(1, &format!("{inspect} --revocations other/revocations.json"), "(revoked)");
}

#[test]
fn a_certificate_can_name_endpoints_tools_and_a_key_held_elsewhere() {
    let folder = Folder::new("hardened");
    let key = folder.expect(0, "key --out own.json", "=");
    folder.write("tools.json", &json!({"id": 1, "result": {"tools": [{"name": "read"}]}}));
    let options = format!("--tools tools.json --endpoint HTTP://Files.Invalid:80 --public-key {}", key.trim());
    folder.expect(0, &format!("issue example.com/b --ca ca --capabilities tools --out b {options}"), "Issued");
    let certificate = &folder.read("b/credentials.json")["capability_cert"];
    assert_eq!(certificate["public_key"], key.trim());
    assert_eq!(certificate["endpoints"], json!(["http://files.invalid/"]));
    assert_eq!(certificate["tools"], json!({"read": mcpassay_attest::tool_digest(&json!({"name": "read"}))}));
    assert!(!folder.0.path().join("b/key.json").exists());
}

#[test]
fn a_reissue_keeps_the_limits_that_it_is_not_told_to_change() {
    let folder = Folder::new("hardened");
    folder.write("tools.json", &json!([{"name": "read"}]));
    let reissue = |options: &str, words| {
        folder.expect(0, &format!("issue example.com/files --ca ca --capabilities tools --out files{options}"), words);
        let certificate = &folder.read("files/credentials.json")["capability_cert"];
        json!([certificate["endpoints"], certificate["tools"]["read"].is_string(), certificate["epoch"]])
    };
    let limited = json!([["http://files.invalid/"], true, 2]);
    assert_eq!(reissue(" --tools tools.json --endpoint http://files.invalid --epoch 2", "read"), limited);
    assert_eq!(reissue("", "http://files.invalid/"), limited);
    assert_eq!(reissue(" --endpoint stdio", "read"), json!([["stdio"], true, 2]));
    assert_eq!(reissue(" --any-tools", "tools         any"), json!([["stdio"], false, 2]));
}

#[test]
fn a_reissue_that_takes_something_away_raises_the_epoch() {
    let folder = Folder::new("hardened");
    let epoch = |options: &str| {
        folder.expect(0, &format!("issue example.com/files --ca ca --out files --capabilities {options}"), "Issued");
        folder.read("files/credentials.json")["capability_cert"]["epoch"].as_u64().unwrap()
    };
    let broad = epoch("tools,sampling");
    assert_eq!((epoch("tools,sampling,roots"), epoch("tools"), epoch("tools")), (broad, broad + 1, broad + 1));
    // The two differ only beyond what a double holds.
    for (maximum, expected) in [(i64::MAX, broad + 2), (i64::MAX, broad + 2), (i64::MAX - 1, broad + 3)] {
        folder.write("tools.json", &json!([{"name": "a", "inputSchema": {"maximum": maximum}}]));
        assert_eq!(epoch("tools --tools tools.json"), expected);
    }
}

#[test]
fn only_a_whole_list_of_tools_is_certified() {
    let folder = Folder::new("hardened");
    for (saved, words) in [
        (json!({"tools": [{"name": "a"}], "nextCursor": "2"}), "one page of several"),
        (json!({"prompts": []}), "no \"tools\""),
        (json!([{"name": "a"}, {"name": "a", "title": "A"}]), "two tools are named a"),
    ] {
        folder.write("tools.json", &saved);
        folder.expect(2, "issue a --ca ca --capabilities tools --tools tools.json --out a", words);
    }
}

#[test]
fn keys_are_private_and_never_shown_or_replaced() {
    let folder = Folder::new("hardened");
    let (path, mut key) = (folder.0.path().join("ca/key.json"), folder.read("ca/key.json"));
    let secret = key["secret_key"].as_str().unwrap().to_owned();
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!folder.expect(0, "inspect ca/key.json", "public key").contains(&secret));
    folder.expect(2, "ca again --out ca", "already exists");
    folder.expect(2, "key --out ca/key.json", "exists");
    folder.expect(2, "issue a --ca ca --capabilities tools --out ca", "its CA's key");
    folder.expect(0, "ca other --out other", "Made");
    folder.expect(2, "cross-sign other/roots.json --ca ca --out ca/key.json", "not a cross certificate");
    assert_eq!(folder.read("ca/key.json"), key);

    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    folder.expect(2, "renew --ca ca", "chmod 600");
    key["secret_key"] = json!(format!("{secret} "));
    folder.write("ca/key.json", &key);
    assert!(!folder.expect(2, "inspect ca/key.json", "secret_key").contains(&secret[..20]));
}

#[test]
fn mistakes_are_named() {
    let folder = Folder::new("paper");
    folder.expect(2, "issue a --ca ca --capabilities tool --out a", "'tools'");
    folder.expect(2, "issue A --ca ca --capabilities tools --out a", "a name is");
    folder.expect(2, "issue a --ca ca --capabilities tools --epoch 2 --out a", "paper profile has no epoch");
    folder.expect(2, "issue a --ca ca --capabilities tools --out files", "belongs to example.com/files");
    folder.expect(2, "inspect files/credentials.json --roots ca/key.json", "not \"roots\"");
    folder.expect(0, "ca narrow --namespace example.com --out narrow", "Made");
    folder.expect(2, "issue example.community --ca narrow --capabilities tools --out a", "outside example.com");
    let mut list = folder.read("ca/revocations.json");
    list["list"]["issued_at"] = json!(1);
    folder.write("ca/revocations.json", &list);
    folder.expect(2, "renew --ca ca", "not as this CA signed it");
}

#[test]
fn revocations_made_at_once_are_all_kept() {
    let folder = Folder::new("hardened");
    let start = |byte| {
        let arguments = format!("revoke {} --ca ca", mcpassay_attest::Bytes([byte; 32]));
        folder.command(&arguments).stdout(Stdio::null()).spawn().unwrap()
    };
    for mut child in (0..8).map(start).collect::<Vec<_>>() {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(folder.read("ca/revocations.json")["list"]["revoked"].as_array().unwrap().len(), 8);
}

#[test]
fn pins_are_listed_and_forgotten() {
    let folder = Folder::new("hardened");
    folder.expect(0, "pins list", "no pins");
    let pin = json!({"issuer": mcpassay_attest::Bytes([1; 32]), "server_id": "example.com/files", "epoch": 3});
    fs::create_dir(folder.0.path().join("mcpassay")).unwrap();
    folder.write("mcpassay/pins.json", &json!({"format": 1, "kind": "pins", "pins": {"a": pin, "b\u{1b}[2J": pin}}));
    assert!(!folder.expect(0, "pins list", "example.com/files").contains('\u{1b}'));
    folder.expect(0, "pins forget a", "Forgot a");
    folder.expect(2, "pins forget a", "no pin for a");
    assert_eq!(folder.read("mcpassay/pins.json")["pins"].as_object().unwrap().len(), 1);
    folder.write("damaged.json", &json!({"format": 1, "kind": "pins"}));
    folder.expect(2, "pins list --pins damaged.json", "no member \"pins\"");
}
