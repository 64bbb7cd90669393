//! `paxpay-validator restore`, where a store is still in place.

use std::fs;

use paxpay_bench::traffic;
use paxpay_testkit::configure;

use crate::running::{Live, Store, blueprint, config, on_both_stores, succeeded, text};
use crate::support::eventually;

on_both_stores!(
    v30_the_runbook_moves_an_outdated_store_aside_but_never_one_in_use,
    v30_a_lone_validators_store_is_never_replaced
);

async fn log_length(live: &Live) -> Option<u64> {
    let validator = live.network.committee().validator(0).unwrap();
    Some(validator.status().await.ok()?.log_length)
}

async fn v30_the_runbook_moves_an_outdated_store_aside_but_never_one_in_use(store: Store) {
    let mut live = Live::on(store, &blueprint(false, 4)).await;
    traffic(&live.network, 3, None).await.unwrap();
    succeeded(&mut live.node(0, "backup --out backup")).await;
    succeeded(&mut live.node(1, "backup --out foreign")).await;
    traffic(&live.network, 2, None).await.unwrap();
    let said = live.node_error(0, "restore backup").await;
    assert!(said.contains("it is in use"), "{said}");

    live.cluster.kill(0).await.unwrap();
    let said = live.node_error(0, "restore foreign").await;
    assert!(said.contains("another validator"), "{said}");
    let restored = live.node(0, "restore backup").output().await.unwrap();
    assert!(restored.status.success(), "{}", text(&restored));
    assert!(live.node_error(0, "run").await.contains("recover"));
    succeeded(&mut live.node(0, "recover")).await;
    live.cluster.restart(0).await.unwrap();
    eventually(async || log_length(&live).await >= Some(5)).await;

    // What was moved aside can be put back, but then does not sign as it is.
    live.cluster.kill(0).await.unwrap();
    let printed = String::from_utf8(restored.stdout).unwrap();
    let aside = printed
        .trim_end()
        .trim_end_matches('.')
        .rsplit(' ')
        .next()
        .unwrap();
    let put_back =
        format!("DROP TABLE paxpay_records; ALTER TABLE {aside} RENAME TO paxpay_records");
    if !live.sql(0, &put_back) {
        configure(&live.shell.path(config(0)), "store", format!("{aside:?}")).unwrap();
    }
    assert!(live.node_error(0, "run").await.contains("may lack locks"));
    succeeded(&mut live.node(0, "backup --out replaced")).await;
    let size = |name| fs::metadata(live.shell.path(name)).unwrap().len();
    assert!(size("replaced") > size("backup"));
}

async fn v30_a_lone_validators_store_is_never_replaced(store: Store) {
    let mut live = Live::on(store, &blueprint(false, 1)).await;
    succeeded(&mut live.node(0, "backup --out backup")).await;
    traffic(&live.network, 2, None).await.unwrap();
    live.cluster.kill(0).await.unwrap();
    let said = live.node_error(0, "restore backup").await;
    assert!(said.contains("no peers"), "{said}");
    live.cluster.restart(0).await.unwrap();
    assert_eq!(log_length(&live).await, Some(2));
}

#[tokio::test]
async fn v30_a_restore_replaces_a_store_that_cannot_be_opened_and_no_other_validators() {
    let mut live = Live::on(Store::RocksDb, &blueprint(false, 2)).await;
    succeeded(&mut live.node(0, "backup --out backup")).await;
    for validator in 0..2 {
        live.cluster.kill(validator).await.unwrap();
    }
    fs::write(live.cluster.home(0).join("store/CURRENT"), "spoiled").unwrap();
    succeeded(&mut live.node(0, "restore backup")).await;

    configure(
        &live.shell.path(config(0)),
        "store",
        "'../validator-2/store'",
    )
    .unwrap();
    let said = live.node_error(0, "restore backup").await;
    assert!(said.contains("another validator"), "{said}");
}
