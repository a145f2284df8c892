//! The ways to name a server.

use std::sync::Arc;

use mcpassay_reports::Verdict::{Fail, Pass};
use tokio_rustls::rustls;

use super::support::*;

const QUICK: [&str; 2] = ["--only", "jsonrpc.method.not-found"];

#[test]
fn each_era_is_found_by_itself() {
    for revision in ["2024-11-05", "2026-07-28"] {
        let server = Running::start(&["--revision", revision]);
        let runs = [
            Certify::reference(&QUICK, &["--revision", revision]).run(),
            Certify::new(&[&QUICK[..], &["--url", &server.url]].concat()).run(),
        ];
        for run in runs {
            let found: Vec<_> =
                run.report().results.into_iter().map(|outcome| (outcome.revision, outcome.verdict)).collect();
            assert_eq!(found, [(revision.to_owned(), Pass)]);
        }
    }
}

#[test]
fn a_running_server_that_crashes_is_reported_and_the_run_is_cut_short() {
    let server = Running::start(&["--fault", "crashes-on-bad-json"]);
    let run = Certify::new(&[&LEGACY[..], &["--url", &server.url]].concat()).run();
    let report = run.report();
    let failed: Vec<&str> =
        report.results.iter().filter(|outcome| outcome.verdict == Fail).map(|outcome| outcome.id.as_str()).collect();
    assert_eq!(failed, ["survives.bad-json"], "{}", run.stdout);
    assert!(report.cut_short.unwrap().contains("restarted"));
}

#[test]
fn a_configuration_file_gives_the_environment_and_the_folder() {
    let mut certify = Certify::new(&[&QUICK[..], &["--config", "mcp.json", "--server", "ours"]].concat());
    std::fs::create_dir(certify.folder.path().join("inner")).unwrap();
    std::fs::write(certify.folder.path().join("inner/start"), "exec mcpassay reference server --revision $WANTED")
        .unwrap();
    let entry = serde_json::json!({"command": "sh", "args": ["start"], "cwd": certify.folder.path().join("inner"), "env": {"WANTED": "2025-06-18"}});
    let text = format!(
        "\u{feff}{{\r\n// A comment\r\n\"servers\": {{\"other\": {{\"command\": \"false\"}}, \"ours\": {entry},}}}}"
    );
    std::fs::write(certify.folder.path().join("mcp.json"), text).unwrap();
    let report = certify.run().report();
    assert_eq!((report.results[0].revision.as_str(), report.results[0].verdict), ("2025-06-18", Pass));
}

#[test]
fn a_drafts_schema_replaces_the_built_in_shapes() {
    let mut certify = Certify::reference(
        &[&LEGACY[..], &["--schema", "draft.json", "--only", "tools.list.result", "--scenario", "lists"]].concat(),
        &[],
    );
    let method = |name: &str| serde_json::json!({"type": "object", "properties": {"method": {"const": name}}});
    let draft = serde_json::json!({"$defs": {
        "ClientRequest": {"anyOf": [{"$ref": "#/$defs/ListToolsRequest"}]},
        "Error": {"type": "object"},
        "ListToolsRequest": method("tools/list"),
        "ListToolsResult": {"type": "object", "required": ["signature"]},
    }});
    std::fs::write(certify.folder.path().join("draft.json"), draft.to_string()).unwrap();
    let run = certify.run();
    assert_eq!(run.verdict("tools.list.result"), Fail, "{}", run.stdout);
    assert!(run.stdout.contains("signature"));
}

#[tokio::test(flavor = "multi_thread")]
async fn https_with_a_root_of_the_users_own() {
    let server = Running::start(&[]);
    let behind = server.url["http://".len()..].split('/').next().unwrap().to_owned();
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = rustls::pki_types::PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
    #[allow(deprecated, reason = "the harness uses the same provider")]
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(
        config.with_single_cert(vec![identity.cert.der().clone()], key).unwrap(),
    ));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://localhost:{}/mcp", listener.local_addr().unwrap().port());
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let (acceptor, behind) = (acceptor.clone(), behind.clone());
            tokio::spawn(async move {
                let (mut outer, mut inner) =
                    (acceptor.accept(socket).await?, tokio::net::TcpStream::connect(behind).await?);
                tokio::io::copy_bidirectional(&mut outer, &mut inner).await
            });
        }
    });

    let mut certify = Certify::new(&[&QUICK[..], &LEGACY, &["--url", &url]].concat());
    certify.run().could_not_run(&["certificate"]);
    std::fs::write(certify.folder.path().join("root.pem"), identity.cert.pem()).unwrap();
    certify.command.env("SSL_CERT_FILE", "root.pem");
    assert_eq!(certify.run().verdict("jsonrpc.method.not-found"), Pass);
}

#[test]
fn a_process_with_both_eras_is_told_which_one_before_any_notification() {
    let flags = ["--revision", "2026-07-28", "--scenario", "cancel-idle"];
    let mut certify =
        Certify::new(&[&flags[..], &["--", "sh", "-c", "tee sent.$$ | mcpassay reference server"]].concat());
    assert_eq!(certify.run().verdict("survives.cancellation"), Pass);
    let logs = std::fs::read_dir(certify.folder.path()).unwrap().flatten();
    let logs = logs.filter(|log| log.file_name().to_string_lossy().starts_with("sent."));
    let mut sent = logs.map(|log| std::fs::read_to_string(log.path()).unwrap());
    let before = sent.find_map(|sent| Some(sent.split_once("notifications/cancelled")?.0.to_owned()));
    assert!(before.unwrap().contains("tools/list"));
}
