//! A small stand-in for a bucket with Object Lock, and for a machine's metadata service, on loopback.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::{Body, to_bytes};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{Method, Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use rcgen::{CertificateParams, KeyPair};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::{ServerConfig, crypto};

use crate::postgres_access::authority;

/// The access key that the metadata service hands out.
pub const ROLE_KEY: &str = "KEYOFTHEROLE";

#[derive(Default)]
pub struct Seen {
    objects: HashMap<String, Vec<u8>>,
    /// The `authorization` header of each put that was stored.
    pub stored_by: Vec<String>,
    pub puts_without_checksum: usize,
    pub metadata_calls: usize,
}

pub struct FakeBucket {
    pub seen: Arc<Mutex<Seen>>,
    pub http: String,
    pub https: String,
    /// The PEM text of the authority that has signed the certificate at `https`.
    pub authority: String,
    _servers: JoinSet<()>,
}

fn metadata(path: &str) -> String {
    match path {
        "api/token" => "token".into(),
        "meta-data/iam/security-credentials/" => "role".into(),
        _ => serde_json::json!({
            "AccessKeyId": ROLE_KEY,
            "SecretAccessKey": "not a secret",
            "Token": "token",
            "Expiration": "2100-01-01T00:00:00Z",
        })
        .to_string(),
    }
}

async fn answer(seen: &Mutex<Seen>, request: Request<Incoming>) -> (StatusCode, Vec<u8>) {
    let (head, body) = request.into_parts();
    let body = to_bytes(Body::new(body), 16 << 20)
        .await
        .unwrap_or_default();
    let (path, mut seen) = (head.uri.path(), seen.lock());
    let header = |name| Some(head.headers.get(name)?.to_str().unwrap().to_owned());
    if let Some(path) = path.strip_prefix("/latest/") {
        seen.metadata_calls += 1;
        return (StatusCode::OK, metadata(path).into());
    }
    if head.method != Method::PUT {
        return match seen.objects.get(path) {
            Some(object) => (StatusCode::OK, object.clone()),
            None => (StatusCode::NOT_FOUND, Vec::new()),
        };
    }
    if header("x-amz-checksum-sha256") != Some(BASE64_STANDARD.encode(Sha256::digest(&body))) {
        seen.puts_without_checksum += 1;
        return (StatusCode::BAD_REQUEST, Vec::new());
    }
    seen.objects.insert(path.into(), body.into());
    seen.stored_by.extend(header("authorization"));
    (StatusCode::OK, Vec::new())
}

async fn serve(seen: Arc<Mutex<Seen>>, stream: impl AsyncRead + AsyncWrite + Unpin) {
    let seen = &seen;
    let service = service_fn(|request| async move {
        let (status, body) = answer(seen, request).await;
        Response::builder()
            .status(status)
            .header("etag", "\"1\"")
            .header("last-modified", "Mon, 01 Jan 2024 00:00:00 GMT")
            .body(Body::from(body))
    });
    let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
    drop(connection.await);
}

impl FakeBucket {
    #[allow(deprecated, reason = "ring, as in paxpay-rpc")]
    pub async fn start() -> Self {
        let (ours, key) = (authority("the bucket's"), KeyPair::generate().unwrap());
        let terms = CertificateParams::new(["127.0.0.1".into()]).unwrap();
        let chain = vec![terms.signed_by(&key, &ours).unwrap().der().clone()];
        let tls = ServerConfig::builder_with_provider(crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, PrivateKeyDer::Pkcs8(key.serialize_der().into()));
        let tls = TlsAcceptor::from(Arc::new(tls.unwrap()));

        let (seen, mut servers) = (Arc::<Mutex<Seen>>::default(), JoinSet::new());
        let mut addresses = Vec::new();
        for tls in [None, Some(tls)] {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let seen = seen.clone();
            addresses.push(listener.local_addr().unwrap());
            servers.spawn(async move {
                while let Ok((stream, _)) = listener.accept().await {
                    match &tls {
                        None => drop(tokio::spawn(serve(seen.clone(), stream))),
                        Some(tls) => {
                            if let Ok(stream) = tls.accept(stream).await {
                                tokio::spawn(serve(seen.clone(), stream));
                            }
                        }
                    }
                }
            });
        }
        Self {
            seen,
            http: format!("http://{}", addresses[0]),
            https: format!("https://{}", addresses[1]),
            authority: ours.pem(),
            _servers: servers,
        }
    }
}
