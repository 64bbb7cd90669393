//! TLS to PostgreSQL, whose certificate is always checked.

use std::path::PathBuf;
use std::sync::Arc;

use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_rustls::rustls;
use tokio_rustls::rustls::client::WebPkiServerVerifier;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use crate::Result;

#[derive(Debug)]
pub(super) enum Roots {
    File(PathBuf),
    /// The authorities that the operating system trusts.
    System,
}

pub(super) struct Trust {
    pub(super) roots: Roots,
    /// Whether the certificate must name the host, as `verify-full` asks and `verify-ca` does not.
    pub(super) checks_name: bool,
}

impl Roots {
    fn load(&self) -> Result<RootCertStore> {
        let (certificates, place) = match self {
            Self::System => (
                rustls_native_certs::load_native_certs().certs,
                "the system's store".into(),
            ),
            Self::File(path) => {
                let text = crate::files::read(path)?;
                let certificates =
                    CertificateDer::pem_slice_iter(text.as_bytes()).map_while(Result::ok);
                (certificates.collect(), path.display().to_string())
            }
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        if roots.is_empty() {
            Err(format!("{place} holds no certificate").into())
        } else {
            Ok(roots)
        }
    }
}

/// Accepts a certificate of a trusted authority whatever host it names, as `verify-ca` asks.
/// Ignoring a wrong name is safe, since rustls looks at the name only once the chain is good.
#[derive(Debug)]
struct AnyName(Arc<WebPkiServerVerifier>);

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self
            .0
            .verify_server_cert(certificate, chain, name, ocsp, now)
        {
            Err(rustls::Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) => Ok(ServerCertVerified::assertion()),
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.0
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.0
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}

/// The TLS connector for `trust`. A connection in the clear has no `trust`, and gets a connector
/// that it never uses.
#[allow(deprecated, reason = "ring, as in paxpay-rpc")]
pub(super) fn connector(trust: Option<&Trust>) -> Result<MakeRustlsConnect> {
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let roots = Arc::new(trust.map_or(Ok(RootCertStore::empty()), |trust| trust.roots.load())?);
    let mut config = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots.clone())
        .with_no_client_auth();
    if trust.is_some_and(|trust| !trust.checks_name) {
        let whole_check = WebPkiServerVerifier::builder_with_provider(roots, provider).build()?;
        config
            .dangerous()
            .set_certificate_verifier(Arc::new(AnyName(whole_check)));
    }
    Ok(MakeRustlsConnect::new(config))
}
