//! Proxies and certificates, as a company's network has them.

use std::process::Command;
use std::sync::Arc;

use mcpassay_reports::Verdict::Pass;
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, generate_simple_self_signed};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{self, RootCertStore, ServerConfig, SupportedProtocolVersion};

use super::support::{Certify, LEGACY, MCPASSAY, Running};

/// The reference server behind TLS, with a certificate such as `openssl req -x509` makes.
struct Secured {
    port: u16,
    files: [(&'static str, String); 3],
    _server: Running,
}

impl Secured {
    async fn start(wants_client: bool, version: &'static SupportedProtocolVersion) -> Self {
        let (server, key) = (Running::start(&[]), KeyPair::generate().unwrap());
        let mut params = CertificateParams::new(["localhost".into(), "server.invalid".into()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let own = params.self_signed(&key).unwrap();
        let [client, stranger] = [(); 2].map(|()| generate_simple_self_signed(["client".to_owned()]).unwrap());
        let mut clients = RootCertStore::empty();
        clients.add(client.cert.der().clone()).unwrap();
        #[allow(deprecated, reason = "it is the provider that we build with")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = WebPkiClientVerifier::builder_with_provider(clients.into(), provider.clone()).build().unwrap();
        let config = ServerConfig::builder_with_provider(provider).with_protocol_versions(&[version]).unwrap();
        let config =
            if wants_client { config.with_client_cert_verifier(verifier) } else { config.with_no_client_auth() };
        let config = config.with_single_cert(vec![own.der().clone()], key.serialize_der().try_into().unwrap());
        let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
        let behind = server.url["http://".len()..].split('/').next().unwrap().to_owned();
        let port = serve(move |socket| {
            let (acceptor, behind) = (acceptor.clone(), behind.clone());
            async move {
                let (mut outer, mut inner) =
                    (BufReader::new(acceptor.accept(socket).await?), TcpStream::connect(behind).await?);
                // The reference server serves no other name than its own.
                inner.write_all(head(&mut outer).await?.replace("server.invalid", "localhost").as_bytes()).await?;
                copy_bidirectional(&mut outer, &mut inner).await.map(drop)
            }
        });
        let pem = |made: rcgen::CertifiedKey<KeyPair>| made.cert.pem() + &made.signing_key.serialize_pem();
        let files = [("root.pem", own.pem()), ("client.pem", pem(client)), ("stranger.pem", pem(stranger))];
        Self { port: port.await, files, _server: server }
    }

    fn certify(&self, url: &str, flags: &[&str]) -> Certify {
        let mut certify = Certify::new(&[&["--only", RULE, "--url", url], &LEGACY[..], flags].concat());
        self.files.iter().for_each(|(name, pem)| std::fs::write(certify.folder.path().join(name), pem).unwrap());
        certify.command.env("SSL_CERT_FILE", "root.pem").env("NO_PROXY", "");
        certify
    }
}

const RULE: &str = "jsonrpc.method.not-found";

async fn serve<F>(each: impl Fn(TcpStream) -> F + Send + 'static) -> u16
where
    F: Future<Output = std::io::Result<()>> + Send + 'static,
{
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(each(socket));
        }
    });
    port
}

async fn head(socket: &mut (impl AsyncBufReadExt + Unpin)) -> std::io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && socket.read_line(&mut head).await? > 0 {}
    Ok(head)
}

/// A proxy that lets `user:s3cret` through to `server.invalid`, which is on `port`, and nobody anywhere else.
async fn proxy(port: u16) -> u16 {
    serve(move |socket| async move {
        let mut outer = BufReader::new(socket);
        let head = head(&mut outer).await?;
        if !head.starts_with("CONNECT server.invalid:443 ") || !head.contains("Basic dXNlcjpzM2NyZXQ=") {
            return outer.write_all(b"HTTP/1.1 407 No\r\ncontent-length: 0\r\n\r\n").await;
        }
        outer.write_all(b"HTTP/1.1 200 Yes\r\n\r\n").await?;
        copy_bidirectional(&mut outer, &mut TcpStream::connect(("127.0.0.1", port)).await?).await.map(drop)
    })
    .await
}

#[tokio::test(flavor = "multi_thread")]
async fn https_goes_through_the_proxy_unless_it_is_to_this_machine() {
    let server = Secured::start(false, &rustls::version::TLS13).await;
    let proxy = proxy(server.port).await;
    let run = |url: &str, password: &str| {
        let mut certify = server.certify(url, &["--allow-remote"]);
        certify.command.env("HTTPS_PROXY", format!("http://user:{password}@127.0.0.1:{proxy}"));
        certify.run()
    };
    assert_eq!(run("https://server.invalid/mcp", "s3cret").verdict(RULE), Pass);
    assert_eq!(run(&format!("https://localhost:{}/mcp", server.port), "mistaken").verdict(RULE), Pass);
    let refused = run("https://server.invalid/mcp", "mistaken");
    refused.could_not_run(&["the proxy", "407"]);
    assert!(!refused.stderr.contains("mistaken"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_wants_a_client_certificate() {
    for version in rustls::ALL_VERSIONS {
        let server = Secured::start(true, version).await;
        let url = format!("https://localhost:{}/mcp", server.port);
        let run = |flags: &[&str]| server.certify(&url, flags).run();
        assert_eq!(run(&["--client-cert", "client.pem"]).verdict(RULE), Pass);
        run(&[]).could_not_run(&["wants a client certificate"]);
        run(&["--client-cert", "stranger.pem"]).could_not_run(&["when it was shown the client certificate"]);
        run(&["--client-cert", "client.pem", "--client-key", "stranger.pem"]).could_not_run(&["not the certificate's"]);
        run(&["--client-cert", "root.pem"]).could_not_run(&["--client-key"]);
        let mut untrusting = server.certify(&url, &[]);
        untrusting.command.env("SSL_CERT_FILE", "stranger.pem");
        untrusting.run().could_not_run(&["unknown issuer"]);
    }
}

#[test]
fn a_program_is_told_to_reach_our_listeners_directly() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(MCPASSAY);
    command.args(["certify", "client", "--transport", "http"]).args(LEGACY).current_dir(&folder);
    command.args(["--", "sh", "-c", "echo $no_proxy $NO_PROXY >seen", "{url}"]);
    command
        .env("http_proxy", "http://proxy.invalid")
        .env("no_proxy", ".invalid")
        .env_remove("NO_PROXY")
        .output()
        .unwrap();
    let seen = std::fs::read_to_string(folder.path().join("seen")).unwrap();
    assert_eq!(Vec::from_iter(seen.split_whitespace()), [".invalid,127.0.0.1,localhost"; 2]);
}
