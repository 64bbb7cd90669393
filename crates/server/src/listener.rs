//! Connections: TLS, their number and their lifetime, health, reflection, and the drain at the end.
//! A client's address is dropped where it is accepted, so that nothing can log it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use paxpay_rpc::v1::{DESCRIPTORS, validator_server};
use paxpay_rpc::{CallError, TlsKey, ValidatorApi};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tonic::{Status, service::Routes};
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use crate::Server;
use crate::budget::{Budget, MAX_MESSAGE_BYTES};
use crate::service::Service;

const MAX_STREAMS_PER_CONNECTION: u32 = 2048;
/// What an oversized request can send before it is refused. It still lets the largest list through in time.
const STREAM_WINDOW_BYTES: u32 = 256 << 10;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Ends connections that are idle or stalled, and lets a load balancer spread the others anew.
const MAX_CONNECTION_AGE: Duration = Duration::from_secs(300);
/// How long calls under way may take once their connection is to end.
const DRAIN: Duration = Duration::from_secs(10);

/// Where and how a validator is served.
pub struct Listener {
    /// The bound socket.
    pub socket: TcpListener,
    /// Without one, it serves plain HTTP/2.
    pub tls: Option<TlsKey>,
    /// Further connections are closed at once.
    pub max_connections: usize,
}

pub(crate) async fn accept(socket: &TcpListener) -> TcpStream {
    loop {
        match socket.accept().await {
            Ok((stream, _)) => return stream,
            Err(error) => tracing::warn!(%error, "cannot accept a connection"),
        }
        sleep(Duration::from_millis(100)).await;
    }
}

struct Shared {
    server: Arc<Server>,
    routes: Routes,
    budget: Budget,
    tls: Option<TlsKey>,
    stopping: watch::Sender<bool>,
}

impl Shared {
    async fn converse(self: Arc<Self>, stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) {
        let mut stopping = self.stopping.subscribe();
        let service = hyper::service::service_fn(move |request| {
            let shared = self.clone();
            async move {
                Ok::<_, Infallible>(
                    shared
                        .budget
                        .call(&shared.server, &shared.routes, request)
                        .await
                        .unwrap_or_else(Status::into_http),
                )
            }
        });
        let mut builder = http2::Builder::new(TokioExecutor::new());
        builder.timer(TokioTimer::new()).keep_alive_interval(Duration::from_secs(30));
        builder
            .max_concurrent_streams(MAX_STREAMS_PER_CONNECTION)
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .auto_date_header(false)
            .max_header_list_size(4 << 10)
            .max_send_buf_size(16 << 10);
        let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            _ = &mut connection => return,
            _ = stopping.wait_for(|stopping| *stopping) => {}
            () = sleep(MAX_CONNECTION_AGE) => {}
        }
        connection.as_mut().graceful_shutdown();
        drop(timeout(DRAIN, connection).await);
    }

    async fn welcome(self: Arc<Self>, stream: TcpStream) {
        drop(stream.set_nodelay(true));
        if let Some(tls) = &self.tls {
            if let Ok(Ok(stream)) = timeout(HANDSHAKE_TIMEOUT, tls.acceptor().accept(stream)).await {
                self.converse(stream).await;
            }
        } else if timeout(HANDSHAKE_TIMEOUT, stream.readable()).await.is_ok() {
            self.converse(stream).await;
        }
    }
}

async fn report(health: &HealthReporter, status: ServingStatus) {
    for service in ["", validator_server::SERVICE_NAME] {
        health.set_service_status(service, status).await;
    }
}

impl Server {
    /// Follows the store's health, and the network file that other replicas store.
    async fn watch_store(&self, health: &HealthReporter) -> Infallible {
        loop {
            let reloaded = self.blocking(&self.lanes.own, |validator| validator.reload_network()).await;
            let up = reloaded.is_ok() && !matches!(self.status().await, Err(CallError::Unavailable(_)));
            report(health, if up { ServingStatus::Serving } else { ServingStatus::NotServing }).await;
            sleep(Duration::from_secs(1)).await;
        }
    }

    /// Serves gRPC until `shutdown` ends, then finishes the calls under way.
    pub async fn serve(
        self: Arc<Self>,
        listener: Listener,
        shutdown: impl Future<Output = ()>,
    ) -> std::io::Result<()> {
        let Listener { socket, tls, max_connections } = listener;
        let (health, health_service) = tonic_health::server::health_reporter();
        let reflection = || {
            let builder = tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(DESCRIPTORS);
            builder.register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let routes = Routes::new(
            validator_server::ValidatorServer::new(Service::new(self.clone()))
                .max_decoding_message_size(MAX_MESSAGE_BYTES),
        )
        .add_service(health_service)
        .add_service(reflection().build_v1().map_err(std::io::Error::other)?)
        .add_service(reflection().build_v1alpha().map_err(std::io::Error::other)?);
        let shared = Arc::new(Shared {
            server: self.clone(),
            routes: routes.prepare(),
            budget: Budget::default(),
            tls,
            stopping: watch::Sender::new(false),
        });

        let mut connections = JoinSet::new();
        let accepting = async {
            loop {
                tokio::select! {
                    biased;
                    Some(_) = connections.join_next() => {}
                    stream = accept(&socket) => if connections.len() < max_connections {
                        connections.spawn(shared.clone().welcome(stream));
                    },
                }
                self.metrics.connections.set(connections.len() as i64);
            }
        };
        tokio::select! {
            () = shutdown => {}
            never = self.watch_store(&health) => match never {},
            () = accepting => {}
        }
        drop(socket);
        report(&health, ServingStatus::NotServing).await;
        shared.stopping.send_replace(true);
        while connections.join_next().await.is_some() {}
        Ok(())
    }
}
