//! `paxpay bench traffic`, against real validator processes.

use paxpay_bench::traffic;
use paxpay_sdk::{ErrorKind, Issuer, LimitsChange, Network, Redemptions, Wallet};
use paxpay_testkit::dev_keys;
use serde_json::json;

use crate::running::{Live, Store, blueprint, simulating, succeeded};
use crate::support::{PASSPHRASE, amount, eventually, failure, strangers, synced};

async fn start(regulated: bool, validators: usize) -> Live {
    let blueprint = blueprint(regulated, validators);
    Live::on(Store::RocksDb, &blueprint).await
}

async fn log_length(live: &Live, seat: u16) -> u64 {
    let validator = live.network.committee().validator(seat).unwrap();
    validator.status().await.unwrap().log_length
}

#[tokio::test]
async fn traffic_keeps_to_the_current_policy_and_a_restore_finds_every_payment() {
    let mut live = start(true, 4).await;
    let (payee, regulator) = (live.wallet("payee").await, live.regulator().await);
    let listed = strangers(&live.network, 3);
    regulator.add_sanctions(&listed).await.unwrap();
    let month = "2031-04".parse().unwrap();
    regulator.set_period(month, true).await.unwrap();
    let tight = LimitsChange::default()
        .per_period(Some(amount("0.01")))
        .intake(Some(amount("0")))
        .redemptions(Redemptions::Exempt)
        .transfers(Some(1));
    regulator.change_limits(1, tight).await.unwrap();
    let frozen = LimitsChange::default().per_transfer(Some(amount("0")));
    regulator.change_limits(0, frozen).await.unwrap();
    live.cluster.kill(3).await.unwrap();

    let line = format!(
        "bench traffic --network net/network.toml 40 --to {}",
        payee.address()
    );
    let mut command = live.shell.paxpay(&line);
    command.env("XDG_CACHE_HOME", dev_keys::folder().join("../.."));
    assert_eq!(
        succeeded(&mut command).await,
        json!({"transfers": 40, "amount": "0.40"})
    );
    let (folder, phrase) = (live.shell.path("restored"), payee.phrase().unwrap());
    let restored = Wallet::restore(folder, &live.network, &phrase, PASSPHRASE).await;
    assert_eq!(synced(&restored.unwrap()).await, "0.40");

    let issuer = Issuer::open(&live.network, live.shell.path("net/issuer.key")).await;
    let supply = issuer.unwrap().supply().await.unwrap();
    assert_eq!(supply.supply.to_string(), "0.00");
    let to_listed = traffic(&live.network, 1, Some(listed[0])).await;
    assert!(failure(to_listed, ErrorKind::InvalidInput).contains("sanctioned"));
}

#[tokio::test]
async fn traffic_goes_on_through_a_change_of_policy_and_sends_each_transfer_once() {
    const COUNT: u64 = 1100;
    let live = start(true, 1).await;
    let regulator = live.regulator().await;
    let change_policy = async {
        eventually(async || log_length(&live, 0).await > 0).await;
        let listed = strangers(&live.network, 1);
        regulator.add_sanctions(&listed).await.unwrap();
    };
    let (report, ()) = tokio::join!(traffic(&live.network, COUNT, None), change_policy);
    assert_eq!(json!(report.unwrap()), json!({"transfers": COUNT}));
    assert_eq!(log_length(&live, 0).await, COUNT);
}

#[tokio::test]
async fn traffic_fails_without_a_quorum_or_without_the_insecure_keys() {
    let mut live = start(false, 1).await;
    traffic(&live.network, 3, None).await.unwrap();
    assert_eq!(log_length(&live, 0).await, 3);
    live.cluster.kill(0).await.unwrap();
    let command = "--timeout 1 bench traffic --network net/network.toml 3";
    assert_eq!(live.shell.error(command).await["code"], "unavailable");

    let circuits = live.network.file().config().circuits.clone();
    let secret = paxpay_blindsig::SecretKey::random(&mut rand::thread_rng());
    let secure = blueprint(false, 1).deal(&secret, circuits, false).unwrap();
    let network = Network::from_text(secure.network.text(), simulating()).await;
    let refused = traffic(&network.unwrap(), 3, None).await;
    assert!(failure(refused, ErrorKind::InvalidInput).contains("--insecure-dev-keys"));
}
