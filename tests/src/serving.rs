//! A validator process as its operators see it: limits, health, metrics, logs and shutdown.

use std::os::unix::fs::PermissionsExt;

use futures::future::join_all;
use paxpay_rpc::CallError;
use paxpay_testkit::{Factory, configure, free_ports};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::running::*;
use crate::support::*;

#[tokio::test]
async fn overload_is_refused_at_once_counted_and_retried_by_a_wallet() {
    let mut live = Live::start(false, 1).await;
    let metrics = format!("127.0.0.1:{}", free_ports(1).unwrap());
    let file = live.shell.path(config(0));
    for (key, value) in [
        ("metrics", format!("{metrics:?}")),
        ("workers", "1".into()),
        ("log_format", "'json'".into()),
    ] {
        configure(&file, key, value).unwrap();
    }
    std::fs::write(live.cluster.home(0).join("validator.log"), "").unwrap();
    live.cluster.restart(0).await.unwrap();
    let (alice, bob) = (live.wallet("alice").await, live.wallet("bob").await);
    live.mint(&alice, "5").await;
    let alice = reopened(
        &alice,
        simulating().timeout(std::time::Duration::from_secs(300)),
    )
    .await;

    let client = live.client(0);
    let junk = unproved_rival(&Factory::newest(live.network.file()).many(1).unwrap()[0]);
    let (flood, _) = tokio::join!(
        join_all((0..2000).map(|_| client.submit(junk.clone()))),
        pay(&alice, to(&bob, "1"))
    );
    let overloaded = flood
        .iter()
        .filter(|outcome| **outcome == Err(CallError::Overloaded))
        .count();
    assert!(overloaded > 0 && flood.iter().all(Result::is_err));

    let page = crate::monitoring::get(&metrics, "/metrics").await;
    for line in [
        "paxpay_submissions_total{outcome=\"accepted\"}",
        "{outcome=\"invalid_proof\"}",
        "{outcome=\"overloaded\"}",
        "paxpay_log_length 2",
    ] {
        assert!(
            page.contains(line) && !page.contains(&format!("{line} 0\n")),
            "{line}: {page}"
        );
    }
    let log = std::fs::read_to_string(live.cluster.home(0).join("validator.log")).unwrap();
    assert!(
        !log.is_empty()
            && log
                .lines()
                .all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok())
    );
}

#[tokio::test]
async fn health_follows_the_store() {
    let mut live = Live::on(Store::Postgres, &blueprint(false, 1)).await;
    let endpoint = tonic::transport::Channel::from_shared(format!(
        "http://{}",
        live.network.file().config().endpoints[0]
    ))
    .unwrap();
    let client = HealthClient::new(endpoint.connect_lazy());
    let becomes = async |wanted: ServingStatus| {
        eventually(async || {
            client
                .clone()
                .check(HealthCheckRequest::default())
                .await
                .unwrap()
                .get_ref()
                .status()
                == wanted
        })
        .await
    };
    becomes(ServingStatus::Serving).await;
    live.postgres.as_mut().unwrap().kill().unwrap();
    becomes(ServingStatus::NotServing).await;
    live.postgres.as_mut().unwrap().restart().unwrap();
    becomes(ServingStatus::Serving).await;
}

#[tokio::test]
async fn sigterm_drains_and_even_a_trace_log_names_no_client() {
    let mut live = Live::start(false, 1).await;
    live.cluster.kill(0).await.unwrap();
    configure(&live.shell.path(config(0)), "max_connections", 3).unwrap();
    let log = std::fs::File::create(live.shell.path("trace")).unwrap();
    let mut process = live
        .node(0, "run")
        .env("PAXPAY_LOG", "trace")
        .stderr(log)
        .spawn()
        .unwrap();
    let (client, endpoint) = (live.client(0), &live.network.file().config().endpoints[0]);
    eventually(async || client.status().await.is_ok()).await;

    let requests = Factory::newest(live.network.file()).many(300).unwrap();
    let terminate = async {
        eventually(async || client.status().await.unwrap().log_length > 0).await;
        let mut last = TcpStream::connect(endpoint).await.unwrap();
        let mut one_too_many = TcpStream::connect(endpoint).await.unwrap();
        assert!(one_too_many.read_u8().await.is_err());
        last.shutdown().await.unwrap();
        let id = rustix::process::Pid::from_raw(process.id().unwrap() as i32).unwrap();
        rustix::process::kill_process(id, rustix::process::Signal::TERM).unwrap();
    };
    let (outcomes, ()) = tokio::join!(
        join_all(requests.into_iter().map(|request| client.submit(request))),
        terminate
    );
    assert!(process.wait().await.unwrap().success());
    live.cluster.restart(0).await.unwrap();
    assert_eq!(
        whole_log(&*live.client(0)).await.len(),
        outcomes.iter().flatten().count(),
        "whatever it took in, it answered"
    );

    let trace = std::fs::read_to_string(live.shell.path("trace")).unwrap();
    assert!(trace.contains("TRACE") && !trace.replace(endpoint, "").contains("127.0.0.1"));
}

#[tokio::test]
async fn a_key_that_others_can_read_is_refused() {
    let mut live = Live::start(false, 1).await;
    live.cluster.kill(0).await.unwrap();
    std::fs::set_permissions(
        live.cluster.home(0).join("validator.key"),
        std::fs::Permissions::from_mode(0o640),
    )
    .unwrap();
    assert!(live.node_error(0, "run").await.contains("chmod 600"));
}
