//! Prometheus metrics. None of them says anything of a single request or client.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::Full;
use hyper_util::rt::TokioIo;
use paxpay_protocol::Refusal;
use paxpay_rpc::{CallError, ValidatorApi};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge};
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;

use crate::Server;

type Labelled<M> = Family<[(&'static str, String); 1], M>;

pub(crate) struct Metrics {
    submissions: Labelled<Counter>,
    pub(crate) batch_size: Histogram,
    pub(crate) batch_seconds: Histogram,
    pub(crate) connections: Gauge,
    peers: Labelled<Gauge>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            submissions: Family::default(),
            batch_size: Histogram::new(exponential_buckets(1.0, 2.0, 7)),
            batch_seconds: Histogram::new(exponential_buckets(0.005, 2.0, 10)),
            connections: Gauge::default(),
            peers: Family::default(),
        }
    }
}

impl Metrics {
    pub(crate) fn count<T>(&self, outcome: &Result<T, CallError>) {
        let outcome = match outcome {
            Ok(_) => "accepted",
            Err(CallError::Overloaded) => "overloaded",
            Err(CallError::Refused(Refusal::Locked { .. })) => "locked",
            Err(CallError::Refused(Refusal::InvalidProof)) => "invalid_proof",
            Err(CallError::Refused(Refusal::PolicyReplaced { .. } | Refusal::Behind { .. })) => {
                "other_policy"
            }
            Err(CallError::Refused(_)) => "malformed",
            Err(_) => "failed",
        };
        self.submissions.get_or_create(&[("outcome", outcome.into())]).inc();
    }

    pub(crate) fn note_peer(&self, peer: u16, followed: bool) {
        self.peers.get_or_create(&[("peer", (peer + 1).to_string())]).set(followed.into());
    }
}

impl Server {
    async fn metrics_text(&self) -> String {
        let (mut registry, metrics) = (Registry::with_prefix("paxpay"), &self.metrics);
        registry.register(
            "submissions",
            "Requests by outcome, those from peers' logs included",
            metrics.submissions.clone(),
        );
        registry.register("batch_size", "Requests in one batch", metrics.batch_size.clone());
        registry.register(
            "batch_seconds",
            "Time to verify, sign and store one batch",
            metrics.batch_seconds.clone(),
        );
        registry.register("connections", "Open connections", metrics.connections.clone());
        registry.register(
            "peer_up",
            "Whether a peer's log was last read without fault",
            metrics.peers.clone(),
        );
        let status = self.status().await.ok();
        let gauges = [
            ("queue_length", "Requests that wait for a worker", Some(self.queue.len() as u64)),
            ("store_up", "Whether the store answers", Some(status.is_some().into())),
            ("log_length", "Entries in the log", status.as_ref().map(|status| status.log_length)),
            (
                "policy_epoch",
                "The epoch of the policy",
                status.as_ref().map(|status| status.policy.terms.epoch),
            ),
            (
                "network_version",
                "The version of the network file",
                status.as_ref().map(|status| status.network_version),
            ),
        ];
        for (name, help, value) in gauges {
            value.into_iter().for_each(|value| {
                registry.register(
                    name,
                    help,
                    prometheus_client::metrics::gauge::ConstGauge::new(value as f64),
                )
            });
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).map(|()| text).unwrap_or_default()
    }

    /// Answers every HTTP request on `listener` with the metrics, one at a time and without end.
    pub async fn serve_metrics(self: Arc<Self>, listener: TcpListener) {
        loop {
            let stream = crate::listener::accept(&listener).await;
            let answer = hyper::service::service_fn(|_| async {
                let mut response =
                    http::Response::new(Full::new(bytes::Bytes::from(self.metrics_text().await)));
                let kind = http::HeaderValue::from_static(
                    "application/openmetrics-text; version=1.0.0; charset=utf-8",
                );
                response.headers_mut().insert(http::header::CONTENT_TYPE, kind);
                Ok::<_, Infallible>(response)
            });
            let scrape = hyper::server::conn::http1::Builder::new()
                .keep_alive(false)
                .serve_connection(TokioIo::new(stream), answer);
            drop(tokio::time::timeout(Duration::from_secs(5), scrape).await);
        }
    }
}
