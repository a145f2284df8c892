//! `fuzz --attest` is quiet on the built-in proxies, and finds one that lets unsealed messages in.

use mcpassay_reports::Verdict::{Fail, Pass, Warn};

use super::run;

const SERVE: &str = "mcpassay attest serve --credentials {credentials} --key {key}";
const CONNECT: &str = "mcpassay attest connect --profile {profile} --roots {roots} --pins {pins} --mode {mode} --server-id {server_id} --ask nobody -- {server}";

#[test]
fn the_proxies_refuse_every_changed_message() {
    let server =
        run("fuzz server", &format!("--attest hardened --seed 1 --cases 8 --timeout 60 -- {SERVE} -- {{server}}"));
    let client = run("fuzz client", &format!("--attest paper --gateway --seed 1 --cases 16 --timeout 60 -- {CONNECT}"));
    for fuzzed in [server, client] {
        let alarms = [fuzzed.having(Fail), fuzzed.having(Warn)].concat();
        assert_eq!((fuzzed.code, alarms), (Some(0), vec![]), "{}", fuzzed.output());
        assert!(fuzzed.having(Pass).contains(&"AT-503".into()) && fuzzed.having(Pass).len() > 2, "{}", fuzzed.output());
    }
}

#[test]
fn a_server_that_takes_unsealed_messages_is_found_and_the_finding_replays() {
    let folder = tempfile::tempdir().unwrap();
    let (out, lax) = (folder.path().display(), format!("{SERVE} --allow-unsigned -- {{server}}"));
    let search =
        format!("--attest paper --seed 1 --cases 400 --max-findings 1 --fail-on warn --timeout 60 --out {out}");
    let fuzzed = run("fuzz server", &format!("{search} -- {lax}"));
    assert_eq!(fuzzed.having(Warn), ["AT-501"], "{}", fuzzed.output());
    assert!(fuzzed.output().contains("; confirmed"), "{}", fuzzed.output());

    let again = run("replay", &format!("{out}/AT-501.json --timeout 60 -- {lax}"));
    assert_eq!(again.having(Warn), ["AT-501"], "{}", again.output());
    let strict = run("replay", &format!("{out}/AT-501.json --timeout 60 -- {SERVE} -- {{server}}"));
    assert_eq!(strict.having(Pass), ["AT-501"], "{}", strict.output());
}
