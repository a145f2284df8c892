//! The commands of a CA, run as a user runs them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::json;

use crate::program::Folder;

/// With the CA `ca`, and a certificate in `files`.
fn authority(profile: &str) -> Folder {
    let folder = Folder::new().with_own_path("XDG_STATE_HOME");
    attest(&folder, 0, &format!("ca ca.example --out ca --profile {profile}"), "Made the CA");
    attest(&folder, 0, "issue example.com/files --ca ca --capabilities tools,logging --out files", "is new");
    folder
}

#[track_caller]
fn attest(folder: &Folder, code: i32, arguments: &str, words: &str) -> String {
    folder.says(&shlex::try_join(["attest"].into_iter().chain(arguments.split(' '))).unwrap(), code, words)
}

#[test]
fn a_certificate_is_valid_until_it_is_revoked() {
    for profile in ["paper", "hardened"] {
        let folder = authority(profile);
        let inspect = "inspect files/credentials.json --roots ca/roots.json";
        attest(&folder, 0, inspect, "Valid under ca.example until");
        attest(&folder, 0, "revoke files/credentials.json --ca ca", "Revoked");
        attest(&folder, 0, inspect, "Valid");
        attest(&folder, 1, &format!("{inspect} --revocations ca/revocations.json"), "(revoked)");
        attest(&folder, 0, "renew --ca ca files/credentials.json", "Stapled");
        attest(&folder, 1, inspect, "(revoked)");
    }
}

#[test]
fn cross_signing_leads_to_another_root() {
    let folder = authority("hardened");
    let inspect = "inspect files/credentials.json --roots other/roots.json";
    attest(&folder, 0, "ca other.example --out other", "Made");
    attest(&folder, 1, inspect, "(unknown-issuer)");
    attest(&folder, 2, "staple files/credentials.json other/revocations.json", "issued none");
    attest(&folder, 0, "cross-sign ca/roots.json --ca other --namespace example.org --out cross.json", "vouches");
    attest(&folder, 0, "staple files/credentials.json other/revocations.json cross.json", "Stapled");
    attest(&folder, 1, inspect, "(outside-namespace)");
    attest(&folder, 0, "cross-sign ca/roots.json --ca other --out cross.json", "vouches");
    attest(&folder, 0, "staple files/credentials.json cross.json", "Stapled");
    attest(&folder, 0, "issue example.com/files --ca ca --capabilities tools --epoch 2 --out files", "is unchanged");
    attest(&folder, 0, inspect, "Valid under ca.example under other.example");
    attest(&folder, 2, "revoke cross.json --ca ca", "did not issue");
    attest(&folder, 0, "revoke cross.json --ca other", "Revoked");
    attest(&folder, 1, &format!("{inspect} --revocations other/revocations.json"), "(revoked)");
}

#[test]
fn a_certificate_can_name_endpoints_tools_and_a_key_held_elsewhere() {
    let folder = authority("hardened");
    let key = attest(&folder, 0, "key --out own.json", "=");
    folder.write("tools.json", json!({"id": 1, "result": {"tools": [{"name": "read"}]}}));
    let options = format!("--tools tools.json --endpoint HTTP://Files.Invalid:80 --public-key {}", key.trim());
    attest(&folder, 0, &format!("issue example.com/b --ca ca --capabilities tools --out b {options}"), "Issued");
    let certificate = &folder.json("b/credentials.json")["capability_cert"];
    assert_eq!(certificate["public_key"], key.trim());
    assert_eq!(certificate["endpoints"], json!(["http://files.invalid/"]));
    assert_eq!(certificate["tools"], json!({"read": mcpassay_attest::tool_digest(&json!({"name": "read"}))}));
    assert!(!folder.file("b/key.json").exists());
}

#[test]
fn a_reissue_keeps_the_limits_that_it_is_not_told_to_change() {
    let folder = authority("hardened");
    folder.write("tools.json", json!([{"name": "read"}]));
    let reissue = |options: &str, words| {
        attest(
            &folder,
            0,
            &format!("issue example.com/files --ca ca --capabilities tools --out files{options}"),
            words,
        );
        let certificate = &folder.json("files/credentials.json")["capability_cert"];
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
    let folder = authority("hardened");
    let epoch = |options: &str| {
        attest(&folder, 0, &format!("issue example.com/files --ca ca --out files --capabilities {options}"), "Issued");
        folder.json("files/credentials.json")["capability_cert"]["epoch"].as_u64().unwrap()
    };
    let broad = epoch("tools,sampling");
    assert_eq!((epoch("tools,sampling,roots"), epoch("tools"), epoch("tools")), (broad, broad + 1, broad + 1));
    // The two differ only beyond what a double holds.
    for (maximum, expected) in [(i64::MAX, broad + 2), (i64::MAX, broad + 2), (i64::MAX - 1, broad + 3)] {
        folder.write("tools.json", json!([{"name": "a", "inputSchema": {"maximum": maximum}}]));
        assert_eq!(epoch("tools --tools tools.json"), expected);
    }
}

#[test]
fn only_a_whole_list_of_tools_is_certified() {
    let folder = authority("hardened");
    for (saved, words) in [
        (json!({"tools": [{"name": "a"}], "nextCursor": "2"}), "one page of several"),
        (json!({"prompts": []}), "no \"tools\""),
        (json!([{"name": "a"}, {"name": "a", "title": "A"}]), "two tools are named a"),
    ] {
        folder.write("tools.json", &saved);
        attest(&folder, 2, "issue a --ca ca --capabilities tools --tools tools.json --out a", words);
    }
}

#[test]
fn keys_are_private_and_never_shown_or_replaced() {
    let folder = authority("hardened");
    let (path, mut key) = (folder.file("ca/key.json"), folder.json("ca/key.json"));
    let secret = key["secret_key"].as_str().unwrap().to_owned();
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!attest(&folder, 0, "inspect ca/key.json", "public key").contains(&secret));
    attest(&folder, 2, "ca again --out ca", "already exists");
    attest(&folder, 2, "key --out ca/key.json", "exists");
    attest(&folder, 2, "issue a --ca ca --capabilities tools --out ca", "its CA's key");
    attest(&folder, 0, "ca other --out other", "Made");
    attest(&folder, 2, "cross-sign other/roots.json --ca ca --out ca/key.json", "not a cross certificate");
    assert_eq!(folder.json("ca/key.json"), key);

    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    attest(&folder, 2, "renew --ca ca", "chmod 600");
    key["secret_key"] = json!(format!("{secret} "));
    folder.write("ca/key.json", &key);
    assert!(!attest(&folder, 2, "inspect ca/key.json", "secret_key").contains(&secret[..20]));
}

#[test]
fn mistakes_are_named() {
    let folder = authority("paper");
    attest(&folder, 2, "issue a --ca ca --capabilities tool --out a", "'tools'");
    attest(&folder, 2, "issue A --ca ca --capabilities tools --out a", "a name is");
    attest(&folder, 2, "issue a --ca ca --capabilities tools --epoch 2 --out a", "paper profile has no epoch");
    attest(&folder, 2, "issue a --ca ca --capabilities tools --out files", "belongs to example.com/files");
    attest(&folder, 2, "inspect files/credentials.json --roots ca/key.json", "not \"roots\"");
    attest(&folder, 0, "ca narrow --namespace example.com --out narrow", "Made");
    attest(&folder, 2, "issue example.community --ca narrow --capabilities tools --out a", "outside example.com");
    let mut list = folder.json("ca/revocations.json");
    list["list"]["issued_at"] = json!(1);
    folder.write("ca/revocations.json", &list);
    attest(&folder, 2, "renew --ca ca", "not as this CA signed it");
}

#[test]
fn revocations_made_at_once_are_all_kept() {
    let folder = authority("hardened");
    let start = |byte| {
        let arguments = format!("revoke {} --ca ca", mcpassay_attest::Bytes([byte; 32]));
        folder.command(["attest"].into_iter().chain(arguments.split(' '))).stdout(Stdio::null()).spawn().unwrap()
    };
    for mut child in (0..8).map(start).collect::<Vec<_>>() {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(folder.json("ca/revocations.json")["list"]["revoked"].as_array().unwrap().len(), 8);
}

#[test]
fn pins_are_listed_and_forgotten() {
    let folder = authority("hardened");
    attest(&folder, 0, "pins list", "no pins");
    let pin = json!({"issuer": mcpassay_attest::Bytes([1; 32]), "server_id": "example.com/files", "epoch": 3});
    fs::create_dir(folder.file("mcpassay")).unwrap();
    folder.write("mcpassay/pins.json", json!({"format": 1, "kind": "pins", "pins": {"a": pin, "b\u{1b}[2J": pin}}));
    assert!(!attest(&folder, 0, "pins list", "example.com/files").contains('\u{1b}'));
    attest(&folder, 0, "pins forget a", "Forgot a");
    attest(&folder, 2, "pins forget a", "no pin for a");
    assert_eq!(folder.json("mcpassay/pins.json")["pins"].as_object().unwrap().len(), 1);
    folder.write("damaged.json", json!({"format": 1, "kind": "pins"}));
    attest(&folder, 2, "pins list --pins damaged.json", "no member \"pins\"");
}
