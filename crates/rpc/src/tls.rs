//! TLS 1.3, trusted by the pins in the network file and by no certificate authority.

use std::io;
use std::sync::Arc;

use paxpay_protocol::{Bytes, Error};
use sha2::{Digest, Sha256};
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::crypto::CryptoProvider;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{DigitallySignedStruct, SignatureScheme, crypto};
use tokio_rustls::{TlsAcceptor, TlsConnector, rustls};
use zeroize::Zeroizing;

const WHAT: &str = "TLS key file";

#[allow(
    deprecated,
    reason = "ring builds with a C compiler alone; its successor is a far heavier build"
)]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(crypto::ring::default_provider())
}

fn pin_of(certificate: &CertificateDer) -> Result<Bytes<32>, rustls::Error> {
    Ok(Bytes(
        Sha256::digest(ParsedCertificate::try_from(certificate)?.subject_public_key_info()).into(),
    ))
}

fn host_of(endpoint: &str) -> &str {
    endpoint
        .rsplit_once(':')
        .map_or(endpoint, |(host, _)| host)
        .trim_matches(['[', ']'])
}

/// A validator's or a helper's TLS certificate and private key.
pub struct TlsKey {
    pin: Bytes<32>,
    acceptor: TlsAcceptor,
}

impl TlsKey {
    /// The PEM text of a new key, with a self-signed certificate for the host of `endpoint`.
    pub fn generate(endpoint: &str) -> Result<Zeroizing<String>, Error> {
        let made = rcgen::generate_simple_self_signed([host_of(endpoint).to_owned()])
            .map_err(|cause| Error::invalid("endpoint", cause))?;
        let key = Zeroizing::new(made.signing_key);
        Ok(Zeroizing::new(
            [&made.cert.pem()[..], &Zeroizing::new(key.serialize_pem())].concat(),
        ))
    }

    /// Reads PEM text that holds a certificate, any chain above it, and the private key.
    pub fn from_pem(text: &str) -> Result<Self, Error> {
        let chain: Vec<_> = CertificateDer::pem_slice_iter(text.as_bytes())
            .map_while(Result::ok)
            .collect();
        let first = chain
            .first()
            .ok_or_else(|| Error::invalid(WHAT, "it holds no certificate"))?;
        let pin = pin_of(first).map_err(|cause| Error::invalid(WHAT, cause))?;
        let key = PrivateKeyDer::from_pem_slice(text.as_bytes())
            .map_err(|_| Error::invalid(WHAT, "it holds no private key"))?;
        let builder = rustls::ServerConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&rustls::version::TLS13]);
        let config =
            builder.and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
        let mut config = config.map_err(|cause| Error::invalid(WHAT, cause))?;
        (config.alpn_protocols, config.send_tls13_tickets) = (vec![b"h2".to_vec()], 0);
        Ok(Self {
            pin,
            acceptor: Arc::new(config).into(),
        })
    }

    /// The pin that the network file lists for this key: the SHA-256 of the certificate's
    /// SubjectPublicKeyInfo.
    pub fn pin(&self) -> Bytes<32> {
        self.pin
    }

    /// The acceptor that serves TLS with this key.
    pub fn acceptor(&self) -> &TlsAcceptor {
        &self.acceptor
    }
}

/// Accepts a server whose public key has one of these pins, whatever its certificate's name, dates
/// or issuer.
#[derive(Debug)]
struct Pinned(Vec<Bytes<32>>, Arc<CryptoProvider>);

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let pinned = self
            .0
            .contains(&pin_of(certificate)?)
            .then(ServerCertVerified::assertion);
        pinned.ok_or_else(|| rustls::Error::General("its TLS key is not pinned for it".into()))
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Err(rustls::PeerIncompatible::Tls12NotOffered.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.1.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.1.signature_verification_algorithms.supported_schemes()
    }
}

pub(crate) async fn connect(
    stream: TcpStream,
    endpoint: &str,
    pins: &[Bytes<32>],
) -> io::Result<TlsStream<TcpStream>> {
    let builder = rustls::ClientConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&rustls::version::TLS13]);
    let verifier = Arc::new(Pinned(pins.to_vec(), provider()));
    let mut config = builder
        .map_err(io::Error::other)?
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    // A resumed session would link two connections to one wallet.
    (config.alpn_protocols, config.resumption) =
        (vec![b"h2".to_vec()], rustls::client::Resumption::disabled());
    let name = ServerName::try_from(host_of(endpoint).to_owned()).map_err(io::Error::other)?;
    TlsConnector::from(Arc::new(config))
        .connect(name, stream)
        .await
}
