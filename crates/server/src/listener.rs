//! Accepts and limits gRPC connections, with TLS, the health and reflection services, and a
//! graceful shutdown. A client's address serves only to give it a fair share, and is never logged.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use paxpay_rpc::{TlsKey, v2};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tonic::Status;
use tonic::service::Routes;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use crate::budget::{Budget, MAX_MESSAGE_BYTES};
use crate::pool::{Allotment, Pool};
use crate::service::Service;
use crate::{Server, TrustedProxies};

const MAX_STREAMS_PER_CONNECTION: u32 = 2048;
/// The HTTP/2 window of a stream, which bounds what an oversized request can send before it is
/// refused. It is still wide enough for the largest policy to arrive in time.
const STREAM_WINDOW_BYTES: u32 = 256 << 10;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Ends connections that are idle or stalled, and lets a load balancer spread the others anew.
const MAX_CONNECTION_AGE: Duration = Duration::from_secs(300);
const HEALTH_INTERVAL: Duration = Duration::from_millis(250);
/// How long calls under way may take once their connection is to end.
const DRAIN: Duration = Duration::from_secs(10);

/// Where and how a validator is served.
pub struct Listener {
    /// The bound socket.
    pub socket: TcpListener,
    /// The TLS key. Without one, the validator serves plain HTTP/2.
    pub tls: Option<TlsKey>,
    /// The most connections that may be open at once. Any further one is closed immediately.
    pub max_connections: usize,
}

/// The next connection and its address. A failure to accept is logged, and tried again after a
/// pause.
pub(crate) async fn accept(socket: &TcpListener) -> (TcpStream, IpAddr) {
    loop {
        match socket.accept().await {
            Ok((stream, peer)) => return (stream, peer.ip()),
            Err(error) => tracing::warn!(%error, "cannot accept a connection"),
        }
        sleep(Duration::from_millis(100)).await;
    }
}

/// What the tasks of all connections share.
struct Shared {
    server: Arc<Server>,
    routes: Routes,
    budget: Budget,
    tls: Option<TlsKey>,
    proxies: TrustedProxies,
    stopping: watch::Sender<bool>,
}

impl Shared {
    /// Serves HTTP/2 on one connection until it closes, reaches its age limit, or the server stops.
    async fn converse(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        peer: IpAddr,
    ) {
        let mut stopping = self.stopping.subscribe();
        let service = hyper::service::service_fn(move |request: http::Request<_>| {
            let shared = self.clone();
            async move {
                let source = shared.proxies.source_of_call(peer, request.headers());
                let outcome = source
                    .calls(shared.budget.call(&shared.server, &shared.routes, request))
                    .await;
                Ok::<_, Infallible>(outcome.unwrap_or_else(Status::into_http))
            }
        });
        let mut builder = http2::Builder::new(TokioExecutor::new());
        builder
            .timer(TokioTimer::new())
            .keep_alive_interval(Duration::from_secs(30));
        builder
            .max_concurrent_streams(MAX_STREAMS_PER_CONNECTION)
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .auto_date_header(false)
            .max_header_list_size(4 << 10)
            .max_send_buf_size(16 << 10);
        let mut connection =
            std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            _ = &mut connection => return,
            _ = stopping.wait_for(|stopping| *stopping) => {}
            () = sleep(MAX_CONNECTION_AGE) => {}
        }
        connection.as_mut().graceful_shutdown();
        drop(timeout(DRAIN, connection).await);
    }

    /// Serves a new connection, after the TLS handshake if there is one. `_room` keeps it counted
    /// against the limit on connections.
    async fn welcome(self: Arc<Self>, stream: TcpStream, peer: IpAddr, _room: Allotment) {
        drop(stream.set_nodelay(true));
        if let Some(tls) = &self.tls {
            if let Ok(Ok(stream)) = timeout(HANDSHAKE_TIMEOUT, tls.acceptor().accept(stream)).await
            {
                self.converse(stream, peer).await;
            }
        } else if timeout(HANDSHAKE_TIMEOUT, stream.readable()).await.is_ok() {
            self.converse(stream, peer).await;
        }
    }
}

async fn report(health: &HealthReporter, status: ServingStatus) {
    for service in ["", v2::validator_server::SERVICE_NAME] {
        health.set_service_status(service, status).await;
    }
}

impl Server {
    /// Keeps the store under watch, and the gRPC health service in step with it.
    async fn report_health(&self, health: &HealthReporter) -> Infallible {
        let mut reported = None;
        loop {
            let is_up = self.store_watch.trouble().is_none();
            if reported.replace(is_up) != Some(is_up) {
                report(
                    health,
                    if is_up {
                        ServingStatus::Serving
                    } else {
                        ServingStatus::NotServing
                    },
                )
                .await;
            }
            sleep(HEALTH_INTERVAL).await;
        }
    }

    /// The validator's service, and reflection.
    fn routes(self: Arc<Self>) -> std::io::Result<Routes> {
        let service = v2::validator_server::ValidatorServer::new(Service::new(self))
            .max_decoding_message_size(MAX_MESSAGE_BYTES);
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(v2::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                // With these descriptors, a client such as grpcurl can show the details of a
                // refusal.
                .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
        };
        Ok(Routes::new(service)
            .add_service(reflection().build_v1().map_err(std::io::Error::other)?)
            .add_service(
                reflection()
                    .build_v1alpha()
                    .map_err(std::io::Error::other)?,
            ))
    }

    /// Serves gRPC until `shutdown` ends, then finishes the calls under way.
    pub async fn serve(
        self: Arc<Self>,
        listener: Listener,
        shutdown: impl Future<Output = ()>,
    ) -> std::io::Result<()> {
        self.serve_behind(listener, TrustedProxies::default(), shutdown)
            .await
    }

    /// Like [`Server::serve`], behind load balancers that say which client each call is from.
    pub async fn serve_behind(
        self: Arc<Self>,
        listener: Listener,
        proxies: TrustedProxies,
        shutdown: impl Future<Output = ()>,
    ) -> std::io::Result<()> {
        let Listener {
            socket,
            tls,
            max_connections,
        } = listener;
        let (health, health_service) = tonic_health::server::health_reporter();
        let routes = self.clone().routes()?.add_service(health_service);
        let shared = Arc::new(Shared {
            server: self.clone(),
            routes: routes.prepare(),
            budget: Budget::default(),
            tls,
            proxies,
            stopping: watch::Sender::new(false),
        });

        let (mut connections, room) = (JoinSet::new(), Pool::new(max_connections));
        let accepting = async {
            loop {
                tokio::select! {
                    biased;
                    Some(_) = connections.join_next() => {}
                    (stream, peer) = accept(&socket) => {
                        if let Ok(room) = room.take(shared.proxies.source_of_connection(peer), 1) {
                            connections.spawn(shared.clone().welcome(stream, peer, room));
                        }
                    }
                }
                self.metrics.connections.set(connections.len() as i64);
            }
        };
        tokio::select! {
            () = shutdown => {}
            never = self.report_health(&health) => match never {},
            never = self.announce_news() => match never {},
            () = accepting => {}
        }
        self.followers.dismiss();
        drop(socket);
        report(&health, ServingStatus::NotServing).await;
        shared.stopping.send_replace(true);
        while connections.join_next().await.is_some() {}
        Ok(())
    }
}
