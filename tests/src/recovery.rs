//! Validators that are killed, left behind, wiped, restored or moved.

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use paxpay_protocol::{Refusal, Submission};
use paxpay_testkit::{Factory, Postgres, configure};

use crate::running::*;
use crate::support::*;

on_both_stores!(
    v4_a_missing_restored_or_rolled_back_store_signs_nothing_until_it_is_recovered,
    twenty_kills_under_load_lose_no_lock
);

async fn wipe(live: &mut Live, validator: usize) {
    live.cluster.kill(validator).await.unwrap();
    if !live.sql(validator, "DROP TABLE paxpay_records, paxpay_turn") {
        std::fs::remove_dir_all(live.cluster.home(validator).join("store")).unwrap();
    }
}

/// Recovers validator 0, and starts it with no peer to catch up from.
async fn recover_alone(live: &mut Live) {
    succeeded(&mut live.node(0, "recover")).await;
    for peer in 1..4 {
        live.cluster.kill(peer).await.unwrap();
    }
    live.cluster.restart(0).await.unwrap();
}

async fn restart_peers(live: &mut Live) {
    for peer in 1..4 {
        live.cluster.restart(peer).await.unwrap();
    }
}

async fn v4_a_missing_restored_or_rolled_back_store_signs_nothing_until_it_is_recovered(
    store: Store,
) {
    let mut live = Live::on(store, &blueprint(false, 4)).await;
    let (spent, folder) = (transfers(&live, 9), live.cluster.home(0).join("store"));
    submit_all(&*live.client(0), &spent[..3]).await;
    succeeded(&mut live.node(0, "backup --out backup")).await;
    if !live.sql(0, "CREATE TABLE snapshot AS TABLE paxpay_records") {
        live.cluster.kill(0).await.unwrap();
        copy_folder(&folder, &live.shell.path("snapshot"));
        live.cluster.restart(0).await.unwrap();
    }
    submit_all(&*live.client(0), &spent[3..]).await;
    for peer in 1..4 {
        eventually(async || live.client(peer).status().await.unwrap().followed[0].position == 9)
            .await;
    }

    live.cluster.kill(0).await.unwrap();
    if !live.sql(
        0,
        "TRUNCATE paxpay_records; INSERT INTO paxpay_records TABLE snapshot",
    ) {
        std::fs::remove_dir_all(&folder).unwrap();
        copy_folder(&live.shell.path("snapshot"), &folder);
    }
    assert!(live.node_error(0, "run").await.contains("no longer has"));
    wipe(&mut live, 0).await;
    assert!(live.node_error(0, "run").await.contains("store is missing"));

    let backup = std::fs::read(live.shell.path("backup")).unwrap();
    std::fs::write(live.shell.path("short"), &backup[..backup.len() - 1]).unwrap();
    assert!(
        live.node_error(0, "restore short")
            .await
            .contains("damaged")
    );
    succeeded(&mut live.node(0, "restore backup")).await;
    for peer in 1..3 {
        live.cluster.kill(peer).await.unwrap();
    }
    assert!(live.node_error(0, "recover").await.contains("it takes 2"));
    assert!(live.node_error(0, "run").await.contains("recover"));
    restart_peers(&mut live).await;
    recover_alone(&mut live).await;
    assert_locked(&*live.client(0), &spent).await;
    assert_eq!(whole_log(&*live.client(0)).await.len(), 3);
}

#[tokio::test]
async fn a_recovered_validator_signs_neither_of_two_rivals_that_it_finds() {
    let mut live = Live::start(false, 4).await;
    let rivals = rivals(&Factory::newest(live.network.file()), 2);
    for (signer, (_, rival)) in (1..).zip(&rivals) {
        // A validator that starts waits for a quorum, so the second signer starts beside two others.
        if signer == 2 {
            for validator in [0, 2, 3] {
                live.cluster.restart(validator).await.unwrap();
            }
        }
        for other in (0..4).filter(|other| *other != signer) {
            live.cluster.kill(other).await.unwrap();
        }
        live.client(signer).submit(rival.clone()).await.unwrap();
        live.cluster.kill(signer).await.unwrap();
    }
    restart_peers(&mut live).await;
    wipe(&mut live, 0).await;
    recover_alone(&mut live).await;
    for (_, rival) in rivals {
        assert!(matches!(
            refusal(live.client(0).submit(rival).await),
            Refusal::Locked { .. }
        ));
    }
}

async fn twenty_kills_under_load_lose_no_lock(store: Store) {
    let mut live = Live::on(store, &blueprint(false, 1)).await;
    let (load, mut answered, mut interrupted) = (transfers(&live, 1000), Vec::new(), 0);
    for round in 0..20 {
        let (client, waiting) = (
            live.client(0),
            load.iter()
                .filter(|request| !answered.contains(*request))
                .take(80)
                .cloned()
                .collect::<Vec<_>>(),
        );
        let send =
            |request: Submission| async { client.submit(request.clone()).await.map(|_| request) };
        let mut calls: FuturesUnordered<_> = waiting.into_iter().map(send).collect();
        for _ in 0..=round % 4 {
            answered.push(calls.next().await.unwrap().unwrap());
        }
        live.cluster.kill(0).await.unwrap();
        let rest: Vec<_> = calls.collect().await;
        interrupted += usize::from(rest.iter().any(Result::is_err));
        answered.extend(rest.into_iter().flatten());
        live.cluster.restart(0).await.unwrap();
        assert_locked(&*live.client(0), &answered).await;
    }
    assert!(interrupted >= 10);
}

#[tokio::test]
async fn recovery_check_one_that_missed_many_pages_catches_up_and_once_wiped_refuses_them_all() {
    let count = check_transfers_or(1000);
    let mut live = Live::start(false, 4).await;
    let spent = transfers(&live, count as usize);
    live.cluster.kill(0).await.unwrap();
    for peer in 1..4 {
        submit_all(&*live.client(peer), &spent).await;
    }
    live.cluster.restart(0).await.unwrap();
    let client = live.client(0);
    for reached in (1..=10).map(|tenths| count * tenths / 10) {
        eventually(async || client.status().await.unwrap().log_length >= reached).await;
    }
    assert_eq!(client.status().await.unwrap().log_length, count);
    wipe(&mut live, 0).await;
    recover_alone(&mut live).await;
    assert_locked(&*live.client(0), &spent).await;
}

#[tokio::test]
async fn a_migrated_store_keeps_its_locks_and_its_readers_cursors_and_the_old_one_never_signs() {
    let (mut live, server) = (Live::start(false, 1).await, Postgres::start().unwrap());
    let (spent, old) = (transfers(&live, 5), live.shell.path(config(0)));
    submit_all(&*live.client(0), &spent).await;
    let page = live.client(0).read_log(Default::default()).await.unwrap();
    let new = old.with_file_name("new.toml");
    std::fs::copy(&old, &new).unwrap();
    configure(
        &new,
        "store",
        format!("{:?}", server.new_database().unwrap()),
    )
    .unwrap();
    let migrate = format!("migrate --to {}", new.display());
    assert!(live.node_error(0, &migrate).await.contains("lock"));

    live.cluster.kill(0).await.unwrap();
    succeeded(&mut live.node(0, &migrate)).await;
    assert!(
        live.node_error(0, "run").await.contains("migrated")
            && live.node_error(0, "recover").await.contains("migrated")
    );
    std::fs::rename(new, old).unwrap();
    live.cluster.restart(0).await.unwrap();
    assert_eq!(
        live.client(0).read_log(Default::default()).await.unwrap(),
        page
    );
    assert_locked(&*live.client(0), &spent).await;
}
