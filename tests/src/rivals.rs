//! What two transfers of one coin leave behind: in a wallet, in the logs, and after a recovery.

use paxpay_protocol::{Certificate, Refusal, Submission};
use paxpay_sdk::{Admission, Status};
use paxpay_testkit::{Behaviour, Factory};

use crate::running::*;
use crate::support::*;

#[tokio::test]
async fn m7_two_copies_lock_only_the_small_coin_and_the_wallet_calls_it_locked() {
    let net = scripted_devnet().await;
    let alice = net.funded_wallet(amount("5")).await.unwrap();
    let bob = net.wallet().await.unwrap();
    net.fund(&alice, amount("10000")).await.unwrap();
    let copy = copied(&net, &alice).await;
    // Each copy reaches two validators, and sees nothing of the other's transfer.
    let hide = Behaviour::EditLog(std::sync::Arc::new(|cursor, page| {
        (page.entries, page.next) = (Vec::new(), cursor)
    }));
    behave(&net, 2..4, Behaviour::IgnoreSubmissions);
    assert_eq!(
        alice.pay(to(&bob, "1")).await.unwrap().status,
        Status::Pending
    );
    behave(&net, 0..2, hide);
    behave(&net, 2..4, Behaviour::Honest);
    assert_eq!(copy.pay(to(&bob, "2")).await.unwrap().status, Status::Held);
    behave(&net, 0..2, Behaviour::Honest);

    for wallet in [&alice, &copy] {
        assert_eq!(synced(wallet).await, "10000.00");
        let balance = serde_json::to_value(wallet.balance().unwrap()).unwrap();
        assert_eq!(
            ["locked", "pending", "outgoing"].map(|part| &balance[part]),
            ["5.00", "0.00", "0.00"]
        );
        let limits = serde_json::to_value(wallet.allowance().unwrap()).unwrap();
        assert!(
            limits["locked"] == "5.00" && limits["blocked"].to_string().contains("locked"),
            "{limits}"
        );
    }

    // The next generation frees the account, under a new policy, and the coin stays locked.
    let regulator = net.regulator().unwrap();
    let identity = regulator.accounts().unwrap().remove(0).identity;
    let account = regulator
        .reopen(&Admission::new(alice.address(), identity).forget(true))
        .await
        .unwrap();
    alice.register(&account.attestation).await.unwrap();
    pay(&alice, to(&bob, "1000")).await;
    assert_eq!(synced(&alice).await, "9000.00");
    let balance = serde_json::to_value(alice.balance().unwrap()).unwrap();
    assert_eq!(
        ["locked", "pending"].map(|part| &balance[part]),
        ["5.00", "0.00"]
    );
}

/// Validator 4 signs a rival alone, and is left down. The others sign the winner. Returns the
/// winner with its certificate, and a transfer of the rival's other coin.
async fn split(live: &mut Live) -> (Submission, Submission) {
    let factory = Factory::newest(live.network.file());
    let [(lost_plan, loser), (_, winner)] = rivals(&factory, 2).try_into().ok().unwrap();
    for validator in 0..3 {
        live.cluster.kill(validator).await.unwrap();
    }
    live.client(3).submit(loser).await.unwrap();
    live.cluster.kill(3).await.unwrap();
    let mut certificate = Certificate::default();
    for validator in 0..3 {
        live.cluster.restart(validator).await.unwrap();
    }
    for validator in 0..3 {
        certificate.0.insert(
            validator,
            live.client(validator.into())
                .submit(winner.clone())
                .await
                .unwrap()
                .receipt,
        );
    }
    let mut rest = redrawn(&lost_plan);
    rest.inputs.truncate(1);
    let rest = factory.submission(&rest).unwrap().1;
    (
        Submission {
            certificate: Some(certificate),
            ..winner
        },
        rest,
    )
}

async fn wipe_and_recover(live: &mut Live) {
    live.cluster.kill(0).await.unwrap();
    std::fs::remove_dir_all(live.cluster.home(0).join("store")).unwrap();
    succeeded(&mut live.node(0, "recover")).await;
    for peer in 1..4 {
        live.cluster.kill(peer).await.unwrap();
    }
    live.cluster.restart(0).await.unwrap();
}

/// Starts enough peers for the recovered validator to sign again.
async fn vouch(live: &mut Live) {
    for peer in 1..3 {
        live.cluster.restart(peer).await.unwrap();
    }
}

#[tokio::test]
async fn m8_a_recovery_leaves_the_other_coins_of_a_displaced_rival_free() {
    let mut live = Live::start(false, 4).await;
    let (winner, rest) = split(&mut live).await;
    live.cluster.restart(3).await.unwrap();
    live.client(3).submit(winner.clone()).await.unwrap();
    wipe_and_recover(&mut live).await;
    assert_locked(
        &*live.client(0),
        &[Submission {
            certificate: None,
            ..winner
        }],
    )
    .await;
    // Alone, it signs nothing, but it would name a lock.
    let answer = live.client(0).submit(rest.clone()).await;
    assert!(matches!(answer, Err(paxpay_rpc::CallError::Unavailable(_))));
    vouch(&mut live).await;
    live.client(0).submit(rest).await.unwrap();
}

#[tokio::test]
async fn m8_so_does_a_certificate_that_comes_after_the_recovery() {
    let mut live = Live::start(false, 4).await;
    let (winner, rest) = split(&mut live).await;
    live.cluster.kill(0).await.unwrap();
    live.cluster.restart(3).await.unwrap();
    wipe_and_recover(&mut live).await;
    assert!(matches!(
        refusal(live.client(0).submit(rest.clone()).await),
        Refusal::Locked { .. }
    ));
    vouch(&mut live).await;
    live.client(0).submit(winner).await.unwrap();
    live.client(0).submit(rest).await.unwrap();
}

#[tokio::test]
async fn m8_and_one_that_the_recovered_validator_finds_in_a_peers_log() {
    let mut live = Live::start(false, 4).await;
    let (winner, rest) = split(&mut live).await;
    live.cluster.kill(0).await.unwrap();
    live.cluster.restart(3).await.unwrap();
    // Its store is kept, so it has logged the winner already.
    succeeded(&mut live.node(0, "recover")).await;
    live.client(1).submit(winner).await.unwrap();
    live.cluster.kill(3).await.unwrap();
    live.cluster.restart(0).await.unwrap();
    eventually(async || live.client(0).submit(rest.clone()).await.is_ok()).await;
}

#[tokio::test]
async fn v16_lag_reaches_zero_though_late_certificates_leave_logs_of_different_lengths() {
    let mut live = Live::start(false, 4).await;
    let (winner, _) = split(&mut live).await;
    // These two log the winner a second time, and the first validator never has a reason to.
    for validator in 1..3 {
        live.client(validator).submit(winner.clone()).await.unwrap();
    }
    live.cluster.restart(3).await.unwrap();
    let column = |status: &serde_json::Value, name| {
        [0, 1, 2, 3].map(|member| status["validators"][member][name].as_u64())
    };
    eventually(async || {
        let status = live.status().await;
        column(&status, "log_length") == [1, 2, 2, 2].map(Some)
            && column(&status, "lag") == [Some(0); 4]
    })
    .await;
}
