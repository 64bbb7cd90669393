//! A helper's server: its TLS key, its connections, and its one gRPC call.
//!
//! Each connection carries one call at a time, so the limit on connections also bounds the queue of
//! shares. The shares are worked on one by one, in the order of their arrival.

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use paxpay_client::{Error, ErrorKind, Result, read_text, write_private};
use paxpay_protocol::Bytes;
use paxpay_rpc::TlsKey;
use paxpay_rpc::helper::helper_server::HelperServer;
use paxpay_rpc::helper::{CALL_TIMEOUT, SumReply, SumRequest, helper_server, sum_request};
use paxpay_snark::shared::Share;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tonic::{Request, Response, Status};
use tower::ServiceExt;

use super::work::Work;

/// The most connections that are open at a time. Further ones are closed at once.
const MAX_CONNECTIONS: usize = 16;
/// The limit on a request leaves room for the share of the largest circuit, which is 22 MB.
const MAX_REQUEST_BYTES: usize = 32 << 20;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

async fn converse(stream: TcpStream, tls: Arc<TlsKey>, server: HelperServer<Service>) {
    drop(stream.set_nodelay(true));
    let Ok(Ok(stream)) = timeout(HANDSHAKE_TIMEOUT, tls.acceptor().accept(stream)).await else {
        return;
    };
    let service = hyper::service::service_fn(move |request| server.clone().oneshot(request));
    let mut builder = http2::Builder::new(TokioExecutor::new());
    builder
        .max_concurrent_streams(1)
        .max_header_list_size(4 << 10);
    drop(
        timeout(
            CALL_TIMEOUT,
            builder.serve_connection(TokioIo::new(stream), service),
        )
        .await,
    );
}

/// Serves wallets on `socket` until the future is dropped. A helper stores nothing, so it can be
/// stopped at any time.
pub async fn serve(socket: TcpListener, tls: TlsKey, work: Arc<dyn Work>) -> Infallible {
    let server = HelperServer::new(Service::new(work)).max_decoding_message_size(MAX_REQUEST_BYTES);
    let (tls, mut connections) = (Arc::new(tls), JoinSet::new());
    loop {
        let accepted = socket.accept().await;
        while connections.try_join_next().is_some() {}
        match accepted {
            Ok((stream, _)) if connections.len() < MAX_CONNECTIONS => {
                connections.spawn(converse(stream, tls.clone(), server.clone()));
            }
            Ok(_) => {}
            // The process is out of files, or the caller has gone already.
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
}

/// Reads the helper's TLS key from a PEM file, and first makes the file if there is none. Wallets
/// know a helper by this key's pin.
pub fn open_tls_key(path: &Path) -> Result<TlsKey> {
    if !path.try_exists()? {
        // Wallets go by the pin, and never read the certificate's name.
        write_private(path, TlsKey::generate("helper")?.as_bytes())?;
    }
    TlsKey::from_pem(&read_text(path)?).map_err(|cause| Error::from(cause).at(path.display()))
}

pub(crate) struct Service {
    work: Arc<dyn Work>,
    /// The lock that gives all the cores to one share at a time, in the order of their arrival.
    turn: Arc<Mutex<()>>,
}

impl Service {
    pub(crate) fn new(work: Arc<dyn Work>) -> Self {
        Self {
            work,
            turn: Arc::default(),
        }
    }
}

fn checked(request: SumRequest) -> Option<(Bytes<32>, Share)> {
    let share = match request.share? {
        sum_request::Share::Seed(seed) => Share::Seed(<[u8; 32]>::try_from(seed).ok()?.into()),
        sum_request::Share::Values(values) => Share::Values(values.into()),
    };
    Some((Bytes(request.proving_key_hash.try_into().ok()?), share))
}

#[async_trait]
impl helper_server::Helper for Service {
    async fn sum(&self, request: Request<SumRequest>) -> Result<Response<SumReply>, Status> {
        let (key_hash, share) = checked(request.into_inner()).ok_or_else(|| {
            Status::invalid_argument(
                "it needs a key's hash of 32 bytes, and values or a seed of 32 bytes",
            )
        })?;
        let (turn, work) = (self.turn.clone().lock_owned().await, self.work.clone());
        // A caller who hangs up cannot stop the work, so the task holds the lock, and not the call.
        let job = tokio::spawn(async move {
            let _turn = turn;
            work.sum(key_hash, share).await
        });
        match job
            .await
            .map_err(|_| Status::internal("the work stopped"))?
        {
            Ok(sums) => Ok(Response::new(SumReply { sums })),
            Err(error) => Err(match error.kind() {
                ErrorKind::InvalidInput => Status::invalid_argument(error.to_string()),
                ErrorKind::NotFound => Status::not_found(error.to_string()),
                _ => {
                    // The cause names this machine's folders, so it goes to the log and not to the
                    // caller.
                    tracing::warn!(target: paxpay_client::WAITING, "A share was refused: {error}");
                    Status::unavailable("it cannot get the proving key")
                }
            }),
        }
    }
}
