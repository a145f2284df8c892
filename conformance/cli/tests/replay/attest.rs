use std::os::unix::fs::PermissionsExt;

use mcpassay_reports::Verdict::{Fail, Inconclusive, NotApplicable, Pass, Warn};

use super::{Run, run};

pub const SERVE: &str = "mcpassay attest serve --credentials {credentials} --key {key}";
const CONNECT: &str = "mcpassay attest connect --profile {profile} --roots {roots} --pins {pins} --mode {mode} --server-id {server_id} --ask nobody -- {server}";
pub const PLAIN: &str = "mcpassay reference server";

/// Every requirement that applies was exercised, and held.
#[track_caller]
pub fn conforms(certified: &Run, passes: usize) {
    let open = [certified.having(Warn), certified.having(Inconclusive)].concat();
    assert_eq!(
        (certified.code, certified.having(Pass).len(), open),
        (Some(0), passes, vec![]),
        "{}",
        certified.output()
    );
}

#[test]
fn a_paper_server_conforms_and_can_be_replayed_to() {
    let paper = run("certify server", &format!("--attest paper --timeout 60 -- {SERVE} -- {{server}}"));
    conforms(&paper, 20);
    assert_eq!(paper.properties(), [Pass, Pass, Warn, Pass]);
}

#[test]
fn a_hardened_server_conforms_and_has_every_property() {
    let hardened = run("certify server", &format!("--attest hardened --timeout 60 -- {SERVE} -- {{server}}"));
    conforms(&hardened, 27);
    assert_eq!(hardened.properties(), [Pass; 4]);
}

#[test]
fn a_paper_client_conforms_and_has_none_of_the_properties() {
    let paper = run("certify client", &format!("--attest paper --gateway --timeout 60 -- {CONNECT}"));
    conforms(&paper, 37);
    assert_eq!(paper.properties(), [Warn; 4]);
}

#[test]
fn a_hardened_client_conforms_and_has_every_property() {
    let hardened = run("certify client", &format!("--attest hardened --gateway --timeout 60 -- {CONNECT}"));
    conforms(&hardened, 49);
    assert_eq!(hardened.properties(), [Pass; 4]);
}

#[test]
fn a_requirement_without_a_trial_says_what_it_needs() {
    let flags = format!("--attest paper --only AT-303 --only AT-510 --timeout 60 -- {SERVE} -- {PLAIN}");
    let bare = run("certify server", &flags);
    assert_eq!((bare.having(Inconclusive), bare.having(NotApplicable)), (vec!["AT-303".into()], vec!["AT-510".into()]));
    assert!(bare.outcome("AT-303").advice.contains("{server}"));
}

#[test]
fn a_client_that_acts_by_itself_passes_only_what_it_was_tried_on() {
    // The reference client, whose server is this script again and then the proxy.
    let script = r#"#!/bin/sh
[ $# = 0 ] && exec $PROXY
PROXY="$*" exec mcpassay reference client --timeout 60 "$0"
"#;
    let folder = tempfile::tempdir().unwrap();
    let client = folder.path().join("client");
    std::fs::write(&client, script).unwrap();
    std::fs::set_permissions(&client, std::fs::Permissions::from_mode(0o755)).unwrap();
    let certify = |flags: &str, proxy: &str| {
        run("certify client", &format!("--attest hardened {flags}--timeout 60 -- {} {proxy}", client.display()))
    };
    let alone = certify("", CONNECT);
    assert_eq!((alone.code, alone.properties()), (Some(0), vec![Inconclusive; 4]), "{}", alone.output());
    let verdicts = ["AT-104", "AT-705", "AT-506", "AT-701"].map(|id| alone.outcome(id).verdict);
    assert_eq!(verdicts, [Pass, Pass, Inconclusive, Inconclusive], "{}", alone.output());

    // The last message of this trial goes to the server, and it is the client that must be watched.
    let forgetful = format!("env P={{pins}} {}", CONNECT.replace("{pins}", "{pins}.other"));
    assert_eq!(certify("--only AT-705 ", &forgetful).having(Fail), ["AT-705"]);
}

#[test]
fn a_client_that_ignores_its_mode_fails() {
    let lax = CONNECT.replace("{mode} ", "permissive ");
    let lax =
        run("certify client", &format!("--attest paper --gateway --only AT-701 --timeout 60 -- env M={{mode}} {lax}"));
    assert_eq!((lax.code, lax.having(Fail)), (Some(1), vec!["AT-701".into()]), "{}", lax.output());
}

#[test]
fn serving_unsigned_clients_is_a_warning() {
    let lax = run(
        "certify server",
        &format!("--attest hardened --only AT-501 --timeout 60 -- {SERVE} --allow-unsigned -- {PLAIN}"),
    );
    assert_eq!((lax.code, lax.having(Warn)), (Some(0), vec!["AT-501".into()]), "{}", lax.output());
}

#[test]
fn a_plain_server_lacks_the_properties_and_fails_only_if_attestmcp_is_asked_for() {
    let asked = run("certify server", &format!("--attest hardened --timeout 60 -- {PLAIN}"));
    assert_eq!((asked.code, asked.having(Fail), asked.properties()), (Some(1), vec!["AT-405".into()], vec![Warn; 4]));
    let unasked = run("certify server", &format!("--timeout 60 -- {PLAIN} --revision 2024-11-05"));
    assert_eq!((unasked.code, unasked.properties()), (Some(0), vec![Warn; 4]), "{}", unasked.output());
    assert!(unasked.report().properties.iter().all(|property| !property.wire.is_empty()));
}

#[test]
fn a_command_that_cannot_take_the_test_files_is_told_so() {
    run("certify server", "--attest paper -- server {credentials}").could_not_run(&["also needs {key}"]);
    run("certify server", &format!("--attest paper --only tools.* -- {PLAIN}"))
        .could_not_run(&["matches no requirement"]);
}
