//! A policy that changes while a transfer is half signed.

use paxpay_sdk::{ErrorKind, Id, Status, Wallet};
use paxpay_testkit::{Behaviour, Devnet};

use crate::support::*;

/// Alice pays Bob 30, of which only `reached` validators hear. Then the limit falls to `limit`.
async fn interrupted(reached: usize, limit: &str) -> (Devnet, Wallet, Wallet, Id) {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    behave(&net, reached..4, Behaviour::IgnoreSubmissions);
    let sent = alice.pay(to(&bob, "30").key("rent")).await.unwrap();
    assert_eq!(sent.status, Status::Pending);
    behave(&net, 0..4, Behaviour::Honest);
    behave(&net, [3], Behaviour::Down);
    net.regulator().unwrap().set_limits(0, Some(amount(limit)), None).await.unwrap();
    behave(&net, [3], Behaviour::Honest);
    (net, alice, bob, sent.id)
}

async fn status_after_sync(wallet: &Wallet, id: Id) -> Status {
    wallet.sync().await.unwrap();
    wallet.status(id).unwrap().status
}

#[tokio::test]
async fn v5_one_that_still_complies_is_proved_again_under_the_same_id() {
    let (net, alice, bob, id) = interrupted(1, "30").await;
    let held = net.regulator().unwrap().policy_status().await.unwrap();
    assert_eq!(
        held.iter()
            .map(|(policy, holders)| (policy.epoch, policy.in_force, holders.len()))
            .collect::<Vec<_>>(),
        [(1, true, 3), (0, false, 1)]
    );
    behave(&net, [1], Behaviour::Down);
    assert_eq!(status_after_sync(&alice, id).await, Status::Confirmed);
    assert_eq!(synced(&bob).await, "30.00");
}

#[tokio::test]
async fn v5_one_that_nobody_locked_is_dropped_but_only_on_every_validators_word() {
    let (net, alice, bob, id) = interrupted(0, "29").await;
    behave(&net, [3], Behaviour::Down);
    assert_eq!(status_after_sync(&alice, id).await, Status::Held);
    behave(&net, [3], Behaviour::Honest);
    net.regulator().unwrap().set_limits(1, Some(amount("1")), None).await.unwrap();
    assert_eq!(status_after_sync(&alice, id).await, Status::Dropped);
    assert_eq!(synced(&alice).await, "100.00");
    pay(&alice, to(&bob, "29").key("rent")).await;
}

#[tokio::test]
async fn v5_one_that_was_locked_is_held_until_a_waiver_finishes_it() {
    let (net, alice, bob, id) = interrupted(1, "29").await;
    assert_eq!(status_after_sync(&alice, id).await, Status::Held);
    failure(alice.pay(to(&bob, "1")).await, ErrorKind::EarlierTransfer);

    let regulator = net.regulator().unwrap();
    let review = regulator.review_waiver(&alice.waiver_request(id).unwrap()).unwrap();
    assert_eq!(
        (review.id, &review.sender, &review.payments[..]),
        (id, &alice.address().to_string(), &[(bob.address().to_string(), amount("30"))][..])
    );
    assert_eq!(
        alice.resume(id, Some(&regulator.waive(&review).unwrap())).await.unwrap().status,
        Status::Confirmed
    );
    assert_eq!(synced(&bob).await, "30.00");
    pay(&alice, to(&bob, "1")).await;
}

#[tokio::test]
async fn v5_a_held_transfer_finishes_by_itself_when_the_policy_allows_it_again() {
    let (net, alice, _, id) = interrupted(1, "29").await;
    assert_eq!(status_after_sync(&alice, id).await, Status::Held);
    net.regulator().unwrap().set_limits(0, Some(amount("30")), None).await.unwrap();
    assert_eq!(status_after_sync(&alice, id).await, Status::Confirmed);
}
