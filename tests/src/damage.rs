//! Validators whose RocksDB files are damaged, or whose disks are full.

use std::path::PathBuf;

use paxpay_sdk::Status;

use crate::running::*;
use crate::support::*;

/// The largest file of the first validator's store that has this extension.
fn largest(live: &Live, extension: &str) -> PathBuf {
    let files = std::fs::read_dir(live.cluster.home(0).join("store"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files = files.filter(|file| file.extension().is_some_and(|found| found == extension));
    files
        .max_by_key(|file| file.metadata().unwrap().len())
        .unwrap()
}

/// Four validators, of which the first has signed some transfers that the others have copied.
async fn with_spent_coins() -> (Live, Vec<paxpay_protocol::Submission>) {
    let live = Live::start(false, 4).await;
    let spent = transfers(&live, 20);
    submit_all(&*live.client(0), &spent).await;
    for peer in 1..4 {
        eventually(async || live.client(peer).status().await.unwrap().log_length == 20).await;
    }
    (live, spent)
}

#[tokio::test]
async fn v8_a_validator_that_has_lost_its_log_file_refuses_even_with_no_peer_to_tell_it() {
    let (mut live, spent) = with_spent_coins().await;
    for validator in 0..4 {
        live.cluster.kill(validator).await.unwrap();
    }
    std::fs::write(largest(&live, "log"), "").unwrap();
    let ended = live.cluster.restart(0).await.unwrap_err().to_string();
    assert!(
        ended.contains("lost its last writes") && ended.contains("paxpay-validator recover"),
        "{ended}"
    );
    assert!(live.node_error(0, "init").await.contains("damaged"));

    // A recovery that fails must not leave a store that passes for whole.
    assert!(live.node_error(0, "recover").await.contains("it takes 2"));
    assert!(live.node_error(0, "run").await.contains("recover"));
    for peer in 1..4 {
        live.cluster.restart(peer).await.unwrap();
    }
    succeeded(&mut live.node(0, "recover")).await;
    live.cluster.restart(0).await.unwrap();
    assert_locked(&*live.client(0), &spent).await;
}

#[tokio::test]
async fn v11_a_corrupt_table_shows_in_the_status_and_recover_mends_it() {
    let (mut live, spent) = with_spent_coins().await;
    // A start moves the log into a table, whose middle then holds entries that no peer asks for
    // again.
    live.cluster.restart(0).await.unwrap();
    live.cluster.kill(0).await.unwrap();
    let table = largest(&live, "sst");
    let mut bytes = std::fs::read(&table).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    std::fs::write(table, bytes).unwrap();
    live.cluster.restart(0).await.unwrap();
    eventually(async || {
        live.status().await["validators"][0]["problem"]
            .to_string()
            .contains("damaged")
    })
    .await;

    live.cluster.kill(0).await.unwrap();
    succeeded(&mut live.node(0, "recover")).await;
    live.cluster.restart(0).await.unwrap();
    assert_locked(&*live.client(0), &spent).await;
    eventually(async || whole_log(&*live.client(0)).await.len() == 20).await;
    assert_eq!(live.status().await["spare"], 1);
}

#[tokio::test]
async fn v11_two_full_disks_show_in_the_status_and_a_wallet_hears_why() {
    let live = Live::start(false, 4).await;
    let (alice, bob) = (live.wallet("alice").await, live.wallet("bob").await);
    live.mint(&alice, "5").await;
    (2..4).for_each(|validator| live.fill_disk(validator));
    let sent = reopened(&alice, simulating().timeout(SHORT_TIMEOUT))
        .await
        .pay(to(&bob, "1"))
        .await
        .unwrap();
    let faults: Vec<_> = sent
        .faults
        .iter()
        .filter(|fault| fault.problem.ends_with("the disk is full"))
        .collect();
    assert!(
        sent.status == Status::Pending && faults.len() == 2,
        "{:?}",
        sent.faults
    );

    let status = live.status().await;
    assert!(
        status["healthy"] == false
            && status["validators"][3]["problem"]
                .to_string()
                .contains("full"),
        "{status}"
    );
    assert_eq!(synced(&bob).await, "0.00", "the logs can still be read");
}
