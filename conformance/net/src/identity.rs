//! The client certificate of this process, and what to say when a server wants one.

use std::io;
use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use rustls::SignatureScheme;
use rustls::client::ResolvesClientCert;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use url::Url;

use crate::{Socket, trust};

static IDENTITY: OnceLock<Arc<CertifiedKey>> = OnceLock::new();
static LACKED: AtomicBool = AtomicBool::new(false);

/// Shows this chain from now on to every server that asks for one. Both texts are PEM, and no error quotes them.
pub fn use_certificate(chain: &str, key: &str) -> Result<(), &'static str> {
    let chain: Option<Vec<_>> = CertificateDer::pem_slice_iter(chain.as_bytes()).map(Result::ok).collect();
    let chain = chain.filter(|chain| !chain.is_empty()).ok_or("there is no certificate in PEM")?;
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
        .map_err(|_| "there is no unencrypted private key in PEM: name its file with --client-key")?;
    let identity = CertifiedKey::from_der(chain, key, &trust::provider()).map_err(|cause| match cause {
        rustls::Error::InconsistentKeys(_) => "the key is not the certificate's",
        rustls::Error::InvalidCertificate(_) => "the certificate is damaged, or is not of X.509 version 3",
        _ => "the key is damaged, or is not RSA, P-256, P-384 or Ed25519",
    })?;
    IDENTITY.get_or_init(|| identity.into());
    Ok(())
}

/// Whether a server has asked for a certificate when there was none. Some go on without, and refuse in HTTP.
pub fn lacked_certificate() -> bool {
    LACKED.load(Relaxed)
}

pub(crate) async fn handshake(url: &Url, socket: Box<dyn Socket>) -> io::Result<Box<dyn Socket>> {
    let (mut config, request) = (trust::config()?, Arc::new(CertificateRequest::default()));
    config.client_auth_cert_resolver = request.clone();
    let stream = trust::handshake(config, url, socket).await.map_err(|error| request.explain(error))?;
    LACKED.fetch_or(request.was_made.load(Relaxed) && IDENTITY.get().is_none(), Relaxed);
    Ok(if request.was_made.load(Relaxed) {
        Box::new(Unconfirmed { stream, request: Some(request) })
    } else {
        Box::new(stream)
    })
}

/// Notes whether one connection's server asks for a certificate.
#[derive(Debug, Default)]
struct CertificateRequest {
    was_made: AtomicBool,
}

impl CertificateRequest {
    fn explain(&self, error: io::Error) -> io::Error {
        match IDENTITY.get() {
            _ if !self.was_made.load(Relaxed) || !is_hangup(&error) => error,
            Some(_) => io::Error::other("the server hung up when it was shown the client certificate of --client-cert"),
            None => io::Error::other("the server wants a client certificate: give --client-cert and --client-key"),
        }
    }
}

/// Whether it was the server that ended the connection, and not we, over its certificate say.
fn is_hangup(error: &io::Error) -> bool {
    matches!(error.get_ref().and_then(|cause| cause.downcast_ref()), Some(rustls::Error::AlertReceived(_)))
        || !matches!(error.kind(), io::ErrorKind::InvalidData | io::ErrorKind::Other)
}

impl ResolvesClientCert for CertificateRequest {
    fn resolve(&self, _issuers: &[&[u8]], _schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.was_made.store(true, Relaxed);
        IDENTITY.get().cloned()
    }

    fn has_certs(&self) -> bool {
        IDENTITY.get().is_some()
    }
}

/// In TLS 1.3 a server judges the client's certificate after the handshake, so only its first byte shows its consent.
struct Unconfirmed<S> {
    stream: S,
    /// Until that byte.
    request: Option<Arc<CertificateRequest>>,
}

impl<S> Unconfirmed<S> {
    fn explain(&self, error: io::Error) -> io::Error {
        if let Some(request) = &self.request { request.explain(error) } else { error }
    }
}

impl<S: Socket> AsyncRead for Unconfirmed<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer)).map_err(|error| self.explain(error))?;
        if self.request.is_some() && buffer.filled().len() == before {
            return Poll::Ready(Err(self.explain(io::ErrorKind::UnexpectedEof.into())));
        }
        self.request = None;
        Poll::Ready(Ok(()))
    }
}

impl<S: Socket> AsyncWrite for Unconfirmed<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes).map_err(|error| self.explain(error))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx).map_err(|error| self.explain(error))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
