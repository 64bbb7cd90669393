//! The metrics and the probes.

use paxpay_testkit::{configure, free_ports};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::running::*;
use crate::support::*;

on_both_stores!(v12_labels_start_at_zero_and_the_stores_size_is_a_metric);

/// The whole reply, which is empty if the validator gave up on it.
pub async fn get(socket: &str, path: &str) -> String {
    let (mut stream, mut reply) = (TcpStream::connect(socket).await.unwrap(), String::new());
    stream
        .write_all(format!("GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n").as_bytes())
        .await
        .unwrap();
    stream.read_to_string(&mut reply).await.unwrap();
    reply
}

/// The metrics that the alert rules use.
pub fn alerted_metrics() -> impl Iterator<Item = &'static str> {
    let words =
        include_str!("../../deploy/alerts.yml").split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with("paxpay_"))
}

pub fn is_of_pool(metric: &str) -> bool {
    metric.starts_with("paxpay_chain_") || metric.starts_with("paxpay_pool_")
}

async fn monitored(store: Store, validators: usize) -> (Live, String) {
    let mut live = Live::on(store, &blueprint(false, validators)).await;
    let socket = format!("127.0.0.1:{}", free_ports(1).unwrap());
    configure(
        &live.shell.path(config(0)),
        "metrics",
        format!("{socket:?}"),
    )
    .unwrap();
    live.cluster.restart(0).await.unwrap();
    (live, socket)
}

async fn v12_labels_start_at_zero_and_the_stores_size_is_a_metric(store: Store) {
    let (live, socket) = monitored(store, 2).await;
    let page = get(&socket, "/metrics").await;
    assert!(
        page.contains("{outcome=\"failed\"} 0\n") && page.contains("paxpay_peer_up{peer=\"2\"}"),
        "{page}"
    );
    let size = async || {
        let page = get(&socket, "/metrics").await;
        page.lines().find_map(|line| {
            line.strip_prefix("paxpay_store_bytes ")?
                .parse::<f64>()
                .ok()
        })
    };
    eventually(async || size().await.is_some()).await;
    let before = size().await.unwrap();
    submit_all(&*live.client(0), &transfers(&live, 100)).await;
    eventually(async || size().await > Some(before + 200_000.0)).await;

    let page = get(&socket, "/").await;
    for metric in alerted_metrics() {
        // Only a pooled network has the chain's metrics, which `pool_check` looks for.
        assert!(
            page.contains(metric) || is_of_pool(metric),
            "an alert uses {metric}"
        );
    }
}

#[tokio::test]
async fn v12_scrapes_and_probes_answer_while_the_database_is_down() {
    let (mut live, socket) = monitored(Store::Postgres, 1).await;
    let _says_nothing = TcpStream::connect(&socket).await.unwrap();
    for path in ["/healthz", "/readyz"] {
        let reply = get(&socket, path).await;
        assert!(
            reply.starts_with("HTTP/1.1 200") && reply.ends_with("\r\n\r\nok\n"),
            "{reply}"
        );
    }
    live.postgres.as_mut().unwrap().kill().unwrap();
    eventually(async || {
        let page = get(&socket, "/metrics").await;
        assert!(page.contains("paxpay_queue_length"), "{page}");
        page.contains("paxpay_store_up 0")
    })
    .await;
    assert!(get(&socket, "/readyz").await.starts_with("HTTP/1.1 503"));
    assert!(get(&socket, "/healthz").await.starts_with("HTTP/1.1 200"));
    live.postgres.as_mut().unwrap().restart().unwrap();
    eventually(async || get(&socket, "/readyz").await.starts_with("HTTP/1.1 200")).await;
}

#[tokio::test]
async fn v11_a_log_entry_that_cannot_be_read_keeps_a_validator_unready_until_it_can() {
    let (live, socket) = monitored(Store::Postgres, 1).await;
    submit_all(&*live.client(0), &transfers(&live, 1)).await;
    live.sql(
        0,
        "UPDATE paxpay_records SET value = value || 'x' WHERE get_byte(key, 0) = 3",
    );
    live.client(0)
        .read_log(Default::default())
        .await
        .unwrap_err();
    assert!(get(&socket, "/readyz").await.starts_with("HTTP/1.1 503"));
    live.sql(
        0,
        "UPDATE paxpay_records SET value = substr(value, 1, length(value) - 1) WHERE \
         get_byte(key, 0) = 3",
    );
    eventually(async || get(&socket, "/readyz").await.starts_with("HTTP/1.1 200")).await;
}
