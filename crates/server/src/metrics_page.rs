//! The text that Prometheus scrapes.

use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

use crate::server::Server;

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
        registry.register(
            "archive_up",
            "0 while a segment that is due cannot be archived",
            metrics.archive_up.clone(),
        );
        registry.register(
            "archived_entries",
            "Log entries in the archive",
            metrics.archived_entries.clone(),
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
