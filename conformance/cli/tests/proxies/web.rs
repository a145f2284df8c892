//! What only HTTP brings: headers, TLS and secrets in URLs.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;

use serde_json::json;
use tokio_rustls::rustls::{self, ServerConfig, ServerConnection, StreamOwned};

use super::support::*;

#[test]
fn a_uri_that_a_header_must_encode_reaches_the_server() {
    let world = World::new("hardened");
    let (_bare, bare_url) = world.listen(&format!("{REFERENCE} --transport http"));
    let (_proxy, url) = world.serve_http(&format!("--url {bare_url}"));
    let mut host = world.host(Era::Stateless, &format!("--url {url}")).opened();
    let error = host.request("resources/read", json!({"uri": "file:///café"}))["error"].take();
    assert!(error["code"] == -32602 && error.to_string().contains("café"), "{error}");
}

#[test]
fn a_pin_holds_neither_the_path_nor_the_query_of_a_url() {
    let world = World::new("hardened");
    let (_proxy, url) = world.serve_http(&format!("-- {REFERENCE}"));
    world.host(Era::Handshake, &format!("--url {url}?token=s3cret")).opened();
    let pins = fs::read_to_string(world.path("pins.json")).unwrap();
    assert!(pins.contains(&url.replace("/mcp", "#")) && !pins.contains("/mcp") && !pins.contains("s3cret"), "{pins}");
}

#[test]
fn an_answer_may_end_with_a_close_that_tls_does_not_announce() {
    let (world, made) = (World::new("hardened"), rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    fs::write(world.path("trusted.pem"), made.cert.pem()).unwrap();
    #[allow(deprecated, reason = "it is the provider that we build with")]
    let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let key = made.signing_key.serialize_der().try_into().unwrap();
    let config = Arc::new(builder.with_single_cert(vec![made.cert.der().clone()], key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/mcp", listener.local_addr().unwrap());
    let result = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "instructions": "x".repeat(100_000)});
    let response = json!({"jsonrpc": "2.0", "id": 1, "result": result});
    std::thread::spawn(move || {
        let stream = StreamOwned::new(ServerConnection::new(config).unwrap(), listener.accept().unwrap().0);
        let mut reader = BufReader::new(stream);
        let head: Vec<_> = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        reader.read_exact(&mut vec![0; length.parse().unwrap()]).unwrap();
        let whole = format!("HTTP/1.0 200 OK\r\ncontent-type: application/json\r\n\r\n{response}");
        reader.get_mut().write_all(whole.as_bytes()).and_then(|()| reader.get_mut().flush()).unwrap();
    });
    let mut command = world.command(&world.connect(&format!("--mode permissive --url {url}")));
    command.env("SSL_CERT_FILE", "trusted.pem");
    Host::start(command, Era::Handshake).opened();
}
