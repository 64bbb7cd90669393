//! Real validator processes that lose their stores, and are started as operators start them.

use std::fs;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use paxpay_protocol::LogPage;
use paxpay_sdk::Wallet;
use paxpay_testkit::{configure, free_ports};
use tonic::Status;

use crate::balancer::{Rule, balance};
use crate::monitoring::get;
use crate::running::*;
use crate::support::*;

/// Waits until each of the `readers` has read the whole log of each other one.
pub(super) async fn until_all_read(live: &Live, readers: &[usize]) {
    for reader in readers {
        for peer in readers.iter().filter(|peer| *peer != reader) {
            eventually(async || {
                let length = live.client(*peer).status().await.unwrap().log_length;
                live.client(*reader).status().await.unwrap().followed[*peer].position == length
            })
            .await;
        }
    }
}

async fn wipe(live: &mut Live, validator: usize) {
    live.cluster.kill(validator).await.unwrap();
    fs::remove_dir_all(live.cluster.home(validator).join("store")).unwrap();
}

/// What a validator prints that is started, and stops by itself.
async fn stops_with(live: &Live, validator: usize) -> String {
    let mut process = live
        .node(validator, "run")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    eventually(async || process.try_wait().unwrap().is_some()).await;
    text(&process.wait_with_output().await.unwrap())
}

#[tokio::test]
async fn v19_a_validator_that_is_recovered_while_a_peer_is_away_signs_every_payment_again() {
    let mut live = Live::start(true, 4).await;
    let alice = live.registered_wallet("alice").await;
    let bob = live.registered_wallet("bob").await;
    live.mint(&alice, "300").await;
    pay(&alice, to(&bob, "150")).await;
    let regulator = live.regulator().await;
    regulator
        .set_limits(0, Some(amount("200")), None)
        .await
        .unwrap();
    pay(&alice, to(&bob, "100")).await;
    until_all_read(&live, &[0, 1, 2, 3]).await;

    live.cluster.kill(3).await.unwrap();
    wipe(&mut live, 0).await;
    succeeded(&mut live.node(0, "recover")).await;
    let socket = format!("127.0.0.1:{}", free_ports(1).unwrap());
    configure(
        &live.shell.path(config(0)),
        "metrics",
        format!("{socket:?}"),
    )
    .unwrap();
    live.cluster.restart(0).await.unwrap();
    eventually(async || live.status().await["healthy"] == true).await;
    let (folder, phrase) = (live.shell.path("restored"), bob.phrase().unwrap());
    let restored = Wallet::restore(folder, &live.network, &phrase, PASSPHRASE)
        .await
        .unwrap();
    assert_eq!(synced(&restored).await, "250.00");

    // With no peer to rebuild from, it says what it lacks.
    wipe(&mut live, 0).await;
    succeeded(&mut live.node(0, "recover")).await;
    for peer in [1, 2] {
        live.cluster.kill(peer).await.unwrap();
    }
    live.cluster.restart(0).await.unwrap();
    let first = live.status().await["validators"][0].clone();
    assert!(
        first["healthy"] == false && first["unsigned_requests"] == 5,
        "{first}"
    );
    let lines = ["unsigned_requests 5", "rebuilding 1", "awaiting_peers 1"];
    eventually(async || {
        let page = get(&socket, "/metrics").await;
        lines
            .iter()
            .all(|line| page.contains(&format!("\npaxpay_{line}")))
    })
    .await;
}

#[tokio::test]
async fn v23_a_wiped_validator_that_is_initialised_again_signs_nothing() {
    let mut live = Live::start(false, 4).await;
    let spent = transfers(&live, 3);
    submit_all(&*live.client(0), &spent).await;
    until_all_read(&live, &[0, 1, 2, 3]).await;
    wipe(&mut live, 0).await;
    succeeded(&mut live.node(0, "init")).await;
    assert!(stops_with(&live, 0).await.contains("no longer has"));
    assert!(stops_with(&live, 0).await.contains("recover"));
    succeeded(&mut live.node(0, "recover")).await;
    live.cluster.restart(0).await.unwrap();
    assert_locked(&*live.client(0), &spent).await;
}

#[tokio::test]
async fn v23_an_old_copy_signs_nothing_while_its_peers_are_down_and_stops_when_one_is_back() {
    let mut live = Live::start(false, 4).await;
    let (store, copy) = (live.cluster.home(0).join("store"), live.shell.path("copy"));
    live.cluster.kill(0).await.unwrap();
    copy_folder(&store, &copy);
    live.cluster.restart(0).await.unwrap();
    live.cluster.kill(3).await.unwrap();
    let rivals = rivals(&paxpay_testkit::Factory::newest(live.network.file()), 2);
    live.client(0).submit(rivals[0].1.clone()).await.unwrap();
    until_all_read(&live, &[0, 1, 2]).await;

    wipe(&mut live, 0).await;
    copy_folder(&copy, &store);
    for peer in [1, 2] {
        live.cluster.kill(peer).await.unwrap();
    }
    // The one peer that is up has read nothing, and so cannot tell.
    for validator in [3, 0] {
        live.cluster.restart(validator).await.unwrap();
    }
    let waiting = live
        .client(0)
        .submit(rivals[1].1.clone())
        .await
        .unwrap_err();
    assert!(
        waiting.is_transient() && waiting.to_string().contains("peers"),
        "{waiting}"
    );

    let _peer = live.node(1, "run").stderr(Stdio::null()).spawn().unwrap();
    let mut ended = Vec::new();
    eventually(async || {
        ended.extend(live.cluster.reap());
        !ended.is_empty()
    })
    .await;
    assert!(
        ended[0].contains("validator 1") && ended[0].contains("no longer has"),
        "{ended:?}"
    );
}

#[tokio::test]
async fn v23_an_empty_store_is_not_recovered_in_a_committee_of_one() {
    let mut live = Live::start(false, 1).await;
    submit_all(&*live.client(0), &transfers(&live, 1)).await;
    wipe(&mut live, 0).await;
    assert!(live.node_error(0, "recover").await.contains("no peers"));
    stops_with(&live, 0).await;
}

#[tokio::test]
async fn v24_a_recovery_goes_on_from_its_cursor_when_a_call_fails() {
    let mut live = Live::start(false, 4).await;
    let spent = transfers(&live, LogPage::MAX_ENTRIES + 10);
    for peer in 1..3 {
        submit_all(&*live.client(peer), &spent).await;
    }
    wipe(&mut live, 0).await;
    for peer in 2..4 {
        live.cluster.kill(peer).await.unwrap();
    }
    // The second page fails once. Validator 3 reads the log as well, so it is started only afterwards.
    let reads = Arc::new(AtomicUsize::new(0));
    let is_armed = Arc::new(AtomicBool::new(true));
    let (counted, armed) = (reads.clone(), is_armed.clone());
    let rule: Rule = Arc::new(move |request| {
        let is_read = request.uri().path().ends_with("/ReadLog") && armed.load(Relaxed);
        (is_read && counted.fetch_add(1, Relaxed) == 1)
            .then(|| Status::unavailable("the connection has ended"))
    });
    let _balancer = balance(&mut live, 1, None, rule).await;
    live.cluster.restart(1).await.unwrap();
    let refused = live.node_error(0, "recover").await;
    assert!(
        refused.contains("only 1 peers' logs were read"),
        "{refused}"
    );
    assert_eq!(reads.load(Relaxed), 3);

    is_armed.store(false, Relaxed);
    live.cluster.restart(2).await.unwrap();
    succeeded(&mut live.node(0, "recover")).await;
    live.cluster.restart(0).await.unwrap();
    assert_locked(&*live.client(0), &spent).await;
}

#[tokio::test]
async fn a_peer_that_is_rebuilding_does_not_count_for_a_recovery() {
    let mut live = Live::start(false, 4).await;
    submit_all(&*live.client(2), &transfers(&live, 1)).await;
    wipe(&mut live, 1).await;
    succeeded(&mut live.node(1, "recover")).await;
    wipe(&mut live, 0).await;
    live.cluster.kill(3).await.unwrap();
    live.cluster.restart(1).await.unwrap();
    let refused = live.node_error(0, "recover").await;
    assert!(
        refused.contains("validator 2") && refused.contains("rebuilding"),
        "{refused}"
    );
}
