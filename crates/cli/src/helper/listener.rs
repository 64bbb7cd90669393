//! Connections, and the limits on them. They bound the queue too, since each carries one call at a
//! time.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use paxpay_rpc::TlsKey;
use paxpay_rpc::helper::CALL_TIMEOUT;
use paxpay_rpc::helper::helper_server::HelperServer;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tower::ServiceExt;

use super::service::Service;
use super::work::Work;

/// Further connections are closed at once.
const MAX_CONNECTIONS: usize = 16;
/// The share of the largest circuit is 22 MB.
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

/// Serves until it is dropped. A helper keeps nothing, so it can be stopped at any time.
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
