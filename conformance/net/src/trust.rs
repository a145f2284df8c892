//! Which servers are believed: those under the system's roots, or under `SSL_CERT_FILE` and `SSL_CERT_DIR`.

use std::io;
use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use url::Url;

use crate::Socket;

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// Settings that show no client certificate.
pub(crate) fn config() -> io::Result<ClientConfig> {
    static CONFIG: LazyLock<Result<ClientConfig, String>> = LazyLock::new(|| {
        let found = rustls_native_certs::load_native_certs();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(found.certs.iter().cloned());
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build().map_err(|_| {
            let cause = found.errors.first().map(|cause| format!(" ({cause})")).unwrap_or_default();
            format!("found no certificate to trust{cause}: SSL_CERT_FILE must name a PEM file of them")
        })?;
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let verifier = Arc::new(Verifier { chains, trusted: found.certs });
        let builder = builder.map_err(|cause| cause.to_string())?.dangerous();
        Ok(builder.with_custom_certificate_verifier(verifier).with_no_client_auth())
    });
    CONFIG.clone().map_err(io::Error::other)
}

pub(crate) async fn handshake<S: Socket>(config: ClientConfig, url: &Url, socket: S) -> io::Result<TlsStream<S>> {
    let name = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
    let name = ServerName::try_from(name).map_err(io::Error::other)?;
    TlsConnector::from(Arc::new(config)).connect(name, socket).await.map_err(|error| {
        match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(Error::InvalidCertificate(CertificateError::UnknownIssuer)) => io::Error::other(
                "its certificate is from an unknown issuer: name the issuer's, or a self-signed one, in SSL_CERT_FILE",
            ),
            _ => error,
        }
    })
}

/// The usual checks, but a server may also show a trusted certificate itself. `openssl req -x509` marks a self-signed
/// one as a CA's, which webpki allows no server.
#[derive(Debug)]
struct Verifier {
    chains: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.chains.verify_server_cert(own, intermediates, name, ocsp, now) {
            // webpki has checked the dates before it comes to this.
            Err(Error::InvalidCertificate(CertificateError::Other(cause)))
                if matches!(cause.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)) =>
            {
                if !self.trusted.iter().any(|trusted| trusted[..] == own[..]) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
                verify_server_name(&ParsedCertificate::try_from(own)?, name).map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};

    use super::*;

    fn self_signed(last_year: i32) -> CertificateDer<'static> {
        let mut params = CertificateParams::new(["localhost".to_owned()]).unwrap();
        (params.is_ca, params.not_after) = (IsCa::Ca(BasicConstraints::Unconstrained), date_time_ymd(last_year, 1, 1));
        params.self_signed(&KeyPair::generate().unwrap()).unwrap().der().clone()
    }

    #[test]
    fn a_self_signed_certificate_must_be_trusted_current_and_for_the_host() {
        let (good, expired, stranger) = (self_signed(4000), self_signed(2000), self_signed(4000));
        let (mut roots, trusted) = (RootCertStore::empty(), vec![good.clone(), expired.clone()]);
        roots.add_parsable_certificates(trusted.clone());
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build().unwrap();
        let verifier = Verifier { chains, trusted };
        let holds = |certificate, name: &str| {
            verifier.verify_server_cert(certificate, &[], &name.try_into().unwrap(), &[], UnixTime::now()).is_ok()
        };
        assert!(holds(&good, "localhost"));
        assert!(!holds(&good, "other.invalid") && !holds(&expired, "localhost") && !holds(&stranger, "localhost"));
    }
}
