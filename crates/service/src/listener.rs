//! Accepts and limits connections, with TLS if the operator has given a certificate.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use paxpay_sdk::{Error, ErrorKind, Result, WAITING};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::config::Exposure;

const MAX_CONNECTIONS: usize = 4096;
/// This does not apply on loopback or behind a proxy, where all connections have one source.
const MAX_CONNECTIONS_OF_SOURCE: usize = 128;
const MAX_HEAD_BYTES: usize = 16 << 10;
/// How long a client may take over the TLS handshake, and may be silent before a request's head is whole.
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// Ends connections whose clients do not read their answers.
const MAX_CONNECTION_AGE: Duration = Duration::from_secs(600);
/// How long a request under way may take once its connection is to end.
const DRAIN: Duration = Duration::from_secs(30);

/// The operator's certificate, which is read again when it has been renewed.
pub(crate) struct Tls {
    files: [PathBuf; 2],
    changed: [Option<SystemTime>; 2],
    acceptor: TlsAcceptor,
}

fn change_times(files: &[PathBuf; 2]) -> [Option<SystemTime>; 2] {
    files
        .each_ref()
        .map(|file| file.metadata().and_then(|about| about.modified()).ok())
}

fn unusable<E: std::fmt::Display>(file: &Path) -> impl Fn(E) -> Error {
    move |cause| ErrorKind::InvalidInput.because(format!("{}: {cause}", file.display()))
}

impl Tls {
    #[allow(deprecated, reason = "ring, as in paxpay-rpc")]
    pub(crate) fn read(files: [PathBuf; 2]) -> Result<Self> {
        let (changed, [certificate, key]) = (change_times(&files), &files);
        let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
        let (chain, secret) = (
            chain.map_err(unusable(certificate))?,
            PrivateKeyDer::from_pem_file(key).map_err(unusable(key))?,
        );
        let config = ServerConfig::builder_with_provider(Arc::new(ring::default_provider()))
            .with_safe_default_protocol_versions()
            .and_then(|builder| {
                builder
                    .with_no_client_auth()
                    .with_single_cert(chain, secret)
            });
        let acceptor = Arc::new(config.map_err(unusable(certificate))?).into();
        Ok(Self {
            files,
            changed,
            acceptor,
        })
    }

    fn current(&mut self) -> TlsAcceptor {
        let changed = change_times(&self.files);
        if changed != self.changed {
            self.changed = changed;
            match Self::read(self.files.clone()) {
                Ok(renewed) => *self = renewed,
                Err(error) => {
                    tracing::warn!(target: WAITING, "The earlier certificate stays in use: {error}")
                }
            }
        }
        self.acceptor.clone()
    }
}

/// Counts one connection against its source, for as long as it is open.
struct Admission {
    counts: Arc<Mutex<HashMap<IpAddr, usize>>>,
    source: IpAddr,
}

impl Admission {
    fn take(
        counts: &Arc<Mutex<HashMap<IpAddr, usize>>>,
        peer: IpAddr,
        most: usize,
    ) -> Option<Self> {
        // One customer of IPv6 has a whole /64.
        let source = match peer.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        let mut locked = counts.lock();
        let count = locked.entry(source).or_default();
        (*count < most).then(|| {
            *count += 1;
            Self {
                counts: counts.clone(),
                source,
            }
        })
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        let mut counts = self.counts.lock();
        if let Some(count @ 2..) = counts.remove(&self.source) {
            counts.insert(self.source, count - 1);
        }
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    routes: Router,
    mut stopping: watch::Receiver<bool>,
) {
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIMEOUT)
        .max_buf_size(MAX_HEAD_BYTES);
    let mut connection = std::pin::pin!(
        builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes))
    );
    tokio::select! {
        _ = &mut connection => return,
        _ = stopping.changed() => {}
        () = sleep(MAX_CONNECTION_AGE) => {}
    }
    connection.as_mut().graceful_shutdown();
    drop(timeout(DRAIN, connection).await);
}

async fn welcome(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    routes: Router,
    stopping: watch::Receiver<bool>,
    _counted: Admission,
) {
    drop(stream.set_nodelay(true));
    match tls {
        None => converse(stream, routes, stopping).await,
        Some(tls) => {
            if let Ok(Ok(stream)) = timeout(HEAD_TIMEOUT, tls.accept(stream)).await {
                converse(stream, routes, stopping).await;
            }
        }
    }
}

pub(crate) struct Listener {
    pub(crate) socket: TcpListener,
    pub(crate) tls: Option<Tls>,
    pub(crate) exposure: Exposure,
}

impl Listener {
    /// Serves until `stopping` is set, and then finishes the requests under way.
    pub(crate) async fn serve(mut self, routes: Router, stopping: watch::Receiver<bool>) {
        let (mut connections, counts, mut stop) =
            (JoinSet::new(), Arc::default(), stopping.clone());
        loop {
            let accepted = tokio::select! {
                accepted = self.socket.accept() => accepted,
                Some(_) = connections.join_next() => continue,
                _ = stop.changed() => break,
            };
            // The process is out of files, or the client has gone already.
            let Ok((stream, peer)) = accepted else {
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            let is_shared =
                self.exposure == Exposure::BehindProxy || peer.ip().to_canonical().is_loopback();
            let most = if is_shared {
                MAX_CONNECTIONS
            } else {
                MAX_CONNECTIONS_OF_SOURCE
            };
            if let Some(counted) = Admission::take(&counts, peer.ip(), most)
                .filter(|_| connections.len() < MAX_CONNECTIONS)
            {
                let tls = self.tls.as_mut().map(Tls::current);
                connections.spawn(welcome(
                    stream,
                    tls,
                    routes.clone(),
                    stopping.clone(),
                    counted,
                ));
            }
        }
        drop(self.socket);
        while connections.join_next().await.is_some() {}
    }
}
