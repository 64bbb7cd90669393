//! Prometheus metrics. None of them says anything of a single request or client.

use paxpay_protocol::Refusal;
use paxpay_rpc::CallError;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::Server;

const OUTCOMES: [&str; 7] = [
    "accepted",
    "overloaded",
    "locked",
    "invalid_proof",
    "other_policy",
    "malformed",
    "failed",
];

type Labelled<M> = Family<[(&'static str, String); 1], M>;

pub(crate) struct Metrics {
    submissions: Labelled<Counter>,
    pub(crate) batch_size: Histogram,
    pub(crate) batch_seconds: Histogram,
    pub(crate) connections: Gauge,
    peers: Labelled<Gauge>,
}

impl Metrics {
    /// Every label starts at zero. Prometheus sees no rise in a counter whose first sample is 1.
    pub(crate) fn new(committee: usize, own: u16) -> Self {
        let metrics = Self {
            submissions: Family::default(),
            batch_size: Histogram::new(exponential_buckets(1.0, 2.0, 7)),
            batch_seconds: Histogram::new(exponential_buckets(0.005, 2.0, 10)),
            connections: Gauge::default(),
            peers: Family::default(),
        };
        for outcome in OUTCOMES {
            metrics
                .submissions
                .get_or_create(&[("outcome", outcome.into())])
                .inc_by(0);
        }
        (0..committee as u16)
            .filter(|peer| *peer != own)
            .for_each(|peer| metrics.note_peer(peer, false));
        metrics
    }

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
        self.submissions
            .get_or_create(&[("outcome", outcome.into())])
            .inc();
    }

    pub(crate) fn note_peer(&self, peer: u16, followed: bool) {
        self.peers
            .get_or_create(&[("peer", (peer + 1).to_string())])
            .set(followed.into());
    }
}

impl Server {
    /// It reads nothing from the store, so that a scrape still works when the store does not.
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
        registry.register(
            "peer_up",
            "Whether a peer's log was last read without fault",
            metrics.peers.clone(),
        );
        let (is_up, store) = (
            self.store_watch.trouble().is_none(),
            self.validator.store_health(),
        );
        let gauges = [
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
