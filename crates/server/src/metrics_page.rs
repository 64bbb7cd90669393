//! The plain HTTP socket for operators. It serves the metrics that Prometheus scrapes, and the
//! probes of load balancers and orchestrators.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderValue};
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use paxpay_protocol::{Completeness, Phase};
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::Server;
use crate::metrics::Labelled;

impl Server {
    fn phase_name(&self) -> &'static str {
        match self.validator.store_health().phase {
            _ if self.validator.is_succeeded() => "sealed",
            _ if self.expect_inherited().is_err() => "following",
            Some(Phase::Following | Phase::Open) => "open",
            Some(Phase::Closed) | None => "closed",
        }
    }

    /// The metrics in OpenMetrics text. This reads nothing from the store, so that a scrape still
    /// works when the store does not.
    pub(crate) fn metrics_text(&self) -> String {
        let (mut registry, metrics) = (Registry::with_prefix("paxpay"), &self.metrics);
        registry.register(
            "submissions",
            "Requests by outcome, those from peers' logs included",
            metrics.submissions.clone(),
        );
        registry.register(
            "batch_size",
            "Requests in one batch",
            metrics.batch_size.clone(),
        );
        registry.register(
            "batch_seconds",
            "Time to verify, sign and store one batch",
            metrics.batch_seconds.clone(),
        );
        registry.register(
            "connections",
            "Open connections",
            metrics.connections.clone(),
        );
        let phase = self.phase_name();
        // A validator reads no peer before it has taken over or after it has handed over, so
        // `peer_up` would mislead then.
        if matches!(phase, "open" | "closed") {
            registry.register(
                "peer_up",
                "Whether a peer's log was last read without fault",
                metrics.peers.clone(),
            );
        }
        let phases = Labelled::<Gauge>::default();
        for name in ["following", "open", "closed", "sealed"] {
            phases
                .get_or_create(&[("phase", name.into())])
                .set((name == phase).into());
        }
        registry.register(
            "phase",
            "1 for where it stands in the changes of committee",
            phases,
        );
        registry.register(
            "archive_up",
            "0 while a segment cannot be archived or read",
            metrics.archive_up.clone(),
        );
        registry.register(
            "archived_entries",
            "Log entries in the archive",
            metrics.archived_entries.clone(),
        );
        let is_up = self.store_watch.trouble().is_none();
        let store = self.validator.store_health();
        let seen = self.chain.last_seen().ok();
        let gauges = [
            (
                "chain_up",
                "Whether its chain node answers, and can be believed",
                self.validator.pool().map(|_| seen.is_some().into()),
            ),
            (
                "chain_finalized_timestamp_seconds",
                "The time of the last finalized block",
                seen.map(|(block, _)| block.time()),
            ),
            (
                "pool_era",
                "The era whose members the pool knows, as final",
                seen.map(|(_, pool)| pool.era.into()),
            ),
            (
                "pool_paused",
                "1 while the pool is paused, as final",
                seen.map(|(_, pool)| pool.is_paused.into()),
            ),
            (
                "queue_length",
                "Requests that wait for a worker",
                Some(self.queue.len() as u64),
            ),
            (
                "store_up",
                "Whether the store can be read and written",
                Some(is_up.into()),
            ),
            (
                "store_bytes",
                "The room that the store takes on its disk",
                store.bytes,
            ),
            (
                "era",
                "The number of its committee",
                Some(self.validator.era().number().into()),
            ),
            (
                "unsigned_requests",
                "Valid requests that it has found in others' logs, and has not signed",
                store.unsigned_requests,
            ),
            (
                "rebuilding",
                "1 from a recovery until its log has every certified request again",
                store
                    .completeness
                    .map(|known| (known == Completeness::Rebuilding).into()),
            ),
            (
                "awaiting_peers",
                "1 from a start until enough peers have vouched for its store",
                Some(self.validator.awaits_peers().into()),
            ),
            (
                "archive_holes",
                "Segments whose last read has failed",
                Some(self.validator.archive_holes().len() as u64),
            ),
            ("log_length", "Entries in the log", store.log_length),
            (
                "policy_epoch",
                "The epoch of the policy",
                store.policy_epoch,
            ),
            (
                "network_version",
                "The version of the network file",
                Some(self.network().config().version),
            ),
        ];
        for (name, help, value) in gauges {
            if let Some(value) = value {
                registry.register(name, help, ConstGauge::new(value as f64));
            }
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry)
            .map(|()| text)
            .unwrap_or_default()
    }
}

const MAX_CONNECTIONS: usize = 32;
const TIMEOUT: Duration = Duration::from_secs(5);
const TEXT: &str = "text/plain; charset=utf-8";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

impl Server {
    fn page(&self, path: &str) -> Response<Full<Bytes>> {
        let (status, kind, text) = match path {
            // Liveness ignores the store, since restarting the process would not repair it.
            "/healthz" => (StatusCode::OK, TEXT, "ok\n".into()),
            "/readyz" => match self.store_watch.trouble() {
                None => (StatusCode::OK, TEXT, "ok\n".into()),
                Some(cause) => (
                    StatusCode::SERVICE_UNAVAILABLE,
                    TEXT,
                    format!("the store is failing: {cause}\n"),
                ),
            },
            _ => (StatusCode::OK, OPEN_METRICS, self.metrics_text()),
        };
        let mut response = Response::new(Full::from(text));
        *response.status_mut() = status;
        response
            .headers_mut()
            .insert(CONTENT_TYPE, HeaderValue::from_static(kind));
        response
    }

    async fn answer_monitor(self: Arc<Self>, stream: TcpStream) {
        let answer = |request: Request<Incoming>| {
            std::future::ready(Ok::<_, Infallible>(self.page(request.uri().path())))
        };
        let exchange = http1::Builder::new()
            .keep_alive(false)
            .serve_connection(TokioIo::new(stream), hyper::service::service_fn(answer));
        drop(tokio::time::timeout(TIMEOUT, exchange).await);
    }

    /// Serves HTTP on `listener`, without end. `/healthz` says that the process is alive, `/readyz`
    /// whether its store works, and any other path gives the metrics. None of them waits for
    /// the store.
    pub async fn serve_metrics(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            if connections.len() == MAX_CONNECTIONS {
                connections.join_next().await;
            }
            let (stream, _) = crate::listener::accept(&listener).await;
            connections.spawn(self.clone().answer_monitor(stream));
        }
    }
}
