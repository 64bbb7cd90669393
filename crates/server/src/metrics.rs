//! Prometheus metrics. None of them reveals anything about a single request or client.

use paxpay_protocol::{Era, Refusal};
use paxpay_rpc::CallError;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

const OUTCOMES: [&str; 10] = [
    "accepted",
    "overloaded",
    "locked",
    "invalid_proof",
    "other_policy",
    "sealed",
    "waiting",
    "not_on_chain",
    "malformed",
    "failed",
];

pub(crate) type Labelled<M> = Family<[(&'static str, String); 1], M>;

pub(crate) struct Metrics {
    pub(crate) submissions: Labelled<Counter>,
    pub(crate) batch_size: Histogram,
    pub(crate) batch_seconds: Histogram,
    pub(crate) connections: Gauge,
    pub(crate) peers: Labelled<Gauge>,
    pub(crate) archive_up: Gauge,
    pub(crate) archived_entries: Gauge,
}

impl Metrics {
    /// Creates every labelled series at zero, because Prometheus sees no rise in a counter whose
    /// first sample is 1.
    pub(crate) fn new(era: Era, own: u16) -> Self {
        let metrics = Self {
            submissions: Family::default(),
            batch_size: Histogram::new(exponential_buckets(1.0, 2.0, 7)),
            batch_seconds: Histogram::new(exponential_buckets(0.005, 2.0, 10)),
            connections: Gauge::default(),
            peers: Family::default(),
            archive_up: Gauge::default(),
            archived_entries: Gauge::default(),
        };
        metrics.archive_up.set(1);
        for outcome in OUTCOMES {
            metrics
                .submissions
                .get_or_create(&[("outcome", outcome.into())])
                .inc_by(0);
        }
        era.seats()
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
            Err(CallError::Refused(Refusal::Sealed)) => "sealed",
            Err(CallError::Refused(Refusal::NotOnChain)) => "not_on_chain",
            Err(CallError::Refused(_)) => "malformed",
            Err(_) => "failed",
        };
        self.count_as(outcome);
    }

    /// Counts a request that came before the validator had heard from its peers, or had taken over.
    pub(crate) fn count_early(&self) {
        self.count_as("waiting");
    }

    fn count_as(&self, outcome: &str) {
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
